package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/journal"
	"tsload/internal/load/live"
	"tsload/internal/load/plan"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/vfs/vfstest"
)

// A script is a destination whose files are lists of uploads, and which counts what is done to them.
type script struct {
	mu           sync.Mutex
	files        map[journal.Path][]piece
	opens, reads int
	names        map[*plan.Upload]string
	sent         []string
	calls        []call
	// These run before the call of that name, and can block or fail it.
	onConnect, onRead func(context.Context) error
	onSend            func(ctx context.Context, name string) error
	// These give the answer of that name. Without them the server is alone and well, and has every point.
	onHealth func() iotdb.Health
	onCount  func() fault.List
}

// answerTo returns the error that the client makes of a server's status. It cannot be called in a rig.
func answerTo(t *testing.T, kind iotdbtest.Kind, code int, message string) error {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) (a iotdbtest.Answer) {
		if r.Kind == kind {
			a.Code, a.Message = code, message
		}
		return a
	}})
	conn, err := iotdb.Dial(t.Context(), fake.Config(), 0)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Upload(t.Context(), "", strings.NewReader("x"), 1, nil)
}

type piece struct {
	name      string
	size      int64
	partition int64
}

func (*script) shape() *shape.Shape { return nil }

func (s *script) connect(ctx context.Context) (string, error) {
	if s.onConnect != nil {
		return "", s.onConnect(ctx)
	}
	return "", nil
}

// steps makes each file a delivery of its own.
func (s *script) steps(ctx context.Context, _ *queue, tickets []journal.Ticket) iter.Seq2[plan.Step, error] {
	return func(yield func(plan.Step, error) bool) {
		for _, ticket := range tickets {
			for _, step := range s.stepsOf(&plan.File{Ticket: ticket}) {
				if !yield(step, s.read(ctx, step)) {
					return
				}
			}
		}
	}
}

func (*script) liveSteps(context.Context, *queue, live.Batch) iter.Seq2[plan.Step, error] {
	panic("a script follows no server")
}

func (s *script) stepsOf(f *plan.File) []plan.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opens++
	steps := []plan.Step{{Reading: string(f.Path)}, {Planned: []*plan.File{f}}}
	d, last := new(plan.Delivery), map[int64]*plan.Upload{}
	for i, p := range s.files[f.Path] {
		up := &plan.Upload{Delivery: d, Bytes: slices.Clip(bytes.Repeat([]byte{byte(i)}, int(p.size))), Last: true}
		if before := last[p.partition]; before != nil {
			up.Unit, before.Last = before.Unit, false
		} else {
			id := journal.Unit{Partition: timerange.Of(p.partition, p.partition)}
			up.Unit = &plan.Unit{ID: id, Waiting: []*plan.File{f}, Sent: []*plan.File{f}}
			d.Units = append(d.Units, up.Unit)
			f.Units++
		}
		last[p.partition], s.names[up] = up, p.name
		steps = append(steps, plan.Step{Upload: up})
	}
	return append(steps, plan.Step{Ended: d})
}

func (s *script) read(ctx context.Context, step plan.Step) error {
	if step.Upload == nil {
		return nil
	}
	if s.onRead != nil {
		if err := s.onRead(ctx); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	return nil
}

func (s *script) send(ctx context.Context, n int, up *plan.Upload) error {
	s.mu.Lock()
	name := s.names[up]
	s.mu.Unlock()
	s.calls[n].waiting.Store(true)
	defer s.calls[n].waiting.Store(false)
	if s.onSend != nil {
		if err := s.onSend(ctx, name); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, name)
	return nil
}

func (s *script) count(context.Context, int, *plan.Delivery, []*plan.Unit) (result counted, err error) {
	if s.onCount != nil {
		result.Problems = s.onCount()
	}
	return result, nil
}

func (s *script) health(context.Context, int) (iotdb.Health, error) {
	if s.onHealth != nil {
		return s.onHealth(), nil
	}
	return iotdb.Health{Alone: true}, nil
}

func (*script) close() {}

// A rig is queues over one journal and one budget, on the controlled clock of a synctest bubble.
type rig struct {
	*testing.T
	run
	scripts []*script
	files   map[journal.Path][]piece
	log     *logBuffer
	cancel  context.CancelFunc
	ended   []chan error
	failed  []string
}

func (r *rig) fileSettled(f *file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range f.problems {
		r.failed = append(r.failed, fmt.Sprint(f.Path, " ", e.Code))
	}
}

func (*rig) deliverySettled(*delivery) {}
func (*rig) progress(int64)            {}

type logBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.String(), text)
}

func captureLog(t *testing.T) *logBuffer {
	log, before := new(logBuffer), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	t.Cleanup(func() { slog.SetDefault(before) })
	return log
}

func withRig(t *testing.T, memory int64, destinations int, test func(*rig)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, files: map[journal.Path][]piece{}, log: captureLog(t)}
		var err error
		r.journal, err = journal.Open(&vfstest.FS{}, journal.Load{Dir: dir})
		require.NoError(t, err)
		defer r.journal.Close()
		r.budget = newBudget(memory, destinations, Language{})
		for i := range destinations {
			s, name := &script{files: r.files, names: map[*plan.Upload]string{}, calls: make([]call, 4)}, fmt.Sprint("server", i)
			q := &queue{
				name: name, destination: s, cursor: r.journal.Cursor(name, true), account: r.budget.accounts[i],
				policy: policy{connections: 3, retries: 3, classify: iotdb.Classify}, observer: r,
			}
			q.gauges.start, q.gauges.calls = time.Now(), s.calls
			r.scripts, r.queues = append(r.scripts, s), append(r.queues, q)
		}
		test(r)
		r.stop()
		require.Zero(t, r.budget.used.Load(), "memory returns to zero")
		require.Zero(t, r.budget.borrowed)
	})
}

func (r *rig) start() {
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(r.Context())
	go r.watchQueues(ctx)
	for _, q := range r.queues {
		ended := make(chan error, 1)
		r.ended = append(r.ended, ended)
		go func() {
			ended <- q.run(ctx, nil)
			close(ended)
		}()
	}
	synctest.Wait()
}

func (r *rig) stop() {
	r.cancel()
	for _, ended := range r.ended {
		if err := <-ended; err != nil {
			require.ErrorIs(r, err, context.Canceled)
		}
	}
	r.ended = nil
}

func (r *rig) add(name string, pieces ...piece) {
	for _, s := range r.scripts {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	r.files[journal.Path(name)] = pieces
	require.NoError(r, r.journal.Append(journal.Entry{Path: journal.Path(name), Content: source.Content{Size: 1000, Checksum: journal.Key(name)}}))
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// gate makes each send of a destination wait for one value from the channel.
func (r *rig) gate(i int) chan<- struct{} {
	open := make(chan struct{})
	r.scripts[i].onSend = func(ctx context.Context, _ string) error {
		return await(ctx, open)
	}
	return open
}

func await(ctx context.Context, c <-chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func pieces(prefix string, n int, size int64) (list []piece, names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
		list = append(list, piece{name: names[i], size: size})
	}
	return list, names
}

func TestRefusedUploadWaitsInHandAndEverythingArrivesOnceInOrder(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		s, q, ack := r.scripts[0], r.queues[0], r.gate(0)
		list, names := pieces("p", 10, 40)
		r.add("a", list...)
		r.start()
		for acked := range 8 {
			r.pass(time.Second)
			stats := q.stats()
			require.Equal(r, 1, s.opens, "the file is not opened again")
			require.Equal(r, acked+3, s.reads, "two uploads fit, and a third waits in hand")
			require.True(r, stats.MemoryRefused && stats.NextBuffered)
			require.EqualValues(r, 80, stats.MemoryBytes)
			require.EqualValues(r, 1, stats.Cursor, "progress does not move while it waits")
			require.EqualValues(r, 1, stats.EntriesFromMemory+stats.EntriesFromJournal)
			ack <- struct{}{}
		}
		close(ack)
		synctest.Wait()
		require.Equal(r, names, s.sent)
		require.Equal(r, []int{1, 10}, []int{s.opens, s.reads})
		stats := q.stats()
		require.Equal(r, []int64{0, 0, 0, 2}, []int64{stats.MemoryBytes, stats.LagEntries, stats.LagBytes, stats.Cursor})
	})
}

func TestBatchAdvancesOnceAndOnlyWhenItIsConsumed(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		q, ack := r.queues[0], r.gate(0)
		for i := range 8 {
			r.add(fmt.Sprint("f", i), piece{name: fmt.Sprint(i), size: 20})
		}
		r.start()
		require.Zero(r, q.cursor.Advances.Load(), "only five files fit")
		require.Equal(r, 1, r.log.count(`msg=round queue=server0 took=0s cursor_from=1 cursor_to=1 from_memory=8 from_journal=0 entries_buffered=8 parcels_queued=5 memory=100 ended_on=memory next="when memory is freed"`))
		close(ack)
		synctest.Wait()
		require.Equal(r, strings.Fields("0 1 2 3 4 5 6 7"), r.scripts[0].sent)
		require.EqualValues(r, 8, q.cursor.FromMemory.Load(), "the rest of the batch was not read again")
		require.Equal(r, []int64{1, 9}, []int64{q.cursor.Advances.Load(), q.cursor.Position.Load()})
	})
}

func TestStatisticsAnswerWhileARoundIsStuckAndReadNothing(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		s, q, stuck := r.scripts[0], r.queues[0], make(chan struct{})
		s.onRead = func(ctx context.Context) error { return await(ctx, stuck) }
		r.add("a", piece{name: "p", size: 1})
		r.start()
		r.pass(12 * time.Second)
		require.Equal(r, 1, r.log.count("a prefetch round for server0 has taken 10s"))
		require.Equal(r, 1, r.log.count("server0 has had no data for 10s, with a backlog of 1, because tsload is still reading a"))

		q.mu.Lock()
		r.budget.mu.Lock()
		before := q.stats()
		for range 100 {
			require.Equal(r, before, r.live().Queues[0])
			require.NotEmpty(r, metricNames(r))
		}
		r.budget.mu.Unlock()
		q.mu.Unlock()
		require.Equal(r, []int{1, 0}, []int{s.opens, s.reads})
		require.Equal(r, []any{12.0, true, ForSource, int64(1)}, []any{before.Round, before.Stalled, before.WaitingFor, before.EntriesFromMemory})

		close(stuck)
		r.pass(3 * time.Second)
		after := q.stats()
		require.Equal(r, []any{0.0, 12.0, 3.0, false}, []any{after.Round, after.LongestRound, after.SinceRound, after.Stalled})
		require.Equal(r, 1, r.log.count("has taken 12s"))
	})
}

func TestOnlyDataResetsTheTimeSinceDelivery(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		r.start()
		for i, gap := range []time.Duration{1, 20, 5} {
			r.pass(gap * time.Second)
			r.add(fmt.Sprint("f", i), piece{name: "p", size: 1})
		}
		r.pass(4 * time.Second)
		r.add("empty")
		r.add("marker", piece{name: "end"})
		r.pass(40 * time.Second)
		s := r.queues[0].stats()
		require.Equal(r, []any{44.0, 5.0, 20.0, int64(5), false}, []any{s.SinceDelivery, s.LastGap, s.LongestGap, s.FilesDelivered, s.Stalled})
		require.Equal(r, 2, r.log.count("msg=queue destination=server0 waiting_for=source active=1"), "the periodic line")
	})
}

func TestDeadDestinationKeepsOnlyItsShareAndCatchesUp(t *testing.T) {
	withRig(t, 400, 2, func(r *rig) {
		ack := r.gate(1)
		r.start()
		var want []string
		for i := range 400 {
			want = append(want, fmt.Sprint(i))
			r.add(fmt.Sprint("f", i), piece{name: want[i], size: 100})
			synctest.Wait()
			require.LessOrEqual(r, r.budget.used.Load(), int64(400))
		}
		require.Equal(r, want, r.scripts[0].sent)
		r.pass(15 * time.Second)
		live, dead := r.queues[0].stats(), r.queues[1].stats()
		require.Equal(r, []any{int64(400), int64(0), false}, []any{live.EntriesFromMemory, live.EntriesFromJournal, live.Stalled})
		require.Equal(r, []any{int64(400), int64(400_000), int64(100), true}, []any{dead.LagEntries, dead.LagBytes, dead.MemoryBytes, dead.Stalled})
		require.Equal(r, "server1 has had no data for 15s, with a backlog of 400, because the server has not yet answered (loading f0)", dead.Explain(Language{}))

		close(ack)
		synctest.Wait()
		require.Equal(r, want, r.scripts[1].sent)
		dead = r.queues[1].stats()
		require.EqualValues(r, 400, dead.EntriesFromMemory+dead.EntriesFromJournal)
	})
}

func TestIndivisibleUnitIsAdmittedAloneCountedAndWarnedOfEvery30Seconds(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		ack := r.gate(0)
		huge, names := pieces("huge", 5, 250)
		r.add("a", slices.Concat([]piece{{name: "small", size: 1}}, huge, []piece{{name: "after", size: 1}})...)
		r.start()
		require.Equal(r, MemoryStats{UsedBytes: 1, LimitBytes: 100}, r.budget.stats(), "not while anything else is held")
		for i, warnings := range []int{1, 1, 1, 2, 2} {
			ack <- struct{}{}
			r.pass(10 * time.Second)
			require.Equal(r, MemoryStats{250, 100, 150, int64(i + 1), int64(150 * (i + 1))}, r.budget.stats())
			require.Equal(r, warnings, r.log.count("cannot be made smaller"))
		}
		close(ack)
		synctest.Wait()
		require.Equal(r, slices.Concat([]string{"small"}, names, []string{"after"}), r.scripts[0].sent)
	})
}

func TestQueueNamesMemoryWhenAnotherHoldsIt(t *testing.T) {
	withRig(t, 100, 2, func(r *rig) {
		r.gate(1)
		r.add("a", piece{name: "small", size: 10}, piece{name: "huge", size: 500})
		require.True(r, r.budget.accounts[1].admit(1))
		r.start()
		r.pass(11 * time.Second)
		s := r.queues[0].stats()
		require.Contains(r, s.Explain(Language{}), "the next part of a does not fit in the free memory")
		r.budget.accounts[1].release(1)
	})
}

func TestPartitionsGoInParallelAndEachInOrder(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		r.scripts[0].onSend = func(_ context.Context, name string) error {
			time.Sleep(map[string]time.Duration{"a1": 5, "a2": 1, "b1": 1, "b2": 1}[name] * time.Second)
			return nil
		}
		r.add("a", piece{name: "a1", size: 1, partition: 1}, piece{name: "a2", size: 1, partition: 2})
		r.add("b", piece{name: "b1", size: 1, partition: 1}, piece{name: "b2", size: 1, partition: 2})
		r.start()
		r.pass(6 * time.Second)
		require.Equal(r, strings.Fields("a2 b2 a1 b1"), r.scripts[0].sent)
	})
}

func TestRefusedUploadEndsItsUnitAndNoOther(t *testing.T) {
	errRefused := answerTo(t, iotdbtest.Seal, 1100, "the file is broken")
	withRig(t, 100, 1, func(r *rig) {
		r.scripts[0].onSend = func(_ context.Context, name string) error {
			time.Sleep(time.Second)
			if name == "x1" {
				return errRefused
			}
			return nil
		}
		x, _ := pieces("x", 3, 1)
		r.add("x", x...)
		r.add("y", piece{name: "y", size: 1})
		r.start()
		r.pass(time.Minute)
		require.Equal(r, strings.Fields("x0 y"), r.scripts[0].sent)
		require.Equal(r, []string{"x refused"}, r.failed)
	})
}

func TestRetriesWaitLongerEachTimeAndThenGiveUp(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		start := time.Now()
		var tries []time.Duration
		r.scripts[0].onSend = func(context.Context, string) error {
			tries = append(tries, time.Since(start))
			return errors.New("short of memory")
		}
		r.add("a", piece{name: "p", size: 1})
		r.start()
		s := r.queues[0].stats()
		require.Equal(r, ForBackOff, s.WaitingFor)
		require.Contains(r, s.Explain(Language{}), "short of memory")
		r.pass(time.Hour)
		require.Equal(r, []time.Duration{0, 500 * time.Millisecond, 1500 * time.Millisecond, 3500 * time.Millisecond}, tries)
		require.Equal(r, []string{"a network"}, r.failed)
	})
}

func TestFollowingNeverGivesUp(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		back := time.Now().Add(time.Hour)
		r.queues[0].follow = true
		r.scripts[0].onConnect = func(context.Context) error {
			if time.Now().Before(back) {
				return unreachableError{errors.New("connection refused")}
			}
			return nil
		}
		r.add("a", piece{name: "p", size: 1})
		r.start()
		r.pass(time.Hour + longestBackOff)
		require.Equal(r, []string{"p"}, r.scripts[0].sent)
	})
}

func TestBadPasswordStopsAtOnce(t *testing.T) {
	errDenied := answerTo(t, iotdbtest.Login, 801, "wrong password")
	withRig(t, 100, 1, func(r *rig) {
		r.scripts[0].onConnect = func(context.Context) error { return unreachableError{errDenied} }
		r.start()
		require.Equal(r, fault.Login, fault.Of(<-r.ended[0]).Code)
		require.Zero(r, r.queues[0].stats().Retries)
	})
}

func TestRestartedQueueSendsOnlyWhatWasNotAcknowledged(t *testing.T) {
	withRig(t, 100, 1, func(r *rig) {
		ack := r.gate(0)
		list, names := pieces("p", 4, 30)
		r.add("a", list...)
		r.start()
		require.Contains(r, metricNames(r), "tsload_queue_lag_entries")
		ack <- struct{}{}
		ack <- struct{}{}
		synctest.Wait()
		r.stop()
		require.Zero(r, r.budget.used.Load())
		require.NotContains(r, metricNames(r), "tsload_queue_lag_entries")

		close(ack)
		r.queues[0].cursor.Rewind()
		r.start()
		require.Equal(r, names, r.scripts[0].sent)
		// Scripts depend on these names.
		require.Equal(r, strings.Fields(`tsload_memory_limit_bytes tsload_memory_over_limit_bytes tsload_memory_used_bytes
			tsload_oversized_admissions_total tsload_oversized_bytes_total tsload_queue_active tsload_queue_cursor
			tsload_queue_entries_from_journal_total tsload_queue_entries_from_memory_total tsload_queue_files_delivered_total
			tsload_queue_files_failed_total tsload_queue_lag_bytes tsload_queue_lag_entries tsload_queue_last_gap_seconds
			tsload_queue_log_lag_bytes tsload_queue_log_lag_entries
			tsload_queue_longest_gap_seconds tsload_queue_longest_round_seconds tsload_queue_memory_bytes tsload_queue_memory_refused
			tsload_queue_next_buffered tsload_queue_parcels tsload_queue_parcels_sent_total tsload_queue_retries_total
			tsload_queue_round_seconds tsload_queue_rounds_total tsload_queue_sent_bytes_total tsload_queue_since_delivery_seconds
			tsload_queue_since_round_seconds tsload_queue_stalled tsload_queue_waiting`), metricNames(r))
	})
}

func metricNames(r *rig) (names []string) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{r.live})
	families, err := registry.Gather()
	require.NoError(r, err)
	for _, f := range families {
		names = append(names, f.GetName())
	}
	return names
}

func TestWarningsHaveTheSamePlaceholdersInEveryLanguage(t *testing.T) {
	placeholders := func(text string) []string {
		return slices.Sorted(slices.Values(regexp.MustCompile(`%(\[\d\])?.`).FindAllString(text, -1)))
	}
	for m := range messageCount {
		require.NotEmpty(t, placeholders(english[m]))
		require.Equal(t, placeholders(english[m]), placeholders(chinese[m]), english[m])
		require.NotEqual(t, english[m], chinese[m])
	}
	for want, variables := range map[*[messageCount]string][]map[string]string{
		chinese: {{"LANG": "zh_CN.UTF-8"}, {"LANG": "en_US", "LC_MESSAGES": "zh_TW"}},
		english: {{}, {"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, {"LANG": "de_DE"}},
	} {
		for _, set := range variables {
			require.Same(t, want, LanguageOf(func(name string) string { return set[name] }).texts, set)
		}
	}
}
