package csvfile

import (
	"bytes"
	"regexp"
	"strings"

	"tsload/internal/fault"
)

const (
	// maxTitleLines counts the header too, but no empty line.
	maxTitleLines = 100
	// maxTitleLength is how much of a skipped line is kept.
	maxTitleLength = 4096
	// maxHeaderRest is how far a header may go on after its first line. A title may have a quote that never closes.
	maxHeaderRest   = 1 << 20
	usualDelimiters = ",;\t|"
)

// sepLine is how a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^(?i)"?sep=([\t -!#-\[\]-~])"?$`)

// A Name is a cell of the header.
type Name struct {
	Text   string
	Quoted bool
	// Padded says that spaces or tabs were around it, outside any quotes. They are not in Text.
	Padded bool
}

// A candidate is one way to read a line as the header.
type candidate struct {
	names     []Name
	delimiter byte
	line      int64
	length    int // in bytes, with the line end
	problem   *fault.Error
}

// A headerSearch is what has been learnt from the lines that were not the header.
type headerSearch struct {
	delimiters string
	isHeader   func([]Name) bool
	likely     candidate
	// malformed is the problem of the first line that would have been accepted without it.
	malformed *fault.Error
}

// readHeader takes the title line by line, because its quotes need not be balanced.
func (f *File) readHeader(options Options) error {
	search := headerSearch{delimiters: usualDelimiters, isHeader: options.IsHeader}
	if options.Delimiter != 0 {
		search.delimiters = string(options.Delimiter)
	}
	for len(f.Title) < maxTitleLines {
		line, err := f.peekLine()
		if err != nil {
			return err
		}
		if len(line) == 0 {
			break
		}
		content := string(bytes.TrimRight(line, "\r\n"))
		switch {
		case f.line == 1 && sepLine.MatchString(content):
			if options.Delimiter == 0 {
				search.delimiters = sepLine.FindStringSubmatch(content)[1]
			}
		case strings.Trim(content, " \t"+search.delimiters) != "":
			header, err := f.tryLine(&search, len(line))
			if err != nil {
				return err
			}
			if header.names != nil {
				return f.takeHeader(header)
			}
			f.Title = append(f.Title, shorten(content))
		}
		f.text.discard(len(line))
		f.line++
	}
	if search.malformed != nil {
		return search.malformed
	}
	return &NoHeader{Path: f.path, FirstLines: f.Title, Likely: search.likely.names, LikelyLine: search.likely.line}
}

// peekLine returns the next line with its line end, or nothing at the end of the file.
func (f *File) peekLine() ([]byte, error) {
	for size := 128; ; size = min(2*size, MaxLine+len(crlf)) {
		text := f.text.peek(size)
		stopped := len(text) < size
		lineEnds := newLineEndFinder()
		end := lineEnds.next(text, 0)
		switch {
		case end > MaxLine:
			return nil, f.longRowFault(text, -1)
		case end == len(text) && stopped:
			if err := f.text.failure(f.path, f.line); err != nil {
				return nil, err
			}
			text = bytes.TrimRight(text, ctrlZ)
			return text, checkText(f.path, text, f.line)
		case end+1 < len(text) || stopped: // the byte after a CR is known
			line := text[:afterLineEnd(text, end)]
			return line, checkText(f.path, line, f.line)
		}
	}
}

// tryLine returns the accepted candidate with most columns, or one with no names.
func (f *File) tryLine(search *headerSearch, lineLength int) (best candidate, err error) {
	for _, delimiter := range []byte(search.delimiters) {
		c := f.peekCandidate(delimiter, lineLength)
		if c.problem != nil && c.problem.Code == fault.Limit {
			return candidate{}, c.problem
		}
		accepted := c.names != nil && (search.isHeader == nil || search.isHeader(c.names))
		if c.problem != nil {
			if accepted && search.malformed == nil {
				search.malformed = c.problem
			}
			continue
		}
		if accepted && len(c.names) > len(best.names) {
			best = c
		}
		if c.isLikelierThan(search.likely) {
			search.likely = c
		}
	}
	return best, nil
}

// peekCandidate reads the row that starts with the next line. It has no names if it is blank.
func (f *File) peekCandidate(delimiter byte, lineLength int) candidate {
	syntax := syntax{quoting: f.syntax.quoting, delimiter: delimiter}
	text := f.text.peek(lineLength)
	if length, _ := syntax.wholeRows(text); length == 0 {
		text = f.peekRows(syntax, lineLength)
	}
	var s Scanner
	s.reset(f.path, syntax, bytes.Clone(text), f.line)
	s.scanRow()
	c := candidate{delimiter: delimiter, line: f.line, length: s.at, problem: s.Problem}
	if !s.isBlankRow() {
		c.names = s.names()
	}
	return c
}

// peekRows is for a row that goes on after its first line. If the row does not end soon, it returns that line alone.
func (f *File) peekRows(syntax syntax, lineLength int) []byte {
	size := max(min(lineLength+maxHeaderRest, MaxLine), lineLength)
	text := f.text.peek(size)
	stopped := len(text) < size
	if stopped && f.text.failure(f.path, f.line) == nil {
		return bytes.TrimRight(text, ctrlZ)
	}
	length, _ := syntax.wholeRows(bytes.TrimSuffix(text, []byte{'\r'}))
	return text[:max(length, lineLength)]
}

func (s *Scanner) names() []Name {
	names := make([]Name, len(s.Cells))
	for i, cell := range s.Cells {
		text := cell.Text
		if !cell.Quoted {
			text = bytes.Trim(text, " \t")
		}
		names[i] = Name{Text: string(text), Quoted: cell.Quoted, Padded: len(text) < len(cell.Text)}
	}
	for _, i := range s.padded {
		names[i].Padded = true
	}
	return names
}

func (f *File) takeHeader(header candidate) error {
	text := f.text.peek(header.length)
	if err := checkText(f.path, text, f.line); err != nil {
		return err
	}
	f.Header = header.names
	f.Dialect.Delimiter, f.Dialect.HeaderLine = header.delimiter, header.line
	f.syntax.delimiter = header.delimiter
	f.line += countLines(text)
	f.text.discard(header.length)
	return nil
}

func shorten(line string) string {
	if len(line) <= maxTitleLength {
		return line
	}
	return strings.ToValidUTF8(line[:maxTitleLength], "") + "…"
}
