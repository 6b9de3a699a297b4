package recovery

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"tsload/internal/partition"
	"tsload/internal/rows"
	"tsload/internal/tsfile"
)

// A chunk ends at this many points or rows, or before a series has more than this much text in it.
const (
	chunkPoints = 100_000
	chunkText   = 1 << 20
)

var allPresent = tsfile.Bitmap(bytes.Repeat([]byte{0xFF}, chunkPoints/8))

// encode writes the device's chunks to the batch.
func (w *builder) encode(ctx context.Context) error {
	if w.spilled {
		if err := w.spill(true); err != nil {
			return err
		}
	}
	used := slices.DeleteFunc(slices.Clone(w.series), func(s *series) bool { return !s.used })
	slices.SortFunc(used, func(a, b *series) int { return tsfile.CompareNames(a.name, b.name) })
	device, role := rows.Device{ID: w.id, Series: make([]rows.Series, 0, len(used))}, tsfile.NonAligned
	if !w.notAligned {
		device.Time, role = &rows.DefaultTime, tsfile.ValueColumn
	}
	for _, s := range used {
		device.Series = append(device.Series, rows.Series{Name: s.name, Format: s.format(role)})
	}
	// A memtable is of one partition already, whose bounds the log does not tell.
	w.writer.Reset(&w.batch.buffer, partition.Widest, w.batch.output.version)
	if err := w.writer.Begin(device); err != nil {
		return err
	}
	defer w.writer.End()
	if !w.notAligned {
		return w.encodeAligned(ctx, used)
	}
	for _, s := range used {
		if err := w.encodeSeries(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (w *builder) encodeSeries(ctx context.Context, s *series) error {
	c, err := w.cursorOf(ctx, s)
	for err == nil && !c.isDone() {
		p := c.take(c.bound(chunkPoints, chunkText), &w.batched)
		if c.err != nil {
			return c.err
		}
		err = w.write(ctx, &rows.Rows{Times: p.times, Columns: w.columnOf(s, p, p.times)})
	}
	return err
}

func (w *builder) encodeAligned(ctx context.Context, used []*series) error {
	times, err := w.cursorOf(ctx, w.rows)
	if err != nil || times.isDone() {
		return err
	}
	if err := w.noteFields(used); err != nil {
		return err
	}
	columns := make([]*cursor, len(used))
	for i, s := range used {
		columns[i], err = w.cursorOf(ctx, s)
		if err != nil {
			return err
		}
	}
	for !times.isDone() && err == nil {
		err = w.encodeRows(ctx, times, used, columns)
	}
	return err
}

// encodeRows writes one time chunk and its value chunks, a column at a time.
func (w *builder) encodeRows(ctx context.Context, times *cursor, used []*series, columns []*cursor) error {
	// The writer would put the time chunks of two partitions before the value chunks of both.
	until := min(times.bound(chunkPoints, 0), partition.Widest.Of(times.bound(1, 0)).End)
	for _, c := range columns {
		if c.text {
			until = min(until, c.bound(chunkPoints, chunkText))
		}
	}
	r := rows.Rows{Times: times.take(until, &w.merging).times}
	if times.err != nil {
		return times.err
	}
	if err := w.write(ctx, &r); err != nil {
		return err
	}
	r.Continues = true
	for i, c := range columns {
		p := c.take(until, &w.batched)
		if c.err != nil {
			return c.err
		}
		if len(p.times) == 0 {
			continue
		}
		r.Columns = w.columnOf(used[i], p, r.Times)
		if err := w.write(ctx, &r); err != nil {
			return err
		}
	}
	return nil
}

// columnOf places points in the rows that have their times.
func (w *builder) columnOf(s *series, p points, times []int64) []rows.Column {
	column := &w.column[0]
	*column = rows.Column{Name: s.name, Type: s.Type, Present: allPresent, Values: p.values, Data: p.data}
	if len(p.times) == len(times) {
		return w.column[:]
	}
	w.scattered.Reset(s.name, s.Type, len(times))
	column.Present, column.Values = w.scattered.Present, w.scattered.Values
	row := 0
	for i, t := range p.times {
		for times[row] < t {
			row++
		}
		column.Present.Set(row)
		column.Values[row] = p.values[i]
	}
	return w.column[:]
}

func (w *builder) write(ctx context.Context, r *rows.Rows) error {
	if err := cmp.Or(context.Cause(ctx), w.writer.Write(r)); err != nil {
		return err
	}
	return w.batch.spillChunks(w.spills, w.chunkLimit())
}

// noteFields adds the device to the schema of its table, if it has one.
func (w *builder) noteFields(used []*series) error {
	if w.table == nil {
		return nil
	}
	w.table.usedTags = max(w.table.usedTags, len(w.id.Segments())-1)
	for _, s := range used {
		if conflict := w.table.addField(s.field, w.id.Table(), w.batch.output); conflict != nil {
			return conflict
		}
	}
	return nil
}
