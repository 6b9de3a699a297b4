package catalog

import (
	"cmp"
	"maps"
	"slices"

	"tsload/internal/tsfile"
)

type tableName struct{ database, table string }

// A table is what some files say of one table. It does not change once it is admitted.
type table struct {
	name string
	// columns are in the order in which they first came.
	columns []column
	// spare is a field that some file lists. A server takes no table without one.
	spare *tsfile.ColumnSchema
}

// A layout is the order of a table's columns in the newest file that a server wrote for new rows.
type layout struct {
	names     []string
	createdMS int64
}

type column struct {
	tsfile.ColumnSchema
	// hasData says that the type is that of a series, and not only what a schema says.
	hasData bool
	from    *File
}

func (t *table) clone() *table {
	clone := *t
	clone.columns = slices.Clone(t.columns)
	return &clone
}

func (t *table) tags() []string { return t.schema(layout{}).Tags() }

// schema returns nil for nil.
func (t *table) schema(order layout) *tsfile.TableSchema {
	if t == nil {
		return nil
	}
	schema := &tsfile.TableSchema{Name: t.name}
	hasField := false
	for _, c := range t.columns {
		schema.Columns = append(schema.Columns, c.ColumnSchema)
		hasField = hasField || c.Category == tsfile.Field
	}
	if !hasField && t.spare != nil {
		schema.Columns = append(schema.Columns, *t.spare)
	}
	positions := map[string]int{}
	for i, name := range order.names {
		positions[name] = i - len(order.names)
	}
	tags := schema.Tags()
	sorted := &tsfile.TableSchema{Name: t.name, Columns: slices.Clone(schema.Columns)}
	slices.SortStableFunc(sorted.Columns, func(a, b tsfile.ColumnSchema) int { return cmp.Compare(positions[a.Name], positions[b.Name]) })
	// A tag can have the name of a field that was dropped, and tags must keep their order.
	if !slices.Equal(sorted.Tags(), tags) {
		return schema
	}
	return sorted
}

func sortedNames[T any](m map[string]T) []string {
	return slices.SortedFunc(maps.Keys(m), tsfile.CompareNames)
}
