package plainmerge

import (
	"hash/maphash"
	"slices"
	"sync"

	"tsload/internal/cast"
	"tsload/internal/memory"
	"tsload/internal/spill"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A pastSchema is what the files of data directories tell of how their server's schema has changed.
type pastSchema struct {
	// types are by a hash of the series' name. Even reading them needs the lock.
	types *spill.Map[cast.History]
	lock  sync.Mutex
	// tags has, by the key of a table's rows, the newest of its schemas that fit the rows of their own file.
	tags map[uint64]datedTags
}

type datedTags struct {
	names     []string
	createdMS int64
}

func newPastSchema() *pastSchema {
	return &pastSchema{types: spill.NewMap[cast.History](memory.Available()/8, "the names of all series"), tags: map[uint64]datedTags{}}
}

var nameSeed = maphash.MakeSeed()

// seriesKey is the same for a column in all devices of a table.
func seriesKey(device Name, measurement string) uint64 {
	type series struct {
		device      Name
		measurement string
	}
	if device.Table {
		device.ID = tsfile.NewDeviceID(new(device.ID.Table()))
	}
	return maphash.Comparable(nameSeed, series{device, measurement})
}

func hasPoints(s *tsfile.Series) bool {
	return slices.ContainsFunc(s.Chunks, func(c tsfile.Chunk) bool { return c.Stats.Count > 0 })
}

// A fileSchema is one file's part of a pastSchema, while its devices are added.
type fileSchema struct {
	*pastSchema
	file *File
	// fitting has nil for a table whose schema lacks something that its rows have.
	fitting map[uint64]*tsfile.TableSchema
}

func (past *pastSchema) begin(f *File) fileSchema {
	return fileSchema{pastSchema: past, file: f, fitting: map[uint64]*tsfile.TableSchema{}}
}

func (s fileSchema) add(d *walk.Device) {
	if !s.file.Rank.InDataDirectory() {
		return
	}
	name := nameOf(s.file, d)
	live := *d.Device
	live.Series = nil
	for _, series := range d.LiveColumns() {
		if hasPoints(series) {
			key := seriesKey(name, series.Name)
			history, _ := s.types.Get(key)
			history.Add(series.Type, s.file.Rank.CreatedMS())
			s.types.Put(key, history)
			live.Series = append(live.Series, *series)
		}
	}
	if !d.Table {
		return
	}
	key := seriesKey(name, "")
	schema, seen := s.fitting[key]
	if !seen {
		schema = d.Schema()
	}
	live.Series = slices.Insert(live.Series, 0, d.Series[0])
	if schema != nil && !schema.Fits(&live) {
		schema = nil
	}
	s.fitting[key] = schema
}

func (s fileSchema) end() {
	created := s.file.Rank.CreatedMS()
	for key, schema := range s.fitting {
		newest, known := s.tags[key]
		if schema != nil && (!known || created > newest.createdMS) {
			s.tags[key] = datedTags{names: schema.Tags(), createdMS: created}
		}
	}
}

// Tags returns the names of a table device's first tags, as far as they are sure. A server can have added
// tags while the file was open, or have dropped the table and made it again.
func (p Part) Tags() []string {
	var names []string
	if p.Owner.Rank.InDataDirectory() {
		names = p.past.tags[seriesKey(nameOf(p.Owner, p.Device), "")].names
	} else if p.Schema() != nil {
		names = p.Schema().Tags()
	}
	return names[:min(len(names), len(p.ID.Segments())-1)]
}

// lastType returns the type in which a server would return one of the part's series.
func (p Part) lastType(s *tsfile.Series) tsfile.DataType {
	if !p.Owner.Rank.InDataDirectory() {
		return s.Type
	}
	p.past.lock.Lock()
	defer p.past.lock.Unlock()
	history, _ := p.past.types.Get(seriesKey(nameOf(p.Owner, p.Device), s.Name))
	if err := p.past.types.Err(); err != nil {
		p.Owner.Fail(err)
	}
	last, explained := history.Last()
	if !explained || !cast.Possible(s.Type, last) {
		return s.Type
	}
	return last
}
