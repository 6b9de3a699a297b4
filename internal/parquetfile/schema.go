package parquetfile

import (
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// A layout is how a flat column is stored.
type layout struct {
	leaf     int // the place of its chunk in a row group
	physical format.Type
	width    int // of a value in bytes; 0 for booleans and byte arrays
	optional bool
	convert  conversion // nil if the stored values are already those of its Kind
}

// storesNumbers reports whether the decoders give its values as numbers, and not as byte strings.
func (l *layout) storesNumbers() bool {
	return l.physical != format.Int96 && l.physical != format.ByteArray && l.physical != format.FixedLenByteArray
}

// addColumns reads the schema, a tree that is listed depth first. It returns the number of leaves, each of which has a
// chunk in every row group.
func (f *File) addColumns(schema []schemaElement) (leaves int, err error) {
	if len(schema) == 0 {
		return 0, damagef("the footer has no schema")
	}
	rest := schema[1:]
	for range schema[0].Children {
		elements, ownLeaves, err := measureField(rest)
		if err != nil {
			return 0, err
		}
		field := &rest[0]
		column, convert := describe(field)
		column.Name = strings.Clone(field.Name)
		f.Columns = append(f.Columns, column)
		f.layouts = append(f.layouts, layout{
			leaf: leaves, physical: field.Physical.V, width: field.width(),
			optional: field.Repetition == format.Optional, convert: convert,
		})
		leaves += ownLeaves
		rest = rest[elements:]
	}
	if len(rest) > 0 {
		return 0, damagef("the schema has %d fields that belong nowhere", len(rest))
	}
	return leaves, nil
}

// measureField returns the size of the subtree that schema starts with.
func measureField(schema []schemaElement) (elements, leaves int, err error) {
	for awaited := 1; awaited > 0; awaited-- {
		if elements == len(schema) || schema[elements].Children < 0 {
			return 0, 0, damagef("the schema has fewer fields than it states")
		}
		if schema[elements].isLeaf() {
			leaves++
		}
		awaited += int(schema[elements].Children)
		elements++
	}
	return elements, leaves, nil
}

func (e *schemaElement) isLeaf() bool { return e.Children == 0 && e.Physical.Valid }

func (e *schemaElement) width() int {
	switch e.Physical.V {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return int(e.Length)
	default:
		return 0
	}
}
