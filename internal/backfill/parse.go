package backfill

import (
	"errors"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/spill"
	"tsload/internal/timerange"
)

// maxBadCells is how many are reported of a file. Reading ends there.
const maxBadCells = 100

// parsed is what came of some rows.
type parsed struct {
	rows  int64
	times timerange.Range
	runs  []spill.Extent
	tally
	bad fault.List
	// lacksZone says that the last bad cell is a time with no offset, as every other will be.
	lacksZone bool
}

func (p *parsed) hasEnoughBad() bool { return len(p.bad) >= maxBadCells || p.lacksZone }

// A recorder turns the rows of one part into records.
type recorder struct {
	*directory
	parsed
	parser *parser
	sorter *sorter
	keys   keyReader
	// rowTargets are those of the row before.
	rowTargets []target
	shares     []share
	// isFirst says that no earlier part has these rows. Only then are they counted, and their times and keys reported.
	isFirst bool
}

// A share is the fields that a part has of one group: those from first up to end, within the group.
type share struct{ group, first, end int }

func (l *layout) sharesOf(p *part) (shares []share) {
	for group, fields := range l.groups {
		first, _ := slices.BinarySearch(fields, p.first)
		end, _ := slices.BinarySearch(fields, p.end)
		if first < end || p.first == 0 && group == 0 {
			shares = append(shares, share{group, first, end})
		}
	}
	return shares
}

func (d *directory) parsePart(next *part) (*parsed, error) {
	w := &recorder{directory: d, parser: d.newParser(), sorter: sorters.Get().(*sorter)}
	defer sorters.Put(w.sorter)
	w.sorter.reset()
	w.times, w.shares, w.isFirst = timerange.None, d.layout.sharesOf(next), next.first == 0
	w.keys = keyReader{parser: w.parser, layout: d.layout}
	var err error
	readErr := next.rows(func(r *row) bool {
		if r.problem != nil {
			w.bad = append(w.bad, r.problem)
			return !w.hasEnoughBad()
		}
		err = w.addRow(r)
		if err == nil && len(w.sorter.records) >= d.conversion.limits.runSize {
			err = w.endRun()
		}
		return err == nil && !w.hasEnoughBad()
	})
	if err != nil || readErr != nil {
		return nil, errors.Join(err, readErr)
	}
	return &w.parsed, w.endRun()
}

func (w *recorder) endRun() error {
	if len(w.sorter.keys) == 0 || len(w.bad) > 0 {
		w.sorter.reset()
		return nil
	}
	run, err := w.sorter.writeRun(w.conversion.runs)
	w.runs = append(w.runs, run)
	return err
}

func (w *recorder) addRow(r *row) error {
	if w.isFirst {
		w.rows++
	}
	l := w.layout
	time, err := w.parser.time(&l.columns[l.time], r, l.time)
	if err != nil && w.isFirst {
		w.addBad(r, l.time, series{}, err)
	}
	w.times = w.times.Union(timerange.Of(time, time))
	key, isAsBefore := w.keys.read(r)
	if !isAsBefore {
		w.rowTargets = w.targets[string(key)]
	}
	if w.rowTargets == nil {
		return w.changed()
	}
	for _, s := range w.shares {
		t := &w.rowTargets[s.group]
		switch {
		case t.problem == nil:
			w.addRecord(r, time, t.device, t.fields[s.first:min(s.end, len(t.fields))], t.first+s.first)
		case w.isFirst:
			w.bad = append(w.bad, w.locate(new(*t.problem), r.place, nil))
		}
	}
	return nil
}

// addRecord gives some fields of a row to the series of a device, from the first on.
func (w *recorder) addRecord(r *row, time int64, d *device, fields []int, first int) {
	s := w.sorter
	start := len(s.records)
	key := sortKey{time: time, device: d.number, order: uint32(start)}
	records := beginRecord(s.records, key)
	values, mark, hasNulls := 0, w.parser.mark, len(w.parser.nulls) > 0
	cells, own := r.cells, d.series[first:][:len(fields)]
	for i, position := range fields {
		cell := &cells[position]
		value, isQuick := int64(0), false
		if len(cell.Text) > 0 && !hasNulls {
			value, isQuick = parseWord(own[i].dataType, cell.Text, mark)
			if !isQuick {
				value, isQuick = quickNumber(own[i].dataType, cell.Text, mark)
			}
		}
		before := len(records)
		switch {
		case isQuick:
			records = appendNumber(records, first+i, value)
		case !isEmpty(cell):
			records = w.appendValue(records, r, position, d, first+i)
		}
		if len(records) > before {
			d.fill(first + i)
			values++
		}
	}
	// In the tree a row is nothing but its values. A table has rows of nulls.
	if values == 0 && (!d.isTable || !w.isFirst) {
		s.records = records[:start]
		return
	}
	added := record(records[start:])
	added.setSize()
	w.tally.addRecord(added, values)
	s.records, s.keys = records, append(s.keys, key)
}

// appendValue appends nothing for a null or a bad cell.
func (w *recorder) appendValue(records []byte, r *row, position int, d *device, series int) []byte {
	c, t := &w.layout.columns[position], d.series[series].dataType
	var present bool
	var err error
	switch {
	case t == noType:
		_, present = w.parser.word(&r.cells[position])
		if present {
			err = errSurveyed
		}
	case t.Kind() == encoding.Bytes:
		var value []byte
		value, present, err = w.parser.bytes(c, t, r, position)
		if len(value) > maxValueSize {
			err = errRange
		}
		if present && err == nil {
			return appendBytes(records, series, value)
		}
	default:
		var value int64
		value, present, err = w.parser.number(c, t, r, position)
		if present && err == nil {
			return appendNumber(records, series, value)
		}
	}
	if err != nil {
		w.addBad(r, position, d.series[series], err)
	}
	return records
}
