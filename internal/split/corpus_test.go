package split_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/walk"
)

func corpusCommand(t *testing.T, c tt.Case) *command {
	split := newCommand(t.TempDir(), 0, c.Path)
	split.Settings = c.Settings
	return split
}

func TestCorpusSplitsIntoExactlyItsPoints(t *testing.T) {
	for _, c := range tt.Cases(t, "corpus") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			split := corpusCommand(t, c)
			switch {
			case c.Is("unsealed"):
				split.fail(t, fault.Unsealed, "--salvage")
			case c.Is("encrypted"):
				split.Salvage = true
				split.fail(t, fault.Encrypted, "encrypted")
			default:
				report, got := split.check(t)
				require.Equal(t, tt.Expected(t, c.Path), got.Digest())
				require.Equal(t, got.Points(), report.Points)
				require.Empty(t, split.verify(t).Warnings, "the outputs must have none of the source's quirks")
				return
			}
			require.Empty(t, namesIn(t, split.Out))
		})
	}
}

func TestFaultyWritersFilesAreRepairedOrRefusedByName(t *testing.T) {
	for _, c := range tt.Cases(t, "corpus/faulty") {
		for _, interval := range []int64{c.Settings.IntervalMS, 1 << 50} {
			t.Run(fmt.Sprint(c.Name, "/", interval), func(t *testing.T) {
				split := newCommand(t.TempDir(), interval, c.Path)
				if c.Name == "py-2.3.0-float-ts2diff" { // its writer stored no deltas
					require.NotEmpty(t, split.fail(t, fault.LostValues, "C++").Series)
					require.Empty(t, namesIn(t, split.Out))
					return
				}
				report, got := split.check(t)
				require.Equal(t, tt.Expected(t, c.Path), got.Digest())
				require.NotEmpty(t, report.Warnings)
				require.Positive(t, report.PagesRewritten)
			})
		}
	}
}

func TestOutputsKeepVersionSchemasAndProperties(t *testing.T) {
	for _, name := range []string{"v3-tree-plain", "v4-time-column", "v4-table-several"} {
		c := newCommand(t.TempDir(), 1000, tt.Corpus(name))
		source := tt.Open(t, tt.ReadFile(t, c.paths[0]))
		for _, o := range c.run(t).Sources[0].Outputs {
			output := tt.Open(t, tt.ReadFile(t, c.output(o.Path)))
			require.Equal(t, source.Version, output.Version)
			require.Equal(t, source.Schemas, output.Schemas)
			require.Len(t, output.Properties, len(source.Properties))
			for i, p := range source.Properties {
				if _, counts := p.PointCountOf(); counts {
					p.Value = fmt.Append(nil, o.Points)
				}
				require.Equal(t, p, output.Properties[i])
			}
		}
	}
}

// slotsOf draws a column's pages: x for a row with a value, - for one without, and a page that is only a
// header in hex. A chunk with no pages is the empty string.
func slotsOf(t *testing.T, name, column string) string {
	data := tt.ReadFile(t, name)
	f := tt.Open(t, data)
	var w walk.Walker
	var pages []string
	for batch, err := range walk.Batches((&walk.File{File: f}).Devices(), nil) {
		require.NoError(t, err)
		require.NoError(t, w.Load(batch.Pieces...))
		require.Len(t, batch.Pieces, 1)
		for c, err := range w.Columns(&batch.Pieces[0]) {
			require.NoError(t, err)
			if c.Series.Name != column {
				continue
			}
			i := 0
			for header, err := range f.PageHeaders(&c.Chunk.Place) {
				require.NoError(t, err)
				if header.BodySize == 0 {
					pages = append(pages, fmt.Sprintf("%x", data[header.Offset:header.End]))
				} else {
					pages = append(pages, rowsOf(t, &w.Reader, c.Column, i))
				}
				i++
			}
			return strings.Join(pages, " ")
		}
	}
	return "no chunk"
}

func rowsOf(t *testing.T, r *tsfile.Reader, c *tsfile.Column, i int) string {
	page, err := r.Open(c, i)
	require.NoError(t, err)
	rows := []byte(strings.Repeat("-", len(page.Times)))
	for row := range rows {
		if page.Bitmap.Has(row) {
			rows[row] = 'x'
		}
	}
	return string(rows)
}

func TestSparseColumnsKeepRowsPageSlotsAndEmptyPages(t *testing.T) {
	// For each partition, the pages of the dense column and of the sparse one.
	for name, want := range map[string][][2]string{
		"1-null-rows":           {{"xxxx", "x-x-"}, {"xxx", "x-x"}},
		"2-copied-empty-page":   {{"xx xx", "00 xx"}, {"xx", "xx"}},
		"3-decoded-empty-page":  {{"xx x", "xx 00"}, {"xx", ""}, {"x xx", "00 xx"}},
		"4-copied-then-decoded": {{"xx xx", "xx -x"}, {"xx", "xx"}},
		"5-empty-page-between":  {{"xx xx xx", "xx 00 xx"}, {"xx", "xx"}},
	} {
		c := newCommand(t.TempDir(), 7*day, tt.Corpus("v4-sparse-"+name))
		var got [][2]string
		for _, o := range c.run(t).Sources[0].Outputs {
			got = append(got, [2]string{slotsOf(t, c.output(o.Path), "f1"), slotsOf(t, c.output(o.Path), "f2")})
		}
		require.Equal(t, want, got, name)
	}
}
