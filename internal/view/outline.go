package view

import (
	"iter"

	"tsload/internal/tsfile"
)

// An Outline says which columns a device has in the view.
type Outline struct {
	Place   Place
	ID      tsfile.DeviceID
	Aligned bool
	// Columns are in the order of their names.
	Columns []Column
}

// A Column is a series in its last type.
type Column struct {
	Name string
	Type tsfile.DataType
}

// A Place is where one Reader finds a device.
type Place struct{ from, to int }

// Outlines yields the devices of the scope in order, from their indexes. It is the first step of reading
// a scope as rows in place of chunks, and Stretches is the second. It adds to the Figures the points that
// are deleted without being read, so it must be called once.
func (r *Reader) Outlines() iter.Seq2[Outline, error] {
	return func(yield func(Outline, error) bool) {
		p := &planner{Reader: r, window: r.scope.Times}
		for place := r.placeAt(0); place.from < len(r.devices); place = r.placeAt(place.to) {
			holders, err := p.readDevice(r.devices[place.from:place.to])
			if err != nil {
				yield(Outline{}, r.blame(err))
				return
			}
			if len(holders) == 0 {
				continue
			}
			o := Outline{Place: place, ID: holders[0].ID, Aligned: holders[0].Aligned(), Columns: columnsOf(p.joinColumns(holders))}
			if !yield(o, nil) {
				return
			}
		}
		r.Figures.Deleted += p.deleted
	}
}

// DeviceCount returns how many devices Outlines yields at most.
func (r *Reader) DeviceCount() (n int) {
	for place := r.placeAt(0); place.from < len(r.devices); place = r.placeAt(place.to) {
		n++
	}
	return n
}

// placeAt returns the place of the device that starts at a position of r.devices.
func (r *Reader) placeAt(from int) Place {
	to := from
	for to < len(r.devices) && r.idOf(r.devices[to]) == r.idOf(r.devices[from]) {
		to++
	}
	return Place{from, to}
}

func columnsOf(series []*tsfile.Series) []Column {
	columns := make([]Column, len(series))
	for i, s := range series {
		columns[i] = Column{s.Name, s.Type}
	}
	return columns
}
