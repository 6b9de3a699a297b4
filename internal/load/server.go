package load

import (
	"bytes"
	"context"
	"sync/atomic"

	"golang.org/x/time/rate"

	"tsload/internal/compat"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/load/plan"
	"tsload/internal/partition"
	"tsload/internal/source"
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

func (s *server) health(ctx context.Context, n int) (health iotdb.Health, err error) {
	err = s.with(ctx, n, func(conn *iotdb.Conn) (err error) {
		health, err = conn.Health(ctx)
		return err
	})
	return health, err
}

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
