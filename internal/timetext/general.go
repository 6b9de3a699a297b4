package timetext

// dateAndTime reads the whole text, in any form that leaves no doubt about which number is the day.
// Unlike the methods for single pieces, those here may leave the cursor anywhere when they fail.
func (c *cursor) dateAndTime(d *dateTime) bool {
	if countDigits(c.rest) == 0 && c.weekdayName(d) {
		c.literal(",")
		c.spaces()
	}
	isSeparated, ok := c.date(d)
	if !ok || c.atEnd() {
		return ok
	}
	if !c.timeSeparator() && !isSeparated {
		return false
	}
	if !c.timeOfDay(d) {
		return false
	}
	c.spaces()
	hasOffset := c.offset(d)
	if !hasOffset || c.spaces() {
		c.abbreviation(d)
	}
	if hasOffset {
		c.bracketedZone()
	}
	return c.atEnd()
}

// date also reports whether the time may follow with nothing between.
func (c *cursor) date(d *dateTime) (isSeparated, ok bool) {
	start := *c
	switch countDigits(c.rest) {
	case 0: // Jan 31, 2024
		return false, c.monthName(d) && c.gap() && c.number(&d.day, 1, 2) && c.gap() && c.number(&d.year, 4, 4)
	case 1, 2: // 31-Jan-2024
		return false, c.number(&d.day, 1, 2) && c.gap() && c.monthName(d) && c.gap() && c.number(&d.year, 4, 4)
	case 8: // 20240131
		return false, c.number(&d.year, 4, 4) && c.number(&d.month, 2, 2) && c.number(&d.day, 2, 2)
	}
	if c.numericDate(d) {
		return false, true
	}
	*c = start
	if !c.number(&d.year, 4, 4) {
		return false, false
	}
	if c.literal("年") {
		return true, c.number(&d.month, 1, 2) && c.literal("月") && c.number(&d.day, 1, 2) && c.literal("日")
	}
	return false, c.gap() && c.monthName(d) && c.gap() && c.number(&d.day, 1, 2) // 2024-Jan-31
}

// numericDate reads 2024-01-31, 2024/1/31 or 2024.01.31.
func (c *cursor) numericDate(d *dateTime) bool {
	if !c.number(&d.year, 4, 4) {
		return false
	}
	separator := c.oneOf("-/.")
	return separator != 0 && c.number(&d.month, 1, 2) && c.oneOf("-/.") == separator && c.number(&d.day, 1, 2)
}

// gap reads what parts a month's name from the day and the year.
func (c *cursor) gap() bool {
	hasMark := c.oneOf("-/.,") != 0
	return c.spaces() || hasMark
}

func (c *cursor) timeSeparator() bool {
	if c.literal("T") {
		return true
	}
	c.literal(",")
	return c.spaces()
}

func (c *cursor) timeOfDay(d *dateTime) bool {
	hasMeridiem := c.meridiem(d) // in Chinese it comes first
	c.spaces()
	var hasMinute bool
	switch countDigits(c.rest) {
	case 4, 6: // 080000
		hasMinute = c.number(&d.hour, 2, 2) && c.number(&d.minute, 2, 2)
		if c.number(&d.second, 2, 2) {
			c.fraction(d)
		}
	case 1, 2:
		c.number(&d.hour, 1, 2)
		hasMinute = c.colonPart(&d.minute)
		if hasMinute && c.colonPart(&d.second) {
			c.fraction(d)
		}
	default:
		return false
	}
	c.spaces()
	hasMeridiem = hasMeridiem || c.meridiem(d)
	// An hour alone might be a time that was cut short.
	return hasMinute || hasMeridiem
}

func (c *cursor) colonPart(value *int) bool {
	return len(c.rest) > 0 && c.rest[0] == ':' && c.laterPart(value)
}
