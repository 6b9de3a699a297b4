package timetext

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // for Windows, and for containers that have no zone files

	"tsload/internal/fault"
)

// A zone finds the offset of a time on its clocks. Such a wall time is in seconds since 1970-01-01 00:00.
type zone struct {
	name string
	// location is nil if the offset is fixed.
	location *time.Location
	fixed    int64
	// days is a cache, indexed by the low bits of the day. It holds years, since rows may come in any order.
	days *[cachedDays]zoneDay
}

const cachedDays = 2048

// A zoneDay is a day on the zone's clocks. It is steady if no change of clocks is near it.
type zoneDay struct {
	day           int64
	offset        int32
	known, steady bool
}

const zoneAdvice = "use UTC, an offset such as +08:00, a name such as Asia/Shanghai or America/Chicago, or local"

// zoneAbbreviation includes EST and CET. They are IANA names too, but people who write them disagree about summer.
var zoneAbbreviation = regexp.MustCompile(`^(?i)[a-z]{1,3}t$`)

func loadZone(name string) (*zone, error) {
	var d dateTime
	c := cursor{rest: []byte(name)}
	if c.offset(&d) && c.atEnd() {
		return &zone{name: name, fixed: d.offset}, nil
	}
	if zoneAbbreviation.MatchString(name) {
		return nil, fault.New(fault.BadUsage, "", "--timezone: %s is ambiguous, for an abbreviation can mean several offsets", name).Advise(zoneAdvice)
	}
	for _, spelling := range spellings(name) {
		if location, err := time.LoadLocation(spelling); err == nil {
			return &zone{name: spelling, location: location}, nil
		}
	}
	return nil, fault.New(fault.BadUsage, "", "--timezone: unknown zone %q", name).Advise(zoneAdvice)
}

var (
	firstLetter = regexp.MustCompile(`(^|[/_-])[a-z]`)
	acronym     = regexp.MustCompile(`\b(Us|Utc|Gmt)\b`)
)

// spellings guesses the letter case of an IANA name, since package time cannot list them. It turns local into Local.
func spellings(name string) []string {
	capitalized := firstLetter.ReplaceAllStringFunc(strings.ToLower(name), strings.ToUpper)
	return []string{name, acronym.ReplaceAllStringFunc(capitalized, strings.ToUpper), strings.ToUpper(name)}
}

func (z *zone) clone() *zone { return &zone{name: z.name, location: z.location, fixed: z.fixed} }

// localOffset returns the offset of a wall time in the parser's zone.
func (p *Parser) localOffset(wall int64) (int64, error) {
	z := p.zone
	switch {
	case z == nil:
		return 0, noZone()
	case z.location == nil:
		return z.fixed, nil
	}
	if day := z.dayOf(wall); day.steady {
		return int64(day.offset), nil
	}
	return z.onlyOffset(wall)
}

// No zone has changed its clocks twice within maxOffset, so offsets sampled that far apart miss no change.
const sampleStep = maxOffset

func (z *zone) dayOf(wall int64) zoneDay {
	if z.days == nil {
		z.days = new([cachedDays]zoneDay)
	}
	day := floorDiv(wall, secondsPerDay)
	cached := &z.days[day&(cachedDays-1)]
	if cached.known && cached.day == day {
		return *cached
	}
	first, last := day*secondsPerDay-maxOffset, (day+1)*secondsPerDay+maxOffset
	offset := z.offsetAt(last)
	*cached = zoneDay{day: day, offset: int32(offset), known: true, steady: true}
	for instant := first; instant < last; instant += sampleStep {
		cached.steady = cached.steady && z.offsetAt(instant) == offset
	}
	return *cached
}

// onlyOffset tries each offset that is in force near a wall time. One fits if it is in force at the instant it gives.
func (z *zone) onlyOffset(wall int64) (offset int64, err error) {
	found := false
	for instant := wall - maxOffset; instant <= wall+maxOffset; instant += sampleStep {
		candidate := z.offsetAt(instant)
		if z.offsetAt(wall-candidate) != candidate {
			continue
		}
		if found && candidate != offset {
			return 0, newError(fmt.Sprintf("happened twice in %s, when the clocks went back", z.name),
				fmt.Sprintf("write it with its offset, %s or %s; if the source's clock never changes, give its offset as --timezone",
					formatOffset(offset), formatOffset(candidate)))
		}
		offset, found = candidate, true
	}
	if !found {
		return 0, newError(fmt.Sprintf("never happened in %s, for the clocks went forward", z.name),
			fmt.Sprintf("if the source's clock never changes, give its offset, as in --timezone %s", formatOffset(z.offsetAt(wall-maxOffset))))
	}
	return offset, nil
}

func (z *zone) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}

func formatOffset(offset int64) string {
	withSeconds := time.Unix(0, 0).In(time.FixedZone("", int(offset))).Format("-07:00:00")
	return strings.TrimSuffix(withSeconds, ":00")
}
