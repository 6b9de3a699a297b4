package load

import (
	"context"
	"iter"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/live"
	"tsload/internal/load/plan"
	"tsload/internal/plainmerge"
	"tsload/internal/readback"
	"tsload/internal/receipt"
	"tsload/internal/timerange"
)

// liveSteps is steps for a batch of a running server.
func (m *migration) liveSteps(ctx context.Context, q *queue, batch live.Batch) iter.Seq2[plan.Step, error] {
	return func(yield func(plan.Step, error) bool) {
		if !yield(plan.Step{Reading: "the source's files and log"}, nil) {
			return
		}
		groups, o, err := m.planLive(ctx, batch)
		if err != nil {
			yield(plan.Step{}, err)
			return
		}
		// A review may follow a dropped series, whose name can since have another type.
		if batch.IsReview() || m.liveView == nil {
			m.liveView = plan.NewView(o)
		}
		o.IsAbandoned = q.isAbandoned
		plan.GroupSteps(ctx, groups, m.liveView, o)(yield)
		// The old server's schema is out of date from now on.
		if o.View.Known.Old != nil {
			m.liveView = nil
		}
	}
}

func (m *migration) planLive(ctx context.Context, batch live.Batch) (groups []*plan.Group, o plan.Options, err error) {
	groups, err = batch.Groups(ctx, func(database string) receipt.Destination {
		return mirror{m, strings.ToLower(m.target.TableDatabase(database))}
	})
	if err != nil {
		return nil, o, err
	}
	// The schema must be no older than the files.
	if m.old != nil && len(groups) > 0 {
		old, err := readOldServer(ctx, *m.options.SchemaFrom)
		if err != nil {
			return nil, o, err
		}
		m.old, err = old.reshaped(m.target)
		if err != nil {
			return nil, o, err
		}
	}
	var files []*journal.Entry
	for _, g := range groups {
		files = append(files, g.Files...)
	}
	o, err = m.planOptions(ctx, files)
	return groups, o, err
}

// A mirror is a server as the destination of a book of receipts.
type mirror struct {
	*migration
	// database has the book's tables.
	database string
}

func (m mirror) nameOf(d receipt.Device) plainmerge.Name {
	if !d.Table {
		return plainmerge.Name{ID: d.ID}
	}
	return plainmerge.Name{Table: true, Database: m.database, ID: d.ID}
}

// call counts as progress, since a review can make thousands before it sends anything.
func (m mirror) call(ctx context.Context, doing string, call func(*iotdb.Conn) error) error {
	err := m.ask(ctx, doing, call)
	if err == nil {
		m.queue.gauges.lastSettled.Store(m.queue.gauges.now())
	}
	return err
}

func (m mirror) Read(ctx context.Context, d receipt.Device, measurements []string, times timerange.Range, visit receipt.Visitor) error {
	return m.call(ctx, "reading "+d.ID.String(), func(conn *iotdb.Conn) error {
		return readback.ReadDevice(ctx, conn, m.nameOf(d), measurements, times, visit)
	})
}

func (m mirror) TakesRowsAgain() bool { return m.profile.TakesRowsAgain }

func (m mirror) AlignedColumns(ctx context.Context, d receipt.Device) (columns []string, err error) {
	err = m.call(ctx, "listing the series of "+d.ID.String(), func(conn *iotdb.Conn) (err error) {
		columns, err = readback.AlignedColumns(ctx, conn, d.ID.String())
		return err
	})
	return columns, err
}

func (m mirror) Delete(ctx context.Context, d receipt.Device, measurements []string, times timerange.Range, points int64) error {
	return m.call(ctx, "deleting from "+d.ID.String(), func(conn *iotdb.Conn) error {
		if measurements == nil {
			return readback.DeleteRows(ctx, conn, m.nameOf(d), times)
		}
		return readback.DeletePoints(ctx, conn, d.ID.String(), measurements, times, points)
	})
}
