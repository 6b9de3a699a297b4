package iotdb

import (
	"context"
	"time"

	"tsload/internal/encoding"
	"tsload/internal/iotdb/wire"
	"tsload/internal/tsfile"
)

// A TextRows is rows of a table that share one time, and have no values but the texts of tags and attributes.
type TextRows struct {
	Database, Table string
	Time            time.Time
	Columns         []tsfile.ColumnSchema
	// Rows have their values by column. One that is absent is null.
	Rows []map[string]string
}

// InsertTexts inserts rows as one tablet, whose devices a server makes in one go, and not one by one as for SQL.
// 2.0.1-beta takes only names that could be nodes of a path.
//
//	TSInsertTabletReq{1: session, 2: table, 3: names, 4: values, 5: i64 for each time, 6: types, 7: rows,
//	                  8: aligned, 9: to a table, 10: categories}
//	values:  for each column the value of each row, where a text is an i32 size and the bytes,
//	         and then for each column u8 1 and a bitmap of rows/8+1 bytes, set from the low bit for null
func (c *Conn) InsertTexts(ctx context.Context, t TextRows) error {
	if err := c.Exec(ctx, Table, "use "+QuoteName(t.Database)); err != nil {
		return err
	}
	timestamp, err := c.precision.ParseTime(t.Time.Format(time.RFC3339Nano))
	if err != nil {
		return err
	}
	var times, values, bitmaps []byte
	for range t.Rows {
		times = appendI64(times, timestamp)
	}
	var names, types, categories wire.List
	for _, column := range t.Columns {
		names = append(names, column.Name)
		types = append(types, int32(column.Type))
		categories = append(categories, int8(column.Category))
		nulls := make([]byte, len(t.Rows)/8+1)
		for i, row := range t.Rows {
			if text, present := row[column.Name]; present {
				values = appendStr(values, text)
				continue
			}
			nulls[i/8] |= 1 << (i % 8)
			values = append(values, make([]byte, nullSize(column.Type))...)
		}
		bitmaps = append(bitmaps, 1)
		bitmaps = append(bitmaps, nulls...)
	}
	return c.change(ctx, Table, "insertTablet", wire.Struct{
		2: t.Table, 3: names, 4: wire.Buffers{values, bitmaps}, 5: times, 6: types, 7: int32(len(t.Rows)), 8: true, 9: true, 10: categories,
	})
}

// nullSize returns the zero bytes that stand in a tablet where a value is null.
func nullSize(t tsfile.DataType) int {
	switch t.Kind() {
	case encoding.Bool:
		return 1
	case encoding.Int64, encoding.Float64:
		return 8
	default:
		return 4
	}
}
