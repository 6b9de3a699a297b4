package iotdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tsload/internal/iotdb/wire"
)

// A Dialect is one of IoTDB's two kinds of SQL. A 1.3 server has only Tree.
type Dialect string

// The dialects.
const (
	Tree  Dialect = "tree"
	Table Dialect = "table"
)

// fetchSize is the rows asked for in one call. Servers also bound a reply's bytes.
const fetchSize = int32(10_000)

// queryLimitMS replaces a server's limit of a minute for a whole query, which counts the time that the
// client takes over the result. LoadTimeout limits each call instead.
const queryLimitMS = int64(7 * 24 * 60 * 60 * 1000)

// A Header describes the columns of a result, in the order of the statement. The time of a tree
// query is not among them.
type Header struct {
	Names []string
	// Types are as tsfile.DataType prints them.
	Types []string
}

// Exec runs a statement that has no result.
func (c *Conn) Exec(ctx context.Context, dialect Dialect, statement string) error {
	return c.Query(ctx, dialect, statement, func(*Header, *Block) error { return nil })
}

// Query runs a statement and passes each block of its result to visit, which may keep it but must
// not use the Conn.
//
//	TSExecuteStatementReq{1: session, 2: SQL, 3: statement id, 4: fetch size, 5: time-out in ms}
//	TSExecuteStatementResp{1: status, 2: query id, 3: names, 6: types, 9 and 17: order, 13: blocks, 14: more}
//	TSFetchResultsReq{1: session, 2: SQL, 3: fetch size, 4: query id, 5: aligned, 6: time-out, 7: statement id}
//	TSFetchResultsResp{1: status, 2: has rows, 6: blocks, 7: more}
func (c *Conn) Query(ctx context.Context, dialect Dialect, statement string, visit func(*Header, *Block) error) (err error) {
	l, err := c.statementLink(ctx, dialect)
	if err != nil {
		return err
	}
	reply, err := c.request(ctx, l, stepStatement, "executeStatementV2",
		wire.Struct{1: wire.Struct{1: l.session, 2: statement, 3: *l.statement, 4: fetchSize, 5: queryLimitMS}})
	if err != nil {
		return err
	}
	query, isQuery := reply[2].(int64)
	if !isQuery {
		return nil
	}
	defer func() {
		// The result is settled by now, and a transport error will show at the next call.
		_, _ = c.call(ctx, l, c.config.Timeout, "closeOperation", wire.Struct{1: wire.Struct{1: l.session, 2: query, 3: *l.statement}})
	}()
	header := &Header{Names: texts(reply, 3), Types: texts(reply, 6)}
	order := columnOrder(reply, header.Names)
	blocks := wire.Get[wire.List](reply, 13)
	more := wire.Get[bool](reply, 14)
	for {
		for _, data := range blocks {
			block, err := orderedBlock(data, header, order)
			if err != nil {
				return c.fail(ctx, "cannot read a block of the result", err)
			}
			if block.Rows > 0 {
				if err := visit(header, block); err != nil {
					return err
				}
			}
		}
		if !more {
			return nil
		}
		reply, err = c.request(ctx, l, stepStatement, "fetchResultsV2",
			wire.Struct{1: wire.Struct{1: l.session, 2: statement, 3: fetchSize, 4: query, 5: true, 6: queryLimitMS, 7: *l.statement}})
		if err != nil {
			return err
		}
		blocks = wire.Get[wire.List](reply, 6)
		more = wire.Get[bool](reply, 2) && wire.Get[bool](reply, 7)
	}
}

// statementLink returns the link for a dialect, with the statement id that SQL needs.
func (c *Conn) statementLink(ctx context.Context, dialect Dialect) (*link, error) {
	l, err := c.session(ctx, dialect)
	if err != nil || l.statement != nil {
		return l, err
	}
	result, err := c.call(ctx, l, c.config.Timeout, "requestStatementId", wire.Struct{1: l.session})
	if err != nil {
		return nil, err
	}
	id, _ := result.(int64)
	l.statement = &id
	return l, nil
}

// texts returns a field that is a list of strings.
func texts(s wire.Struct, id int16) (list []string) {
	for _, item := range wire.Get[wire.List](s, id) {
		text, _ := item.([]byte)
		list = append(list, string(text))
	}
	return list
}

// columnOrder returns where a block has each named column, or -1 if the reply leaves that out. A 2.0
// server sends a list, a 1.3 server a map, and neither sends anything if the orders agree.
func columnOrder(reply wire.Struct, names []string) []int {
	list := wire.Get[wire.List](reply, 17)
	byName := wire.Get[wire.Map](reply, 9)
	order := make([]int, len(names))
	for i, name := range names {
		var at any = int32(i)
		if len(list) == len(names) {
			at = list[i]
		} else if len(byName) > 0 {
			at = byName[name]
		}
		order[i] = -1
		if at != nil {
			index, _ := at.(int32)
			order[i] = int(index)
		}
	}
	return order
}

// orderedBlock parses a block, and puts its columns in the order of the header.
func orderedBlock(item any, header *Header, order []int) (*Block, error) {
	data, _ := item.([]byte)
	block, err := parseBlock(data)
	if err != nil || block.Rows == 0 {
		return block, err
	}
	if len(header.Types) != len(order) {
		return nil, errors.New("its columns have no types")
	}
	columns := make([]Column, len(order))
	for i, at := range order {
		if at < 0 || at >= len(block.Columns) {
			return nil, fmt.Errorf("it lacks the column %q", header.Names[i])
		}
		columns[i] = block.Columns[at]
	}
	block.Columns = columns
	return block, nil
}

// EachRow runs a statement and passes the named text columns of each row to visit, with "" for null.
// The slice is reused.
func (c *Conn) EachRow(ctx context.Context, dialect Dialect, statement string, columns []string, visit func(row []string) error) error {
	row := make([]string, len(columns))
	at := make([]int, len(columns)) // where the result has each column
	return c.Query(ctx, dialect, statement, func(h *Header, b *Block) error {
		for i, name := range columns {
			at[i] = slices.IndexFunc(h.Names, func(n string) bool { return strings.EqualFold(n, name) })
			if at[i] < 0 {
				return c.fail(ctx, fmt.Sprintf("the result of %q has no column %s", statement, name), errUnsupported)
			}
		}
		for r := range b.Rows {
			for i := range row {
				v, _ := b.Columns[at[i]].At(r)
				row[i] = string(v.Bytes)
			}
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	})
}
