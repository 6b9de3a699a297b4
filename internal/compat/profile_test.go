package compat

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

func TestReads(t *testing.T) {
	formats := map[string]tsfile.Format{
		"gorilla":      {Type: tsfile.Double, Encoding: encoding.Gorilla, Compression: compression.Zstd},
		"integer RLBE": {Type: tsfile.Int32, Encoding: encoding.RLBE},
		"float RLBE":   {Type: tsfile.Float, Encoding: encoding.RLBE},
		"camel":        {Type: tsfile.Double, Encoding: encoding.Camel},
		"regular":      {Type: tsfile.Int64, Encoding: encoding.Regular},
		"gorilla time": {Role: tsfile.TimeColumn, Type: tsfile.Vector, Encoding: encoding.Gorilla},
		"LZO":          {Type: tsfile.Int64, Compression: 3},
	}
	for version, want := range map[string][]string{
		"UNKNOWN":        {"gorilla"},
		"1.3.2":          {"gorilla"},
		"1.3.7-SNAPSHOT": {"gorilla", "integer RLBE"},
		"2.0.1-beta":     {"gorilla", "integer RLBE"},
		"2.0.5":          {"gorilla", "integer RLBE", "float RLBE", "overflow"},
		"2.0.10":         {"gorilla", "integer RLBE", "float RLBE", "overflow", "camel"},
	} {
		p := For(iotdb.Server{Version: version})
		var got []string
		for name, format := range formats {
			if p.Reads(format) {
				got = append(got, name)
			}
		}
		if p.readsFloatOverflow {
			got = append(got, "overflow")
		}
		assert.ElementsMatch(t, want, got, version)
	}
}

func modernSchema() tsfile.Metadata {
	return tsfile.Metadata{Properties: []tsfile.Property{{Key: "k"}}, Schemas: []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{
		{Name: "at", Type: tsfile.Timestamp, Category: tsfile.Time},
		{Name: "k", Type: tsfile.String, Category: tsfile.Tag},
		{Name: "s", Type: tsfile.Double, Category: tsfile.Field, Encoding: encoding.Camel},
	}}}}
}

func TestAdapt(t *testing.T) {
	m := modernSchema()
	adapted, changes := For(iotdb.Server{Version: "2.0.8"}).Adapt(m)
	assert.Equal(t, m, adapted)
	assert.Empty(t, changes)

	want := modernSchema()
	want.Schemas[0].Columns = want.Schemas[0].Columns[1:]
	want.Schemas[0].Columns[1].Encoding = encoding.Plain
	adapted, changes = For(iotdb.Server{Version: "2.0.1-beta"}).Adapt(m)
	assert.Equal(t, want, adapted)
	assert.Len(t, changes, 2)
	assert.Equal(t, modernSchema(), m)
}
