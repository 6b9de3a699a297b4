// Package pipeline runs jobs on several cores and commits their results in order, within one
// budget of workers and memory for the whole process.
package pipeline

import (
	"context"
	"iter"
	"sync"
)

// A Job knows about how many bytes its result holds.
type Job interface{ Cost() int64 }

// Run calls work for each job, several at a time, and commit for each result, one at a time and in
// the order of the jobs. It returns the error of the first job in that order to have one.
func Run[J Job, R any](ctx context.Context, p *Pool, jobs iter.Seq2[J, error], work func(J) (R, error), commit func(R) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	next, stop := iter.Pull2(jobs)
	defer stop()
	r := &run[J, R]{
		pool:     p,
		ctx:      ctx,
		cancel:   cancel,
		work:     work,
		commit:   commit,
		next:     next,
		finished: map[int]task[R]{},
	}
	var others sync.WaitGroup
	for range p.Workers() - 1 {
		others.Go(r.serve)
	}
	r.serve()
	others.Wait()
	return context.Cause(ctx)
}

// A run is the state of one call of Run.
//
// Each worker takes the next job, which numbers it, does its work, and leaves the result among the
// finished. Unless another worker is committing, it then commits for as long as the next result in
// sequence is there. An error waits for its place in that sequence like a result, and then cancels
// the run. A job holds its share of the memory from being taken until it is committed, which bounds
// the results that can wait behind a slow one.
//
// No goroutine is set aside to hand out jobs or to commit: a worker does whichever is due, so that
// n workers use n cores and a result is mostly committed while it is still in that core's cache.
type run[J Job, R any] struct {
	pool   *Pool
	ctx    context.Context
	cancel context.CancelCauseFunc
	work   func(J) (R, error)
	commit func(R) error

	taking sync.Mutex // guards next and taken
	next   func() (J, error, bool)
	taken  int

	finishing  sync.Mutex      // guards the rest
	finished   map[int]task[R] // by sequence number
	committed  int
	committing bool // a worker is in the loop of finish
}

// A task is a job that has been taken, and what came of it.
type task[R any] struct {
	sequence int   // its place in the order of the jobs, from 0
	cost     int64 // the memory that it holds
	result   R
	err      error // from listing the job, or from its work
}

// serve is one worker's loop.
func (r *run[J, R]) serve() {
	for {
		job, t, ok := r.take()
		if !ok {
			return
		}
		r.pool.Do(func() {
			if t.err == nil {
				t.result, t.err = r.work(job)
			}
			r.finish(t)
		})
	}
}

// take returns the next job, or false if there is none or the run has ended. It reserves memory in
// the order of the jobs, so that the oldest never waits for a later one.
func (r *run[J, R]) take() (job J, t task[R], ok bool) {
	r.taking.Lock()
	defer r.taking.Unlock()
	if r.ctx.Err() != nil {
		return job, t, false
	}
	job, t.err, ok = r.next()
	if !ok {
		return job, t, false
	}
	if t.err == nil {
		t.cost = job.Cost()
		if err := r.pool.jobs.Take(r.ctx, t.cost); err != nil {
			return job, t, false
		}
	}
	t.sequence = r.taken
	r.taken++
	return job, t, true
}

// finish records a task, and commits all that are due unless another worker is doing so.
func (r *run[J, R]) finish(t task[R]) {
	r.finishing.Lock()
	defer r.finishing.Unlock()
	r.finished[t.sequence] = t
	if r.committing {
		return
	}
	r.committing = true
	for {
		due, ok := r.finished[r.committed]
		if !ok {
			break
		}
		delete(r.finished, r.committed)
		r.committed++
		// Other workers can finish meanwhile, and go on to their next jobs.
		r.finishing.Unlock()
		r.settle(due)
		r.finishing.Lock()
	}
	r.committing = false
}

// settle commits a task that is due, or ends the run with its error, and returns its memory. Once the
// run has ended it commits nothing.
func (r *run[J, R]) settle(t task[R]) {
	err := t.err
	if err == nil && r.ctx.Err() == nil {
		err = r.commit(t.result)
	}
	if err != nil {
		r.cancel(err)
	}
	r.pool.jobs.Return(t.cost)
}
