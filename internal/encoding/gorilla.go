package encoding

import "math/bits"

// GORILLA is a bit stream. The first value takes W bits. Each later one is a code for its XOR with the one before:
//
//	0                           no difference
//	10  bits                    the XOR lies in the current window
//	11  lead  length-1  bits    the XOR lies in a new window; both fields have 5 bits, or 6 if W is 64
//
// The window is the stretch of the XOR that the bits stand for: length bits, below lead zeros. The rest is zero too.
//
// An end value follows in the same way, and then zero bits: 1 to 8 of them, never none. The end value is also legal
// data, so only a count tells where the values stop.
//
// A slice is its first value in full, a copy of the codes of its other values, and a new end. Those codes depend on
// what came before only through the current window. So if the first of them that is not 0 is a 10, it becomes an 11
// that states the window, and all others stay as they are.
//
// A long slice first gives one code a window that is up to 7 bits wider than it needs. The copy then starts at the same
// bit of a byte as it did, and so has the same bytes, in which a compressor has already found the matches.

// xorWindow is the bits that a code carries. The zero value is no window.
type xorWindow struct {
	lead   uint // bits above it, out of W
	length uint
}

// endValue ends GORILLA and CHIMP streams.
func endValue(kind Kind) int64 {
	if kind.isFloat() {
		return kind.width().nan()
	}
	return kind.width().minInt()
}

// An xorReader reads GORILLA codes.
type xorReader struct {
	bitReader
	window xorWindow
	width  width
}

// next returns the XOR that the next code holds, sign-extended, or false if the code has no valid window.
func (r *xorReader) next() (int64, bool) {
	head := bitsAt(r.data, r.pos)
	if head>>63 == 0 {
		r.pos++
		return 0, true
	}
	r.pos += 2
	if head>>62 == 0b11 {
		size := r.width.log()
		r.window = xorWindow{
			lead:   uint(head << 2 >> (64 - size)),
			length: uint(head<<(2+size)>>(64-size)) + 1,
		}
		r.pos += 2 * size
	}
	end := r.window.lead + r.window.length
	if end == 0 || end > uint(r.width) {
		return 0, false
	}
	return r.width.wrap(int64(r.read(r.window.length) << (uint(r.width) - end))), true
}

// readValues fills out with the values that follow previous. The kernel reads as many as it can, and readEach the rest.
func (r *xorReader) readValues(out []int64, previous int64) error {
	done := readXORs(r, out, previous)
	if done > 0 {
		previous = out[done-1]
	}
	return r.readEach(out[done:], previous)
}

// readEach is readValues without a kernel.
func (r *xorReader) readEach(out []int64, previous int64) error {
	for i := range out {
		xor, ok := r.next()
		if !ok {
			return badWindow(&r.bitReader)
		}
		previous ^= xor
		out[i] = previous
	}
	return nil
}

func badWindow(r *bitReader) error { return malformed(r.at(), "a code has no valid window of bits") }

// readEnd checks the code of the end value that follows last.
func (r *xorReader) readEnd(last int64, kind Kind, n int) error {
	xor, ok := r.next()
	if !ok {
		return badWindow(&r.bitReader)
	}
	return readEnding(&r.bitReader, last^xor == endValue(kind), 8-r.pos%8, n)
}

// readEnding reports a wrong end value, or else checks that padding zero bits follow.
func readEnding(r *bitReader, sawEndValue bool, padding uint, n int) error {
	at := r.at()
	zeros := r.read(padding) == 0
	switch {
	case r.overran():
		return tooShort(r.data, n)
	case !sawEndValue || !zeros:
		return malformed(at, "the end value does not follow the %d values expected", n)
	}
	return nil
}

// checkUsedUp checks that a reader at a byte boundary has no data left.
func (r *bitReader) checkUsedUp(n int) error {
	left := len(r.data) - r.at()
	if left > 0 {
		return leftOver(r.at(), left, n)
	}
	return nil
}

func (s *Stream) decodeGorilla(n int, cuts []int) error {
	if n > 8*len(s.Data) {
		return tooShort(s.Data, n)
	}
	kind := s.codec.Kind
	r := xorReader{bitReader: bitReader{data: s.Data}, width: kind.width()}
	first := r.width.wrap(int64(r.read(uint(r.width))))
	if n == 0 {
		if err := readEnding(&r.bitReader, first == endValue(kind), 8, 0); err != nil {
			return err
		}
		return r.checkUsedUp(0)
	}
	out := resize(&s.Values, n)
	out[0] = first
	s.marks = append(s.marks, mark{})
	// The first stop may be value 1, with nothing to read before it. Each later one lies beyond the last.
	done := 1
	for from := 1; from <= n; from = done + 1 {
		var stop int
		stop, cuts = nextStop(cuts, from, n)
		if err := r.readValues(out[done:stop], out[done-1]); err != nil {
			return err
		}
		s.marks = append(s.marks, mark{index: stop, pos: r.pos, window: r.window})
		done = stop
	}
	if err := r.readEnd(out[n-1], kind, n); err != nil {
		return err
	}
	return r.checkUsedUp(n)
}

// sliceGorilla writes the values between two marks.
func (s *Stream) sliceGorilla(dst []byte, from, to mark) []byte {
	kind := s.codec.Kind
	out := xorWriter{bitWriter: bitWriter{buf: dst}, width: kind.width()}
	values := s.Values[from.index:to.index]
	out.writeValues(values[:1])

	// The copy starts after the first value.
	r := xorReader{bitReader: bitReader{data: s.Data, pos: from.pos}, window: from.window, width: out.width}
	if from.index == 0 {
		r.pos = uint(out.width)
	} else {
		r.next()
	}
	if from.index > 0 && to.pos-r.pos >= alignedSliceBits {
		out.align(&r, to.pos)
	}
	start := r.pos

	// Codes of 0 need no window. If there is another, it must state its window.
	r.skipZeros(to.pos)
	if r.pos < to.pos {
		firstChange := r.pos
		code := r.read(2)
		if code == 0b10 {
			out.copyBits(s.Data, start, firstChange)
			out.writeWindow(r.window)
			start = r.pos
		}
		out.window = to.window // as the copied codes leave it, for the end value
	}
	if start%8 == out.used%8 && start+8 < to.pos {
		first := int(start+7) / 8
		s.copied = Copy{From: first, At: len(out.buf) + int(out.used+7)/8, Size: int(to.pos)/8 - first}
	}
	out.copyBits(s.Data, start, to.pos)
	return out.end(values[len(values)-1], kind)
}

const alignedSliceBits = 8 << 10

// skipZeros passes codes of 0. It may go past the end.
func (r *xorReader) skipZeros(end uint) {
	for r.pos < end {
		zeros := uint(bits.LeadingZeros64(bitsAt(r.data, r.pos)))
		r.pos += zeros
		if zeros < 64 {
			break
		}
	}
}

// align writes the codes up to the first that is not 0, so that those after the next such can be copied by bytes. It
// writes nothing if that one's window cannot be made wide enough.
func (w *xorWriter) align(r *xorReader, end uint) {
	ahead := *r
	ahead.skipZeros(end)
	if ahead.pos >= end {
		return
	}
	change := ahead.pos
	difference, _ := ahead.next()
	after := ahead
	xor := w.width.unsigned(difference)
	windowBits := 2 * w.width.log()
	// These are the bits that will have been written, without those of the XOR, when the reader is at after.
	written := w.used + change - r.pos + 2 + windowBits
	ahead.skipZeros(end)
	if ahead.pos < end && ahead.read(2) == 0b10 {
		written += windowBits
	}
	low := uint(bits.TrailingZeros64(xor | 1<<(w.width-1)))
	length := max(uint(bits.Len64(xor)), low+1) - low
	length += (after.pos - written - length) % 8
	if length > uint(w.width) {
		return
	}
	low = min(low, uint(w.width)-length)
	w.copyBits(r.data, r.pos, change)
	w.writeWindow(xorWindow{lead: uint(w.width) - low - length, length: length})
	w.write(xor>>low, length)
	*r = after
}

// An xorWriter writes GORILLA codes.
type xorWriter struct {
	bitWriter
	window xorWindow
	width  width
}

// writeWindow starts a code with a new window.
func (w *xorWriter) writeWindow(window xorWindow) {
	size := w.width.log()
	w.window = window
	w.write(uint64((0b11<<size|window.lead)<<size|(window.length-1)), 2+2*size)
}

// writeXOR writes one code. It keeps the current window if the set bits lie within it.
func (w *xorWriter) writeXOR(difference int64) {
	xor := w.width.unsigned(difference)
	if xor == 0 {
		w.write(0, 1)
		return
	}
	lead := uint(w.width) - uint(bits.Len64(xor))
	end := uint(w.width) - uint(bits.TrailingZeros64(xor))
	if lead >= w.window.lead && end <= w.window.lead+w.window.length {
		w.write(0b10, 2)
	} else {
		w.writeWindow(xorWindow{lead: lead, length: end - lead})
	}
	w.write(xor>>(uint(w.width)-w.window.lead-w.window.length), w.window.length)
}

// writeValues starts a stream.
func (w *xorWriter) writeValues(values []int64) {
	w.write(w.width.unsigned(values[0]), uint(w.width))
	for i, v := range values[1:] {
		w.writeXOR(values[i] ^ v)
	}
}

// end closes a stream whose last value is last.
func (w *xorWriter) end(last int64, kind Kind) []byte {
	w.writeXOR(last ^ endValue(kind))
	w.write(0, 1) // the padding is never empty
	return w.finish()
}

func appendGorilla(dst []byte, values []int64, kind Kind) []byte {
	out := xorWriter{bitWriter: bitWriter{buf: dst}, width: kind.width()}
	out.writeValues(values)
	return out.end(values[len(values)-1], kind)
}
