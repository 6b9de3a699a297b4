package recovery

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

const (
	treeFile  = "sequence/root.db/1/0/1-1-0-0.tsfile"
	otherFile = "unsequence/root.db/1/0/2-2-0-0.tsfile"
	tableFile = "sequence/db/2/0/3-1-0-0.tsfile"
	aDevice   = "root.db.d"
)

func newNode(t testing.TB, o waltest.Options) *waltest.Node {
	return waltest.NewNode(t, filepath.Join(t.TempDir(), "0"), o)
}

// tablet has times and values of aDevice.s.
func tablet(memtable int64, timesAndValues ...int64) waltest.Entry {
	return waltest.Tablet(memtable, waltest.Points(aDevice, timesAndValues...))
}

func integers(names ...string) (columns []waltest.Column) {
	for _, name := range names {
		columns = append(columns, waltest.Column{Name: name, Type: tsfile.Int64})
	}
	return columns
}

// tableRows are of the table t, with the tag k and the INT64 field f.
func tableRows(rows ...waltest.Row) waltest.Insert {
	return waltest.Insert{Target: "t", Columns: append([]waltest.Column{waltest.Tag("k")}, integers("f")...), Rows: rows}
}

func named(names ...string) (files []Unsealed) {
	for _, name := range names {
		files = append(files, Unsealed{Name: name})
	}
	return files
}

func closing(t testing.TB) func(*Result, error) *Result {
	return func(result *Result, err error) *Result {
		require.NoError(t, err)
		t.Cleanup(result.Close)
		return result
	}
}

func rebuild(t testing.TB, n *waltest.Node, o Options, files ...Unsealed) *Result {
	return closing(t)(Rebuild(t.Context(), []string{n.Dir}, files, o))
}

// rebuilt returns what a file holds, as contentOf does, and allows no warning.
func rebuilt(t testing.TB, n *waltest.Node, name string) []string {
	result := rebuild(t, n, Options{}, Unsealed{Name: name})
	require.Empty(t, result.Warnings)
	return contentOf(t, result.Files[0])
}

func bytesIn(t require.TestingT, f *File) []byte {
	if f.Data == nil {
		return nil
	}
	data, err := io.ReadAll(io.NewSectionReader(f.Data, 0, f.Data.Size()))
	require.NoError(t, err)
	return data
}

func modelOf(t require.TestingT, f *File) tsfiletest.Model {
	require.Nil(t, f.Fault)
	model := tsfiletest.Model{}
	if f.Data != nil {
		file := tsfiletest.Open(t, bytesIn(t, f))
		require.NoError(t, model.AddFile(file))
		for d, err := range file.Devices() {
			require.NoError(t, err)
			require.Empty(t, d.Defects)
			require.True(t, !d.Table || d.Schema() != nil && d.Schema().Fits(d), "the schema does not fit %v", d.ID)
		}
	}
	return model
}

// contentOf returns a line for each series, such as "root.db.d.s 1=10 2=20", and "t.x. 1 2" for the rows of an
// aligned device.
func contentOf(t require.TestingT, f *File) (lines []string) {
	for s, points := range modelOf(t, f) {
		var line strings.Builder
		line.WriteString(s.Device + "." + s.Measurement)
		for _, p := range points {
			switch {
			case s.Type == tsfile.Vector:
				fmt.Fprintf(&line, " %d", p.Time)
			case wal.Width(s.Type) == 0:
				fmt.Fprintf(&line, " %d=%s", p.Time, p.Text)
			default:
				fmt.Fprintf(&line, " %d=%v", p.Time, s.Type.Number(tsfile.Value{Bits: p.Bits}))
			}
		}
		lines = append(lines, line.String())
	}
	slices.Sort(lines)
	return lines
}

// columnsOf describes the schema of the table t.
func columnsOf(t *testing.T, f *File) (columns []string) {
	require.Nil(t, f.Fault)
	for _, c := range tsfiletest.Open(t, bytesIn(t, f)).Schema("t").Columns {
		columns = append(columns, fmt.Sprint(c.Name, " ", c.Type, " ", c.Category))
	}
	return columns
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	tsfiletest.WriteFile(t, path, change(tsfiletest.ReadFile(t, path)))
}

func poll(t require.TestingT, f *wal.Follower) []*wal.Piece {
	pieces, err := f.Poll(context.Background())
	require.NoError(t, err)
	return pieces
}

func everyFile(string) bool { return true }
