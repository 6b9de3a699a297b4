package backfill

import (
	"bytes"
	"context"
	"maps"

	"tsload/internal/manifest/exported"
	"tsload/internal/source"
	"tsload/internal/valuetext"
)

// A survey is what a first reading finds in some rows.
type survey struct {
	evidence []evidence
	keys     map[string]struct{}
	signs    signs
}

// signs is a set of what shows how a file is written.
type signs uint16

const (
	// A malformed row has a quote out of place or a wrong number of cells. A bad time is any that cannot be read.
	malformedRow signs = 1 << iota
	badTime
	// timeInWords is one that starts with a year, or has quotes.
	timeInWords
	// export-data writes a backslash only in a text, which it puts in quotes unless it starts as a path, and only before a few characters.
	backslash
	foreignBackslash
	// escapedComma is a backslash before one, which hardly any text has by itself.
	escapedComma
	// These are cells without quotes.
	unquotedValue
	unquotedNull
	// looseQuote is one in a cell that has none around it.
	looseQuote
	// A guarded text has the apostrophe that tsload puts before a formula. An unguarded one shows that this was not done.
	guardedText
	unguardedText
)

func (s signs) has(any signs) bool { return s&any != 0 }

// survey finds the layout, the dialect and the keys.
func (f *file) survey(ctx context.Context) (err error) {
	f.stamp, err = source.StampOf(f.Path)
	if err != nil {
		return err
	}
	f.dialect = dialect{quoting: f.statedQuoting(), mark: '.', nulls: f.rules.Nulls}
	found, err := f.surveyInItsQuoting(ctx)
	if err != nil {
		return err
	}
	f.evidence = found.evidence
	f.isDoomed = found.signs.has(malformedRow | badTime)
	if f.dialect.quoting == "" {
		f.chooseGuard(found.signs)
	}
	if f.Format == CSV && !f.layout.isOwn() {
		f.quotesValues, f.quotesNulls = !found.signs.has(unquotedValue), !found.signs.has(unquotedValue|unquotedNull)
		if err := f.chooseMark(); err != nil {
			return err
		}
		f.choosePadding()
	}
	f.keys, err = f.conversion.runs.Add(joinKeys(found.keys))
	return err
}

// statedQuoting returns "" if only the rows can tell.
func (f *file) statedQuoting() string {
	switch {
	case f.Format != CSV:
		return StandardQuoting
	case f.Export == nil:
		return f.rules.Quoting
	case f.Export.Quoting == exported.IoTDBQuoting:
		return IoTDBQuoting
	case f.Export.Guard:
		return GuardedQuoting
	}
	return StandardQuoting
}

func (f *file) surveyRows(ctx context.Context) (*survey, error) {
	all := &survey{keys: map[string]struct{}{}}
	// Parquet has its types, so its fields need not be read.
	wants := func(c *column) bool { return c.role != FieldRole }
	err := readParts(ctx, f, pass{wants: wants}, f.surveyPart, func(s *survey) error {
		if all.evidence == nil {
			all.evidence = make([]evidence, len(s.evidence))
		}
		for i := range s.evidence {
			all.evidence[i].join(&s.evidence[i])
		}
		maps.Copy(all.keys, s.keys)
		all.signs |= s.signs
		return nil
	})
	if err == nil && all.evidence == nil {
		all.evidence = make([]evidence, len(f.layout.columns))
	}
	return all, err
}

func (f *file) surveyPart(next *part) (*survey, error) {
	l := f.layout
	s := &survey{evidence: make([]evidence, len(l.columns)), keys: map[string]struct{}{}}
	var examined []int
	for i, c := range l.columns {
		isOpen := c.role == FieldRole && !valuetext.IsText(c.dataType) || c.isIndex
		if isOpen && c.stored == nil && !l.isOwn() || c.name == "" {
			examined = append(examined, i)
		}
	}
	if f.Format == CSV && f.dialect.quoting == "" {
		s.signs = backslashSigns(next.text)
		for _, c := range l.columns {
			s.signs |= backslashSigns([]byte(c.name + ","))
		}
	}
	looksAtQuotes := f.Format == CSV && f.Export == nil && (s.signs != 0 || bytes.IndexByte(next.text, '"') >= 0)
	if !looksAtQuotes && len(bytes.Trim(next.text, " \r\n\t,;|")) > 0 {
		s.signs |= unquotedValue
	}
	looksAtText := s.signs.has(backslash) || f.dialect.quoting == IoTDBQuoting
	mayBeGuarded := l.form == PointsForm || l.isLikeExport()
	p := f.newParser()
	keys := keyReader{parser: p, layout: l}
	return s, next.rows(func(r *row) bool {
		if r.problem != nil {
			s.signs |= malformedRow
			return true
		}
		s.addTime(p, l, r)
		key, isAsBefore := keys.read(r)
		if !isAsBefore {
			s.addKey(key)
		}
		addCells(s.evidence, r, examined, &p.dialect)
		if looksAtQuotes {
			s.addQuotes(l, r, looksAtText)
			looksAtQuotes = looksAtText || mayBeGuarded || !s.signs.has(unquotedValue)
		}
		return true
	})
}

func (s *survey) addKey(key []byte) {
	// Looking first spares a copy of the key.
	_, isKnown := s.keys[string(key)]
	if !isKnown {
		s.keys[string(key)] = struct{}{}
	}
}

func (s *survey) addTime(p *parser, l *layout, r *row) {
	if _, err := p.time(&l.columns[l.time], r, l.time); err != nil {
		s.signs |= badTime
	}
	cell := &r.cells[l.time]
	if len(cell.Text) == 0 || cell.Quoted {
		s.signs |= timeInWords
		return
	}
	e := &s.evidence[l.time]
	if cell.Text[0] == ' ' || cell.Text[len(cell.Text)-1] == ' ' {
		e.looks |= looksPadded
	}
	if len(cell.Text) > len("2024") && !isDigit(cell.Text[len("2024")]) {
		s.signs |= timeInWords
	}
}

func backslashSigns(text []byte) (found signs) {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return found
		}
		if at+1 == len(text) || bytes.IndexByte([]byte(",\\nr`"), text[at+1]) < 0 {
			return backslash | foreignBackslash
		}
		found |= backslash
		if text[at+1] == ',' {
			found |= escapedComma
		}
		text = text[at+2:]
	}
}

// addQuotes looks at the cells that have quotes, and where it can matter at the text of the others.
func (s *survey) addQuotes(l *layout, r *row, looksAtText bool) {
	for i := range r.cells[:l.width] {
		cell := &r.cells[i]
		switch {
		case isEmpty(cell):
			s.signs |= unquotedNull
		case len(cell.Text) == 0:
			s.evidence[i].looks |= looksBlank
		case cell.Quoted:
			s.signs |= guardSigns(cell.Text)
		case looksAtText && l.columns[i].role == FieldRole:
			s.signs |= unquotedValue | unquotedSigns(cell.Text)
		default:
			s.signs |= unquotedValue
		}
	}
}

func guardSigns(text []byte) signs {
	startsWithLetter := 'A' <= text[0] && text[0] <= 'z'
	if startsWithLetter || !valuetext.NeedsGuard(text) {
		return 0
	}
	if text[0] == '\'' && valuetext.NeedsGuard(text[1:]) {
		return guardedText
	}
	return unguardedText
}

func unquotedSigns(text []byte) signs {
	switch {
	case bytes.HasPrefix(text, []byte("root.")):
		return 0
	case bytes.IndexByte(text, '"') >= 0:
		return looseQuote
	case bytes.IndexByte(text, '\\') >= 0:
		return foreignBackslash
	}
	return 0
}
