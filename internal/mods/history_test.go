package mods

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/timerange"
)

func TestAHistoryDeletesOnlyWhatCameBefore(t *testing.T) {
	times := []int64{math.MinInt64, math.MinInt64 + 1, -1, 0, 1, 2, 3, 5, math.MaxInt64 - 1, math.MaxInt64}
	rapid.Check(t, func(r *rapid.T) {
		var h History
		var matching []deletion
		n := int64(rapid.IntRange(0, 12).Draw(r, "deletions"))
		for moment := range n {
			path := rapid.SampledFrom([]string{"root.db.d.s", "root.**", "root.db.d.other"}).Draw(r, "path")
			deleted := timerange.Of(rapid.SampledFrom(times).Draw(r, "start"), rapid.SampledFrom(times).Draw(r, "end"))
			d, err := TreeDeletion(path, deleted)
			require.NoError(r, err)
			h.Add(d, moment)
			if path != "root.db.d.other" {
				matching = append(matching, deletion{deleted, moment})
			}
		}
		h.Seal()
		timeline := h.Device([]*string{new("root.db.d")}, false).Column("s")
		for moment := int64(-1); moment <= n; moment++ {
			for _, time := range times {
				want := slices.ContainsFunc(matching, func(d deletion) bool { return d.before > moment && d.Contains(time) })
				require.Equal(r, want, timeline.After(moment, timerange.All).Contains(time))
				require.Equal(r, want, timeline.After(moment, timerange.Of(time, time)) != nil)
			}
		}
	})
}

func TestOnlyALastRecordThatIsShortIsCutOff(t *testing.T) {
	assert.ErrorIs(t, new(Set).AddText([]byte("DELETION,root.a.b,1,2,3")), ErrCutOff)
	assert.ErrorIs(t, new(Set).AddText([]byte("DELETION,root.a.b,1,2,3\nDELE")), ErrCutOff)
	assert.NotErrorIs(t, new(Set).AddText([]byte("DELE\n")), ErrCutOff)
	assert.ErrorIs(t, new(Set).AddBinary([]byte{1, 0, 0}), ErrCutOff)
	assert.NotErrorIs(t, new(Set).AddBinary([]byte{7, 0, 0}), ErrCutOff)
}
