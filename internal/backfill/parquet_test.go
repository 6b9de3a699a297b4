package backfill

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/stretchr/testify/require"

	"tsload/internal/partition"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// A parquetField is a column to write, with nil for a null.
type parquetField struct {
	node   parquet.Node
	values []any
}

func field(node parquet.Node, values ...any) parquetField { return parquetField{node, values} }

// writeParquet starts a row group after every two rows.
func writeParquet(t *testing.T, name string, fields map[string]parquetField) Input {
	group := parquet.Group{}
	for name, f := range fields {
		group[name] = parquet.Optional(f.node)
	}
	schema := parquet.NewSchema("rows", group)
	var rows []parquet.Row
	for position, column := range schema.Fields() {
		for i, value := range fields[column.Name()].values {
			if i == len(rows) {
				rows = append(rows, nil)
			}
			cell := parquet.NullValue().Level(0, 0, position)
			if value != nil {
				cell = parquet.ValueOf(value).Level(0, 1, position)
			}
			rows[i] = append(rows[i], cell)
		}
	}
	var out bytes.Buffer
	w := parquet.NewWriter(&out, schema, parquet.MaxRowsPerRowGroup(2))
	_, err := w.WriteRows(rows)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return inputAt(t, tt.WriteFile(t, filepath.Join(t.TempDir(), name), out.Bytes()))
}

var (
	int64Node  = parquet.Int(64)
	doubleNode = parquet.Leaf(parquet.DoubleType)
	floatNode  = parquet.Leaf(parquet.FloatType)
	// oneSecond is that long after 1970, whose first day is the Julian day 2,440,588.
	oneSecond = deprecated.Int96{1e9, 0, 2_440_588}
)

func TestAValueOfParquet(t *testing.T) {
	for _, c := range []struct {
		field         parquetField
		as            string
		want, problem string
	}{
		{field: field(parquet.Leaf(parquet.BooleanType), true), want: "BOOLEAN 1=true"},
		{field: field(parquet.Int(8), int32(-5)), want: "INT32 1=-5"},
		{field: field(parquet.Uint(32), uint32(math.MaxUint32)), want: "INT64 1=4294967295"},
		{field: field(parquet.Uint(64), uint64(math.MaxInt64)), want: "INT64 1=9223372036854775807"},
		{field: field(floatNode, math.Float32frombits(0xFFC00001)), want: "FLOAT 1=NaN(0xffc00001)"},
		{field: field(parquet.Date(), int32(-1)), want: "DATE 1=1969-12-31"},
		{field: field(parquet.Timestamp(parquet.Microsecond), int64(-2000)), want: "TIMESTAMP 1=-2"},
		{field: field(parquet.Leaf(parquet.Int96Type), oneSecond), want: "TIMESTAMP 1=1000"},
		{field: field(parquet.Decimal(2, 18, parquet.Int64Type), int64(-1999)), want: "DOUBLE 1=-19.99"},
		{field: field(parquet.Decimal(0, 18, parquet.Int64Type), int64(9007199254740993)), want: "INT64 1=9007199254740993"},
		{field: field(parquet.String(), ""), want: `TEXT 1=""`},
		{field: field(parquet.String(), " 007"), want: `TEXT 1=" 007"`},
		{field: field(parquet.Leaf(parquet.ByteArrayType), []byte{0xFF}), want: `BLOB 1="\xff"`},

		{field: field(doubleNode, 0.1), as: "FLOAT", want: "FLOAT 1=0.1"},
		{field: field(doubleNode, 12.0), as: "INT32", want: "INT32 1=12"},
		{field: field(floatNode, float32(0.1)), as: "DOUBLE", want: "DOUBLE 1=0.10000000149011612"},
		{field: field(int64Node, int64(7)), as: "STRING", want: `STRING 1="7"`},
		{field: field(parquet.String(), "1.5"), as: "DOUBLE", want: "DOUBLE 1=1.5"},
		{field: field(parquet.Decimal(2, 18, parquet.Int64Type), int64(999999999999999999)), as: "TEXT", want: `TEXT 1="9999999999999999.99"`},

		{field: field(parquet.Decimal(2, 18, parquet.Int64Type), int64(999999999999999999)), problem: `row 1: column "a": "9999999999999999.99" would be rounded in a DOUBLE`},
		{field: field(parquet.Uint(64), uint64(math.MaxUint64)), problem: `"18446744073709551615" is beyond the range of an INT64`},
		{field: field(parquet.Date(), int32(math.MaxInt32)), problem: "DATE"},
		{field: field(parquet.Timestamp(parquet.Microsecond), int64(1)), problem: "--precision"},
		{field: field(int64Node, int64(9007199254740993)), as: "DOUBLE", problem: "would be rounded"},
		{field: field(doubleNode, math.Pi), as: "FLOAT", problem: "would be rounded"},
		{field: field(doubleNode, 0.5), as: "INT64", problem: "would be rounded"},
		{field: field(parquet.List(int64Node), nil), problem: `column "a": it is a list`},
		{field: field(parquet.Time(parquet.Microsecond), int64(1)), problem: "--type a=SKIP"},
	} {
		flags := intoD
		if c.as != "" {
			flags = typed("a=" + c.as)
		}
		got := convert(t, optionsWith(flags), writeParquet(t, "in", map[string]parquetField{"time": field(int64Node, int64(1)), "a": c.field}))[0]
		if c.problem != "" {
			require.Contains(t, joined(got.Problems), c.problem)
		} else {
			require.Equal(t, "root.db.d.a "+c.want, got.points(t))
		}
	}
}

func TestTheTimeOfParquet(t *testing.T) {
	local := field(parquet.TimestampAdjusted(parquet.Millisecond, false), int64(3_601_000))
	for _, c := range []struct {
		name         string
		field        parquetField
		zone, format string
	}{
		{name: "the only timestamp", field: field(parquet.Timestamp(parquet.Millisecond), int64(1e3))},
		{name: "time", field: field(parquet.Timestamp(parquet.Nanosecond), int64(1e9))},
		{name: "time", field: field(parquet.Leaf(parquet.Int96Type), oneSecond), zone: "+01:00"},
		{name: "time", field: local, zone: "+01:00"},
		{name: "time", field: field(parquet.Int(32), int32(1e6))},
		{name: "time", field: field(doubleNode, 1.0), format: "s"},
		{name: "time", field: field(parquet.String(), "1970-01-01T00:00:01Z")},
	} {
		o := optionsWith(Flags{Into: intoD.Into, Timezone: c.zone, TimeFormat: c.format})
		o.Precision = partition.Microsecond
		got := convert(t, o, writeParquet(t, "in", map[string]parquetField{c.name: c.field, "a": field(int64Node, int64(5))}))[0]
		require.Equal(t, "root.db.d.a INT64 1000000=5", got.points(t))
	}
	got := convert(t, optionsWith(intoD), writeParquet(t, "in", map[string]parquetField{"time": local, "a": field(int64Node, int64(5))}))[0]
	require.Contains(t, joined(got.Problems), "--timezone")
}

func TestWideRowGroupsAreReadAFewFieldsAtATime(t *testing.T) {
	fields := map[string]parquetField{
		"time": field(int64Node, int64(2), int64(1), int64(2), int64(3), int64(2)),
		"id":   field(parquet.Int(32), int32(7), nil, int32(7), int32(7), int32(7)),
		"odd":  field(parquet.List(int64Node), nil, nil, nil, nil, nil),
	}
	for _, name := range []string{"a", "k", "z"} {
		fields[name] = field(parquet.String(), "first", name, "last", nil, nil)
	}
	o := optionsWith(Flags{Table: "t", Tags: []string{"id"}, Types: []string{"odd=SKIP"}})
	in := writeParquet(t, "in", fields)
	whole := convert(t, o, in)[0]
	require.Contains(t, whole.points(t), "t.7.z STRING 2=\"last\"\nt.a STRING 1=\"a\"")
	require.Len(t, whole.model[tt.SeriesOf(tt.Device("t", "7"), "", tsfile.Vector)], 2)

	o.limits = tinyLimits(0)
	divided := convert(t, o, in)[0]
	require.Equal(t, whole.model.Digest(), divided.model.Digest())
	require.Equal(t, whole.Reading, divided.Reading)

	fields["time"].values[3] = nil
	require.Len(t, convert(t, o, writeParquet(t, "in", fields))[0].Problems, 2, "the cell once, and the file")
}

func TestFoldersAreColumns(t *testing.T) {
	fields := map[string]parquetField{"time": field(int64Node, int64(1)), "a": field(int64Node, int64(5))}
	flags := Flags{Table: "t", Tags: []string{"site", "line"}}
	var contents []any
	for shift := range 2 {
		folder := fmt.Sprintf("line=a%%2Fb/shift=%d/a=9/none=__HIVE_DEFAULT_PARTITION__", shift)
		in := writeParquet(t, "run=3/site=north/"+folder+"/part.parquet", fields)
		in.Folder = folder
		got := convert(t, optionsWith(flags), in)[0]
		require.Equal(t, fmt.Sprintf("t.north.a/b.a INT64 1=5\nt.north.a/b.shift INT64 1=%d", shift), got.points(t))
		require.NotContains(t, contents, got.Content, "the same bytes are other points")
		contents = append(contents, got.Content)
	}
}
