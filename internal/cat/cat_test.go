package cat

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func all(format Format) Options {
	return Options{Format: format, Selection: shape.Selection{Times: timerange.All}}
}

func printed(t *testing.T, f tt.File, o Options) (string, fault.Findings) {
	var out strings.Builder
	found, err := Run(t.Context(), &out, dataset.List([]string{f.Write(t, filepath.Join(t.TempDir(), "f.tsfile"))}), o)
	require.NoError(t, err)
	return strings.TrimPrefix(out.String(), CSV{}.header()), found
}

func column(t tsfile.DataType, values ...any) tt.File {
	return tt.OneDevice(tt.TimeChunk(tt.Times(0, 1, len(values))), tt.ValueChunk("v", t, values))
}

func TestEachKindOfValueInBothFormats(t *testing.T) {
	for _, c := range []struct {
		tsfile.DataType
		value     any
		csv, json string
	}{
		{tsfile.Boolean, true, `true`, `"value":true`},
		{tsfile.Int64, math.MinInt64, `-9223372036854775808`, `"value":-9223372036854775808`},
		{tsfile.Float, 0.1, `0.1`, `"value":0.1`},
		{tsfile.Double, tt.Bits(math.MinInt64), `-0.0`, `"value":-0.0`},
		{tsfile.Double, math.Inf(-1), `-Infinity`, `"value":"-Infinity"`},
		{tsfile.Float, tt.Bits(0x7FC00000), `NaN`, `"value":"NaN"`},
		{tsfile.Float, tt.Bits(0x7F800001), `NaN(0x7f800001)`, `"value":"NaN(0x7f800001)"`},
		{tsfile.Date, 20240229, `2024-02-29`, `"value":"2024-02-29"`},
		{tsfile.Date, 20230229, `20230229`, `"value":20230229`},
		{tsfile.Blob, "\x00\xFF", `0x00ff`, `"value":"0x00ff"`},
		{tsfile.String, nil, ``, `"value":null`},
		{tsfile.String, "", `""`, `"value":""`},
		{tsfile.Text, "a\"\\,\n", "\"a\"\"\\,\n\"", `"value":"a\"\\,\u000a"`},
		{tsfile.Text, "\xFF", "\"\xFF\"", `"value_base64":"/w=="`},
	} {
		o := all(CSV{})
		o.Nulls = true
		text, _ := printed(t, column(c.DataType, c.value), o)
		require.Equal(t, "root.db.d,v,"+c.String()+",0,"+c.csv+"\n", text)
		o.Format = NDJSON{}
		text, _ = printed(t, column(c.DataType, c.value), o)
		require.Equal(t, `{"device":"root.db.d","measurement":"v","type":"`+c.String()+`","time":0,`+c.json+"}\n", text)
		require.True(t, json.Valid([]byte(text)))
	}
}

func TestFloatsReadBackToTheSameBits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for dataType, width := range map[tsfile.DataType]int{tsfile.Float: 32, tsfile.Double: 64} {
		var values []any
		for len(values) < 2000 {
			if x := dataType.Number(tsfile.Value{Bits: int64(random.Uint64())}); !math.IsNaN(x) {
				values = append(values, x)
			}
		}
		text, _ := printed(t, column(dataType, values...), all(CSV{}))
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		require.NoError(t, err)
		for i, want := range values {
			got, err := strconv.ParseFloat(records[i][4], width)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
}

func TestFormulasStayTextUnlessRaw(t *testing.T) {
	for _, formula := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t1", "＝1", "'already"} {
		f := column(tsfile.Text, formula)
		f.Groups[0].Device, f.Groups[0].Chunks[1].Name = tt.Device(formula), formula
		for guard, format := range map[string]CSV{"'": {}, "": {Raw: true}} {
			text, _ := printed(t, f, all(format))
			record, err := csv.NewReader(strings.NewReader(text)).Read()
			require.NoError(t, err)
			require.Equal(t, []string{guard + formula, guard + formula, "TEXT", "0", guard + formula}, record)
		}
	}
}

func TestPatternsSelectDevices(t *testing.T) {
	var f tt.File
	for _, id := range []tsfile.DeviceID{tt.Device("root.a", "b"), tt.Device("root.a", "`c.d`"), tt.Device("root.a.b", "c"), tt.Device("t", "x.y")} {
		f.Groups = append(f.Groups, tt.Group{Device: id, Chunks: []tt.Chunk{tt.SeriesChunk("s1", []int64{1}), tt.SeriesChunk("t1", []int64{1})}})
	}
	for pattern, want := range map[string]string{"root.a.*": "root.a.`c.d` root.a.b ", "root.**c": "root.a.b.c ", "t.*": `t.x\.y `, "root.a": "", "root.a.[b]": ""} {
		o := all(CSV{})
		o.Selection, _ = shape.NewSelection(shape.Spec{Devices: []string{pattern}, Measurements: []string{"s*"}}, partition.Millisecond)
		text, found := printed(t, f, o)
		require.Equal(t, want, strings.ReplaceAll(text, ",s1,INT64,1,2\n", " "), pattern)
		require.Equal(t, want == "", len(found.Warnings) == 1, pattern)
	}
}

func TestPagesOutsideTheTimeRangeAreNotDecoded(t *testing.T) {
	c := tt.SeriesChunk("s", []int64{1, 2}, []int64{3, 4, 5, 6}, []int64{7})
	c.Pages[0].Body, c.Pages[2].Body = []byte{0x7F}, []byte{0x7F}
	text, found := printed(t, tt.OneDevice(c), Options{Format: CSV{}, Selection: shape.Selection{Times: timerange.Of(4, 5)}})
	require.Empty(t, found.Problems)
	require.Equal(t, "root.db.d,s,INT64,4,5\nroot.db.d,s,INT64,5,6\n", text)
	_, found = printed(t, tt.OneDevice(c), Options{Format: CSV{}, Selection: shape.Selection{Times: timerange.Of(4, 7)}})
	require.Len(t, found.Problems, 1)
}

// lateCancel ends after its error has been asked for some number of times.
type lateCancel struct {
	context.Context
	cancel func()
	left   int
}

func (c *lateCancel) Err() error {
	if c.left--; c.left == 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestInterruptAtAnyMomentIsReported(t *testing.T) {
	name := column(tsfile.Int32, 1).Write(t, filepath.Join(t.TempDir(), "f.tsfile"))
	for n := 1; ; n++ {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Run(&lateCancel{ctx, cancel, n}, io.Discard, dataset.List([]string{name}), all(CSV{}))
		interrupted := ctx.Err()
		cancel()
		require.Equal(t, interrupted, err)
		if interrupted == nil {
			require.Greater(t, n, 1)
			return
		}
	}
}
