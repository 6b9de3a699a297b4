package partition

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tsload/internal/fault"
)

// A Precision is the unit of a file's timestamps.
type Precision string

// The precisions that IoTDB has.
const (
	Millisecond Precision = "ms"
	Microsecond Precision = "us"
	Nanosecond  Precision = "ns"
)

var ticksPerMillisecond = map[Precision]int64{Millisecond: 1, Microsecond: 1e3, Nanosecond: 1e6}

// ParsePrecision reads "ms", "us" or "ns".
func ParsePrecision(text string) (Precision, error) {
	p := Precision(strings.ToLower(strings.TrimSpace(text)))
	if ticksPerMillisecond[p] == 0 {
		return "", errors.New("use ms, us or ns")
	}
	return p, nil
}

// TicksPerMillisecond returns how many of the unit make a millisecond.
func (p Precision) TicksPerMillisecond() int64 { return ticksPerMillisecond[p] }

// Time returns the instant that timestamp t stands for, in UTC.
func (p Precision) Time(t int64) time.Time {
	perSecond := 1000 * ticksPerMillisecond[p]
	return time.Unix(t/perSecond, t%perSecond*(1e9/perSecond)).UTC()
}

// zonedLayouts and zonelessLayouts are the ways to write a time. Seconds may have a fraction.
var (
	zonedLayouts    = []string{time.RFC3339, "2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04Z07:00", "2006-01-02T15:04 Z07:00"}
	zonelessLayouts = []string{"2006-01-02T15:04:05", "2006-01-02T15:04"}
)

// parseInstant takes a blank for the T, and a time without a zone as UTC.
func parseInstant(text string, layouts ...string) (time.Time, bool) {
	text = strings.ToUpper(strings.Replace(strings.TrimSpace(text), " ", "T", 1))
	for _, layout := range layouts {
		instant, err := time.Parse(layout, text)
		if err == nil {
			return instant, true
		}
	}
	return time.Time{}, false
}

// LacksZone reports whether a text is a date with a time of day, and no zone.
func LacksZone(text string) bool {
	_, lacks := parseInstant(text, zonelessLayouts...)
	return lacks
}

// ParseTime reads a timestamp: an integer in this precision, a date, or a date and time. These are in UTC
// unless they have a zone, so that a command means the same on every machine.
func (p Precision) ParseTime(text string) (int64, error) {
	integer, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err == nil {
		return integer, nil
	}
	instant, ok := parseInstant(text, slices.Concat(zonedLayouts, zonelessLayouts, []string{time.DateOnly})...)
	if !ok {
		return 0, fmt.Errorf("use a 64-bit integer in %s, or a time such as 2024-01-31T08:00:00+01:00; one without a zone is in UTC", p)
	}
	perSecond := 1000 * ticksPerMillisecond[p]
	nanos := int64(instant.Nanosecond())
	perTick := 1e9 / perSecond
	t := big.NewInt(instant.Unix())
	t.Mul(t, big.NewInt(perSecond)).Add(t, big.NewInt(nanos/perTick))
	if !t.IsInt64() || nanos%perTick != 0 {
		return 0, fmt.Errorf("a timestamp in %s cannot hold this time", p)
	}
	return t.Int64(), nil
}

// suggest returns the precision in which timestamp t falls between 1990 and 2100, if there is one.
func suggest(t int64) (Precision, bool) {
	for p := range ticksPerMillisecond {
		year := p.Time(t).Year()
		if 1990 <= year && year <= 2100 {
			return p, true
		}
	}
	return "", false
}

// Settings are a scheme as IoTDB's configuration states it: in milliseconds, whatever the precision.
type Settings struct {
	IntervalMS int64     `json:"interval_ms"`
	OriginMS   int64     `json:"origin_ms"`
	Precision  Precision `json:"precision"`
}

// Default is what IoTDB uses unless configured otherwise.
var Default = Settings{IntervalMS: 7 * day, Precision: Millisecond}

// Scheme scales the settings to the unit of the timestamps.
func (s Settings) Scheme() (Scheme, error) {
	scale := ticksPerMillisecond[s.Precision]
	switch {
	case scale == 0:
		return Scheme{}, fmt.Errorf("unknown precision %q", s.Precision)
	case s.IntervalMS <= 0:
		return Scheme{}, errors.New("the interval must be above zero")
	case s.IntervalMS > math.MaxInt64/scale:
		return Scheme{}, fmt.Errorf("an interval of %d ms does not fit 64 bits in %s", s.IntervalMS, s.Precision)
	case s.OriginMS > math.MaxInt64/scale || s.OriginMS < math.MinInt64/scale:
		return Scheme{}, fmt.Errorf("an origin of %d ms does not fit 64 bits in %s", s.OriginMS, s.Precision)
	}
	return Scheme{Interval: s.IntervalMS * scale, Origin: s.OriginMS * scale}, nil
}

func (s Settings) String() string {
	return fmt.Sprintf("interval %s, origin %d, precision %s", FormatInterval(s.IntervalMS), s.OriginMS, s.Precision)
}

const day = 24 * 60 * 60 * 1000

var (
	unitMilliseconds = map[string]int64{"w": 7 * day, "d": day, "h": 3600_000, "m": 60_000, "s": 1000, "ms": 1}
	// unitWords are the other names of the units. Each may also end in s.
	unitWords = map[string]string{
		"week": "w", "day": "d", "hour": "h", "hr": "h", "minute": "m", "min": "m", "second": "s", "sec": "s", "millisecond": "ms",
	}
	durationTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-zA-Z]+) ?`)
)

var errNotADuration = errors.New("use a duration in w, d, h, m, s or ms, such as 7d, or an integer in milliseconds")

// parseUnit returns the milliseconds in a unit of time.
func parseUnit(name string) (int64, error) {
	if name == "M" {
		return 0, errors.New("write m for minutes; months differ in length, so write days, such as 30d")
	}
	name = strings.ToLower(name)
	short, isWord := unitWords[strings.TrimSuffix(name, "s")]
	if isWord {
		name = short
	}
	if unitMilliseconds[name] == 0 {
		return 0, errNotADuration
	}
	return unitMilliseconds[name], nil
}

// ParseInterval reads a duration such as "90m", "1d12h" or "1 day", or a bare integer, as milliseconds.
func ParseInterval(text string) (int64, error) {
	text = strings.TrimSpace(text)
	total := new(big.Rat)
	if bare, ok := new(big.Int).SetString(text, 10); ok {
		total.SetInt(bare)
		text = ""
	}
	for text != "" {
		term := durationTerm.FindStringSubmatch(text)
		if term == nil {
			return 0, errNotADuration
		}
		unit, err := parseUnit(term[2])
		if err != nil {
			return 0, err
		}
		n, _ := new(big.Rat).SetString(term[1])
		total.Add(total, n.Mul(n, big.NewRat(unit, 1)))
		text = text[len(term[0]):]
	}
	if total.Sign() <= 0 || !total.IsInt() || !total.Num().IsInt64() {
		return 0, errors.New("it must be a whole number of milliseconds, above zero and within 64 bits")
	}
	return total.Num().Int64(), nil
}

// FormatInterval writes milliseconds in the largest unit up to days that divides them.
func FormatInterval(ms int64) string {
	for _, unit := range []string{"d", "h", "m", "s"} {
		size := unitMilliseconds[unit]
		if ms%size == 0 {
			return fmt.Sprintf("%d%s", ms/size, unit)
		}
	}
	return fmt.Sprintf("%dms", ms)
}

// Doubt returns a warning if the latest time of a file is a likely date only in another precision.
func (p Precision) Doubt(file string, latest int64) *fault.Error {
	likely, ok := suggest(latest)
	if !ok || likely == p {
		return nil
	}
	return fault.New(fault.Precision, file, "the time %d is %s in %s, but in the year %d in %s",
		latest, likely.Time(latest).Format(time.DateOnly), likely, p.Time(latest).Year(), p).Advise("try --precision %s", likely)
}
