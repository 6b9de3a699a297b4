package history

import (
	"fmt"
	"slices"
)

// Where three files hold one row of an aligned device and the newest has a null, a server's query can fill that from
// the oldest. So that the source stays a fair judge, no such row is written into a third file.

// A rowKey is a device and a time.
type rowKey struct {
	device string
	time   int64
}

// mayFlush notes that rows from now on may go into other files than those before.
func (g *generator) mayFlush() { g.flushes++ }

// withoutThirdCopies leaves out the rows that may be in two other files already, and notes the others.
func (g *generator) withoutThirdCopies(rows Rows) Rows {
	if !rows.Aligned && rows.Table == "" {
		return rows
	}
	kept := rows
	kept.Times, kept.Values = nil, nil
	for i, time := range rows.Times {
		key := rowKey{rows.deviceOf(i), time}
		copies := g.copies[key]
		if !slices.Contains(copies, g.flushes) {
			if len(copies) == 2 {
				continue
			}
			g.copies[key] = append(copies, g.flushes)
		}
		kept.Times = append(kept.Times, time)
		kept.Values = append(kept.Values, rows.Values[i])
	}
	return kept
}

// deviceOf names the device of a row. It leaves out null tags, since a tag may have been added since the last row.
func (r Rows) deviceOf(row int) string {
	name := r.Device + r.Database + "." + r.Table
	for i, column := range r.Columns {
		if value := r.Values[row][i]; column.Category == Tag && value != nil {
			name += fmt.Sprintf(" %s=%q", column.Name, value)
		}
	}
	return name
}
