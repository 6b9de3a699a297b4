package view_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/reduce"
	"tsload/internal/rows"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/view"
)

func TestPropertyRowsAreWhatAPlainMapGives(t *testing.T) {
	forScenarios(t, true, func(t *rapid.T, s *scenario) {
		s.known.Old = oldServer(s.inputs)
		size := view.StretchSize{Points: pick[int64](t, "points", 30, 1<<19, 100, 4), MaxRows: pick(t, "rows", 1<<19, 50, 9)}
		tune := drawTuning(t)
		got, figures := s.readRows(t, tune, size)
		want, wantCounts := expect(s.inputs)
		require.Equal(t, want.Digest(), got.Digest())
		require.Equal(t, tune.allowForGroups(wantCounts, figures), countsOf(figures))
	})
}

func (s *scenario) readRows(t require.TestingT, tune tuning, size view.StretchSize) (got tt.Model, figures view.Figures) {
	got = tt.Model{}
	v, units := s.admit(t, tune)
	for _, scope := range view.Scopes(units, tune.scopeSize) {
		r, err := v.Open(context.Background(), scope, view.ReadOptions{})
		require.NoError(t, err)
		for outline, err := range r.Outlines() {
			require.NoError(t, err)
			var times []int64
			for stretch, err := range r.Stretches(outline.Place, func(string) bool { return true }, size) {
				require.NoError(t, err)
				for !stretch.IsDone() {
					batch, err := stretch.Next(context.Background(), new(rows.Arena))
					require.NoError(t, err)
					require.LessOrEqual(t, len(batch.Times), size.MaxRows)
					addBatch(t, got, outline.ID, &batch.Packed)
					figures.Add(batch.Figures)
					times = append(times, batch.Times...)
				}
			}
			require.Equal(t, len(times), reduce.AscendingPrefix(times))
		}
		figures.Add(r.Figures)
		r.Close()
	}
	return got, figures
}

func addBatch(t require.TestingT, m tt.Model, device tsfile.DeviceID, batch *rows.Packed) {
	filled := map[int64]bool{}
	for _, c := range batch.Columns {
		times := c.Present.Select(nil, batch.Times)
		require.Len(t, c.Values, len(times))
		var points []tt.Point
		for i, time := range times {
			v := c.Type.ValueOf(c.Values[i], c.Data)
			points = append(points, tt.Point{Time: time, Bits: v.Bits, Text: string(v.Bytes)})
			filled[time] = true
		}
		m.Add(tt.SeriesOf(device, c.Name, c.Type), points...)
	}
	if !isTable(device.String()) {
		require.Len(t, filled, len(batch.Times), "a row of a tree device has only nulls")
		return
	}
	for _, time := range batch.Times {
		m.Add(tt.SeriesOf(device, "", tsfile.Vector), tt.Point{Time: time})
	}
}
