package iotdbtest

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A store is what a server holds after some uploads. For each series and time it has the last value
// that is not null. A series keeps its first type: points of another, which a real server would convert
// or refuse, are lost.
type store struct {
	// tree has the devices by path, and databases the tables by database and name.
	tree      map[string]*device
	databases map[string]map[string]*table
	// treeDatabases has those that were created, by a statement or by an upload.
	treeDatabases map[string]bool
	// treeTTLs has milliseconds by device or pattern.
	treeTTLs map[string]int64
	// clockAhead is how far the server's clock is ahead of the real one.
	clockAhead time.Duration
}

type table struct {
	columns []tsfile.ColumnSchema
	devices map[string]*device
	ttlMS   int64
}

type device struct {
	id      tsfile.DeviceID
	inTable bool
	aligned bool
	// series are by measurement. In a table, "" has a point for each row, so that all-null rows stay.
	series map[string]*series
}

type series struct {
	dataType tsfile.DataType
	encoding encoding.Encoding
	points   map[int64]tsfile.Value
}

func newStore() *store {
	return &store{
		tree: map[string]*device{}, databases: map[string]map[string]*table{},
		treeDatabases: map[string]bool{}, treeTTLs: map[string]int64{"root.**": infinite},
	}
}

// decode returns what a file holds.
func decode(data []byte) (*tsfile.File, []*device, error) {
	file, err := tsfile.Open(context.Background(), "upload", bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, err
	}
	var devices []*device
	var walker walk.Walker
	for d, err := range (&walk.File{File: file}).Devices() {
		if err != nil {
			return nil, nil, err
		}
		decoded := &device{id: d.ID, inTable: d.Table, aligned: d.Aligned(), series: map[string]*series{}}
		for i, s := range d.Series {
			points := map[int64]tsfile.Value{}
			for p, err := range walker.Points(d, &d.Series[i], walk.Selection{Times: timerange.All}) {
				if err != nil {
					return nil, nil, err
				}
				points[p.Time] = tsfile.Value{Bits: p.Bits, Bytes: bytes.Clone(p.Bytes)}
			}
			decoded.series[s.Name] = &series{dataType: s.Type, encoding: s.Chunks[0].Encoding, points: points}
		}
		devices = append(devices, decoded)
	}
	return file, devices, nil
}

// add takes in an upload. It ignores one that is not a sound TsFile, and tables with no database or schema.
func (s *store) add(upload Upload) {
	file, devices, err := decode(upload.Bytes)
	if err != nil {
		return
	}
	for _, d := range devices {
		schema := file.Schema(d.id.Table())
		switch {
		case !d.inTable:
			delete(d.series, "")
			s.ensureDatabase(d.id.String())
			overwrite(s.tree, d)
		case schema != nil && upload.Database != "":
			overwrite(s.ensureTable(strings.ToLower(upload.Database), schema).devices, d)
		}
	}
}

// ensureTable returns the table of a schema, having created it or added the columns that it lacked.
func (s *store) ensureTable(database string, schema *tsfile.TableSchema) *table {
	if s.databases[database] == nil {
		s.databases[database] = map[string]*table{}
	}
	t := s.databases[database][schema.Name]
	if t == nil {
		t = &table{devices: map[string]*device{}, ttlMS: infinite}
		if !slices.ContainsFunc(schema.Columns, isTime) {
			t.columns = []tsfile.ColumnSchema{{Name: "time", Type: tsfile.Timestamp, Category: tsfile.Time}}
		}
		s.databases[database][schema.Name] = t
	}
	for _, column := range schema.Columns {
		_, exists := t.column(column.Name)
		secondTime := isTime(column) && slices.ContainsFunc(t.columns, isTime)
		if !exists && !secondTime {
			t.columns = append(t.columns, column)
		}
	}
	return t
}

func isTime(c tsfile.ColumnSchema) bool { return c.Category == tsfile.Time }

func (t *table) column(name string) (tsfile.ColumnSchema, bool) {
	for _, c := range t.columns {
		if c.Name == name {
			return c, true
		}
	}
	return tsfile.ColumnSchema{}, false
}

func overwrite(devices map[string]*device, later *device) {
	held := devices[later.id.String()]
	if held == nil {
		devices[later.id.String()] = later
		return
	}
	for name, s := range later.series {
		old := held.series[name]
		if old == nil {
			held.series[name] = s
		} else if old.dataType == s.dataType {
			maps.Copy(old.points, s.points)
		}
	}
}

func (s *store) delete(matches func(database, device, measurement string, time int64) bool) {
	deleteFrom := func(database string, devices map[string]*device) {
		for name, d := range devices {
			for measurement, held := range d.series {
				maps.DeleteFunc(held.points, func(time int64, _ tsfile.Value) bool { return matches(database, name, measurement, time) })
			}
		}
	}
	deleteFrom("", s.tree)
	for database, tables := range s.databases {
		for _, t := range tables {
			deleteFrom(database, t.devices)
		}
	}
}

// at returns the value at a time. A series that does not exist is all null.
func (s *series) at(time int64) cell {
	if s == nil {
		return cell{}
	}
	value, ok := s.points[time]
	return cell{Value: value, dataType: s.dataType, present: ok}
}

// timesOf returns, in order, the times at which any of the series has a point.
func timesOf(list []*series) []int64 {
	var times []int64
	for _, s := range list {
		if s != nil {
			times = slices.AppendSeq(times, maps.Keys(s.points))
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
