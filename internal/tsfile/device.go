package tsfile

import (
	"cmp"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/memory"
)

// A Device is one device's part of the index, checked against the data area.
type Device struct {
	ID DeviceID
	// Table is true in the table model and false in the tree model.
	Table bool
	// Series are sorted by name, so the time column of an aligned device is first.
	Series []Series
	// Defects are faults that trouble Apache's reader but not this one.
	Defects []*fault.Error
	// FromTree says that the chunks of a table device were written for the tree model.
	FromTree bool

	file *File
}

// NewDevice returns a device of the file, with no series yet.
func (f *File) NewDevice(id DeviceID) *Device {
	return &Device{ID: id, Table: f.IsTable(id), file: f}
}

// Schema returns the schema of the device's table, or nil.
func (d *Device) Schema() *TableSchema {
	if !d.Table {
		return nil
	}
	return d.file.Schema(d.ID.Table())
}

// Named returns the series of that name, or nil. The time column has the name "".
func (d *Device) Named(name string) *Series {
	i, found := slices.BinarySearchFunc(d.Series, name, func(s Series, name string) int { return CompareNames(s.Name, name) })
	if !found {
		return nil
	}
	return &d.Series[i]
}

// IndexMemory estimates the bytes that working on the device holds.
func (d *Device) IndexMemory() int64 {
	chunks := 0
	for i := range d.Series {
		chunks += len(d.Series[i].Chunks)
	}
	return indexMemory(int64(len(d.Series)), int64(chunks))
}

// Aligned reports whether the device has a time column.
func (d *Device) Aligned() bool { return d.Series[0].Role == TimeColumn }

// Columns returns the series other than the time column.
func (d *Device) Columns() []Series {
	if d.Aligned() {
		return d.Series[1:]
	}
	return d.Series
}

// NameOf names a series for a message.
func (d *Device) NameOf(s *Series) string {
	if s.Type == Vector {
		return d.ID.String() + " (time column)"
	}
	return d.ID.String() + "." + s.Name
}

// IsTable reports whether a device is of the table model. It needs the schema for a table named root, which shares its ids with paths of two nodes.
func (f *File) IsTable(id DeviceID) bool {
	if f.Version == V4 && id.Table() == "root" {
		schema := f.Schema("root")
		return schema != nil && !schema.IsForTree()
	}
	return f.Version == V4 && !id.underRoot()
}

// DeviceAt returns the device at a position in index order.
func (f *File) DeviceAt(position int) (*Device, error) {
	if f.given != nil {
		return f.given[position], nil
	}
	if f.derivation != nil {
		return f.readDerivedDevice(f.DeviceIDAt(position))
	}
	d, err := f.readStoredDevice(position)
	if err != nil {
		return nil, err
	}
	if f.standIns != nil {
		f.standIns.replaceChunks(d)
	}
	if err := d.checkEnds(); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Device) checkEnds() error {
	for i := range d.Series {
		s := &d.Series[i]
		err := s.Stats.checkEnds()
		for k := 0; err == nil && k < len(s.Chunks); k++ {
			err = s.Chunks[k].Stats.checkEnds()
		}
		if err != nil {
			return d.file.Damaged(s.Offset, "cannot read this series record: %v", err).In(d.NameOf(s))
		}
	}
	return nil
}

func (f *File) readStoredDevice(position int) (*Device, error) {
	f.indexLock.Lock()
	defer f.indexLock.Unlock()
	d := f.NewDevice(f.DeviceIDAt(position))
	err := f.readSeries(d, f.devices.refs[position].root)
	switch {
	case err != nil || f.indexOnly:
	case f.shed != nil:
		err = f.placeChunksAgain(d)
	default:
		err = f.placeChunks(d)
		err = cmp.Or(f.scanned.Err(), err)
	}
	if err != nil {
		e := fault.Of(err)
		e.Series = cmp.Or(e.Series, d.ID.String())
		return nil, err
	}
	return d, nil
}

func (f *File) readSeries(d *Device, root indexRange) error {
	w := f.newWalk(false)
	node, err := w.node(root)
	if err != nil {
		return err
	}
	sorted := true
	records := newSeriesReader()
	err = w.visit(&node, 1, func(key string, r indexRange) (err error) {
		records.stream, err = w.open(r, &f.recordReader)
		records.leafEnd = r.to
		for err == nil && records.unread() > 0 {
			s := records.record()
			at := s.Offset
			if records.err != nil {
				return cmp.Or(records.readErr, error(f.Damaged(at, "cannot read this series record: %v", records.err)))
			}
			if !records.fits(0) {
				continue
			}
			if at == r.from && s.Name != key {
				w.defect(at, d.NameOf(&s), "the index entry %q leads to it, so a search can miss it", key)
			}
			n := len(d.Series)
			if n > 0 && CompareNames(d.Series[n-1].Name, s.Name) > 0 {
				w.defect(at, d.NameOf(&s), "the index lists it after %q, so a search can miss either", d.Series[n-1].Name)
				sorted = false
			}
			d.Series = append(d.Series, s)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !records.fits(0) {
		return memory.Refusal(indexMemory(records.series, records.chunks), f.Path, "the index of this device lists %d chunks of %d series", records.chunks, records.series)
	}
	d.Defects = w.defects
	if !sorted {
		SortSeries(d.Series)
	}
	for i := range d.Series {
		s := &d.Series[i]
		if i > 0 && s.Name == d.Series[i-1].Name {
			return f.Damaged(s.Offset, "the index lists the series twice").In(d.NameOf(s))
		}
		role := d.roleOf(s)
		if s.Role != NonAligned && s.Role != role {
			d.Defects = append(d.Defects, fault.New(fault.Index, f.Path, "the index marks a %v series as a %v series", role, s.Role).At(s.Offset).In(d.NameOf(s)))
		}
		s.Role = role
	}
	return nil
}

// SortSeries puts series in the order of the index.
func SortSeries(series []Series) {
	slices.SortFunc(series, func(a, b Series) int { return CompareNames(a.Name, b.Name) })
}

// roleOf goes by the types of the device's series, since many writers leave the role out of the index.
func (d *Device) roleOf(s *Series) Role {
	switch {
	case s.Type == Vector:
		return TimeColumn
	case d.Series[0].Type == Vector:
		return ValueColumn
	default:
		return NonAligned
	}
}

// placeChunks finds each listed chunk in the data area, which decides how aligned chunks pair.
func (f *File) placeChunks(d *Device) error {
	device := deviceKey(d.ID)
	var times []int32 // the numbers of the time chunks in f.scanned
	next := 0         // the number that the next chunk most likely has
	for i := range d.Series {
		s := &d.Series[i]
		key := seriesKey(device, s.Name)
		for k := range s.Chunks {
			chunk := &s.Chunks[k]
			at := f.scanned.find(chunk.Offset, next)
			var e scannedChunk
			if at >= 0 {
				e = f.scanned.Get(at)
			}
			if at < 0 || e.series != key || e.Type != s.Type {
				return f.Damaged(s.Offset, "the index lists a %v chunk at offset %d, where this series has none", s.Type, chunk.Offset).In(d.NameOf(s))
			}
			f.scanned.markListed(at)
			next = at + 1
			chunk.Place = e.Place
			chunk.Ordinal = k
			switch s.Role {
			case TimeColumn:
				times = append(times, int32(at))
			case ValueColumn:
				ordinal, paired := slices.BinarySearch(times, e.time)
				if !paired {
					return f.Damaged(chunk.Offset, "the value chunk belongs to no time chunk that the index lists").In(d.NameOf(s))
				}
				chunk.Ordinal = ordinal
			}
			if k > 0 && (chunk.Offset <= s.Chunks[k-1].Offset || chunk.Ordinal < s.Chunks[k-1].Ordinal) {
				return f.Damaged(s.Offset, "the index lists the chunks out of order").In(d.NameOf(s))
			}
			if err := f.checkRole(d, s, chunk, &e); err != nil {
				return err
			}
		}
		if err := f.dropReplaced(d, s); err != nil {
			return err
		}
		if s.Role == ValueColumn && len(s.Chunks) != len(times) {
			d.Defects = append(d.Defects, fault.New(fault.MissingChunk, f.Path,
				"the column has %d chunks for %d time chunks, so Apache's reader pairs it with the wrong times or fails", len(s.Chunks), len(times)).
				At(s.Offset).In(d.NameOf(s)))
		}
	}
	return nil
}

// dropReplaced leaves out the empty chunks of a column that was dropped and made again; see Pairer.
func (f *File) dropReplaced(d *Device, s *Series) error {
	var first *fault.Error
	for k := 1; k < len(s.Chunks); k++ {
		empty := &s.Chunks[k-1]
		if empty.Ordinal != s.Chunks[k].Ordinal {
			continue
		}
		if empty.Stats.Count > 0 {
			return f.Damaged(s.Offset, "the index gives %d points to a chunk with no pages", empty.Stats.Count).In(d.NameOf(s))
		}
		if f.replaced == nil {
			f.replaced = map[int64]bool{}
		}
		f.replaced[empty.Offset] = true
		if first == nil {
			first = fault.New(fault.ChunkForm, f.Path, "the column was dropped or emptied, then written again before a flush, and has two chunks for one time chunk, "+
				"so Apache's reader and the server that wrote it miss its values").At(empty.Offset).In(d.NameOf(s))
		}
	}
	if first != nil {
		d.Defects = append(d.Defects, first)
		s.Chunks = slices.DeleteFunc(s.Chunks, f.isReplaced)
	}
	return nil
}

func (f *File) isReplaced(c Chunk) bool { return f.replaced[c.Offset] }

// checkRole lets pass the early C++ files, which mark all chunks of an aligned device as non-aligned.
func (f *File) checkRole(d *Device, s *Series, chunk *Chunk, e *scannedChunk) error {
	if chunk.Role == s.Role {
		return nil
	}
	wrong := fault.New(fault.ChunkForm, f.Path, "a %v chunk is marked as a %v chunk", s.Role, chunk.Role).At(chunk.Offset).In(d.NameOf(s))
	if chunk.Role != NonAligned || s.Role == ValueColumn && f.scanned.Get(int(e.time)).Role != NonAligned {
		return wrong.Advise("restore the file from a copy")
	}
	chunk.Role = s.Role
	d.Defects = append(d.Defects, wrong)
	return nil
}

// Strays reports the chunks that the index leaves out. They are not data: Apache's writer leaves
// such chunks behind when a series changes type. Call it once every device has been read.
func (f *File) Strays(report func(...*fault.Error)) error {
	if f.derivation != nil && !f.derivation.Selects() {
		return f.base.Strays(report)
	}
	if f.scanned == nil || f.scanned.listedCount == f.scanned.Len() {
		return nil
	}
	i := 0
	for r, err := range f.Records() {
		if err != nil {
			return err
		}
		if r.Kind != ChunkRecord {
			continue
		}
		if i < f.scanned.Len() && !f.scanned.isListed(i) {
			d := Device{ID: r.Device}
			s := Series{Name: string(r.Measurement), Type: r.Type}
			report(fault.New(fault.StrayChunk, f.Path, "the index does not list this chunk, so it is not data").At(r.Offset).In(d.NameOf(&s)))
		}
		i++
	}
	return nil
}

// InBloomFilter reports whether IoTDB, which asks the filter first, would look for the series.
func (f *File) InBloomFilter(d *Device, s *Series) bool {
	var key [256]byte
	return f.bloom.mayHold(append(append(d.ID.appendText(key[:0]), '.'), s.Name...))
}
