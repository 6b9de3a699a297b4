// Package cast gives values another type, as IoTDB does. ALTER ... SET DATA TYPE rewrites no file: the
// server casts the old values each time it reads them.
package cast

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// targets has the types that a series of each type can be altered to.
var targets = map[tsfile.DataType][]tsfile.DataType{
	tsfile.Boolean:   {tsfile.Text, tsfile.String},
	tsfile.Int32:     {tsfile.Int64, tsfile.Timestamp, tsfile.Float, tsfile.Double, tsfile.Text, tsfile.String},
	tsfile.Int64:     {tsfile.Timestamp, tsfile.Double, tsfile.Text, tsfile.String},
	tsfile.Timestamp: {tsfile.Int64, tsfile.Double, tsfile.Text, tsfile.String},
	tsfile.Float:     {tsfile.Double, tsfile.Text, tsfile.String},
	tsfile.Double:    {tsfile.Text, tsfile.String},
	tsfile.Date:      {tsfile.Text, tsfile.String},
	tsfile.Text:      {tsfile.String, tsfile.Blob},
	tsfile.String:    {tsfile.Text, tsfile.Blob},
	tsfile.Blob:      {tsfile.Text, tsfile.String},
}

// Possible reports whether a server reads values of one type in a series of another, or the same.
func Possible(from, to tsfile.DataType) bool { return from == to || slices.Contains(targets[from], to) }

// Value casts one value. The cast must be possible.
func Value(from, to tsfile.DataType, v tsfile.Value) tsfile.Value {
	switch {
	case from.Kind() == to.Kind():
		return v
	case to == tsfile.Float:
		return tsfile.Value{Bits: int64(int32(math.Float32bits(float32(v.Bits))))}
	case to == tsfile.Double:
		return tsfile.Value{Bits: int64(math.Float64bits(from.Number(v)))}
	case to.Kind() == encoding.Bytes:
		return tsfile.Value{Bytes: []byte(text(from, v))}
	default:
		return v // an INT32 is held as an INT64 is
	}
}

// Rounds reports whether a cast loses digits of a value.
func Rounds(from, to tsfile.DataType, v tsfile.Value) bool {
	if from.IsFloat() || !to.IsFloat() {
		return false
	}
	rounded := to.Number(Value(from, to, v))
	return rounded >= 0x1p63 || int64(rounded) != v.Bits
}

func text(t tsfile.DataType, v tsfile.Value) string {
	switch t {
	case tsfile.Boolean:
		return strconv.FormatBool(v.Bits != 0)
	case tsfile.Date:
		return fmt.Sprintf("%04d-%02d-%02d", v.Bits/10000, v.Bits/100%100, v.Bits%100)
	case tsfile.Float:
		return floatText(t.Number(v), 32)
	case tsfile.Double:
		return floatText(t.Number(v), 64)
	default:
		return strconv.FormatInt(v.Bits, 10)
	}
}

// floatText writes a number as Java specifies: in the fewest digits that identify it, but at least two,
// and with an exponent unless it is from 0.001 to under ten million.
func floatText(x float64, bits int) string {
	size := math.Abs(x)
	switch {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case x == 0 || size >= 1e-3 && size < 1e7:
		digits := strconv.FormatFloat(x, 'f', -1, bits)
		if !strings.Contains(digits, ".") {
			digits += ".0"
		}
		return digits
	}
	scientific := strconv.FormatFloat(x, 'e', -1, bits)
	if !strings.Contains(scientific, ".") {
		scientific = strconv.FormatFloat(x, 'e', 1, bits)
	}
	digits, exponent, _ := strings.Cut(scientific, "e")
	power, _ := strconv.Atoi(exponent)
	return digits + "E" + strconv.Itoa(power)
}
