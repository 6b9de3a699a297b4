package backfill

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/csvfile"
	"tsload/internal/fault"
)

// hashWriter lets a checksum take what is read.
type hashWriter struct{ checksum.Hash }

func (w *hashWriter) Write(data []byte) (int, error) {
	w.Add(data)
	return len(data), nil
}

// readText is for CSV and NDJSON.
func (f *file) readText(_ context.Context, p pass, yield func(*part) bool) error {
	var hash hashWriter
	options := csvfile.Options{Encoding: f.rules.Encoding, BlockSize: f.conversion.limits.blockSize}
	if p.sum != nil {
		options.Tee = &hash
	}
	text, err := f.openText(p.opened, options)
	if err != nil {
		return err
	}
	defer text.Close()
	for block, err := range text.Blocks() {
		if err != nil {
			return err
		}
		next := &part{end: len(f.layout.columns), text: block.Text, size: block.RawSize, memory: int64(len(block.Text))}
		next.rows = func(yield func(*row) bool) error {
			defer block.Release()
			if f.Format == NDJSON {
				return f.jsonRows(block, yield)
			}
			return f.csvRows(text, block, yield)
		}
		if !yield(next) {
			return nil
		}
	}
	if p.sum != nil {
		*p.sum = hash.Sum()
	}
	return nil
}

func (f *file) openText(stored io.Reader, options csvfile.Options) (*csvfile.File, error) {
	search := headerSearch{file: f}
	options.IsHeader = search.accepts
	switch {
	case f.Format == NDJSON:
		options.Quoting = csvfile.Lines
	case f.dialect.quoting == IoTDBQuoting:
		options.Quoting = csvfile.Backslash
	}
	if f.Export != nil {
		options.Encoding, options.Delimiter = "", ','
	}
	text, err := csvfile.Open(f.Path, stored, options)
	if missing, ok := errors.AsType[*csvfile.NoHeader](err); ok {
		return nil, search.explain(missing)
	}
	if err != nil || f.layout != nil {
		return text, err
	}
	if err := f.takeHeader(text); err != nil {
		text.Close()
		return nil, err
	}
	return text, nil
}

// A headerSearch looks for the first line that makes a layout.
type headerSearch struct {
	*file
	// nearMiss is what is wrong with the widest line that has a column of times.
	nearMiss      *fault.Error
	nearMissWidth int
}

func columnsNamed(names []csvfile.Name) []column {
	// Spreadsheets pad each row to the width of the widest. csvRows sees to it that those cells are empty.
	for len(names) > 1 && names[len(names)-1].Text == "" {
		names = names[:len(names)-1]
	}
	columns := make([]column, len(names))
	for i, name := range names {
		columns[i] = columnNamed(name.Text, i)
	}
	return columns
}

func (s *headerSearch) accepts(names []csvfile.Name) bool {
	l, _, e := s.layoutOf(columnsNamed(names))
	if e != nil && l.time >= 0 && len(names) > s.nearMissWidth {
		s.nearMiss, s.nearMissWidth = e, len(names)
	}
	return e == nil
}

func (s *headerSearch) explain(missing *csvfile.NoHeader) error {
	if len(missing.Likely) == 0 {
		return missing
	}
	_, _, likely := s.layoutOf(columnsNamed(missing.Likely))
	e := cmp.Or(s.nearMiss, likely)
	if e == nil {
		return missing
	}
	return e
}

func (f *file) takeHeader(text *csvfile.File) error {
	header := text.Header
	if f.Format == NDJSON {
		for _, name := range pointColumns {
			header = append(header, csvfile.Name{Text: name})
		}
	}
	l, cells, e := f.layoutOf(columnsNamed(header))
	if e != nil {
		return e
	}
	f.layout, f.folderCells, f.stored = l, cells, text.Dialect
	f.dialect.isPadded = !l.isOwn() && slices.ContainsFunc(header, func(n csvfile.Name) bool { return n.Padded })
	return f.checkTitle(text)
}

// checkTitle fails if a line above the header is a row, as in a file that has been sorted with its header.
func (f *file) checkTitle(text *csvfile.File) error {
	times := f.rules.times.Clone()
	for _, line := range text.Title {
		cells := strings.Split(line, string(text.Dialect.Delimiter))
		isFull := len(cells) >= len(text.Header) && f.layout.time < len(cells)
		if !isFull {
			continue
		}
		_, err := times.Parse([]byte(strings.Trim(cells[f.layout.time], `" `)))
		hasValues := slices.ContainsFunc(slices.Delete(cells, f.layout.time, f.layout.time+1), func(cell string) bool { return cell != "" })
		if err == nil && hasValues {
			return badHeader("above this header is what looks like a row: %s", quoteCell([]byte(line))).OnLine(text.Dialect.HeaderLine).
				Advise("move the header above all rows")
		}
	}
	return nil
}

func (f *file) csvRows(text *csvfile.File, block *csvfile.Block, yield func(*row) bool) error {
	// cat prints the bytes of a text as they are.
	if !f.layout.isOwn() {
		if err := block.CheckText(); err != nil {
			return err
		}
	}
	width := f.layout.width
	var scanner csvfile.Scanner
	var r row
	scanner.Reset(text, block)
	for scanner.Next() {
		r.cells, r.place, r.problem = scanner.Cells, scanner.Line, scanner.Problem
		if r.problem == nil && len(r.cells) != width {
			r.problem = f.checkWidth(&r, width)
		}
		if r.problem == nil && repeatsHeader(r.cells[:width], text.Header) {
			continue
		}
		if r.problem == nil {
			r.cells = append(r.cells[:width], f.folderCells...)
		}
		if !yield(&r) {
			break
		}
	}
	return nil
}

// checkWidth lets a row have more cells than the header has names, if those are empty.
func (f *file) checkWidth(r *row, width int) *fault.Error {
	isFilled := func(c csvfile.Cell) bool { return len(bytes.TrimSpace(c.Text)) > 0 }
	if len(r.cells) > width && !slices.ContainsFunc(r.cells[width:], isFilled) {
		return nil
	}
	advice := "the file may have been cut off; a null needs an empty cell, and a line that is no row must go"
	if len(r.cells) > width {
		advice = "a cell that has the delimiter in it needs quotes, a number with a decimal comma too"
	}
	e := fault.New(fault.BadRows, "", "the row that starts with %s has %d cells, and the header %d", quoteCell(r.cells[0].Text), len(r.cells), width)
	return f.locate(e.Advise("%s", advice), r.place, nil)
}

// repeatsHeader is for files that have been joined end to end.
func repeatsHeader(cells []csvfile.Cell, header []csvfile.Name) bool {
	last := len(cells) - 1
	name, text := header[last].Text, cells[last].Text
	if len(text) < len(name) || len(name) == 0 || text[0] != name[0] && text[0] != ' ' {
		return false
	}
	return slices.EqualFunc(cells, header[:len(cells)], func(c csvfile.Cell, n csvfile.Name) bool {
		return string(bytes.Trim(c.Text, " \t\"\uFEFF")) == n.Text
	})
}
