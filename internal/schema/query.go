package schema

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// A row is one row of a result. It remembers the first cell that could not be read, which fails the query.
type row struct {
	header *iotdb.Header
	block  *iotdb.Block
	at     int
	err    error
}

// query passes each row of a statement's result to visit, which must not use the connection.
func query(ctx context.Context, conn *iotdb.Conn, dialect iotdb.Dialect, statement string, visit func(*row)) error {
	return conn.Query(ctx, dialect, statement, func(header *iotdb.Header, block *iotdb.Block) error {
		r := row{header: header, block: block}
		for ; r.at < block.Rows && r.err == nil; r.at++ {
			visit(&r)
		}
		if r.err == nil {
			return nil
		}
		return fault.New(fault.Unsupported, "", "%s answered %q with %v", conn.Host(), statement, r.err).
			Advise("tsload cannot read this server's schema; please report it with the server's version")
	})
}

// firstColumn returns the first cell of each row of a result, sorted.
func firstColumn(ctx context.Context, conn *iotdb.Conn, dialect iotdb.Dialect, statement string) (cells []string, err error) {
	err = query(ctx, conn, dialect, statement, func(r *row) { cells = append(cells, r.text(r.header.Names[0])) })
	slices.Sort(cells)
	return cells, err
}

func (r *row) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// has reports whether the result has a column, which may depend on the server's version.
func (r *row) has(column string) bool { return slices.Contains(r.header.Names, column) }

// cell returns a value, or false if it is null.
func (r *row) cell(column string) (tsfile.Value, bool) {
	at := slices.Index(r.header.Names, column)
	if at < 0 {
		r.fail("no column %s", column)
		return tsfile.Value{}, false
	}
	return r.block.Columns[at].At(r.at)
}

// text returns "" for null.
func (r *row) text(column string) string {
	value, _ := r.cell(column)
	return string(value.Bytes)
}

// optionalText returns "" if the result lacks the column.
func (r *row) optionalText(column string) string {
	if !r.has(column) {
		return ""
	}
	return r.text(column)
}

// optionalNumber returns 0 if the result lacks the column.
func (r *row) optionalNumber(column string) int64 {
	if !r.has(column) {
		return 0
	}
	value, _ := r.cell(column)
	return value.Bits
}

// ttl reads a column that is text, or before 1.3.3 a number that is null for no limit.
func (r *row) ttl(column string) TTL {
	value, present := r.cell(column)
	text := string(value.Bytes)
	switch {
	case !present || text == "INF":
		return Forever
	case value.Bytes == nil:
		return TTL(value.Bits)
	}
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		r.fail("the TTL %q", text)
	}
	return TTL(ms)
}

// format reads the columns that SHOW TIMESERIES and SHOW NODES share.
func (r *row) format() Series {
	return Series{
		Type:        named(r, "DataType", dataTypes),
		Encoding:    named(r, "Encoding", encodings),
		Compression: named(r, "Compression", compressions),
	}
}

var (
	dataTypes    = byName[tsfile.DataType]()
	categories   = byName[tsfile.Category]()
	encodings    = byName[encoding.Encoding]()
	compressions = byName[compression.Method]()
)

// byName inverts the String method of a type whose ids fit in a byte.
func byName[T interface {
	~uint8 | ~int32
	String() string
}]() map[string]T {
	ids := map[string]T{}
	for id := range 256 {
		ids[T(id).String()] = T(id)
	}
	return ids
}

// named reads a column that holds the name of one of some ids.
func named[T any](r *row, column string, ids map[string]T) T {
	name := r.text(column)
	id, known := ids[name]
	if !known {
		r.fail("the unknown %s %q", column, name)
	}
	return id
}
