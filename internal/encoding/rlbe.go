package encoding

import (
	"math"
	"math/bits"
)

// RLBE is a list of blocks, each a bit stream padded to a byte boundary:
//
//	32 bits   number of values
//	runs of deltas that have the same bit length; the first delta is from zero:
//	  length  6 bits, or 7 if W is 64
//	  count   Fibonacci code: the bits weigh 1, 2, 3, 5, 8 ..., and a 1 after a 1 ends it
//	  deltas
//
// A delta of W bits has its top bit set, but Java writes that bit as 0 and flips it when reading.
//
// A slice is encoded again.

// rlbeBlockValues is the most values that appendRLBE puts in a block.
const rlbeBlockValues = 10000

// fibonacci holds the weights of a code: enough for any 32-bit count.
var fibonacci = func() (weights [46]uint64) {
	weights[0], weights[1] = 1, 2
	for i := 2; i < len(weights); i++ {
		weights[i] = weights[i-1] + weights[i-2]
	}
	return weights
}()

// readFibonacci returns 0 for a code that does not end.
func readFibonacci(r *bitReader) uint64 {
	head := bitsAt(r.data, r.pos)
	last := uint(bits.LeadingZeros64(head & (head << 1))) // the first 1 that a 1 follows
	if last >= uint(len(fibonacci)) {
		return 0
	}
	r.pos += last + 2
	var sum uint64
	for code := head >> (63 - last); code != 0; code &= code - 1 {
		sum += fibonacci[last-uint(bits.TrailingZeros64(code))]
	}
	return sum
}

// writeFibonacci takes the largest weight that fits, again and again. That never takes two neighbours, so the only
// two 1s in a row are those at the end.
func writeFibonacci(w *bitWriter, count uint64) {
	last := 0
	for fibonacci[last+1] <= count {
		last++
	}
	code := uint64(1)
	for i := last; count > 0; i-- {
		if fibonacci[i] <= count {
			count -= fibonacci[i]
			code |= 2 << (last - i)
		}
	}
	w.write(code, uint(last)+2)
}

func (s *Stream) decodeRLBE(n int) error {
	if n > 8*len(s.Data) {
		return tooShort(s.Data, n)
	}
	w := s.codec.Kind.width()
	out := resize(&s.Values, n)
	r := bitReader{data: s.Data}
	done := 0
	for r.at() < len(s.Data) {
		start := r.at()
		count := r.read(32)
		if count > uint64(n-done) {
			return tooMany(start, n)
		}
		if count == 0 && n > 0 {
			return malformed(start, "a block is empty")
		}
		block := out[done : done+int(count)]
		if err := readRLBEDeltas(&r, block, w); err != nil {
			return err
		}
		r.align()
		if r.overran() {
			return tooShort(s.Data, n)
		}
		for i := 1; i < len(block); i++ {
			if s.codec.Dialect == FloatDeltas {
				block[i] = addFloats(block[i-1], block[i], w)
			} else {
				block[i] = w.wrap(block[i-1] + block[i])
			}
		}
		done += len(block)
	}
	if done != n {
		return wrongCount(len(s.Data), done, n)
	}
	return nil
}

func readRLBEDeltas(r *bitReader, out []int64, w width) error {
	for len(out) > 0 {
		at := r.at()
		length := uint(r.read(w.log() + 1))
		count := readFibonacci(r)
		impossible := length == 0 || length > uint(w) || count == 0 || count > uint64(len(out))
		if impossible {
			return malformed(at, "a run of %d deltas of %d bits is impossible with %d to come", count, length, len(out))
		}
		var top int64
		if length == uint(w) {
			top = w.minInt()
		}
		for i := range out[:count] {
			out[i] = int64(r.read(length)) | top
		}
		out = out[count:]
	}
	return nil
}

// addFloats adds IEEE bits. It settles which NaN results as x86 does, so that every platform decodes the same.
func addFloats(a, b int64, w width) int64 {
	sum := w.float(a) + w.float(b) // rounding this again to 32 bits equals rounding once
	switch {
	case !math.IsNaN(sum):
		return w.floatBits(sum)
	case w.isNaN(a):
		return a | w.nan()
	case w.isNaN(b):
		return b | w.nan()
	}
	return w.minInt() | w.nan()
}

func appendRLBE(dst []byte, values []int64, w width) []byte {
	for len(values) > 0 {
		block := values[:min(len(values), rlbeBlockValues)]
		delta := func(i int) int64 {
			if i == 0 {
				return block[0]
			}
			return block[i] - block[i-1]
		}
		out := bitWriter{buf: dst}
		out.write(uint64(len(block)), 32)
		for i := 0; i < len(block); {
			length := w.bitLen(delta(i) | 1) // a delta of 0 takes one bit
			end := i + 1
			for end < len(block) && w.bitLen(delta(end)|1) == length {
				end++
			}
			out.write(uint64(length), w.log()+1)
			writeFibonacci(&out, uint64(end-i))
			for ; i < end; i++ {
				out.write(uint64(delta(i)&w.maxInt()), length)
			}
		}
		dst = out.finish()
		values = values[len(block):]
	}
	return dst
}
