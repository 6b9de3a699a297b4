package recovery

import (
	"context"
	"errors"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/pipeline"
	"tsload/internal/spill"
	"tsload/internal/wal"
)

// A sortJob is one log file, or one piece. Jobs know nothing of each other, so what depends on earlier entries
// is noted, and decided when the job is committed.
type sortJob struct {
	// node has no log for a piece.
	node          *node
	version, size int64
	// find returns nil for a memtable that is not wanted.
	find func(number int64) *memtable
	read func(context.Context, func(*wal.Entry) error) error

	// now is the moment of the entry in hand.
	now       moment
	runs      []spill.Extent
	tallies   map[*memtable]*tally
	deletions []deletion
	snapshots []snapshot
	// stopped is what ended the reading early, or nil.
	stopped *fault.Error
}

// Cost is nothing, as a job's records are on disk by the time it waits.
func (*sortJob) Cost() int64 { return 0 }

// A tally is what a job has found for one memtable.
type tally struct{ entries, rows int64 }

type deletion struct {
	mods.Deletion
	memtable *memtable
	at       moment
}

// A snapshot has had its records sorted, in case it is needed.
type snapshot struct {
	memtable *memtable
	at       moment
	rows     int64
	// preceded says that the job has earlier entries of the memtable.
	preceded bool
	format   wal.Format
	damage   *fault.Error
}

// sortEntries turns all jobs into runs.
func (r *recovery) sortEntries(ctx context.Context) error {
	sorters := newTeam(r.workers, func() *sorter { return newSorter(r) })
	jobs := func(yield func(*sortJob, error) bool) {
		for i, job := range r.jobs {
			job.now = moment(i) << 32
			if !yield(job, nil) {
				return
			}
		}
	}
	work := func(job *sortJob) (_ *sortJob, err error) {
		sorters.with(func(s *sorter) { err = job.sort(ctx, s) })
		return job, err
	}
	if err := pipeline.Run(ctx, r.Pool, jobs, work, r.commitSort); err != nil {
		return err
	}
	for _, out := range r.outputs {
		out.deletions.Seal()
	}
	return r.addKeptRun()
}

func (j *sortJob) sort(ctx context.Context, s *sorter) error {
	j.tallies = map[*memtable]*tally{}
	err := j.read(ctx, func(e *wal.Entry) error { return j.add(e, s) })
	if _, failed := errors.AsType[spill.Error](err); failed {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		j.stopped = fault.Of(err)
	}
	j.runs, err = s.finish()
	return err
}

func (j *sortJob) add(e *wal.Entry, s *sorter) error {
	m := j.find(e.Memtable)
	isRepeat := e.Kind == wal.Snapshot && j.node.log == nil // a follower has seen all that led to it
	if m == nil || e.Kind == wal.Separator || e.Kind == wal.Other || isRepeat {
		return nil
	}
	j.now++
	t, preceded := j.tallies[m]
	if !preceded {
		t = new(tally)
		j.tallies[m] = t
	}
	switch e.Kind {
	case wal.Deletion:
		t.entries++
		for _, d := range e.Deletions {
			j.deletions = append(j.deletions, deletion{d, m, j.now})
		}
		return nil
	case wal.Insertion:
		rows, err := s.add(e, m, j.now)
		t.entries++
		t.rows += rows
		return err
	}
	if preceded && e.Format() != wal.V1 {
		return nil
	}
	rows, err := s.add(e, m, j.now)
	found := snapshot{memtable: m, at: j.now, rows: rows, preceded: preceded, format: e.Format()}
	if wal.IsDamage(err) {
		found.damage, err = fault.Of(err), nil
	}
	j.snapshots = append(j.snapshots, found)
	return err
}

func (r *recovery) commitSort(j *sortJob) error {
	r.runs = append(r.runs, j.runs...)
	r.meter.sorted(j.size)
	for _, s := range j.snapshots {
		r.decideOn(s, j)
	}
	for m, t := range j.tallies {
		m.seen = true
		if m.until <= j.now {
			continue
		}
		m.output.Entries += t.entries
		m.output.Rows += t.rows
	}
	for _, d := range j.deletions {
		if d.at < d.memtable.until {
			d.memtable.output.deletions.Add(d.Deletion, d.at)
			d.memtable.output.Deletions++
		}
	}
	if j.stopped != nil {
		r.stop(j)
	}
	*j = sortJob{}
	return nil
}

// decideOn ignores a snapshot if the entries before it are there, since it adds nothing to them and can be wrong.
// Only the servers that wrote V1 deleted those.
func (r *recovery) decideOn(s snapshot, j *sortJob) {
	m := s.memtable
	hasEarlier := m.seen || s.preceded
	mayLackSome := s.format == wal.V1 && !j.node.hasAll(max(m.FirstVersion, m.base), j.version)
	isNeeded := (!hasEarlier || mayLackSome) && s.at < m.until
	if isNeeded && s.damage == nil {
		m.from, m.base = s.at, j.version
		m.output.Rows += s.rows
		return
	}
	if isNeeded {
		r.lose(m, s.damage)
	}
	if m.ignored == nil {
		m.ignored = map[moment]bool{}
	}
	m.ignored[s.at] = true
}

// stop ends the memtables that can have entries in what a job could not read.
func (r *recovery) stop(j *sortJob) {
	salvages := r.Salvage && j.stopped.Code.Class() == fault.Data
	warned := false
	for number, m := range j.node.memtables {
		if j.find(number) == nil || m.until <= j.now {
			continue
		}
		m.until = j.now + 1
		if !salvages {
			m.output.fail(j.stopped)
			continue
		}
		m.output.Salvaged = j.stopped
		if !warned {
			r.warnOfSalvage(j.stopped, "the later rows and deletions of the memtables that were open then are lost")
			warned = true
		}
	}
}
