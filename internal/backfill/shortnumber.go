package backfill

import (
	"math"
	"strconv"

	"tsload/internal/reduce"
	"tsload/internal/tsfile"
)

// A shortNumber is a numeral of the kind that nearly all cells have: perhaps a minus, then up to 19 digits
// with perhaps a point or a comma between them. It is read in one pass, with no buffer.
type shortNumber struct {
	digits uint64
	// whole and decimals count the digits before and after the mark, which is 0 if there is none.
	whole, decimals int
	mark            byte
	negative        bool
}

const maxShortDigits = 19

var powersOfTen = [maxShortDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// read takes text that is not empty.
func (n *shortNumber) read(text []byte) bool {
	n.negative = text[0] == '-'
	if n.negative {
		text = text[1:]
	}
	var digits uint64
	markAt := -1
	for i, b := range text {
		switch {
		case isDigit(b):
			digits = 10*digits + uint64(b-'0')
		case markAt < 0 && (b == '.' || b == ','):
			markAt = i
		default:
			return false
		}
	}
	n.digits = digits
	if markAt < 0 {
		n.whole, n.decimals, n.mark = len(text), 0, 0
		return len(text) > 0 && len(text) <= maxShortDigits
	}
	n.whole, n.decimals, n.mark = markAt, len(text)-markAt-1, text[markAt]
	return markAt > 0 && n.decimals > 0 && len(text) <= maxShortDigits+1
}

// integer returns false where only parseIntegerPlainly can tell.
func (n *shortNumber) integer() (int64, bool) {
	value := int64(n.digits)
	if n.negative {
		value = -value
	}
	return value, n.mark == 0 && n.digits <= math.MaxInt64
}

// double returns false where only parseFloatPlainly can tell. Dividing two exact floats rounds as reading does,
// and every number of 15 digits is held by a double.
func (n *shortNumber) double(text []byte) (int64, bool) {
	if n.digits >= 1e15 {
		return n.longFloat(text, 64)
	}
	x := float64(int64(n.digits)) / powersOfTen[n.decimals]
	return int64(math.Float64bits(withSign(x, n.negative))), true
}

// float is double for 32 bits, which hold every number of 6 digits, and the powers of ten up to the tenth.
func (n *shortNumber) float(text []byte) (int64, bool) {
	if n.digits >= 1e6 || n.decimals > 10 {
		return n.longFloat(text, 32)
	}
	x := float32(int32(n.digits)) / float32(powersOfTen[n.decimals])
	if n.negative {
		x = -x
	}
	return int64(int32(math.Float32bits(x))), true
}

// longFloat scales the float back to the digits, where a fused multiplication tells what the product has lost.
func (n *shortNumber) longFloat(text []byte, width int) (int64, bool) {
	if n.mark == ',' {
		return 0, false
	}
	x, err := strconv.ParseFloat(string(text), width)
	size, power := math.Abs(x), powersOfTen[n.decimals]
	product := float64(size * power)
	lost := math.FMA(size, power, -product)
	whole := uint64(product)
	distance := float64(int64(whole-n.digits)) + (product - float64(whole)) + lost
	return floatBits(x, width), err == nil && math.Abs(distance) < 0.999
}

// quickNumber is parser.parse for a short number or a boolean, which is not empty. It returns false where only that can tell.
func quickNumber(t tsfile.DataType, text []byte, mark byte) (int64, bool) {
	var n shortNumber
	if t == tsfile.Boolean {
		isTrue := string(text) == "true"
		return int64(reduce.OneIf(isTrue)), isTrue || string(text) == "false"
	}
	if !n.read(text) || n.mark != 0 && n.mark != mark {
		return 0, false
	}
	switch t {
	case tsfile.Double:
		return n.double(text)
	case tsfile.Float:
		return n.float(text)
	case tsfile.Int64:
		return n.integer()
	case tsfile.Int32:
		value, ok := n.integer()
		return value, ok && value == int64(int32(value))
	default:
		return 0, false
	}
}
