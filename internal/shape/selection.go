package shape

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"tsload/internal/partition"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Selection is the devices, measurements and times that are wanted.
type Selection struct {
	Times timerange.Range
	// These are nil if everything matches.
	devices, measurements *regexp.Regexp
}

// anyNode is what * stands for in the pattern of a device.
const anyNode = "(?:`[^`]*`|\\\\.|[^.])*"

// NewSelection takes the spec's dates in that precision.
func NewSelection(spec Spec, p partition.Precision) (s Selection, err error) {
	s.devices = compile(spec.Devices, anyNode)
	s.measurements = compile(spec.Measurements, ".*")
	s.Times, err = parseTimes(p, spec.From, spec.Until)
	return s, err
}

// compile turns patterns into one expression, in which ** is anything and * is star.
func compile(patterns []string, star string) *regexp.Regexp {
	if len(patterns) == 0 {
		return nil
	}
	wildcards := strings.NewReplacer(`\*\*`, ".*", `\*`, star)
	var choices []string
	for _, pattern := range patterns {
		choices = append(choices, wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD"))))
	}
	return regexp.MustCompile(`(?s)^(?:` + strings.Join(choices, "|") + `)$`)
}

// HasDates reports whether the times that are selected depend on the sources' unit.
func (s Spec) HasDates() bool { return isDate(s.From) || isDate(s.Until) }

func isDate(text string) bool {
	_, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return text != "" && err != nil
}

func parseTimes(p partition.Precision, from, until string) (times timerange.Range, err error) {
	times = timerange.All
	if from != "" {
		times.Start, err = p.ParseTime(from)
		if err != nil {
			return times, fmt.Errorf("--from %q: %w", from, err)
		}
	}
	if until == "" {
		return times, nil
	}
	end, err := p.ParseTime(until)
	if err != nil {
		return times, fmt.Errorf("--until %q: %w", until, err)
	}
	if end <= times.Start {
		return times, errors.New("--until is not included, so it must be later than --from")
	}
	times.End = end - 1
	return times, nil
}

// HasDevice reports whether a device is wanted.
func (s *Selection) HasDevice(id tsfile.DeviceID) bool {
	return s.devices == nil || s.devices.MatchString(id.String())
}

// HasMeasurement reports whether a measurement is wanted.
func (s *Selection) HasMeasurement(name string) bool {
	return s.measurements == nil || s.measurements.MatchString(name)
}

// SelectsNames reports whether there are patterns.
func (s *Selection) SelectsNames() bool { return s.devices != nil || s.measurements != nil }

// Selects reports whether anything may be left out.
func (s *Selection) Selects() bool { return s.SelectsNames() || s.Times != timerange.All }
