package tsfile

import (
	"cmp"
	"iter"
	"slices"

	"tsload/internal/fault"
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

// A Series is a record of the index:
//
//	u8    flags        0x01 if it has several chunks, plus the role, which many writers leave out
//	vstr  measurement
//	u8    data type
//	uvar  size of the chunk list in bytes
//	statistics
//	chunk list, each { i64 offset,  statistics if there are several }
type Series struct {
	Name   string
	Type   DataType
	Role   Role
	Offset int64 // of the record
	Stats  Statistics
	Chunks []Chunk
}

const severalChunks = 0x01

// A Chunk is one that the index lists.
type Chunk struct {
	Place
	Stats Statistics
	// Ordinal is the chunk's position in its series, or for a value chunk that of its time chunk.
	Ordinal int
	// IsReencoded says that it is made on reading, and that not all of its pages are stored ones.
	IsReencoded bool
}

func (c *cursor) seriesRecord() (s Series) {
	flags := c.u8()
	several := flags&severalChunks != 0
	s.Role = Role(flags & roleMask)
	s.Name = string(c.vstr())
	s.Type = c.dataType()
	listSize := c.size()
	s.Stats = c.statistics(s.Type)
	list := cursor{data: c.bytes(listSize)}
	for list.left() > 0 {
		chunk := Chunk{Place: Place{Offset: list.i64()}, Stats: s.Stats}
		if several {
			chunk.Stats = list.statistics(s.Type)
		}
		s.Chunks = append(s.Chunks, chunk)
	}
	switch {
	case flags&^(roleMask|severalChunks) != 0 || s.Role == roleMask:
		c.failf("it has the unknown flags %#02x", flags)
	case list.err != nil:
		c.failf("its chunk list: %v", list.err)
	case len(s.Chunks) == 0 || len(s.Chunks) > 1 && !several:
		c.failf("it lists %d chunks under the flags %#02x", len(s.Chunks), flags)
	case (s.Type == Vector) != (s.Name == ""):
		c.failf("the series %q is of type %v", s.Name, s.Type)
	}
	return s
}

// Restate gives the series the statistics of its chunks.
func (s *Series) Restate() {
	total := Summary{Type: s.Type}
	for _, c := range s.Chunks {
		total.Merge(c.Stats.Summary(s.Type))
	}
	s.Stats, _ = total.Store(nil)
}

// DeviceIDs returns the devices in index order.
func (f *File) DeviceIDs() []DeviceID {
	ids := make([]DeviceID, len(f.devices))
	for i, ref := range f.devices {
		ids[i] = ref.id
	}
	return ids
}

// Devices yields the devices in index order. After an error it can go on with the next.
func (f *File) Devices() iter.Seq2[*Device, error] {
	return func(yield func(*Device, error) bool) {
		for _, ref := range f.devices {
			if !yield(f.readDevice(ref)) {
				return
			}
		}
	}
}

// StoredDevices is Devices without stand-ins, and with statistics that may end before they start.
func (f *File) StoredDevices() iter.Seq2[*Device, error] {
	return func(yield func(*Device, error) bool) {
		for _, ref := range f.devices {
			if !yield(f.readStoredDevice(ref)) {
				return
			}
		}
	}
}

// Device returns one device, or nil if the file does not have it.
func (f *File) Device(id DeviceID) (*Device, error) {
	i, found := slices.BinarySearchFunc(f.devices, id, func(ref deviceRef, id DeviceID) int { return ref.id.Compare(id) })
	if !found {
		return nil, nil
	}
	return f.readDevice(f.devices[i])
}

// IsTable reports whether a device is of the table model. It needs the schema for a table named root, which shares its ids with paths of two nodes.
func (f *File) IsTable(id DeviceID) bool {
	if f.Version == V4 && id.Table() == "root" {
		schema := f.Schema("root")
		return schema != nil && !schema.IsForTree()
	}
	return f.Version == V4 && !id.underRoot()
}

func (f *File) readDevice(ref deviceRef) (*Device, error) {
	if ref.given != nil {
		return ref.given, nil
	}
	if f.derivation != nil {
		return f.readDerivedDevice(ref.id)
	}
	d, err := f.readStoredDevice(ref)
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

func (f *File) readStoredDevice(ref deviceRef) (*Device, error) {
	f.indexLock.Lock()
	defer f.indexLock.Unlock()
	d := f.NewDevice(ref.id)
	err := f.readSeries(d, ref.root)
	switch {
	case err != nil || f.indexOnly:
	case f.shed != nil:
		err = f.placeChunksAgain(d)
	default:
		err = f.placeChunks(d)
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
	err = w.visit(&node, 1, func(key string, r indexRange) error {
		c, err := w.read(r, &f.recordReader)
		for err == nil && c.left() > 0 {
			at := r.from + int64(c.at)
			s := c.seriesRecord()
			s.Offset = at
			if c.err != nil {
				return f.Damaged(at, "cannot read this series record: %v", c.err)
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
			at := f.scannedAt(chunk.Offset, next)
			if at < 0 || f.scanned[at].series != key || f.scanned[at].Type != s.Type {
				return f.Damaged(s.Offset, "the index lists a %v chunk at offset %d, where this series has none", s.Type, chunk.Offset).In(d.NameOf(s))
			}
			e := &f.scanned[at]
			e.listed = true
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
			if err := f.checkRole(d, s, chunk, e); err != nil {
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
	if chunk.Role != NonAligned || s.Role == ValueColumn && f.scanned[e.time].Role != NonAligned {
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
	if !slices.ContainsFunc(f.scanned, func(e scannedChunk) bool { return !e.listed }) {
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
		if i < len(f.scanned) && !f.scanned[i].listed {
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
