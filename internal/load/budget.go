package load

import (
	"sync"
	"sync/atomic"
	"time"
)

// A budget is the memory for data that is prefetched and not yet acknowledged. Half of it is divided
// into a protected share for each queue, and the other half goes to whoever asks first.
type budget struct {
	limit, share, common int64
	language             Language

	mu          sync.Mutex
	accounts    []*account
	borrowed    int64
	lastWarning time.Time

	used, oversized, oversizedBytes atomic.Int64
}

// An account is one queue's part of the budget.
type account struct {
	budget *budget
	held   atomic.Int64
	// freed receives when a refused request is worth repeating.
	freed chan struct{}
}

const oversizedWarningInterval = 30 * time.Second

func newBudget(limit int64, queues int, l Language) *budget {
	b := &budget{limit: limit, share: limit / 2 / int64(queues), language: l}
	b.common = limit - b.share*int64(queues)
	for range queues {
		b.accounts = append(b.accounts, &account{budget: b, freed: make(chan struct{}, 1)})
	}
	return b
}

// maxUpload fits a protected share, so that no other queue can keep an upload out.
func (b *budget) maxUpload() int64 { return b.share }

func (b *budget) overLimit() int64 { return max(b.used.Load()-b.limit, 0) }

// admit reserves size bytes, or reports that the request must wait until memory is freed. One above the
// maximum is oversized: it is admitted if it fits what is free, or else alone.
func (a *account) admit(size int64) bool {
	b := a.budget
	b.mu.Lock()
	held := a.held.Load()
	borrowing := max(held+size-b.share, 0) - max(held-b.share, 0)
	fits := b.borrowed+borrowing <= b.common || borrowing == 0
	oversized := size > b.maxUpload()
	if !fits && (!oversized || b.used.Load() > 0) {
		b.mu.Unlock()
		return false
	}
	b.borrowed += borrowing
	a.held.Add(size)
	b.used.Add(size)
	warn := oversized && b.noteOversized()
	b.mu.Unlock()
	if warn {
		b.language.warn(oversizedUpload, size, b.maxUpload(), b.oversized.Load(), b.overLimit())
	}
	return true
}

// noteOversized reports whether a warning is due. The caller holds the lock.
func (b *budget) noteOversized() bool {
	b.oversizedBytes.Add(b.overLimit())
	first := b.oversized.Add(1) == 1
	if !first && time.Since(b.lastWarning) < oversizedWarningInterval {
		return false
	}
	b.lastWarning = time.Now()
	return true
}

func (a *account) release(size int64) {
	b := a.budget
	b.mu.Lock()
	held := a.held.Load()
	b.borrowed -= max(held-b.share, 0) - max(held-size-b.share, 0)
	a.held.Add(-size)
	b.used.Add(-size)
	b.mu.Unlock()
	for _, other := range b.accounts {
		signal(other.freed)
	}
}

// signal wakes the receiver of a channel with room for one, now or when it next looks.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
