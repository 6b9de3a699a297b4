package timetext

import (
	"slices"
	"strings"

	"tsload/internal/fault"
)

// A notation is one of the languages in which a --time-format can be written.
type notation struct {
	translate func(format string) ([]field, *fault.Error)
	// The spellings are for advice.
	example, year, month, day, hour, hour12, minute, second, meridiem string
}

var (
	strftimeNotation = notation{fromStrftime, "%Y-%m-%d %H:%M:%S", "%Y", "%m", "%d", "%H", "%I", "%M", "%S", "%p"}
	javaNotation     = notation{fromJava, "yyyy-MM-dd HH:mm:ss", "yyyy", "MM", "dd", "HH", "hh", "mm", "ss", "a"}
	goNotation       = notation{fromGo, "2006-01-02 15:04:05", "2006", "01", "02", "15", "03", "04", "05", "PM"}
)

func compile(format string) ([]field, error) {
	n := javaNotation
	switch {
	case strings.Contains(format, "%"):
		n = strftimeNotation
	case strings.Contains(format, "2006"):
		n = goNotation
	}
	fields, problem := n.translate(format)
	if problem == nil {
		problem = n.check(fields)
	}
	if problem != nil {
		problem.Message = "--time-format '" + format + "' " + problem.Message
		return nil, problem
	}
	fields = withLiteralOffset(withOptionalFraction(fields))
	markFullWidths(fields)
	return fields, nil
}

// badFormat takes a message that completes a sentence about the format.
func badFormat(message string, args ...any) *fault.Error {
	return fault.New(fault.BadUsage, "", message, args...)
}

// appendLiteral adds a byte of plain text. A run of spaces becomes one field.
func appendLiteral(fields []field, b byte) []field {
	next := field{kind: literalField, text: string([]byte{b})}
	if b == ' ' || b == '\t' {
		next = field{kind: spaceField}
	}
	if len(fields) == 0 || fields[len(fields)-1].kind != next.kind {
		return append(fields, next)
	}
	fields[len(fields)-1].text += next.text
	return fields
}

// partNames makes one of the fields that stand for the same part of a time.
var partNames = map[fieldKind]string{
	yearField: "year", shortYearField: "year", monthField: "month", monthNameField: "month", dayField: "day",
	dayOfYearField: "day", hourField: "hour", hour12Field: "hour", minuteField: "minute", secondField: "second",
	fractionField: "fraction", meridiemField: "AM or PM", offsetField: "offset",
}

// check refuses a format that could not give one time, or that is a well-known slip and would give a wrong one.
func (n notation) check(fields []field) *fault.Error {
	has := func(kind fieldKind) bool {
		return slices.ContainsFunc(fields, func(f field) bool { return f.kind == kind })
	}
	seen := map[string]bool{"month": has(dayOfYearField)}
	previous := ""
	for _, f := range fields {
		part := partNames[f.kind]
		switch {
		case part == "":
			continue
		case part == "minute" && previous != "hour", part == "month" && seen[part] && previous == "hour":
			return badFormat("mixes up months and minutes").Advise("%s is the month and %s is the minute, as in '%s'", n.month, n.minute, n.example)
		case part == "second" && previous != "minute":
			return badFormat("has seconds that do not follow minutes").Advise("write them as in '%s'", n.example)
		case part == "fraction" && previous != "second":
			return badFormat("has a fraction that does not follow seconds").Advise("%s is the second, as in '%s'", n.second, n.example)
		case seen[part]:
			return badFormat("has the %s twice", part).Advise("write each part once, as in '%s'", n.example)
		}
		seen[part], previous = true, part
	}
	for _, needed := range [][2]string{{"year", n.year}, {"month", n.month}, {"day", n.day}} {
		if !seen[needed[0]] {
			return badFormat("has no %s", needed[0]).Advise("that is %s, as in '%s'; for a count since 1970, use s, ms, us or ns", needed[1], n.example)
		}
	}
	switch {
	case has(hour12Field) && !has(meridiemField):
		return badFormat("has an hour from 1 to 12 but no AM or PM").Advise("write %s for an hour from 0 to 23, or add %s", n.hour, n.meridiem)
	case has(meridiemField) && !has(hour12Field):
		return badFormat("has AM or PM but no hour from 1 to 12").Advise("write %s for that hour", n.hour12)
	}
	return nil
}

// withOptionalFraction lets seconds have a fraction of any length or none, as writers leave out one that is zero.
// After any other mark than a point or a comma, ":5" might mean 5 ms or 500, so such a fraction stays as it is.
func withOptionalFraction(fields []field) []field {
	after := 1 + slices.IndexFunc(fields, func(f field) bool { return f.kind == secondField })
	if after == 0 {
		return fields
	}
	rest, optional := fields[after:], field{kind: optionalFractionField}
	switch {
	case len(rest) == 0:
		return append(fields, optional)
	case len(rest) > 1 && rest[1].kind == fractionField && (rest[0].text == "." || rest[0].text == ","):
		return slices.Replace(fields, after, after+2, optional)
	case rest[0].kind == literalField && strings.IndexAny(rest[0].text, ".,") == 0:
		return fields
	case slices.ContainsFunc(rest, func(f field) bool { return f.kind == fractionField }):
		return fields
	default:
		return slices.Insert(fields, after, optional)
	}
}

// withLiteralOffset honours the Z of "%FT%TZ". As plain text it would be dropped, and --timezone would shift the time.
func withLiteralOffset(fields []field) []field {
	isOffset := func(f field) bool { return f.kind == offsetField || f.kind == zoneNameField }
	if slices.ContainsFunc(fields, isOffset) {
		return fields
	}
	for i, f := range fields {
		c := cursor{rest: []byte(f.text)}
		if c.offset(&dateTime{}) && c.atEnd() {
			fields[i] = field{kind: offsetField}
			break
		}
	}
	return fields
}

func markFullWidths(fields []field) {
	for i := 1; i < len(fields); i++ {
		if fields[i-1].kind.isNumber() && fields[i].kind.isNumber() {
			fields[i-1].fullWidth, fields[i].fullWidth = true, true
		}
	}
}
