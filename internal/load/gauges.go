package load

import (
	"cmp"
	"sync/atomic"
	"time"
)

// A Wait is what a queue is waiting for.
type Wait string

// The waits, as scripts and metrics see them.
const (
	ForSource  Wait = "source"
	ForMemory  Wait = "memory"
	ForServer  Wait = "server"
	ForBackOff Wait = "back-off"
)

const (
	// A queue with a backlog that has not delivered, settled or compared anything for this long is stalled.
	stallTime     = 10 * time.Second
	slowRoundTime = 10 * time.Second
)

// gauges are a queue's diagnostics. Each is an atomic, so that reading them takes no lock, touches
// no file and still works while a round is stuck. Times are monotonic durations since start.
type gauges struct {
	start time.Time

	active, stopped, buffered, refusedMemory atomic.Bool
	backingOff                               atomic.Int64
	reading, lastError                       atomic.Pointer[string]
	// calls has one item for each connection, and a last one for the prefetcher's.
	calls []call

	lastDelivery, lastSettled  instant
	lastGap, longestGap        atomic.Int64
	roundBegan, lastRoundEnded instant
	longestRound               atomic.Int64

	// takenTo is a moment at which the paths had no file that the last batch, or one before it, has not taken.
	// settledTo is that of the batch before. Both may be nil.
	takenTo, settledTo atomic.Pointer[time.Time]

	rounds, uploads, bytes, retries, queued atomic.Int64
	delivered, failed                       atomic.Int64
}

// A call is what a connection is being used for, and whether the server owes it an answer now.
type call struct {
	doing   atomic.Pointer[string]
	waiting atomic.Bool
	// outage is the cause that the call is waiting out. It is nil or "" if none is known.
	outage atomic.Pointer[string]
}

// An instant is a time since start, plus one so that zero means never.
type instant struct{ atomic.Int64 }

func (g *gauges) now() int64 { return int64(time.Since(g.start)) + 1 }

// since returns the time since an instant, or otherwise if it has not come.
func (g *gauges) since(i *instant, otherwise time.Duration) time.Duration {
	at := i.Load()
	if at != 0 {
		return time.Duration(g.now() - at)
	}
	return otherwise
}

func raise(longest *atomic.Int64, to int64) {
	for was := longest.Load(); to > was && !longest.CompareAndSwap(was, to); {
		was = longest.Load()
	}
}

// noteUpload is called when a server has taken data, and for nothing else.
func (g *gauges) noteUpload(bytes int64) {
	now := g.now()
	before := g.lastDelivery.Swap(now)
	if before != 0 {
		g.lastGap.Store(max(now-before, 0))
		raise(&g.longestGap, now-before)
	}
	g.uploads.Add(1)
	g.bytes.Add(bytes)
}

func (g *gauges) endRound() time.Duration {
	now := g.now()
	took := now - g.roundBegan.Swap(0)
	g.lastRoundEnded.Store(now)
	raise(&g.longestRound, took)
	g.rounds.Add(1)
	return time.Duration(took)
}

func text(p *atomic.Pointer[string]) string {
	s := p.Load()
	if s != nil {
		return *s
	}
	return ""
}

// outage returns the cause that any call is waiting out, or "".
func (g *gauges) outage() (cause string) {
	for i := range g.calls {
		cause = cmp.Or(cause, text(&g.calls[i].outage))
	}
	return cause
}

// waitingFor names the root cause: a queue that is short of memory while its server is slow is
// waiting for the server.
func (g *gauges) waitingFor() (Wait, string) {
	if g.backingOff.Load() > 0 {
		return ForBackOff, text(&g.lastError)
	}
	for i := range g.calls {
		if g.calls[i].waiting.Load() {
			return ForServer, text(&g.calls[i].doing)
		}
	}
	if g.refusedMemory.Load() {
		return ForMemory, text(&g.reading)
	}
	return ForSource, text(&g.reading)
}
