package encoding

import (
	"encoding/binary"
	"slices"
)

// Bit streams fill each byte from its high bit, and a field starts with its high bit.

// bitsAt returns the 64 bits that start at bit pos. Bits past the end are zero.
func bitsAt(data []byte, pos uint) uint64 {
	size := uint(len(data))
	at := pos / 8
	if at+9 <= size {
		b := data[at : at+9]
		return binary.BigEndian.Uint64(b)<<(pos%8) | uint64(b[8])<<(pos%8)>>8
	}
	// Near the end, all the bits that are left lie in the last word.
	if size >= 8 {
		return binary.BigEndian.Uint64(data[size-8:]) << (pos - 8*(size-8))
	}
	var all uint64
	for i, b := range data {
		all |= uint64(b) << (56 - 8*i)
	}
	return all << pos
}

// A bitReader reads zeros past the end of its data; overran tells afterwards.
type bitReader struct {
	data []byte
	pos  uint // in bits
}

// read takes a field of 0 to 64 bits.
func (r *bitReader) read(n uint) uint64 {
	v := bitsAt(r.data, r.pos) >> (64 - n)
	r.pos += n
	return v
}

func (r *bitReader) overran() bool { return r.pos > 8*uint(len(r.data)) }

// at is the current byte, for error messages.
func (r *bitReader) at() int { return min(int(r.pos/8), len(r.data)) }

// align skips to a byte boundary.
func (r *bitReader) align() { r.pos = (r.pos + 7) &^ 7 }

// A bitWriter appends to buf a word at a time; finish adds the last, partial one.
type bitWriter struct {
	buf     []byte
	pending uint64 // filled from the high bit
	used    uint   // bits in pending, below 64
}

// write adds a field of 0 to 64 bits. v must fit in it.
func (w *bitWriter) write(v uint64, n uint) {
	v <<= 64 - n
	w.pending |= v >> (w.used & 63)
	w.used += n
	if w.used >= 64 {
		w.buf = binary.BigEndian.AppendUint64(w.buf, w.pending)
		w.used -= 64
		w.pending = v << (n - w.used)
	}
}

// copyBits adds the bits of src from position from up to position to.
func (w *bitWriter) copyBits(src []byte, from, to uint) {
	// Once the output is at a byte boundary, whole words need only one shift.
	head := -w.used % 8 // the bits up to that boundary
	if to-from >= head+128 {
		w.write(bitsAt(src, from)>>(64-head), head)
		from += head
		size := int(to-from-8) / 64 * 8 // leaves a byte of src for the last shift to draw on
		buf := slices.Grow(w.finish(), size)
		shiftBytes(buf[len(buf):len(buf)+size], src[from/8:], from%8)
		*w = bitWriter{buf: buf[:len(buf)+size]}
		from += 8 * uint(size)
	}
	for from < to {
		n := min(to-from, 64)
		w.write(bitsAt(src, from)>>(64-n), n)
		from += n
	}
}

// finish pads with zero bits to a byte boundary and returns the buffer.
func (w *bitWriter) finish() []byte {
	return binary.BigEndian.AppendUint64(w.buf, w.pending)[:len(w.buf)+int(w.used+7)/8]
}

// appendBits appends the bits of src from position from up to position to, padded to a byte boundary.
func appendBits(dst, src []byte, from, to uint) []byte {
	size := int(to-from+7) / 8
	rounded := (size + 7) &^ 7 // up to whole words
	rest := src[from/8:]
	if size > 0 && len(rest) > rounded {
		// Shifting whole words and trimming the result is quicker than ending exactly.
		dst = slices.Grow(dst, rounded)
		shiftBytes(dst[len(dst):len(dst)+rounded], rest, from%8)
		dst = dst[:len(dst)+size]
		dst[len(dst)-1] &= 0xff << ((from - to) % 8) // clears the padding
		return dst
	}
	w := bitWriter{buf: dst}
	w.copyBits(src, from, to)
	return w.finish()
}

// appendPacked appends values as fields of size bits, padded to a byte boundary.
func appendPacked(dst []byte, values []int64, size uint) []byte {
	if size == 0 {
		return dst
	}
	w := bitWriter{buf: dst}
	mask := uint64(1)<<size - 1
	// As many fields as fit in a word are written as one.
	perWord := int(64 / size)
	for len(values) > 0 {
		group := values[:min(len(values), perWord)]
		values = values[len(group):]
		var word uint64
		for _, v := range group {
			word = word<<(size&63) | uint64(v)&mask
		}
		w.write(word, size*uint(len(group)))
	}
	return w.finish()
}
