package csvfile

import (
	"math/bits"
	"slices"

	"tsload/internal/fault"
)

// A Cell is a view of its block's text. One that is not Quoted keeps the spaces around it.
type Cell struct {
	Text   []byte
	Quoted bool
}

// A Scanner splits the rows of a block into cells. The zero value is ready for Reset.
type Scanner struct {
	// Cells is overwritten by Next, but the text of a cell is valid until its block is released.
	Cells []Cell
	// Line is where the row starts.
	Line int64
	// Problem is the first thing wrong with the row. If it is set, Cells is not to be trusted.
	Problem *fault.Error

	syntax
	path     string
	text     []byte
	at       int   // the start of the next row
	nextLine int64 // the line that scanning has reached

	lineEnds            lineEndFinder
	quotes, backslashes finder
	// padded has the indexes of the cells that had spaces outside their quotes.
	padded []int
}

// Reset starts on a block of f. Scanning removes escapes from the block's text in place, so it can be done only once.
func (s *Scanner) Reset(f *File, b *Block) { s.reset(f.path, f.syntax, b.Text, b.Line) }

func (s *Scanner) reset(path string, syntax syntax, text []byte, line int64) {
	*s = Scanner{
		Cells: s.Cells[:0], padded: s.padded[:0],
		syntax: syntax, path: path, text: text, nextLine: line,
		lineEnds: newLineEndFinder(), quotes: newFinder('"'), backslashes: findsNothing,
	}
	switch syntax.quoting {
	case Backslash:
		s.backslashes = newFinder('\\')
	case Lines:
		s.quotes = findsNothing
		s.delimiter = '\n' // which no line holds
	}
}

// Next moves to the next row, or returns false at the end of the block. It skips rows that have only spaces and
// delimiters. It goes on after a row with a Problem.
func (s *Scanner) Next() bool {
	for s.at < len(s.text) {
		if !s.scanUsualRow() {
			s.scanRow()
		}
		if s.Problem != nil || !s.isBlankRow() {
			return true
		}
	}
	// An idle scanner must not keep a released block in memory.
	clear(s.Cells[:cap(s.Cells)])
	s.Cells, s.text, s.Problem = s.Cells[:0], nil, nil
	return false
}

// scanUsualRow is scanRow for one line in which quotes are only right around cells. It returns false for any other row.
func (s *Scanner) scanUsualRow() bool {
	if s.quoting != Standard {
		return false
	}
	text, start := s.text, s.at
	s.Cells = s.Cells[:0]
	isQuoted := false
	for window := start; window < len(text) && len(s.Cells) < MaxColumns-windowSize; window += windowSize {
		delimiters, quotes, lineEnds := bitmapsOf(text[window:], s.delimiter)
		for stops := quotes | lineEnds; ; stops &= stops - 1 {
			if !isQuoted {
				afterStart, beforeStop := ^uint64(0)<<max(start-window, 0), stops&-stops-1
				start = s.addCells(start, window, delimiters&afterStart&beforeStop)
			}
			if stops == 0 {
				break
			}
			at := window + bits.TrailingZeros64(stops)
			isQuote := quotes&stops&-stops != 0
			switch {
			case isQuote && at == start:
				isQuoted = true
			case isQuote && isQuoted && at+1 < len(text) && s.endsCell(text[at+1]):
				s.Cells = append(s.Cells, Cell{Text: text[start+1 : at], Quoted: true})
				if text[at+1] != s.delimiter {
					return s.endUsualRow(at + 1)
				}
				start, isQuoted = at+2, false
			case isQuote || isQuoted:
				return false
			default:
				s.Cells = append(s.Cells, Cell{Text: text[start:at]})
				return s.endUsualRow(at)
			}
		}
	}
	return false
}

func (s *Scanner) endUsualRow(lineEnd int) bool {
	s.padded, s.Problem = s.padded[:0], nil
	s.Line, s.at = s.nextLine, afterLineEnd(s.text, lineEnd)
	s.nextLine++
	return true
}

// addCells adds those that end at some delimiters of a window, and returns the start of the next cell.
func (s *Scanner) addCells(start, window int, delimiters uint64) int {
	text, had, n := s.text, len(s.Cells), bits.OnesCount64(delimiters)
	s.Cells = slices.Grow(s.Cells, n)[:had+n]
	added := s.Cells[had:]
	for i := range added {
		end := window + bits.TrailingZeros64(delimiters)
		added[i] = Cell{Text: text[start:end]}
		start = end + 1
		delimiters &= delimiters - 1
	}
	return start
}

// scanRow alternates between runs of plain cells, which are split in bulk, and cells with a quote or a backslash.
func (s *Scanner) scanRow() {
	s.Cells, s.padded, s.Problem = s.Cells[:0], s.padded[:0], nil
	s.Line = s.nextLine
	text, start := s.text, s.at
	for {
		lineEnd := s.lineEnds.next(text, start)
		end := min(lineEnd, s.quotes.next(text, start), s.backslashes.next(text, start))
		if start < end {
			start = s.splitPlainCells(start, end)
		}
		switch {
		case end == lineEnd:
			s.Cells = append(s.Cells, Cell{Text: text[start:end]})
		case s.quoting == Standard:
			end = s.scanCellWithQuote(start, end)
		default:
			end = s.scanCellWithEscapes(start)
		}
		if len(s.Cells) > MaxColumns {
			s.dropExtraCells()
		}
		if end == len(text) || isLineEnd(text[end]) {
			s.at = afterLineEnd(text, end)
			s.nextLine++
			return
		}
		start = end + 1
	}
}

// splitPlainCells adds the cells whose delimiters lie between start and end, and returns the start of the next cell.
func (s *Scanner) splitPlainCells(start, end int) int {
	for window := start; window < end; window += windowSize {
		delimiters, _, _ := bitmapsOf(s.text[window:], s.delimiter)
		start = s.addCells(start, window, delimiters&(1<<(end-window)-1))
		s.Cells = s.Cells[:min(len(s.Cells), MaxColumns+1)]
	}
	return start
}

func (s *Scanner) dropExtraCells() {
	s.Cells = s.Cells[:MaxColumns]
	s.padded = s.padded[:0]
	if s.Problem == nil {
		s.Problem = fault.New(fault.Limit, s.path, "the row has more than the limit of %d columns", MaxColumns).OnLine(s.Line).
			Advise("check that the file has a row on each line, or spread its columns over several files")
	}
}

func (s *Scanner) isBlankRow() bool {
	for _, cell := range s.Cells {
		if cell.Quoted || len(s.trimLeft(cell.Text)) > 0 {
			return false
		}
	}
	return true
}
