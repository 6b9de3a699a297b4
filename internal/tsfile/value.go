package tsfile

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"tsload/internal/encoding"
)

// A Value is one value of a known type: a byte string, or bits as encoding.Stream holds them.
type Value struct {
	Bits  int64
	Bytes []byte
}

// ValueOf returns v, one of a stream's values, whose byte strings are in data.
func (t DataType) ValueOf(v int64, data []byte) Value {
	if t.Kind() == encoding.Bytes {
		return Value{Bytes: encoding.Deref(data, v)}
	}
	return Value{Bits: v}
}

// Equal compares bit for bit.
func (v Value) Equal(other Value) bool {
	return v.Bits == other.Bits && bytes.Equal(v.Bytes, other.Bytes)
}

// IsFloat reports whether the type is FLOAT or DOUBLE.
func (t DataType) IsFloat() bool { return t == Float || t == Double }

// Number returns a numeric value as a float.
func (t DataType) Number(v Value) float64 {
	switch t {
	case Float:
		return float64(math.Float32frombits(uint32(v.Bits)))
	case Double:
		return math.Float64frombits(uint64(v.Bits))
	default:
		return float64(v.Bits)
	}
}

func (t DataType) less(a, b Value) bool {
	switch {
	case t.IsFloat():
		return t.Number(a) < t.Number(b)
	case t == String:
		return bytes.Compare(a.Bytes, b.Bytes) < 0
	default:
		return a.Bits < b.Bits
	}
}

// Describe writes a value for a message, with the bits of a float, which tell NaNs and zeros apart.
func (t DataType) Describe(v Value) string {
	switch {
	case t == Vector:
		return "a row"
	case t == Boolean:
		return strconv.FormatBool(v.Bits != 0)
	case t == Float:
		return fmt.Sprintf("%v (%#08x)", float32(t.Number(v)), uint32(v.Bits))
	case t == Double:
		return fmt.Sprintf("%v (%#016x)", t.Number(v), uint64(v.Bits))
	case len(v.Bytes) > 64:
		return fmt.Sprintf("%q... (%d bytes)", v.Bytes[:64], len(v.Bytes))
	case t.Kind() == encoding.Bytes:
		return fmt.Sprintf("%q", v.Bytes)
	default:
		return strconv.FormatInt(v.Bits, 10)
	}
}

// AppendValues appends more values to values, and to data the bytes that they refer to in moreData.
func (t DataType) AppendValues(values []int64, data []byte, more []int64, moreData []byte) ([]int64, []byte) {
	from := len(values)
	values = append(values, more...)
	if t.Kind() == encoding.Bytes {
		for i := range more {
			values[from+i] += encoding.Ref(len(data), 0)
		}
		data = append(data, moreData...)
	}
	return values, data
}
