package timetext

import (
	"encoding/binary"
	"math"
)

// The routines here take the two forms that nearly all files have. What they decline goes to parseGeneral.

// readPlainInteger takes up to 19 digits with no sign.
func readPlainInteger(text []byte) (t int64, ok bool) {
	if len(text) == 0 || len(text) > 19 {
		return 0, false
	}
	var value uint64
	for ; len(text) >= 8; text = text[8:] {
		eight, ok := eightDigits(binary.LittleEndian.Uint64(text))
		if !ok {
			return 0, false
		}
		value = value*1e8 + eight
	}
	for _, b := range text {
		if !isDigit(b) {
			return 0, false
		}
		value = value*10 + uint64(b-'0')
	}
	return int64(value), value <= math.MaxInt64
}

// eightDigits converts eight characters, of which the first is in the lowest byte.
func eightDigits(word uint64) (value uint64, ok bool) {
	const ones = 0x0101010101010101
	digits := word ^ ones*'0'
	// Adding 0x76 sets the top bit of a byte above 9.
	ok = (digits|(digits+ones*0x76))&(ones*0x80) == 0
	pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return (fours*10000 + fours>>32) & 0xffffffff, ok
}

// readCommonISO takes 2024-01-31T08:00:00, also with a space for the T, a fraction, and Z or an offset like +08:00.
func (d *dateTime) readCommonISO(text []byte) bool {
	const length = len("2024-01-31T08:00:00")
	if len(text) < length || text[4] != '-' || text[7] != '-' || text[13] != ':' || text[16] != ':' {
		return false
	}
	if text[10] != 'T' && text[10] != ' ' {
		return false
	}
	century, year := twoDigits(text[0:]), twoDigits(text[2:])
	d.year, d.month, d.day = century*100+year, twoDigits(text[5:]), twoDigits(text[8:])
	d.hour, d.minute, d.second = twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:])
	if century|year|d.month|d.day|d.hour|d.minute|d.second < 0 {
		return false
	}

	rest := text[length:]
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		end := 1 + countDigits(rest[1:])
		d.fraction, rest = rest[1:end], rest[end:]
	}
	d.hasOffset = len(rest) > 0
	if len(rest) == 0 || string(rest) == "Z" {
		return true
	}
	if len(rest) != len("+08:00") || rest[3] != ':' {
		return false
	}
	hours, minutes := twoDigits(rest[1:]), twoDigits(rest[4:])
	d.offset = int64(hours*3600 + minutes*60)
	isReal := hours|minutes >= 0 && minutes < 60 && d.offset <= maxOffset
	if rest[0] == '-' {
		d.offset = -d.offset
		return isReal
	}
	return isReal && rest[0] == '+'
}

// twoDigits returns -1 for anything else.
func twoDigits(text []byte) int {
	tens, units := text[0]-'0', text[1]-'0'
	if tens > 9 || units > 9 {
		return -1
	}
	return int(tens)*10 + int(units)
}
