// Package load gets TsFiles into running IoTDB servers, and can resume after any interruption.
//
//	files -> journal -> for each destination: prefetch (check, split) -> queue -> connections -> count
//
// A single load and a load that follows a folder differ only in what feeds the journal.
package load

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/pipeline"
	"tsload/internal/vfs"
)

// Options say where and how to load.
type Options struct {
	Destinations []iotdb.Config
	Given        Given
	// State is the folder of the journal.
	State string
	// DryRun asks the servers, and does all the work but the sending.
	DryRun bool
	// Follow goes on with files as they arrive, looking for them every Poll, until ctx ends.
	Follow bool
	Poll   time.Duration
	// ReplayFrom, if not nil, is the first journal entry to send again.
	ReplayFrom *int64
	// SkipCount takes the server's word that a file is loaded.
	SkipCount bool

	// These are for each destination. A Rate, in bytes a second, of 0 is none.
	Connections, Retries int
	Rate                 int64
	MaxPartitions        int

	Metrics  net.Listener // may be nil
	Language Language
	Pool     *pipeline.Pool
	FS       vfs.FS
	// Begin is told how many bytes there are to deal with, and Progress of each stretch done. Both may be nil.
	Begin, Progress func(bytes int64)
}

// maxStep bounds how much of a source is cut at a time: more would only delay the first upload.
const maxStep = 256 << 20

type run struct {
	Options
	journal *journal.Journal
	budget  *budget
	queues  []*queue
	servers []*server

	mu     sync.Mutex
	report Report
	noted  map[string]bool
}

// NameOf returns what the journal knows a destination by. The user, TLS and the order of the hosts
// make no difference to what it has.
func NameOf(url iotdb.URL) string {
	name := "iotdb://" + strings.Join(slices.Sorted(slices.Values(url.Hosts)), ",")
	if url.Database != "" {
		name += "/" + url.Database
	}
	return name
}

// Run loads files, data directories and split folders. A file that fails is reported and the rest go
// on, and so with a destination. The error is what stopped the run as a whole; the report is valid
// even then.
func Run(ctx context.Context, paths []string, o Options) (*Report, error) {
	r := &run{Options: o, report: Report{DryRun: o.DryRun, Destinations: []*DestinationReport{}}, noted: map[string]bool{}}
	if r.Progress == nil {
		r.Begin, r.Progress = func(int64) {}, func(int64) {}
	}
	inputs, found := FindInputs(paths)
	if o.Follow {
		// The rest may pass, and is logged at the first look.
		found = fault.Findings{Problems: slices.DeleteFunc(found.Problems, func(e *fault.Error) bool { return e.Code != fault.BadUsage })}
	}
	if r.report.Findings = found; o.Follow && len(found.Problems) > 0 || !o.Follow && len(inputs) == 0 {
		return &r.report, nil
	}
	closeJournal, err := r.openJournal()
	if err != nil {
		return &r.report, err
	}
	defer closeJournal()
	if err := r.makeQueues(); err != nil {
		return &r.report, err
	}
	var total int64
	for _, in := range inputs {
		total += in.Size
	}
	r.Begin(total * int64(len(r.queues)))

	err = r.work(ctx, func(ctx context.Context, startQueues func()) error {
		if o.Follow {
			inputs = nil
			return r.followPaths(ctx, paths, startQueues)
		}
		startQueues()
		return r.offerAll(ctx, inputs)
	})
	for i, to := range r.report.Destinations {
		to.Queue = r.queues[i].stats()
		if to.FilesUnfinished = to.Queue.LagEntries; r.servers[i].settings.Precision != "" {
			to.Version, to.Settings = r.servers[i].about.Version, &r.servers[i].settings
		}
	}
	r.report.Memory = r.budget.stats()
	return &r.report, err
}

// openJournal gives a dry run a copy, so that it skips what a real run would and records nothing.
func (r *run) openJournal() (closeJournal func(), err error) {
	cleanUp := func() {}
	if r.DryRun {
		data, err := os.ReadFile(filepath.Join(r.State, journal.FileName))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if r.State, err = os.MkdirTemp("", "tsload-"); err != nil {
			return nil, err
		}
		cleanUp = func() { _ = os.RemoveAll(r.State) }
		if data != nil {
			if err := os.WriteFile(filepath.Join(r.State, journal.FileName), data, 0o600); err != nil {
				cleanUp()
				return nil, err
			}
		}
	}
	if r.journal, err = journal.Open(r.FS, r.State); err != nil {
		cleanUp()
		return nil, err
	}
	return func() {
		r.journal.Close()
		cleanUp()
	}, nil
}

// makeQueues gives three eighths of the memory to prefetched data. Each queue also holds one step
// of parcels that are cut and not yet admitted, which comes to another eighth.
func (r *run) makeQueues() error {
	r.budget = newBudget(r.Pool.Memory()/8*3, len(r.Destinations), r.Language)
	for i, config := range r.Destinations {
		to := &DestinationReport{Destination: NameOf(config.URL)}
		s := &server{config: config, limiter: newLimiter(r.Rate), options: &r.Options, stepSize: min(r.budget.maxEntry()/3*2, maxStep), conns: make([]*iotdb.Conn, r.Connections+1)}
		q := &queue{
			name: to.Destination, destination: s, cursor: r.journal.Cursor(to.Destination, r.Follow), account: r.budget.accounts[i],
			policy:  policy{connections: r.Connections, retries: r.Retries, follow: r.Follow, classify: iotdb.Classify, language: r.Language},
			settled: func(d *delivery) { r.account(to, s, d) }, progress: r.Progress,
		}
		s.calls = make([]call, len(s.conns))
		q.gauges.start, q.gauges.calls, q.types.keep = time.Now(), s.calls, r.DryRun
		r.queues, r.servers, r.report.Destinations = append(r.queues, q), append(r.servers, s), append(r.report.Destinations, to)
		if r.ReplayFrom != nil {
			if err := q.cursor.Replay(*r.ReplayFrom); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) work(parent context.Context, feed func(ctx context.Context, startQueues func()) error) error {
	if r.Metrics != nil {
		defer serveMetrics(r.Metrics, r.live)()
	}
	ctx, stop := context.WithCancelCause(parent)
	var background, queues sync.WaitGroup
	started, allOffered := make(chan struct{}), make(chan struct{})
	var feedErr error
	background.Go(func() { r.publishLive(ctx) })
	background.Go(func() { r.watchQueues(ctx) })
	background.Go(func() {
		start := sync.OnceFunc(func() { close(started) })
		defer start()
		if err := feed(ctx, start); err == nil {
			close(allOffered)
		} else if ctx.Err() == nil {
			feedErr = err
			stop(err)
		}
	})
	for _, q := range r.queues {
		queues.Go(func() {
			<-started
			if err := q.run(ctx, allOffered); err != nil && ctx.Err() == nil {
				r.note(fault.Findings{Problems: fault.List{fault.Of(err)}})
				r.keep(err)
			}
		})
	}
	queues.Wait()
	stop(nil)
	background.Wait()
	return cmp.Or(feedErr, context.Cause(parent))
}

// keep puts what stopped a destination in the report, which with Follow has only been logged.
func (r *run) keep(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Follow {
		r.report.Problems = append(r.report.Problems, fault.Of(err))
	}
}
