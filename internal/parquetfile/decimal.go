package parquetfile

import (
	"math/big"
	"strconv"
)

// These bound the work for one value. Arrow's widest decimal has 76 digits in 32 bytes.
const (
	maxDecimalDigits = 100
	maxDecimalBytes  = 64
)

// A decimalScale is the number of digits after the point. A decimal is stored as the integer of all its digits.
type decimalScale int

func (s decimalScale) appendInt32(dst []byte, stored uint64) []byte {
	return s.appendInt64(dst, uint64(int32(stored)))
}

func (s decimalScale) appendInt64(dst []byte, stored uint64) []byte {
	var room [20]byte
	return s.appendWithPoint(dst, strconv.AppendInt(room[:0], int64(stored), 10))
}

// appendBigEndian reads an integer in two's complement.
func (s decimalScale) appendBigEndian(dst, stored []byte) ([]byte, error) {
	if len(stored) == 0 || len(stored) > maxDecimalBytes {
		return nil, damagef("a decimal has %d bytes", len(stored))
	}
	small, fits := bigEndianInt64(stored)
	if fits {
		return s.appendInt64(dst, uint64(small)), nil
	}
	large := new(big.Int).SetBytes(stored)
	if int8(stored[0]) < 0 {
		large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return s.appendWithPoint(dst, large.Append(nil, 10)), nil
}

func bigEndianInt64(stored []byte) (n int64, fits bool) {
	n = int64(int8(stored[0]))
	for _, b := range stored[1:] {
		if n<<8>>8 != n {
			return 0, false
		}
		n = n<<8 | int64(b)
	}
	return n, true
}

func (s decimalScale) appendWithPoint(dst, integer []byte) []byte {
	if s == 0 {
		return append(dst, integer...)
	}
	digits := integer
	if digits[0] == '-' {
		dst = append(dst, '-')
		digits = digits[1:]
	}
	whole := len(digits) - int(s)
	if whole > 0 {
		dst = append(dst, digits[:whole]...)
		dst = append(dst, '.')
		return append(dst, digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}
