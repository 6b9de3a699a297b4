package schema

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/iotdb"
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
	names, err := firstColumn(ctx, conn, create.Dialect, "show databases")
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

// An attributesStep sets attribute values. Only an INSERT makes a device, so each device gets a
// placeholder row, with no values, which is then deleted.
type attributesStep struct {
	table *Table
	// columns are the table's tags and attributes, and a field to leave null.
	columns []string
	devices []TableDevice
}

func (s attributesStep) statements() []Statement {
	return []Statement{insertPlaceholdersSQL(s.table, s.columns, s.devices), deletePlaceholdersSQL(s.table)}
}

func (s attributesStep) apply(ctx context.Context, conn *iotdb.Conn) error {
	// An interrupt waits for the deletion, and an insert that fails may have written some rows.
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	insertErr := insertPlaceholdersSQL(s.table, s.columns, s.devices).apply(ctx, conn)
	deleteErr := deletePlaceholdersSQL(s.table).apply(ctx, conn)
	return cmp.Or(insertErr, deleteErr)
}
