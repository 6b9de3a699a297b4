package export

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/rows"
	"tsload/internal/tsfile"
	"tsload/internal/valuetext"
	"tsload/internal/view"
)

// csvFormat has the headers and the values that IoTDB's import-data reads:
//
//	Time,Device,speed(DOUBLE),state(TEXT)        time,line,speed,state
//	1000,root.plant.m1,1.5,"idle"                1000,"l1",1.5,"idle"
//
// It takes types from the header only in the tree. A table's come from the server, and here from the manifest.
type csvFormat struct {
	quoting exported.Quoting
	guard   bool
}

func (csvFormat) columnNames(f *folder) []string {
	if f.space.Table {
		return distinctNames(f.columns)
	}
	names := []string{"Time", "Device"}
	for _, c := range f.columns[len(names):] {
		names = append(names, fmt.Sprintf("%s(%v)", c.name, c.storedAs))
	}
	return names
}

func (csvFormat) stretchSize(f *folder) view.StretchSize {
	// A row takes a comma for each column, and about this much for its time and its keys.
	const maxBytes, rowStart = 16 << 20, 64
	return view.StretchSize{Points: 1 << 18, MaxRows: maxBytes / (rowStart + len(f.columns))}
}

func (csvFormat) holdsTime(int64) bool { return true }

func (c csvFormat) head(f *folder) (header []byte, warnings fault.List) {
	w := csvWriter{csvFormat: c}
	for i, name := range f.names {
		w.misread = false
		w.bytes = append(w.appendName(w.bytes, name), ',')
		switch {
		case strings.ContainsFunc(f.columns[i].name, importDataDrops):
			warnings = append(warnings, fault.New(fault.Incompatible, "", "IoTDB's import-data would misread the name %q, for its spaces or brackets", f.columns[i].name).
				Advise("other readers get it right; to fill a server, use `tsload load`"))
		case w.misread:
			warnings = append(warnings, misreadWarning(f.columns[i].name))
		}
	}
	w.bytes[len(w.bytes)-1] = '\n'
	return w.bytes, warnings
}

// importDataDrops reports whether import-data takes a character out of a header, or for the start of a type.
func importDataDrops(r rune) bool { return r == '(' || r <= ' ' && unicode.IsSpace(r) }

func misreadWarning(series string) *fault.Error {
	return fault.New(fault.Incompatible, "", "some text is quoted or guarded in a way that IoTDB's import-data would misread").In(series).
		Advise("other readers get it right; for import-data, export with --quoting iotdb")
}

func (csvFormat) tail(*folder, *output) ([]byte, error) { return nil, nil }

func (c csvFormat) encode(f *folder, batches []batch, b *block) error {
	w := csvWriter{csvFormat: c, bytes: b.bytes, commas: bytes.Repeat([]byte{','}, len(f.columns))}
	for _, batch := range batches {
		w.misread = false
		w.addRows(f, batch)
		if w.misread {
			b.warnings = append(b.warnings, misreadWarning(batch.device.id.String()))
		}
	}
	b.bytes = w.bytes
	return nil
}

type csvWriter struct {
	csvFormat
	bytes  []byte
	commas []byte
	// misread says that import-data would take something that was written for something else.
	misread bool
}

// A csvField is one column of a batch, of which next is the first value that is not yet written.
type csvField struct {
	*rows.PackedColumn
	position int
	storedAs tsfile.DataType
	next     int
}

func (w *csvWriter) addRows(f *folder, b batch) {
	keys := w.keyCells(f, b)
	var fields []csvField
	for position, c := range f.fields(b) {
		fields = append(fields, csvField{PackedColumn: c, position: position, storedAs: f.columns[position].storedAs})
	}
	slices.SortFunc(fields, func(a, b csvField) int { return cmp.Compare(a.position, b.position) })

	line := w.bytes
	for row, t := range b.Times {
		line = append(valuetext.AppendInt(line, t), keys...)
		written := f.keys // the position of the last cell
		for i := range fields {
			c := &fields[i]
			if !c.Present.Has(row) {
				continue
			}
			line = append(line, w.commas[written:c.position]...)
			line = w.appendValue(line, c.storedAs, c.Type.ValueOf(c.Values[c.next], c.Data))
			written = c.position
			c.next++
		}
		line = append(append(line, w.commas[written+1:]...), '\n')
	}
	w.bytes = line
}

// keyCells returns what follows the time in each row of a device.
func (w *csvWriter) keyCells(f *folder, b batch) (cells []byte) {
	for i, key := range b.keys {
		c := f.columns[1+i]
		cells = append(cells, ',')
		switch {
		case key == nil:
		case c.role == exported.DeviceRole && c.storedAs == c.dataType:
			cells = w.appendName(cells, *key)
		default:
			cells = w.appendValue(cells, c.storedAs, tsfile.Value{Bytes: []byte(*key)})
		}
	}
	return cells
}

func (w *csvWriter) appendValue(dst []byte, t tsfile.DataType, v tsfile.Value) []byte {
	switch {
	case !valuetext.IsText(t):
		dst, _ = valuetext.AppendScalar(dst, t, v)
		return dst
	case w.quoting == exported.IoTDBQuoting:
		return append(appendEscaped(append(dst, '"'), v.Bytes), '"')
	default:
		from := len(dst)
		dst = valuetext.AppendQuoted(dst, v.Bytes, w.guard)
		isAsItWas := len(dst)-from == len(v.Bytes)+len(`""`)
		w.misread = w.misread || !isAsItWas || slices.ContainsFunc(v.Bytes, needsEscape)
		return dst
	}
}

// appendName writes a device's path or a header, from which import-data would not take the quotes off.
func (w *csvWriter) appendName(dst []byte, name string) []byte {
	var escaped []byte
	if strings.HasPrefix(name, "`") {
		escaped = append(escaped, '\\')
	}
	escaped = appendEscaped(escaped, []byte(name))
	if w.quoting == exported.IoTDBQuoting {
		return append(dst, escaped...)
	}
	from := len(dst)
	dst = valuetext.AppendName(dst, name, w.guard)
	w.misread = w.misread || !bytes.Equal(dst[from:], escaped)
	return dst
}

// escapes has what follows a backslash in place of a byte, for import-data.
var escapes = [256]byte{',': ',', '\\': '\\', '\n': 'n', '\r': 'r'}

func needsEscape(b byte) bool { return escapes[b] != 0 }

func appendEscaped(dst, text []byte) []byte {
	for _, b := range text {
		if needsEscape(b) {
			dst = append(dst, '\\', escapes[b])
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}
