package timetext

import (
	"bytes"
	"fmt"
	"math"
)

// A number is a decimal as it was written.
type number struct {
	negative        bool
	whole, fraction []byte
	hasExponent     bool
}

func readNumber(text []byte) (n number, ok bool) {
	c := cursor{rest: text}
	n.negative = c.oneOf("+-") == '-'
	n.whole = c.digits()
	mark := c.oneOf(".,")
	if mark != 0 {
		n.fraction = c.digits()
	}
	if c.oneOf("eE") != 0 {
		c.oneOf("+-")
		n.hasExponent = true
		return n, len(n.whole) > 0 && len(c.digits()) > 0 && c.atEnd()
	}
	mayBeThousands := mark == ',' && len(n.whole) <= 3 && len(n.fraction) == 3
	return n, len(n.whole) > 0 && c.atEnd() && !mayBeThousands
}

// fromEpoch moves the decimal point from the unit of the text to that of the parser.
func (p *Parser) fromEpoch(n number) (int64, error) {
	if n.hasExponent {
		return 0, newError("has an exponent, so a spreadsheet has probably rounded it",
			"export the column again with all its digits, as text or as a number with no decimals")
	}
	shift := p.scale.digits - p.epochDigits
	if places, isZero := n.decimalPlaces(); !isZero && places > shift {
		if p.format == "" {
			return 0, newError(fmt.Sprintf("is not a whole number of %s", p.unit), "if it counts seconds, pass --time-format s")
		}
		return 0, tooFine(p.unit, p.epochDigits+places)
	}

	limit := uint64(math.MaxInt64)
	if n.negative {
		limit++
	}
	var magnitude uint64
	for i := range len(n.whole) + shift {
		digit := n.digit(i)
		if magnitude > (limit-digit)/10 {
			return 0, outOfRange(p.unit)
		}
		magnitude = magnitude*10 + digit
	}
	if n.negative {
		return int64(-magnitude), nil
	}
	return int64(magnitude), nil
}

// decimalPlaces says where the last digit other than 0 is: 2 for 1.250, and -2 for 1500.
func (n number) decimalPlaces() (places int, isZero bool) {
	if places := len(bytes.TrimRight(n.fraction, "0")); places > 0 {
		return places, false
	}
	significant := len(bytes.TrimRight(n.whole, "0"))
	return significant - len(n.whole), significant == 0
}

// digit counts from the left, through the fraction and the zeros after it.
func (n number) digit(i int) uint64 {
	switch {
	case i < len(n.whole):
		return uint64(n.whole[i] - '0')
	case i < len(n.whole)+len(n.fraction):
		return uint64(n.fraction[i-len(n.whole)] - '0')
	default:
		return 0
	}
}
