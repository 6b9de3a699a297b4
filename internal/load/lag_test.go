package load

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
)

// countShortUntil has every count miss points for a while.
func (r *rig) countShortUntil(end time.Duration) {
	start := time.Now()
	r.scripts[0].onCount = func() fault.List {
		if time.Since(start) < end {
			return fault.List{fault.New(fault.NotArrived, "", "too few")}
		}
		return nil
	}
}

func TestReplicaThatWasDownMayCatchUp(t *testing.T) {
	refusal := answerTo(t, iotdbtest.Seal, 1100, notStored)
	withRig(t, 100, 1, func(r *rig) {
		r.queues[0].retries = 15
		r.failUntil(20*time.Second, refusal, 0, 20*time.Second)
		r.countShortUntil(4 * time.Minute)
		r.addFiles(1)
		r.start()
		r.pass(3 * time.Minute)
		s := r.queues[0].stats()
		require.Equal(r, []any{int64(0), catchingUpCause}, []any{s.FilesDelivered, s.Outage})
		r.pass(2 * time.Minute)
		require.EqualValues(r, 1, r.queues[0].stats().FilesDelivered)
	})
}

func TestShortCountDuringAnOutageDecidesNothing(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		r.failUntil(0, nil, 0, time.Hour)
		r.countShortUntil(time.Hour)
		r.addFiles(1)
		r.start()
		require.Equal(r, fault.Network, fault.Of(<-r.ended[0]).Code)
		s := r.queues[0].stats()
		require.Equal(r, []int64{0, 0, 1}, []int64{s.FilesDelivered, s.FilesFailed, s.LagEntries})
	})
}

func TestLostPointsAreReportedInTheEnd(t *testing.T) {
	for name, c := range map[string]struct {
		outageFor time.Duration
		alone     bool
		within    time.Duration
	}{
		"one DataNode, even a read-only one": {time.Hour, true, 0},
		"a sound cluster":                    {0, false, 16 * time.Second},
		"a cluster that had an outage":       {time.Minute, false, time.Minute + catchUpTime + 6*longestBackOff},
	} {
		withRig(t, 100, 1, func(r *rig) {
			start := time.Now()
			r.queues[0].follow = true
			r.scripts[0].onHealth = func() iotdb.Health {
				health := iotdb.Health{Alone: c.alone}
				if time.Since(start) < c.outageFor {
					health.Outage = "the server is read-only"
				}
				return health
			}
			r.countShortUntil(time.Hour)
			r.addFiles(1)
			r.start()
			r.pass(c.within)
			require.Equal(r, []string{"f0 not-arrived"}, r.failed, name)
		})
	}
}
