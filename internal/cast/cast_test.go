package cast

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"tsload/internal/tsfile"
)

func double(x float64) tsfile.Value { return tsfile.Value{Bits: int64(math.Float64bits(x))} }
func float(x float32) tsfile.Value  { return tsfile.Value{Bits: int64(int32(math.Float32bits(x)))} }

// The texts are what Java 25 prints.
func TestNumbersBecomeTextAsInJava(t *testing.T) {
	for want, x := range map[string]float64{
		"0.0": 0, "-0.0": math.Copysign(0, -1), "1.0": 1, "-2.5": -2.5, "100.0": 100, "0.001": 0.001, "9.99E-4": 0.000999,
		"9999999.0": 9999999, "1.0E7": 1e7, "1.23456789E8": 123456789, "1.0E23": 1e23, "4.9E-324": 5e-324,
		"1.7976931348623157E308": math.MaxFloat64, "NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
	} {
		assert.Equal(t, want, string(Value(tsfile.Double, tsfile.Text, double(x)).Bytes))
	}
	for want, x := range map[string]float32{"0.1": 0.1, "-30.5": -30.5, "0.001": 0.001, "1.0E10": 1e10, "1.4E-45": 1e-45, "3.4028235E38": math.MaxFloat32} {
		assert.Equal(t, want, string(Value(tsfile.Float, tsfile.String, float(x)).Bytes))
	}
}

func TestValue(t *testing.T) {
	text := func(s string) tsfile.Value { return tsfile.Value{Bytes: []byte(s)} }
	whole := func(n int64) tsfile.Value { return tsfile.Value{Bits: n} }
	for _, c := range []struct {
		from, to    tsfile.DataType
		value, want tsfile.Value
		rounds      bool
	}{
		{tsfile.Int32, tsfile.Int64, whole(-7), whole(-7), false},
		{tsfile.Int32, tsfile.Timestamp, whole(7), whole(7), false},
		{tsfile.Int32, tsfile.Float, whole(-3), float(-3), false},
		{tsfile.Int32, tsfile.Float, whole(1<<24 + 1), float(1 << 24), true},
		{tsfile.Int32, tsfile.Double, whole(math.MinInt32), double(math.MinInt32), false},
		{tsfile.Int64, tsfile.Double, whole(1<<53 + 1), double(1 << 53), true},
		{tsfile.Timestamp, tsfile.Double, whole(math.MaxInt64), double(0x1p63), true},
		{tsfile.Float, tsfile.Double, float(0.1), double(0.10000000149011612), false},
		{tsfile.Boolean, tsfile.Text, whole(1), text("true"), false},
		{tsfile.Date, tsfile.String, whole(10101), text("0001-01-01"), false},
		{tsfile.Timestamp, tsfile.String, whole(-5), text("-5"), false},
		{tsfile.Blob, tsfile.Text, text("\xff"), text("\xff"), false},
	} {
		assert.True(t, Possible(c.from, c.to), c)
		assert.Equal(t, c.want, Value(c.from, c.to, c.value), c)
		assert.Equal(t, c.rounds, Rounds(c.from, c.to, c.value), c)
	}
}

func TestLastType(t *testing.T) {
	const none = tsfile.Vector
	for _, c := range []struct {
		oldestFirst []tsfile.DataType
		want        tsfile.DataType
	}{
		{[]tsfile.DataType{tsfile.Int32}, tsfile.Int32},
		{[]tsfile.DataType{tsfile.Int32, tsfile.Int64, tsfile.Double}, tsfile.Double},
		{[]tsfile.DataType{tsfile.Double, tsfile.Int32}, tsfile.Double},
		{[]tsfile.DataType{tsfile.Text, tsfile.String}, tsfile.String},
		{[]tsfile.DataType{tsfile.String, tsfile.Text}, tsfile.Text},
		{[]tsfile.DataType{tsfile.Int64, tsfile.Float}, none},
		{[]tsfile.DataType{tsfile.Int64, tsfile.Float, tsfile.Double}, tsfile.Double},
		{[]tsfile.DataType{tsfile.Boolean, tsfile.Blob}, none},
		{[]tsfile.DataType{tsfile.Float, tsfile.String, tsfile.Blob}, none},
	} {
		var h History
		for age := range c.oldestFirst {
			created := len(c.oldestFirst) - 1 - age
			h.Add(c.oldestFirst[created], int64(created))
		}
		last, explained := h.Last()
		if !explained {
			last = none
		}
		assert.Equal(t, c.want, last, c.oldestFirst)
	}
}
