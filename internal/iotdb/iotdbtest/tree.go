package iotdbtest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/partition"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A match is a series of the tree that a pattern names.
type match struct {
	*series
	device, measurement string
}

func (m match) path() string { return m.device + "." + m.measurement }

func (s *store) queryTree(q *query, settings partition.Settings) (result, *refusal) {
	var rows [][]string
	switch q.verb {
	case showDatabases:
		return s.showTreeDatabases(q.from[0], settings), nil
	case createDatabase:
		return result{}, s.createTreeDatabase(q.from[0])
	case deleteData:
		s.deletePoints(q)
		return result{}, nil
	case showTime:
		return s.showTime(), nil
	case showTTLs:
		return s.showTTLs(), nil
	case setTTL:
		s.setTTL(q.from[0], q.ttlMS)
		return result{}, nil
	case unsetTTL:
		s.unsetTTL(q.from[0])
		return result{}, nil
	case showDevices:
		for _, name := range s.devicesLike(q.from[0]) {
			rows = append(rows, []string{name, strconv.FormatBool(s.tree[name].aligned)})
		}
		return textResult([]string{"Device", "IsAligned"}, rows), nil
	case showTimeseries:
		for _, m := range s.seriesLike(q.from[0]) {
			rows = append(rows, []string{m.path(), s.databaseAbove(m.device), m.dataType.String(), m.encoding.String(), "BASE"})
		}
		return textResult([]string{"Timeseries", "Database", "DataType", "Encoding", "ViewType"}, rows), nil
	}
	return s.selectTree(q, settings.Precision)
}

func (s *store) deletePoints(q *query) {
	for _, pattern := range q.from {
		for _, m := range s.seriesLike(pattern) {
			maps.DeleteFunc(m.points, func(time int64, _ tsfile.Value) bool {
				return q.where(func(string) cell { return integerCell(time) })
			})
		}
	}
}

// matches reports whether the nodes fit a pattern, in which * is one node and ** is one or more.
func (p path) matches(nodes []string) bool {
	switch {
	case len(p) == 0 || len(nodes) == 0:
		return len(p) == len(nodes)
	case p[0] == "**":
		return p[1:].matches(nodes[1:]) || p.matches(nodes[1:])
	}
	return (p[0] == "*" || p[0] == nodes[0]) && p[1:].matches(nodes[1:])
}

func (s *store) devicesLike(pattern path) []string {
	if slices.Contains(pattern, "*") || slices.Contains(pattern, "**") {
		return slices.DeleteFunc(sortedKeys(s.tree), func(name string) bool { return !pattern.matches(treepath.Split(name)) })
	}
	name := strings.Join(pattern, ".")
	if s.tree[name] == nil {
		return nil
	}
	return []string{name}
}

func (s *store) seriesLike(pattern path) (found []match) {
	last := pattern[len(pattern)-1]
	devices := s.devicesLike(pattern[:len(pattern)-1])
	if last == "**" {
		// It stands for the measurement, and for any nodes of the device before that.
		devices = append(devices, s.devicesLike(pattern)...)
		slices.Sort(devices)
		last = "*"
	}
	for _, name := range slices.Compact(devices) {
		held := s.tree[name].series
		measurements := []string{last}
		if last == "*" {
			measurements = sortedKeys(held)
		}
		for _, measurement := range measurements {
			if held[measurement] != nil {
				found = append(found, match{series: held[measurement], device: name, measurement: measurement})
			}
		}
	}
	return found
}

// selectTree has a column for each series that exists, of those named by a from path followed by an item.
func (s *store) selectTree(q *query, precision partition.Precision) (result, *refusal) {
	if slices.ContainsFunc(q.tested, func(column string) bool { return column != "time" }) {
		return result{}, refuse(codeSemantic, "the fake server filters the tree only by time")
	}
	var found []match
	for _, i := range q.items {
		if i.count != q.counts() {
			return result{}, refuse(codeSemantic, "Raw data and aggregation hybrid query is not supported.")
		}
		for _, prefix := range q.from {
			found = append(found, s.seriesLike(slices.Concat(prefix, i.column))...)
		}
	}
	for i, m := range found {
		found[i].series = m.from(s.firstLive(s.ttlOf(m.device), precision))
	}
	if q.alignByDevice {
		return alignByDevice(q, found)
	}
	var r result
	var columns []*series
	for _, m := range found {
		r.addColumn(treeColumn(q, m.path(), m.dataType))
		columns = append(columns, m.series)
	}
	r.rows = treeRows(q, columns)
	return r, nil
}

// alignByDevice has a column for the device and one for each measurement, and the rows of one device after another.
func alignByDevice(q *query, found []match) (result, *refusal) {
	var r result
	r.addColumn("Device", tsfile.Text)
	positions := map[string]int{}
	for _, m := range found {
		name, dataType := treeColumn(q, m.measurement, m.dataType)
		at, seen := positions[m.measurement]
		if !seen {
			positions[m.measurement] = len(positions)
			r.addColumn(name, dataType)
		} else if r.types[1+at] != dataType {
			return result{}, refuse(codeSemantic, "ALIGN BY DEVICE: the data types of the same measurement column should be the same across devices.")
		}
	}
	columns := map[string][]*series{}
	for _, m := range found {
		if columns[m.device] == nil {
			columns[m.device] = make([]*series, len(positions))
		}
		columns[m.device][positions[m.measurement]] = m.series
	}
	for _, device := range sortedKeys(columns) {
		for _, next := range treeRows(q, columns[device]) {
			next.cells = slices.Insert(next.cells, 0, textCell(device))
			r.rows = append(r.rows, next)
		}
	}
	return r, nil
}

// treeColumn returns the name and type of the result's column for a series.
func treeColumn(q *query, name string, t tsfile.DataType) (string, tsfile.DataType) {
	if q.counts() {
		return "count(" + name + ")", tsfile.Int64
	}
	return name, t
}

// treeRows returns one row of counts, or a row for each time at which a column has a value. A nil column is null.
func treeRows(q *query, columns []*series) (rows []row) {
	wantedTimes := func(of ...*series) []int64 {
		return slices.DeleteFunc(timesOf(of), func(time int64) bool {
			return !q.where(func(string) cell { return integerCell(time) })
		})
	}
	if q.counts() && len(columns) > 0 {
		counts := make([]cell, len(columns))
		for i, s := range columns {
			if s != nil {
				counts[i] = integerCell(int64(len(wantedTimes(s))))
			}
		}
		return []row{{cells: counts}}
	}
	for _, time := range wantedTimes(columns...) {
		cells := make([]cell, len(columns))
		for i, s := range columns {
			cells[i] = s.at(time)
		}
		rows = append(rows, row{time: time, cells: cells})
	}
	return rows
}
