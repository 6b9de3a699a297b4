package export_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/manifest/exported"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// A row has nil for null. The times of its points are not set.
type row []*tt.Point

// readBack returns the points of an export, and requires that its manifest is true of its files. It shares no
// code with the writers, and reads Parquet with parquet-go's own reader.
func readBack(t require.TestingT, dir string) tt.Model {
	m, err := exported.ReadManifest(dir)
	require.NoError(t, err)
	model := tt.Model{}
	for _, folder := range m.Folders {
		for _, listed := range folder.Files {
			data := tt.ReadFile(t, filepath.Join(dir, listed.Path))
			require.Equal(t, listed.Checksum, checksum.Of(data))
			require.EqualValues(t, listed.Size, len(data))
			var rows []row
			if m.Format == exported.Parquet {
				rows = readParquet(t, data, folder.Schema)
			} else {
				rows = readCSV(t, string(data), m.Settings, folder.Columns)
			}
			require.Equal(t, listed.Extent, addRows(t, model, folder.Schema, rows))
		}
	}
	for s, points := range model {
		// Each folder of a wide table has all its rows.
		if s.Type == tsfile.Vector {
			slices.SortFunc(points, func(a, b tt.Point) int { return cmp.Compare(a.Time, b.Time) })
			model[s] = slices.Compact(points)
		}
	}
	return model
}

func typeNamed(name string) (t tsfile.DataType) {
	for t.String() != name {
		t++
	}
	return t
}

func storedType(c exported.Column) tsfile.DataType { return typeNamed(cmp.Or(c.StoredAs, c.Type)) }

func addRows(t require.TestingT, m tt.Model, schema exported.Schema, rows []row) (total tsfile.Extent) {
	for _, r := range rows {
		at := r[0].Bits
		device := deviceOf(schema, r)
		extent := tsfile.Extent{Rows: 1, MinTime: at, MaxTime: at}
		for i, c := range schema.Columns {
			if c.Role == exported.FieldRole && r[i] != nil {
				s := tt.SeriesOf(device, cmp.Or(c.IoTDBName, c.Name), typeNamed(c.Type))
				m[s] = append(m[s], tt.Point{Time: at, Bits: r[i].Bits, Text: r[i].Text})
				extent.Points++
			}
		}
		if schema.Model == "table" {
			s := tt.SeriesOf(device, "", tsfile.Vector)
			m[s] = append(m[s], tt.Point{Time: at})
		} else if extent.Points == 0 {
			require.Fail(t, "a row of a tree device has only nulls")
		}
		total.Add(extent)
	}
	return total
}

func deviceOf(schema exported.Schema, r row) tsfile.DeviceID {
	if schema.Model == "tree" {
		return tt.Device(r[1].Text)
	}
	segments := []*string{&schema.Table}
	for i, c := range schema.Columns {
		switch {
		case c.Role != exported.TagRole:
		case r[i] == nil:
			segments = append(segments, nil)
		default:
			segments = append(segments, &r[i].Text)
		}
	}
	return tsfile.NewDeviceID(segments...)
}

func openParquet(t require.TestingT, data []byte) *parquet.File {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return file
}

func metadataOf(t require.TestingT, file *parquet.File) (m exported.Metadata) {
	text, _ := file.Lookup(exported.MetadataKey)
	require.NoError(t, json.Unmarshal([]byte(text), &m))
	return m
}

func readParquet(t require.TestingT, data []byte, schema exported.Schema) (rows []row) {
	file := openParquet(t, data)
	require.Equal(t, schema.Columns, metadataOf(t, file).Columns)
	for _, group := range file.RowGroups() {
		first := len(rows)
		for range group.NumRows() {
			rows = append(rows, make(row, len(schema.Columns)))
		}
		for i, chunk := range group.ColumnChunks() {
			require.Equal(t, schema.Columns[i].Name, file.Metadata().Schema[1+i].Name)
			values := readChunk(t, chunk)
			require.Len(t, values, len(rows)-first)
			checkStatistics(t, chunk.(*parquet.FileColumnChunk), values)
			for k, v := range values {
				rows[first+k][i] = fromParquet(t, v, storedType(schema.Columns[i]))
			}
		}
	}
	return rows
}

func readChunk(t require.TestingT, chunk parquet.ColumnChunk) (values []parquet.Value) {
	pages := chunk.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return values
		}
		require.NoError(t, err)
		more := make([]parquet.Value, page.NumValues())
		n, _ := page.Values().ReadValues(more)
		for _, v := range more[:n] {
			values = append(values, v.Clone())
		}
		parquet.Release(page)
	}
}

// checkStatistics works them out the plain way.
func checkStatistics(t require.TestingT, chunk *parquet.FileColumnChunk, all []parquet.Value) {
	values := slices.DeleteFunc(slices.Clone(all), parquet.Value.IsNull)
	require.EqualValues(t, len(all)-len(values), chunk.NullCount())
	least, most, stated := chunk.Bounds()
	isNaN := func(v parquet.Value) bool { return v.String() == "NaN" }
	isFloat := chunk.Type().Kind() == parquet.Float || chunk.Type().Kind() == parquet.Double
	if len(values) == 0 || isFloat && slices.ContainsFunc(values, isNaN) {
		require.False(t, stated)
		return
	}
	compare := chunk.Type().Compare
	wantLeast, wantMost := slices.MinFunc(values, compare), slices.MaxFunc(values, compare)
	isLong := max(len(wantLeast.Bytes()), len(wantMost.Bytes())) > 256
	require.Equal(t, !isLong, stated)
	if stated {
		require.Equal(t, [2]int{}, [2]int{compare(least, wantLeast), compare(most, wantMost)})
	}
	if isFloat {
		require.True(t, least.String() != "0" && most.String() != "-0", "the bounds %v and %v leave out a zero", least, most)
	}
}

func dateBits(day time.Time) int64 { return int64(day.Year()*10000 + int(day.Month())*100 + day.Day()) }

func fromParquet(t require.TestingT, v parquet.Value, stored tsfile.DataType) *tt.Point {
	switch {
	case v.IsNull():
		return nil
	case stored == tsfile.Date:
		return &tt.Point{Bits: dateBits(time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int32())))}
	case v.Kind() == parquet.ByteArray:
		if !utf8.Valid(v.ByteArray()) {
			require.Contains(t, []tsfile.DataType{tsfile.Blob, tsfile.Object}, stored)
		}
		return &tt.Point{Text: string(v.ByteArray())}
	case v.Kind() == parquet.Int32 || v.Kind() == parquet.Float:
		return &tt.Point{Bits: int64(v.Int32())}
	default:
		return &tt.Point{Bits: v.Int64()}
	}
}

// These match a cell and what ends it.
var cellPatterns = map[exported.Quoting]*regexp.Regexp{
	exported.StandardQuoting: regexp.MustCompile(`^("(?:[^"]|"")*"|[^",\r\n]*)([,\n])`),
	exported.IoTDBQuoting:    regexp.MustCompile(`^((?:[^\\,\r\n]|\\.)*)([,\n])`),
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\,`, ",", `\n`, "\n", `\r`, "\r", "\\`", "`")

func unquote(cell string, s exported.Settings) string {
	isQuoted := strings.HasPrefix(cell, `"`)
	if isQuoted {
		cell = cell[1 : len(cell)-1]
	}
	switch {
	case s.Quoting == exported.IoTDBQuoting:
		return unescaper.Replace(cell)
	case s.Guard && isQuoted:
		cell = strings.TrimPrefix(cell, "'")
	}
	return strings.ReplaceAll(cell, `""`, `"`)
}

func readCSV(t require.TestingT, text string, s exported.Settings, columns []exported.Column) (rows []row) {
	require.True(t, utf8.ValidString(text))
	for isHeader := true; text != ""; isHeader = false {
		r := make(row, len(columns))
		for i, c := range columns {
			match := cellPatterns[s.Quoting].FindStringSubmatch(text)
			if match == nil || (match[2] == "\n") != (i == len(columns)-1) {
				require.Failf(t, "not a cell", "in column %d: %.40q", i, text)
			}
			text = text[len(match[0]):]
			switch {
			case isHeader:
				require.Equal(t, c.Name, unquote(match[1], s))
			case match[1] != "":
				r[i] = new(parseValue(t, unquote(match[1], s), storedType(c)))
			}
		}
		if !isHeader {
			rows = append(rows, r)
		}
	}
	return rows
}

func parseValue(t require.TestingT, text string, stored tsfile.DataType) (p tt.Point) {
	var err error
	switch stored {
	case tsfile.Text, tsfile.String:
		p.Text = text
	case tsfile.Blob, tsfile.Object:
		var data []byte
		data, err = hex.DecodeString(strings.TrimPrefix(text, "0x"))
		p.Text = string(data)
	case tsfile.Boolean:
		p.Bits = map[string]int64{"false": 0, "true": 1}[text]
	case tsfile.Date:
		var day time.Time
		day, err = time.Parse(time.DateOnly, text)
		p.Bits = dateBits(day)
	case tsfile.Float:
		p.Bits, err = parseFloat(text, 32)
		p.Bits = int64(int32(p.Bits))
	case tsfile.Double:
		p.Bits, err = parseFloat(text, 64)
	default:
		p.Bits, err = strconv.ParseInt(text, 10, 64)
	}
	require.NoError(t, err)
	return p
}

func parseFloat(text string, width int) (bits int64, err error) {
	if text == "NaN" {
		return map[int]int64{32: 0x7FC0 << 16, 64: 0x7FF8 << 48}[width], nil
	}
	if payload, ok := strings.CutPrefix(text, "NaN("); ok {
		unsigned, err := strconv.ParseUint(strings.TrimSuffix(payload, ")"), 0, width)
		return int64(unsigned), err
	}
	x, err := strconv.ParseFloat(text, width)
	if width == 32 {
		return int64(math.Float32bits(float32(x))), err
	}
	return int64(math.Float64bits(x)), err
}
