package load

import (
	"cmp"
	"context"
	"iter"

	"tsload/internal/catalog"
	"tsload/internal/compat"
	"tsload/internal/cut"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
	"tsload/internal/sink"
	"tsload/internal/view"
)

func (s *server) steps(ctx context.Context, q *queue, tickets []journal.Ticket) iter.Seq2[plan.Step, error] {
	cutting, err := cut.NewOptions(s.settings, s.options.MaxPartitions)
	if err != nil {
		return func(yield func(plan.Step, error) bool) { yield(plan.Step{}, err) }
	}
	// A server answers "success" for much that it cannot read, so no page is sent that was not decoded.
	cutting.DecodeCopies = true
	cutting.Target = &sink.Target{Reads: s.profile.Reads, ReadsOnlyV3: !s.profile.ReadsV4, ReadsFloatOverflow: s.profile.ReadsFloatOverflow, Adapt: s.profile.Adapt}
	ask := func(doing string, call func(*iotdb.Conn) error) error {
		return q.retry(ctx, q.connections, doing, func() error { return s.with(ctx, len(s.conns)-1, call) })
	}
	known := catalog.Options{TagsOf: func(database, table string) (tags []string, err error) {
		err = ask("asking for the tags of "+table, func(conn *iotdb.Conn) (err error) {
			tags, err = s.profile.TagsOf(ctx, conn, database, table)
			return err
		})
		return tags, err
	}}
	return plan.Steps(ctx, tickets, plan.Options{
		View:   view.Options{Options: cutting, Pool: s.options.Pool, Cache: s.cache, Known: known},
		Cursor: q.cursor, Database: s.config.URL.Database, Follow: q.follow, UploadSize: s.uploadSize,
		IsFatal: stopsQueue, IsAbandoned: q.isAbandoned,
		Check: func(ctx context.Context, in compat.Input) (err error) {
			var reasons fault.List
			if in.Planned.IsNovel() {
				err = ask("checking "+in.Path+" against the server", func(conn *iotdb.Conn) (err error) {
					reasons, err = s.profile.Check(ctx, conn, in)
					return err
				})
			} else {
				reasons, err = s.profile.Check(ctx, nil, in)
			}
			if err == nil && len(reasons) > 0 {
				return problemList(reasons)
			}
			return err
		},
		Prepare: func(context.Context, []*view.File) error { return nil },
	})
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
