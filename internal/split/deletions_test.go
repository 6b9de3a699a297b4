package split_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/cat"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/inspect"
	"tsload/internal/manifest"
	"tsload/internal/shape"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func sortedLines(t *testing.T, path string) []string {
	var out bytes.Buffer
	found, err := cat.Run(t.Context(), &out, dataset.List([]string{path}), cat.Options{Format: cat.NDJSON{}, Selection: shape.Selection{Times: timerange.All}})
	require.NoError(t, err)
	require.Empty(t, found.Problems)
	return slices.Sorted(strings.Lines(out.String()))
}

func TestDataDirectoriesSplitIntoWhatIoTDBReturns(t *testing.T) {
	for _, name := range []string{
		"corpus/server/1.3-tree", "corpus/server/2.0-tree", "corpus/server/2.0-table",
		"deletions/tree-names", "deletions/tree-patterns", "deletions/table-rows", "deletions/table-columns",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := tt.Testdata(name + "/data")
			c := newCommand(t.TempDir(), day, data)
			report, _ := c.check(t)
			require.Positive(t, report.PointsDeleted)

			sources := c.manifest(t).Sources
			slices.SortFunc(sources, func(a, b *manifest.Source) int {
				return cmp.Or(cmp.Compare(a.IoTDB.Space, b.IoTDB.Space), cmp.Compare(*a.IoTDB.Version, *b.IoTDB.Version))
			})
			var outputs []string
			for _, s := range sources {
				for _, o := range s.Outputs {
					outputs = append(outputs, c.output(o.Path))
				}
			}
			require.Equal(t, string(tt.ReadFile(t, tt.Testdata(name+"/expect.tsv"))), tt.Read(t, outputs...).Merged().Digest())
			require.Len(t, namesIn(t, c.Out), len(outputs)+1, "the outputs need no companions")

			lines := sortedLines(t, data)
			require.EqualValues(t, report.Points, len(lines))
			require.Equal(t, lines, sortedLines(t, c.Out))

			d, _, err := inspect.Describe(t.Context(), data, dataset.List(c.paths), 0, inspect.Options{Settings: c.Settings})
			require.NoError(t, err)
			require.True(t, d.Deletions.PointsAtLeast <= report.PointsDeleted && report.PointsDeleted <= d.Deletions.PointsAtMost, "%+v", d.Deletions)
			require.Equal(t, report.Points+report.PointsDeleted, d.Points+d.Deletions.PointsAtLeast)
			require.Equal(t, report.PagesCopied, d.Plan.PagesCopied)
		})
	}
}

func TestTextDeletionSparesChunksWrittenAfterIt(t *testing.T) {
	before, after := tt.SeriesChunk("s", []int64{1, 2, 3}), tt.SeriesChunk("s", []int64{2})
	after.Pages[0].Values = []any{99}
	f := tt.File{Version: tsfile.V3, Groups: []tt.Group{{Device: tt.Device("root.db.d"), Chunks: []tt.Chunk{before}}}}
	size := 7 + tt.Open(t, f.Bytes()).DataSize()
	f.Groups = append(f.Groups, tt.Group{Device: f.Groups[0].Device, Chunks: []tt.Chunk{after}})
	c := commandFor(t, f.Bytes())
	tt.WriteFile(t, c.paths[0]+".mods", fmt.Appendf(nil, "DELETION,root.db.d.s,%d,2,2\n", size))
	_, got := c.check(t)
	require.Equal(t, tt.Model{{Device: "root.db.d", Measurement: "s", Type: tsfile.Int64}: {{Time: 1, Bits: 2}, {Time: 2, Bits: 99}, {Time: 3, Bits: 4}}}, got)
}

func TestDeletionsApplyUnderATableOrDatabaseNamedRoot(t *testing.T) {
	f := tt.File{Groups: []tt.Group{{Device: tt.Device("root", "x"), Chunks: []tt.Chunk{tt.TimeChunk([]int64{1, 2}), tt.ValueChunk("v", tsfile.Int32, []any{1, 2})}}}}
	ofTable := slices.Concat(deletion{device: tt.Device("t"), start: 2, end: 2}.appendTo(nil)[:17], []byte("\x08root\x00\x00"))
	ofTree := deletion{device: f.Groups[0].Device, start: 2, end: 2}.appendTo(nil)
	// Apache's writer can derive a schema for tree devices, whose tags it then numbers.
	for tag, records := range map[string][]byte{"place": ofTable, "__level1": ofTree} {
		f.Schemas = []tsfile.TableSchema{{Name: "root", Columns: []tsfile.ColumnSchema{{Name: "v", Type: tsfile.Int32, Category: tsfile.Field}, {Name: tag, Type: tsfile.String}}}}
		c := commandFor(t, f.Bytes())
		tt.WriteFile(t, c.paths[0]+".mods2", records)
		require.EqualValues(t, 1, c.run(t).PointsDeleted, tag)
	}
}

func TestUnreadableDeletionsFailTheSource(t *testing.T) {
	for suffix, reason := range map[string]string{".mods": "line 1", ".mods2": "offset 0"} {
		c := commandFor(t, series(1).Bytes())
		tt.WriteFile(t, c.paths[0]+suffix, []byte("\x07nonsense\n"))
		require.Equal(t, c.paths[0]+suffix, c.fail(t, fault.Deletions, reason).File)
		require.NoDirExists(t, c.Out)
	}
}

func TestObjectColumnGetsAWarning(t *testing.T) {
	report, _ := commandFor(t, tt.OneDevice(tt.TimeChunk([]int64{1, 1001}), tt.ValueChunk("o", tsfile.Object, []any{"a", "b"})).Bytes()).check(t)
	require.Equal(t, []fault.Code{fault.ObjectColumn}, codesOf(report.Warnings))
}
