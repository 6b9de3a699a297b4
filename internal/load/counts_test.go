package load

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// inDatabases writes a file for each of three databases, which makes three deliveries. Each has an aligned
// and a plain device, with one page at these times.
func inDatabases(t *testing.T, times []int64) (dir string) {
	dir = t.TempDir()
	values := make([]any, len(times))
	for i := range values {
		values[i] = i
	}
	for i := range 3 {
		database := fmt.Sprint("root.db", i)
		aligned := []tsfiletest.Chunk{tsfiletest.TimeChunk(times), tsfiletest.ValueChunk("s", tsfile.Int64, values)}
		tsfiletest.File{Groups: []tsfiletest.Group{
			{Device: tsfiletest.Device(database, "aligned"), Chunks: aligned},
			{Device: tsfiletest.Device(database, "plain"), Chunks: []tsfiletest.Chunk{tsfiletest.SeriesChunk("s", times)}},
		}}.Write(t, fmt.Sprintf("%s/sequence/%s/1/0/1-1-0-0.tsfile", dir, database))
	}
	return dir
}

func TestAnEmptiedServerIsOneProblem(t *testing.T) {
	fake := newFake(t)
	o, dir := options(t, fake), inDatabases(t, []int64{1, 2})
	require.Empty(t, load(t, o, dir).Problems)
	fake.Delete(func(_, _, _ string, _ int64) bool { return true })
	problems := load(t, o, dir).Problems
	require.Len(t, problems, 1)
	require.Equal(t, fault.NotArrived, problems[0].Code)
	require.Equal(t, "the server has none of the 12 points that the files have in root.db0, root.db1 and root.db2 from time 1 to 2", problems[0].Message)
	require.Equal(t, replayAdvice(4), problems[0].Advice, "the second run offered the files again")
	o.ReplayFrom = new(int64(4))
	require.Empty(t, load(t, o, dir).Problems)
}

func TestExpiredPointsAreOneWarningAndHideNoLoss(t *testing.T) {
	const hour = 3_600_000
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	require.NoError(t, iotdbtest.Dial(t, fake.Config()).Exec(t.Context(), iotdb.Tree, fmt.Sprint("set ttl to root.** ", 10*hour)))
	times := tsfiletest.Times(time.Now().UnixMilli()-14*hour+hour/2, hour, 10)
	o, dir := options(t, fake), inDatabases(t, times)
	for range 2 { // counted from the uploads, and then from the files
		report := load(t, o, dir)
		require.Empty(t, report.Problems)
		require.Equal(t, []int64{36, 24}, []int64{report.Destinations[0].PointsCounted, report.Destinations[0].PointsExpired})
		require.Contains(t, report.Warnings[len(report.Warnings)-1].Message, "24 points have expired under the TTL of 10h on root.**")
	}
	fake.Delete(func(_, device, _ string, time int64) bool { return device == "root.db1.aligned" && time == times[4] })
	problems := load(t, o, dir).Problems
	require.Len(t, problems, 1)
	require.Regexp(t, "root.db1.aligned.s: the files have 6 points .* only 5", problems[0])
}
