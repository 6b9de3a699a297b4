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
	"tsload/internal/schema"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

func (m *migration) steps(ctx context.Context, q *queue, tickets []journal.Ticket) iter.Seq2[plan.Step, error] {
	return func(yield func(plan.Step, error) bool) {
		files := make([]*journal.Entry, len(tickets))
		for i, t := range tickets {
			files[i] = t.Entry
		}
		o, err := m.planOptions(ctx, files)
		if err != nil {
			yield(plan.Step{}, err)
			return
		}
		o.Cursor, o.IsAbandoned = q.cursor, q.isAbandoned
		o.Share, o.Outsiders = m.run.division.Share(), m.run.outsiders
		plan.Steps(ctx, tickets, o)(yield)
	}
}

func (m *migration) planOptions(ctx context.Context, files []*journal.Entry) (plan.Options, error) {
	cutting, err := cut.NewOptions(m.settings, m.options.MaxPartitions)
	if err != nil {
		return plan.Options{}, err
	}
	// A server answers "success" for much that it cannot read, so no page is sent that was not decoded.
	cutting.DecodeCopies = true
	cutting.Target = m.profile.Target()

	known := catalog.Options{AtDestination: func(database, table string) ([]tsfile.ColumnSchema, error) {
		return m.columnsOf(ctx, database, table)
	}}
	var newDatabases []schema.Database
	if m.old != nil {
		known.Old = m.old
	} else {
		newDatabases, err = m.planDatabases(ctx, files)
	}
	m.profile.NewDatabases = nil
	for _, d := range newDatabases {
		if d.IsTree() {
			m.profile.NewDatabases = append(m.profile.NewDatabases, d.Name)
		}
	}
	return plan.Options{
		View:   view.Options{Options: cutting, Pool: m.options.Pool, Cache: m.cache, Known: known},
		Target: m.target, Follow: m.options.Follow, UploadSize: m.uploadSize, IsFatal: stopsQueue, Check: m.check,
		Prepare: func(ctx context.Context, files []*plan.File) error { return m.prepare(ctx, files, newDatabases) },
	}, err
}

func (m *migration) columnsOf(ctx context.Context, database, table string) (columns []tsfile.ColumnSchema, err error) {
	err = m.ask(ctx, "asking for the columns of "+table, func(conn *iotdb.Conn) (err error) {
		columns, err = m.profile.ColumnsOf(ctx, conn, database, table)
		return err
	})
	return columns, err
}

// check asks the server only about a file that has something new. Nor does it while there is an old
// server's schema, since the file must fit that, and so must the server.
func (m *migration) check(ctx context.Context, in compat.Input) (err error) {
	var reasons fault.List
	if in.Planned.IsNovel() && m.old == nil {
		err = m.ask(ctx, "checking "+in.Path+" against the server", func(conn *iotdb.Conn) (err error) {
			reasons, err = m.profile.Check(ctx, conn, in)
			return err
		})
	} else {
		reasons, err = m.profile.Check(ctx, nil, in)
	}
	if err == nil && len(reasons) > 0 {
		return problemList(reasons)
	}
	if err == nil && in.Planned.IsNovel() && !m.warnedOfDigits {
		m.warnOfDigits(in)
	}
	return err
}

func (m *migration) warnOfDigits(in compat.Input) {
	warning := compat.DigitsWarning(in.File)
	if warning != nil {
		m.warnedOfDigits = true
		m.run.warn(warning)
	}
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
