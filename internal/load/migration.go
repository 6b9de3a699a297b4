package load

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/compat"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/load/plan"
	"tsload/internal/partition"
	"tsload/internal/schema"
	"tsload/internal/shape"
	"tsload/internal/view"
)

// A migration is a server as the destination of one run's dataset. It sees that the server can take the
// data, and gives it the schema before the first upload.
type migration struct {
	*server
	run   *run
	queue *queue
	// encodings is shared by the connections. It is nil for most servers.
	encodings *compat.EncodingWatch

	// The rest is for the queue's prefetcher, and starts anew with each cluster that answers.

	target plan.Target
	// old is the server of --schema-from in the target's names, until its schema has been copied. A later batch of a run that follows
	// its folder may have series that are newer.
	old *oldServer
	// liveView has what has been checked of a running server's files since its last review.
	liveView *view.View
	// databases has those named by folders that have been dealt with.
	databases map[string]bool
	// places has those for which the privileges have been checked.
	places         map[place]bool
	warnedOfDigits bool
	// made counts what was made, or in a dry run would be.
	made schema.Summary
}

// ask runs a call on the prefetcher's connection, with retries.
func (m *migration) ask(ctx context.Context, doing string, call func(*iotdb.Conn) error) error {
	return m.queue.retry(ctx, m.queue.connections, doing, func() error { return m.with(ctx, len(m.conns)-1, call) })
}

// connect also finds what stands in the way of the whole load, while the files are still being read.
func (m *migration) connect(ctx context.Context) (cluster string, err error) {
	cluster, err = m.server.connect(ctx)
	if err != nil {
		return "", err
	}
	m.target = plan.Target{Shape: m.run.shape.To(m.settings.Precision), Database: m.config.URL.Database}
	m.databases = map[string]bool{}
	m.places = map[place]bool{}
	m.liveView = nil
	m.encodings = m.profile.WatchEncodings()
	if err := cmp.Or(m.checkLayout(cluster), m.compareSettings()); err != nil {
		return "", fatalError{err}
	}
	if m.options.Mirror && !m.profile.KeepsRewrites {
		m.run.warn(fault.New(fault.Incompatible, m.queue.name, "if a deletion meets a compaction, IoTDB %s can later lose points that are written at the deleted times", m.about.Version).
			Advise("turn its compactions off until the cut-over, or migrate to 2.0.4 or later"))
	}
	old := m.run.old
	if old == nil {
		return cluster, nil
	}
	if cluster != "" && cluster == old.ClusterID {
		return "", fatalError{fault.New(fault.BadUsage, m.queue.name, "--schema-from and --to name the same cluster").
			Advise("name the old server with --schema-from, and the new one with --to")}
	}
	m.old, err = old.reshaped(m.target)
	if err != nil {
		return "", fatalError{err}
	}
	return cluster, m.with(ctx, len(m.conns)-1, func(conn *iotdb.Conn) error {
		_, err := m.compareSchema(ctx, conn, m.old.schema)
		return err
	})
}

func (m *migration) shape() *shape.Shape { return m.target.Shape }

// send also warns of an upload that the server may damage later.
func (m *migration) send(ctx context.Context, n int, up *plan.Upload) error {
	err := m.server.send(ctx, n, up)
	if err != nil || m.encodings == nil {
		return err
	}
	return m.with(ctx, n, func(conn *iotdb.Conn) error {
		warning, err := m.encodings.Check(ctx, conn, up.Bytes)
		if warning != nil {
			warning.File = m.queue.name
			m.run.warn(warning)
		}
		return err
	})
}

// compareSettings holds the old server's against the destination's.
func (m *migration) compareSettings() error {
	old, here := m.run.oldSettings, m.settings
	rescales := m.options.Shape.SourcePrecision != ""
	m.profile.PrecisionIsKnown = rescales || old.Precision != "" || m.options.Given.Precision != ""
	if !rescales && old.Precision != "" && old.Precision != here.Precision {
		return fault.New(fault.Precision, old.File, "the old server counts time in %s, and %s in %s", old.Precision, m.queue.name, here.Precision).
			Advise("rescale the times with --source-precision %[1]s, or set timestamp_precision=%[1]s on the new server, which takes it only at its first start", old.Precision)
	}
	if err := CheckDates(m.run.shape, m.queue.name, here.Precision); err != nil {
		return err
	}
	there := partition.Settings{IntervalMS: *cmp.Or(old.IntervalMS, &here.IntervalMS), OriginMS: *cmp.Or(old.OriginMS, &here.OriginMS), Precision: here.Precision}
	if there != here {
		m.run.warn(fault.New(fault.NotCarried, old.File, "the old server has %v, and %s has %v", there, m.queue.name, here).
			Advise("the data is cut to fit, and queries return the same; to keep the old partitions, set them on the new server before its first start"))
	}
	return nil
}

// compareSchema fails for good if the server has anything that contradicts the schema.
func (m *migration) compareSchema(ctx context.Context, conn *iotdb.Conn, want *schema.Schema) (*schema.Changes, error) {
	compare := schema.Compare
	if m.run.division != nil {
		compare = compareInRace
	}
	changes, err := compare(ctx, conn, want)
	if err != nil || len(changes.Conflicts) == 0 {
		return changes, err
	}
	conflicts := fault.Tally{Keep: maxConflicts}
	conflicts.Add(changes.Conflicts...)
	m.run.note(fault.Findings{Problems: conflicts.Faults()})
	return nil, fatalError{fault.New(fault.Schema, m.queue.name, "its schema conflicts with the old server's, so nothing was changed or sent").
		Advise("resolve the conflicts above, and run the same command again")}
}

const maxConflicts = 1000

// applySchema makes what the server lacks of a schema, except in a dry run.
func (m *migration) applySchema(ctx context.Context, conn *iotdb.Conn, want *schema.Schema) error {
	changes, err := m.compareSchema(ctx, conn, want)
	if err != nil {
		return err
	}
	m.run.note(fault.Findings{Warnings: changes.Warnings})
	switch {
	case m.options.DryRun:
	case m.run.division != nil:
		err = m.applyInRace(ctx, conn, want, changes)
	default:
		err = changes.Apply(ctx, conn)
	}
	if err != nil {
		return err
	}
	m.made.Databases += changes.Summary.Databases
	m.made.Templates += changes.Summary.Templates
	m.made.Series += changes.Summary.Series
	m.made.Tables += changes.Summary.Tables
	m.made.AttributeRows += changes.Summary.AttributeRows
	m.made.TTLs += changes.Summary.TTLs
	return nil
}

// prepare comes between the checks of a batch's files and their first upload.
func (m *migration) prepare(ctx context.Context, files []*plan.File, newDatabases []schema.Database) error {
	// Files that are yet to come, or that are other shards', may have tables.
	if !m.options.Follow && len(m.run.outsiders) == 0 {
		m.warnOfUnusedDatabase(files)
	}
	if err := m.checkPrivileges(ctx, files); err != nil {
		return err
	}
	if m.old == nil {
		return m.createDatabases(ctx, m.withoutUnselected(newDatabases, files))
	}
	err := m.ask(ctx, "copying the schema", func(conn *iotdb.Conn) error { return m.applySchema(ctx, conn, m.old.schema) })
	m.old = nil
	return err
}

func (m *migration) warnOfUnusedDatabase(files []*plan.File) {
	hasTables := func(f *plan.File) bool { return len(f.View.Tables) > 0 }
	if m.config.URL.Database != "" && !slices.ContainsFunc(files, hasTables) {
		m.run.warn(m.config.URL.UnusedDatabase())
	}
}
