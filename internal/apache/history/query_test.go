//go:build e2e && unix

package history

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// A row is one row of a result.
type row struct {
	// time is set for a query of the tree's points.
	time int64
	// cells has the values that are not null, by column.
	cells map[string]cell
}

// A cell is a value with the type that the result gives it.
type cell struct {
	dataType string
	value    tsfile.Value
}

// String tells apart any two cells that differ in type or in a bit.
func (c cell) String() string {
	switch c.dataType {
	case "TEXT", "STRING", "BLOB":
		return c.dataType + " " + strconv.Quote(string(c.value.Bytes))
	case "FLOAT":
		return fmt.Sprintf("FLOAT %v (%#x)", math.Float32frombits(uint32(c.value.Bits)), uint32(c.value.Bits))
	case "DOUBLE":
		return fmt.Sprintf("DOUBLE %v (%#x)", math.Float64frombits(uint64(c.value.Bits)), uint64(c.value.Bits))
	default:
		return fmt.Sprintf("%s %d", c.dataType, c.value.Bits)
	}
}

// text returns a text column, or "" if it is null or absent.
func (r row) text(column string) string { return string(r.cells[column].value.Bytes) }

func (c *client) query(dialect iotdb.Dialect, statement string) (rows []row) {
	c.t.Helper()
	err := c.conn.Query(context.Background(), dialect, statement, func(header *iotdb.Header, block *iotdb.Block) error {
		for i := range block.Rows {
			time, _ := block.Time.At(i)
			r := row{time: time.Bits, cells: map[string]cell{}}
			for j, name := range header.Names {
				if value, ok := block.Columns[j].At(i); ok {
					r.cells[name] = cell{header.Types[j], value}
				}
			}
			rows = append(rows, r)
		}
		return nil
	})
	require.NoError(c.t, err, statement)
	return rows
}

// column returns one text column of a result.
func (c *client) column(dialect iotdb.Dialect, statement, name string) (texts []string) {
	c.t.Helper()
	for _, r := range c.query(dialect, statement) {
		require.Contains(c.t, r.cells, name, statement)
		texts = append(texts, r.text(name))
	}
	return texts
}
