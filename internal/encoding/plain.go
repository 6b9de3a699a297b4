package encoding

import "encoding/binary"

// PLAIN lists the values:
//
//	Bool      one byte, 0 or 1
//	Int32     a zigzag varint
//	Bytes     a zigzag varint length, then the bytes
//	the rest  four or eight bytes, big-endian

// plainSize is the size of every value of a kind, or the least size where that varies.
func plainSize(kind Kind) int {
	if kind == Int64 || kind.isFloat() {
		return kind.width().bytes()
	}
	return 1
}

func (s *Stream) decodePlain(n int, cuts []int) error {
	kind, size := s.codec.Kind, plainSize(s.codec.Kind)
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

// readStrings fills out with Refs to strings that each follow their length.
func readStrings(in *cursor, out []int64) {
	for len(out) > 0 && in.err == nil {
		var done int
		done, in.at = readShortStrings(out, in.data, in.at)
		if out = out[done:]; len(out) > 0 {
			length := int(in.varint(32))
			out[0], out = Ref(in.at, length), out[1:]
			in.take(length)
		}
	}
}

// readShortStrings reads strings for as long as their length is below 64, and so is one even byte. It returns their
// number and the byte after them.
func readShortStrings(out []int64, data []byte, at int) (done, end int) {
	var recent uint32 // the last four length bytes
	for done < len(out) && uint(at) < uint(len(data)) {
		b := data[at]
		stride := 1 + int(b>>1)
		if b&0x81 != 0 || at+stride > len(data) {
			break
		}
		ref := Ref(at+1, stride-1)
		out[done] = ref
		done, at = done+1, at+stride
		if recent != uint32(b)*0x01010101 {
			recent = recent<<8 | uint32(b)
			continue
		}
		// Where lengths repeat, betting on one more spares each string the wait for the length before it.
		for last := len(data) - stride; done < len(out) && at <= last && data[at] == b; done, at = done+1, at+stride {
			ref += Ref(stride, 0)
			out[done] = ref
		}
	}
	return done, at
}

func (s *Stream) slicePlain(dst []byte, r Range) []byte {
	switch kind := s.codec.Kind; kind {
	case Int32:
		from, to, ok := s.marksOf(r)
		if !ok {
			return appendVarints(dst, s.Values[r.From:r.To])
		}
		return append(dst, s.Data[from.pos:to.pos]...)
	case Bytes:
		start := 0
		if r.From > 0 {
			start = refEnd(s.Values[r.From-1])
		}
		return append(dst, s.Data[start:refEnd(s.Values[r.To-1])]...)
	default:
		size := plainSize(kind)
		return append(dst, s.Data[r.From*size:r.To*size]...)
	}
}

func refEnd(ref int64) int { return int(ref>>32) + int(uint32(ref)) }

func appendPlain(dst []byte, kind Kind, values []int64, data []byte) []byte {
	for _, v := range values {
		switch kind {
		case Bool:
			dst = append(dst, byte(v))
		case Int32:
			dst = binary.AppendVarint(dst, v)
		case Bytes:
			dst = append(binary.AppendVarint(dst, int64(uint32(v))), Deref(data, v)...)
		default:
			dst = kind.width().append(dst, v)
		}
	}
	return dst
}
