package divide

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/dataset"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

var seconds = partition.Settings{IntervalMS: 1000, Precision: partition.Millisecond}

func cutFor(index, count int, weights map[shard.Unit]int64) *Division {
	d := &Division{share: &shard.Share{Shard: shard.Shard{Index: index, Count: count}}}
	d.cut(weights)
	return d
}

func TestPropertySharesAreEvenAndHaveEveryTimeOnce(t *testing.T) {
	scheme := partition.Scheme{Interval: 10, Origin: 3}
	times := rapid.OneOf(rapid.Int64Range(-60, 60), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64}))
	units := rapid.Custom(func(t *rapid.T) shard.Unit {
		return shard.Unit{Partition: scheme.Of(times.Draw(t, "time")), Database: rapid.SampledFrom([]string{"", "a", "a b", "root.b"}).Draw(t, "database")}
	})
	tt.Check(t, func(t *rapid.T) {
		weights := rapid.MapOf(units, rapid.Int64Range(1, 1<<50)).Draw(t, "weights")
		count := rapid.IntRange(1, 20).Draw(t, "count")
		probes := rapid.SliceOfN(units, 10, 10).Draw(t, "probes")
		var largest int64
		for u, bytes := range weights {
			largest = max(largest, bytes)
			probes = append(probes, u)
		}
		owners := make([]int, len(probes))
		for index := range count {
			d := cutFor(index, count, weights)
			var bytes int64
			for u := range weights {
				if d.share.Has(u) {
					bytes += weights[u]
				}
			}
			require.Equal(t, bytes, d.share.Bytes)
			require.InDelta(t, d.share.TotalBytes/int64(count), bytes, float64(largest+1))
			for i, u := range probes {
				if d.share.Has(u) {
					owners[i]++
					require.Equal(t, index, d.shardOf(u.Database, u.Partition.End))
					require.True(t, d.share.Times(u.Database).Covers(u.Partition) && d.share.Span().Covers(u.Partition))
				}
			}
		}
		for i, n := range owners {
			require.Equal(t, 1, n, probes[i])
		}
	})
}

func divide(t *testing.T, o Options, data *dataset.Dataset, index, count int) *Division {
	t.Helper()
	o.Shard, o.Settings = shard.Shard{Index: index, Count: count}, seconds
	o.Grouping = AsLoaded("", o.Shape)
	if o.Pool == nil {
		o.Pool = pipeline.NewPool(2, 256<<20)
	}
	d, err := Divide(context.Background(), data, o)
	require.NoError(t, err)
	return d
}

func write(t *testing.T, path, device string, times ...int64) {
	tt.File{Groups: []tt.Group{{Device: tsfile.TreeDeviceID(device, tsfile.V4), Chunks: []tt.Chunk{tt.SeriesChunk("s", times)}}}}.Write(t, path)
}

func TestDivisionGoesByTheDatasetAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range int64(12) {
		write(t, fmt.Sprintf("here/%02d.tsfile", i), "root.db.d", tt.Times(700*i, 3, 100+50*int(i))...)
	}
	want := divide(t, Options{}, dataset.List([]string{"here"}), 1, 3).Share()
	require.NoError(t, os.CopyFS("mounted/there", os.DirFS("here")))
	require.NoError(t, os.Chtimes("mounted/there/03.tsfile", time.Time{}, time.Unix(1, 0)))
	there, err := filepath.Abs("mounted")
	require.NoError(t, err)
	require.Equal(t, want, divide(t, Options{Pool: pipeline.NewPool(1, 1<<10)}, dataset.List([]string{there}), 1, 3).Share())

	fingerprint := func(o Options, paths ...string) shard.Fingerprint {
		return divide(t, o, dataset.List(paths), 0, 3).Share().Fingerprint
	}
	renaming, err := shape.New(shape.Spec{Renames: []string{"root.db.d=root.db.e"}}, partition.Millisecond)
	require.NoError(t, err)
	for _, o := range []Options{{Terms: "other"}, {Shape: renaming}} {
		require.Equal(t, "had other settings", fingerprint(o, "here").Contrast(want.Fingerprint))
		require.NotEqual(t, want.Fingerprint, fingerprint(o, "here"))
	}
	require.NotEqual(t, want.Fingerprint.Dataset, fingerprint(Options{}, "here/01.tsfile", "here").Dataset, "another order of overwrites")
	tt.WriteFile(t, "here/03.tsfile.mods", []byte("DELETION,root.db.d.s,9999,0,1\n"))
	require.NotEqual(t, want.Fingerprint.Dataset, fingerprint(Options{}, "here").Dataset)
}

func TestDatabasesOfOnePartitionGoToSeveralShards(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a", "b", "c"} {
		write(t, name+".tsfile", "root."+name+".d", 1, 2, 3)
	}
	data := dataset.List([]string{"."})
	for index := range 3 {
		d := divide(t, Options{}, data, index, 3)
		for i, f := range data.Files {
			require.Equal(t, i == index, d.Takes(f))
		}
	}
}

func TestShardsTakeTurnsAtLeadingLongFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range 8 {
		write(t, fmt.Sprint(i, ".tsfile"), fmt.Sprint("root.db.d", i), tt.Times(0, 100, 120)...)
	}
	data := dataset.List([]string{"."})
	for index := range 4 {
		d := divide(t, Options{}, data, index, 4)
		roles := map[Role]int{}
		for _, f := range data.Files {
			roles[d.Role(f)]++
		}
		require.Equal(t, map[Role]int{Led: 2, Joined: 6}, roles)
		require.Equal(t, 3, d.Share().Units)
	}
}

func TestFileThatChangesAfterTheDivisionFailsItsShard(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.tsfile", "root.db.d", 1)
	write(t, "b.tsfile", "root.db.d", 1001)
	data := dataset.List([]string{"."})
	first, second := divide(t, Options{}, data, 0, 2), divide(t, Options{}, data, 1, 2)
	write(t, "b.tsfile", "root.db.d", tt.Times(1001, 7, 100)...)
	require.NoError(t, first.CheckUnchanged())
	require.ErrorContains(t, second.CheckUnchanged(), "b.tsfile: the file or its deletions changed after the dataset was divided")
}
