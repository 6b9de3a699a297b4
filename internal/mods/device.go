package mods

import "tsload/internal/timerange"

// Device holds the deletions that can touch one device. A nil *Device deletes nothing.
type Device struct {
	set        *Set
	states     []nodeID     // tree model: where the device's path leads in the index
	selections []*selection // table model: the predicates that the device meets
	rows       timerange.Sets
}

// Device narrows the set to one device. It returns nil if no record can touch it.
//
// segments is a V4 device id, in which nil is a null tag; a V3 id is one
// segment that holds the whole path. Tree records never touch a table device,
// nor table records a tree device.
func (s *Set) Device(segments []*string, table bool) *Device {
	if s.Len() == 0 || len(segments) == 0 || segments[0] == nil {
		return nil
	}
	if table {
		return s.tableDevice(segments)
	}
	states := s.tree.walk(deviceNodes(segments))
	if len(states) == 0 {
		return nil
	}
	return &Device{set: s, states: states}
}

func (s *Set) tableDevice(segments []*string) *Device {
	index := s.tables[*segments[0]]
	if index == nil {
		return nil
	}
	selections := index.matching(segments)
	if len(selections) == 0 {
		return nil
	}
	// Table records carry no file offset, so any chunk offset will do.
	return &Device{set: s, selections: selections, rows: deletedBy(rowBuckets(selections), 0)}
}

func rowBuckets(selections []*selection) (buckets []*bucket) {
	for _, sel := range selections {
		buckets = appendFilled(buckets, sel.rows)
	}
	return buckets
}

// Rows returns the times at which whole rows vanish, time column included.
// Only table records without a column list do that.
func (d *Device) Rows() timerange.Sets {
	if d == nil {
		return nil
	}
	return d.rows
}

// Column returns every time at which a chunk of the measurement loses its
// value, Rows included. chunkOffset is where the chunk's header starts in the file.
func (d *Device) Column(measurement string, chunkOffset int64) timerange.Sets {
	if d == nil {
		return nil
	}
	return deletedBy(d.buckets(measurement), min(chunkOffset, everyChunk-1))
}

func (d *Device) buckets(measurement string) []*bucket {
	buckets := d.set.tree.appendBuckets(make([]*bucket, 0, 8), d.states, measurement)
	for _, sel := range d.selections {
		buckets = appendFilled(buckets, sel.rows)
		buckets = appendFilled(buckets, sel.columns[measurement])
	}
	return buckets
}
