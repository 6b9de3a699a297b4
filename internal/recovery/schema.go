package recovery

import (
	"cmp"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// tableSchemas gathers the schemas of a file's tables, by name. Only rows that are not deleted count, which
// leaves out what was dropped. The result does not depend on the order of merging.
type tableSchemas map[string]*tableSchema

type tableSchema struct {
	// tags are those of the entry that has the most, and among those of the latest, whose moment is tagsAt.
	tags   []tsfile.ColumnSchema
	tagsAt moment
	// tagsLayout is the layout that a builder took them from.
	tagsLayout []byte
	// usedTags is the most that a device has. It is 0 or more once the table has a row.
	usedTags int
	fields   map[string]field
}

// A field is placed among the others by its first use.
type field struct {
	tsfile.ColumnSchema
	at     moment
	column int
}

func (f field) compare(other field) int {
	return cmp.Or(cmp.Compare(f.at, other.at), cmp.Compare(f.column, other.column), cmp.Compare(f.Name, other.Name),
		cmp.Compare(f.Encoding, other.Encoding), cmp.Compare(f.Compression, other.Compression))
}

func (t *tableSchemas) of(name string) *tableSchema {
	if *t == nil {
		*t = tableSchemas{}
	}
	if (*t)[name] == nil {
		(*t)[name] = &tableSchema{tagsAt: -1, usedTags: -1, fields: map[string]field{}}
	}
	return (*t)[name]
}

func (s *tableSchema) prefers(tags int, at moment) bool {
	return cmp.Or(cmp.Compare(tags, len(s.tags)), cmp.Compare(at, s.tagsAt)) > 0
}

// addField returns a fault if the table has the field in another type.
func (s *tableSchema) addField(f field, table string, out *output) *fault.Error {
	known, found := s.fields[f.Name]
	if found && known.Type != f.Type {
		return twoTypes(out, table+"."+f.Name, known.Type, f.Type).Advise("restore the log from a copy")
	}
	if !found || f.compare(known) < 0 {
		s.fields[f.Name] = f
	}
	return nil
}

func twoTypes(out *output, series string, a, b tsfile.DataType) *fault.Error {
	return fault.New(fault.Damaged, out.path(), "its log has both %v and %v points, with no deletion between them", a, b).In(series)
}

func (t *tableSchemas) merge(more tableSchemas, out *output) *fault.Error {
	for _, name := range sortedKeys(more) {
		s, other := t.of(name), more[name]
		if s.prefers(len(other.tags), other.tagsAt) {
			s.tags, s.tagsAt = other.tags, other.tagsAt
		}
		s.usedTags = max(s.usedTags, other.usedTags)
		for _, f := range other.fields {
			if conflict := s.addField(f, name, out); conflict != nil {
				return conflict
			}
		}
	}
	return nil
}

// finish returns the schemas of the tables that have rows.
func (t tableSchemas) finish(out *output) (schemas []tsfile.TableSchema, err error) {
	for _, name := range sortedKeys(t) {
		s := t[name]
		if s.usedTags < 0 {
			continue
		}
		if s.tagsAt < 0 || len(s.tags) < s.usedTags {
			s.borrowTags(name, out)
		}
		if len(s.tags) < s.usedTags {
			return nil, fault.New(fault.Schema, out.path(), "the names of the tags of table %q are neither in the log nor in another file", name).
				Advise("start the same version of the server on a copy of its folders, run FLUSH there, and use the flushed files")
		}
		schema := tsfile.TableSchema{Name: name, Columns: slices.Clone(s.tags)}
		for _, f := range slices.SortedFunc(maps.Values(s.fields), field.compare) {
			schema.Columns = append(schema.Columns, f.ColumnSchema)
		}
		schemas = append(schemas, schema)
	}
	return schemas, nil
}

// borrowTags is for rows from a snapshot or a kept group, which have only the values of their tags.
func (s *tableSchema) borrowTags(table string, out *output) {
	if out.Unsealed.Schemas == nil {
		return
	}
	for _, other := range out.Unsealed.Schemas() {
		tags := slices.DeleteFunc(slices.Clone(other.Columns), func(c tsfile.ColumnSchema) bool { return c.Category != tsfile.Tag })
		if other.Name == table && len(tags) >= len(s.tags) {
			s.tags = tags
		}
	}
}
