package readback

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
)

// DeletePoints removes what some measurements of a tree device have within some times, which is that many points.
func DeletePoints(ctx context.Context, conn *iotdb.Conn, device string, measurements []string, times timerange.Range, points int64) error {
	nodes := quoteAll(measurements, treepath.Quote)
	where := " where " + exactCondition("time", times)
	// A server syncs a record for each path to each file, so one wildcard is worth a count.
	const fewPaths = 4
	if len(nodes) > fewPaths {
		all, err := countAll(ctx, conn, "select count(*) from "+iotdb.QuotePath(device)+where)
		switch {
		case err == nil && all == points:
			nodes = []string{"*"}
		case err != nil && !iotdb.AskedTooMuch(err):
			return err
		}
	}
	for some := range slices.Chunk(nodes, columnsPerQuery) {
		var paths []string
		for _, node := range some {
			paths = append(paths, iotdb.QuotePath(device)+"."+node)
		}
		if err := conn.Exec(ctx, iotdb.Tree, "delete from "+strings.Join(paths, ",")+where); err != nil {
			return err
		}
	}
	return nil
}

func countAll(ctx context.Context, conn *iotdb.Conn, sql string) (total int64, err error) {
	err = conn.Query(ctx, iotdb.Tree, sql, func(_ *iotdb.Header, b *iotdb.Block) error {
		for i := range b.Columns {
			n, _ := b.Columns[i].At(0)
			total += n.Bits
		}
		return nil
	})
	return total, err
}

// DeleteRows removes all that a device has within some times.
func DeleteRows(ctx context.Context, conn *iotdb.Conn, name plainmerge.Name, times timerange.Range) error {
	if !name.Table {
		return conn.Exec(ctx, iotdb.Tree, "delete from "+iotdb.QuotePath(name.ID.String())+".* where "+exactCondition("time", times))
	}
	t, err := newCatalog(conn).table(ctx, name.Database, name.ID.Table())
	if err != nil || !t.holds(nil, name.ID) {
		return err
	}
	conditions := []string{exactCondition(t.time, times)}
	for i, tag := range t.tags {
		conditions = append(conditions, tagIs(iotdb.QuoteName(tag), tagOf(name.ID, i)))
	}
	return conn.Exec(ctx, iotdb.Table, "delete from "+t.name+" where "+strings.Join(conditions, " and "))
}

// exactCondition is condition, but never lets in a time too many.
func exactCondition(time string, times timerange.Range) string {
	if times.Start == math.MinInt64 {
		return fmt.Sprintf("%s <= %d", time, times.End)
	}
	return condition(time, times)
}
