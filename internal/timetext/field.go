package timetext

import (
	"fmt"
	"time"
)

// A fieldKind is one thing that a pattern can ask for.
type fieldKind uint8

const (
	literalField fieldKind = iota
	spaceField

	yearField
	shortYearField
	monthField
	dayField
	dayOfYearField
	hourField
	hour12Field
	minuteField
	secondField
	// fractionField is digits alone. optionalFractionField is a decimal point or comma with digits, or nothing.
	fractionField
	optionalFractionField

	monthNameField
	weekdayField
	meridiemField
	offsetField
	// zoneNameField takes an offset too.
	zoneNameField
)

func (k fieldKind) isNumber() bool { return yearField <= k && k <= fractionField }

// A field is one step of a compiled --time-format.
type field struct {
	kind fieldKind
	// text is that of a literal.
	text string
	// fullWidth is set for a number that touches another, so that its leading zeros cannot be left out.
	fullWidth bool
	// digits is the length of a fraction, or 0 for any.
	digits int
}

func (p *Parser) parseFields(text []byte) (int64, error) {
	var d dateTime
	c := cursor{rest: text}
	dayOfYear := 0
	for i := range p.fields {
		if !c.field(&p.fields[i], &d, &dayOfYear) {
			return 0, p.mismatch(c.rest)
		}
	}
	if !c.atEnd() {
		return 0, p.mismatch(c.rest)
	}
	if dayOfYear > 0 {
		// A day beyond the end of the year leaves the month at 0, which is refused later.
		year, month, day := time.Date(d.year, time.January, dayOfYear, 0, 0, 0, 0, time.UTC).Date()
		if year == d.year {
			d.month, d.day = int(month), day
		}
	}
	return p.timestamp(&d)
}

func (p *Parser) mismatch(rest []byte) error {
	const advice = "correct the flag; all the times must have the one form"
	if len(rest) == 0 {
		return newError(fmt.Sprintf("is shorter than --time-format %q", p.format), advice)
	}
	return newError(fmt.Sprintf("does not match --time-format %q at %.24q", p.format, string(rest[:min(len(rest), 100)])), advice)
}

func (c *cursor) field(f *field, d *dateTime, dayOfYear *int) bool {
	switch f.kind {
	case literalField:
		return c.literal(f.text)
	case spaceField:
		return c.spaces()
	case yearField:
		return c.number(&d.year, 4, 4)
	case shortYearField:
		ok := c.number(&d.year, 2, 2)
		d.year = fullYear(d.year)
		return ok
	case monthField:
		return c.numberField(f, &d.month, 2)
	case dayField:
		return c.numberField(f, &d.day, 2)
	case dayOfYearField:
		return c.numberField(f, dayOfYear, 3)
	case hourField, hour12Field:
		return c.numberField(f, &d.hour, 2)
	case minuteField:
		return c.numberField(f, &d.minute, 2)
	case secondField:
		return c.numberField(f, &d.second, 2)
	case fractionField:
		d.fraction = c.digits()
		return len(d.fraction) > 0 && (f.digits == 0 || len(d.fraction) == f.digits)
	case optionalFractionField:
		c.fraction(d)
		return true
	case monthNameField:
		return c.monthName(d)
	case weekdayField:
		return c.weekdayName(d)
	case meridiemField:
		return c.meridiem(d)
	case offsetField:
		return c.offset(d)
	default:
		return c.zoneName(d)
	}
}

func (c *cursor) numberField(f *field, value *int, width int) bool {
	if f.fullWidth {
		return c.number(value, width, width)
	}
	c.oneOf(" ") // %e and its like pad with a space
	return c.number(value, 1, width)
}

// zoneName lets an offset that came before it stand.
func (c *cursor) zoneName(d *dateTime) bool {
	if d.hasOffset {
		d = &dateTime{}
	}
	return c.offset(d) || c.abbreviation(d)
}

// fullYear follows POSIX.
func fullYear(twoDigits int) int {
	if twoDigits >= 69 {
		return 1900 + twoDigits
	}
	return 2000 + twoDigits
}
