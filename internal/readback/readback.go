// Package readback compares what a server returns with what files hold: quickly by counts, or point
// by point.
package readback

import (
	"context"
	"fmt"
	"math"
	"slices"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

const problemsOfEachKind = 20

// A span is the times from first to last, both included.
type span struct{ first, last int64 }

var noTime = span{math.MaxInt64, math.MinInt64}

func spanOf(s tsfile.Statistics) span {
	if s.Count == 0 {
		return noTime
	}
	return span{s.Start, s.End}
}

func (s span) empty() bool           { return s.first > s.last }
func (s span) union(other span) span { return span{min(s.first, other.first), max(s.last, other.last)} }
func (s span) overlap(other span) span {
	return span{max(s.first, other.first), min(s.last, other.last)}
}
func (s span) length() float64 { return float64(s.last) - float64(s.first) + 1 }

func (s span) selection() tsfile.Selection { return tsfile.Selection{From: s.first, To: s.last} }

// condition is the span in SQL. It leaves out a bound at the end of int64, which servers do not parse.
func (s span) condition(time string) string {
	upper := fmt.Sprintf("%s <= %d", time, s.last)
	if s.first == math.MinInt64 {
		return fmt.Sprintf("%s <= %d", time, max(s.last, s.first+1))
	}
	return fmt.Sprintf("%s >= %d and %s", time, s.first, upper)
}

// extent returns the times of a device. It goes by the chunks, as reading does.
func extent(d *tsfile.Device) span {
	all := noTime
	for i := range d.Series {
		for k := range d.Series[i].Chunks {
			all = all.union(spanOf(d.Series[i].Chunks[k].Stats))
		}
	}
	return all
}

// A table is a server's table.
type table struct {
	name   string // quoted, with its database
	time   string // quoted
	tags   []string
	fields map[string]bool
}

// A catalog asks the server about each table once.
type catalog struct {
	conn   *iotdb.Conn
	names  map[string]map[string]bool
	tables map[[2]string]*table
}

func newCatalog(conn *iotdb.Conn) *catalog {
	return &catalog{conn: conn, names: map[string]map[string]bool{}, tables: map[[2]string]*table{}}
}

// table returns nil if the server has no such table.
func (c *catalog) table(ctx context.Context, database, name string) (_ *table, err error) {
	if c.names[database] == nil {
		if c.names[database], err = c.conn.Tables(ctx, database); err != nil {
			return nil, err
		}
	}
	key := [2]string{database, name}
	if t := c.tables[key]; t != nil || !c.names[database][name] {
		return t, nil
	}
	columns, err := c.conn.Columns(ctx, database, name)
	if err != nil {
		return nil, err
	}
	t := &table{name: iotdb.QuoteTable(database, name), fields: map[string]bool{}}
	for _, column := range columns {
		switch column.Category {
		case tsfile.Time.String():
			t.time = iotdb.QuoteName(column.Name)
		case tsfile.Tag.String():
			t.tags = append(t.tags, column.Name)
		case tsfile.Field.String():
			t.fields[column.Name] = true
		}
	}
	c.tables[key] = t
	return t, nil
}

// holds reports whether a device's tags mean in this table what they mean in the file's schema.
func (t *table) holds(schema *tsfile.TableSchema, id tsfile.DeviceID) bool {
	if t == nil || schema == nil {
		return false
	}
	var tags []string
	for _, column := range schema.Columns {
		if column.Category == tsfile.Tag {
			tags = append(tags, column.Name)
		}
	}
	n := len(id.Segments()) - 1
	return n <= len(tags) && n <= len(t.tags) && slices.Equal(tags[:n], t.tags[:n])
}

// tagOf returns the value of a device's tag, or nil for null.
func tagOf(id tsfile.DeviceID, tag int) *string {
	if segments := id.Segments(); tag+1 < len(segments) {
		return segments[tag+1]
	}
	return nil
}

func quoteAll(names []string, quote func(string) string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return quoted
}
