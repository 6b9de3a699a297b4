package plainmerge

import (
	"slices"

	"tsload/internal/memory"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A Name tells a device from all others.
type Name struct {
	// Table is true in the table model, and only then can there be a Database.
	Table    bool
	Database string
	// ID has V3's form for a tree device, whichever form its files have.
	ID tsfile.DeviceID
}

// TreeName returns the name of the tree device at a path.
func TreeName(path string) Name { return Name{ID: tsfile.TreeDeviceID(path, tsfile.V3)} }

func nameOf(f *File, d *walk.Device) Name { return nameOfID(f, d.ID, d.Table) }

func nameOfID(f *File, id tsfile.DeviceID, table bool) Name {
	if table {
		return Name{Table: true, Database: f.TableDatabase, ID: id}
	}
	return TreeName(id.String())
}

// A Device is one device within a window, over all files.
type Device struct {
	Name
	Times timerange.Range
	// Points is an upper bound.
	Points int64
	places []place
	past   *pastSchema
}

// A place is where a file has a device.
type place struct {
	owner *File
	file  *walk.File
	// position is among the devices of the file.
	position int
	// stored is the device as the window read it, if that is small, until the first call of Parts.
	stored *walk.Device
}

// keptIndex is the most memory that a place keeps, to save a second reading.
const keptIndex = 1 << 10

func (p *place) read() (*walk.Device, error) {
	stored := p.stored
	if stored == nil {
		return p.file.DeviceAt(p.position)
	}
	p.stored = nil
	return stored, nil
}

// A deviceList gathers the devices of a window.
type deviceList struct {
	times   timerange.Range
	timesOf func(Name) timerange.Range
	past    *pastSchema
	devices []*Device
	byName  map[Name]*Device
}

func (l *deviceList) add(f *File, stored *walk.Device, position int) {
	extent := stored.Extent()
	times := extent.Times().Intersect(l.times)
	name := nameOf(f, stored)
	if l.timesOf != nil {
		times = times.Intersect(l.timesOf(name))
	}
	if times.IsEmpty() {
		return
	}
	d := l.byName[name]
	if d == nil {
		d = &Device{Name: name, Times: timerange.None, past: l.past}
		l.byName[name] = d
		l.devices = append(l.devices, d)
	}
	d.Times = d.Times.Union(times)
	d.Points += extent.Points + extent.Rows
	p := place{owner: f, file: stored.File, position: position}
	if stored.IndexMemory() <= keptIndex && !slices.ContainsFunc(stored.Series, hasTexts) {
		p.stored = stored
	}
	d.places = append(d.places, p)
}

// hasTexts reports whether the statistics of a series can be of any size.
func hasTexts(s tsfile.Series) bool { return s.Type.TextsInStatistics() > 0 }

// A Part is what one file has of a device.
type Part struct {
	*walk.Device
	Owner *File
	past  *pastSchema
}

// Parts reads the device from the index of each file that has it, in the order of overwrites.
func (d *Device) Parts() (parts []Part) {
	var needed int64
	fits := true
	for i := range d.places {
		p := &d.places[i]
		if p.owner.Failure() != nil {
			continue
		}
		stored, err := p.read()
		if err != nil {
			p.owner.Fail(err)
			continue
		}
		needed += stored.IndexMemory()
		fits = fits && (len(parts) == 0 || memory.Allows(needed))
		if fits {
			parts = append(parts, Part{Device: stored, Owner: p.owner, past: d.past})
		}
	}
	if !fits {
		d.places[0].owner.Fail(memory.Refusal(needed, "", "%d files list very many chunks of this device", len(d.places)).In(d.ID.String()))
		return nil
	}
	return parts
}

// Measurements returns the sorted names of the series that deletions leave. The name "" stands for the
// rows of an aligned device.
func Measurements(parts []Part) []string {
	var names []string
	seen := map[string]bool{}
	for _, p := range parts {
		for i, s := range p.Series {
			isLeftOver := p.Owner.Rank.InDataDirectory() && !hasPoints(&p.Series[i])
			if !seen[s.Name] && !p.Erases(&p.Series[i]) && !isLeftOver {
				seen[s.Name] = true
				names = append(names, s.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}
