package mods

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tsload/internal/timerange"
)

// A .mods file has one record a line, with no header and no escaping.
//
//	DELETION,<path>,<file offset>,<start>,<end>
//	DELETION,<path>,<file offset>,<end>           old form: from the earliest time
//	aborted                                       up to 0.13: takes back the record before
//
// A path can hold commas, so the numbers are read from the end of the line.
//
// IoTDB 0.10 wrote the old form, with a version number where the offset is.
// Releases 0.12 to 1.3 compare that field with chunk offsets all the same, and
// so does this package.
const (
	textRecordType = "DELETION"
	abortMark      = "aborted"
)

const byteOrderMark = '\uFEFF'

func parseText(data []byte) ([]record, error) {
	text := string(data)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, &SyntaxError{Line: 1, Cause: "the file is UTF-16; save it as UTF-8"}
	}
	var records []record
	for number, rest := 1, text; rest != ""; number++ {
		offset := len(text) - len(rest)
		line, after, ended := cutLine(rest)
		rest = after
		line = trimBlanks(line)
		if line == "" {
			continue
		}
		if line == abortMark && len(records) > 0 {
			records = records[:len(records)-1]
			continue
		}
		r, err := parseLine(line)
		if err == nil && !ended {
			// IoTDB ends every line. What is left of a cut one can parse, yet mean other times.
			err = errors.New("the line has no line end and may be cut off; if it is whole, add one")
		}
		if err != nil {
			cause := err.Error()
			if !ended {
				err = errors.Join(err, ErrCutOff)
			}
			return nil, &SyntaxError{Line: number, Offset: int64(offset), Cause: cause, err: err}
		}
		r.line = number
		records = append(records, r)
	}
	return records, nil
}

// cutLine cuts text at the first LF, CRLF or CR.
func cutLine(text string) (line, rest string, ended bool) {
	i := strings.IndexAny(text, "\r\n")
	switch {
	case i < 0:
		return text, "", false
	case strings.HasPrefix(text[i:], "\r\n"):
		return text[:i], text[i+2:], true
	}
	return text[:i], text[i+1:], true
}

// trimBlanks also drops byte order marks, which joining files leaves on any line.
func trimBlanks(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark })
}

func parseLine(line string) (record, error) {
	if strings.Trim(line, "\x00") == "" {
		return record{}, errors.New("the line is all zero bytes, as after a power cut")
	}
	if !utf8.ValidString(line) {
		return record{}, fmt.Errorf("the line is %w: %s", ErrCharset, excerpt(line))
	}
	kind, rest, _ := strings.Cut(line, ",")
	if trimBlanks(kind) != textRecordType {
		return record{}, fmt.Errorf(`expected "%s," but found %s`, textRecordType, excerpt(line))
	}
	path, numbers := cutPath(rest)
	pattern, err := parsePattern(trimBlanks(path))
	if err != nil {
		return record{}, err
	}
	d, err := parseNumbers(numbers)
	return record{deletion: d, pattern: pattern}, err
}

// cutPath separates the path from the fields after it.
//
// Only 0.13 left a comma outside quotes, and it always wrote three numbers. A line that was cut and
// written on, or that has a field too many, would pass for such a path and then delete nothing. So
// where the comma has no name after it, the path ends there, and the fields will be refused.
func cutPath(text string) (path string, fields []string) {
	parts := splitOutsideQuotes(text, ',')
	pathParts := len(parts) - 3
	hasBareCommas := pathParts > 1 && isInteger(parts[pathParts]) &&
		isPartOfName(parts[pathParts-1]) && !strings.Contains(text, textRecordType+",")
	if !hasBareCommas {
		pathParts = 1
	}
	return strings.Join(parts[:pathParts], ","), parts[pathParts:]
}

func isInteger(field string) bool {
	_, err := strconv.ParseInt(trimBlanks(field), 10, 64)
	return err == nil
}

func isPartOfName(field string) bool { return trimBlanks(field) != "" && !isInteger(field) }

func parseNumbers(fields []string) (deletion, error) {
	d := deletion{Range: timerange.Range{Start: math.MinInt64}}
	var err error
	parse := func(what, field string) int64 {
		n, parseErr := strconv.ParseInt(trimBlanks(field), 10, 64)
		if parseErr != nil && err == nil {
			err = fmt.Errorf("the %s %s is not a 64-bit integer", what, excerpt(field))
		}
		return n
	}
	switch len(fields) {
	case 2:
		d.before = parse("file offset", fields[0])
		d.End = parse("end time", fields[1])
	case 3:
		d.before = parse("file offset", fields[0])
		d.Start = parse("start time", fields[1])
		d.End = parse("end time", fields[2])
	default:
		return d, fmt.Errorf("expected file offset, start time and end time after the path, but found %d field(s)", len(fields))
	}
	if err != nil {
		return d, err
	}
	// No server writes one, and they disagree on it: 1.3 deletes nothing, 2.0 from every chunk.
	if d.before < 0 {
		return d, fmt.Errorf("the file offset %d is negative", d.before)
	}
	return d, checkRange(d.Range)
}
