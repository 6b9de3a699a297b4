package export

import (
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/rows"
	"tsload/internal/tsfile"
	"tsload/internal/valuetext"
	"tsload/internal/view"
)

// A format turns rows into the bytes of files.
type format interface {
	// columnNames returns what a folder's files call its columns.
	columnNames(f *folder) []string
	stretchSize(f *folder) view.StretchSize
	// holdsTime reports whether readers get a timestamp back as it is.
	holdsTime(t int64) bool
	// head returns the start of a file, and tail its end.
	head(f *folder) ([]byte, fault.List)
	tail(f *folder, o *output) ([]byte, error)
	// encode fills in a block's bytes from its batches. Any goroutine may call it.
	encode(f *folder, batches []batch, b *block) error
}

// A batch is some rows of one device.
type batch struct {
	device *device
	keys   []*string
	*rows.Packed
}

// fields yields the columns of a batch, each with its position in a folder.
func (f *folder) fields(b batch) iter.Seq2[int, *rows.PackedColumn] {
	return func(yield func(int, *rows.PackedColumn) bool) {
		for i := range b.Columns {
			if !yield(f.positionOf[b.Columns[i].Name], &b.Columns[i]) {
				return
			}
		}
	}
}

// plainerType returns the type that holds any value of t as it is stored in a TsFile.
func plainerType(t tsfile.DataType) tsfile.DataType {
	switch t {
	case tsfile.Date:
		return tsfile.Int32
	case tsfile.Timestamp:
		return tsfile.Int64
	default:
		return tsfile.Blob
	}
}

// findUnfit adds to unfit each column with a value that its type in the files cannot hold, and a warning of that.
func findUnfit(form format, f *folder, b batch, unfit map[int]*fault.Error) {
	note := func(position int, why string) {
		if why == "" || unfit[position] != nil {
			return
		}
		c := f.columns[position]
		unfit[position] = fault.New(fault.Adapted, "", "%s, so the whole column %q is written as %v, with its values unchanged", why, c.name, plainerType(c.dataType)).
			In(f.seriesName(b.device, position))
	}
	note(0, whyUnfit(form, f.columns[0].storedAs, []int64{b.Times[0], b.Times[len(b.Times)-1]}, nil))
	for i, key := range b.keys {
		if key != nil {
			note(1+i, whyUnfit(form, f.columns[1+i].storedAs, []int64{encoding.Ref(0, len(*key))}, []byte(*key)))
		}
	}
	for position, c := range f.fields(b) {
		note(position, whyUnfit(form, f.columns[position].storedAs, c.Values, c.Data))
	}
}

// whyUnfit describes the first value that a type cannot hold, or returns "".
func whyUnfit(form format, t tsfile.DataType, values []int64, data []byte) string {
	var fits func(v int64) bool
	var complaint string
	switch {
	case valuetext.IsText(t) && !isASCII(data):
		fits = func(v int64) bool { return utf8.Valid(encoding.Deref(data, v)) }
		complaint = "the text %s is not UTF-8"
	case t == tsfile.Date:
		fits = isDay
		complaint = "the DATE %s is no day of the calendar"
	case t == tsfile.Timestamp:
		fits = form.holdsTime
		complaint = "the timestamp %s is beyond what readers of Parquet can hold"
	default:
		return ""
	}
	for _, v := range values {
		if !fits(v) {
			return fmt.Sprintf(complaint, t.Describe(t.ValueOf(v, data)))
		}
	}
	return ""
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

func isDay(stored int64) bool {
	_, ok := valuetext.Date(stored)
	return ok
}
