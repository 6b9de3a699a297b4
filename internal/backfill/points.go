package backfill

import (
	"errors"
	"strings"

	"tsload/internal/tsfile"
)

// This file is about the form of points, which cat prints.

// pointTarget takes a device, a measurement and a type as cat prints them.
func (d *directory) pointTarget(texts []*string) target {
	text := func(i int) string {
		if texts[i] == nil {
			return ""
		}
		return *texts[i]
	}
	const advice = "print the points again with `tsload cat`"
	id, isTable, err := parseDeviceID(text(0))
	if err != nil {
		return target{problem: d.badKey(0, "%s %v", quoteCell([]byte(text(0))), err).Advise(advice)}
	}
	name := text(1)
	t, isType := ParseType(text(2))
	switch {
	case name == "" && text(2) == tsfile.Vector.String():
		return target{device: d.deviceOf(id, isTable, 0)} // a row of a device that has no columns
	case name == "":
		return target{problem: d.badKey(1, "the cell is empty").Advise(advice)}
	case !isType:
		return target{problem: d.badKey(2, "%s is not a type", quoteCell([]byte(text(2)))).Advise(advice)}
	}
	owner := d.deviceOf(id, isTable, 0)
	position, isKnown := d.pointSeries[seriesName{owner, name}]
	if !isKnown {
		position = len(owner.series)
		d.pointSeries[seriesName{owner, name}] = position
		owner.series = append(owner.series, series{name: name, dataType: t, typeFrom: FromFile})
	}
	other := owner.series[position].dataType
	if isTable {
		other = d.typeInTable(id.Table(), name, t)
	}
	if other != t {
		return target{problem: d.badKey(2, "%s.%s is %v here, and %v in other lines", text(0), name, t, other).
			Advise("a series has one type, so print the outputs of `tsload split --merge`, which casts it")}
	}
	return target{device: owner, fields: d.layout.groups[0], first: position}
}

// typeInTable returns the first type that a field was given.
func (d *directory) typeInTable(table, field string, t tsfile.DataType) tsfile.DataType {
	first, isKnown := d.fieldTypes[[2]string{table, field}]
	if isKnown {
		return first
	}
	d.fieldTypes[[2]string{table, field}] = t
	return t
}

// parseDeviceID is the reverse of tsfile.DeviceID.String.
func parseDeviceID(text string) (id tsfile.DeviceID, isTable bool, err error) {
	if strings.HasPrefix(text, "root.") {
		return treeID(text), false, nil
	}
	var segments []*string
	var segment strings.Builder
	isNull := false
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == '.':
			segments = append(segments, new(segment.String()))
			if isNull {
				segments[len(segments)-1] = nil
			}
			segment.Reset()
			isNull = false
		case text[i] == '\\' && i+1 < len(text):
			i++
			isNull = text[i] == 'N'
			segment.WriteByte(text[i])
		default:
			segment.WriteByte(text[i])
		}
	}
	if segments[0] == nil || *segments[0] == "" {
		return "", false, errors.New("is neither a path nor a table with its tags")
	}
	return tsfile.NewDeviceID(segments...), true, nil
}
