package backfill

import (
	"errors"
	"fmt"

	"tsload/internal/fault"
	"tsload/internal/timetext"
	"tsload/internal/tsfile"
)

var errSurveyed = errors.New("is in a column that was empty when the file was first read")

// addBad reports a cell. For the row's time, the series is the zero value.
func (w *recorder) addBad(r *row, position int, s series, err error) {
	if w.hasEnoughBad() {
		return
	}
	c := &w.layout.columns[position]
	cell := quoteCell(w.parser.textOf(c, r, position).Text)
	e := fault.New(fault.BadRows, "", "%s %v", cell, err)
	ofTime, isOfTime := errors.AsType[*timetext.Error](err)
	switch {
	case isOfTime:
		e.Message, e.Advice = cell+" "+ofTime.Cause, ofTime.Advice
		w.lacksZone = errors.Is(err, timetext.ErrNoZone)
	case errors.Is(err, errNoTime):
		e.Message, e.Advice = err.Error(), "fill it in, or remove the row"
	case s.dataType != noType:
		e.Message, e.Advice = fmt.Sprintf("%s %v %s", cell, err, describeType(s, c)), adviseOnMisfit(s, c, err)
	}
	w.bad = append(w.bad, w.locate(e, r.place, c))
}

func describeType(s series, c *column) string {
	name := "a " + s.dataType.String()
	if s.dataType == tsfile.Int32 || s.dataType == tsfile.Int64 {
		name = "an " + s.dataType.String()
	}
	switch {
	case s.typeFrom == FromServer:
		return name + ", which the series is on the server"
	case s.typeFrom == FromFile && c.stored != nil:
		return name + ", which is IoTDB's nearest to " + c.stored.Described
	}
	return name
}

func adviseOnMisfit(s series, c *column, err error) string {
	otherType := "give the column another type, as with " + c.typeFlag("TEXT")
	switch {
	case s.typeFrom == FromServer:
		otherType = "load the column into another series"
	case s.dataType == tsfile.Int32 && errors.Is(err, errRange):
		otherType = "give " + c.typeFlag("INT64")
	case s.dataType != tsfile.Double && errors.Is(err, errRounded) || s.dataType == tsfile.Float && errors.Is(err, errRange):
		otherType = "give " + c.typeFlag("DOUBLE")
	}
	switch {
	case !errors.Is(err, errSyntax):
		return "no value is changed to fit, so mend the cell or " + otherType
	case s.dataType == tsfile.Blob:
		return "write bytes as 0x01ff, or " + otherType
	case s.dataType == tsfile.Date:
		return "write a day as 2024-01-31, or " + otherType
	}
	return "mend the cell, name it with --null if it means no value, or " + otherType
}
