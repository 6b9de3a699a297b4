package storage

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"tsload/internal/fault"
	"tsload/internal/spill"
	"tsload/internal/storage/s3"
)

// Options say how a command uses an object store.
type Options struct {
	// NamesStore says that the user has named a URL. If not, one that a manifest or a journal has causes no connection.
	NamesStore bool
	// Follows says that the command watches its paths. It then waits out an outage, and expects objects to change.
	Follows bool
	// Space is the most bytes of downloads to keep in temporary files. 0 stands for half of what is free.
	Space int64
}

// A Session is one command's use of an object store. Like the file system, it serves the whole process.
//
// Many callers take a file that they cannot read for one that is not there, which is harmless for a file but not for a
// store that is out of order. So such a failure ends the session's context, and with it the command.
type Session struct {
	Options
	connect func() (*s3.Client, error)
	knowledge
	spool spool
	read  readSet

	ctx    context.Context
	cancel context.CancelCauseFunc
	// requests is ctx until the command clears up, and aborting outlasts it.
	requests atomic.Pointer[context.Context]
	aborting context.Context
	// endedAt waits until ctx ends.
	endedAt func() time.Time
	failure atomic.Pointer[fault.Error]
}

var current atomic.Pointer[Session]

func init() { Begin(context.Background(), Options{}) }

var errNotNamed = errors.New("it is in S3, and the command names no path there")

// Begin starts a session in the place of the last, and returns the context for the command.
func Begin(ctx context.Context, o Options) (context.Context, *Session) {
	s := &Session{Options: o}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.requests.Store(&s.ctx)
	s.connect = sync.OnceValues(func() (*s3.Client, error) {
		client, err := s3.New(o.Follows)
		if err != nil {
			s.fail(err)
		}
		return client, err
	})
	s.endedAt = sync.OnceValue(func() time.Time {
		<-s.ctx.Done()
		return time.Now()
	})
	s.aborting = s.outlast(ClearUpTime)
	s.forget()
	s.spool.init(s)
	current.Store(s)
	return s.ctx, s
}

// Close ends the downloads, and removes the temporary files.
func (s *Session) Close() {
	s.cancel(nil)
	s.spool.close()
}

// Failure returns why the session has ended the command, or nil if it has not.
func (s *Session) Failure() *fault.Error { return s.failure.Load() }

func (s *Session) fail(err error) {
	if s.ctx.Err() == nil && s.failure.CompareAndSwap(nil, fault.Of(err)) {
		s.cancel(context.Canceled)
	}
}

// heed returns its argument, and ends the command if no other request would fare better.
func (s *Session) heed(err error) error {
	_, isOfSpool := errors.AsType[spill.Error](err)
	if isOfSpool || errors.Is(err, s3.ErrUnusable) {
		s.fail(err)
	}
	return err
}

func (s *Session) context() context.Context { return *s.requests.Load() }

// ClearUpTime is how long after a signal requests may go on that undo what was begun.
const ClearUpTime = 700 * time.Millisecond

// outlast returns a context that ends a while after the session's. After a failure nobody is waiting, so it lasts longer.
func (s *Session) outlast(while time.Duration) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	context.AfterFunc(s.ctx, func() {
		if s.Failure() != nil {
			while *= 10
		}
		time.AfterFunc(time.Until(s.endedAt().Add(while)), func() { cancel(context.Cause(s.ctx)) })
	})
	return ctx
}

// space returns the most bytes of downloads to keep.
func (s *Session) space() int64 {
	if s.Space > 0 {
		return s.Space
	}
	free, err := freeSpace(spill.Folder())
	if err != nil {
		return usualSpace
	}
	return max(free/2, LeastSpace)
}

// LeastSpace is the least that Options.Space may be, unless it is 0.
const LeastSpace = 64 << 20

// Ended returns why the session's context has ended, or nil.
func (s *Session) Ended() error { return context.Cause(s.ctx) }
