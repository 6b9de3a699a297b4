package recovery

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

func shapeNamed(name string) shape {
	return shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })]
}

func TestTheBytesOfALargeFileDependOnNoOption(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			// Only a series of over 100,000 points has several chunks.
			size := 1 << 20
			if s.devices <= 2 {
				size = 5 << 20
			}
			n, files, cells := s.write(t, size)
			roomy := rebuild(t, n, Options{Pool: pipeline.NewPool(4, 1<<30), Memory: 1 << 30}, files...)
			tight := rebuild(t, n, Options{Memory: int64(size / 5)}, files...)
			var points int64
			for i, f := range roomy.Files {
				require.Equal(t, checksum.Of(bytesIn(t, f)), checksum.Of(bytesIn(t, tight.Files[i])))
				points += modelOf(t, f).Points()
			}
			if s.shuffled {
				assert.InEpsilon(t, cells, points, 0.05)
			} else {
				assert.Equal(t, int64(cells), points)
			}
		})
	}
}

// A gauge measures the live memory at some of the times that a recovery asks whether it is cancelled.
type gauge struct {
	context.Context
	lock      sync.Mutex
	asked     int
	base, top int64
}

func liveHeap() int64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func (g *gauge) Err() error {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.asked++
	if g.asked%(7+g.asked/50) == 0 {
		g.top = max(g.top, liveHeap())
	}
	return g.Context.Err()
}

// peakHeap returns the most that was live during a Rebuild, beyond what was before.
func peakHeap(t testing.TB, n *waltest.Node, files []Unsealed, o Options) int64 {
	liveHeap() // a pool keeps its buffers through one collection
	g := &gauge{Context: t.Context(), base: liveHeap()}
	closing(t)(Rebuild(g, []string{n.Dir}, files, o)).Close()
	return g.top - g.base
}

func TestMemoryStaysWithinTheBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes large logs")
	}
	const budget = 24 << 20
	for _, name := range []string{"many memtables", "one series", "one shuffled device", "long text"} {
		n, files, _ := shapeNamed(name).write(t, budget*3/2)
		peak := peakHeap(t, n, files, Options{Memory: budget})
		assert.Less(t, peak, int64(budget), name)
	}
}

func TestTemporaryFilesAreFewAndHaveNoName(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Skip("the system does not list descriptors")
		}
		return len(entries)
	}
	n, files, _ := shapeNamed("many memtables").write(t, 4<<20)
	dir := t.TempDir()
	before := descriptors()
	var total, done int64
	progress := func(bytes int64) {
		done += bytes
		assert.LessOrEqual(t, descriptors(), before+5)
		named, err := os.ReadDir(dir)
		assert.NoError(t, err)
		assert.Empty(t, named)
	}
	t.Setenv("TMPDIR", dir)
	result := rebuild(t, n, Options{Memory: 1 << 20, Begin: func(bytes int64) { total = bytes }, Progress: progress}, files...)
	assert.Positive(t, total)
	assert.Equal(t, total, done)
	assert.Greater(t, descriptors(), before)
	result.Close()
	assert.Equal(t, before, descriptors())
	_, err := result.Files[0].Data.ReadAt(make([]byte, 1), 0)
	assert.Error(t, err)
}

func TestAFolderThatTakesNoFileIsNamed(t *testing.T) {
	n, files, _ := shapeNamed("tablets").write(t, 1<<20)
	dir := filepath.Join(t.TempDir(), "none")
	t.Setenv("TMPDIR", dir)
	_, err := Rebuild(t.Context(), []string{n.Dir}, files, Options{Memory: 1 << 20, Salvage: true})
	require.Error(t, err)
	assert.Equal(t, []any{fault.IO, dir}, []any{fault.Of(err).Code, fault.Of(err).File})
	assert.ErrorContains(t, err, "--spill-dir")
}

func TestAnInterruptIsNeverAResult(t *testing.T) {
	n, files, _ := shapeNamed("one shuffled device").write(t, 1<<20)
	interrupted := 0
	for nth := int64(1); ; nth += 1 + nth/4 {
		inner, cancel := context.WithCancel(t.Context())
		ctx := &meddler{Context: inner, meddle: cancel}
		ctx.left.Store(nth)
		result, err := Rebuild(ctx, []string{n.Dir}, files, Options{Memory: 100 << 10})
		cancel()
		if ctx.left.Load() > 0 {
			require.NoError(t, err)
			result.Close()
			break
		}
		require.ErrorIs(t, err, context.Canceled)
		interrupted++
	}
	assert.Greater(t, interrupted, 10)
}

var benchSize = flag.Int("log-mib", 128, "the plain size of the log of each benchmark")

func BenchmarkRebuild(b *testing.B) {
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			n, files, _ := s.write(b, *benchSize<<20)
			o := Options{Pool: pipeline.NewPool(runtime.GOMAXPROCS(0), 256<<20)}
			b.SetBytes(int64(*benchSize) << 20)
			for b.Loop() {
				rebuild(b, n, o, files...).Close()
			}
			peak := peakHeap(b, n, files, o)
			b.ReportMetric(float64(peak)/(1<<20), "live-MiB")
		})
	}
}

// BenchmarkPollAndReplay is the round of a follower that has a few new rows, in a file that is large already.
func BenchmarkPollAndReplay(b *testing.B) {
	s := shapeNamed("aligned rows")
	n, _, _ := s.write(b, 32<<20)
	follower := wal.Follow(n.Dir)
	defer follower.Close()
	poll(b, follower)
	in := s.insert(0, rand.New(rand.NewPCG(1, 2)))
	b.ReportAllocs()
	for b.Loop() {
		n.Write(waltest.Rows(0, in), waltest.Rows(0, in))
		pieces := poll(b, follower)
		result, err := Replay(b.Context(), pieces, everyFile, Options{})
		require.NoError(b, err)
		require.Greater(b, result.Files[0].Data.Size(), int64(tsfile.HeadSize))
		result.Close()
		pieces[0].Close()
	}
}
