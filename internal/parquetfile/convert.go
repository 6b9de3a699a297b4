package parquetfile

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"time"
)

// values are a column's without its nulls, either in numbers or in texts. As the decoders leave them, a number is the
// stored bits with zeros above them, and a text is the stored bytes.
type values struct {
	numbers   []uint64
	texts     [][]byte
	joined    []byte // the memory of values that a decoder put together
	formatted []byte // the memory of texts that a conversion wrote
}

// resize returns a slice of length n whose contents are arbitrary.
func resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	// The spare room is for the next page, which is often slightly larger.
	return make([]T, n, n+n/16)
}

// A conversion turns stored values into those of a Kind.
type conversion func(v *values) error

func extendSign(v *values) error {
	numbers := v.numbers
	for i, n := range numbers {
		numbers[i] = uint64(int32(n))
	}
	return nil
}

// extendSignWithin is for a type that is narrower than the 32 bits that store it. Readers disagree on what a value
// outside it means.
func extendSignWithin(least, most int32) conversion {
	return func(v *values) error {
		for _, n := range v.numbers {
			if int32(n) < least || int32(n) > most {
				return damagef("the value %d is outside the column's type, which goes from %d to %d", int32(n), least, most)
			}
		}
		return extendSign(v)
	}
}

func widenFloat16s(v *values) error {
	v.numbers = resize(v.numbers, len(v.texts))
	for i, stored := range v.texts {
		v.numbers[i] = uint64(widenFloat16(binary.LittleEndian.Uint16(stored)))
	}
	return nil
}

// widenFloat16 returns the bits of the equal float32. It moves bits, since arithmetic would change a signalling NaN.
func widenFloat16(half uint16) uint32 {
	sign := uint32(half>>15) << 31
	exponent := uint32(half>>10) & 0x1f
	fraction := uint32(half) & 0x3ff
	switch exponent {
	case 0:
		return sign | math.Float32bits(float32(fraction)*0x1p-24)
	case 0x1f:
		return sign | 0xff<<23 | fraction<<13
	default:
		return sign | (exponent-15+127)<<23 | fraction<<13
	}
}

func numbersToText(appendText func(dst []byte, stored uint64) []byte) conversion {
	return func(v *values) error {
		v.texts = resize(v.texts, len(v.numbers))
		out := v.formatted[:0]
		for i, stored := range v.numbers {
			start := len(out)
			out = appendText(out, stored)
			v.texts[i] = out[start:len(out):len(out)]
		}
		v.formatted = out
		return nil
	}
}

func bytesToText(appendText func(dst, stored []byte) ([]byte, error)) conversion {
	return func(v *values) (err error) {
		out := v.formatted[:0]
		for i, stored := range v.texts {
			start := len(out)
			out, err = appendText(out, stored)
			if err != nil {
				return err
			}
			v.texts[i] = out[start:len(out):len(out)]
		}
		v.formatted = out
		return nil
	}
}

func appendUnsigned(dst []byte, stored uint64) []byte { return strconv.AppendUint(dst, stored, 10) }

func appendUUID(dst, stored []byte) ([]byte, error) {
	dst = hex.AppendEncode(dst, stored[:4])
	for _, part := range [][]byte{stored[4:6], stored[6:8], stored[8:10], stored[10:]} {
		dst = append(dst, '-')
		dst = hex.AppendEncode(dst, part)
	}
	return dst, nil
}

// appendInt96 reads nanoseconds since midnight and a Julian day. Some writers give a time before 1970 as negative
// nanoseconds of the following day.
func appendInt96(dst, stored []byte) ([]byte, error) {
	const julianDayOf1970, secondsPerDay = 2440588, 24 * 60 * 60
	nanoseconds := int64(binary.LittleEndian.Uint64(stored))
	julianDay := int64(int32(binary.LittleEndian.Uint32(stored[8:])))
	at := time.Unix((julianDay-julianDayOf1970)*secondsPerDay, nanoseconds)
	return at.UTC().AppendFormat(dst, "2006-01-02T15:04:05.000000000"), nil
}
