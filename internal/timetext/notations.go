package timetext

import (
	"regexp"
	"strings"

	"tsload/internal/fault"
)

var (
	strftimeFields = map[byte]field{
		'Y': {kind: yearField}, 'y': {kind: shortYearField},
		'm': {kind: monthField}, 'b': {kind: monthNameField}, 'B': {kind: monthNameField}, 'h': {kind: monthNameField},
		'd': {kind: dayField}, 'e': {kind: dayField}, 'j': {kind: dayOfYearField},
		'a': {kind: weekdayField}, 'A': {kind: weekdayField},
		'H': {kind: hourField}, 'k': {kind: hourField}, 'I': {kind: hour12Field}, 'l': {kind: hour12Field},
		'p': {kind: meridiemField}, 'P': {kind: meridiemField},
		'M': {kind: minuteField}, 'S': {kind: secondField},
		'f': {kind: fractionField}, 'N': {kind: fractionField}, 'L': {kind: fractionField, digits: 3},
		'z': {kind: offsetField}, 'Z': {kind: zoneNameField},
	}
	strftimeShorthands = strings.NewReplacer(
		"%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%T", "%H:%M:%S", "%R", "%H:%M", "%r", "%I:%M:%S %p",
		"%.f", ".%f", "%t", " ",
		// These only say how to pad or punctuate, and every way is read.
		"%-", "%", "%_", "%", "%#", "%", "%:", "%",
	)
)

func fromStrftime(format string) (fields []field, problem *fault.Error) {
	const advice = "use %Y %y %m %b %B %d %e %j %a %H %I %p %M %S %f %z %F %T, and %% for a percent sign"
	format = strftimeShorthands.Replace(format)
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			fields = appendLiteral(fields, format[i])
			continue
		}
		i++
		if i == len(format) {
			return nil, badFormat("ends with a percent sign").Advise("%s", advice)
		}
		f, ok := strftimeFields[format[i]]
		switch {
		case ok:
			fields = append(fields, f)
		case format[i] == '%':
			fields = appendLiteral(fields, '%')
		default:
			return nil, badFormat("has the unknown field %%%.1s", format[i:]).Advise("%s", advice)
		}
	}
	return fields, nil
}

var javaFields = map[byte]fieldKind{
	'y': yearField, 'u': yearField, 'M': monthField, 'L': monthField, 'd': dayField, 'D': dayOfYearField, 'E': weekdayField,
	'H': hourField, 'h': hour12Field, 'a': meridiemField, 'm': minuteField, 's': secondField, 'S': fractionField,
	'X': offsetField, 'x': offsetField, 'Z': offsetField, 'O': offsetField, 'z': zoneNameField,
}

func fromJava(format string) (fields []field, problem *fault.Error) {
	inQuotes := false
	for rest := format; rest != ""; {
		first, length := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			fields = appendLiteral(fields, '\'')
			length = 2
		case first == '\'':
			inQuotes = !inQuotes
		case inQuotes || !isLetter(first) || first == 'T': // Java wants quotes around a T, but it can mean nothing else
			fields = appendLiteral(fields, first)
		default:
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			f, problem := javaField(rest[:length])
			if problem != nil {
				return nil, problem
			}
			fields = append(fields, f)
		}
		rest = rest[length:]
	}
	if inQuotes {
		return nil, badFormat("has a quote that is not closed").Advise("put plain letters between two, as in yyyy-MM-dd'T'HH:mm:ss")
	}
	return fields, nil
}

// javaField takes a run of one letter.
func javaField(letters string) (field, *fault.Error) {
	const example = "as in 'yyyy-MM-dd HH:mm:ss.SSSXXX'"
	kind, ok := javaFields[letters[0]]
	switch {
	case letters[0] == 'Y':
		return field{}, badFormat("has %s, which is the year of the week", letters).
			Advise("write %s for the year and dd for the day, %s", strings.ToLower(letters), example)
	case kind == dayOfYearField && len(letters) < 3:
		return field{}, badFormat("has %s, which is the day of the year", letters).
			Advise("write dd for the day of the month, %s, or DDD for that of the year", example)
	case !ok:
		return field{}, badFormat("has the unknown field %s", letters).
			Advise("use s, ms, us or ns, a format such as '%%d/%%m/%%Y %%H:%%M', or Java's letters, %s, with other letters in single quotes", example)
	case kind == yearField && len(letters) == 2:
		return field{kind: shortYearField}, nil
	case kind == monthField && len(letters) > 2:
		return field{kind: monthNameField}, nil
	case kind == fractionField:
		return field{kind: kind, digits: len(letters)}, nil
	default:
		return field{kind: kind}, nil
	}
}

// goFields are tried in order, so one that starts with another comes before it.
var goFields = []struct {
	pattern *regexp.Regexp
	kind    fieldKind
}{
	{regexp.MustCompile(`^2006`), yearField},
	{regexp.MustCompile(`^06`), shortYearField},
	{regexp.MustCompile(`^Jan(uary)?`), monthNameField},
	{regexp.MustCompile(`^Mon(day)?`), weekdayField},
	{regexp.MustCompile(`^(002|__2)`), dayOfYearField},
	{regexp.MustCompile(`^15`), hourField},
	{regexp.MustCompile(`^0?1`), monthField},
	{regexp.MustCompile(`^[0_]?2`), dayField},
	{regexp.MustCompile(`^0?3`), hour12Field},
	{regexp.MustCompile(`^0?4`), minuteField},
	{regexp.MustCompile(`^0?5`), secondField},
	{regexp.MustCompile(`^(PM|pm)`), meridiemField},
	{regexp.MustCompile(`^[-Z]07(:?00){0,2}`), offsetField},
	{regexp.MustCompile(`^MST`), zoneNameField},
}

var goFraction = regexp.MustCompile(`^[.,](0+|9+)(\D|$)`)

func fromGo(layout string) (fields []field, problem *fault.Error) {
	for layout != "" {
		if groups := goFraction.FindStringSubmatch(layout); groups != nil {
			fields = append(appendLiteral(fields, layout[0]), field{kind: fractionField})
			layout = layout[1+len(groups[1]):]
			continue
		}
		kind, length := nextGoField(layout)
		if kind == literalField {
			fields = appendLiteral(fields, layout[0])
		} else {
			fields = append(fields, field{kind: kind})
		}
		layout = layout[length:]
	}
	return fields, nil
}

func nextGoField(layout string) (kind fieldKind, length int) {
	if strings.HasPrefix(layout, "_2006") {
		return literalField, 1
	}
	for _, f := range goFields {
		if match := f.pattern.FindString(layout); match != "" {
			return f.kind, len(match)
		}
	}
	return literalField, 1
}
