package load

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/tsfile/tsfiletest"
)

func asShard(o Options, index, count int) Options {
	o.Shard = shard.Shard{Index: index, Count: count}
	return o
}

// loadShards runs all at once.
func loadShards(t *testing.T, o Options, count int, paths ...string) []*Report {
	reports := make([]*Report, count)
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() {
			var err error
			reports[i], err = Run(t.Context(), paths, asShard(o, i, count))
			assert.NoError(t, err)
			assert.Empty(t, reports[i].Problems)
		})
	}
	running.Wait()
	return reports
}

func shardStates(t *testing.T, states ...string) (all [][]shard.State) {
	t.Helper()
	status, err := ReadStatus(states, false, Language{})
	require.NoError(t, err)
	for _, l := range status.Sharded {
		var ofLoad []shard.State
		for _, s := range l.Shards {
			ofLoad = append(ofLoad, s.State)
		}
		all = append(all, ofLoad)
	}
	return all
}

// threeSeconds writes a file for each of three partitions.
func threeSeconds(t *testing.T) (dir string) {
	dir = t.TempDir()
	for i := range 3 {
		oneSeries(t, fmt.Sprintf("%s/%d.tsfile", dir, i), "d", i, int64(1000*i))
	}
	return dir
}

func TestShardsTogetherSendWhatOneLoadDoes(t *testing.T) {
	for _, c := range []struct {
		input string
		shape shape.Spec
	}{
		{input: "reported/dropped-column"},
		{input: "reported/added-column"},
		{input: "reported/altered-type"},
		{input: "reported/replicas"},
		{input: "corpus/server/2.0-tree"},
		{input: "corpus/server/2.0-table"},
		{input: "corpus/v4-table-and-tree.tsfile"},
		{input: "crashed/2.0-table"},
		{input: "crashed/1.3-tree"},
		{input: "reported/altered-type", shape: shape.Spec{SourcePrecision: partition.Millisecond, QuoteNames: true}},
		{input: "corpus/server/2.0-table", shape: shape.Spec{From: "1"}},
	} {
		t.Run(c.input, func(t *testing.T) {
			input := tsfiletest.Testdata(c.input)
			settings := partition.Settings{IntervalMS: 3_600_000, Precision: partition.Millisecond}
			if filepath.Dir(c.input) == "reported" {
				settings = seconds
			}
			newLoad := func() (*iotdbtest.Fake, Options) {
				fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: settings})
				o := options(t, fake)
				o.Destinations[0].URL.Database = "db"
				o.Shape = c.shape
				if c.input == "reported/replicas" {
					o.Dataset.Prefer = []string{input + "/a", input + "/b"}
				}
				return fake, o
			}
			alone, o := newLoad()
			whole := load(t, o, input)
			require.Empty(t, whole.Problems)

			together, o := newLoad()
			var sent, counted, extra int64
			for _, report := range loadShards(t, o, 3, input) {
				sent += report.Destinations[0].Points
				counted += report.Destinations[0].PointsCounted
				extra += report.Destinations[0].PointsExtra
			}
			require.Equal(t, received(t, alone, settings).Merged().Digest(), received(t, together, settings).Merged().Digest())
			require.ElementsMatch(t, schemasSent(t, alone), schemasSent(t, together))
			require.Equal(t, []int64{whole.Destinations[0].Points, whole.Destinations[0].Points, 0}, []int64{sent, counted, extra})
			require.NoError(t, Await(t.Context(), []string{o.State}, time.Minute, Language{}))

			uploads := len(together.Uploads())
			loadShards(t, o, 3, input)
			require.Len(t, together.Uploads(), uploads, "a second run sends nothing")
		})
	}
}

func TestStatusNamesEachShardThatHasNotFinished(t *testing.T) {
	dir, fake := threeSeconds(t), newFake(t)
	o := options(t, fake)
	states := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	run := func(ctx context.Context, index int, paths ...string) {
		o.State = states[index]
		_, _ = Run(ctx, paths, asShard(o, index, 3))
	}
	await := func() error { return Await(t.Context(), states, time.Millisecond, Language{}) }

	run(t.Context(), 0, dir)
	require.Equal(t, [][]shard.State{{shard.Finished, shard.Missing, shard.Missing}}, shardStates(t, states...))
	require.ErrorContains(t, await(), "within 1ms: not all 3 shards have finished: shards 1, 2 are missing")
	own := []string{filepath.Join(states[0], "shards", "0-of-3")}
	require.ErrorContains(t, Await(t.Context(), own, time.Millisecond, Language{}), "shards 1, 2 are missing")

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	run(interrupted, 1, dir)
	run(t.Context(), 2, dir, "absent")
	require.Equal(t, [][]shard.State{{shard.Finished, shard.Unfinished, shard.Failed}}, shardStates(t, states...))
	require.ErrorContains(t, Await(t.Context(), states, time.Hour, Language{}), "shard 2 has failed (2: absent: no such file")

	run(t.Context(), 1, dir)
	run(t.Context(), 2, dir+"/0.tsfile", dir+"/2.tsfile")
	require.Equal(t, [][]shard.State{{shard.Finished, shard.Finished, shard.Different}}, shardStates(t, states...))
	require.ErrorContains(t, Await(t.Context(), states, time.Hour, Language{}), "2: it saw other files or deletions than shard 0")

	o.Destinations = options(t, iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, ClusterID: "another"})).Destinations
	run(t.Context(), 2, dir)
	require.ErrorContains(t, await(), "2: it had other settings than shard 0")

	o.Destinations = options(t, fake).Destinations
	run(t.Context(), 2, dir)
	require.NoError(t, await())
	require.Equal(t, map[int64]int64{0: 0, 1000: 1, 2000: 2}, valuesOf(t, fake, "d"))

	// A run that is stopped takes back what the one before had finished, and a dry run records nothing.
	run(interrupted, 0, dir)
	o.DryRun = true
	run(t.Context(), 0, dir)
	require.ErrorContains(t, await(), "shard 0 is running or was interrupted")
}

func TestShardWhosePointsDoNotArriveHasFailed(t *testing.T) {
	o := options(t, iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, Forget: true}))
	require.NotEmpty(t, load(t, asShard(o, 0, 1), threeSeconds(t)).Problems)
	require.Equal(t, [][]shard.State{{shard.Failed}}, shardStates(t, o.State))
}

func TestEachCountOfShardsIsALoadOfItsOwn(t *testing.T) {
	dir, fake := threeSeconds(t), newFake(t)
	o := options(t, fake)
	load(t, asShard(o, 0, 2), dir)
	uploads := len(fake.Uploads())
	loadShards(t, o, 7, dir)
	require.Len(t, fake.Uploads(), uploads+3)
	states := shardStates(t, o.State)
	require.Equal(t, []shard.State{shard.Finished, shard.Missing}, states[0])
	require.NotContains(t, states[1], shard.Missing, "the four empty shards have finished too")
	require.ErrorContains(t, Await(t.Context(), []string{o.State}, time.Millisecond, Language{}), "not all 2 shards")

	shards := filepath.Join(o.State, "shards")
	require.NoError(t, os.Rename(shards+"/0-of-2", shards+"/1-of-2"))
	_, err := Run(t.Context(), []string{dir}, asShard(o, 1, 2))
	require.ErrorContains(t, err, "the journal here is that of shard 0/2")
	o.State = shards + "/1-of-2"
	_, err = Run(t.Context(), []string{dir}, o)
	require.ErrorContains(t, err, "the journal here is that of shard 0/2")
}

func TestShardsSendNothingUnlessEveryIndexCanBeRead(t *testing.T) {
	dir, fake := threeSeconds(t), newFake(t)
	tsfiletest.WriteFile(t, dir+"/cut.tsfile", tsfiletest.ReadFile(t, dir+"/2.tsfile")[:40])
	_, err := Run(t.Context(), []string{dir}, asShard(options(t, fake), 0, 3))
	require.ErrorContains(t, err, "shards cannot divide the dataset without this file")
	require.Equal(t, fault.Unsealed, fault.Of(err).Code)

	other := iotdbtest.NewFake(t, iotdbtest.Options{})
	_, err = Run(t.Context(), []string{dir + "/0.tsfile"}, asShard(options(t, fake, other), 0, 3))
	require.ErrorContains(t, err, "no one division into shards suits both")
	require.Empty(t, fake.Uploads())
}

func TestUnitThatComesBackToAShardIsSentAgain(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	o := options(t, fake)
	middle := func(value int) { oneSeries(t, dir+"/m.tsfile", "d", value, 5000) }
	oneSeries(t, dir+"/a.tsfile", "d", 0, 0)
	oneSeries(t, dir+"/z.tsfile", "d", 0, 9000)
	middle(1)
	require.Equal(t, 2, loadShards(t, o, 2, dir)[1].Shard.Units)

	more := oneSeries(t, dir+"/y.tsfile", "other", 0, 9001, 9002, 9003)
	middle(2)
	require.Equal(t, 2, loadShards(t, o, 2, dir)[0].Shard.Units)
	require.EqualValues(t, 2, valuesOf(t, fake, "d")[5000])

	require.NoError(t, os.Remove(more))
	middle(1)
	loadShards(t, o, 2, dir)
	require.EqualValues(t, 1, valuesOf(t, fake, "d")[5000])
}

func TestFileThatLeavesAShareStopsHidingOthersThere(t *testing.T) {
	dir, fake := threeSeconds(t), newFake(t)
	o := options(t, fake)
	oneSeries(t, dir+"/late.tsfile", "d", 7, 0)
	loadShards(t, o, 2, dir)
	require.EqualValues(t, 7, valuesOf(t, fake, "d")[0])

	oneSeries(t, dir+"/late.tsfile", "d", 7, 2000, 2001)
	loadShards(t, o, 2, dir)
	require.Equal(t, map[int64]int64{0: 0, 1000: 1, 2000: 7, 2001: 7}, valuesOf(t, fake, "d"))
}
