package view

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"tsload/internal/cut"
	"tsload/internal/encoding"
	"tsload/internal/rows"
	"tsload/internal/timerange"
	"tsload/internal/walk"
)

// A merger works through an overlap, a slice of time after another.
//
// It does not keep a cursor in each file, as a textbook merge would, since its memory would then grow
// with their number. It visits the inputs one at a time instead, twice. The first visit finds the slice's
// times. The second, for a block of columns at a time, goes from the latest input to the earliest and
// puts each value in its cell, unless a later one is there already. So a null overwrites nothing.
type merger struct {
	*Reader
	overlap *overlap
	// byAge has the inputs from the latest to the earliest.
	byAge []input
	// loaded says that the walker has the pages of all inputs.
	loaded bool
	out    *result

	walker  walk.Walker
	writer  rows.Writer
	union   rows.Union
	locator locator
	kept    []encoding.Range
	cast    walk.Page
	block   []rows.Column
	// blockText is the bytes of all texts in the block.
	blockText int
	// winners has, for each cell of the block, the file that filled it. Only conflicts need it.
	winners []int32
}

var mergers = sync.Pool{New: func() any { return new(merger) }}

func (r *Reader) newMerger(o *overlap) *merger {
	m := mergers.Get().(*merger)
	m.Reader = r
	m.overlap = o
	m.loaded = false
	m.byAge = slices.SortedFunc(slices.Values(o.inputs), func(a, b input) int { return compareAge(b, a) })
	return m
}

func (m *merger) release() {
	m.Reader = nil
	m.overlap = nil
	m.byAge = nil
	m.out = nil
	mergers.Put(m)
}

var errSliceTooLarge = errors.New("the slice takes too much memory")

// nextSlice merges the start of what is left of the overlap.
func (m *merger) nextSlice(ctx context.Context) (*result, error) {
	return m.takeSlice(ctx, m.rowLimit(), m.mergeSlice)
}

// takeSlice gives merge the first rows that are left, and then fewer for as long as it finds them too large.
func (m *merger) takeSlice(ctx context.Context, rowLimit int, merge func(context.Context, []int64, timerange.Range) error) (*result, error) {
	if err := m.loadAll(); err != nil {
		return nil, err
	}
	times, slice, err := m.findTimes(ctx, rowLimit)
	if err != nil {
		return nil, err
	}
	for {
		m.out = &result{Result: cut.NewResult(min(2*m.overlap.size.bytes, m.view.limits.sliceBytes))}
		err = merge(ctx, times, slice)
		if !errors.Is(err, errSliceTooLarge) {
			break
		}
		// Nothing but decoding tells how long texts are.
		m.out.Release()
		times = times[:len(times)/2]
		slice.End = times[len(times)-1]
	}
	if slice.End == m.overlap.times.End {
		m.overlap.times = timerange.None
	} else {
		m.overlap.times.Start = slice.End + 1
	}
	return m.out, err
}

// loadAll reads the pages of a small overlap once for all visits.
func (m *merger) loadAll() error {
	if m.loaded || m.overlap.oversized {
		return nil
	}
	pieces := make([]walk.Piece, len(m.byAge))
	for i, in := range m.byAge {
		pieces[i] = walk.PieceOf(in.device, in.segment)
	}
	m.loaded = true
	return m.walker.Load(pieces...)
}

// visit calls do for each column of a piece, once it is repaired.
func (m *merger) visit(piece walk.Piece, do func(*walk.Column, walk.Repair) error) error {
	if !m.loaded {
		if err := m.walker.Load(piece); err != nil {
			return err
		}
	}
	for c, err := range m.walker.Columns(&piece) {
		if err != nil {
			return err
		}
		repaired, err := m.walker.Repair(c, nil)
		if err != nil {
			return err
		}
		if err := cut.RefuseMisstated(repaired.Misstated); err != nil {
			return err
		}
		if err := do(c, repaired); err != nil {
			return err
		}
	}
	return nil
}

// rowLimit is how many rows a slice may have. Each slice of an oversized overlap decodes most of its
// pages again, so those are as large as the memory allows.
func (m *merger) rowLimit() int {
	rows, bytes := m.view.limits.sliceRows, m.view.limits.sliceBytes
	if m.overlap.oversized {
		rows = max(rows, m.view.Pool.Limit()/256)
		bytes = max(bytes, m.view.Pool.Limit()/32)
	}
	for _, in := range m.overlap.inputs {
		rows = min(rows, bytes*in.segment.Rows().Count/max(in.segment.Size(), 1))
	}
	return int(max(rows, 1))
}

// findTimes returns the first times at which any input has a row or a point, and the range that they are all of.
func (m *merger) findTimes(ctx context.Context, rowLimit int) ([]int64, timerange.Range, error) {
	m.union.Reset(m.overlap.times, rowLimit)
	for _, in := range m.overlap.inputs {
		if ctx.Err() != nil {
			return nil, timerange.None, context.Cause(ctx)
		}
		if !in.times.Overlaps(m.union.Within) {
			continue
		}
		if err := m.visit(walk.PieceOf(in.device, in.segment[:1]), m.addTimes); err != nil {
			return nil, timerange.None, err
		}
	}
	times := m.union.Finish()
	return times, m.union.Within, nil
}

func (m *merger) addTimes(c *walk.Column, _ walk.Repair) error {
	if err := c.CheckPagesRise(); err != nil {
		return err
	}
	for i := range c.Pages {
		times := c.Pages[i].Stats.Times()
		if !times.Overlaps(m.union.Within) || c.Deleted.Covers(times) {
			continue
		}
		page, err := m.walker.Open(c.Column, i)
		if err != nil {
			return err
		}
		if page.Repeats {
			return c.RepeatedTime(page.Page)
		}
		m.kept = walk.Kept(m.kept[:0], page.Times, encoding.Range{To: len(page.Times)}, c.Deleted)
		for _, run := range m.kept {
			m.union.Add(page.Times[run.From:run.To])
		}
	}
	return nil
}

func (m *merger) mergeSlice(ctx context.Context, times []int64, slice timerange.Range) error {
	device := m.overlap.device
	m.locator.reset(times)
	m.writer.Reset(&m.out.Buffer, m.view.Scheme, m.Version)
	if err := m.writer.Begin(device); err != nil {
		return err
	}
	for columns := range m.blocks(len(times)) {
		if err := m.fillBlock(ctx, columns, times, slice); err != nil {
			return err
		}
		if len(times) == 0 {
			continue
		}
		if err := m.writer.Write(&rows.Rows{Times: times, Columns: m.block, Continues: columns.From > 0}); err != nil {
			return err
		}
	}
	m.writer.End()
	return nil
}

// blocks divides the columns of a slice that has that many rows.
func (m *merger) blocks(height int) iter.Seq[encoding.Range] {
	columns := len(m.overlap.device.Series)
	width := max(m.view.limits.blockCells/max(height, 1), 1)
	return func(yield func(encoding.Range) bool) {
		// A device with no column still has rows, and so one block.
		for first := 0; first == 0 || first < columns; first += width {
			if !yield(encoding.Range{From: first, To: min(first+width, columns)}) {
				return
			}
		}
	}
}
