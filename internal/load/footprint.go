package load

import (
	"hash/maphash"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A footprint is where a file has data, by hashes of names.
type footprint struct {
	// devices is nil if the file's index could not be read.
	devices map[uint64]manifest.Extent
	types   []seriesType
	// empty says that the file is known to hold nothing.
	empty bool
}

type seriesType struct {
	series uint64
	shape
}

type shape struct {
	dataType tsfile.DataType
	role     tsfile.Role
}

var nameSeed = maphash.MakeSeed()

func hashOf(names ...string) (h uint64) {
	for _, name := range names {
		h = maphash.Comparable(nameSeed, struct {
			before uint64
			name   string
		}{h, name})
	}
	return h
}

func footprintOf(src *source.Source, database string) (footprint, error) {
	f := footprint{devices: map[uint64]manifest.Extent{}}
	seen := map[uint64]bool{}
	for d, err := range src.Devices() {
		if err != nil {
			return footprint{}, err
		}
		// A table's columns have one type for all its devices.
		space, device := "", d.ID.String()
		owner := device
		if d.Table {
			space, owner = database, d.ID.Table()
		}
		var extent manifest.Extent
		before := len(f.types)
		deletions := src.DeletionsOf(d)
		for i := range d.Series {
			s := &d.Series[i]
			extent.Add(manifest.ExtentOf(s.Role, s.Stats))
			if key := hashOf(space, owner, s.Name); !seen[key] && !deletions.Erases(s) && s.Role != tsfile.TimeColumn {
				if f.types = append(f.types, seriesType{key, shape{s.Type, s.Role}}); d.Table {
					seen[key] = true
				}
			}
		}
		f.devices[hashOf(space, device)] = extent
		// A tree device is aligned or not as a whole, whichever series each file has.
		if !d.Table && len(f.types) > before {
			f.types = append(f.types, seriesType{hashOf(space, device), shape{role: f.types[before].role}})
		}
	}
	return f, nil
}

// mustPrecede reports whether a later file may overwrite points of this one. Where this one cannot
// be read, its place in a data directory tells: only unsequence files of its partition overwrite.
func (d *delivery) mustPrecede(later *delivery) bool {
	if d.footprint.devices == nil {
		a, b := d.Origin, later.Origin
		return !d.footprint.empty && a != nil && b != nil && b.Space == "unsequence" &&
			a.Database == b.Database && a.Region == b.Region && a.Partition == b.Partition
	}
	for device, b := range later.footprint.devices {
		if a, ok := d.footprint.devices[device]; ok && a.MinTime <= b.MaxTime && b.MinTime <= a.MaxTime {
			return true
		}
	}
	return false
}

// seriesTypes has the types of the series that are on their way to a server. The server cannot yet
// say that a later file disagrees with them, and would load both.
type seriesTypes struct {
	shapes map[uint64]shape
	// keep is for a dry run, in which nothing ever reaches the server.
	keep bool
}

func (t *seriesTypes) forget() {
	if !t.keep {
		t.shapes = nil
	}
}

// full reports whether the queue should let its files arrive, so that these can be forgotten.
func (t *seriesTypes) full() bool { return !t.keep && len(t.shapes) > 500_000 }

func (t *seriesTypes) add(d *delivery) error {
	for _, s := range d.footprint.types {
		if known, ok := t.shapes[s.series]; ok && known != s.shape {
			return fault.New(fault.Schema, string(d.Path), "a series has another type or alignment than in a file before it in this load").
				Advise("run the same command again to have the series named, or compare the files with `tsload inspect --series`")
		}
	}
	if t.shapes == nil {
		t.shapes = map[uint64]shape{}
	}
	for _, s := range d.footprint.types {
		t.shapes[s.series] = s.shape
	}
	return nil
}
