package timetext

import (
	"bytes"
	"fmt"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// A meridiem is the AM or PM of a time, or neither.
type meridiem uint8

const (
	am meridiem = iota + 1
	pm
)

// A dateTime has the parts of a time as they were written. They have not been checked.
type dateTime struct {
	year, month, day     int
	hour, minute, second int
	fraction             []byte // the digits after the decimal point
	meridiem             meridiem
	weekday              int // from 1 for Sunday, or 0 if none was written

	hasOffset bool
	offset    int64 // seconds ahead of UTC
	// abbreviation is a name such as CST. It is harmless next to an offset, and refused without one.
	abbreviation []byte
}

// timestamp checks the parts, and joins them.
func (p *Parser) timestamp(d *dateTime) (int64, error) {
	wall, err := d.wallSeconds()
	if err != nil {
		return 0, err
	}
	ticks, err := p.ticks(d.fraction)
	if err != nil {
		return 0, err
	}
	if d.hasOffset {
		return p.join(wall-d.offset, ticks)
	}
	if d.abbreviation != nil {
		return 0, abbreviatedZone(d.abbreviation)
	}
	offset, err := p.localOffset(wall)
	if err != nil {
		return 0, err
	}
	return p.join(wall-offset, ticks)
}

// ticks converts the digits of a fraction of a second.
func (p *Parser) ticks(fraction []byte) (ticks int64, err error) {
	if len(fraction) > p.scale.digits {
		if needed := len(bytes.TrimRight(fraction, "0")); needed > p.scale.digits {
			return 0, tooFine(p.unit, needed)
		}
	}
	for i := range p.scale.digits {
		ticks *= 10
		if i < len(fraction) {
			ticks += int64(fraction[i] - '0')
		}
	}
	return ticks, nil
}

// wallSeconds counts from 1970-01-01 00:00 on the same clock, as if that never changed.
func (d *dateTime) wallSeconds() (int64, error) {
	if !d.isRealDay() {
		return 0, newError("has a day that does not exist", "correct it, or give the order of day and month with --time-format")
	}
	days := daysSinceEpoch(d.year, d.month, d.day)
	if d.weekday != 0 {
		weekday := time.Unix(days*secondsPerDay, 0).UTC().Weekday()
		if int(weekday)+1 != d.weekday {
			return 0, newError(fmt.Sprintf("has the wrong weekday, for that date is a %v", weekday), "correct it, or check --time-format")
		}
	}
	hour, isRealHour := d.hourOfDay()
	if d.second == 60 {
		return 0, newError("has second 60, and a timestamp cannot hold a leap second", "move the row to another time, or remove it")
	}
	if !isRealHour || d.minute > 59 || d.second > 59 {
		return 0, newError("has a time of day that does not exist", "correct it, or check --time-format")
	}
	return days*secondsPerDay + int64(hour*3600+d.minute*60+d.second), nil
}

func (d *dateTime) hourOfDay() (hour int, ok bool) {
	switch {
	case d.meridiem == am:
		return d.hour % 12, d.hour <= 12
	case d.meridiem == pm:
		return d.hour%12 + 12, 1 <= d.hour && d.hour <= 12
	case d.hour == 24: // ISO 8601 lets a day end at 24:00
		return 24, d.minute == 0 && d.second == 0 && isZeros(d.fraction)
	default:
		return d.hour, d.hour < 24
	}
}

func isZeros(digits []byte) bool { return len(bytes.TrimRight(digits, "0")) == 0 }

// daysBefore has the days of a common year that precede each month, and the next January.
var daysBefore = [...]int{1: 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func isLeapYear(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

func (d *dateTime) isRealDay() bool {
	if d.month < 1 || d.month > 12 || d.day < 1 {
		return false
	}
	if d.month == 2 && d.day == 29 {
		return isLeapYear(d.year)
	}
	return d.day <= daysBefore[d.month+1]-daysBefore[d.month]
}

// daysSinceEpoch is several times as fast as time.Date. The year is from 0 to 9999.
func daysSinceEpoch(year, month, day int) int64 {
	// The calendar repeats after 400 years. Starting that much earlier keeps the divisions from seeing a negative year.
	const cycle, daysFromStartToEpoch = 400, 865_625
	lastFebruary := uint32(year + cycle)
	if month <= 2 {
		lastFebruary--
	}
	leapDays := int(lastFebruary/4 - lastFebruary/100 + lastFebruary/400)
	return int64(365*(year+cycle) + leapDays + daysBefore[month] + day - daysFromStartToEpoch)
}
