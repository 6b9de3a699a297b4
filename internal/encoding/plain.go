package encoding

import "encoding/binary"

// PLAIN lists the values:
//
//	Bool      one byte, 0 or 1
//	Int32     a zigzag varint
//	Bytes     a zigzag varint length, then the bytes
//	the rest  four or eight bytes, big-endian
//
// No value depends on another, so a slice is a copy of bytes. Their position follows from the index where values have
// one size, from the Refs for Bytes, and from the marks for Int32. Only a range of Int32 without marks is encoded again.

// plainSize is the size of every value of a kind, or the least size where that varies.
func plainSize(kind Kind) int {
	if kind == Int64 || kind.isFloat() {
		return kind.width().bytes()
	}
	return 1
}

func (s *Stream) decodePlain(n int, cuts []int) error {
	kind := s.codec.Kind
	size := plainSize(kind)
	if n > len(s.Data)/size {
		return tooShort(s.Data, n)
	}
	out := resize(&s.Values, n)
	in := cursor{data: s.Data}
	switch kind {
	case Bool:
		for i, b := range in.take(n) {
			if b > 1 {
				return malformed(i, "%d is not a boolean", b)
			}
			out[i] = int64(b)
		}
	case Int32:
		s.marks = append(s.marks, mark{})
		for done := 0; done < n; {
			var stop int
			stop, cuts = nextStop(cuts, done+1, n)
			readVarints(&in, out[done:stop], 32)
			s.marks = append(s.marks, mark{index: stop, pos: uint(in.at)})
			done = stop
		}
	case Bytes:
		readStrings(&in, out)
	default:
		loadIntegers(out, in.take(n*size), kind.width())
	}
	return in.finish(n, n)
}

// loadIntegers fills out with big-endian integers, four at a time while there are that many.
func loadIntegers(out []int64, src []byte, w width) {
	if w == 32 {
		for ; len(out) >= 4 && len(src) >= 16; out, src = out[4:], src[16:] {
			a, b := int64(binary.BigEndian.Uint64(src)), int64(binary.BigEndian.Uint64(src[8:16]))
			out[0], out[1], out[2], out[3] = a>>32, int64(int32(a)), b>>32, int64(int32(b))
		}
	} else {
		for ; len(out) >= 4 && len(src) >= 32; out, src = out[4:], src[32:] {
			out[0], out[1] = int64(binary.BigEndian.Uint64(src)), int64(binary.BigEndian.Uint64(src[8:16]))
			out[2], out[3] = int64(binary.BigEndian.Uint64(src[16:24])), int64(binary.BigEndian.Uint64(src[24:32]))
		}
	}
	for i := range out {
		out[i] = w.load(src[i*w.bytes():])
	}
}

// readStrings fills out with Refs to strings that each follow their length. It leaves the short ones to a faster
// loop, and reads the one at which that stops.
func readStrings(in *cursor, out []int64) {
	for len(out) > 0 && in.err == nil {
		var done int
		done, in.at = readShortStrings(out, in.data, in.at)
		out = out[done:]
		if len(out) > 0 {
			length := int(in.varint(32))
			out[0] = Ref(in.at, length)
			out = out[1:]
			in.take(length)
		}
	}
}

// readShortStrings reads strings for as long as their length is below 64, and so is one even byte. It returns their
// number and the byte after them.
//
// To find a string the processor must wait for the length of the one before. So once a length has come five times in
// a row, an inner loop assumes that it goes on, and only compares.
func readShortStrings(out []int64, data []byte, at int) (done, end int) {
	const longOrNegative = 0x81 // the bits of a zigzag varint's first byte that say so
	var recent uint32           // the last four length bytes
	for done < len(out) && uint(at) < uint(len(data)) {
		b := data[at]
		stride := 1 + int(b>>1) // from this length byte to the next
		if b&longOrNegative != 0 || at+stride > len(data) {
			break
		}
		ref := Ref(at+1, stride-1)
		out[done] = ref
		done++
		at += stride
		if recent != uint32(b)*0x01010101 {
			recent = recent<<8 | uint32(b)
			continue
		}
		last := len(data) - stride
		for done < len(out) && at <= last && data[at] == b {
			ref += Ref(stride, 0)
			out[done] = ref
			done++
			at += stride
		}
	}
	return done, at
}

func (s *Stream) slicePlain(dst []byte, r Range) []byte {
	kind := s.codec.Kind
	switch kind {
	case Int32:
		from, to, ok := s.marksOf(r)
		if !ok {
			return appendVarints(dst, s.Values[r.From:r.To])
		}
		return s.appendCopy(dst, int(from.pos), int(to.pos))
	case Bytes:
		start := 0
		if r.From > 0 {
			start = refEnd(s.Values[r.From-1])
		}
		return s.appendCopy(dst, start, refEnd(s.Values[r.To-1]))
	default:
		size := plainSize(kind)
		return s.appendCopy(dst, r.From*size, r.To*size)
	}
}

// refEnd returns the byte after a string, which is where the next one's length starts.
func refEnd(ref int64) int { return int(ref>>32) + int(uint32(ref)) }

func appendPlain(dst []byte, kind Kind, values []int64, data []byte) []byte {
	for _, v := range values {
		switch kind {
		case Bool:
			dst = append(dst, byte(v))
		case Int32:
			dst = binary.AppendVarint(dst, v)
		case Bytes:
			length := int64(uint32(v))
			dst = binary.AppendVarint(dst, length)
			dst = append(dst, Deref(data, v)...)
		default:
			dst = kind.width().append(dst, v)
		}
	}
	return dst
}
