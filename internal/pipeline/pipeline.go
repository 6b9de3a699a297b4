// Package pipeline runs jobs on several cores and commits their results in order, within one
// budget of workers and memory for the whole process.
package pipeline

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A Pool is the workers and the memory that all runs share.
type Pool struct {
	memory int64
	cores  chan struct{}
	jobs   Budget
}

// NewPool returns a pool for a process that may use that many workers and bytes.
func NewPool(workers int, memory int64) *Pool {
	return &Pool{memory: memory, cores: make(chan struct{}, workers), jobs: NewBudget(memory / 8)}
}

// Workers returns how many jobs can run at once.
func (p *Pool) Workers() int { return cap(p.cores) }

// Memory returns the budget of the process. Jobs in flight take an eighth of it, which their
// scratch space about doubles.
func (p *Pool) Memory() int64 { return p.memory }

// Do runs work as one of the pool's workers.
func (p *Pool) Do(work func()) {
	p.cores <- struct{}{}
	defer func() { <-p.cores }()
	work()
}

// A Budget admits things of different sizes. One that exceeds it is admitted alone.
type Budget struct {
	size int64
	free *semaphore.Weighted
}

// NewBudget returns a budget of that size.
func NewBudget(size int64) Budget { return Budget{size, semaphore.NewWeighted(size)} }

// Take waits until n is free.
func (b Budget) Take(ctx context.Context, n int64) error { return b.free.Acquire(ctx, min(n, b.size)) }

// Return gives back what Take took.
func (b Budget) Return(n int64) { b.free.Release(min(n, b.size)) }

// A Job knows about how many bytes its result holds.
type Job interface{ Cost() int64 }

// Run calls work for each job, several at a time, and commit for each result, one at a time and in
// the order of the jobs. It returns the error of the first job in that order to have one.
func Run[J Job, R any](ctx context.Context, p *Pool, jobs iter.Seq2[J, error], work func(J) (R, error), commit func(R) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	next, stop := iter.Pull2(jobs)
	defer stop()
	r := &run[J, R]{pool: p, ctx: ctx, cancel: cancel, next: next, work: work, commit: commit, done: map[int]outcome[R]{}}
	var helpers sync.WaitGroup
	for range p.Workers() - 1 {
		helpers.Go(r.serve)
	}
	r.serve()
	helpers.Wait()
	return context.Cause(ctx)
}

// No goroutine is set aside to hand out jobs or to commit: a worker does whichever is due, so that
// n workers use n cores and a result is mostly committed while it is still in that core's cache.
type run[J Job, R any] struct {
	pool   *Pool
	ctx    context.Context
	cancel context.CancelCauseFunc
	work   func(J) (R, error)
	commit func(R) error

	taking sync.Mutex
	next   func() (J, error, bool)
	taken  int

	finishing  sync.Mutex
	done       map[int]outcome[R]
	committed  int
	committing bool
}

type outcome[R any] struct {
	result R
	err    error
	cost   int64
}

func (r *run[J, R]) serve() {
	for {
		job, turn, o, ok := r.take()
		if !ok {
			return
		}
		r.pool.Do(func() {
			if o.err == nil {
				o.result, o.err = r.work(job)
			}
			r.finish(turn, o)
		})
	}
}

// take reserves memory in the order of the jobs, so that the oldest never waits for a later one.
func (r *run[J, R]) take() (job J, turn int, o outcome[R], ok bool) {
	r.taking.Lock()
	defer r.taking.Unlock()
	if r.ctx.Err() != nil {
		return job, 0, o, false
	}
	if job, o.err, ok = r.next(); !ok {
		return job, 0, o, false
	}
	if o.err == nil {
		o.cost = job.Cost()
		if r.pool.jobs.Take(r.ctx, o.cost) != nil {
			return job, 0, o, false
		}
	}
	r.taken++
	return job, r.taken - 1, o, true
}

func (r *run[J, R]) finish(turn int, o outcome[R]) {
	r.finishing.Lock()
	defer r.finishing.Unlock()
	r.done[turn] = o
	if r.committing {
		return
	}
	r.committing = true
	for due, ok := r.done[r.committed]; ok; due, ok = r.done[r.committed] {
		delete(r.done, r.committed)
		r.committed++
		r.finishing.Unlock()
		if due.err == nil && r.ctx.Err() == nil {
			due.err = r.commit(due.result)
		}
		if due.err != nil {
			r.cancel(due.err)
		}
		r.pool.jobs.Return(due.cost)
		r.finishing.Lock()
	}
	r.committing = false
}
