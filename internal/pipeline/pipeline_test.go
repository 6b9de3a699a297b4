package pipeline

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type job struct{ number, cost int64 }

func (j job) Cost() int64 { return j.cost }

func jobs(n, cost int64) iter.Seq2[job, error] {
	return func(yield func(job, error) bool) {
		for i := int64(0); i < n && yield(job{i, cost}, nil); i++ {
		}
	}
}

type gauge struct {
	sync.Mutex
	now, most int64
}

func (g *gauge) add(n int64) {
	g.Lock()
	defer g.Unlock()
	g.now += n
	g.most = max(g.most, g.now)
}

func TestRunCommitsInOrderOnAllWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var working gauge
		var committed []int64
		err := Run(t.Context(), NewPool(4, 1<<20), jobs(8, 1), func(j job) (int64, error) {
			working.add(1)
			defer working.add(-1)
			time.Sleep(time.Duration(10-j.number) * time.Second)
			return j.number, nil
		}, func(n int64) error {
			committed = append(committed, n)
			return nil
		})
		require.NoError(t, err)
		require.Equal(t, []int64{0, 1, 2, 3, 4, 5, 6, 7}, committed)
		require.EqualValues(t, 4, working.most)
	})
}

func TestRunStaysWithinItsMemory(t *testing.T) {
	for cost, allowed := range map[int64]int64{40: 2, 5000: 1} {
		var held gauge
		err := Run(t.Context(), NewPool(8, 8*100), jobs(50, cost), func(job) (int, error) {
			held.add(1)
			time.Sleep(100 * time.Microsecond)
			return 0, nil
		}, func(int) error {
			held.add(-1)
			return nil
		})
		require.NoError(t, err)
		require.LessOrEqual(t, held.most, allowed)
	}
}

func TestRunReportsTheFirstErrorInJobOrderAndReturnsItsMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, commits := NewPool(4, 8*100), 0
		err := Run(t.Context(), pool, jobs(8, 10), func(j job) (int, error) {
			if time.Sleep(time.Duration(10-j.number) * time.Second); j.number >= 2 {
				return 0, fmt.Errorf("job %d", j.number)
			}
			return 0, nil
		}, func(int) error {
			commits++
			return nil
		})
		require.EqualError(t, err, "job 2")
		require.Equal(t, 2, commits)
		require.True(t, pool.jobs.free.TryAcquire(100))
	})
}

func TestEachFileRunsSmallFilesTogetherAndLargeOnesAlone(t *testing.T) {
	for size, together := range map[int64]int64{1: MaxFiles, 1 << 40: 1} {
		synctest.Test(t, func(t *testing.T) {
			var open gauge
			require.NoError(t, NewPool(2, 1<<20).EachFile(t.Context(), 40, func(int) int64 { return size }, func(int, float64) {
				open.add(1)
				time.Sleep(time.Second)
				open.add(-1)
			}))
			require.Equal(t, together, open.most)
		})
	}
}

func TestEachFileStartsNoMoreOnceCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	started := 0
	err := NewPool(2, 1<<20).EachFile(ctx, 40, func(int) int64 { return 1 << 40 }, func(int, float64) {
		started++
		cancel()
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 1, started)
}
