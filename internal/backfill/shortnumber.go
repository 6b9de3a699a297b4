package backfill

import (
	"math"

	"tsload/internal/reduce"
	"tsload/internal/tsfile"
)

// A shortNumber is a numeral of the kind that nearly all cells have: perhaps a minus, then up to 19 digits after any zeros,
// with perhaps a point or a comma between them. It is read in one pass, with no buffer.
type shortNumber struct {
	digits uint64
	// whole and decimals count the digits before and after the mark, which is 0 if there is none.
	whole, decimals int
	mark            byte
	negative        bool
}

// powersOfTen are all that a double holds exactly.
var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// read takes text that is not empty.
func (n *shortNumber) read(text []byte) bool {
	*n = shortNumber{negative: text[0] == '-'}
	if n.negative {
		text = text[1:]
	}
	rest := n.addDigits(text)
	n.whole = len(text) - len(rest)
	if len(rest) == 0 {
		return n.whole > 0
	}
	n.mark, n.decimals = rest[0], len(rest)-1
	isMark := n.mark == '.' || n.mark == ','
	return isMark && n.whole > 0 && 0 < n.decimals && n.decimals < len(powersOfTen) && len(n.addDigits(rest[1:])) == 0
}

// addDigits returns the text after them, or from the first that would be too many.
func (n *shortNumber) addDigits(text []byte) (rest []byte) {
	digits := n.digits
	for ; len(text) >= 8 && digits < 1e11; text = text[8:] {
		word, notDigits := wordOf(text[:8])
		if notDigits != 0 {
			break
		}
		digits = 1e8*digits + uint64(valueOfWord(word))
	}
	for ; len(text) > 0 && isDigit(text[0]) && digits < 1e18; text = text[1:] {
		digits = 10*digits + uint64(text[0]-'0')
	}
	n.digits = digits
	return text
}

// integer returns false where only parseIntegerPlainly can tell.
func (n *shortNumber) integer() (int64, bool) {
	value := int64(n.digits)
	if n.negative {
		value = -value
	}
	return value, n.mark == 0 && n.digits <= math.MaxInt64
}

// double returns false where only parseFloatPlainly can tell.
func (n *shortNumber) double() (int64, bool) {
	power := powersOfTen[n.decimals]
	x := float64(n.digits) / power
	// Dividing two exact floats rounds as reading does, and a double holds every number of 15 digits.
	if n.digits < 1e15 {
		return floatBits(withSign(x, n.negative), 64), true
	}
	x -= n.excessOf(x) / power
	below := math.Float64frombits(math.Float64bits(x) - 1)
	return floatBits(withSign(x, n.negative), 64), n.isHeldBy(x, below)
}

// float is double for 32 bits.
func (n *shortNumber) float() (int64, bool) {
	x := float32(float64(n.digits) / powersOfTen[n.decimals])
	below := math.Float32frombits(math.Float32bits(x) - 1)
	return floatBits(withSign(float64(x), n.negative), 32), n.digits == 0 || n.isHeldBy(float64(x), float64(below))
}

// isHeldBy reports whether a float is surely the nearest one, and within one of the last digit. below is the float before it.
func (n *shortNumber) isHeldBy(x, below float64) bool {
	halfStep := (x - below) * powersOfTen[n.decimals] / 2
	return math.Abs(n.excessOf(x)) < 0.999*min(halfStep, 1)
}

// excessOf scales a float back to the digits, where a fused multiplication tells what the product has lost.
func (n *shortNumber) excessOf(x float64) float64 {
	power := powersOfTen[n.decimals]
	product := float64(x * power)
	whole := uint64(product)
	return float64(int64(whole-n.digits)) + (product - float64(whole)) + math.FMA(x, power, -product)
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
		return n.double()
	case tsfile.Float:
		return n.float()
	case tsfile.Int64:
		return n.integer()
	case tsfile.Int32:
		value, ok := n.integer()
		return value, ok && value == int64(int32(value))
	default:
		return 0, false
	}
}
