package load

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/journal"
)

// notStored is what IoTDB 2.0 answers, with status 1100, while it is read-only or lacks a DataNode.
const notStored = "Load: failed to load some TsFiles by converting them into tablets. Failed TsFiles: /data/x.tsfile"

const nodeDown = "DataNode 2 (10.0.0.2:6667) is down"

// addFiles adds files of one upload each, all in different partitions.
func (r *rig) addFiles(n int) {
	for i := range n {
		r.add(fmt.Sprint("f", i), piece{name: fmt.Sprint(i), size: 1, partition: int64(i)})
	}
}

// failUntil has every send fail for a while, and has the server admit to an outage in the given part of that time.
func (r *rig) failUntil(end time.Duration, err error, admitsFrom, admitsUntil time.Duration) {
	start := time.Now()
	r.scripts[0].onSend = func(context.Context, string) error {
		if time.Since(start) < end {
			return err
		}
		return nil
	}
	r.scripts[0].onHealth = func() (h iotdb.Health) {
		if admitsFrom <= time.Since(start) && time.Since(start) < admitsUntil {
			h.Outage = nodeDown
		}
		return h
	}
}

func TestOutageIsWaitedOutThoughTheClusterIsLateToNoticeAndEarlyToForget(t *testing.T) {
	refusal := answerTo(t, iotdbtest.Seal, 1100, notStored)
	withRig(t, 100, 1, func(r *rig) {
		q := r.queues[0]
		q.retries = 15
		r.failUntil(4*time.Minute, refusal, 12*time.Second, time.Minute)
		r.addFiles(10)
		r.start()
		r.pass(20 * time.Second)
		require.Equal(r, 1, r.log.count("because "+nodeDown), "the stall warning, as soon as its cause is known")
		r.pass(30 * time.Second)
		s := q.stats()
		require.Equal(r, nodeDown, s.Outage)
		require.Equal(r, "server0 has had no data for 50s, with a backlog of 10, because "+nodeDown+"; tsload keeps trying", s.Explain(Language{}))
		require.Equal(r, 2, r.log.count("because "+nodeDown), "and again 30 s later")
		r.pass(5 * time.Minute)
		require.Empty(r, r.failed)
		require.Len(r, r.scripts[0].sent, 10)
		require.Empty(r, q.stats().Outage)
	})
}

func TestFollowingWaitsOutAnyOutage(t *testing.T) {
	refusal := answerTo(t, iotdbtest.Seal, 1100, "the schema could not be created")
	withRig(t, 100, 1, func(r *rig) {
		r.queues[0].follow = true
		r.failUntil(5*time.Hour, refusal, 0, 5*time.Hour)
		r.addFiles(4)
		r.start()
		r.pass(5*time.Hour + longestBackOff)
		require.Empty(r, r.failed)
		require.Len(r, r.scripts[0].sent, 4)
	})
}

func TestOutageThatOutlastsTheRetriesStopsTheQueueAndFailsNoFile(t *testing.T) {
	for want, c := range map[string]struct {
		err    error
		health iotdb.Health
	}{
		nodeDown:             {answerTo(t, iotdbtest.Seal, 1100, notStored), iotdb.Health{Outage: nodeDown}},
		hiddenCause:          {answerTo(t, iotdbtest.Seal, 1100, notStored), iotdb.Health{Hidden: true}},
		"mode is read only":  {answerTo(t, iotdbtest.Seal, 1808, "Current system mode is read only"), iotdb.Health{}},
		"failed to dispatch": {answerTo(t, iotdbtest.Seal, 306, "failed to dispatch load command"), iotdb.Health{Hidden: true}},
	} {
		withRig(t, 100, 1, func(r *rig) {
			start := time.Now()
			r.scripts[0].onSend = func(context.Context, string) error { return c.err }
			r.scripts[0].onHealth = func() iotdb.Health { return c.health }
			r.addFiles(20)
			r.start()
			stopped := fault.Of(<-r.ended[0])
			require.Equal(r, fault.Network, stopped.Code)
			require.Contains(r, stopped.Message, want)
			require.Equal(r, 3500*time.Millisecond, time.Since(start), "the waits of one call")
			require.Empty(r, r.failed)
			require.EqualValues(r, 20, r.queues[0].stats().LagEntries)
		})
	}
}

func TestLastingFaultCostsOneShortWaitHoweverManyFilesHaveIt(t *testing.T) {
	for _, c := range []struct {
		err    error
		health iotdb.Health
		within time.Duration
	}{
		{answerTo(t, iotdbtest.Seal, 1100, notStored), iotdb.Health{Alone: true}, firstBackOff},
		{answerTo(t, iotdbtest.Seal, 1100, notStored), iotdb.Health{}, 16 * time.Second},
		{answerTo(t, iotdbtest.Seal, 1100, "the file is broken"), iotdb.Health{Hidden: true}, 16 * time.Second},
		{answerTo(t, iotdbtest.Seal, 803, "no privilege"), iotdb.Health{Outage: nodeDown}, 0},
	} {
		withRig(t, 100, 1, func(r *rig) {
			r.queues[0].follow = true
			r.scripts[0].onSend = func(context.Context, string) error { return c.err }
			r.scripts[0].onHealth = func() iotdb.Health { return c.health }
			r.addFiles(50)
			r.start()
			r.pass(c.within)
			require.Len(r, r.failed, 50, c)
			require.Contains(r, r.failed, "f49 refused")
		})
	}
}

func TestSameCommandFinishesAfterAReadOnlySpell(t *testing.T) {
	var server atomic.Pointer[iotdbtest.Fake]
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, HideSettings: true, Hook: func(r iotdbtest.Request) (a iotdbtest.Answer) {
		readOnly := &server.Load().ReadOnly
		if r.Kind == iotdbtest.Seal && r.N == 3 {
			readOnly.Store(true)
		}
		if r.Kind == iotdbtest.Seal && readOnly.Load() {
			a.Code, a.Message = 1100, notStored
		}
		return a
	}})
	server.Store(fake)
	dir, o := t.TempDir(), options(t, fake)
	o.Connections, o.Retries, o.Given.IntervalMS = 1, 1, &seconds.IntervalMS
	for i := range int64(6) {
		oneSeries(t, fmt.Sprintf("%s/%d.tsfile", dir, i), "d", i, i*1000)
	}
	report := load(t, o, dir)
	require.Len(t, report.Problems, 1)
	require.ErrorContains(t, report.Problems[0], "gave up after 2 tries: the server is read-only")
	summaries, err := journal.Summarize(o.State, false)
	require.NoError(t, err)
	require.Zero(t, summaries[0].Failed.Files)
	require.GreaterOrEqual(t, report.Destinations[0].FilesUnfinished, int64(4))

	fake.ReadOnly.Store(false)
	require.Empty(t, load(t, o, dir).Problems)
	require.Len(t, fake.Uploads(), 6)
	require.Len(t, valuesOf(t, fake, "d"), 6)
}

func TestClosedPortIsWaitedForInCaseTheServerIsStarting(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	_, closed := iotdb.Dial(t.Context(), iotdb.Config{URL: iotdb.URL{Hosts: []string{listener.Addr().String()}}}, 0)
	starting := answerTo(t, iotdbtest.Login, 602, "starting")
	for name, c := range map[string]struct {
		first          error
		follow         bool
		retriesAtStart int
	}{
		"mistyped":  {first: closed, retriesAtStart: 1},
		"starting":  {first: closed, retriesAtStart: 2},
		"reached":   {first: starting},
		"following": {first: closed, follow: true},
	} {
		withRig(t, 100, 1, func(r *rig) {
			answers := []error{unreachableError{c.first}, unreachableError{closed}, nil}
			r.queues[0].follow = c.follow
			r.queues[0].retriesAtStart = c.retriesAtStart
			r.scripts[0].onConnect = func(context.Context) (err error) {
				err, answers = answers[0], answers[1:]
				return err
			}
			r.addFiles(1)
			r.start()
			r.pass(time.Minute)
			if name == "mistyped" {
				require.True(r, strings.HasPrefix(fault.Of(<-r.ended[0]).Advice, "nothing listens there"))
				require.Len(r, answers, 1)
			} else {
				require.Len(r, r.scripts[0].sent, 1, name)
			}
		})
	}
}
