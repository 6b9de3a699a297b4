package backfill

import (
	"bytes"

	"tsload/internal/csvfile"
)

// looks is a set of the things that cells look like.
type looks uint16

const (
	looksBoolean looks = 1 << iota
	// An integer is held by INT64 and by DOUBLE, and a wide one only by INT64.
	looksInteger
	looksWideInteger
	// A real is held by DOUBLE, and has no decimal mark: 1e5, NaN.
	looksReal
	// These are held by DOUBLE if their mark is the file's. That of a doubtful one may as well separate thousands: 1,234.
	looksPoint
	looksComma
	looksDoubtfulPoint
	looksDoubtfulComma
	// looksGrouped is for thousands that are plainly separated: 1,234.5 or 1 234.
	looksGrouped
	looksText
	// looksTooExact is a number that no type holds.
	looksTooExact
	// These are nulls in a column of numbers, and text in a column of text.
	looksBlank
	looksNullWord

	// These come beside one of the others.
	looksPadded
	looksUnquoted

	anyPoint  = looksPoint | looksDoubtfulPoint
	anyComma  = looksComma | looksDoubtfulComma
	anyNumber = looksInteger | looksWideInteger | looksReal | anyPoint | anyComma | looksGrouped | looksTooExact
)

func (l looks) has(any looks) bool { return l&any != 0 }

// evidence is what a column's cells look like.
type evidence struct {
	looks          looks
	numbers, texts int64
	// odd is the first cell that is text or is too exact, and doubtful the first whose mark is in doubt.
	odd, doubtful example
}

// An example is a cell for a message. Its place is 0 if there is none.
type example struct {
	text  string
	place int64
}

func (e *example) keep(text []byte, place int64) {
	if e.place == 0 {
		*e = example{quoteCell(text), place}
	}
}

// addCells takes some cells of a row. It is add for each, with shortcuts for the usual ones.
func addCells(all []evidence, r *row, positions []int, d *dialect) {
	hasNulls := len(d.nulls) > 0
	for _, i := range positions {
		c, e := &r.cells[i], &all[i]
		switch {
		case isEmpty(c):
		case len(c.Text) == 0 || hasNulls:
			e.add(c, d, r.place)
		case !c.Quoted && isDigit(c.Text[len(c.Text)-1]):
			found := looksOfWordNumber(c.Text)
			if found == 0 {
				e.add(c, d, r.place)
				continue
			}
			e.looks |= found | looksUnquoted
			e.numbers++
		case !c.Quoted && (string(c.Text) == "true" || string(c.Text) == "false"):
			e.looks |= looksBoolean | looksUnquoted
		case e.looks.has(looksText) && startsOnlyText(c.Text[0]) && (c.Quoted || e.looks.has(looksUnquoted)):
			e.texts++
		default:
			e.add(c, d, r.place)
		}
	}
}

// add takes a cell that is not empty.
func (e *evidence) add(c *csvfile.Cell, d *dialect, place int64) {
	text := c.Text
	found, isShort := looksOfShortNumber(text)
	if !isShort || len(d.nulls) > 0 {
		text = bytes.TrimSpace(text)
		if d.isNull(text) {
			return
		}
		found = looksOf(text)
	}
	switch {
	case found.has(looksText | looksTooExact):
		e.texts++
		e.odd.keep(text, place)
	case found.has(looksDoubtfulComma | looksGrouped):
		e.numbers++
		e.doubtful.keep(text, place)
	case found.has(anyNumber):
		e.numbers++
	}
	if !c.Quoted {
		found |= looksUnquoted
	}
	if !c.Quoted && len(text) < len(c.Text) {
		found |= looksPadded
	}
	if !c.Quoted && len(text) == 0 {
		found = looksPadded
	}
	e.looks |= found
}

// join takes in the evidence of later rows.
func (e *evidence) join(later *evidence) {
	e.looks |= later.looks
	e.numbers += later.numbers
	e.texts += later.texts
	if e.odd.place == 0 {
		e.odd = later.odd
	}
	if e.doubtful.place == 0 {
		e.doubtful = later.doubtful
	}
}

// looksOfShortNumber is looksOf for the usual cell. It returns false where only that can tell.
func looksOfShortNumber(text []byte) (looks, bool) {
	var n shortNumber
	if len(text) == 0 || !n.read(text) {
		return 0, false
	}
	startsWithZero := text[0] == '0' || n.negative && text[1] == '0'
	if startsWithZero && (n.whole > 1 || n.negative && n.mark == 0) {
		return 0, false
	}
	if n.digits >= 1e15 {
		_, isHeld := n.double()
		if !isHeld || n.mark == 0 {
			return 0, false
		}
	}
	if n.mark == 0 {
		return looksInteger, true
	}
	return looksOfMark(n.mark, n.whole <= 3 && n.decimals == 3 && !startsWithZero), true
}

func looksOfMark(mark byte, isDoubtful bool) looks {
	switch {
	case mark == '.' && isDoubtful:
		return looksDoubtfulPoint
	case mark == '.':
		return looksPoint
	case isDoubtful:
		return looksDoubtfulComma
	default:
		return looksComma
	}
}

// looksOf takes text with no spaces around it.
func looksOf(text []byte) looks {
	_, unsigned := cutSign(text)
	switch {
	case len(text) == 0:
		return looksBlank
	case len(unsigned) == 0 || !isDigit(unsigned[0]) && unsigned[0] != '.' && unsigned[0] != ',':
		return looksOfLetters(text)
	case len(unsigned) > 1 && unsigned[0] == '0' && isDigit(unsigned[1]):
		return looksText // 007 is a name, and as a number would lose its zeros
	}
	var buffer [32]byte
	for _, mark := range []byte{'.', ','} {
		n, isNumeral := readNumeral(buffer[:], text, mark)
		if isNumeral {
			return looksOfNumeral(n, text, mark)
		}
	}
	withPoint, withComma := ungroup(text, '.') != nil, ungroup(text, ',') != nil
	switch {
	case withPoint && withComma:
		return looksGrouped
	case withPoint:
		return looksGrouped | looksPoint
	case withComma:
		return looksGrouped | looksComma
	}
	return looksText
}

// startsOnlyText reports whether a byte is a letter that does not start true, false, null, NaN or Infinity.
func startsOnlyText(b byte) bool {
	lower := b | 0x20
	return 'a' <= lower && lower <= 'z' && lower != 't' && lower != 'f' && lower != 'n' && lower != 'i'
}

func looksOfLetters(text []byte) looks {
	_, isSpecial := readSpecialFloat(text, 64)
	switch {
	case isSpecial:
		return looksReal
	case isNullWord(text):
		return looksNullWord
	case isWord(text, "true") || isWord(text, "false"):
		return looksBoolean
	}
	return looksText
}

func looksOfNumeral(n numeral, text []byte, mark byte) looks {
	x, floatErr := n.float(64)
	value, integerErr := n.integer()
	isNegativeZero := n.negative && len(n.digits) == 0
	switch {
	case n.isInteger && integerErr == nil && !isNegativeZero:
		if x < 1<<63 && floatErr == nil && int64(x) == value {
			return looksInteger
		}
		return looksWideInteger
	case floatErr != nil || n.isInteger && !isNegativeZero:
		return looksTooExact
	case bytes.IndexByte(text, mark) < 0:
		return looksReal
	}
	otherMark := '.' + ',' - mark
	return looksOfMark(mark, ungroup(text, otherMark) != nil)
}
