// Package valuetext writes values as text that reads back to the same bits, and as cells of CSV.
package valuetext

import (
	"encoding/hex"
	"strconv"
	"time"

	"tsload/internal/tsfile"
)

// IsText reports whether the type is TEXT or STRING.
func IsText(t tsfile.DataType) bool { return t == tsfile.Text || t == tsfile.String }

// AppendScalar writes any value but text, and says whether the result is a JSON literal.
func AppendScalar(dst []byte, t tsfile.DataType, v tsfile.Value) (_ []byte, literal bool) {
	switch t {
	case tsfile.Boolean:
		return strconv.AppendBool(dst, v.Bits != 0), true
	case tsfile.Float:
		return appendFloat(dst, t.Number(v), 32, uint64(uint32(v.Bits)))
	case tsfile.Double:
		return appendFloat(dst, t.Number(v), 64, uint64(v.Bits))
	case tsfile.Blob, tsfile.Object:
		return hex.AppendEncode(append(dst, "0x"...), v.Bytes), false
	case tsfile.Date:
		if date, ok := Date(v.Bits); ok {
			return date.AppendFormat(dst, time.DateOnly), false
		}
	}
	return AppendInt(dst, v.Bits), true
}

// Date returns the day that a DATE stands for, which is stored as yyyymmdd. It returns false unless
// that is a day of the calendar, in the years that IoTDB takes.
func Date(stored int64) (time.Time, bool) {
	year, month, day := int(stored/10000), time.Month(stored/100%100), int(stored%100)
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	inCalendar := date.Month() == month && date.Day() == day
	return date, inCalendar && 1000 <= year && year <= 9999
}
