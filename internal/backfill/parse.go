package backfill

import (
	"errors"
	"fmt"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/spill"
	"tsload/internal/timetext"
	"tsload/internal/tsfile"
)

// maxBadCells is how many are reported of a file. Reading ends there.
const maxBadCells = 100

// parsed is what came of some rows.
type parsed struct {
	rows int64
	runs []spill.Extent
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
	// targets are those of the row before.
	rowTargets []target
}

func (d *directory) parsePart(next *part) (*parsed, error) {
	w := &recorder{directory: d, parser: d.newParser(), sorter: sorters.Get().(*sorter)}
	defer sorters.Put(w.sorter)
	w.sorter.reset()
	w.keys = keyReader{parser: w.parser, layout: d.layout}
	var err error
	readErr := next.rows(func(r *row) bool {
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
	w.rows++
	if r.problem != nil {
		w.bad = append(w.bad, r.problem)
		return nil
	}
	l := w.layout
	time, err := w.parser.time(&l.columns[l.time], r, l.time)
	if err != nil {
		w.addBad(r, l.time, series{}, err)
	}
	key, isAsBefore := w.keys.read(r)
	if !isAsBefore {
		w.rowTargets = w.targets[string(key)]
	}
	if w.rowTargets == nil {
		return w.changed()
	}
	for i := range w.rowTargets {
		t := &w.rowTargets[i]
		if t.problem != nil {
			w.bad = append(w.bad, w.locate(new(*t.problem), r.place, nil))
			continue
		}
		w.addRecord(r, t, time)
	}
	return nil
}

func (w *recorder) addRecord(r *row, t *target, time int64) {
	s := w.sorter
	start := len(s.records)
	key := sortKey{time: time, device: t.device.number, order: uint32(start)}
	records := beginRecord(s.records, key)
	values := 0
	for i, position := range t.fields {
		cell := &r.cells[position]
		if isEmpty(cell) {
			continue
		}
		series, before := t.first+i, len(records)
		value, isQuick := w.parser.quickNumber(t.device.series[series].dataType, cell.Text)
		if isQuick {
			records = appendNumber(records, series, value)
		} else {
			records = w.appendValue(records, r, position, t.device, series)
		}
		if len(records) > before {
			t.device.fill(series)
			values++
		}
	}
	// In the tree a row is nothing but its values. A table has rows of nulls.
	if values == 0 && !t.device.isTable {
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

var errSurveyed = errors.New("is in a column that was empty when the file was first read")

// addBad reports a cell. For the row's time, the series is the zero value.
func (w *recorder) addBad(r *row, position int, s series, err error) {
	if w.hasEnoughBad() {
		return
	}
	c := &w.layout.columns[position]
	cell := quoteCell(w.parser.textOf(c, r, position).Text)
	e := fault.New(fault.BadRows, "", "%s %v", cell, err)
	ofTime, isOfTime := errors.AsType[*timetext.Error](err)
	switch {
	case isOfTime:
		e.Message, e.Advice = cell+" "+ofTime.Cause, ofTime.Advice
		w.lacksZone = errors.Is(err, timetext.ErrNoZone)
	case errors.Is(err, errNoTime):
		e.Message, e.Advice = err.Error(), "fill it in, or remove the row"
	case s.dataType != noType:
		e.Message, e.Advice = fmt.Sprintf("%s %v %s", cell, err, describeType(s, c)), adviseOnMisfit(s, c, err)
	}
	w.bad = append(w.bad, w.locate(e, r.place, c))
}

func describeType(s series, c *column) string {
	name := "a " + s.dataType.String()
	if s.dataType == tsfile.Int32 || s.dataType == tsfile.Int64 {
		name = "an " + s.dataType.String()
	}
	switch {
	case s.typeFrom == FromServer:
		return name + ", which the series is on the server"
	case s.typeFrom == FromFile && c.stored != nil:
		return name + ", which is IoTDB's nearest to " + c.stored.Described
	}
	return name
}

func adviseOnMisfit(s series, c *column, err error) string {
	otherType := "give the column another type, as with --type " + fault.ShellWord(c.name+"=TEXT")
	switch {
	case s.typeFrom == FromServer:
		otherType = "load the column into another series"
	case s.dataType == tsfile.Float && !errors.Is(err, errSyntax):
		otherType = "give --type " + fault.ShellWord(c.name+"=DOUBLE")
	}
	switch {
	case !errors.Is(err, errSyntax):
		return "no value is changed to fit, so mend the cell or " + otherType
	case s.dataType == tsfile.Blob:
		return "write bytes as 0x01ff, or " + otherType
	case s.dataType == tsfile.Date:
		return "write a day as 2024-01-31, or " + otherType
	}
	return "mend the cell, name it with --null if it means no value, or " + otherType
}
