package readback

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
)

// crampedCountsOf has room for two devices.
func crampedCountsOf(t *testing.T, files ...File) *Counts {
	counts := NewCounts("")
	counts.room = memoryPerTally + memoryPerSeriesCount + 1
	counts.Recount = countsOf(t, files...).Recount
	for _, f := range files {
		countWithin(t, timerange.All, []File{f}, counts)
	}
	return counts
}

func sevenDevices(t *testing.T, times ...int64) File {
	var groups []tsfiletest.Group
	for i := range 7 {
		groups = append(groups, points(fmt.Sprint("d", i), 1, times...))
	}
	return write(t, v3(groups...))
}

func TestCountsThatAreSetAsideStillMissNoPoint(t *testing.T) {
	fake, node := newFake(t, iotdbtest.Options{})
	even, odd := sevenDevices(t, tsfiletest.Times(0, 2, 100)...), sevenDevices(t, tsfiletest.Times(1, 2, 100)...)
	load(t, node, even)
	load(t, node, odd)
	counts := crampedCountsOf(t, even, odd)
	require.Greater(t, len(counts.runs), 4)

	counted, err := counts.Check(t.Context(), node.Conn)
	require.NoError(t, err)
	assert.Equal(t, Counted{Points: 1400, anyFound: true}, counted)

	fake.Delete(func(_, device, _ string, time int64) bool { return device == "root.readback.d6" && time == 50 })
	counted, err = counts.Check(t.Context(), node.Conn)
	require.NoError(t, err)
	assert.Equal(t, []string{"not-arrived root.readback.d6.s: the files have 200 points from time 0 to 199, and the server only 199"}, summary(counted.Problems))
}

func TestCountsThatAreSetAsideAllowForATTL(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	file := sevenDevices(t, minutesAgo(t, node, 90, 30, 10)...)
	load(t, node, file)
	run(t, node, iotdb.Tree, "set ttl to root.readback.** %d", hourMS)

	counted, err := crampedCountsOf(t, file).Check(t.Context(), node.Conn)
	require.NoError(t, err)
	assert.Empty(t, counted.Problems)
	assert.EqualValues(t, [2]int64{14, 7}, [2]int64{counted.Points, counted.Expired.Points()})
}

func TestCountsThatCannotBeSetAsideFail(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	file := open(t, sevenDevices(t, 1)).File.File
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	counts := NewCounts("")
	counts.room = 1
	require.ErrorContains(t, counts.AddFile(file), "--spill-dir")
	_, err := counts.Check(t.Context(), node.Conn)
	require.ErrorContains(t, err, "--spill-dir")
}
