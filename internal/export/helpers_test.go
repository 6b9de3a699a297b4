package export_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/export"
	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs/vfstest"
	"tsload/internal/view"
)

var (
	asParquet   = exported.Settings{Format: exported.Parquet, Precision: partition.Millisecond}
	asCSV       = exported.Settings{Format: exported.CSV, Precision: partition.Millisecond, Quoting: exported.StandardQuoting, Guard: true}
	asRawCSV    = exported.Settings{Format: exported.CSV, Precision: partition.Millisecond, Quoting: exported.StandardQuoting}
	asIoTDBsCSV = exported.Settings{Format: exported.CSV, Precision: partition.Millisecond, Quoting: exported.IoTDBQuoting}
)

// A command is one export, which can be run again.
type command struct {
	export.Options
	paths []string
	// stretches is zero for the real size.
	stretches view.StretchSize
}

func newCommand(out string, settings exported.Settings, paths ...string) *command {
	return &command{Options: export.Options{Settings: settings, Out: out, Pool: pipeline.NewPool(2, 256<<20), FS: &vfstest.FS{}}, paths: paths}
}

// try returns a report that has what stopped the run among its problems.
func (c *command) try(ctx context.Context) (report *export.Report) {
	data := dataset.Options{}.List(c.paths, c.Out)
	var err error
	if c.stretches.Points == 0 {
		report, err = export.Run(ctx, data, c.Options)
	} else {
		report, err = export.RunInStretches(ctx, data, c.Options, c.stretches)
	}
	if err != nil {
		report.Problems = append(report.Problems, fault.Of(err))
	}
	return report
}

func (c *command) run(t require.TestingT) *export.Report {
	report := c.try(context.Background())
	require.Empty(t, report.Problems)
	return report
}

// fail requires that the last problem has a code and a text.
func (c *command) fail(t require.TestingT, code fault.Code, text string) *export.Report {
	report := c.try(context.Background())
	require.NotEmpty(t, report.Problems)
	last := report.Problems[len(report.Problems)-1]
	require.Equal(t, code, last.Code, last)
	require.ErrorContains(t, last, text)
	return report
}

// exportedPoints writes a file, exports it, and requires that its points read back.
func exportedPoints(t *testing.T, settings exported.Settings, f tt.File) *export.Report {
	dir := t.TempDir()
	report := newCommand(filepath.Join(dir, "out"), settings, f.Write(t, filepath.Join(dir, "in.tsfile"))).run(t)
	requireExported(t, f.Model().Merged().Digest(), report.Out)
	return report
}

// snapshot returns the checksum of each file below a folder, and "" for each folder.
func snapshot(t require.TestingT, dir string) map[string]checksum.Sum {
	found := map[string]checksum.Sum{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeDir == 0 {
			found[entry.Name()] = checksum.Of(tt.ReadFile(t, name))
			continue
		}
		found[entry.Name()] = ""
		for below, sum := range snapshot(t, name) {
			found[entry.Name()+"/"+below] = sum
		}
	}
	return found
}

// series returns a chunk that is not aligned, with values at the times 1, 2 and so on.
func series(name string, t tsfile.DataType, values ...any) tt.Chunk {
	return tt.Chunk{Name: name, Type: t, Pages: []tt.Page{{Times: tt.Times(1, 1, len(values)), Values: values}}}
}

func treeDevice(path string, chunks ...tt.Chunk) tt.Group {
	return tt.Group{Device: tsfile.TreeDeviceID(path, tsfile.V4), Chunks: chunks}
}

// addTable gives a file a table of one tag, and one row for each of the values of its INT32 fields.
func addTable(f *tt.File, name, tag string, fields []string, values ...any) {
	schema := tsfile.TableSchema{Name: name, Columns: []tsfile.ColumnSchema{{Name: tag, Type: tsfile.String}}}
	chunks := []tt.Chunk{tt.TimeChunk(tt.Times(1, 1, len(values)))}
	for _, field := range fields {
		schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: field, Type: tsfile.Int32, Category: tsfile.Field})
		chunks = append(chunks, tt.ValueChunk(field, tsfile.Int32, values))
	}
	f.Schemas = append(f.Schemas, schema)
	f.Groups = append(f.Groups, tt.Group{Device: tt.Device(name, "a"), Chunks: chunks})
}

func folderPaths(r *export.Report) (paths []string) {
	for _, f := range r.Folders {
		paths = append(paths, f.Path)
	}
	return paths
}

func columnNames(f exported.Folder) (names []string) {
	for _, c := range f.Columns {
		names = append(names, c.Name)
	}
	return names
}

func warningsOf(r *export.Report) string {
	var lines []string
	for _, w := range r.Warnings {
		lines = append(lines, w.Error())
	}
	return strings.Join(lines, "\n")
}

func firstFile(t require.TestingT, r *export.Report) []byte {
	return tt.ReadFile(t, filepath.Join(r.Out, r.Folders[0].Files[0].Path))
}
