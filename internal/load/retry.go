package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"tsload/internal/fault"
)

const firstBackOff, longestBackOff = 500 * time.Millisecond, 30 * time.Second

// A fatalError is a fault of the destination as a whole, with which no other file could succeed.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// An unreachableError says that no connection could be made.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

func stopsQueue(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal || errors.Is(err, errServerReplaced)
}

// retry runs a call on connection n until it succeeds, fails for good, or has been tried too often. A *fault.Error
// from it is final, unless it says that points have not arrived. Any other error is from the server or the network.
//
// If the retries run out during an outage, the error stops the queue, and the files stay pending.
func (q *queue) retry(ctx context.Context, n int, doing string, call func() error) error {
	status := &q.gauges.calls[n]
	status.doing.Store(&doing)
	defer status.outage.Store(nil)
	doubts := 0 // how often in a row the call has failed while the server seemed well
	for tries, wait := 1, firstBackOff; ; tries, wait = tries+1, min(2*wait, longestBackOff) {
		err := call()
		if err == nil || isFinal(err) {
			return err
		}
		d := q.diagnose(ctx, n, err)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		doubts++
		if d.kind != doubtful {
			doubts = 0
		}
		exhausted := tries > q.retries && !q.follow
		switch {
		case d.kind == hopeless:
			return d.err
		case d.kind == doubtful && (exhausted || doubts > d.patience):
			q.lastOfItsKind(err).Store(q.gauges.now())
			return q.refusal(doing, err)
		case d.kind == outage && exhausted:
			return fatalError{q.gaveUp(q.name, tries, d)}
		case exhausted:
			return q.gaveUp("", tries, d)
		}
		status.outage.Store(&d.cause)
		if err := q.backOff(ctx, wait, doing, d); err != nil {
			return err
		}
	}
}

func isFinal(err error) bool {
	_, isFault := errors.AsType[*fault.Error](err)
	return stopsQueue(err) || isFault && !isShortfall(err)
}

// isShortfall reports whether a count failed to show some points.
func isShortfall(err error) bool {
	e, isFault := errors.AsType[*fault.Error](err)
	return isFault && e.Code == fault.NotArrived
}

// refusal is the fault of a call that would fail again, however well the server is.
func (q *queue) refusal(doing string, err error) error {
	if isShortfall(err) {
		return err
	}
	return fault.New(fault.Refused, "", "%s refused, while %s: %v", q.name, doing, err).
		Advise("the server's log has the details; mend the cause, and run the same command again")
}

// gaveUp is the fault of a call whose retries have run out. It is about the server if that is named, and else about the call's files.
func (q *queue) gaveUp(server string, tries int, d diagnosis) *fault.Error {
	what := "gave up"
	if server == "" {
		what += " on " + q.name
	}
	why := d.err.Error()
	if isShortfall(d.err) {
		why = "its counts are short"
	}
	if d.cause != "" {
		why = fmt.Sprintf("%s (%s)", d.cause, why)
	}
	return fault.New(fault.Network, server, "%s after %d tries: %s", what, tries, why).
		Advise("run the same command again when the server is well, and it goes on where it stopped; a higher --retries waits longer")
}

func (q *queue) backOff(ctx context.Context, wait time.Duration, doing string, d diagnosis) error {
	g := &q.gauges
	reason := d.err.Error()
	if isShortfall(d.err) {
		reason = "the server does not show all the points yet"
	}
	g.lastError.Store(&reason)
	g.retries.Add(1)
	fields := []any{"destination", q.name, "while", doing, "in", wait}
	if d.cause != "" {
		fields = append(fields, "cause", d.cause)
	}
	slog.Warn("will try again", append(fields, "error", reason)...)

	g.backingOff.Add(1)
	defer g.backingOff.Add(-1)
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
