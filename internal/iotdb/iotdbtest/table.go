package iotdbtest

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"tsload/internal/partition"
	"tsload/internal/tsfile"
)

func (s *store) queryTables(q *query, settings partition.Settings) (result, *refusal) {
	if q.verb == showDatabases {
		return s.showTableDatabases(settings), nil
	}
	name := q.from[0]
	if q.verb == createDatabase {
		return result{}, s.createTableDatabase(name[0], q.ifNotExists)
	}
	tables := s.databases[name[0]]
	if tables == nil {
		return result{}, refuse(codeNoDatabase, "Unknown database %s", name[0])
	}
	if q.verb == showTables {
		var rows [][]string
		for _, table := range sortedKeys(tables) {
			rows = append(rows, []string{table, formatTTL(tables[table].ttlMS)})
		}
		return textResult([]string{"TableName", "TTL(ms)"}, rows), nil
	}
	t := tables[name[1]]
	if t == nil {
		return result{}, refuse(codeNoTable, "Table '%s.%s' does not exist.", name[0], name[1])
	}
	if q.verb == setTTL {
		t.ttlMS = q.ttlMS
		return result{}, nil
	}
	if q.verb == deleteData {
		t.deleteRows(q.where)
		return result{}, nil
	}
	if q.verb == describeTable {
		var rows [][]string
		for _, c := range t.columns {
			rows = append(rows, []string{c.Name, c.Type.String(), c.Category.String()})
		}
		return textResult([]string{"ColumnName", "DataType", "Category"}, rows), nil
	}
	return t.selectRows(q, s.firstLive(t.ttlMS, settings.Precision))
}

// A record is a row of a table. It returns the cell of any column.
type record func(column string) cell

// selectRows makes each row of the result from a group of records, which without counts or "group by"
// is a single record. A count is of the group, and any other item is of its first record.
func (t *table) selectRows(q *query, firstLive int64) (result, *refusal) {
	items := t.expand(q.items)
	refused := t.check(q, items)
	if refused != nil {
		return result{}, refused
	}
	var r result
	for k, i := range items {
		if i.count {
			r.addColumn("_col"+strconv.Itoa(k), tsfile.Int64)
		} else {
			column, _ := t.column(i.column[0])
			r.addColumn(column.Name, column.Type)
		}
	}
	groups := groupRecords(q, t.records(q.where, firstLive))
	slices.SortStableFunc(groups, func(a, b []record) int { return compareRecords(q.orderBy, a[0], b[0]) })
	for _, group := range groups {
		cells := make([]cell, len(items))
		for k, i := range items {
			cells[k] = i.of(group)
		}
		r.rows = append(r.rows, row{cells: cells})
	}
	return r, nil
}

// expand replaces a bare * by every column.
func (t *table) expand(items []item) (expanded []item) {
	for _, i := range items {
		if i.count || i.column != nil {
			expanded = append(expanded, i)
			continue
		}
		for _, c := range t.columns {
			expanded = append(expanded, item{column: path{c.Name}})
		}
	}
	return expanded
}

func (t *table) check(q *query, items []item) *refusal {
	var counted, plain []string
	for _, i := range items {
		if i.count {
			counted = append(counted, i.column...)
		} else {
			plain = append(plain, i.column...)
		}
	}
	plain = append(plain, q.orderBy...)
	for _, name := range slices.Concat(counted, plain, q.tested, q.groupBy) {
		if _, ok := t.column(name); !ok {
			return refuse(codeNoColumn, "Column '%s' cannot be resolved", name)
		}
	}
	grouped := q.counts() || q.groupBy != nil
	for _, name := range plain {
		if grouped && !slices.Contains(q.groupBy, name) {
			return refuse(codeSemantic, "'%s' must be an aggregate expression or appear in GROUP BY clause", name)
		}
	}
	return nil
}

// records returns those that are live and meet the condition, by device and then by time.
func (t *table) records(where condition, firstLive int64) (records []record) {
	for _, name := range sortedKeys(t.devices) {
		for time, r := range t.recordsOf(t.devices[name]) {
			if time >= firstLive && where(r) {
				records = append(records, r)
			}
		}
	}
	return records
}

func (t *table) recordsOf(d *device) iter.Seq2[int64, record] {
	timeColumn := t.columns[slices.IndexFunc(t.columns, isTime)].Name
	tags := t.tagsOf(d)
	return func(yield func(int64, record) bool) {
		for _, time := range timesOf(slices.Collect(maps.Values(d.series))) {
			next := func(column string) cell {
				if column == timeColumn {
					return integerCell(time)
				}
				if tag, ok := tags[column]; ok {
					return tag
				}
				return d.series[column].at(time)
			}
			if !yield(time, next) {
				return
			}
		}
	}
}

func (t *table) deleteRows(where condition) {
	for _, d := range t.devices {
		for time, r := range t.recordsOf(d) {
			if !where(r) {
				continue
			}
			for _, s := range d.series {
				delete(s.points, time)
			}
		}
	}
}

// tagsOf returns a device's tags that are not null, by column.
func (t *table) tagsOf(d *device) map[string]cell {
	tags := map[string]cell{}
	values := d.id.Segments()[1:]
	for _, c := range t.columns {
		if c.Category != tsfile.Tag || len(values) == 0 {
			continue
		}
		if values[0] != nil {
			tags[c.Name] = textCell(*values[0])
		}
		values = values[1:]
	}
	return tags
}

func groupRecords(q *query, records []record) (groups [][]record) {
	if q.groupBy == nil {
		if q.counts() {
			return [][]record{records}
		}
		return slices.Collect(slices.Chunk(records, 1))
	}
	slices.SortStableFunc(records, func(a, b record) int { return compareRecords(q.groupBy, a, b) })
	for i, next := range records {
		if i == 0 || compareRecords(q.groupBy, records[i-1], next) != 0 {
			groups = append(groups, nil)
		}
		last := len(groups) - 1
		groups[last] = append(groups[last], next)
	}
	return groups
}

func compareRecords(columns []string, a, b record) int {
	for _, column := range columns {
		order := a(column).compare(b(column))
		if order != 0 {
			return order
		}
	}
	return 0
}

// of returns the item's value for a group of a table's records.
func (i item) of(group []record) cell {
	if !i.count {
		return group[0](i.column[0])
	}
	var n int64
	for _, cellOf := range group {
		if i.column == nil || cellOf(i.column[0]).present {
			n++
		}
	}
	return integerCell(n)
}
