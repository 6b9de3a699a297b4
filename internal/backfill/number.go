package backfill

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"
)

// Why a cell is not a value of its column's type.
var (
	errSyntax  = errors.New("is not")
	errRange   = errors.New("is beyond the range of")
	errRounded = errors.New("would be rounded in")
)

// A numeral is any number in decimal digits: digits × 10^exponent.
type numeral struct {
	negative bool
	// digits has no zero at either end, and so is empty for 0.
	digits   []byte
	exponent int
	// isInteger says that it is written with no decimal mark and no exponent.
	isInteger bool
}

// hugeExponent is beyond any type's range, however many digits come before it.
const hugeExponent = 1 << 30

// readNumeral puts the digits in buffer. The decimal mark is a point or a comma.
func readNumeral(buffer, text []byte, mark byte) (n numeral, ok bool) {
	n.negative, text = cutSign(text)
	whole, text := cutDigits(text)
	n.isInteger = len(text) == 0
	var fraction []byte
	if len(text) > 0 && text[0] == mark {
		fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && (text[0] == 'e' || text[0] == 'E') {
		n.exponent, ok = readExponent(text[1:])
		if !ok {
			return n, false
		}
		text = nil
	}
	all := append(append(buffer[:0], whole...), fraction...)
	trimmed := bytes.TrimRight(all, "0")
	n.exponent += len(all) - len(trimmed) - len(fraction)
	n.digits = bytes.TrimLeft(trimmed, "0")
	return n, len(all) > 0 && len(text) == 0
}

func readExponent(text []byte) (exponent int, ok bool) {
	negative, text := cutSign(text)
	digits, rest := cutDigits(text)
	for _, digit := range digits {
		exponent = min(10*min(exponent, hugeExponent/10)+int(digit-'0'), hugeExponent)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, len(digits) > 0 && len(rest) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	rest, negative = bytes.CutPrefix(text, []byte("\u2212")) // the minus of print, and of some locales
	return negative, rest
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// integer takes 12.0 and 1.2e1 for 12, as pandas writes the first for a column that has nulls.
func (n numeral) integer() (int64, error) {
	const maxDigits = 19
	switch {
	case len(n.digits) == 0:
		return 0, nil
	case n.exponent < 0:
		return 0, errRounded
	case len(n.digits)+n.exponent > maxDigits:
		return 0, errRange
	}
	var size uint64
	for _, digit := range n.digits {
		size = 10*size + uint64(digit-'0')
	}
	for range n.exponent {
		size *= 10
	}
	switch {
	case n.negative && size <= 1<<63:
		return -int64(size), nil
	case size < 1<<63:
		return int64(size), nil
	}
	return 0, errRange
}

// float returns the nearest float of 32 or 64 bits, provided that it holds the number.
//
// Few decimals are floats exactly, not even 0.1. A float holds a number if the two differ by less than one
// in the number's last digit that is not zero. Whatever a program prints of a float is then held by it, and
// 9007199254740993 is not.
func (n numeral) float(bits int) (float64, error) {
	// The exact digits of a double are at most 767.
	const maxDigits = 800
	if len(n.digits) == 0 {
		return withSign(0, n.negative), nil
	}
	if len(n.digits) > maxDigits {
		return 0, errRounded
	}
	var buffer [48]byte
	text := append(append(buffer[:0], n.digits...), 'e')
	x, err := strconv.ParseFloat(string(strconv.AppendInt(text, int64(n.exponent), 10)), bits)
	if err != nil || x == 0 {
		return 0, errRange
	}
	printed := strconv.AppendFloat(buffer[:0], x, 'e', len(n.digits)-1, 64)
	printsAlike := printed[0] == n.digits[0] && len(n.digits) > 1 && bytes.HasPrefix(printed[len("0."):], n.digits[1:])
	if !printsAlike && !n.isWithinOneOf(x) {
		return 0, errRounded
	}
	return withSign(x, n.negative), nil
}

// isWithinOneOf reports whether a positive float differs from the digits by less than one in the last.
func (n numeral) isWithinOneOf(x float64) bool {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n.exponent, -n.exponent))), nil)
	unit := new(big.Rat).SetInt(power)
	if n.exponent < 0 {
		unit.Inv(unit)
	}
	digits, _ := new(big.Int).SetString(string(n.digits), 10)
	distance := new(big.Rat).SetFloat64(x)
	distance.Quo(distance, unit)
	distance.Sub(distance, new(big.Rat).SetInt(digits))
	return distance.Abs(distance).Cmp(big.NewRat(1, 1)) < 0
}

func withSign(x float64, negative bool) float64 {
	if negative {
		return -x
	}
	return x
}

// readSpecialFloat returns the bits of an infinity or a NaN, as Java, Python, C and tsload write them.
func readSpecialFloat(text []byte, bits int) (stored int64, ok bool) {
	negative, word := cutSign(text)
	is := func(name string) bool { return isWord(word, name) }
	switch {
	case is("inf") || is("infinity"):
		return floatBits(withSign(math.Inf(1), negative), bits), true
	case is("nan") && bits == 32:
		return 0x7FC0 << 16, true
	case is("nan"):
		return 0x7FF8 << 48, true
	}
	digits, hasPayload := bytes.CutPrefix(text, []byte("NaN(0x"))
	digits, isClosed := bytes.CutSuffix(digits, []byte(")"))
	if !hasPayload || !isClosed {
		return 0, false
	}
	payload, err := strconv.ParseUint(string(digits), 16, bits)
	if bits == 32 {
		return int64(int32(payload)), err == nil && math.IsNaN(float64(math.Float32frombits(uint32(payload))))
	}
	return int64(payload), err == nil && math.IsNaN(math.Float64frombits(payload))
}

// floatBits returns a float as encoding.Stream holds it.
func floatBits(x float64, bits int) int64 {
	if bits == 32 {
		return int64(int32(math.Float32bits(float32(x))))
	}
	return int64(math.Float64bits(x))
}

// ungroup takes the separators of thousands out of a number such as 1,234.5 or 1 234,5. It returns nil for any other text.
func ungroup(text []byte, mark byte) []byte {
	_, unsigned := cutSign(text)
	first, rest := cutDigits(unsigned)
	if len(first) == 0 || len(first) > 3 || first[0] == '0' {
		return nil
	}
	for _, separator := range []string{",", ".", " ", "'", "\u00A0", "\u202F"} {
		if separator[0] == mark || !bytes.HasPrefix(rest, []byte(separator)) {
			continue
		}
		for bytes.HasPrefix(rest, []byte(separator)) {
			var group []byte
			group, rest = cutDigits(rest[len(separator):])
			if len(group) != 3 {
				return nil
			}
		}
		if len(rest) > 0 && rest[0] == mark {
			_, rest = cutDigits(rest[1:])
		}
		if len(rest) == 0 {
			return bytes.ReplaceAll(text, []byte(separator), nil)
		}
	}
	return nil
}

// readAnyNumeral is readNumeral for a column that is known to have numbers, which may be grouped in thousands.
func readAnyNumeral(buffer, text []byte, mark byte) (numeral, bool) {
	n, ok := readNumeral(buffer, text, mark)
	if ok {
		return n, true
	}
	return readNumeral(buffer, ungroup(text, mark), mark)
}

// parseIntegerPlainly reads any integer of 64 bits.
func parseIntegerPlainly(text []byte, mark byte) (int64, error) {
	var buffer [32]byte
	n, ok := readAnyNumeral(buffer[:], text, mark)
	if !ok {
		return 0, errSyntax
	}
	return n.integer()
}

// parseFloatPlainly reads any float of 32 or 64 bits, and returns those.
func parseFloatPlainly(text []byte, mark byte, bits int) (int64, error) {
	var buffer [32]byte
	n, ok := readAnyNumeral(buffer[:], text, mark)
	if ok {
		x, err := n.float(bits)
		return floatBits(x, bits), err
	}
	special, ok := readSpecialFloat(text, bits)
	if !ok {
		return 0, errSyntax
	}
	return special, nil
}
