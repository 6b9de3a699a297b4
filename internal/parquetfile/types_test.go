package parquetfile_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"tsload/internal/parquetfile"
	"tsload/internal/parquetfile/parquetfiletest"
)

func converted(physical format.Type, t deprecated.ConvertedType) format.SchemaElement {
	field := required(physical)
	field.ConvertedType = thrift.New(t)
	return field
}

func logical(physical format.Type, t format.LogicalTypeValue) format.SchemaElement {
	field := required(physical)
	field.LogicalType.Value = t
	return field
}

func oldDecimal(physical format.Type, precision, scale int32) format.SchemaElement {
	field := converted(physical, deprecated.Decimal)
	field.Precision = thrift.New(precision)
	field.Scale = thrift.New(scale)
	return field
}

func int96(nanoseconds int64, julianDay int32) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(nanoseconds)), int32s(julianDay)...)
}

func TestTypesThatTheSamplesLack(t *testing.T) {
	text := sized([]byte("ab"))
	for _, c := range []struct {
		field      format.SchemaElement
		stored     []byte
		kind, cell string
	}{
		{converted(format.ByteArray, deprecated.UTF8), text, "String", "ab"},
		{converted(format.ByteArray, deprecated.Enum), text, "String", "ab"},
		{converted(format.ByteArray, deprecated.Json), text, "String", "ab"},
		{converted(format.ByteArray, deprecated.Bson), text, "Binary", "6162"},
		{converted(format.Int32, deprecated.Date), int32s(-1), "Date", "-1"},
		{converted(format.Int64, deprecated.TimestampMillis), int32s(-1, -1), "Timestamp ms", "-1"},
		{converted(format.Int64, deprecated.TimestampMicros), int32s(-1, -1), "Timestamp us", "-1"},
		{converted(format.Int32, deprecated.Int8), int32s(-128), "Int32", "-128"},
		{converted(format.Int32, deprecated.Uint16), int32s(65535), "Int32", "65535"},
		{converted(format.Int32, deprecated.Uint32), int32s(-1), "Int64", "4294967295"},
		{converted(format.Int64, deprecated.Uint64), int32s(-1, -1), "Unsigned", "18446744073709551615"},
		{oldDecimal(format.Int32, 9, 3), int32s(-12340), "Decimal 9 3", "-12.340"},
		{oldDecimal(format.ByteArray, 9, 3), sized([]byte{0xff}), "Decimal 9 3", "-0.001"},
		{oldDecimal(format.ByteArray, 20, 1), sized([]byte{0, 0x80, 8: 0}), "Decimal 20 1", "922337203685477580.8"},
		{oldDecimal(format.ByteArray, 20, 1), sized([]byte{0xff, 0x7f, 8: 0}), "Decimal 20 1", "-929542963089270374.4"},
		{required(format.Int96), int96(3*3600e9+1, 5373484), "Int96", "9999-12-31T03:00:00.000000001"},
		{required(format.Int96), int96(-1, 2440588), "Int96", "1969-12-31T23:59:59.999999999"},
	} {
		file := spec{field: c.field, rows: 1, pages: []page{dataPage(1, format.Plain, c.stored)}}
		got, err := parquetfiletest.Read("in.parquet", file.build(t))
		require.NoError(t, err)
		require.Equal(t, []parquetfiletest.Column{{Name: "c", Type: c.kind, Cells: []any{c.cell}}}, got)
	}
}

func TestEveryFloat16IsWidenedExactly(t *testing.T) {
	field := logical(format.FixedLenByteArray, new(format.Float16Type))
	field.TypeLength = thrift.New[int32](2)
	var stored []byte
	for half := range 1 << 16 {
		stored = binary.LittleEndian.AppendUint16(stored, uint16(half))
	}
	file := spec{field: field, rows: 1 << 16, pages: []page{dataPage(1<<16, format.Plain, stored)}}

	var want []uint64
	for half := range 1 << 16 {
		exponent, fraction := half>>10&31, half&1023
		bits := math.Float32bits(float32(math.Ldexp(float64(1024+fraction), exponent-25)))
		switch exponent {
		case 0:
			bits = math.Float32bits(float32(math.Ldexp(float64(fraction), -24)))
		case 31:
			bits = 0x7f800000 | uint32(fraction)<<13
		}
		want = append(want, uint64(half>>15<<31)|uint64(bits))
	}
	require.Equal(t, want, firstBatch(t, open(t, file.build(t)), 0, 0).Columns[0].Numbers)
}

func TestRefusals(t *testing.T) {
	repeatedField := required(format.Int32)
	repeatedField.RepetitionType.V = format.Repeated
	for refusal, file := range map[string]spec{
		"is a list":                        {field: repeatedField},
		"is an interval":                   {field: converted(format.ByteArray, deprecated.Interval)},
		"is a time of day":                 {field: converted(format.Int32, deprecated.TimeMillis)},
		"is a geometry":                    {field: logical(format.ByteArray, new(format.GeographyType))},
		"is a variant":                     {field: format.SchemaElement{LogicalType: format.LogicalType{Value: new(format.VariantType)}}, edit: dropGroups},
		"that tsload does not know":        {field: converted(format.Int32, 99)},
		"type DATE but is stored as INT64": {field: converted(format.Int64, deprecated.Date)},
		"the fixed length 0":               {field: required(format.FixedLenByteArray)},
		"which Parquet does not allow":     {field: oldDecimal(format.Int32, 3, 4)},
		"the limit is 100 digits":          {field: oldDecimal(format.ByteArray, 1<<30, 1<<30)},
		`is stored in another file, "part-0"`: {field: required(format.Int32), edit: func(m *format.FileMetaData) {
			m.RowGroups[0].Columns[0].FilePath = "part-0"
		}},
		"is encrypted": {field: required(format.Int32), edit: func(m *format.FileMetaData) {
			m.RowGroups[0].Columns[0].CryptoMetadata.Value = new(format.EncryptionWithFooterKey)
		}},
	} {
		column := open(t, file.build(t)).Columns[0]
		require.Equal(t, parquetfile.Refused, column.Kind, refusal)
		require.Contains(t, column.Refusal, refusal)
	}
}

func dropGroups(m *format.FileMetaData) { m.RowGroups = nil }

func TestAnUnknownLogicalTypeIsNotTakenForNone(t *testing.T) {
	data := spec{field: logical(format.ByteArray, new(format.StringType))}.build(t)
	// After the name comes field 10, a union, whose member 1 becomes 9, which is not assigned.
	data = bytes.Replace(data, []byte("c\x6c\x1c"), []byte("c\x6c\x9c"), 1)
	require.Equal(t, "has a Parquet type that tsload does not know", open(t, data).Columns[0].Refusal)
}
