package pipeline

import (
	"context"

	"tsload/internal/memory"

	"golang.org/x/sync/semaphore"
)

// A Pool is the workers and the memory that all runs share.
type Pool struct {
	memory int64
	cores  chan struct{} // holds one element for each busy worker
	jobs   Budget        // the memory of jobs that are taken and not yet committed
}

// NewPool returns a pool for a process that may use that many workers and bytes.
func NewPool(workers int, bytes int64) *Pool {
	return &Pool{memory: bytes, cores: make(chan struct{}, workers), jobs: NewBudget(bytes / 8)}
}

// Workers returns how many jobs can run at once.
func (p *Pool) Workers() int { return cap(p.cores) }

// Limit is Memory whatever has been reserved, for what shapes the outputs.
func (p *Pool) Limit() int64 { return p.memory }

// Memory returns the budget of the process, less what has been reserved. Jobs in flight take an eighth of it, which their
// scratch space about doubles.
func (p *Pool) Memory() int64 { return min(p.memory, memory.Available()) }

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
func NewBudget(size int64) Budget { return Budget{size: size, free: semaphore.NewWeighted(size)} }

// Take waits until n is free.
func (b Budget) Take(ctx context.Context, n int64) error { return b.free.Acquire(ctx, min(n, b.size)) }

// Return gives back what Take took.
func (b Budget) Return(n int64) { b.free.Release(min(n, b.size)) }
