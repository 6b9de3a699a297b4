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

type admission uint8

const (
	admitted admission = iota
	// notNow: ask again when memory is freed.
	notNow
	// tooLarge: ask again in smaller pieces, or as indivisible.
	tooLarge
)

const oversizedWarningInterval = 30 * time.Second

func newBudget(limit int64, queues int, l Language) *budget {
	b := &budget{limit: limit, share: limit / 2 / int64(queues), language: l}
	b.common = limit - b.share*int64(queues)
	for range queues {
		b.accounts = append(b.accounts, &account{budget: b, freed: make(chan struct{}, 1)})
	}
	return b
}

// maxEntry fits a protected share, so that no other queue can keep an entry out.
func (b *budget) maxEntry() int64 { return b.share }

func (b *budget) overLimit() int64 { return max(b.used.Load()-b.limit, 0) }

// admit reserves size bytes. An indivisible unit above the maximum is admitted if it fits what is
// free, or else alone.
func (a *account) admit(size int64, indivisible bool) admission {
	b := a.budget
	if size > b.maxEntry() && !indivisible {
		return tooLarge
	}
	b.mu.Lock()
	held := a.held.Load()
	more := max(held+size-b.share, 0) - max(held-b.share, 0)
	fits := b.borrowed+more <= b.common || more == 0
	if !fits && (size <= b.maxEntry() || b.used.Load() > 0) {
		b.mu.Unlock()
		return notNow
	}
	b.borrowed += more
	a.held.Add(size)
	b.used.Add(size)
	warn := false
	if size > b.maxEntry() {
		b.oversizedBytes.Add(b.overLimit())
		if warn = b.oversized.Add(1) == 1 || time.Since(b.lastWarning) >= oversizedWarningInterval; warn {
			b.lastWarning = time.Now()
		}
	}
	b.mu.Unlock()
	if warn {
		b.language.warn(oversizedUnit, size, b.maxEntry(), b.oversized.Load(), b.overLimit())
	}
	return admitted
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
