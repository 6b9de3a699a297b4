package readback

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/plainmerge"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A TTL is a server's rule that hides the points which are older than some age.
type TTL struct {
	// On is what it is set on: a device, a pattern such as root.x.**, or a table.
	On string
	// MS is the age in milliseconds, whatever the server's precision.
	MS int64
}

// noTTL is what a server calls INF.
var noTTL = TTL{MS: math.MaxInt64}

// ttls asks a server for its TTLs when they are first needed, and keeps them.
//
// If the server refuses to tell, there is taken to be none. Hidden points then count as lost, which is
// the safe mistake.
type ttls struct {
	conn *iotdb.Conn
	// tree has the rules by device or pattern, and tables has them by database and table.
	tree   map[string]TTL
	tables map[string]map[string]TTL
}

func newTTLs(conn *iotdb.Conn) *ttls {
	return &ttls{conn: conn, tables: map[string]map[string]TTL{}}
}

// of returns the TTL that holds for a device.
func (t *ttls) of(ctx context.Context, device plainmerge.Name) (TTL, error) {
	if device.Table {
		return t.ofTable(ctx, device.Database, device.ID.Table())
	}
	return t.ofTreeDevice(ctx, device.ID.String())
}

// ofTreeDevice returns the rule on the device itself, or else that on the nearest pattern above it. The
// nearest wins even if it is longer, or INF. A rule on root.x.** does not hold for the device root.x.
func (t *ttls) ofTreeDevice(ctx context.Context, path string) (TTL, error) {
	if t.tree == nil {
		if err := t.askTree(ctx); err != nil {
			return noTTL, err
		}
	}
	rule, found := t.tree[path]
	for !found && path != "" {
		path, _ = treepath.Cut(path)
		rule, found = t.tree[path+".**"]
	}
	if !found {
		return noTTL, nil
	}
	return rule, nil
}

// askTree reads a row for each rule. Before 1.3.3 there is one for each database, whose TTL is a number or null.
func (t *ttls) askTree(ctx context.Context) error {
	t.tree = map[string]TTL{}
	err := t.conn.Query(ctx, iotdb.Tree, "show all ttl", func(h *iotdb.Header, b *iotdb.Block) error {
		if len(b.Columns) < 2 {
			return errColumns
		}
		for row := range b.Rows {
			name, _ := b.Columns[0].At(row)
			age, isSet := b.Columns[1].At(row)
			on := string(name.Bytes)
			rule := parseTTL(on, string(age.Bytes))
			if isSet && h.Types[1] == tsfile.Int64.String() {
				rule = TTL{On: on, MS: age.Bits}
			}
			t.tree[on] = rule
			if strings.EqualFold(h.Names[0], "Database") {
				t.tree[on+".**"] = rule
			}
		}
		return nil
	})
	return unlessRefused(err)
}

// ofTable returns the table's own TTL. That of its database is only what new tables start with.
func (t *ttls) ofTable(ctx context.Context, database, table string) (TTL, error) {
	if database == "" {
		return noTTL, nil
	}
	if t.tables[database] == nil {
		if err := t.askTables(ctx, database); err != nil {
			return noTTL, err
		}
	}
	rule, found := t.tables[database][table]
	if !found {
		return noTTL, nil
	}
	return rule, nil
}

func (t *ttls) askTables(ctx context.Context, database string) error {
	rules := map[string]TTL{}
	t.tables[database] = rules
	database = strings.ToLower(database)
	err := t.conn.EachRow(ctx, iotdb.Table, "show tables from "+iotdb.QuoteName(database), []string{"TableName", "TTL(ms)"}, func(row []string) error {
		rules[row[0]] = parseTTL("table "+database+"."+row[0], row[1])
		return nil
	})
	return unlessRefused(err)
}

// parseTTL reads a number of milliseconds. Anything else is INF.
func parseTTL(on, text string) TTL {
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil || ms < 0 || ms == noTTL.MS {
		return noTTL
	}
	return TTL{On: on, MS: ms}
}

// unlessRefused drops an error that says only that the server will not answer this statement.
func unlessRefused(err error) error {
	_, answered := errors.AsType[*iotdb.StatusError](err)
	if answered && iotdb.Classify(err) == iotdb.Refused {
		return nil
	}
	return err
}
