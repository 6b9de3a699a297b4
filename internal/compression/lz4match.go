package compression

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// Encoded pages have many short matches at random places, on which a usual LZ4 compressor spends its time recovering
// from mispredicted branches. This one probes a batch of positions without branching, and then visits the hits.
//
// To probe a position is to hash the bytes there, swap it into a table for the last position with that hash, and
// compare four bytes of the two. That gives a batch one bit for each position at which a match starts. The lowest hit
// is extended as far as it goes and written as a sequence, the hits that it covers are dropped, and so on. The next
// batch is short after a long match, and starts further on where nothing has matched for a while.
const (
	segmentSize = 1 << 16 // matches stay within a segment, so that a position is a uint16
	batchSize   = 64
	maxHashBits = 14
	minHashBits = 8
	probeStep   = 8 // the shortest batch

	// The low zeros make a hash depend on five bytes. With four, more matches are found that save almost nothing.
	hashMultiplier = 0xb185ebca87 << 24
)

type lz4Matcher struct {
	// A copy of fixed size needs no bounds checks, and can be read past the end of the input.
	segment [segmentSize + batchSize + 16]byte
	latest  [1 << maxHashBits]uint16 // for each hash, where it last occurred
	earlier [batchSize]uint16        // for each position of the batch, where its hash occurred before
}

func (c *Coder) compressLZ4(dst, src []byte) []byte {
	dst = slices.Grow(dst, lz4.CompressBlockBound(len(src))+shortSequenceRoom)
	dst, written := c.appendLZ4Matches(dst, src, 0, 0)
	return appendLZ4Literals(dst, src[written:], 0)
}

// appendLZ4Matches is appendSegment for all segments from src[from] on.
func (c *Coder) appendLZ4Matches(dst, src []byte, from, written int) ([]byte, int) {
	if c.lz4 == nil {
		c.lz4 = new(lz4Matcher)
	}
	for start := from; start < len(src); start += segmentSize {
		dst, written = c.lz4.appendSegment(dst, src, start, written)
	}
	return dst, written
}

// shortSequenceRoom is what writing a sequence with wide stores can touch.
const shortSequenceRoom = 1 + 16 + 2

// appendSegment writes the sequences whose matches lie in the segment at src[start]. They continue from src[written],
// and it returns where they end.
func (m *lz4Matcher) appendSegment(dst, src []byte, start, written int) ([]byte, int) {
	size := copy(m.segment[:segmentSize], src[start:])
	lastStart := size - lz4LastMatch // of a match
	lastEnd := size - lz4LastLiterals
	hashBits := uint(min(max(bits.Len(uint(size))+1, minHashBits), maxHashBits))
	clear(m.latest[:1<<hashBits])

	anchor := written - start // the first byte not yet written; negative if that is in an earlier segment
	base := 1                 // the first position of the batch
	count := batchSize        // its number of positions
	for base <= lastStart {
		hits := m.probe(uint16(base), count, 64-hashBits)
		last := lastStart - base
		if last < batchSize {
			hits &= 2<<last - 1
		}
		for hits != 0 {
			i := bits.TrailingZeros64(hits) % batchSize
			at := base + i
			from := int(m.earlier[i])
			end := min(m.matchEnd(at, from, lastEnd), lastEnd)
			literals := at - anchor
			field := end - at - lz4MinMatch
			if literals < lz4LongCount && field < lz4LongCount && anchor >= 0 {
				// Both counts fit in the token. Storing 16 bytes, whatever the number of literals, needs no loop.
				room := (*[shortSequenceRoom]byte)(dst[len(dst) : len(dst)+shortSequenceRoom])
				room[0] = byte(literals<<4 | field)
				*(*[16]byte)(room[1:]) = *(*[16]byte)(m.segment[uint16(anchor):])
				binary.LittleEndian.PutUint16(room[1+literals&15:], uint16(at-from))
				dst = dst[:len(dst)+3+literals]
			} else {
				// The match may have begun among positions that were skipped.
				for from > 0 && at > anchor && m.segment[at-1] == m.segment[from-1] {
					at--
					from--
					field++
				}
				dst = appendLZ4Literals(dst, src[start+anchor:start+at], field)
				dst = binary.LittleEndian.AppendUint16(dst, uint16(at-from))
				dst = appendLZ4Count(dst, field)
			}
			anchor = end
			hits &= ^uint64(0) << uint(end-base) // drops the hits within the match
		}
		base += count
		inLongMatches := anchor >= base+probeStep || count == probeStep && anchor >= base
		if inLongMatches {
			// Long matches come in series, and would cover most of a full batch.
			base = anchor
			count = probeStep
			continue
		}
		base = max(base, anchor)
		count = batchSize
		// The longer nothing has matched, the more is skipped: an eighth of that stretch, in whole batches.
		base += min((base-anchor)/8&^(batchSize-1), 8*batchSize)
	}
	return dst, start + anchor
}

// probeGo records count positions from base on, and returns a bit for each that starts a match. count is a multiple
// of probeStep, at most batchSize.
func (m *lz4Matcher) probeGo(base uint16, count int, hashShift uint) (hits uint64) {
	batch := (*[batchSize + 8]byte)(m.segment[base:])
	for i := range min(count, batchSize) {
		word := binary.LittleEndian.Uint64(batch[i:])
		slot := &m.latest[word*hashMultiplier>>(hashShift&63)%(1<<maxHashBits)]
		from := *slot
		*slot = base + uint16(i)
		m.earlier[i] = from
		difference := binary.LittleEndian.Uint32(m.segment[from:][:4]) ^ uint32(word)
		hits = hits>>1 | (uint64(difference)-1)&(1<<63) // only a difference of 0 borrows from the top bit
	}
	return hits >> (batchSize - count)
}

// matchEnd returns where the match at a position ends, or else some position from limit on.
func (m *lz4Matcher) matchEnd(at, from, limit int) int {
	for at, from = at+lz4MinMatch, from+lz4MinMatch; at < limit; at, from = at+8, from+8 {
		difference := binary.LittleEndian.Uint64(m.segment[uint16(at):][:8]) ^
			binary.LittleEndian.Uint64(m.segment[uint16(from):][:8])
		if difference != 0 {
			return at + bits.TrailingZeros64(difference)/8
		}
	}
	return at
}
