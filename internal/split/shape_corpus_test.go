package split_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// A chunk that is made anew goes through the same repairs as one that is cut.
func TestEveryWritersFileIsSelectedFromAndRescaled(t *testing.T) {
	compared := 0
	for _, c := range slices.Concat(tt.Cases(t, "corpus"), tt.Cases(t, "corpus/faulty")) {
		whole := newCommand(filepath.Join(t.TempDir(), "whole"), 0, c.Path)
		whole.Settings = c.Settings
		whole.Salvage = c.Is("unsealed")
		if report := whole.try(t.Context()); len(report.Problems) > 0 || report.Points == 0 {
			continue
		}
		all := whole.model(t)
		var times []int64
		for _, points := range all {
			times = append(times, points[len(points)/3].Time, points[len(points)-1].Time)
		}
		slices.Sort(times)
		from, until := times[0], max(times[len(times)/2], times[0]+1)

		fits := true
		scale := func(n *int64) {
			fits = fits && math.Abs(float64(*n)) < math.MaxInt64/1000
			*n *= 1000
		}
		want := changed(all.Filter(func(_ tt.Series, p tt.Point) bool { return from <= p.Time && p.Time < until }), func(s *tt.Series, p *tt.Point) {
			scale(&p.Time)
			if s.Type == tsfile.Timestamp {
				scale(&p.Bits)
			}
		})
		shaped := newCommand(filepath.Join(t.TempDir(), "shaped"), 7*day, c.Path)
		shaped.Settings.Precision = partition.Microsecond
		shaped.Salvage = whole.Salvage
		shaped.shaped(t, shape.Spec{From: fmt.Sprint(from), Until: fmt.Sprint(until), SourcePrecision: partition.Millisecond})
		t.Run(c.Name, func(t *testing.T) {
			if !fits {
				shaped.fail(t, fault.Precision, "does not fit 64 bits")
				return
			}
			_, got := shaped.check(t)
			requireModel(t, queried(want), queried(got))
			compared++
		})
	}
	require.Greater(t, compared, 50)
}

func TestNoDamageMakesAShapePanicOrPassForABug(t *testing.T) {
	pages := [][]int64{{1, 2, 3}, {998, 999, 1000, 1001}}
	sound := tt.File{Groups: []tt.Group{
		deviceAt("root.db.a", tt.TimeChunk(pages...), tt.ValueChunk("s", tsfile.Int64, []any{1, nil, 3}, []any{nil, 5, 6, nil})),
		deviceAt("root.db.b", tt.SeriesChunk("s", pages...)),
	}}.Bytes()
	c := commandFor(t, sound)
	c.DryRun = true
	c.Settings.Precision = partition.Microsecond
	for at := range sound {
		damaged := slices.Clone(sound)
		damaged[at] ^= 1 << (at % 8)
		tt.WriteFile(t, c.paths[0], damaged)
		for _, spec := range []shape.Spec{renaming("root.db=root.x"), {ToTables: []string{"root.db.{d}=t"}, From: "2", SourcePrecision: partition.Millisecond}} {
			require.NotContains(t, codesOf(c.shaped(t, spec).try(t.Context()).Problems), fault.Internal, "byte %d", at)
		}
	}
}
