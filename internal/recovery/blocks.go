package recovery

import (
	"bufio"
	"context"
	"io"
	"math"
	"slices"
	"unsafe"
)

// A block is points of one series in time order, each time once, in a builder's scratch:
//
//	the series' block before it,  times,  values,  data
//
// The chain keeps the memory of a series the same however often it is spilled. Everything is as it is in memory.
type block struct {
	at          int64
	points      int64
	valuesSize  int64
	dataSize    int64
	first, last int64
}

const blockHeadSize = int64(unsafe.Sizeof(block{}))

func (b *block) timesAt() int64  { return b.at + blockHeadSize }
func (b *block) valuesAt() int64 { return b.timesAt() + 8*b.points }
func (b *block) dataAt() int64   { return b.valuesAt() + b.valuesSize }

func (b *block) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(b)), blockHeadSize) }

func bytesOf(numbers []int64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), 8*len(numbers))
}

// makeRoom spills the device's points if they have reached the limit.
func (w *builder) makeRoom() error {
	// With very many series the limit would leave each block a point or two, and the memory to the series anyway.
	const leastPerSeries = 128
	if w.held < w.limit || w.held < leastPerSeries*int64(len(w.series)) {
		return nil
	}
	return w.spill(w.capacity() > w.limit*3/2)
}

// spill writes a block for each series. With release it also frees their memory.
func (w *builder) spill(release bool) error {
	out := bufio.NewWriterSize(w.blocks, int(min(w.held, writeSize)))
	at := w.blocks.Reserve(0).At
	for _, s := range append(w.series, w.rows) {
		if len(s.times) > 0 {
			s.sort(&w.sorting, s.isText())
			s.lastBlock = writeBlock(out, at, &s.points, s.lastBlock)
			at += blockHeadSize + s.size()
		}
		s.reset()
		if release {
			s.points = points{}
		}
	}
	w.held, w.spilled = 0, true
	return out.Flush()
}

// writeBlock leaves errors for the writer's Flush.
func writeBlock(out *bufio.Writer, at int64, p *points, before block) block {
	for _, part := range [][]byte{before.bytes(), bytesOf(p.times), bytesOf(p.values), p.data} {
		_, _ = out.Write(part)
	}
	n := len(p.times)
	return block{at: at, points: int64(n), valuesSize: 8 * int64(len(p.values)), dataSize: int64(len(p.data)), first: p.times[0], last: p.times[n-1]}
}

// cursorOf returns all points of a series in time order. If the device has been spilled, none must be in memory.
func (w *builder) cursorOf(ctx context.Context, s *series) (*cursor, error) {
	if !w.spilled {
		s.sort(&w.sorting, s.isText())
		return &cursor{memory: s.points, text: s.isText()}, nil
	}
	var blocks []block
	var total int64
	rising := true
	for b := s.lastBlock; b.points > 0; {
		rising = rising && (len(blocks) == 0 || b.last < blocks[len(blocks)-1].first)
		blocks = append(blocks, b)
		total += b.points
		if _, err := w.blocks.ReadAt(b.bytes(), b.at); err != nil {
			return nil, err
		}
	}
	slices.Reverse(blocks)
	// The cursors of all columns are in memory at once, so many small blocks are joined too.
	const fewBlocks, smallBlock = 4, 1 << 10
	var err error
	if !rising || len(blocks) > fewBlocks && total < smallBlock*int64(len(blocks)) {
		blocks, err = w.mergeBlocks(ctx, blocks, s.isText())
	}
	return &cursor{file: w.blocks, blocks: blocks, text: s.isText()}, err
}

// mergeBlocks returns blocks that follow each other in time. It takes a slice of time from all of them, so short
// that each has no more than its share of the memory in it, and then the next.
func (w *builder) mergeBlocks(ctx context.Context, blocks []block, text bool) (merged []block, err error) {
	cursors := make([]*cursor, len(blocks))
	for i := range blocks {
		cursors[i] = &cursor{file: w.blocks, blocks: blocks[i : i+1], text: text}
	}
	limit := w.limit / 4
	p := &w.merging
	p.reset()
	for len(cursors) > 0 {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		share := max(limit/int64(len(cursors)), 1<<10)
		until := int64(math.MaxInt64)
		for _, c := range cursors {
			if c.blocks[0].first <= until {
				until = min(until, c.bound(share/16, share))
			}
		}
		for _, c := range cursors {
			c.appendUntil(p, until)
			if c.err != nil {
				return nil, c.err
			}
		}
		cursors = slices.DeleteFunc(cursors, (*cursor).isDone)
		if p.size() < limit && len(cursors) > 0 {
			continue
		}
		p.sort(&w.sorting, text)
		room := w.blocks.Reserve(blockHeadSize + p.size())
		out := bufio.NewWriter(io.NewOffsetWriter(w.blocks, room.At))
		merged = append(merged, writeBlock(out, room.At, p, block{}))
		if err := out.Flush(); err != nil {
			return nil, err
		}
		p.reset()
	}
	return merged, nil
}
