package schema

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"tsload/internal/iotdb"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A step is one change to a server. It can be written as SQL, or applied, which for many series takes
// one call in place of a statement for each.
type step interface {
	statements() []Statement
	apply(context.Context, *iotdb.Conn) error
}

// batchSize is the most series or devices in a step.
const batchSize = 2000

// A Statement is one statement of SQL.
type Statement struct {
	Dialect iotdb.Dialect `json:"dialect"`
	SQL     string        `json:"sql"`
}

func treeSQL(sql string) Statement  { return Statement{Dialect: iotdb.Tree, SQL: sql} }
func tableSQL(sql string) Statement { return Statement{Dialect: iotdb.Table, SQL: sql} }

func (s Statement) statements() []Statement { return []Statement{s} }

func (s Statement) apply(ctx context.Context, conn *iotdb.Conn) error {
	return conn.Exec(ctx, s.Dialect, s.SQL)
}

// A databaseStep creates a database.
type databaseStep Database

func (d databaseStep) statements() []Statement { return []Statement{createDatabaseSQL(Database(d))} }

// apply passes over a refusal if the database is there after it, as another run may have made it.
func (d databaseStep) apply(ctx context.Context, conn *iotdb.Conn) error {
	create := createDatabaseSQL(Database(d))
	refusal := create.apply(ctx, conn)
	if !isRefusal(refusal) {
		return refusal
	}
	names, err := conn.Databases(ctx, create.Dialect)
	if err != nil || slices.Contains(names, d.Name) {
		return err
	}
	return refusal
}

// A seriesStep creates series that are not aligned.
type seriesStep []iotdb.NewSeries

func (s seriesStep) statements() (list []Statement) {
	created, upserts := deferSharedKeys(s)
	for _, series := range created {
		list = append(list, createSeriesSQL(series))
	}
	return append(list, upserts...)
}

func (s seriesStep) apply(ctx context.Context, conn *iotdb.Conn) error {
	return conn.CreateSeries(ctx, s)
}

// An alignedStep creates series of one aligned device.
type alignedStep []iotdb.NewSeries

func (s alignedStep) statements() (list []Statement) {
	created, upserts := deferSharedKeys(s)
	if whole := createAlignedSQL(created); fitsCLI(whole.SQL) {
		return append([]Statement{whole}, upserts...)
	}
	// Then a script need leave out only the series that break the CLI.
	for series := range slices.Chunk(created, 1) {
		list = append(list, createAlignedSQL(series))
	}
	return append(list, upserts...)
}

// deferSharedKeys moves a series' attributes to an ALTER if one has the key of a tag, which CREATE refuses.
func deferSharedKeys(series []iotdb.NewSeries) (created []iotdb.NewSeries, upserts []Statement) {
	for _, s := range series {
		isTag := func(key string) bool {
			_, found := s.Tags[key]
			return found
		}
		if slices.ContainsFunc(sortedKeys(s.Attributes), isTag) {
			upsert, _ := upsertSQL(s.Device+"."+s.Name, Series{Attributes: s.Attributes})
			upserts = append(upserts, upsert)
			s.Attributes = nil
		}
		created = append(created, s)
	}
	return created, upserts
}

func (s alignedStep) apply(ctx context.Context, conn *iotdb.Conn) error {
	return conn.CreateAlignedSeries(ctx, s)
}

// An activationStep activates templates on devices.
type activationStep []string

func (s activationStep) statements() (list []Statement) {
	for _, device := range s {
		list = append(list, treeSQL("create timeseries using device template on "+iotdb.QuotePath(device)))
	}
	return list
}

func (s activationStep) apply(ctx context.Context, conn *iotdb.Conn) error {
	return conn.ActivateTemplates(ctx, s)
}

// A parallelStep is steps that do not depend on each other, and that a server has no one call for.
type parallelStep []step

const (
	maxConnections = 8
	// stepsPerConnection is how many steps repay a login.
	stepsPerConnection = 50
)

func (p parallelStep) statements() (list []Statement) {
	for _, s := range p {
		list = append(list, s.statements()...)
	}
	return list
}

// apply lets the steps in hand end after an error, as cancelling one would break the caller's connection.
func (p parallelStep) apply(ctx context.Context, conn *iotdb.Conn) error {
	var taken atomic.Int64
	group, failed := errgroup.WithContext(ctx)
	work := func(conn *iotdb.Conn) error {
		for failed.Err() == nil {
			next := int(taken.Add(1)) - 1
			if next >= len(p) {
				return nil
			}
			if err := p[next].apply(ctx, conn); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
	for range min(maxConnections, len(p)/stepsPerConnection) - 1 {
		another, err := conn.Another(ctx)
		if err != nil {
			slog.Debug("going on with fewer connections", "host", conn.Host(), "error", err)
			break
		}
		defer another.Close()
		group.Go(func() error { return work(another) })
	}
	group.Go(func() error { return work(conn) })
	return group.Wait()
}

// An attributesStep sets attribute values. Only an insert makes a device, so each device gets a
// placeholder row, with no field, which is then deleted.
type attributesStep struct {
	table *Table
	// columns are the table's tags and attributes, and a field to leave null.
	columns []Column
	devices []TableDevice
}

// deletionGrace is how long an interrupt waits, so as not to leave placeholders behind.
const deletionGrace = 30 * time.Second

func (s attributesStep) statements() []Statement {
	return []Statement{insertPlaceholdersSQL(s.table, s.columns, s.devices), deletePlaceholdersSQL(s.table)}
}

func (s attributesStep) apply(ctx context.Context, conn *iotdb.Conn) error {
	// No row is written unless it can be deleted, which takes another privilege.
	deletion := deletePlaceholdersSQL(s.table)
	if err := deletion.apply(ctx, conn); err != nil {
		return err
	}
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(deletionGrace, cancel) })
	defer stop()

	// An insert that fails may have written some rows.
	insertErr := s.insert(patient, conn)
	deleteErr := deletion.apply(patient, conn)
	return cmp.Or(insertErr, deleteErr)
}

// insert sends a tablet, which is much faster, unless a name is one that only SQL is sure to carry.
func (s attributesStep) insert(ctx context.Context, conn *iotdb.Conn) error {
	rows := iotdb.TextRows{Database: s.table.Database, Table: s.table.Name, Time: placeholderInstant}
	hasOddName := treepath.NeedsQuotes(s.table.Name)
	for _, column := range s.columns {
		rows.Columns = append(rows.Columns, tsfile.ColumnSchema{Name: column.Name, Type: column.Type, Category: column.Category})
		hasOddName = hasOddName || treepath.NeedsQuotes(column.Name)
	}
	if hasOddName {
		return insertPlaceholdersSQL(s.table, s.columns, s.devices).apply(ctx, conn)
	}
	for _, device := range s.devices {
		rows.Rows = append(rows.Rows, device)
	}
	return conn.InsertTexts(ctx, rows)
}
