package cat

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A Format writes one point a line: device, measurement, type, time and value.
type Format interface {
	header() string
	appendSeries(dst []byte, d *tsfile.Device, s *tsfile.Series) []byte
	appendPoint(dst []byte, t tsfile.DataType, p *walk.Point) []byte
}

// CSV always quotes text, so that the empty string is "" and null is nothing.
type CSV struct {
	// Raw leaves alone the text that a spreadsheet would run as a formula.
	Raw bool
}

func (CSV) header() string { return "device,measurement,type,time,value\n" }

func (f CSV) appendSeries(dst []byte, d *tsfile.Device, s *tsfile.Series) []byte {
	for _, name := range []string{d.ID.String(), s.Name} {
		// Spreadsheets in some locales also end a cell at a semicolon.
		if strings.ContainsAny(name, "\",;\t\r\n ") || needsGuard([]byte(name)) {
			dst = f.appendText(dst, []byte(name))
		} else {
			dst = append(dst, name...)
		}
		dst = append(dst, ',')
	}
	return append(append(dst, s.Type.String()...), ',')
}

func (f CSV) appendPoint(dst []byte, t tsfile.DataType, p *walk.Point) []byte {
	dst = append(strconv.AppendInt(dst, p.Time, 10), ',')
	switch {
	case p.Null:
	case isText(t):
		dst = f.appendText(dst, p.Bytes)
	default:
		dst, _ = appendScalar(dst, t, p.Value)
	}
	return append(dst, '\n')
}

func (f CSV) appendText(dst, text []byte) []byte {
	dst = append(dst, '"')
	if !f.Raw && needsGuard(text) {
		dst = append(dst, '\'')
	}
	for _, b := range text {
		dst = append(dst, b)
		if b == '"' {
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

// needsGuard is also true for a leading apostrophe, so that taking one off always restores the text.
func needsGuard(text []byte) bool {
	if len(text) > 0 && strings.IndexByte("'\t\r\n", text[0]) >= 0 {
		return true
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

// NDJSON writes one object a line. Text that is not UTF-8 comes as value_base64 instead of value.
type NDJSON struct{}

func (NDJSON) header() string { return "" }

func (NDJSON) appendSeries(dst []byte, d *tsfile.Device, s *tsfile.Series) []byte {
	dst = appendJSONString(append(dst, `{"device":`...), []byte(d.ID.String()))
	dst = appendJSONString(append(dst, `,"measurement":`...), []byte(s.Name))
	return fmt.Appendf(dst, `,"type":"%v","time":`, s.Type)
}

func (NDJSON) appendPoint(dst []byte, t tsfile.DataType, p *walk.Point) []byte {
	dst = strconv.AppendInt(dst, p.Time, 10)
	switch {
	case p.Null:
		dst = append(dst, `,"value":null`...)
	case isText(t) && utf8.Valid(p.Bytes):
		dst = appendJSONString(append(dst, `,"value":`...), p.Bytes)
	case isText(t):
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"value_base64":"`...), p.Bytes), '"')
	default:
		dst = append(dst, `,"value":`...)
		at := len(dst)
		var literal bool
		dst, literal = appendScalar(dst, t, p.Value)
		if !literal {
			dst = append(slices.Insert(dst, at, '"'), '"')
		}
	}
	return append(dst, "}\n"...)
}

func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, r := range string(text) {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case unicode.IsControl(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

func isText(t tsfile.DataType) bool { return t == tsfile.Text || t == tsfile.String }

// appendScalar writes any value but text, and says whether the result is a JSON literal.
func appendScalar(dst []byte, t tsfile.DataType, v tsfile.Value) (_ []byte, literal bool) {
	switch t {
	case tsfile.Boolean:
		return strconv.AppendBool(dst, v.Bits != 0), true
	case tsfile.Float:
		return appendFloat(dst, t.Number(v), 32, uint64(uint32(v.Bits)), 0x7FC0<<16)
	case tsfile.Double:
		return appendFloat(dst, t.Number(v), 64, uint64(v.Bits), 0x7FF8<<48)
	case tsfile.Blob, tsfile.Object:
		return hex.AppendEncode(append(dst, "0x"...), v.Bytes), false
	case tsfile.Date:
		year, month, day := int(v.Bits/10000), time.Month(v.Bits/100%100), int(v.Bits%100)
		date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		inCalendar := date.Month() == month && date.Day() == day
		if inCalendar && 1000 <= year && year <= 9999 {
			return date.AppendFormat(dst, time.DateOnly), false
		}
	}
	return strconv.AppendInt(dst, v.Bits, 10), true
}

// appendFloat writes the shortest text that reads back to the same bits.
func appendFloat(dst []byte, x float64, width int, bits, canonicalNaN uint64) (_ []byte, literal bool) {
	size := math.Abs(x)
	switch {
	case bits == canonicalNaN:
		return append(dst, "NaN"...), false
	case math.IsNaN(x):
		return fmt.Appendf(dst, "NaN(%#x)", bits), false
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...), false
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...), false
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, x, 'e', -1, width), true
	}
	// The point keeps readers from taking it for an integer, which has no -0.
	dst = strconv.AppendFloat(dst, x, 'f', -1, width)
	if x == math.Trunc(x) {
		dst = append(dst, ".0"...)
	}
	return dst, true
}
