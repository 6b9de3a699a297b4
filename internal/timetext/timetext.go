// Package timetext turns the text of a time into a timestamp, exactly. It never rounds, and never guesses a zone or
// the order of day and month.
//
// Text is either an epoch number, or is read into a dateTime: by the fast path, by the general reader, or by the
// fields of a --time-format. All three then share the checks and the arithmetic of Parser.timestamp.
package timetext

import (
	"strings"

	"tsload/internal/fault"
)

// A Parser reads the times of one column. It caches, so each goroutine needs its own: see Clone.
type Parser struct {
	unit  Unit
	scale scale
	// zone is nil if there is no --timezone.
	zone *zone

	// format is the flag as it was given. If it is a unit, epochDigits is set. If it is a pattern, fields is.
	format      string
	epochDigits int
	fields      []field
}

// epochFormats gives the decimal places of a second that each unit has.
var epochFormats = map[string]int{"s": 0, "%s": 0, "%s.%f": 0, "ms": 3, "us": 6, "µs": 6, "ns": 9}

// New returns a parser for the values of --precision, --timezone and --time-format. The last two may be empty.
//
// A zone is UTC, an offset such as +08:00 or UTC+8, an IANA name, or local. A format is the unit of an epoch number
// (s, ms, us or ns), a strftime format, a Java pattern or a Go layout. A year of two digits is from 1969 to 2068.
func New(unit Unit, zone, format string) (*Parser, error) {
	scale, ok := scaleOf(unit)
	if !ok {
		return nil, fault.New(fault.BadUsage, "", "--precision: unknown unit %q", unit).Advise("use ms, us or ns")
	}
	p := &Parser{unit: unit, scale: scale, epochDigits: scale.digits}
	if err := p.setFormat(strings.TrimSpace(format)); err != nil {
		return nil, err
	}
	zone = strings.TrimSpace(zone)
	if zone == "" {
		return p, nil
	}
	var err error
	p.zone, err = loadZone(zone)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Parser) setFormat(format string) (err error) {
	switch strings.ToLower(format) {
	case "", "default", "iso8601", "rfc3339", "long", "number", "timestamp": // most are from export-data's -tf
		return nil
	}
	p.format = format
	if digits, ok := epochFormats[strings.ToLower(format)]; ok {
		p.epochDigits = digits
		return nil
	}
	p.fields, err = compile(format)
	return err
}

// Clone returns a parser that reads the same, for another goroutine. It may be called while p is in use.
func (p *Parser) Clone() *Parser {
	clone := *p
	if p.zone != nil {
		clone.zone = p.zone.clone()
	}
	return &clone
}

// Parse reads text that has no spaces around it. Its error is an *Error, and it allocates only for that.
func (p *Parser) Parse(text []byte) (int64, error) {
	switch {
	case p.fields != nil:
		return p.parseFields(text)
	case p.epochDigits != p.scale.digits:
		return p.parseGeneral(text)
	}
	var d dateTime
	if p.format == "" && d.readCommonISO(text) {
		return p.timestamp(&d)
	}
	if t, ok := readPlainInteger(text); ok {
		return t, nil
	}
	return p.parseGeneral(text)
}

// parseGeneral reads all that Parse does without a pattern, and takes no short cut.
func (p *Parser) parseGeneral(text []byte) (int64, error) {
	if n, ok := readNumber(text); ok {
		return p.fromEpoch(n)
	}
	if p.format != "" {
		return 0, newError("is not a number, which --time-format "+p.format+" asks for", "leave the flag out to read dates")
	}
	var d dateTime
	c := cursor{rest: text}
	if !c.dateAndTime(&d) {
		return 0, unknownForm(text)
	}
	return p.timestamp(&d)
}

// FromLocal converts a count of units since 1970-01-01 00:00 on the clocks of the zone, which is what Parquet holds
// if a column is not adjusted to UTC.
func (p *Parser) FromLocal(wall int64, from Unit) (int64, error) {
	source, ok := scaleOf(from)
	if !ok {
		return 0, unknownUnit(from)
	}
	seconds := floorDiv(wall, source.perSecond)
	ticks, err := Rescale(wall-seconds*source.perSecond, from, p.unit)
	if err != nil {
		return 0, err
	}
	offset, err := p.localOffset(seconds)
	if err != nil {
		return 0, err
	}
	return p.join(seconds-offset, ticks)
}

// ParseDate reads a day that exists, with the year first: 2024-02-29, 2024/2/29 or 2024.02.29.
func ParseDate(text []byte) (year, month, day int, ok bool) {
	var d dateTime
	c := cursor{rest: text}
	if !c.numericDate(&d) || !c.atEnd() || !d.isRealDay() {
		return 0, 0, 0, false
	}
	return d.year, d.month, d.day, true
}
