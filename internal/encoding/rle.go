package encoding

import (
	"encoding/binary"
	"math/bits"
)

// RLE is one or more packages:
//
//	uvarint  length of the rest of the package
//	u8       field size in bits
//	runs, each led by a uvarint h:
//	  h even   h/2 repeats of one value, in whole bytes: little-endian at 32 bits, big-endian at 64
//	  h odd    a u8 from 1 to 8, then h/2 groups of eight fields; the u8 counts the values in the last group
//
// Fields are unsigned, so one negative value makes them all W bits wide.
//
// Decoding first checks the runs and lists where each starts, and then expands them. Runs are independent, so a slice
// copies those that lie inside its range. At its edges a run of repeats gets a lower count, and a packed run gets a
// new header before the fields that remain. That needs one field size throughout, so a stream of several packages is
// encoded again.

// What Apache's writers keep to.
const (
	minRepeats = 8
	maxRepeats = 1<<15 - 1
	maxGroups  = 63
)

// run locates a run. The list of a stream's runs ends with an entry for the end of the stream.
type run struct {
	at     int32 // of its header
	fields int32 // of its value or fields
	index  int32 // of its first value
	size   uint8 // of a field, in bits
	packed bool  // it holds fields, not repeats
}

// A runIndex lists the runs of a stream. Its use is reset, scanPackage for each package, end, and then expand.
type runIndex struct {
	list     []run
	count    int  // of values
	copyable bool // the runs form one package that any reader takes
}

func (x *runIndex) reset() { x.list, x.count = x.list[:0], 0 }

// scanPackage checks the package at the cursor and adds its runs, stopping once there are more than limit values.
func (x *runIndex) scanPackage(in *cursor, w width, limit int) {
	start := in.at
	length := len(in.take(int(in.uvarint(32))))
	if in.err != nil {
		return
	}
	if length == 0 && limit == 0 {
		return // Java flushes a bare length for no values.
	}
	body := cursor{data: in.data[:in.at], at: in.at - length}
	size := int(body.byte())
	lacksRuns := body.left() == 0 && limit > 0
	if size > int(w) || lacksRuns {
		body.failAt(start, "a package of %d bytes with fields of %d bits is impossible", length, size)
	}
	x.copyable = len(x.list) == 0 && size > 0
	for body.left() > 0 && x.count <= limit {
		r := run{at: int32(body.at), index: int32(x.count), size: uint8(size)}
		header := uint64(body.data[body.at])
		if header < 0x80 { // the usual varint of one byte, without a call
			body.at++
		} else {
			header = body.uvarint(32)
		}
		r.packed = header&1 != 0
		count := int(header / 2)
		runBytes := (size + 7) / 8
		if r.packed {
			groups := int(header / 2)
			last := int(body.byte())
			count = 8*(groups-1) + last
			runBytes = groups * size
			if last < 1 || last > 8 {
				body.failAt(int(r.at), "a group of eight cannot have %d values", last)
			}
		}
		if count <= 0 {
			body.failAt(int(r.at), "a run is empty")
		}
		r.fields = int32(body.at)
		body.take(runBytes)
		x.list = append(x.list, r)
		x.count += count
	}
	if body.err != nil {
		in.err = body.err
		in.at = len(in.data)
	}
}

// end closes the list of runs at the given byte.
func (x *runIndex) end(at int) { x.list = append(x.list, run{at: int32(at), index: int32(x.count)}) }

// expand decodes the runs of a closed list.
func (x *runIndex) expand(out []int64, data []byte, w width) {
	for i, r := range x.list[:len(x.list)-1] {
		values := out[r.index:x.list[i+1].index]
		src := data[r.fields:]
		if !r.packed {
			fill(values, repeatedValue(src[:(r.size+7)/8], w))
			continue
		}
		unpack(values, src, uint(r.size))
		if w == 32 && r.size == 32 { // only then can a field have a sign to extend
			for j, v := range values {
				values[j] = int64(int32(v))
			}
		}
	}
}

// repeatedValue reads the value of a run of repeats.
func repeatedValue(src []byte, w width) int64 {
	var v int64
	for i, b := range src {
		if w == 32 {
			v |= int64(b) << (8 * i)
		} else {
			v = v<<8 | int64(b)
		}
	}
	return w.wrap(v)
}

// decodeRLE decodes the packages from byte start to the end of the stream.
func (s *Stream) decodeRLE(values *[]int64, start, n int) error {
	w := s.codec.Kind.width()
	in := cursor{data: s.Data, at: start}
	s.runs.reset()
	for in.left() > 0 && s.runs.count <= n {
		s.runs.scanPackage(&in, w, n)
	}
	if err := in.finish(s.runs.count, n); err != nil {
		return err
	}
	s.runs.end(in.at)
	s.runs.expand(resize(values, n), s.Data, w)
	if s.codec.Kind == Bool {
		return s.checkBooleans()
	}
	return nil
}

// byteOf returns where the run that holds value i starts.
func (x *runIndex) byteOf(i int) int {
	return int(x.list[lastUpTo(i, len(x.list), func(j int) int { return int(x.list[j].index) })].at)
}

// checkBooleans refuses values other than 0 and 1. Where fields have one bit, only a repeated value can be wrong, as
// it takes a whole byte. So the size and first value of each run mostly settle it.
func (s *Stream) checkBooleans() error {
	var suspect int64
	for _, r := range s.runs.list[:len(s.runs.list)-1] {
		suspect |= s.Values[r.index] | int64(r.size)
	}
	if isBoolean(suspect) {
		return nil
	}
	for i, v := range s.Values {
		if !isBoolean(v) {
			return malformed(s.runs.byteOf(i), "%d is not a boolean", v)
		}
	}
	return nil
}

// sliceRLE copies the runs inside r, and shortens those at its edges.
func (s *Stream) sliceRLE(dst []byte, values []int64, r Range) []byte {
	runs := s.runs.list
	index := func(i int) int { return int(runs[i].index) }
	first := lastUpTo(r.From, len(runs), index)
	last := lastUpTo(r.To, len(runs), index) // has the first value after r, or is the end of the stream
	start := len(dst)
	dst = append(dst, runs[0].size)
	if first == last {
		dst = s.appendPartOfRun(dst, values, runs[first], r)
	} else {
		if index(first) < r.From {
			dst = s.appendPartOfRun(dst, values, runs[first], Range{r.From, index(first + 1)})
			first++
		}
		dst = s.appendCopy(dst, int(runs[first].at), int(runs[last].at))
		if index(last) < r.To {
			dst = s.appendPartOfRun(dst, values, runs[last], Range{index(last), r.To})
		}
	}
	end := len(dst)
	dst = insertUvarints(dst, start, end-start)
	s.copied.At += len(dst) - end
	return dst
}

// appendPartOfRun writes the values in r, which lie within one run, as a run of the same form.
func (s *Stream) appendPartOfRun(dst []byte, values []int64, whole run, r Range) []byte {
	count := r.To - r.From
	size := uint(whole.size)
	if !whole.packed {
		return appendRepeats(dst, values[r.From], count, size, s.codec.Kind.width())
	}
	dst, end := appendPackedHeader(dst, count, size)
	from := uint(r.From-int(whole.index)) * size
	dst = appendBits(dst, s.Data[whole.fields:], from, from+uint(count)*size)
	return padTo(dst, end)
}

func appendRepeats(dst []byte, v int64, count int, size uint, w width) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	length := int(size+7) / 8
	if w == 32 {
		return binary.LittleEndian.AppendUint32(dst, uint32(v))[:len(dst)+length]
	}
	return binary.BigEndian.AppendUint64(dst, uint64(v)<<(64-8*length))[:len(dst)+length]
}

// appendPackedHeader also returns where the run must end: its last group takes the room of eight fields.
func appendPackedHeader(dst []byte, count int, size uint) ([]byte, int) {
	groups := (count + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	dst = append(dst, byte(count-8*(groups-1)))
	return dst, len(dst) + groups*int(size)
}

func padTo(dst []byte, length int) []byte { return append(dst, make([]byte, length-len(dst))...) }

// startsRepeats reports whether values should start with a run of repeats. The C++ reader takes the value of such a
// run as little-endian at 64 bits too, so there it must read the same in both directions.
func startsRepeats(values []int64, size uint, w width) bool {
	if leadingRepeats(values, minRepeats) < minRepeats {
		return false
	}
	v := uint64(values[0])
	return w == 32 || bits.ReverseBytes64(v)>>(64-(size+7)&^7) == v
}

// appendRLE writes one package. It packs values eight at a time until a run of repeats starts.
func appendRLE(dst []byte, values []int64, w width) []byte {
	all := int64(1) // fields have at least one bit
	for _, v := range values {
		all |= v
	}
	size := w.bitLen(all)
	start := len(dst)
	dst = append(dst, byte(size))
	for len(values) > 0 {
		count := 8
		if startsRepeats(values, size, w) {
			count = leadingRepeats(values, maxRepeats)
			dst = appendRepeats(dst, values[0], count, size, w)
		} else {
			for count < min(len(values), 8*maxGroups) && !startsRepeats(values[count:], size, w) {
				count += 8
			}
			count = min(count, len(values))
			var end int
			dst, end = appendPackedHeader(dst, count, size)
			dst = padTo(appendPacked(dst, values[:count], size), end)
		}
		values = values[count:]
	}
	return insertUvarints(dst, start, len(dst)-start)
}

// leadingRepeats counts the values at the start that equal the first, up to limit.
func leadingRepeats(values []int64, limit int) int {
	values = values[:min(len(values), limit)]
	for i, v := range values {
		if v != values[0] {
			return i
		}
	}
	return len(values)
}
