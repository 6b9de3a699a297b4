package readback

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// sharedPoints is what reading a series back showed.
type sharedPoints struct {
	// count is how many of the server's points lie at times that the files have too.
	count int64
	// times runs from the first of those to the last, if there are any.
	times timerange.Range
	// extraTime is that of a point that only the server has, if one was returned.
	extraTime *int64
}

func (s *sharedPoints) add(time int64) {
	if s.count == 0 {
		s.times.Start = time
	}
	s.times.End = time
	s.count++
}

// forgetOutside forgets what lies wholly outside the live times.
func (s *sharedPoints) forgetOutside(live timerange.Range) {
	if !s.times.Overlaps(live) {
		s.count = 0
	}
	if s.extraTime != nil && !live.Contains(*s.extraTime) {
		s.extraTime = nil
	}
}

// An extraSearch finds the points that only the server has. It lists every series
// of the databases that the files have data in, and has the server count each over all live times. Whatever a
// count has beyond the points that the series shares with the files is extra.
type extraSearch struct {
	*comparison
	// uncounted has the series of the files that the search has not come to yet.
	uncounted map[seriesName]sharedPoints

	extraPoints, extraRows int64
	seriesWithExtras       int
	examples               fault.Tally
	overcounts             fault.Tally
}

// findExtras adds to the result of a comparison that has read everything back.
func (c *comparison) findExtras(ctx context.Context, result *Result) error {
	s := &extraSearch{comparison: c, uncounted: c.shared, examples: fault.Tally{Keep: problemsOfEachKind}, overcounts: fault.Tally{Keep: 1}}
	for name := range c.shared {
		c.places.add(name.device)
	}
	if err := s.searchTree(ctx, c.places.treeDevices); err != nil {
		return err
	}
	for _, database := range slices.Sorted(maps.Keys(c.places.tableDatabases)) {
		if err := s.searchTables(ctx, database); err != nil {
			return err
		}
	}
	if err := s.judgeUnlisted(ctx); err != nil {
		return err
	}

	const advice = "if other data belongs in these databases, leave out --exact; if not, name all the files that were loaded, or delete it"
	result.Extra = s.extraPoints
	if s.extraPoints > 0 {
		result.Problems = append(result.Problems, fault.New(fault.Extra, "", "in all, the server has %s that the files lack", quantity(s.extraPoints, "point")).Advise(advice))
	}
	if s.extraRows > 0 {
		result.Problems = append(result.Problems, fault.New(fault.Extra, "", "in all, the server's tables have %s that the files lack", quantity(s.extraRows, "row")).Advise(advice))
	}
	result.Problems = append(result.Problems, s.examples.Faults()...)
	result.Warnings = append(result.Warnings, s.overcounts.Faults()...)
	return nil
}

// searchTree searches the databases that have any of the devices.
func (s *extraSearch) searchTree(ctx context.Context, devices map[string]bool) error {
	if len(devices) == 0 {
		return nil
	}
	paths := map[string]bool{}
	for path := range devices {
		for ; path != "" && !paths[path]; path, _ = treepath.Cut(path) {
			paths[path] = true
		}
	}
	var databases []string
	err := s.conn.EachRow(ctx, iotdb.Tree, "show databases", []string{"Database"}, func(row []string) error {
		if paths[row[0]] {
			databases = append(databases, row[0])
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(databases)
	for _, database := range databases {
		counts, err := s.listSeries(ctx, database)
		if err != nil {
			return err
		}
		if err := s.count(ctx, counts); err != nil {
			return err
		}
	}
	return nil
}

// listSeries leaves out views, which have no points of their own.
func (s *extraSearch) listSeries(ctx context.Context, database string) (*Counts, error) {
	counts := NewCounts("")
	statement := "show timeseries " + iotdb.QuotePath(database) + ".**"
	err := s.conn.EachRow(ctx, iotdb.Tree, statement, []string{"Timeseries", "ViewType"}, func(row []string) error {
		if !strings.EqualFold(row[1], "VIEW") {
			device, measurement := treepath.Cut(row[0])
			name := plainmerge.TreeName(device)
			counts.add(name.ID, measurement, 0, s.timesOf(name))
		}
		return nil
	})
	return counts, err
}

func (s *extraSearch) searchTables(ctx context.Context, database string) error {
	names, err := s.conn.Tables(ctx, database)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		counts, err := s.listColumns(ctx, database, name)
		if err != nil {
			return err
		}
		if err := s.count(ctx, counts); err != nil {
			return err
		}
	}
	return nil
}

// listColumns lists the rows and each field of every device of a table.
func (s *extraSearch) listColumns(ctx context.Context, database, name string) (*Counts, error) {
	counts := NewCounts(database)
	times := s.timesOf(plainmerge.Name{Table: true, Database: database})
	table, err := s.catalog.table(ctx, database, name)
	if table == nil || times.IsEmpty() {
		return counts, err
	}
	schema := tsfile.TableSchema{Name: name}
	for _, tag := range table.tags {
		schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: tag, Category: tsfile.Tag})
	}
	counts.AddSchemas([]tsfile.TableSchema{schema})

	tags := quoteAll(table.tags, iotdb.QuoteName)
	sql := "select " + strings.Join(slices.Concat(tags, []string{"count(*)"}), ",") + " from " + table.name
	if times != timerange.All {
		sql += " where " + condition(table.time, times)
	}
	if len(tags) > 0 {
		sql += " group by " + strings.Join(tags, ",")
	}
	measurements := append([]string{""}, slices.Sorted(maps.Keys(table.fields))...)
	err = s.conn.Query(ctx, iotdb.Table, sql, func(_ *iotdb.Header, b *iotdb.Block) error {
		if len(b.Columns) != len(tags)+1 {
			return errColumns
		}
		for row := range b.Rows {
			id := deviceAt(name, b.Columns[:len(tags)], row)
			for _, measurement := range measurements {
				counts.add(id, measurement, 0, times)
			}
		}
		return nil
	})
	return counts, err
}

// describe is describeSeries, with a table's database.
func (n seriesName) describe() (what, name string) {
	what, name = describeSeries(n.device.ID, n.measurement)
	if n.device.Table {
		name = n.device.Database + "." + name
	}
	return what, name
}

func (s *extraSearch) judgeSeries(total seriesTotal) {
	name, shared, counted := total.name, total.shared, total.counted
	what, in := name.describe()
	extra := counted - shared.count
	switch {
	case extra == 0 && shared.extraTime == nil:
		return
	case extra <= 0:
		s.examples.Add(fault.New(fault.Different, "", "the server counts %s, which is fewer than it returned, so it cannot be told what only it has", quantity(counted, what)).
			In(in).Advise("stop whatever deletes from it, check that the user may list its databases and series, and run the command again"))
		return
	case name.measurement == "":
		s.extraRows += extra
	default:
		s.extraPoints += extra
	}
	s.seriesWithExtras++
	switch {
	case shared.extraTime != nil:
		s.examples.Add(fault.New(fault.Extra, "", "the server has %s that the files lack, one at time %d", quantity(extra, what), *shared.extraTime).In(in))
	case shared.count > 0:
		s.examples.Add(fault.New(fault.Extra, "", "the server has %s outside the times of the files", quantity(extra, what)).In(in))
	default:
		s.examples.Add(fault.New(fault.Extra, "", "the server has %s, and the files none of them", quantity(extra, what)).In(in))
	}
}
