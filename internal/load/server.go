package load

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"sync/atomic"

	"golang.org/x/time/rate"

	"tsload/internal/compat"
	"tsload/internal/cut"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
	"tsload/internal/partition"
	"tsload/internal/sink"
	"tsload/internal/source"
	"tsload/internal/view"
)

// A server is a real destination.
type server struct {
	config     iotdb.Config
	options    *Options
	cache      *source.Cache
	uploadSize int64
	limiter    *rate.Limiter
	calls      []call

	about     iotdb.Server
	firstHost string // the one that told about
	settings  partition.Settings
	profile   compat.Profile
	// conns has one connection for each of the queue's, and a last one for its prefetcher.
	conns []*iotdb.Conn
	dials atomic.Int64
}

// with runs a call on connection n, which it makes if need be and drops after a failure.
func (s *server) with(ctx context.Context, n int, call func(*iotdb.Conn) error) error {
	s.calls[n].waiting.Store(true)
	defer s.calls[n].waiting.Store(false)
	var err error
	if s.conns[n] == nil {
		err = s.dial(ctx, n)
	}
	if err == nil {
		err = call(s.conns[n])
	}
	if err != nil && s.conns[n] != nil {
		s.conns[n].Close()
		s.conns[n] = nil
	}
	return err
}

// dial takes the hosts in turn, which spreads the connections and moves on from a node that fails.
func (s *server) dial(ctx context.Context, n int) (err error) {
	s.conns[n], err = iotdb.Dial(ctx, s.config, int(s.dials.Add(1)-1))
	if err != nil {
		return unreachableError{err}
	}
	if s.about.Version == "" {
		return nil
	}
	now, err := s.conns[n].Describe(ctx)
	switch {
	case err != nil:
		return unreachableError{err}
	case now.ClusterID == s.about.ClusterID || now.ClusterID == "" || s.about.ClusterID == "":
		return nil
	case s.conns[n].Host() != s.firstHost:
		return fatalError{fault.New(fault.BadUsage, s.config.URL.String(), "%s and %s belong to different clusters", s.firstHost, s.conns[n].Host()).
			Advise("list only DataNodes of one cluster in a URL, and give each cluster its own --to")}
	default:
		return errServerReplaced
	}
}

func (s *server) close() {
	for n, conn := range s.conns {
		s.conns[n] = nil
		if conn != nil {
			conn.Close()
		}
	}
}

func (s *server) connect(ctx context.Context) (string, error) {
	s.about = iotdb.Server{}
	err := s.with(ctx, len(s.conns)-1, func(conn *iotdb.Conn) (err error) {
		s.firstHost = conn.Host()
		s.about, err = conn.Describe(ctx)
		return err
	})
	if err != nil {
		return "", unreachableError{err}
	}
	s.settings, err = s.options.Given.agreeWith(s.about, s.config.URL.String())
	if err != nil {
		return "", fatalError{err}
	}
	s.profile = compat.For(s.about)
	return s.about.ClusterID, nil
}

func (s *server) steps(ctx context.Context, q *queue, tickets []journal.Ticket) iter.Seq2[plan.Step, error] {
	cutting, err := cut.NewOptions(s.settings, s.options.MaxPartitions)
	if err != nil {
		return func(yield func(plan.Step, error) bool) { yield(plan.Step{}, err) }
	}
	// A server answers "success" for much that it cannot read, so no page is sent that was not decoded.
	cutting.DecodeCopies = true
	cutting.Target = &sink.Target{Reads: s.profile.Reads, ReadsFloatOverflow: s.profile.ReadsFloatOverflow, Adapt: s.profile.Adapt}
	return plan.Steps(ctx, tickets, plan.Options{
		View:   view.Options{Options: cutting, Pool: s.options.Pool, Cache: s.cache},
		Cursor: q.cursor, Database: s.config.URL.Database, Follow: q.follow, UploadSize: s.uploadSize,
		IsFatal: stopsQueue, IsAbandoned: q.isAbandoned,
		Check: func(ctx context.Context, src *source.Source, database string, novel bool) error {
			return q.retry(ctx, q.connections, "checking "+src.Path+" against the server", func() error { return s.check(ctx, src, database, novel) })
		},
	})
}

// check asks the server only about a file that has something new.
func (s *server) check(ctx context.Context, src *source.Source, database string, novel bool) (err error) {
	var reasons fault.List
	if novel {
		err = s.with(ctx, len(s.conns)-1, func(conn *iotdb.Conn) (err error) {
			reasons, err = s.profile.Check(ctx, conn, src, database)
			return err
		})
	} else {
		reasons, err = s.profile.Check(ctx, nil, src, database)
	}
	if err == nil && len(reasons) > 0 {
		return problemList(reasons[:min(len(reasons), maxReasons)])
	}
	return err
}

// maxReasons is how many reasons to refuse one file are reported.
const maxReasons = 10

func (s *server) send(ctx context.Context, n int, up *plan.Upload) error {
	if s.options.DryRun {
		return nil
	}
	return s.with(ctx, n, func(conn *iotdb.Conn) error {
		return conn.Upload(ctx, up.Unit.TableDatabase(), bytes.NewReader(up.Bytes), int64(len(up.Bytes)), s.throttle)
	})
}

// newLimiter returns nil for a rate of 0.
func newLimiter(bytesPerSecond int64) *rate.Limiter {
	if bytesPerSecond == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(bytesPerSecond), int(min(max(bytesPerSecond/10, 1), 1<<20)))
}

func (s *server) throttle(ctx context.Context, bytes int) error {
	for ; s.limiter != nil && bytes > 0; bytes -= s.limiter.Burst() {
		if err := s.limiter.WaitN(ctx, min(bytes, s.limiter.Burst())); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) count(ctx context.Context, n int, d *plan.Delivery, units []*plan.Unit) (result counted, err error) {
	if s.options.SkipCount || s.options.DryRun {
		return counted{figures: d.Figures}, nil
	}
	counts, figures, err := d.Counts(ctx, units)
	if err != nil {
		return counted{}, cmp.Or(context.Cause(ctx), error(fault.Of(err)))
	}
	result.figures = figures
	err = s.with(ctx, n, func(conn *iotdb.Conn) (err error) {
		result.Counted, err = counts.Check(ctx, conn)
		return err
	})
	return result, err
}
