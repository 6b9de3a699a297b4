package csvfile

import (
	"slices"
	"strings"
)

// A row is what a scanner gives, in a form that can be compared.
type row struct {
	Line  int64
	Cells []string // a quoted cell is between « and »
	// ProblemLine is 0 for a sound row.
	ProblemLine int64
}

func quoted(text string) string { return "«" + text + "»" }

// A plainScanner takes a whole text byte by byte. It shares no code with Scanner, and knows nothing of blocks.
type plainScanner struct {
	rest      string
	delimiter string
	padding   string
	line      int64
	row       row
}

func plainRows(text string, quoting Quoting, delimiter byte, line int64) (rows []row) {
	s := plainScanner{rest: strings.TrimRight(text, "\x1a"), delimiter: string(delimiter), line: line}
	if quoting == Lines {
		s.delimiter = "\n"
	}
	s.padding = strings.ReplaceAll(" \t", s.delimiter, "")
	cell := map[Quoting]func() string{Standard: s.standardCell, Backslash: s.backslashCell, Lines: s.bareCell}[quoting]
	for s.rest != "" {
		s.row = row{Line: s.line}
		for {
			text := cell()
			s.row.Cells = append(s.row.Cells, text)
			if s.lineEnd() != "" || !s.skip(s.delimiter) {
				break
			}
		}
		isFilled := func(cell string) bool { return strings.Trim(cell, s.padding) != "" }
		if s.row.ProblemLine != 0 || slices.ContainsFunc(s.row.Cells, isFilled) {
			rows = append(rows, s.row)
		}
	}
	return rows
}

func (s *plainScanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *plainScanner) lineEnd() string {
	for _, end := range []string{"\r\n", "\r", "\n"} {
		if s.skip(end) {
			s.line++
			return end
		}
	}
	return ""
}

// next takes one byte, or one line end.
func (s *plainScanner) next() string {
	if end := s.lineEnd(); end != "" {
		return end
	}
	first := s.rest[:1]
	s.rest = s.rest[1:]
	return first
}

func (s *plainScanner) atCellEnd() bool {
	return s.rest == "" || strings.Contains("\r\n"+s.delimiter, s.rest[:1])
}

func (s *plainScanner) problem(line int64) {
	if s.row.ProblemLine == 0 {
		s.row.ProblemLine = line
	}
}

func (s *plainScanner) bareCell() string {
	var cell strings.Builder
	for !s.atCellEnd() {
		cell.WriteString(s.next())
	}
	return cell.String()
}

func (s *plainScanner) standardCell() string {
	inside, isQuoted := strings.CutPrefix(strings.TrimLeft(s.rest, s.padding), `"`)
	if !isQuoted {
		return s.bareCell()
	}
	s.rest = inside
	opened := s.line
	var cell strings.Builder
	for s.rest != "" {
		switch {
		case s.skip(`""`):
			cell.WriteByte('"')
		case s.skip(`"`):
			if strings.Trim(s.bareCell(), s.padding) != "" {
				s.problem(opened)
			}
			return quoted(cell.String())
		default:
			cell.WriteString(s.next())
		}
	}
	s.problem(opened)
	return quoted(cell.String())
}

func (s *plainScanner) backslashCell() string {
	var cell strings.Builder
	for !s.atCellEnd() {
		switch {
		case !s.skip(`\`):
			cell.WriteString(s.next())
		case s.rest == "":
			s.problem(s.line)
		case strings.Contains("\r\n\t\b\f\\`"+s.delimiter, s.rest[:1]):
			cell.WriteString(s.next())
		case strings.ContainsAny(s.rest[:1], "nrtbf"):
			cell.WriteByte("\n\r\t\b\f"[strings.Index("nrtbf", s.next())])
		default:
			cell.WriteByte('\\')
		}
	}
	inside, opens := strings.CutPrefix(strings.Trim(cell.String(), s.padding), `"`)
	inside, closes := strings.CutSuffix(inside, `"`)
	if opens && closes {
		return quoted(inside)
	}
	return cell.String()
}
