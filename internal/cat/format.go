package cat

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"tsload/internal/tsfile"
	"tsload/internal/valuetext"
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
		dst = append(valuetext.AppendName(dst, name, !f.Raw), ',')
	}
	return append(append(dst, s.Type.String()...), ',')
}

func (f CSV) appendPoint(dst []byte, t tsfile.DataType, p *walk.Point) []byte {
	dst = append(strconv.AppendInt(dst, p.Time, 10), ',')
	switch {
	case p.Null:
	case valuetext.IsText(t):
		dst = valuetext.AppendQuoted(dst, p.Bytes, !f.Raw)
	default:
		dst, _ = valuetext.AppendScalar(dst, t, p.Value)
	}
	return append(dst, '\n')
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
	case valuetext.IsText(t) && utf8.Valid(p.Bytes):
		dst = appendJSONString(append(dst, `,"value":`...), p.Bytes)
	case valuetext.IsText(t):
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"value_base64":"`...), p.Bytes), '"')
	default:
		dst = append(dst, `,"value":`...)
		at := len(dst)
		var literal bool
		dst, literal = valuetext.AppendScalar(dst, t, p.Value)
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
