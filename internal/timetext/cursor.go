package timetext

import (
	"bytes"
	"time"
)

// maxOffset is the limit of java.time, and so of IoTDB. No zone has come near it.
const maxOffset = 18 * 3600

// A cursor reads the pieces that times are made of. A method that does not find its piece leaves the cursor in place.
type cursor struct{ rest []byte }

func isDigit(b byte) bool { return b-'0' <= 9 }

func isLetter(b byte) bool { return (b|0x20)-'a' <= 'z'-'a' }

func countDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func (c *cursor) atEnd() bool { return len(c.rest) == 0 }

func (c *cursor) take(n int) []byte {
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

// oneOf returns the byte that it has read, or 0.
func (c *cursor) oneOf(set string) byte {
	for i := range len(set) {
		if !c.atEnd() && c.rest[0] == set[i] {
			return c.take(1)[0]
		}
	}
	return 0
}

// literal ignores the case of ASCII letters.
func (c *cursor) literal(text string) bool {
	if len(c.rest) < len(text) {
		return false
	}
	for i := range len(text) {
		inOtherCase := isLetter(text[i]) && c.rest[i] == text[i]^0x20
		if c.rest[i] != text[i] && !inOtherCase {
			return false
		}
	}
	c.take(len(text))
	return true
}

// spaces reads one or more. Java and Windows put no-break spaces before AM and PM.
func (c *cursor) spaces() (found bool) {
	for {
		switch {
		case c.atEnd() || isDigit(c.rest[0]): // the usual way out
			return found
		case c.oneOf(" \t") != 0 || c.literal("\u00a0") || c.literal("\u202f"):
			found = true
		default:
			return found
		}
	}
}

func (c *cursor) digits() []byte { return c.take(countDigits(c.rest)) }

func (c *cursor) capitals() []byte {
	n := 0
	for n < len(c.rest) && 'A' <= c.rest[n] && c.rest[n] <= 'Z' {
		n++
	}
	return c.take(n)
}

// number reads as many digits as there are, up to most.
func (c *cursor) number(value *int, least, most int) bool {
	n := countDigits(c.rest[:min(most, len(c.rest))])
	if n < least {
		return false
	}
	sum := 0
	for _, digit := range c.take(n) {
		sum = sum*10 + int(digit-'0')
	}
	*value = sum
	return true
}

// fraction reads a decimal point or comma and its digits, if they are there.
func (c *cursor) fraction(d *dateTime) {
	if len(c.rest) > 1 && isDigit(c.rest[1]) && c.oneOf(".,") != 0 {
		d.fraction = c.digits()
	}
}

func (c *cursor) monthName(d *dateTime) bool {
	for month := time.January; month <= time.December; month++ {
		if c.name(month.String()) {
			d.month = int(month)
			return true
		}
	}
	return false
}

func (c *cursor) weekdayName(d *dateTime) bool {
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		if c.name(weekday.String()) {
			d.weekday = int(weekday) + 1
			return true
		}
	}
	return false
}

// name reads an English name in full, or its usual short form.
func (c *cursor) name(full string) bool {
	return c.literal(full) || full == "September" && c.literal("Sept") || c.literal(full[:3])
}

func (c *cursor) meridiem(d *dateTime) bool {
	switch {
	case c.literal("AM") || c.literal("a.m.") || c.literal("上午"):
		d.meridiem = am
	case c.literal("PM") || c.literal("p.m.") || c.literal("下午"):
		d.meridiem = pm
	default:
		return false
	}
	return true
}

// offset reads Z, UTC, GMT, a signed offset, or one that follows UTC or GMT.
func (c *cursor) offset(d *dateTime) bool {
	next := *c
	isUTC := next.literal("UTC") || next.literal("GMT")
	offset, ok := next.signedOffset()
	if !ok && !isUTC && !next.literal("Z") {
		return false
	}
	*c = next
	d.hasOffset, d.offset = true, offset
	return true
}

// signedOffset reads +8, +08, +0805, +080543, +08:05 or +08:05:43.
func (c *cursor) signedOffset() (offset int64, ok bool) {
	next := *c
	sign := next.oneOf("+-")
	var hours, minutes, seconds int
	if sign == 0 || !next.number(&hours, 1, 2) {
		return 0, false
	}
	if next.laterPart(&minutes) {
		next.laterPart(&seconds)
	}
	offset = int64(hours*3600 + minutes*60 + seconds)
	if minutes > 59 || seconds > 59 || offset > maxOffset {
		return 0, false
	}
	*c = next
	if sign == '-' {
		return -offset, true
	}
	return offset, true
}

// laterPart reads the two digits of minutes or seconds, with or without a colon before them.
func (c *cursor) laterPart(value *int) bool {
	next := *c
	next.literal(":")
	if !next.number(value, 2, 2) {
		return false
	}
	*c = next
	return true
}

// abbreviation reads the name of a zone, such as CST. AM and PM are too short to be taken for one.
func (c *cursor) abbreviation(d *dateTime) bool {
	next := *c
	name := next.capitals()
	if len(name) < 3 || len(name) > 5 {
		return false
	}
	*c = next
	d.abbreviation = name
	return true
}

// bracketedZone reads the [Asia/Shanghai] that Java puts after an offset. The offset alone fixes the instant.
func (c *cursor) bracketedZone() {
	closing := bytes.IndexByte(c.rest, ']')
	if closing > 1 && c.rest[0] == '[' {
		c.take(closing + 1)
	}
}
