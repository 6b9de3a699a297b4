package pipeline

import (
	"context"
	"sync"
)

// MaxFiles is the most files that EachFile has in hand at once.
const MaxFiles = 16

// EachFile calls do for files 0 to n-1, starting them in order: small ones several at a time, since
// they mostly wait for the disk, and large ones alone, since they keep every worker busy. A file's
// share is the part of the memory, up to 1, that its buffers may take. EachFile starts no more files
// once ctx ends, and returns its cause.
func (p *Pool) EachFile(ctx context.Context, n int, size func(i int) int64, do func(i int, share float64)) error {
	// A file weighs its size, but no less than lets MaxFiles in at once, and no more than the whole budget.
	whole := p.memory / 8
	budget := NewBudget(whole)
	var running sync.WaitGroup
	for i := range n {
		weight := min(max(size(i), whole/MaxFiles), whole)
		if err := budget.Take(ctx, weight); err != nil {
			break
		}
		running.Go(func() {
			defer budget.Return(weight)
			do(i, float64(weight)/float64(whole))
		})
	}
	running.Wait()
	return context.Cause(ctx)
}
