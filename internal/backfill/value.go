package backfill

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"time"

	"tsload/internal/csvfile"
	"tsload/internal/parquetfile"
	"tsload/internal/partition"
	"tsload/internal/timetext"
	"tsload/internal/tsfile"
	"tsload/internal/valuetext"
)

// A parser turns one file's cells into values, for one worker.
type parser struct {
	dialect
	precision         partition.Precision
	times, plainTimes *timetext.Parser
	// isOwn says that tsload wrote the file, and isExport that its times are to be left in their unit.
	isOwn, isExport bool
	// hasFormat says that times are read by --time-format.
	hasFormat bool
	buffer    []byte
}

func (f *file) newParser() *parser {
	p := &parser{dialect: f.dialect, precision: f.rules.precision, isOwn: f.layout.isOwn(), isExport: f.Export != nil}
	p.plainTimes = f.rules.plainTimes.Clone()
	p.times = p.plainTimes
	p.hasFormat = f.rules.TimeFormat != "" && !p.isOwn
	if p.hasFormat {
		p.times = f.rules.times.Clone()
	}
	return p
}

// textOf returns any cell as text. That of a number is valid until the next.
func (p *parser) textOf(c *column, r *row, position int) csvfile.Cell {
	cell := r.cells[position]
	if !c.hasNumbers() || isEmpty(&cell) {
		return cell
	}
	number, text := int64(r.numbers[position]), p.buffer[:0]
	switch c.stored.Kind {
	case parquetfile.Boolean:
		text = strconv.AppendBool(text, number != 0)
	case parquetfile.Float:
		text, _ = valuetext.AppendScalar(text, tsfile.Float, tsfile.Value{Bits: int64(int32(number))})
	case parquetfile.Double:
		text, _ = valuetext.AppendScalar(text, tsfile.Double, tsfile.Value{Bits: number})
	case parquetfile.Date:
		text = dayOf(number).AppendFormat(text, time.DateOnly)
	case parquetfile.Timestamp:
		layout := time.RFC3339Nano
		if c.stored.Local {
			layout = "2006-01-02T15:04:05.999999999"
		}
		text = partition.Precision(c.stored.Unit).Time(number).AppendFormat(text, layout)
	default:
		text = valuetext.AppendInt(text, number)
	}
	p.buffer = text
	return csvfile.Cell{Text: text, Quoted: true}
}

func dayOf(days int64) time.Time { return time.Unix(days*24*60*60, 0).UTC() }

var errNoTime = errors.New("the row has no time")

// time returns that of a row.
func (p *parser) time(c *column, r *row, position int) (int64, error) {
	cell := &r.cells[position]
	last := len(cell.Text) - 1
	switch {
	case c.stored == nil && last >= 0 && isDigit(cell.Text[0]) && isDigit(cell.Text[last]):
		return p.times.Parse(cell.Text)
	case isEmpty(cell):
		return 0, errNoTime
	case c.is(parquetfile.Timestamp):
		return p.storedTime(c.stored, int64(r.numbers[position]))
	case c.is(parquetfile.Int64) && !p.hasFormat:
		return int64(r.numbers[position]), nil
	case c.is(parquetfile.Int96):
		return p.int96(cell.Text)
	}
	text := bytes.TrimSpace(p.textOf(c, r, position).Text)
	if len(text) == 0 {
		return 0, errNoTime
	}
	if c.is(parquetfile.Date) {
		return p.plainTimes.Parse(text)
	}
	return p.times.Parse(text)
}

func (p *parser) storedTime(c *parquetfile.Column, t int64) (int64, error) {
	switch {
	case p.isExport:
		return t, nil
	case c.Local:
		return p.plainTimes.FromLocal(t, partition.Precision(c.Unit))
	}
	return timetext.Rescale(t, partition.Precision(c.Unit), p.precision)
}

// int96 takes the time for UTC, as Spark and Hive write it.
func (p *parser) int96(text []byte) (int64, error) {
	p.buffer = append(append(p.buffer[:0], text...), 'Z')
	return p.plainTimes.Parse(p.buffer)
}

// bytes returns the value of a cell whose type is held as bytes, or false for a null. It is valid until the next.
func (p *parser) bytes(c *column, t tsfile.DataType, r *row, position int) (value []byte, present bool, err error) {
	cell := &r.cells[position]
	switch {
	case c.hasNumbers() && !valuetext.IsText(t):
		return nil, true, errSyntax
	case c.hasNumbers():
		return p.textOf(c, r, position).Text, true, nil
	case c.stored != nil || valuetext.IsText(t) && !c.isHex:
		value, present = p.text(cell)
		return value, present, nil
	}
	text, present := p.word(cell)
	if !present {
		return nil, false, nil
	}
	p.buffer, err = appendFromHex(p.buffer[:0], text)
	return p.buffer, true, err
}

func appendFromHex(dst, text []byte) ([]byte, error) {
	if len(text) < 2 || !bytes.EqualFold(text[:2], []byte("0x")) {
		return dst, errSyntax
	}
	dst, err := hex.AppendDecode(dst, text[2:])
	if err != nil {
		return dst, errSyntax
	}
	return dst, nil
}

// number returns the value of a cell of any other type, as encoding.Stream holds it, or false for a null.
func (p *parser) number(c *column, t tsfile.DataType, r *row, position int) (value int64, present bool, err error) {
	cell := r.cells[position]
	if c.hasNumbers() {
		stored := int64(r.numbers[position])
		switch {
		case c.is(parquetfile.Timestamp) && (t == tsfile.Timestamp || t == tsfile.Int64):
			value, err = p.storedTime(c.stored, stored)
			return value, true, err
		case c.is(parquetfile.Float) && t == tsfile.Float:
			return int64(int32(stored)), true, nil
		case c.is(parquetfile.Float) && t == tsfile.Double:
			return floatBits(float64(math.Float32frombits(uint32(stored))), 64), true, nil
		case t == counterpart(c.stored) && t != tsfile.Date:
			return stored, true, nil
		}
		// Whether a number fits another type is decided as for any text.
		cell = p.textOf(c, r, position)
	}
	text, present := p.word(&cell)
	switch {
	case !present:
		return 0, false, nil
	case c.is(parquetfile.Int96) && t == tsfile.Timestamp:
		value, err = p.int96(text)
	default:
		value, err = p.parse(t, text)
	}
	return value, true, err
}

func (p *parser) parse(t tsfile.DataType, text []byte) (int64, error) {
	switch t {
	case tsfile.Boolean:
		return parseBoolean(text)
	case tsfile.Float:
		return parseFloatPlainly(text, p.mark, 32)
	case tsfile.Double:
		return parseFloatPlainly(text, p.mark, 64)
	case tsfile.Int32:
		return parseInt32(text, p.mark)
	case tsfile.Date:
		return p.parseDate(text)
	case tsfile.Timestamp:
		return p.parseTimestamp(text)
	default:
		return parseIntegerPlainly(text, p.mark)
	}
}

func parseInt32(text []byte, mark byte) (int64, error) {
	value, err := parseIntegerPlainly(text, mark)
	if err == nil && value != int64(int32(value)) {
		return 0, errRange
	}
	return value, err
}

// booleanWords has for each value the words for it. Only the first makes a column BOOLEAN by itself.
var booleanWords = [2][]string{{"false", "0", "f", "no", "n", "off"}, {"true", "1", "t", "yes", "y", "on"}}

func parseBoolean(text []byte) (int64, error) {
	for i := range booleanWords[0] {
		for value, words := range booleanWords {
			if isWord(text, words[i]) {
				return int64(value), nil
			}
		}
	}
	return 0, errSyntax
}

// parseDate also takes yyyymmdd, which is how a DATE is stored. tsload prints that for one that is no day.
func (p *parser) parseDate(text []byte) (int64, error) {
	year, month, day, isDay := timetext.ParseDate(text)
	stored := int64(10_000*year + 100*month + day)
	if !isDay {
		var err error
		stored, err = parseInt32(text, p.mark)
		if err != nil {
			return 0, errSyntax
		}
	}
	_, isValid := valuetext.Date(stored)
	switch {
	case isValid || p.isOwn:
		return stored, nil
	case isDay:
		return 0, errRange
	}
	return 0, errSyntax
}

// parseTimestamp lets a field be in ISO 8601 though --time-format is for another form.
func (p *parser) parseTimestamp(text []byte) (int64, error) {
	t, err := p.times.Parse(text)
	if err == nil || !p.hasFormat {
		return t, err
	}
	t, plainErr := p.plainTimes.Parse(text)
	if plainErr != nil {
		return 0, err
	}
	return t, nil
}
