package recovery

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/spill"
)

const (
	defaultMemory = 128 << 20
	// leastShare is the memory without which a further worker is not worth having. One segment of a log can
	// take 22 MB to decompress.
	leastShare = 40 << 20
	// mostInMemory is how much of a scratch file stays off the disk.
	mostInMemory = 1 << 20
)

// A recovery is the state of one call.
type recovery struct {
	Options
	// running says that the server still runs.
	running bool
	// workers is how many work at once, and share the memory of each.
	workers int
	share   int64

	outputs   []*output
	byName    map[string]*output
	memtables []*memtable
	nodes     []*node
	// unreadable is the first fault that kept a node's memtables from being known.
	unreadable *fault.Error
	jobs       []*sortJob

	disk *spill.Disk
	// spills has whatever waits for its turn, but for the runs of sorters.
	spills *spill.Scratch
	runs   []spill.Extent
	result *Result
	meter  meter
}

func newRecovery(o Options) *recovery {
	o.Memory = cmp.Or(o.Memory, defaultMemory)
	if o.Pool == nil {
		o.Pool = pipeline.NewPool(1, 2*o.Memory)
	}
	r := &recovery{Options: o, byName: map[string]*output{}}
	r.workers = max(1, min(o.Pool.Workers(), int(o.Memory/leastShare)))
	r.share = o.Memory / int64(r.workers)
	r.disk = &spill.Disk{Purpose: "the rows of the write-ahead log"}
	r.spills = r.newScratch()
	r.result = &Result{disk: r.disk, outputs: r.newScratch()}
	return r
}

func (r *recovery) newScratch() *spill.Scratch {
	return r.disk.NewScratch(min(r.share/32, mostInMemory))
}

func (r *recovery) close() {
	r.disk.CloseAllBut(r.result.outputs)
	for _, out := range r.outputs {
		out.kept.close()
	}
}

func (r *recovery) warn(warning *fault.Error) { r.result.Warnings = append(r.result.Warnings, warning) }

func (r *recovery) run(ctx context.Context) (*Result, error) {
	r.blameUnreadable()
	r.beginMeter()
	err := r.sortEntries(ctx)
	if err == nil && r.running {
		err = r.checkStillLive(ctx)
	}
	if err == nil {
		r.checkVersions()
		err = r.reduceRuns(ctx)
	}
	if err == nil {
		err = r.buildFiles(ctx)
	}
	if err != nil {
		r.result.Close()
		return nil, err
	}
	r.meter.advance(r.meter.left)
	return r.result, nil
}

// A team lends out a limited number of workers, each of which keeps its memory from job to job.
type team[W any] chan *W

func newTeam[W any](size int, hire func() *W) team[W] {
	t := make(team[W], size)
	for range size {
		t <- hire()
	}
	return t
}

func (t team[W]) with(work func(*W)) {
	w := <-t
	defer func() { t <- w }()
	work(w)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
