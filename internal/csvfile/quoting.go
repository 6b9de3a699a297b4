package csvfile

import "tsload/internal/fault"

const quoteAdvice = `put the whole cell in quotes, and write a quote inside it as ""`

// scanCellWithQuote adds the Standard cell that begins at start and has its first quote at opening.
// It returns the place of the delimiter or line end after it.
func (s *Scanner) scanCellWithQuote(start, opening int) (end int) {
	text := s.text
	if len(s.trimLeft(text[start:opening])) > 0 {
		end = s.cellEnd(opening)
		s.Cells = append(s.Cells, Cell{Text: text[start:end]})
		return end
	}

	openingLine := s.nextLine
	closing, hasDoubled := closingQuote(text, opening)
	content := text[opening+1 : closing]
	if s.lineEnds.next(text, opening) < closing {
		s.nextLine += countLines(content)
	}
	if hasDoubled {
		content = undoubleQuotes(content)
	}
	s.Cells = append(s.Cells, Cell{Text: content, Quoted: true})
	if closing == len(text) {
		s.report(openingLine, "a quote opens here and is never closed", quoteAdvice)
		return closing
	}

	end = s.cellEnd(closing + 1)
	after := text[closing+1 : end]
	if len(s.trimLeft(after)) > 0 {
		s.report(openingLine, "a quote opens here, and text follows the quote that closes it", quoteAdvice)
	} else if start < opening || len(after) > 0 {
		s.padded = append(s.padded, len(s.Cells)-1)
	}
	return end
}

func (s *Scanner) cellEnd(from int) int {
	for from < len(s.text) && !s.endsCell(s.text[from]) {
		from++
	}
	return from
}

// undoubleQuotes works in place, on text whose quotes all come in pairs.
func undoubleQuotes(text []byte) []byte {
	kept := text[:0]
	for i := 0; i < len(text); i++ {
		kept = append(kept, text[i])
		if text[i] == '"' {
			i++
		}
	}
	return kept
}

// unescaped has the byte that a backslash and the index stand for. The delimiter and line ends are apart.
var unescaped = [256]byte{'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'f': '\f', '\\': '\\', '`': '`', '\t': '\t', '\b': '\b', '\f': '\f'}

// scanCellWithEscapes adds the Backslash cell that begins at start, and returns the place of the delimiter or line
// end after it.
func (s *Scanner) scanCellWithEscapes(start int) (end int) {
	text := s.text
	content := text[start:start] // never overtakes end
	for end = start; end < len(text) && !s.endsCell(text[end]); {
		switch {
		case text[end] != '\\':
			content = append(content, text[end])
			end++
		case end+1 == len(text):
			s.report(s.nextLine, "the file ends with a backslash that escapes nothing", `write a backslash as \\, and check that the file is complete`)
			end++
		case isLineEnd(text[end+1]):
			next := afterLineEnd(text, end+1)
			content = append(content, text[end+1:next]...)
			s.nextLine++
			end = next
		case text[end+1] == s.delimiter:
			content = append(content, s.delimiter)
			end += 2
		case unescaped[text[end+1]] != 0:
			content = append(content, unescaped[text[end+1]])
			end += 2
		default:
			content = append(content, '\\')
			end++
		}
	}
	s.addUnwrapped(content)
	return end
}

// addUnwrapped adds a cell, without the pair of quotes that it may be wrapped in.
func (s *Scanner) addUnwrapped(content []byte) {
	trimmed := s.trimRight(s.trimLeft(content))
	last := len(trimmed) - 1
	if last < 1 || trimmed[0] != '"' || trimmed[last] != '"' {
		s.Cells = append(s.Cells, Cell{Text: content})
		return
	}
	if len(trimmed) < len(content) {
		s.padded = append(s.padded, len(s.Cells))
	}
	s.Cells = append(s.Cells, Cell{Text: trimmed[1:last], Quoted: true})
}

func (s *Scanner) report(line int64, message, advice string) {
	if s.Problem == nil {
		s.Problem = fault.New(fault.BadRows, s.path, "%s", message).OnLine(line).Advise("%s", advice)
	}
}
