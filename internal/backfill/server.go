package backfill

import (
	"context"
	"slices"
	"strings"

	"tsload/internal/parquetfile"
	"tsload/internal/tsfile"
	"tsload/internal/valuetext"
)

// hasAnyText reports whether a column is of Parquet's strings, which are TEXT as much as STRING.
func (f *file) hasAnyText(c *column) bool {
	return c.is(parquetfile.String) && c.typeFrom == FromFile && f.Export == nil
}

// askServer gives the devices and series that the server has already its alignment and types, where the file leaves them open.
func (d *directory) askServer(ctx context.Context) error {
	if d.conversion.Server == nil || d.Export != nil {
		return nil
	}
	for _, isTable := range []bool{false, true} {
		var ids []tsfile.DeviceID
		for _, each := range d.devices {
			if each.isTable == isTable {
				ids = append(ids, each.id)
			}
		}
		if len(ids) == 0 {
			continue
		}
		known, err := d.conversion.Server.Lookup(ctx, isTable, ids)
		if err != nil {
			return fatalError{err}
		}
		d.follow(known, isTable)
	}
	return nil
}

func (d *directory) follow(known Known, isTable bool) {
	// Most devices end up with the series of the one before.
	var last []series
	for _, each := range d.devices {
		if each.isTable != isTable {
			continue
		}
		aligned, exists := known.IsAligned(each.id)
		if exists && !isTable && !d.rules.Aligned {
			each.aligned = aligned
		}
		own := d.seriesOnServer(known, each)
		if !slices.Equal(own, last) {
			last = own
		}
		each.series = last
	}
}

func (d *directory) seriesOnServer(known Known, of *device) []series {
	own := slices.Clone(of.series)
	typeOf := known.Types(of.id)
	for i, position := range of.fields {
		c := &d.layout.columns[position]
		there, exists := typeOf(c.measurement)
		if exists && (c.dataType == noType || d.hasAnyText(c) && valuetext.IsText(there)) {
			own[i].dataType, own[i].typeFrom = there, FromServer
		}
		if !exists && !d.warnedOfCase {
			d.warnOfCase(c, typeOf)
		}
	}
	return own
}

// warnOfCase is for a header that a spreadsheet or a person has put in another case, which in the tree makes other series.
func (d *directory) warnOfCase(c *column, typeOf func(string) (tsfile.DataType, bool)) {
	for _, other := range []string{strings.ToLower(c.measurement), strings.ToUpper(c.measurement)} {
		_, exists := typeOf(other)
		if exists {
			d.warn(c, adapted("it becomes a new series beside the server's %s, as letter case counts in the tree", other).Advise("if they are one, spell it as the server does"))
			d.warnedOfCase = true
		}
	}
}
