package backfill

import (
	"slices"
	"sync/atomic"

	"tsload/internal/csvfile"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// A device is one of those that a file has rows of.
type device struct {
	id tsfile.DeviceID
	// number is its place among them in index order.
	number           uint32
	isTable, aligned bool
	// series can be shared with other devices.
	series []series
	// fields has the column of each of the series, except in the form of points.
	fields []int
	// filled has a bit for each of the series, which is set once that has a value.
	filled []atomic.Uint64
}

// A series is one of a device's.
type series struct {
	name     string
	dataType tsfile.DataType
	typeFrom TypeSource
}

func (d *device) isFilled(series int) bool {
	return d.filled[uint(series)/64].Load()&(1<<(uint(series)%64)) != 0
}

func (d *device) fill(series int) {
	if !d.isFilled(series) {
		d.filled[series/64].Or(1 << (series % 64))
	}
}

// A target is where some fields of a row go: to the series of a device from the first on, in order.
type target struct {
	device *device
	fields []int
	first  int
	// problem, if not nil, is why they can go nowhere. It lacks the row's place.
	problem *fault.Error
}

// A directory has the devices of a file.
type directory struct {
	*file
	// devices are in index order once all are known.
	devices []*device
	byID    map[tsfile.DeviceID]*device
	// targets has those of a row by its key.
	targets map[string][]target
	// shared has the series of each group of fields.
	shared [][]series
	// examples has for each field one of its series, and the zero value for other columns.
	examples []series
	// fieldTypes has, in the form of points, the type of each field of a table.
	fieldTypes map[[2]string]tsfile.DataType
	// pointSeries has, in that form, the position of each series in its device.
	pointSeries  map[seriesName]int
	warnedOfCase bool
}

type seriesName struct {
	device      *device
	measurement string
}

func (f *file) newDirectory() (*directory, error) {
	keys, err := f.keys.Load()
	if err != nil {
		return nil, err
	}
	f.keys.Discard()
	d := &directory{
		file: f, byID: map[tsfile.DeviceID]*device{}, targets: map[string][]target{},
		fieldTypes: map[[2]string]tsfile.DataType{}, pointSeries: map[seriesName]int{},
	}
	for _, fields := range f.layout.groups {
		d.shared = append(d.shared, f.seriesOf(fields))
	}
	for len(keys) > 0 {
		var key []byte
		key, keys = cutSized(keys)
		d.targets[string(key)] = d.targetsOf(cellsOfKey(key))
	}
	slices.SortFunc(d.devices, func(a, b *device) int { return a.id.Compare(b.id) })
	d.byID, d.pointSeries = nil, nil
	d.align()
	for i, each := range d.devices {
		each.number = uint32(i)
		each.filled = make([]atomic.Uint64, (len(each.series)+63)/64)
	}
	return d, nil
}

// seriesOf returns those that fields have unless a server says otherwise.
func (f *file) seriesOf(fields []int) []series {
	all := make([]series, len(fields))
	for i, position := range fields {
		c := &f.layout.columns[position]
		all[i] = series{name: c.measurement, dataType: c.dataType, typeFrom: c.typeFrom}
		switch {
		case c.dataType == noType:
			all[i].dataType, all[i].typeFrom = f.inferred[position], FromValues
		case f.hasAnyText(c):
			all[i].dataType = f.textType()
		}
	}
	return all
}

func (d *directory) deviceOf(id tsfile.DeviceID, isTable bool, group int) *device {
	known := d.byID[id]
	if known == nil {
		known = &device{id: id, isTable: isTable}
		if d.layout.form != PointsForm {
			known.series, known.fields = d.shared[group], d.layout.groups[group]
		}
		d.byID[id] = known
		d.devices = append(d.devices, known)
	}
	return known
}

func treeID(path string) tsfile.DeviceID { return tsfile.TreeDeviceID(path, tsfile.V4) }

func (d *directory) targetsOf(cells []csvfile.Cell) []target {
	l := d.layout
	if l.form == PathsForm {
		targets := make([]target, len(l.groups))
		for i, fields := range l.groups {
			targets[i] = target{device: d.deviceOf(treeID(l.columns[fields[0]].device), false, i), fields: fields}
		}
		return targets
	}
	texts, problem := d.keyTexts(cells)
	switch {
	case problem != nil:
		return []target{{problem: problem}}
	case l.form == PointsForm:
		return []target{d.pointTarget(texts)}
	case l.form == TableForm:
		id := tsfile.NewDeviceID(append([]*string{&l.table}, texts...)...)
		return []target{{device: d.deviceOf(id, true, 0), fields: l.groups[0]}}
	}
	path, problem := d.pathOf(texts)
	if problem != nil {
		return []target{{problem: problem}}
	}
	return []target{{device: d.deviceOf(treeID(path), false, 0), fields: l.groups[0]}}
}

// badKey returns the fault of the key column at that place among them.
func (d *directory) badKey(key int, format string, args ...any) *fault.Error {
	e := fault.New(fault.BadRows, d.Path, format, args...)
	e.Column = d.layout.columns[d.layout.keys[key]].name
	return e
}

// keyTexts has nil for a null.
func (d *directory) keyTexts(cells []csvfile.Cell) ([]*string, *fault.Error) {
	texts := make([]*string, len(cells))
	size := 0
	for i := range cells {
		text, present := d.dialect.text(&cells[i])
		if present && d.layout.columns[d.layout.keys[i]].isHex {
			decoded, err := appendFromHex(nil, text)
			if err != nil {
				return nil, d.badKey(i, "%s is not a BLOB", quoteCell(text)).Advise(exportAgain)
			}
			text = decoded
		}
		size += len(text)
		if size > tsfile.MaxHeaderSize/2 {
			return nil, d.badKey(i, "%s is too long to name a device", quoteCell(text)).Advise("make the column a field")
		}
		if present {
			texts[i] = new(string(text))
		}
	}
	return texts, nil
}

func (d *directory) pathOf(texts []*string) (string, *fault.Error) {
	cells := make([]string, len(texts))
	for i, text := range texts {
		if text == nil || *text == "" {
			return "", d.badKey(i, "the cell is empty, so the row has no device").Advise("fill it in; a table, with --table and --tags, can have nulls")
		}
		cells[i] = *text
	}
	if d.layout.isOwn() {
		return cells[0], nil
	}
	into := d.rules.into
	if d.layout.form == DevicesForm {
		into = template{nodes: []string{hole}}
	}
	path, err := into.fill(cells)
	if err != nil {
		name := d.layout.columns[d.layout.keys[0]].name
		return "", d.badKey(0, "%s %v", quoteCell([]byte(cells[0])), err).Advise("if the cells are only the last node, give a flag such as --into 'root.plant.{%s}'", name)
	}
	return path, nil
}

// align says how each device is stored unless a server has it.
func (d *directory) align() {
	listed := map[tsfile.DeviceID]bool{}
	export := d.layout.export
	if export != nil {
		for _, path := range export.AlignedDevices {
			listed[treeID(path)] = true
		}
	}
	for _, each := range d.devices {
		each.aligned = each.isTable || d.rules.Aligned || listed[each.id] || export != nil && export.Aligned == "all"
	}
}

// chooseExamples takes for each field the series of its first device, unless that of a later one has its type from the values.
func (d *directory) chooseExamples() {
	d.examples = make([]series, len(d.layout.columns))
	var last *series
	for _, each := range d.devices {
		// Most devices share the series of the one before.
		if len(each.fields) == 0 || &each.series[0] == last {
			continue
		}
		last = &each.series[0]
		for i, position := range each.fields {
			if d.examples[position].typeFrom == "" || each.series[i].typeFrom == FromValues {
				d.examples[position] = each.series[i]
			}
		}
	}
}
