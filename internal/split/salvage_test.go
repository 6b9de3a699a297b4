package split_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestSalvageKeepsAtLeastWhatApacheDoes(t *testing.T) {
	for _, name := range []string{"v3-unsealed", "v4-unsealed"} {
		for _, zeros := range []int{0, 100_000} {
			data := append(tt.ReadFile(t, tt.Corpus(name)), make([]byte, zeros)...)
			c := commandFor(t, data)
			c.Salvage = true
			report, got := c.check(t)
			lost := report.Sources[0].Salvage
			require.EqualValues(t, len(data), lost.LostFrom+lost.LostBytes)
			require.Equal(t, []fault.Code{fault.Salvaged}, codesOf(report.Warnings))
			require.Equal(t, lost.LostFrom, report.Warnings[0].Offset)

			// Apache drops the last chunk group, whose points are the latest of their series.
			expected := tt.Expected(t, tt.Corpus(name))
			for s, points := range got {
				for n := range points {
					expected = strings.Replace(expected, tt.Model{s: points[:n+1]}.Digest(), "", 1)
				}
			}
			require.Empty(t, expected)
		}
	}
}

func TestSalvagedTablesNeedASchemaThatFits(t *testing.T) {
	data := tt.ReadFile(t, tt.Corpus("v4-table-and-tree"))
	sealed := tt.Open(t, data)
	c := commandFor(t, data[:7+sealed.DataSize()+1])
	c.Salvage = true
	c.Schemas = []tsfile.TableSchema{{Name: sealed.Schemas[0].Name}}
	report := c.try(t.Context())
	require.NotEmpty(t, report.Problems)
	require.ErrorContains(t, report.Problems[0], "--schema-from")
	require.Positive(t, report.Points, "the tree devices need none")
	require.Contains(t, codesOf(c.verify(t).Problems), fault.Missing, "the source must not seem safe to delete")

	c.Schemas = sealed.Schemas
	report, got := c.check(t)
	require.Equal(t, tt.Expected(t, tt.Corpus("v4-table-and-tree")), got.Digest())
	require.Zero(t, report.Sources[0].Salvage.LostBytes)
	require.Equal(t, 1, c.run(t).SourcesSkipped)
}

func TestSalvageLeavesASoundFileAlone(t *testing.T) {
	c := commandFor(t, series(1, 1001).Bytes())
	c.Salvage = true
	require.Nil(t, c.run(t).Sources[0].Salvage)
}

func TestSalvageOfASealedFileLosesOnlyTheBadChunk(t *testing.T) {
	var f tt.File
	for i := range 100 {
		chunk := tt.SeriesChunk("s", []int64{1, 2, 1001})
		f.Groups = append(f.Groups, tt.Group{Device: tt.Device("root.db", fmt.Sprintf("d%02d", i)), Chunks: []tt.Chunk{chunk}})
	}
	want := f.Model().Filter(func(s tt.Series, _ tt.Point) bool { return s.Device != "root.db.d01" })
	f.Groups[1].Chunks[0].Pages[0].Body = []byte{0x7F, 1}
	data := f.Bytes()
	c := commandFor(t, data)
	c.fail(t, fault.Damaged, "--salvage")
	c.Salvage = true
	report, got := c.check(t)
	requireModel(t, want, got)
	require.EqualValues(t, 297, report.Points)

	stored, bad := c.manifest(t).Sources[0].Salvage, tt.Chunks(t, data)[1]
	require.Equal(t, report.Sources[0].Salvage, stored)
	require.Equal(t, "lost 3 points in 1 chunk (root.db.d01.s, times 1 to 1001)", stored.Summary())
	require.Equal(t, bad.Offset, stored.LostFrom)
	require.Equal(t, bad.End()-bad.Offset, stored.LostBytes)
	require.Equal(t, bad.Offset, report.Warnings[1].Offset)
}

func TestSalvageWithNothingToRecoverFails(t *testing.T) {
	c := commandFor(t, append([]byte("TsFile\x04"), make([]byte, 4096)...))
	c.Salvage = true
	require.EqualValues(t, 7, c.fail(t, fault.Unsealed, "only zeros follow").Offset)
}

func TestSalvagedSourceWhosePointsAreAllDeletedVerifies(t *testing.T) {
	data := series(1, 2).Bytes()
	c := commandFor(t, data[:len(data)-1])
	c.Salvage = true
	tt.WriteFile(t, c.paths[0]+".mods", []byte("DELETION,root.db.d.s,9999,0,5\n"))
	report, _ := c.check(t)
	require.EqualValues(t, 2, report.PointsDeleted)
}
