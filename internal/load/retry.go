package load

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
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
// from it is final; any other error is from the server or the network.
func (q *queue) retry(ctx context.Context, n int, doing string, call func() error) error {
	g := &q.gauges
	g.calls[n].doing.Store(&doing)
	for tries, wait := 1, firstBackOff; ; tries, wait = tries+1, min(2*wait, longestBackOff) {
		err := call()
		_, final := errors.AsType[*fault.Error](err)
		if err == nil || final || stopsQueue(err) {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		_, unreachable := errors.AsType[unreachableError](err)
		verdict := q.classify(err)
		switch {
		case verdict == iotdb.Denied || verdict == iotdb.Refused && unreachable:
			return fatalError{fault.New(fault.Login, q.name, "%v", err).Advise("check the user, the password and the TLS settings")}
		case verdict == iotdb.Refused:
			return fault.New(fault.Refused, "", "%s refused, while %s: %v", q.name, doing, err).Advise("the server's log has the details; mend the cause, and run the same command again")
		case tries > q.retries && !q.follow && unreachable:
			return fatalError{fault.New(fault.Network, q.name, "gave up after %d tries: %v", tries, err).
				Advise("check the address and the server, and run the same command again")}
		case tries > q.retries && !q.follow:
			return fault.New(fault.Network, "", "gave up on %s after %d tries: %v", q.name, tries, err).
				Advise("run the same command again when the server is well")
		}
		reason := err.Error()
		g.lastError.Store(&reason)
		g.retries.Add(1)
		slog.Warn("will try again", "destination", q.name, "while", doing, "in", wait, "error", reason)
		g.backingOff.Add(1)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		g.backingOff.Add(-1)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}
