package compat

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"tsload/internal/backfill"
	"tsload/internal/dataset"
	"tsload/internal/iotdb"
	"tsload/internal/shape"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// Existing asks a server what it has, under the names that a shape gives, and asks for nothing twice. It is a backfill.Server.
type Existing struct {
	// Do runs a call on a connection, perhaps more than once.
	Do      func(context.Context, func(*iotdb.Conn) error) error
	Profile Profile
	// Database is that of the server's URL, or "".
	Database string
	// Shape may be nil.
	Shape *shape.Shape

	mu sync.Mutex
	// devices has nil for a path at which the server has none.
	devices map[string]*existingDevice
	tables  map[tableName][]iotdb.TableColumn
}

type existingDevice struct {
	aligned bool
	types   map[string]tsfile.DataType
}

type tableName struct{ database, table string }

func (e *Existing) tableOf(d shape.Device) tableName {
	return tableName{dataset.TableDatabase(e.Database, d.Database), d.ID.Table()}
}

// Tags returns those of a table, or nil.
func (e *Existing) Tags(ctx context.Context, table string) ([]string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	name := e.tableOf(e.deviceFor(shape.Device{Table: true, ID: tsfile.NewDeviceID(&table)}))
	err := e.fetchTable(ctx, name)
	return tagsAmong(e.tables[name]), err
}

func (e *Existing) deviceFor(d shape.Device) shape.Device {
	if e.Shape == nil {
		return d
	}
	return e.Shape.Route(d).To
}

// Lookup fetches what is not yet known of some devices.
func (e *Existing) Lookup(ctx context.Context, isTable bool, ids []tsfile.DeviceID) (backfill.Known, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	k := known{e, isTable}
	paths := map[string]bool{}
	for _, id := range ids {
		to := e.deviceFor(k.device(id))
		path := to.ID.Table()
		_, wasAsked := e.devices[path]
		switch {
		case to.Table:
			if err := e.fetchTable(ctx, e.tableOf(to)); err != nil {
				return nil, err
			}
		case !wasAsked && strings.HasPrefix(path, "root."):
			paths[path] = true
		}
	}
	return k, e.fetchDevices(ctx, paths)
}

func (e *Existing) fetchTable(ctx context.Context, name tableName) error {
	_, wasAsked := e.tables[name]
	if wasAsked {
		return nil
	}
	if e.tables == nil {
		e.tables = map[tableName][]iotdb.TableColumn{}
	}
	return e.Do(ctx, func(conn *iotdb.Conn) (err error) {
		e.tables[name], err = e.Profile.columnsIfAny(ctx, conn, name.database, name.table)
		return err
	})
}

func (e *Existing) fetchDevices(ctx context.Context, paths map[string]bool) error {
	if e.devices == nil {
		e.devices = map[string]*existingDevice{}
	}
	for path := range paths {
		e.devices[path] = nil
	}
	for _, pattern := range patterns(paths) {
		if err := e.Do(ctx, func(conn *iotdb.Conn) error { return e.fetchPattern(ctx, conn, pattern, paths) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *Existing) fetchPattern(ctx context.Context, conn *iotdb.Conn, pattern string, wanted map[string]bool) error {
	hasAny := false
	err := conn.EachRow(ctx, iotdb.Tree, "show devices "+pattern, []string{"Device", "IsAligned"}, func(row []string) error {
		if wanted[row[0]] {
			hasAny = true
			e.devices[row[0]] = &existingDevice{aligned: row[1] == "true", types: map[string]tsfile.DataType{}}
		}
		return nil
	})
	if err != nil || !hasAny {
		return err
	}
	return conn.EachRow(ctx, iotdb.Tree, "show timeseries "+pattern+".*", []string{"Timeseries", "DataType"}, func(row []string) error {
		parent, name := treepath.Cut(row[0])
		t, isType := backfill.ParseType(row[1])
		if isType && wanted[parent] && e.devices[parent] != nil {
			e.devices[parent].types[name] = t
		}
		return nil
	})
}

// known answers for the devices of one file and model.
type known struct {
	*Existing
	isTable bool
}

func (k known) device(id tsfile.DeviceID) shape.Device {
	if k.isTable {
		return shape.Device{Table: true, ID: id}
	}
	return shape.TreeDevice(id.String())
}

func (k known) IsAligned(id tsfile.DeviceID) (aligned, exists bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	to := k.deviceFor(k.device(id))
	d := k.devices[to.ID.Table()]
	if to.Table || d == nil {
		return false, false
	}
	return d.aligned, true
}

func (k known) Types(id tsfile.DeviceID) func(measurement string) (tsfile.DataType, bool) {
	from := k.device(id)
	if k.Shape == nil {
		return func(measurement string) (tsfile.DataType, bool) {
			return k.typeOf(shape.Series{Device: from, Measurement: measurement})
		}
	}
	route := k.Shape.Route(from)
	return func(measurement string) (tsfile.DataType, bool) {
		to, err := route.Series(measurement)
		if err != nil {
			return 0, false // giving the file its shape will report that
		}
		return k.typeOf(to)
	}
}

func (e *Existing) typeOf(s shape.Series) (t tsfile.DataType, exists bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !s.Table {
		t, exists = cmp.Or(e.devices[s.ID.Table()], &existingDevice{}).types[s.Measurement]
		return t, exists
	}
	for _, c := range e.tables[e.tableOf(s.Device)] {
		if c.Name == s.Measurement && c.Category == tsfile.Field.String() {
			return backfill.ParseType(c.Type)
		}
	}
	return 0, false
}
