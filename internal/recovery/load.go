package recovery

import (
	"bytes"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
)

// rowsInHand are those of the record that is being loaded.
type rowsInHand struct {
	at    moment
	times []int64
	// span covers the times if the device has deletions.
	span timerange.Range
	// allFilled says that a field has kept a point of every row. Otherwise the builder's filled may mark some.
	allFilled bool
}

// loadRecord adds the points that no later deletion removes. Whatever such a point overwrites is deleted too, so
// deletions need no further thought.
func (w *builder) loadRecord(body []byte) error {
	slot, body := cutUvarint(body)
	at, body := cutUvarint(body)
	if !w.memtables[slot].counts(at) {
		return nil
	}
	n, body := cutUvarint(body)
	w.times = appendNumbers(w.times[:0], body, int(n), encoding.Int64)
	body = body[8*n:]
	in := rowsInHand{at: at, times: w.times}
	if w.deletions != nil {
		in.span = timerange.Of(slices.Min(in.times), slices.Max(in.times))
	}
	if w.table != nil {
		w.loadTableRows(&in)
	}
	if w.isFinal {
		return nil
	}
	w.filled = w.filled[:0]
	for i := range w.bound {
		var cells wal.Cells
		cells, body = cutCells(body, int(n), w.bound[i].width)
		if err := w.loadCells(&w.bound[i], &cells, &in); err != nil {
			return err
		}
	}
	if w.table == nil && w.insert.Aligned {
		w.loadTreeRows(&in)
	}
	return nil
}

// deletedOf returns what is deleted of the rows.
func (s *series) deletedOf(in *rowsInHand) timerange.Set {
	if s.deletions == nil {
		return nil
	}
	return s.deletions.After(in.at, in.span)
}

func anySpared(times []int64, deleted timerange.Set) bool {
	return deleted == nil || slices.ContainsFunc(times, func(t int64) bool { return !deleted.Contains(t) })
}

// loadTableRows keeps a row even if all its fields are null.
func (w *builder) loadTableRows(in *rowsInHand) {
	deleted := w.rows.deletedOf(in)
	if !anySpared(in.times, deleted) {
		return
	}
	w.noteTags(in.at)
	if w.isFinal {
		return
	}
	had := len(w.rows.times)
	w.rows.times = append(w.rows.times, in.times...)
	if deleted != nil {
		kept := slices.DeleteFunc(w.rows.times[had:], deleted.Contains)
		w.rows.times = w.rows.times[:had+len(kept)]
	}
	w.held += 8 * int64(len(w.rows.times)-had)
}

// loadTreeRows keeps the rows that have a point.
func (w *builder) loadTreeRows(in *rowsInHand) {
	had := len(w.rows.times)
	if in.allFilled {
		w.rows.times = append(w.rows.times, in.times...)
	} else {
		for row, filled := range w.filled {
			if filled {
				w.rows.times = append(w.rows.times, in.times[row])
			}
		}
	}
	w.held += 8 * int64(len(w.rows.times)-had)
}

func (w *builder) noteTags(at moment) {
	in := &w.insert
	isSnapshot := len(in.Categories) == 0
	if isSnapshot || !w.table.prefers(bytes.Count(in.Categories, []byte{wal.Tag}), at) {
		return
	}
	w.table.tagsAt = at
	// Nearly every record is the latest so far, and nearly all have the same tags.
	if bytes.Equal(w.table.tagsLayout, w.layout) {
		return
	}
	w.table.tagsLayout = append(w.table.tagsLayout[:0], w.layout...)
	w.table.tags = w.table.tags[:0]
	for i, c := range in.Columns {
		if in.Categories[i] == wal.Tag {
			w.table.tags = append(w.table.tags, columnSchema(string(c.Name), c.Format, tsfile.Tag))
		}
	}
}

func (w *builder) loadCells(f *boundField, cells *wal.Cells, in *rowsInHand) error {
	s := f.series
	deleted := s.deletedOf(in)
	had, size := len(s.times), s.size()
	switch {
	case len(cells.Values) == 0:
	case cells.Nulls == nil && deleted == nil:
		s.addAll(in.times, cells.Values, f.Type.Kind())
	default:
		s.addSome(in.times, cells, f.Type.Kind(), deleted)
	}
	added := len(s.times) - had
	if added == 0 {
		// A table has a column that was sent, unless it has been dropped since.
		if w.table != nil && !s.used && anySpared(in.times, deleted) {
			w.use(f, in.at)
		}
		return nil
	}
	if !s.used {
		w.use(f, in.at)
	}
	if s.Type != f.Type {
		s.times, s.values = s.times[:had], s.values[:had]
		s.data = s.data[:size-16*int64(had)]
		return w.conflict(s, f.Type)
	}
	if s.digits >= 0 && roundFloats(s.values[had:], s.Type, s.digits) && s.assumedDigits {
		w.batch.assumedPrecision = true
	}
	w.held += s.size() - size
	w.notAligned = w.notAligned || !w.insert.Aligned
	in.allFilled = in.allFilled || added == len(in.times)
	if !in.allFilled && w.table == nil && w.insert.Aligned {
		w.markFilled(cells, in.times, deleted)
	}
	return nil
}

func (w *builder) markFilled(cells *wal.Cells, times []int64, deleted timerange.Set) {
	if len(w.filled) == 0 {
		w.filled = append(w.filled, make([]bool, len(times))...)
	}
	for row, t := range times {
		w.filled[row] = w.filled[row] || !cells.IsNull(row) && !deleted.Contains(t)
	}
}

func (w *builder) use(f *boundField, at moment) {
	s := f.series
	s.used = true
	s.field = field{ColumnSchema: columnSchema(s.name, f.Format, tsfile.Field), at: at, column: f.index}
	w.chooseDigits(s, f.Digits)
}

// chooseDigits takes those that the series' own properties give, or -1.
func (w *builder) chooseDigits(s *series, own int) {
	switch {
	case !s.format(tsfile.NonAligned).ScalesFloats():
	case own >= 0:
		s.digits = own
	case w.FloatPrecision != nil:
		s.digits = *w.FloatPrecision
	default:
		s.digits, s.assumedDigits = defaultDigits, true
	}
}

func (w *builder) conflict(s *series, later tsfile.DataType) error {
	e := twoTypes(w.batch.output, w.id.String()+"."+s.name, s.Type, later).
		Advise("restore the log from a copy, or keep the points of the first type with --salvage")
	if !w.Salvage {
		return e
	}
	if w.batch.conflict == nil {
		w.batch.conflict = e
	}
	return nil
}
