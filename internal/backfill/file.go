package backfill

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/csvfile"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/manifest/exported"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/spill"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

// A file is an input, and what has been learnt of it so far.
type file struct {
	Input
	conversion *conversion
	rules      *rules
	// stamp is how it looked before the survey.
	stamp source.Stamp

	layout *layout
	// stored says how CSV is kept in the file, and dialect how its cells are to be read.
	stored  csvfile.Dialect
	dialect dialect
	// folderCells are the values of its key=value folders, which follow the cells of each row.
	folderCells []csvfile.Cell

	// evidence has what the survey found in each column, and inferred the type that follows from that.
	evidence []evidence
	inferred []tsfile.DataType
	// quotesValues says that it is CSV in which every value has quotes, so that they mark no text. quotesNulls says that every cell has.
	quotesValues, quotesNulls bool
	// isDoomed says that the survey met a bad row, so that its other findings count for no other file.
	isDoomed bool
	// keys has those of all rows, each once. They wait on disk, since files can be many.
	keys spill.Extent

	output Output
}

// A row has a cell for each column, unless it has a problem.
type row struct {
	cells []csvfile.Cell
	// numbers has the values of the columns for which hasNumbers is true. Such a cell has no text, and is Quoted unless it is null.
	numbers []uint64
	// place is its line, or in Parquet its row.
	place   int64
	problem *fault.Error
}

func isEmpty(c *csvfile.Cell) bool { return len(c.Text) == 0 && !c.Quoted }

// A part is rows that one worker reads alone.
type part struct {
	// rows can be called once. A row is valid until the next.
	rows func(yield func(*row) bool) error
	// The fields that it has are those at the positions from first up to end. Other parts have the other fields of its rows.
	first, end int
	// text is that of the rows, until they are read. It is nil for Parquet.
	text []byte
	// size is its share of the file, and memory what reading it takes.
	size, memory int64
}

// Cost makes it a pipeline.Job.
func (p *part) Cost() int64 { return p.memory }

// A pass is one reading of a file.
type pass struct {
	// wants says which columns are needed. Others may come as nulls.
	wants func(*column) bool
	// sum, if not nil, is given the checksum of the file once all parts have been yielded.
	sum    *checksum.Sum
	opened storage.File
}

// readParts calls work for each part, several at a time, and commit for their results in order. It first finds the
// file's layout, if there is none yet.
func readParts[R any](ctx context.Context, f *file, p pass, work func(*part) (R, error), commit func(R) error) (err error) {
	p.opened, err = storage.Open(f.Path)
	if err != nil {
		return err
	}
	defer p.opened.Close()
	read := f.readText
	if f.Format == Parquet {
		read = f.readParquet
	}
	parts := func(yield func(*part, error) bool) {
		if err := read(ctx, p, func(next *part) bool { return yield(next, nil) }); err != nil {
			yield(nil, err)
		}
	}
	return pipeline.Run(ctx, f.conversion.Pool, parts, func(next *part) (R, error) {
		defer f.conversion.Progress(next.size)
		return work(next)
	}, commit)
}

func (f *file) hasFailed() bool { return len(f.output.Problems) > 0 }

// fail keeps the bad cells that led up to the error.
func (f *file) fail(err error) {
	if changed := f.checkUnchanged(); changed != nil {
		f.output.Problems, err = nil, changed
	}
	e := fault.Of(err)
	if e.File == "" {
		e.File = f.Path
	}
	f.output = Output{Findings: fault.Findings{Problems: append(f.output.Problems, e)}}
}

func (f *file) checkUnchanged() error {
	now, err := source.StampOf(f.Path)
	if f.stamp == (source.Stamp{}) || err == nil && now == f.stamp {
		return nil
	}
	return f.changed()
}

func (f *file) changed() error { return source.ChangedWhileRead(f.Path, "the file") }

// warn adds a warning about a column, or with nil about the file.
func (f *file) warn(c *column, e *fault.Error) {
	f.output.Warnings = append(f.output.Warnings, f.locate(e, e.Line, c))
}

// adapted returns the warning that something was decided without the user.
func adapted(format string, args ...any) *fault.Error {
	return fault.New(fault.Adapted, "", format, args...)
}

// locate says where a fault is. The column may be nil.
func (f *file) locate(e *fault.Error, place int64, c *column) *fault.Error {
	e.File = f.Path
	if f.Format == Parquet {
		e.Row = place
	} else {
		e.Line = place
	}
	if c != nil {
		e.Column = c.name
	}
	return e
}

// quoteCell writes a cell for a message.
func quoteCell(text []byte) string {
	const shown = 60
	if len(text) <= shown {
		return strconv.Quote(string(text))
	}
	return fmt.Sprintf("%q (and %d more bytes)", bytes.ToValidUTF8(text[:shown], nil), len(text)-shown)
}

// layoutOf adds the file's folders to its own columns.
func (f *file) layoutOf(columns []column) (*layout, []csvfile.Cell, *fault.Error) {
	var schema *exported.Schema
	if f.Export != nil {
		schema = &f.Export.Schema
	}
	own := layout{columns: columns}
	var cells []csvfile.Cell
	for key, value := range f.folderValues() {
		if schema == nil && !own.hasNames(pointColumns) && own.find(key) < 0 {
			own.columns = append(own.columns, column{name: key, dataType: noType, inFolder: true})
			cells = append(cells, csvfile.Cell{Text: []byte(value)})
		}
	}
	l, e := newLayout(own.columns, f.rules, schema)
	l.width = len(columns)
	return l, cells, e
}

// folderValues yields the key=value folders that the file is in, as Hive, Spark, pyarrow and DuckDB name them, from the innermost.
// One above the directory that was named counts only if a flag asks for it, as it may have nothing to do with the data.
func (f *file) folderValues() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		absolute, _ := storage.Abs(f.Path)
		names := strings.Split(filepath.ToSlash(storage.Dir(absolute)), "/")
		slices.Reverse(names)
		below := len(strings.FieldsFunc(f.Folder, func(r rune) bool { return r == '/' }))
		for i, name := range names {
			key, value, isPair := strings.Cut(name, "=")
			key, value = unescape(key), unescape(value)
			if value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL" {
				value = ""
			}
			counts := isPair && key != "" && (i < below || f.rules.names(key))
			if counts && !yield(key, value) {
				return
			}
		}
	}
}

func unescape(name string) string {
	plain, err := url.PathUnescape(name)
	if err != nil {
		return name
	}
	return plain
}

// identify gives the output what tells it from any other. series is a checksum of the names and types that were written.
func (f *file) identify(stored, series checksum.Sum) error {
	listed := f.listed()
	if listed != nil && (listed.Checksum != stored || listed.Size != f.stamp.Size) {
		return fault.New(fault.Altered, f.Path, "the checksum is %s, but the export's manifest says %s", stored, listed.Checksum).Advise(exportAgain)
	}
	conversion := &manifest.Conversion{RowFlags: f.rules.Flags, Precision: f.rules.precision}
	// The series show what came of the types, however they were given.
	reading := *conversion
	reading.Types = nil
	var folders []string
	for _, c := range f.folderCells {
		folders = append(folders, source.ValidName(string(c.Text)))
	}
	identity, err := json.Marshal([]any{stored, series, reading, folders})
	conversion.Inferred = f.inferredByName()
	f.output.Conversion = conversion
	f.output.Content = source.ContentOfRows(f.stamp.Size, checksum.Of(identity))
	f.output.Stamp = f.stamp
	return err
}

func (f *file) listed() *exported.File {
	if f.Export == nil {
		return nil
	}
	return f.Export.Listed
}
