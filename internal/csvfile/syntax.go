package csvfile

import "bytes"

// A syntax knows where rows end without splitting them into cells. It must agree with Scanner exactly.
type syntax struct {
	quoting   Quoting
	delimiter byte
}

// wholeRows returns the length of the rows that have their line end in text, which starts at the start of a row
// and does not stop inside a CRLF. If there is none as text stops inside a quoted cell, openQuote is where that began.
func (s syntax) wholeRows(text []byte) (length, openQuote int) {
	switch s.quoting {
	case Standard:
		length = wholeLines(text)
		if length > 0 && s.hasOnlyWholeQuotedCells(text[:length]) {
			return length, -1
		}
		return s.wholeRowsWithQuotes(text)
	case Backslash:
		return wholeRowsWithEscapes(text), -1
	default:
		return wholeLines(text), -1
	}
}

// hasOnlyWholeQuotedCells is the shortcut for text whose quotes come in pairs, each of which starts a cell or follows a pair.
func (s syntax) hasOnlyWholeQuotedCells(text []byte) bool {
	// inside is all ones while a pair is open. boundBefore says that the byte before the window lets one start.
	inside, boundBefore := uint64(0), uint64(1)
	for window := max(indexFrom(text, 0, '"')-1, 0); window < len(text); window += windowSize {
		delimiters, quotes, lineEnds := bitmapsOf(text[window:], s.delimiter)
		// Each bit becomes the parity of the quotes up to it, which is 1 at one that opens.
		parity := quotes
		parity ^= parity << 1
		parity ^= parity << 2
		parity ^= parity << 4
		parity ^= parity << 8
		parity ^= parity << 16
		parity ^= parity << 32
		parity ^= inside
		bounds := delimiters | quotes | lineEnds
		if quotes&parity&^(bounds<<1|boundBefore) != 0 {
			return false
		}
		inside, boundBefore = uint64(int64(parity)>>63), bounds>>63
	}
	return inside == 0
}

// wholeRowsWithQuotes goes from quote to quote, and remembers the last stretch outside them that has a line end.
func (s syntax) wholeRowsWithQuotes(text []byte) (length, openQuote int) {
	lineEnds := newLineEndFinder()
	from, until := 0, 0
	for at := 0; ; {
		opening := s.nextOpeningQuote(text, at)
		if lineEnds.next(text, at) < opening {
			from, until = at, opening
		}
		if opening == len(text) {
			return from + wholeLines(text[from:until]), -1
		}
		closing, _ := closingQuote(text, opening)
		if closing == len(text) {
			return from + wholeLines(text[from:until]), opening
		}
		at = closing + 1
	}
}

// nextOpeningQuote passes over quotes in the middle of a cell. It returns len(text) if there is no other.
func (s syntax) nextOpeningQuote(text []byte, from int) int {
	for {
		quote := indexFrom(text, from, '"')
		if quote == len(text) {
			return quote
		}
		cell := len(s.trimRight(text[:quote]))
		if cell == 0 || s.endsCell(text[cell-1]) {
			return quote
		}
		from = quote + 1
	}
}

// closingQuote returns len(text) if the cell is never closed. It also reports whether the cell has doubled quotes.
func closingQuote(text []byte, opening int) (closing int, hasDoubled bool) {
	for from := opening + 1; ; from = closing + 2 {
		closing = indexFrom(text, from, '"')
		if closing+1 >= len(text) || text[closing+1] != '"' {
			return closing, hasDoubled
		}
		hasDoubled = true
	}
}

// wholeRowsWithEscapes looks back for a line end that follows an even number of backslashes.
func wholeRowsWithEscapes(text []byte) int {
	for {
		length := wholeLines(text)
		if length == 0 {
			return 0
		}
		lineEnd := length - 1
		if bytes.HasSuffix(text[:length], crlf) {
			lineEnd--
		}
		text = bytes.TrimRight(text[:lineEnd], `\`)
		backslashes := lineEnd - len(text)
		if backslashes%2 == 0 {
			return length
		}
	}
}

func (s syntax) endsCell(b byte) bool { return b == s.delimiter || isLineEnd(b) }

func (s syntax) isPadding(b byte) bool { return (b == ' ' || b == '\t') && b != s.delimiter }

func (s syntax) trimLeft(text []byte) []byte {
	for len(text) > 0 && s.isPadding(text[0]) {
		text = text[1:]
	}
	return text
}

func (s syntax) trimRight(text []byte) []byte {
	for len(text) > 0 && s.isPadding(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
