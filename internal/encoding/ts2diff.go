package encoding

import (
	"encoding/binary"
	"math"
)

// TS_2DIFF is a list of independent blocks. Despite the name they hold first differences:
//
//	i32      number of deltas; the block has one value more
//	i32      field size in bits, 0 to W
//	W bits   step: the smallest delta
//	W bits   first value
//	fields   each delta less the step, padded to a byte boundary
//
// For example, 100 110 121 131 has the deltas 10 11 10, so the step 10 and the one-bit fields 0 1 0.
//
// A slice copies the blocks that lie inside its range. A block at an edge gets a new number of deltas and a new first
// value before the fields that remain: the last three values above are the first value 110 and the fields 1 0. Its
// step may then be below its smallest delta, which no reader minds.

// blockValues is the length of a block from Apache's writers. Their readers take any length, anywhere.
const blockValues = 129

// StartsBlock reports whether Apache's writers start a block of TS_2DIFF with the value at an index.
func StartsBlock(index int) bool { return index%blockValues == 0 }

// block locates a block. The list of a stream's blocks ends with an entry for the end of the stream.
type block struct {
	at    int // in bytes
	index int // of its first value
}

func blockHeaderSize(w width) int { return 8 + 2*w.bytes() }

// blockFieldSize and blockStep read the header at the start of src.
func blockFieldSize(src []byte) uint      { return uint(binary.BigEndian.Uint32(src[4:])) }
func blockStep(src []byte, w width) int64 { return w.load(src[8:]) }

// skipBlock checks the block at the cursor, moves past it and returns its number of values.
func skipBlock(in *cursor, w width) int {
	rest := in.data[in.at:]
	if len(rest) < blockHeaderSize(w) {
		in.fail("a block header is cut short")
		return 0
	}
	deltas := uint64(binary.BigEndian.Uint32(rest))
	size := uint64(blockFieldSize(rest))
	length := uint64(blockHeaderSize(w)) + (deltas*size+7)/8
	if deltas >= math.MaxInt32 || size > uint64(w) || length > uint64(len(rest)) {
		in.fail("a block of %d deltas of %d bits is impossible in %d bytes", int32(deltas), int32(size), len(rest))
		return 0
	}
	in.at += int(length)
	return int(deltas) + 1
}

// countBlocks skips all remaining blocks and returns their number of values.
func countBlocks(in *cursor, w width) int {
	n := 0
	for in.left() > 0 {
		n += skipBlock(in, w)
	}
	return n
}

// BlocksRise reports whether the steps of a 64-bit TS_2DIFF stream promise that the values rise within
// each block. It decodes none, and stops at a block that is malformed.
func BlocksRise(data []byte) bool {
	in := cursor{data: data}
	for in.left() > 0 {
		header := data[in.at:]
		if skipBlock(&in, 64) > 1 && blockStep(header, 64) <= 0 {
			return false
		}
	}
	return true
}

// decodeTS2Diff decodes the blocks from byte start to the end of the stream.
func (s *Stream) decodeTS2Diff(values *[]int64, start, n int) error {
	w := s.codec.Kind.width()
	in := cursor{data: s.Data, at: start}
	s.blocks = s.blocks[:0]
	count := 0
	for in.left() > 0 && count <= n {
		s.blocks = append(s.blocks, block{at: in.at, index: count})
		count += skipBlock(&in, w)
	}
	s.blocks = append(s.blocks, block{at: in.at, index: count})
	if err := in.finish(count, n); err != nil {
		return err
	}
	out := resize(values, n)
	for i, b := range s.blocks[:len(s.blocks)-1] {
		decodeBlock(out[b.index:s.blocks[i+1].index], s.Data[b.at:], w)
	}
	return nil
}

// decodeBlock decodes a block that skipBlock has accepted. What follows it in src lets loads be wide.
func decodeBlock(out []int64, src []byte, w width) {
	size := blockFieldSize(src)
	step := blockStep(src, w)
	first := w.load(src[8+w.bytes():])
	out[0] = first
	unpackDeltas(out[1:], src[blockHeaderSize(w):], size, first, step, w)
}

// sliceTS2Diff copies the blocks inside r, and the fields that r needs of the blocks at its edges.
func (s *Stream) sliceTS2Diff(dst []byte, values []int64, r Range) []byte {
	blocks := s.blocks
	index := func(i int) int { return blocks[i].index }
	first := lastUpTo(r.From, len(blocks), index)
	last := lastUpTo(r.To, len(blocks), index) // has the first value after r, or is the end of the stream
	if first == last {
		return s.appendPartOfBlock(dst, values, blocks[first], r)
	}
	if index(first) < r.From {
		dst = s.appendPartOfBlock(dst, values, blocks[first], Range{r.From, index(first + 1)})
		first++
	}
	dst = s.appendCopy(dst, blocks[first].at, blocks[last].at)
	if index(last) < r.To {
		dst = s.appendPartOfBlock(dst, values, blocks[last], Range{index(last), r.To})
	}
	return dst
}

// appendPartOfBlock writes the values in r, which lie within b. It keeps the block's step and field size, so its
// fields stay as they are.
func (s *Stream) appendPartOfBlock(dst []byte, values []int64, b block, r Range) []byte {
	w := s.codec.Kind.width()
	deltas := r.To - r.From - 1
	if deltas == 0 {
		return appendTS2Diff(dst, values[r.From:r.To], w)
	}
	src := s.Data[b.at:]
	size := blockFieldSize(src)
	dst = appendBlockHeader(dst, deltas, size, blockStep(src, w), values[r.From], w)
	from := uint(r.From-b.index) * size
	return appendBits(dst, src[blockHeaderSize(w):], from, from+uint(deltas)*size)
}

func appendBlockHeader(dst []byte, deltas int, size uint, step, first int64, w width) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(deltas)<<32|uint64(size))
	return w.append(w.append(dst, step), first)
}

func appendTS2Diff(dst []byte, values []int64, w width) []byte {
	var buffer [blockValues - 1]int64
	for len(values) > 0 {
		deltas := buffer[:min(len(values), blockValues)-1]
		step := w.maxInt()
		for i := range deltas {
			deltas[i] = w.wrap(values[i+1] - values[i])
			step = min(step, deltas[i])
		}
		var all int64
		for i := range deltas {
			deltas[i] -= step
			all |= deltas[i]
		}
		size := w.bitLen(all)
		dst = appendBlockHeader(dst, len(deltas), size, step, values[0], w)
		dst = appendPacked(dst, deltas, size)
		values = values[len(deltas)+1:]
	}
	return dst
}
