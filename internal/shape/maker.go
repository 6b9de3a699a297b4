package shape

import (
	"context"
	"sync"

	"tsload/internal/compression"
	"tsload/internal/cut"
	"tsload/internal/encoding"
	"tsload/internal/rows"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A maker makes the chunks of one device's stretches. One goroutine uses it at a time.
type maker struct {
	*file
	layout *layout
	// first is nil unless the chunks are made for the first time, and then takes what that shows.
	first *described

	heldTimes heldTimes
	walker    walk.Walker
	writer    tsfile.ChunkWriter
	coder     compression.Coder
	union     rows.Union
	cells     rows.Column
	// copiedPages counts those of the chunk in hand that were not encoded.
	copiedPages int
	// Scratch space for a page.
	times, values []int64
	present       tsfile.Bitmap
	stream        []byte
	ranges        []encoding.Range
}

var makers = sync.Pool{New: func() any { return new(maker) }}

func (f *file) newMaker(l *layout) *maker {
	m := makers.Get().(*maker)
	m.file = f
	m.layout = l
	m.writer.Coder = &m.coder
	return m
}

func (m *maker) release() {
	m.file, m.layout, m.first = nil, nil, nil
	makers.Put(m)
}

// stretchSize is about the most bytes that the chunks of a stretch have together. A reader may go through all of them
// in step, so they must fit in the cache.
const stretchSize = 4 << 20

// addStretch makes each chunk of a stretch for the first time, and keeps what the index needs.
func (m *maker) addStretch(ctx context.Context, s *stretch, chunks int, makeChunk func(position int) (tsfile.EncodedChunk, error)) error {
	s.device = m.first.newDevice
	for position := range chunks {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m.copiedPages = 0
		chunk, err := makeChunk(position)
		if err != nil {
			return err
		}
		listed := tsfile.MadeChunk(&chunk)
		listed.IsReencoded = m.copiedPages < chunk.Pages
		s.chunks = append(s.chunks, listed)
	}
	if s.chunks[0].Stats.Count > 0 {
		m.first.stretches = append(m.first.stretches, s)
	}
	return nil
}

// makeAgain returns one chunk of a stretch.
func (m *maker) makeAgain(s *stretch, position int) (tsfile.EncodedChunk, error) {
	rowsKey := cacheKey{m.serial, rowsEntry, s.firstNumber}
	if m.layout.joins {
		times, err := cached(m.cache, rowsKey, func() ([]int64, int64, error) {
			times, _, err := m.timesWithin(s.window)
			return times, 8 * int64(len(times)), err
		})
		if err != nil {
			return tsfile.EncodedChunk{}, err
		}
		return m.joinedChunk(times, s.window, position)
	}
	t := m.layout.timelines[s.timeline]
	part := m.layout.partsOf(t, s.ordinal)[s.part]
	pages, err := cached(m.cache, rowsKey, func() ([]rowsLeft, int64, error) {
		pages, err := m.alignedRows(t, part)
		return pages, memoryOf(pages), err
	})
	if err != nil {
		return tsfile.EncodedChunk{}, err
	}
	return m.remake(t, part, pages, position)
}

// visit reads one span of a part, repairs it, and calls do with it.
func (m *maker) visit(t *timeline, part tsfile.Segment, position int, do func(*walk.Column, walk.Repair) error) error {
	if position == 0 {
		m.heldTimes = heldTimes{}
		return m.visitPiece(walk.PieceOf(t.device, part[:1]), do)
	}
	if err := m.holdTimes(t, part); err != nil {
		return err
	}
	return m.visitPiece(walk.Piece{Device: t.device, Columns: part[position : position+1], Within: timerange.All}, do)
}

// heldTimes says which span of times the walker has decoded.
type heldTimes struct{ file, offset, size int64 }

// holdTimes has the walker decode the times of a part, unless it has them from the column before.
func (m *maker) holdTimes(t *timeline, part tsfile.Segment) error {
	wanted := heldTimes{m.serial, part[0].Offset(), part[0].Size()}
	if m.heldTimes == wanted {
		return nil
	}
	return m.visit(t, part, 0, func(c *walk.Column, _ walk.Repair) error {
		for i := range c.Pages {
			if _, err := m.walker.RowTimes(i); err != nil {
				return err
			}
		}
		m.heldTimes = wanted
		return nil
	})
}

// visitPiece takes a piece of one span.
func (m *maker) visitPiece(piece walk.Piece, do func(*walk.Column, walk.Repair) error) error {
	if err := m.walker.Load(piece); err != nil {
		return err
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

// account notes, the first time, what was wrong with a column and what deletions take from it within some times.
func (m *maker) account(c *walk.Column, repaired walk.Repair, within timerange.Range) error {
	if m.first == nil {
		return nil
	}
	for _, defect := range repaired.Defects {
		m.first.warnings = append(m.first.warnings, defect.Advise(cut.Rewritten))
	}
	if m.stored.Deletions.Len() == 0 {
		return nil
	}
	deleted, err := m.walker.CountDeleted(c, within.Intersect(m.Times))
	m.first.pointsDeleted += deleted
	return err
}

// decode is for a page that gets new statistics, and so checks the old ones.
func (m *maker) decode(c *walk.Column, i int) (*tsfile.OpenPage, *encoding.Stream, error) {
	page, values, err := m.walker.Reader.Decode(c.Column, i)
	if err != nil {
		return nil, nil, err
	}
	return page, values, cut.RefuseMisstated(c.CheckValues(page.Page, values))
}

// rescale converts times of a series in place. what says which kind they are.
func (m *maker) rescale(t *timeline, s *tsfile.Series, what string, times []int64) error {
	refused, ok := m.scale.apply(times)
	if !ok {
		return m.blame(m.scale.refusal(what, refused).In(t.device.NameOf(s)))
	}
	return nil
}

// rescaleValues converts the values of a TIMESTAMP series, which a server reads in its own unit.
func (m *maker) rescaleValues(t *timeline, s *tsfile.Series, values []int64) error {
	if s.Type != tsfile.Timestamp {
		return nil
	}
	return m.rescale(t, s, "TIMESTAMP value", values)
}

func (m *maker) finish() tsfile.EncodedChunk {
	chunk, _ := m.writer.Finish(nil)
	return chunk
}
