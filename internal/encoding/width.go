package encoding

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// width is 32 or 64: the number of bits at which a codec's arithmetic wraps.
type width uint

// spare is the number of bits of an int64 above the width.
func (w width) spare() uint { return (64 - uint(w)) & 63 }

func (w width) bytes() int { return int(w / 8) }

// wrap sign-extends the low w bits of v.
func (w width) wrap(v int64) int64 { return v << w.spare() >> w.spare() }

// unsigned zero-extends the low w bits of v.
func (w width) unsigned(v int64) uint64 { return uint64(v) << w.spare() >> w.spare() }

// bitLen is the bit length of the low w bits of v.
func (w width) bitLen(v int64) uint { return uint(bits.Len64(w.unsigned(v))) }

// log is the binary logarithm, 5 or 6: the size of a field that counts from 0 to w-1.
func (w width) log() uint { return 4 + uint(w/32) }

func (w width) minInt() int64 { return math.MinInt64 >> w.spare() }
func (w width) maxInt() int64 { return math.MaxInt64 >> w.spare() }

// nan is the bits of Java's canonical NaN, which differ from those of math.NaN.
func (w width) nan() int64 {
	if w == 32 {
		return 0x7fc00000
	}
	return 0x7ff8000000000000
}

func (w width) isNaN(v int64) bool { return math.IsNaN(w.float(v)) }

// canonical replaces any NaN with the canonical one.
func (w width) canonical(v int64) int64 {
	if w.isNaN(v) {
		return w.nan()
	}
	return v
}

// float reads v as IEEE bits.
func (w width) float(v int64) float64 {
	if w == 32 {
		return float64(math.Float32frombits(uint32(v)))
	}
	return math.Float64frombits(uint64(v))
}

// floatBits rounds f to the width and returns its IEEE bits.
func (w width) floatBits(f float64) int64 {
	if w == 32 {
		return int64(int32(math.Float32bits(float32(f))))
	}
	return int64(math.Float64bits(f))
}

// load reads a big-endian integer.
func (w width) load(b []byte) int64 {
	if w == 32 {
		return int64(int32(binary.BigEndian.Uint32(b)))
	}
	return int64(binary.BigEndian.Uint64(b))
}

// append writes a big-endian integer.
func (w width) append(dst []byte, v int64) []byte {
	if w == 32 {
		return binary.BigEndian.AppendUint32(dst, uint32(v))
	}
	return binary.BigEndian.AppendUint64(dst, uint64(v))
}
