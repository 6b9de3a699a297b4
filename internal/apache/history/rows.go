package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// A Category is the part that a column plays in a table. A series is a Field.
type Category string

// The categories.
const (
	Tag       Category = "tag"
	Field     Category = "field"
	Attribute Category = "attribute"
)

// A Column is a series of a device, or a column of a table. A series' name is as SQL has it, with its backquotes.
type Column struct {
	Name     string
	Type     tsfile.DataType
	Category Category

	// mayRound means that its encoding may keep only two decimals of a float.
	mayRound bool
	retyped  bool
}

// Rows are what one insert writes.
type Rows struct {
	// Either Device is set, or Database and Table are.
	Device          string
	Aligned         bool
	Database, Table string

	Columns []Column
	Times   []int64
	// Values has a row for each time. A value is nil, bool, int32, int64, float32, float64, string or []byte.
	Values [][]any
}

// tagValues are few, so that rows often belong to one device.
var tagValues = []any{"north", "north", "north", "south", "a.b", "it's 北", "", "null", nil, nil}

func (g *generator) tagValue() any {
	value := pick(g, tagValues)
	if value == "" && !g.features.EmptyTags {
		return nil
	}
	return value
}

// insertSome fills in rows that have only their columns, and inserts them in the given form.
func (g *generator) insertSome(form Kind, rows Rows) {
	count := 1
	if form != InsertRow {
		count = 2 + g.random.IntN(14)
	}
	rows.Times = g.times(count)
	// A tablet's times must ascend.
	if form != InsertTablet && g.oneIn(3) {
		shuffle(g, rows.Times)
	}
	var previous []any
	for range rows.Times {
		row := g.sparseRow(rows, previous)
		rows.Values = append(rows.Values, row)
		previous = row
	}
	g.insert(form, rows)
}

// sparseRow returns a row with some nulls. It mostly keeps the tags of the previous row, if there is one.
func (g *generator) sparseRow(rows Rows, previous []any) []any {
	isTable := rows.Table != ""
	isAllNull := isTable && g.oneIn(8)
	keepsTags := previous != nil && !g.oneIn(4)
	row := make([]any, len(rows.Columns))
	for i, column := range rows.Columns {
		switch {
		case column.Category == Tag && keepsTags:
			row[i] = previous[i]
		case column.Category == Tag:
			row[i] = g.tagValue()
		case !isAllNull && !g.oneIn(4):
			row[i] = g.value(column)
		}
	}
	if isTable && g.fillsFirstField {
		first := slices.IndexFunc(rows.Columns, func(c Column) bool { return c.Category == Field })
		row[first] = g.value(rows.Columns[first])
	}
	// The tree model has no row without a value.
	if !isTable && !slices.ContainsFunc(row, func(v any) bool { return v != nil }) {
		row[0] = g.value(rows.Columns[0])
	}
	return row
}

// fullRow gives rows one row without nulls, later than all others.
func (g *generator) fullRow(rows Rows) Rows {
	g.now += tick
	var row []any
	for _, column := range rows.Columns {
		row = append(row, g.value(column))
	}
	rows.Times = []int64{g.now}
	rows.Values = [][]any{row}
	return rows
}

func (g *generator) insert(form Kind, rows Rows) {
	rows = g.withoutThirdCopies(rows)
	if len(rows.Times) == 0 {
		return
	}
	step := Step{Kind: form, Dialect: iotdb.Tree, SQL: rows.sql()}
	if rows.Table != "" {
		step.Dialect = iotdb.Table
	}
	if form == InsertTablet || form == InsertRecords {
		step.Rows = &rows
	}
	g.steps = append(g.steps, step)
}

func (r Rows) sql() string {
	target := r.Device
	quote := func(name string) string { return name }
	if r.Table != "" {
		target = iotdb.QuoteTable(r.Database, r.Table)
		quote = iotdb.QuoteName
	}
	names := []string{"time"}
	for _, column := range r.Columns {
		names = append(names, quote(column.Name))
	}
	var tuples []string
	for i, row := range r.Values {
		cells := []string{strconv.FormatInt(r.Times[i], 10)}
		for j, value := range row {
			cells = append(cells, literal(r.Columns[j].Type, value))
		}
		tuples = append(tuples, "("+strings.Join(cells, ",")+")")
	}
	keyword := "values"
	if r.Aligned {
		keyword = "aligned values"
	}
	return fmt.Sprintf("insert into %s(%s) %s %s", target, strings.Join(names, ","), keyword, strings.Join(tuples, ","))
}

// unusedName returns one of the names that no column has, or "".
func (g *generator) unusedName(names []string, columns []Column) string {
	return pick(g, filter(names, func(name string) bool {
		return !slices.ContainsFunc(columns, func(c Column) bool { return c.Name == name })
	}))
}

// mayAlterType is false where the flush that an ALTER makes would come out wrong.
func (g *generator) mayAlterType() bool { return g.features.AlterType && !g.mustNotFlush }

// widen gives a field a wider type, and returns it. It reports false if the columns have no such field.
func (g *generator) widen(columns []Column) (Column, bool) {
	candidates := filter(columns, func(c Column) bool { return c.Category == Field && len(c.widerTypes()) > 0 })
	if len(candidates) == 0 {
		return Column{}, false
	}
	column := &columns[slices.Index(columns, pick(g, candidates))]
	column.Type = pick(g, column.widerTypes())
	column.retyped = true
	column.mayRound = true // it keeps the encoding of its old type
	return *column, true
}

func (c Column) widerTypes() []tsfile.DataType {
	// When a number has become a text and then a BLOB, 2.0 no longer returns the points that were numbers.
	if c.retyped {
		return without(widerTypes[c.Type], tsfile.Blob)
	}
	return widerTypes[c.Type]
}
