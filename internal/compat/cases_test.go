package compat

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/catalog"
	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// A namedCase is a file, and why an empty server must not get it. The code is "" if it may.
type namedCase struct {
	name string
	file tsfiletest.File
	code fault.Code
}

var threeTimes = []int64{1, 2, 3}

func series(device string, names ...string) tsfiletest.Group {
	g := tsfiletest.Group{Device: tsfiletest.Device(device)}
	for _, name := range names {
		g.Chunks = append(g.Chunks, tsfiletest.SeriesChunk(name, threeTimes))
	}
	return g
}

func aligned(id tsfile.DeviceID, names ...string) tsfiletest.Group {
	g := tsfiletest.Group{Device: id, Chunks: []tsfiletest.Chunk{tsfiletest.TimeChunk(threeTimes)}}
	for _, name := range names {
		g.Chunks = append(g.Chunks, tsfiletest.ValueChunk(name, tsfile.Int64, []any{1, nil, 3}))
	}
	return g
}

func retyped(g tsfiletest.Group, t tsfile.DataType) tsfiletest.Group {
	g.Chunks[len(g.Chunks)-1].Type = t
	return g
}

func at(time int64) tsfiletest.File {
	return v3(tsfiletest.Group{Device: tsfiletest.Device("root.compat.at"), Chunks: []tsfiletest.Chunk{tsfiletest.SeriesChunk("s", []int64{time})}})
}

func v3(groups ...tsfiletest.Group) tsfiletest.File {
	return tsfiletest.File{Version: tsfile.V3, Groups: groups}
}

func v4(groups ...tsfiletest.Group) tsfiletest.File { return tsfiletest.File{Groups: groups} }

// tableFile has one device, whose tags have their own names as values. Both lists are separated by commas.
func tableFile(name, tags, fields string) tsfiletest.File {
	list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }
	schema := tsfile.TableSchema{Name: name}
	for _, tag := range list(tags) {
		schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: tag, Type: tsfile.String, Category: tsfile.Tag})
	}
	for _, field := range list(fields) {
		schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: field, Type: tsfile.Int64, Category: tsfile.Field})
	}
	f := v4(aligned(tsfiletest.Device(append([]string{name}, list(tags)...)...), list(fields)...))
	f.Schemas = []tsfile.TableSchema{schema}
	return f
}

func changed(f tsfiletest.File, change func(*tsfiletest.File)) tsfiletest.File {
	change(&f)
	return f
}

var casesOnEmptyServer = []namedCase{
	{"keywords and wildcards", v3(series("root.compat.select.`*`", "root", "null", "`**`", "`a``) from root.** --`")), ""},
	{"dotted database", v3(series("root.`compat.x-y`.d", "s")), ""},
	{"today", at(1_700_000_000_000), ""},
	{"all null", changed(v3(aligned(tsfiletest.Device("root.compat.nulls"), "s")), func(f *tsfiletest.File) {
		f.Groups[0].Chunks[1].Pages[0].Values = []any{nil, nil, nil}
	}), ""},
	{"nanoseconds", at(1_700_000_000_000_000_000), fault.Precision},
	{"far future", at(1e13 + 1), fault.Precision},
	{"bare hyphen", v3(series("root.compat.a-b", "s")), fault.IllegalName},
	{"bare number", v3(series("root.compat.number", "5L")), fault.IllegalName},
	{"needless backquotes", v3(series("root.compat.`abc`", "s")), fault.IllegalName},
	{"empty node", v3(series("root.compat..d", "s")), fault.IllegalName},
	{"line break", v3(series("root.compat.`a\nb`", "s")), fault.IllegalName},
	{"reserved word", v3(series("root.compat.reserved", "Timestamp")), fault.IllegalName},
	{"root within", v3(series("root.compat.root", "s")), fault.IllegalName},
	{"no database", v3(series("root", "s")), fault.IllegalName},
	{"accented database", v3(series("root.`é`.d", "s")), fault.IllegalName},
	{"device below a series", v3(series("root.compat.leaf", "s"), series("root.compat.leaf.s.d", "s")), fault.Schema},
	{"deep V4 path", v4(aligned(tsfiletest.Device("root.compat.a", "b", "c"), "s")), ""},
	{"V4 path in one segment", v4(series("root.compat.whole.path", "s")), fault.IllegalName},
	{"quotes in a table", tableFile(`a"; drop table b --`, `k"' or '1'='1\`, `select,*,s" from`), ""},
	{"table without tags", tableFile("bare", "", "s"), ""},
	{"rows without fields", changed(tableFile("rows", "k", "s"), func(f *tsfiletest.File) { f.Groups[0].Chunks = f.Groups[0].Chunks[:1] }), ""},
	{"unaligned table", changed(tableFile("loose", "", "s"), func(f *tsfiletest.File) { f.Groups[0] = series("loose", "s") }), fault.Schema},
	{"upper-case field", tableFile("upper", "k", "S"), fault.IllegalName},
	{"field called time", tableFile("clock", "k", "time"), fault.IllegalName},
}

func open(t *testing.T, f tsfiletest.File) *source.Source {
	return openPath(t, f.Write(t, filepath.Join(t.TempDir(), "a.tsfile")))
}

func openPath(t *testing.T, path string) *source.Source {
	src, err := source.Read(t.Context(), source.Input{Path: path, Real: path})
	require.NoError(t, err)
	t.Cleanup(src.Close)
	return src
}

// alone returns a file as the only one of its dataset.
func alone(t *testing.T, src *source.Source, database string) Input {
	entry := catalog.New(catalog.Options{}).Begin(&catalog.File{Path: src.Path, TableDatabase: database})
	for d, err := range src.Devices() {
		require.NoError(t, err)
		entry.Add(d)
	}
	require.NoError(t, entry.Finish())
	return Input{Source: src, Planned: entry, Database: database}
}

// requireReason wants reasons of one code only, or none if that is "".
func requireReason(t *testing.T, code fault.Code, reasons []*fault.Error) {
	t.Helper()
	require.Equal(t, code != "", len(reasons) > 0, "%v", reasons)
	for _, reason := range reasons {
		require.Equal(t, code, reason.Code, reason)
		require.NotEmpty(t, reason.File)
		require.NotEmpty(t, reason.Advice)
	}
}
