package view_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tsload/internal/cast"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// altered has the type that the columns of each type were altered to.
var altered = map[tsfile.DataType]tsfile.DataType{
	tsfile.Int32: tsfile.Double, tsfile.Float: tsfile.Double, tsfile.Timestamp: tsfile.Int64,
	tsfile.Boolean: tsfile.String, tsfile.Date: tsfile.String, tsfile.Text: tsfile.String,
}

// lastType is for a column that nameByForm has named.
func lastType(column string) tsfile.DataType {
	name, _, _ := strings.Cut(column, "_")
	for t := range tsfile.Object + 1 {
		if strings.EqualFold(t.String(), name) {
			return t
		}
	}
	return tsfile.Vector
}

// castModel gives each series its last type.
func castModel(m tt.Model) tt.Model {
	result := tt.Model{}
	for s, points := range m {
		from := s.Type
		s.Type = lastType(s.Measurement)
		for _, p := range points {
			v := cast.Value(from, s.Type, tsfile.Value{Bits: p.Bits, Bytes: []byte(p.Text)})
			result[s] = append(result[s], tt.Point{Time: p.Time, Bits: v.Bits, Text: string(v.Bytes)})
		}
	}
	return result
}

// An oldServer has the series of some inputs, in their last types.
type oldServer []input

func (oldServer) Device(path string) (aligned, exists bool) {
	return strings.HasSuffix(path, "_aligned"), true
}

func (oldServer) Series(_, measurement string) (tsfile.DataType, bool) {
	return lastType(measurement), true
}

func (inputs oldServer) Table(_, name string) *tsfile.TableSchema {
	var tags, fields []tsfile.ColumnSchema
	for _, in := range inputs {
		schema := in.Schema(name)
		if schema == nil {
			continue
		}
		tags = nil
		for _, c := range schema.Columns {
			if c.Category == tsfile.Tag {
				tags = append(tags, c)
			} else {
				fields = append(fields, tsfile.ColumnSchema{Name: c.Name, Type: lastType(c.Name), Category: c.Category})
			}
		}
	}
	return &tsfile.TableSchema{Name: name, Columns: append(tags, fields...)}
}

func TestPropertyAlteredSeriesHaveTheirLastType(t *testing.T) {
	forScenarios(t, true, func(t *rapid.T, s *scenario) {
		s.known.Old = oldServer(s.inputs)
		s.check(t, drawTuning(t))
	})
}
