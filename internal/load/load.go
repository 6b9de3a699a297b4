// Package load gets TsFiles into running IoTDB servers, and can resume after any interruption.
//
//	files -> feed -> journal -> for each destination: plan -> queue -> connections -> count
//
// A single load and a load that follows a folder differ only in what feeds the journal.
package load

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/feed"
	"tsload/internal/load/live"
	"tsload/internal/pipeline"
	"tsload/internal/replica"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/shard/divide"
	"tsload/internal/source"
	"tsload/internal/vfs"
)

// Options say where and how to load.
type Options struct {
	Destinations []iotdb.Config
	Given        Given
	Dataset      dataset.Options
	// Shape is what is selected and changed on the way. Each is a load of its own within State.
	Shape shape.Spec
	// Shard, unless it is zero, takes only its share of the units. Each is a load of its own within State too.
	Shard shard.Shard
	// SchemaFrom, if not nil, is the server whose schema the destinations get. It is only read.
	SchemaFrom *iotdb.Config
	// State is the folder of the journals.
	State string
	// DryRun asks the servers, and does all the work but the sending.
	DryRun bool
	// Follow goes on with files as they arrive, looking for them every Poll, until ctx ends.
	Follow bool
	Poll   time.Duration
	// Mirror has Follow delete at the destinations what a running server deletes.
	Mirror bool
	// ReplayFrom, if not nil, is the first journal entry to send again.
	ReplayFrom *int64
	// RetriesAtStart takes the place of Retries until a server has answered at the address.
	RetriesAtStart int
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
	// Begin is told how many more bytes there are to deal with, and Progress of each stretch done. Both may be nil.
	Begin, Progress func(bytes int64)
}

const (
	// maxUploadSize bounds how much is held before it is sent: more would only delay the first upload.
	maxUploadSize  = 256 << 20
	uploadOverhead = 16 << 10
	// The journal holds the first for each file, and each destination the second.
	memoryPerFile, memoryPerDelivery = 580, 900
)

type run struct {
	Options
	// shape is nil without one. It leaves the unit of time to each destination.
	shape *shape.Shape
	// dir is the load's own folder within the state.
	dir       string
	journal   *journal.Journal
	budget    *budget
	cache     *source.Cache
	queues    []*queue
	recorders []*recorder
	// source is the running servers, and offered how far the journal has the other files. Only Follow has them.
	source  *live.Source
	offered feed.Watermark

	// division is nil without shards, and the others are then zero.
	division  *divide.Division
	layout    Layout
	outsiders []feed.Outsider
	began     time.Time

	// old is nil without SchemaFrom. In its place, databases has those that the folders name.
	old         *oldServer
	databases   []string
	oldSettings dataset.ServerSettings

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
	r := &run{Options: o, report: Report{DryRun: o.DryRun, State: o.State, Shape: o.Shape, Destinations: []*DestinationReport{}}, noted: map[string]bool{}}
	if r.Progress == nil {
		r.Begin, r.Progress = func(int64) {}, func(int64) {}
	}
	defer r.closeJournal()
	if !o.Shard.IsZero() {
		return &r.report, r.runShard(ctx, paths)
	}
	return &r.report, r.load(ctx, paths)
}

func (r *run) load(ctx context.Context, paths []string) (err error) {
	r.Dataset.Footprint.PerFile = memoryPerFile + memoryPerDelivery*int64(len(r.Destinations))
	data := r.Dataset.List(paths)
	defer data.Close()
	if err := r.makeShape(ctx, data); err != nil {
		return err
	}
	if err := r.convert(ctx, data); err != nil {
		return err
	}
	// A follower chooses anew at each look.
	if !r.Follow {
		if err := data.Recover(ctx, dataset.RecoverOptions{Pool: r.Pool, Begin: r.Begin, Progress: r.Progress}); err != nil {
			return err
		}
		if err := r.divide(ctx, data); err != nil {
			return err
		}
		if err := replica.Choose(ctx, data, replica.Options{Pool: r.Pool, Takes: r.division.Takes, Begin: r.Begin, Progress: r.Progress}); err != nil {
			return err
		}
	}
	if err := r.reshape(ctx, data); err != nil {
		return err
	}
	files, found := data.View()
	if r.Follow {
		// These are logged at the first look.
		mayPass := func(e *fault.Error) bool { return e.Code != fault.BadUsage && e.Code != fault.Precision }
		servers := live.Check(data, r.Dataset)
		logFindings(fault.Findings{Warnings: servers.Warnings})
		found = fault.Findings{Problems: append(slices.DeleteFunc(found.Problems, mayPass), servers.Problems...)}
	}
	r.report.Inputs = data.Summary()
	r.report.Findings = found
	if r.Follow && len(found.Problems) > 0 || !r.Follow && len(files) == 0 {
		return nil
	}
	if err := r.openJournal(); err != nil {
		return err
	}
	if err := r.learnOfOldServer(ctx, data); err != nil {
		return err
	}
	if err := r.noteFollowing(); err != nil {
		return err
	}
	if r.Follow {
		r.source = r.newSource(paths)
		defer r.source.Close()
	}
	if err := r.makeQueues(); err != nil {
		return err
	}
	feeder := &feed.Feeder{Journal: r.journal, Cache: r.cache, Pool: r.Pool, Shape: r.shape, Division: r.division, Warn: r.warn, Progress: r.Progress}
	if feeder.RestoreKnown(data) {
		files, _ = data.View()
	}
	files, r.outsiders = feeder.Sift(files)
	// Each file is read once for what identifies it, and then once for each destination.
	r.Begin(dataset.Size(files) * int64(1+len(r.queues)))

	if r.Follow {
		err = r.work(ctx, func(ctx context.Context) error { return feeder.Follow(ctx, r.source.Look, r.Poll, &r.offered) })
	} else {
		err = r.work(ctx, func(ctx context.Context) error { return feeder.OfferAll(ctx, files) })
	}
	for _, recorder := range r.recorders {
		recorder.finish()
	}
	if r.Follow && ctx.Err() == nil && len(r.report.Problems) > 0 {
		r.noteStopped(r.report.Problems[0])
	}
	r.report.Memory = r.budget.stats()
	return err
}

func (r *run) work(parent context.Context, offer func(context.Context) error) error {
	if r.Metrics != nil {
		defer serveMetrics(r.Metrics, r.live)()
	}
	ctx, stop := context.WithCancelCause(parent)
	var background, queues sync.WaitGroup
	allOffered := make(chan struct{})
	var feedErr error
	background.Go(func() { r.publishLive(ctx) })
	background.Go(func() { r.watchQueues(ctx) })
	background.Go(func() {
		if err := offer(ctx); err == nil {
			close(allOffered)
		} else if ctx.Err() == nil {
			feedErr = err
			stop(err)
		}
	})
	for _, q := range r.queues {
		queues.Go(func() {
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
