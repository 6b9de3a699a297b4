package load

import (
	"cmp"
	"context"
	"iter"

	"tsload/internal/cut"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
	"tsload/internal/sink"
	"tsload/internal/source"
	"tsload/internal/view"
)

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
