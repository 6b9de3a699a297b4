package timetext

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// doubtfulDate has the groups: first number, separator, month, separator, last number, and the rest.
	doubtfulDate = regexp.MustCompile(`^(\d\d?)([-/. ]+)(\d\d?|[A-Za-z]{3,9})([-/. ]+)(\d{4}|\d\d?)(\D.*|)$`)
	// clockTime has the groups: separator, seconds, space, AM or PM, space, and offset.
	clockTime = regexp.MustCompile(`^(T|,? +)\d\d?:\d\d(:\d\d(?:[.,]\d+)?)?(?:( *)([AaPp][Mm]))?(?:( *)(Z|UTC|GMT|[-+][\d:]+))?$`)
)

// unknownForm says why the general reader has declined a text. For a date that can be read in several ways, it
// spells out the format of each.
func unknownForm(text []byte) error {
	if len(text) == 0 {
		return newError("is empty", "give every row a time")
	}
	groups := doubtfulDate.FindStringSubmatch(string(text))
	if groups == nil {
		return notATime()
	}
	month, last, clock := groups[3], groups[5], clockFormat(groups[6])
	flag := func(first, second, third string) string {
		return fmt.Sprintf("--time-format '%s%s%s%s%s%s'", first, groups[2], second, groups[4], third, clock)
	}
	hasMonthName, hasFullYear := isLetter(month[0]), len(last) == 4
	switch {
	case hasMonthName && hasFullYear:
		return notATime()
	case hasMonthName:
		return newError("has a year of two digits, which might be the day",
			fmt.Sprintf("pass %s if the day is first, or %s if the year is", flag("%d", "%b", "%y"), flag("%y", "%b", "%d")))
	case hasFullYear:
		return newError("does not start with the year, and the order of day and month is never guessed",
			fmt.Sprintf("pass %s if the day is first, or %s if the month is", flag("%d", "%m", "%Y"), flag("%m", "%d", "%Y")))
	default:
		return newError("has a year of two digits, and the order of day, month and year is never guessed",
			fmt.Sprintf("pass %s if the day is first, %s if the month is, or %s if the year is",
				flag("%d", "%m", "%y"), flag("%m", "%d", "%y"), flag("%y", "%m", "%d")))
	}
}

func notATime() error {
	return newError("is neither an integer nor a time such as 2024-01-31T08:00:00+01:00",
		"describe it with --time-format, as in '%d/%m/%Y %H:%M:%S', or choose another column with --time-column")
}

// clockFormat returns the strftime format of what follows a date. %S takes a fraction by itself.
func clockFormat(text string) string {
	if text == "" {
		return ""
	}
	groups := clockTime.FindStringSubmatch(text)
	if groups == nil {
		return " %H:%M:%S"
	}
	format := groups[1] + "%H:%M"
	if groups[2] != "" {
		format += ":%S"
	}
	if groups[4] != "" {
		format = strings.Replace(format, "%H", "%I", 1) + groups[3] + "%p"
	}
	if groups[6] != "" {
		format += groups[5] + "%z"
	}
	return format
}
