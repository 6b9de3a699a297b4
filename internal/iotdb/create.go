package iotdb

import (
	"context"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/iotdb/wire"
	"tsload/internal/tsfile"
)

// A NewSeries is a series to create. Its names are in the form that a server keeps.
type NewSeries struct {
	Device, Name, Alias string
	Type                tsfile.DataType
	Encoding            encoding.Encoding
	Compression         compression.Method
	Tags, Attributes    map[string]string
	// Properties are those of a WITH clause. An aligned series has none.
	Properties map[string]string
}

// CreateSeries creates series of any devices that are not aligned. If some fail, the others are created.
//
//	TSCreateMultiTimeseriesReq{1: session, 2: paths, 3: types, 4: encodings, 5: compressions,
//	                           6: properties, 7: tags, 8: attributes, 9: aliases}
func (c *Conn) CreateSeries(ctx context.Context, series []NewSeries) error {
	return c.createSeries(ctx, "createMultiTimeseries", series, 9, func(f seriesFields) wire.Struct {
		return wire.Struct{2: f.paths, 3: f.types, 4: f.encodings, 5: f.compressions, 6: f.properties, 7: f.tags, 8: f.attributes}
	})
}

// CreateAlignedSeries creates series of one aligned device.
//
//	TSCreateAlignedTimeseriesReq{1: session, 2: device, 3: names, 4: types, 5: encodings, 6: compressions,
//	                             7: aliases, 8: tags, 9: attributes}
func (c *Conn) CreateAlignedSeries(ctx context.Context, series []NewSeries) error {
	return c.createSeries(ctx, "createAlignedTimeseries", series, 7, func(f seriesFields) wire.Struct {
		return wire.Struct{2: series[0].Device, 3: f.names, 4: f.types, 5: f.encodings, 6: f.compressions, 8: f.tags, 9: f.attributes}
	})
}

// createSeries makes one call for the series without an alias and one for those with, because a list of aliases
// can have no gap.
func (c *Conn) createSeries(ctx context.Context, name string, series []NewSeries, aliasesID int16, build func(seriesFields) wire.Struct) error {
	for _, withAlias := range []bool{false, true} {
		var f seriesFields
		for _, s := range series {
			if (s.Alias != "") == withAlias {
				f.add(s)
			}
		}
		if len(f.names) == 0 {
			continue
		}
		request := build(f)
		if withAlias {
			request[aliasesID] = f.aliases
		}
		if err := c.change(ctx, Tree, name, request); err != nil {
			return err
		}
	}
	return nil
}

// ActivateTemplates gives each device the series of the template that is set on it or above it.
//
//	TCreateTimeseriesUsingSchemaTemplateReq{1: session, 2: devices}
func (c *Conn) ActivateTemplates(ctx context.Context, devices []string) error {
	paths := make(wire.List, len(devices))
	for i, device := range devices {
		paths[i] = device
	}
	return c.change(ctx, Tree, "createTimeseriesUsingSchemaTemplate", wire.Struct{2: paths})
}

// seriesFields has a list for each field of some series, as the calls take them.
type seriesFields struct {
	paths, names, aliases          wire.List
	types, encodings, compressions wire.List
	properties, tags, attributes   wire.List
}

func (f *seriesFields) add(s NewSeries) {
	f.paths = append(f.paths, s.Device+"."+s.Name)
	f.names = append(f.names, s.Name)
	f.aliases = append(f.aliases, s.Alias)
	f.types = append(f.types, int32(s.Type))
	f.encodings = append(f.encodings, int32(s.Encoding))
	f.compressions = append(f.compressions, int32(s.Compression))
	f.properties = append(f.properties, textMap(s.Properties))
	f.tags = append(f.tags, textMap(s.Tags))
	f.attributes = append(f.attributes, textMap(s.Attributes))
}

func textMap(pairs map[string]string) wire.Map {
	m := make(wire.Map, len(pairs))
	for key, value := range pairs {
		m[key] = value
	}
	return m
}

// change makes a call whose request starts with the session, and whose result is a bare status.
func (c *Conn) change(ctx context.Context, dialect Dialect, name string, request wire.Struct) error {
	l, err := c.session(ctx, dialect)
	if err != nil {
		return err
	}
	request[1] = l.session
	result, err := c.call(ctx, l, c.config.LoadTimeout, name, wire.Struct{1: request})
	if err != nil {
		return err
	}
	status, _ := result.(wire.Struct)
	return checkStatus(c.host, stepStatement, status, "")
}

// Login returns the user of the connection, and the version that the server stated.
func (c *Conn) Login() (user, version string) { return c.config.URL.User, c.version }

// Another opens a second connection like this one, to the same host if that answers.
func (c *Conn) Another(ctx context.Context) (*Conn, error) {
	return Dial(ctx, c.config, slices.Index(c.config.URL.Hosts, c.host))
}
