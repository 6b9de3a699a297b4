package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/time/rate"

	"tsload/internal/compat"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/readback"
	"tsload/internal/source"
	"tsload/internal/split"
)

// A server is a real destination.
type server struct {
	config  iotdb.Config
	options *Options
	// stepSize is how much of a source is cut at a time.
	stepSize int64
	limiter  *rate.Limiter
	calls    []call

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
	if s.conns[n], err = iotdb.Dial(ctx, s.config, int(s.dials.Add(1)-1)); err != nil {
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
		if s.conns[n] = nil; conn != nil {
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
	if s.settings, err = s.options.Given.agreeWith(s.about, s.config.URL.String()); err != nil {
		return "", fatalError{err}
	}
	s.profile = compat.For(s.about)
	return s.about.ClusterID, nil
}

// Given are the partition settings that the user stated, if any.
type Given struct {
	IntervalMS, OriginMS *int64
	Precision            partition.Precision
}

// agreeWith returns the server's settings, with the given ones for those it would not tell.
func (g Given) agreeWith(about iotdb.Server, url string) (partition.Settings, error) {
	contradiction := func(flag string, given, actual any) (partition.Settings, error) {
		return partition.Settings{}, fault.New(fault.BadUsage, url, "--%s is %v, but the server has %v", flag, given, actual).
			Advise("leave the flag out; if the files' timestamps are in another unit than the server's, they cannot be loaded there")
	}
	differ := func(a, b *int64) bool { return a != nil && b != nil && *a != *b }
	switch {
	case g.Precision != "" && g.Precision != about.Precision:
		return contradiction("precision", g.Precision, about.Precision)
	case differ(g.IntervalMS, about.IntervalMS):
		return contradiction("interval", partition.FormatInterval(*g.IntervalMS), partition.FormatInterval(*about.IntervalMS))
	case differ(g.OriginMS, about.OriginMS):
		return contradiction("origin", *g.OriginMS, *about.OriginMS)
	case g.IntervalMS == nil && about.IntervalMS == nil:
		return partition.Settings{}, fault.New(fault.BadUsage, url, "this user may not ask the server for its partition interval").
			Advise("give its time_partition_interval with --interval, and its time_partition_origin, if not 0, with --origin")
	}
	return partition.Settings{
		IntervalMS: *cmp.Or(about.IntervalMS, g.IntervalMS), OriginMS: *cmp.Or(about.OriginMS, g.OriginMS, new(int64)), Precision: about.Precision,
	}, nil
}

// DatabaseFor returns the database of a file's tables, or "" if nothing names one.
func DatabaseFor(url iotdb.URL, origin *manifest.Origin) string {
	if url.Database == "" && origin != nil && !strings.HasPrefix(origin.Database, "root.") {
		return origin.Database
	}
	return url.Database
}

func (s *server) open(ctx context.Context, d *delivery) (parcelReader, error) {
	d.database = DatabaseFor(s.config.URL, d.Origin)
	src, err := readEntry(ctx, d.Entry)
	if err != nil {
		d.footprint.empty = fault.Of(err).Code == fault.NotTsFile
		return nil, err
	}
	reader, err := s.prepare(ctx, d, src)
	if err != nil {
		src.Close()
		return nil, err
	}
	return reader, nil
}

func (s *server) prepare(ctx context.Context, d *delivery, src *source.Source) (_ *fileReader, err error) {
	if d.footprint, err = footprintOf(src, d.database); err != nil {
		return nil, fault.Of(err)
	}
	var reasons fault.List
	err = s.with(ctx, len(s.conns)-1, func(conn *iotdb.Conn) (err error) {
		reasons, err = s.profile.Check(ctx, conn, src, d.database)
		return err
	})
	if err = refuseUnless(fault.Findings{Problems: reasons}, err); err != nil {
		return nil, err
	}
	reader, err := newFileReader(ctx, d, src, split.ParcelOptions{
		Settings: s.settings, MaxPartitions: s.options.MaxPartitions, Limit: s.stepSize, Pool: s.options.Pool,
		Target: split.Target{Reads: s.profile.Reads, ReadsFloatOverflow: s.profile.ReadsFloatOverflow, Adapt: s.profile.Adapt},
	})
	if _, known := errors.AsType[*fault.Error](err); err != nil && !known {
		return nil, fault.Of(err)
	}
	return reader, err
}

func (s *server) send(ctx context.Context, n int, p *parcel) error {
	if s.options.DryRun {
		return nil
	}
	data, done, err := p.data()
	if err != nil {
		return err
	}
	defer done()
	return s.with(ctx, n, func(conn *iotdb.Conn) error { return conn.Upload(ctx, p.lane.database, data, p.size, s.throttle) })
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

func (s *server) confirm(ctx context.Context, n int, d *delivery) error {
	if s.options.SkipCount || s.options.DryRun {
		return nil
	}
	src, err := readEntry(ctx, d.Entry)
	if err != nil {
		return err
	}
	defer src.Close()
	var missing fault.List
	err = s.with(ctx, n, func(conn *iotdb.Conn) (err error) {
		d.outcome.pointsChecked, missing, err = readback.Counts(ctx, conn, src, DatabaseFor(s.config.URL, d.Origin))
		return err
	})
	for _, e := range missing {
		e.Advice = fmt.Sprintf("if the points were not deleted on purpose, or by a TTL, send the file again with --replay-from %d", d.Seq)
	}
	return refuseUnless(fault.Findings{Problems: missing}, err)
}
