package view_test

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"tsload/internal/partition"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// An input is a file with its own deletions.
type input struct {
	tt.File
	deletions []deletion
	argument  int
	// isAltered says that its columns are named after types that they may not have yet.
	isAltered bool
}

// A deletion takes one column of a device, or with no column all of them. In a table it takes from every
// device, and with no column the rows too.
type deletion struct {
	device tsfile.DeviceID
	column string
	times  timerange.Range
}

func isTable(device string) bool { return !strings.HasPrefix(device, "root.") }

func (d deletion) reaches(device string) bool {
	if isTable(device) {
		return strings.Split(device, ".")[0] == d.device.Table()
	}
	return device == d.device.String()
}

func (d deletion) takes(s tt.Series, time int64) bool {
	return d.reaches(s.Device) && d.times.Contains(time) && (d.column == "" || d.column == s.Measurement)
}

func (d deletion) pattern() string {
	if d.column == "" {
		return d.device.String() + ".*"
	}
	return d.device.String() + "." + d.column
}

// record returns the deletion as a .mods2 file has it.
func (d deletion) record() []byte {
	const ofTable, ofTree, everyDevice = 0, 1, 0
	record := []byte{ofTree}
	addText := func(s string) { record = append(binary.AppendVarint(record, int64(len(s))), s...) }
	record = binary.BigEndian.AppendUint64(record, uint64(d.times.Start))
	record = binary.BigEndian.AppendUint64(record, uint64(d.times.End))
	if !isTable(d.device.String()) {
		addText(d.pattern())
		return record
	}
	record[0] = ofTable
	addText(d.device.Table())
	record = append(record, everyDevice)
	if d.column == "" {
		return binary.AppendVarint(record, 0)
	}
	record = binary.AppendVarint(record, 1)
	addText(d.column)
	return record
}

// write saves the file, and beside it the kind of deletion file that goes with its version.
func (in input) write(t require.TestingT, name string) {
	in.Write(t, name)
	var text, records []byte
	for _, d := range in.deletions {
		text = fmt.Appendf(text, "DELETION,%s,999999999,%d,%d\n", d.pattern(), d.times.Start, d.times.End)
		records = append(records, d.record()...)
	}
	switch {
	case len(in.deletions) == 0:
	case in.Version == tsfile.V3:
		tt.WriteFile(t, name+".mods", text)
	default:
		tt.WriteFile(t, name+".mods2", records)
	}
}

func (in input) deletes(s tt.Series, time int64) bool {
	for _, d := range in.deletions {
		if d.takes(s, time) {
			return true
		}
	}
	return false
}

// counts are the figures that do not depend on how the work was done.
type counts struct{ deleted, overwritten, kept, conflicts int64 }

// expect works out the view with a plain map.
func expect(inputs []input) (tt.Model, counts) {
	type cell struct {
		series tt.Series
		time   int64
	}
	type write struct {
		point    tt.Point
		argument int
	}
	var n counts
	writes := map[cell][]write{}
	for _, in := range inputs {
		model := in.Model()
		if in.isAltered {
			model = castModel(model)
		}
		for s, points := range model {
			for _, p := range points {
				switch {
				case !in.deletes(s, p.Time):
					writes[cell{s, p.Time}] = append(writes[cell{s, p.Time}], write{p, in.argument})
				case s.Type != tsfile.Vector:
					n.deleted++
				}
			}
		}
	}

	unsorted := tt.Model{}
	for c, all := range writes {
		last := all[len(all)-1]
		unsorted[c.series] = append(unsorted[c.series], last.point)
		if c.series.Type == tsfile.Vector {
			continue
		}
		n.kept++
		for _, w := range all[:len(all)-1] {
			n.overwritten++
			if w.argument != last.argument && w.point != last.point {
				n.conflicts++
			}
		}
	}
	return visible(unsorted), n
}

// visible sorts the points, and leaves out a tree device's rows, which nothing can read apart from its values.
func visible(m tt.Model) tt.Model {
	return m.Filter(func(s tt.Series, _ tt.Point) bool { return s.Type != tsfile.Vector || isTable(s.Device) })
}

// countLonePages counts the pages with times of their own that overlap no other, lie in one partition
// and are near no deletion.
func countLonePages(inputs []input, scheme partition.Scheme) (lone int64) {
	type page struct {
		times timerange.Range
		in    *input
	}
	timelines := map[tt.Series][]page{}
	for i, in := range inputs {
		for _, g := range in.Groups {
			for _, c := range g.Chunks {
				s := tt.SeriesOf(g.Device, c.Name, c.Type)
				for _, p := range c.Pages {
					if len(p.Times) > 0 {
						timelines[s] = append(timelines[s], page{timerange.Of(p.Times[0], p.Times[len(p.Times)-1]), &inputs[i]})
					}
				}
			}
		}
	}
	for s, pages := range timelines {
		for i, p := range pages {
			isLone := scheme.Of(p.times.Start).Covers(p.times)
			for k, other := range pages {
				isLone = isLone && (k == i || !other.times.Overlaps(p.times))
			}
			for _, d := range p.in.deletions {
				// A tree device whose values are all deleted loses its other rows too.
				isNear := d.times.Overlaps(p.times) || s.Type == tsfile.Vector && !isTable(s.Device)
				isLone = isLone && (!d.reaches(s.Device) || !isNear)
			}
			if isLone {
				lone++
			}
		}
	}
	return lone
}
