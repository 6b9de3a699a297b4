package encoding

import (
	"encoding/binary"
	"math"
)

// The kernels are the loops that most points pass through. These are their portable versions; kernels_amd64.go and
// kernels_portable.go choose what runs.

// overshoot is how many values past the end of out a kernel may overwrite, if out has the capacity. Decoders fill their
// output from front to back, so this does no harm, and it spares vector code a scalar tail.
const overshoot = 8

// maxWordField is the largest field that one unaligned load is sure to contain.
const maxWordField = 57

// shiftBytesGo fills dst, a whole number of words, from src less its first shift (0 to 7) bits. src is longer than dst.
func shiftBytesGo(dst, src []byte, shift uint) {
	shift &= 7
	for len(dst) >= 8 && len(src) >= 9 {
		binary.BigEndian.PutUint64(dst, binary.BigEndian.Uint64(src)<<shift|uint64(src[8])<<shift>>8)
		dst, src = dst[8:], src[8:]
	}
}

// unpackGo fills out with the fields of size bits at the start of src.
func unpackGo(out []int64, src []byte, size uint) {
	if size == 0 {
		clear(out)
		return
	}
	i := 0
	pos := uint(0)
	if size <= maxWordField {
		drop := (64 - size) & 63
		for ; i < len(out) && pos/8+8 <= uint(len(src)); i, pos = i+1, pos+size {
			out[i] = int64(binary.BigEndian.Uint64(src[pos/8:pos/8+8]) << (pos % 8) >> drop)
		}
	}
	for ; i < len(out); i, pos = i+1, pos+size {
		out[i] = int64(bitsAt(src, pos) >> (64 - size))
	}
}

// unpackDeltasGo fills out with the running sum, from previous, of step plus each field of size bits.
func unpackDeltasGo(out []int64, src []byte, size uint, previous, step int64, w width) {
	unpackGo(out, src, size)
	if w == 32 {
		for i, field := range out {
			previous += step + field
			out[i] = int64(int32(previous))
		}
		return
	}
	for i, field := range out {
		previous += step + field
		out[i] = previous
	}
}

func fillGo(out []int64, v int64) {
	for i := range out {
		out[i] = v
	}
}

// divideGo sets out, which may be the same slice, to the IEEE bits of each integer divided as a float64.
func divideGo(out, integers []int64, divisor float64, w width) {
	out = out[:len(integers)]
	if w == 32 {
		for i, x := range integers {
			out[i] = int64(int32(math.Float32bits(float32(float64(x) / divisor))))
		}
		return
	}
	for i, x := range integers {
		out[i] = int64(math.Float64bits(float64(x) / divisor))
	}
}

// readXORsGo decodes the GORILLA values that follow previous into out, and returns their number. It may stop before an
// invalid code or near the end of the data. It alternates between a stretch of codes that keep the window and the one
// code that ends the stretch.
func readXORsGo(r *xorReader, out []int64, previous int64) int {
	done := 0
	for {
		if r.window.length > 0 {
			count := readInWindow(r, out[done:], previous)
			if count > 0 {
				done += count
				previous = out[done-1]
			}
		}
		if done == len(out) {
			return done
		}
		before := *r
		xor, ok := r.next()
		if !ok {
			*r = before
			return done
		}
		previous ^= xor
		out[done] = previous
		done++
	}
}

// readInWindow reads 0 and 10 codes, without a branch between the two: sensors repeat their values at random. It
// treats every code as a 10, and for a 0 masks away both the XOR and the bits that it would take. It returns the number
// of values, and stops before an 11 code or near the end of the data.
func readInWindow(r *xorReader, out []int64, previous int64) int {
	data, pos := r.data, r.pos
	lead := r.window.lead & 63
	spare := r.width.spare()
	extra := uint64(r.window.length + 1) // the bits by which a 10 code is longer than a 0
	mask := ^uint64(0) << (64 - r.window.length)
	i := 0
	for ; i < len(out) && pos/8+10 <= uint(len(data)); i++ {
		b := data[pos/8 : pos/8+10]
		head := binary.BigEndian.Uint64(b) << (pos % 8)
		if head >= 0b11<<62 {
			break
		}
		changed := uint64(int64(head) >> 63) // all ones for a 10 code, zero for a 0
		field := head<<2 | uint64(binary.BigEndian.Uint16(b[8:]))<<(pos%8)>>14
		previous ^= int64(field&mask&changed>>lead) >> spare
		out[i] = previous
		pos += 1 + uint(extra&changed)
	}
	r.pos = pos
	return i
}
