package shape

import (
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// tables gathers what the shaped file's metadata says of its tables.
type tables struct {
	file   *file
	byName map[string]*table
}

type table struct {
	// origins has the names of the stored tables that became it.
	origins []string
	// fields has those that some device has, and fromTree those that came of tree series.
	fields   map[string]bool
	fromTree []tsfile.ColumnSchema
	erased   map[string]bool
	points   int64
}

func newTables(f *file) *tables { return &tables{file: f, byName: map[string]*table{}} }

func (ts *tables) named(name string) *table {
	if ts.byName[name] == nil {
		ts.byName[name] = &table{fields: map[string]bool{}, erased: map[string]bool{}}
	}
	return ts.byName[name]
}

func (ts *tables) add(d *described) {
	if !d.name.Table {
		return
	}
	t := ts.named(d.id.Table())
	for _, name := range d.layout.erased {
		t.erased[name] = true
	}
	if len(d.series) == 0 {
		return
	}
	origin := d.layout.timelines[0].origin
	if origin.Table && !slices.Contains(t.origins, origin.ID.Table()) {
		t.origins = append(t.origins, origin.ID.Table())
	}
	for _, s := range d.series {
		if s.Role == tsfile.TimeColumn {
			continue
		}
		if !origin.Table && !t.fields[s.Name] {
			t.fromTree = append(t.fromTree, tsfile.ColumnSchema{
				Name: s.Name, Type: s.Type, Encoding: defaultEncoding(s.Type), Compression: s.Chunks[0].Compression, Category: tsfile.Field,
			})
		}
		t.fields[s.Name] = true
		t.points += s.Stats.Count
	}
}

// metadata tells warn of what the new version cannot hold.
func (ts *tables) metadata(warn func(...*fault.Error)) (meta tsfile.Metadata) {
	f := ts.file
	if f.version() == tsfile.V3 {
		for _, p := range f.stored.Properties {
			if _, counts := p.PointCountOf(); !counts && !strings.HasPrefix(p.Key, "encrypt") {
				warn(fault.New(fault.NotCarried, f.stored.Path, "format version 3 has no properties, so %q is left out", p.Key))
			}
		}
		return meta
	}
	ts.addTablesWithoutRows()
	for _, name := range slices.SortedFunc(maps.Keys(ts.byName), tsfile.CompareNames) {
		schema := ts.schemaOf(name)
		if len(schema.Columns) > 0 {
			meta.Schemas = append(meta.Schemas, schema)
		}
	}
	counted := map[string]bool{}
	for _, p := range f.stored.Properties {
		old, counts := p.PointCountOf()
		name := f.Table(f.tableDatabase(), old)
		switch {
		case !counts:
			meta.Properties = append(meta.Properties, p)
		case meta.Schema(name) != nil && !counted[name]:
			counted[name] = true
			meta.Properties = append(meta.Properties, tsfile.PointCount(name, ts.byName[name].points))
		}
	}
	return meta
}

// addTablesWithoutRows keeps their schemas, unless there is a selection. Those that Apache's writer makes up for the tree go.
func (ts *tables) addTablesWithoutRows() {
	f := ts.file
	for _, schema := range f.stored.Schemas {
		if f.Selects() || schema.IsForTree() {
			continue
		}
		t := ts.named(f.Table(f.tableDatabase(), schema.Name))
		if len(t.origins)+len(t.fromTree) == 0 {
			t.origins = []string{schema.Name}
		}
	}
}

// schemaOf returns the columns of all that became a table. The registry has seen to it that they agree.
func (ts *tables) schemaOf(name string) tsfile.TableSchema {
	f, t := ts.file, ts.byName[name]
	var columns []tsfile.ColumnSchema
	for _, origin := range t.origins {
		if stored := f.stored.Schema(origin); stored != nil {
			columns = append(columns, t.columnsLeft(f, stored)...)
		}
	}
	if len(t.fromTree) > 0 {
		for _, tag := range f.Tags(name) {
			columns = append(columns, tsfile.ColumnSchema{Name: tag, Type: tsfile.String, Compression: t.fromTree[0].Compression, Category: tsfile.Tag})
		}
		slices.SortFunc(t.fromTree, func(a, b tsfile.ColumnSchema) int { return tsfile.CompareNames(a.Name, b.Name) })
		columns = append(columns, t.fromTree...)
	}
	if len(t.origins)+min(len(t.fromTree), 1) > 1 {
		seen := map[string]bool{}
		columns = slices.DeleteFunc(columns, func(c tsfile.ColumnSchema) bool {
			isRepeat := seen[c.Name]
			seen[c.Name] = true
			return isRepeat
		})
	}
	return tsfile.TableSchema{Name: name, Columns: columns}
}

// columnsLeft leaves out the fields that are not selected, and those that were dropped unless none would be left.
func (t *table) columnsLeft(f *file, stored *tsfile.TableSchema) []tsfile.ColumnSchema {
	isField := func(c tsfile.ColumnSchema) bool { return c.Category == tsfile.Field && c.Type != tsfile.Vector }
	selected := slices.DeleteFunc(slices.Clone(stored.Columns), func(c tsfile.ColumnSchema) bool { return isField(c) && !f.HasMeasurement(c.Name) })
	live := slices.DeleteFunc(slices.Clone(selected), func(c tsfile.ColumnSchema) bool { return isField(c) && t.erased[c.Name] && !t.fields[c.Name] })
	if slices.ContainsFunc(live, isField) {
		return live
	}
	return selected
}

// checkVersion refuses what format version 3 cannot hold.
func (f *file) checkVersion(d *newDevice, l *layout, series []tsfile.Series) error {
	const advice = "leave it out with --device or --measurement, or keep format version 4"
	if f.Spec.FormatVersion != tsfile.V3 || len(series) == 0 {
		return nil
	}
	if d.name.Table {
		return fault.New(fault.Shape, f.stored.Path, "format version 3 cannot hold a table").In(l.timelines[0].origin.ID.Table()).Advise(advice)
	}
	for _, s := range series {
		if s.Type == tsfile.Object {
			return f.blame(refusal(fault.Shape, Series{d.name, s.Name}, "format version 3 cannot hold an OBJECT column").Advise(advice))
		}
	}
	return nil
}
