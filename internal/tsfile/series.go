package tsfile

import (
	"unsafe"

	"tsload/internal/memory"
)

// A Series is a record of the index:
//
//	u8    flags        0x01 if it has several chunks, plus the role, which many writers leave out
//	vstr  measurement
//	u8    data type
//	uvar  size of the chunk list in bytes
//	statistics
//	chunk list, each { i64 offset,  statistics if there are several }
//
// Of its statistics and those of its chunks, only the count and the times may be used. The values can be left in
// the file, where those of one long text take megabytes. A Column has its chunk's, and CheckStatistics reads the rest.
type Series struct {
	Name   string
	Type   DataType
	Role   Role
	Offset int64 // of the record
	Stats  Statistics
	Chunks []Chunk

	left leftValues
}

const severalChunks = 0x01

// A Chunk is one that the index lists.
type Chunk struct {
	Place
	Stats Statistics
	// Ordinal is the chunk's position in its series, or for a value chunk that of its time chunk.
	Ordinal int
	left    leftValues
	// IsReencoded says that it is made on reading, and that not all of its pages are stored ones.
	IsReencoded bool
}

// leftValues is where the file has the values of some statistics. It is zero if they are in memory. The offset
// is in two halves, so that a Chunk needs no padding.
type leftValues struct{ high, low, size uint32 }

func (v leftValues) offset() int64 { return int64(v.high)<<32 | int64(v.low) }

// withValues returns statistics with the values that were left in the file, if any were. Those are valid until the next read.
func (w *readAhead) withValues(s Statistics, left leftValues) (Statistics, error) {
	if left.size == 0 {
		return s, nil
	}
	data, err := w.from(left.offset(), int(left.size))
	if err != nil {
		return s, err
	}
	s.values = data[:left.size]
	return s, nil
}

// indexReader returns one for the values that were left in the file.
func (f *File) indexReader() *readAhead { return &readAhead{file: f, end: f.Size} }

// Restate gives the series the count and the times of its chunks.
func (s *Series) Restate() {
	s.Stats, s.left = NoStatistics(s.Type), leftValues{}
	for i := range s.Chunks {
		s.Stats = s.Stats.join(s.Chunks[i].Stats)
	}
}

// CheckStatistics compares those of a whole series with those of its chunks. It returns what differs, or "".
func (d *Device) CheckStatistics(s *Series) (wrong string, err error) {
	isRestated := s.Stats.values == nil && s.left.size == 0 && s.Type.valuesSize() != 0
	if isRestated {
		return "", nil
	}
	values := d.file.indexReader()
	total := Summary{Type: s.Type}
	for i := range s.Chunks {
		stats, err := values.withValues(s.Chunks[i].Stats, s.Chunks[i].left)
		if err != nil {
			return "", err
		}
		total.mergeCopy(stats)
	}
	stats, err := values.withValues(s.Stats, s.left)
	if err != nil {
		return "", err
	}
	return stats.Check(&total), nil
}

const (
	// maxHeldValues is more than the values of numbers and of usual texts take.
	maxHeldValues = 512
	// These are what a command holds for each chunk and series of the device in hand, its own bookkeeping included.
	memoryPerChunk  = int64(unsafe.Sizeof(Chunk{})) + 24
	memoryPerSeries = int64(unsafe.Sizeof(Series{})) + 200
)

// A seriesReader reads the records of one device.
type seriesReader struct {
	stream
	// leafEnd is that of the records in hand, which the stream is narrowed within.
	leafEnd int64
	// values has those that are held, and roomForValues says how many more bytes may be.
	values        []byte
	roomForValues int64
	// Once they exceed the room, chunks and series are only counted.
	chunks, series, room int64
}

func newSeriesReader() seriesReader {
	return seriesReader{roomForValues: memory.Available() / 32, room: memory.Room()}
}

func indexMemory(series, chunks int64) int64 { return series*memoryPerSeries + chunks*memoryPerChunk }

// fits reports whether there is room for what has been read, and that many more chunks.
func (r *seriesReader) fits(more int64) bool {
	needed := indexMemory(r.series, r.chunks+more)
	if needed > r.room && memory.Allows(needed) {
		r.room = memory.Room()
	}
	return needed <= r.room
}

func (r *seriesReader) record() (s Series) {
	s.Offset = r.offset()
	var flags byte
	var listSize int
	r.read(func() {
		flags = r.u8()
		s.Name = string(r.vstr())
		s.Type = r.dataType()
		listSize = r.size()
	})
	s.Role = Role(flags & roleMask)
	s.Stats, s.left = r.listedStatistics(s.Type)
	end := r.narrow(listSize)
	if r.err != nil {
		return s
	}
	r.series++
	several := flags&severalChunks != 0
	listed := r.chunkList(&s, several)
	r.widen(end)
	listErr := r.err
	r.err = nil
	switch {
	case flags&^(roleMask|severalChunks) != 0 || s.Role == roleMask:
		r.failf("it has the unknown flags %#02x", flags)
	case listErr != nil:
		r.failf("its chunk list: %v", listErr)
	case listed == 0 || listed > 1 && !several:
		r.failf("it lists %d chunks under the flags %#02x", listed, flags)
	case (s.Type == Vector) != (s.Name == ""):
		r.failf("the series %q is of type %v", s.Name, s.Type)
	}
	return s
}

// chunkList returns how many chunks it has.
func (r *seriesReader) chunkList(s *Series, several bool) (listed int) {
	if several {
		s.Chunks = make([]Chunk, 0, r.expectedChunks(s))
	}
	for ; r.unread() > 0; listed++ {
		r.need(8)
		chunk := Chunk{Place: Place{Offset: r.i64()}, Stats: s.Stats, left: s.left}
		if several {
			chunk.Stats, chunk.left = r.listedStatistics(s.Type)
		}
		r.chunks++
		if r.fits(0) {
			s.Chunks = append(s.Chunks, chunk)
		}
	}
	return listed
}

// expectedChunks saves growing a long list, which would hold it twice for a moment. It counts ahead where
// entries differ in size, and returns 0 for a list that cannot fit.
func (r *seriesReader) expectedChunks(s *Series) int64 {
	const leastEntry, shortList = 8 + 1 + 16, 4 << 10
	size := s.Type.valuesSize()
	expected := r.unread() / int64(leastEntry+max(size, 0))
	if size < 0 && r.unread() > shortList {
		expected = r.countEntries(s.Type)
	}
	// The count of an entry can take more than one byte, so there may be a tenth fewer.
	if !r.fits(expected - expected/8) {
		return 0
	}
	// An earlier reading of the same list may still lie about, and two would not fit.
	if expected*memoryPerChunk > r.room/2 {
		memory.Collect()
	}
	return expected
}

func (r *seriesReader) countEntries(t DataType) (entries int64) {
	ahead := newStream(&readAhead{file: r.through.file, end: r.end}, indexRange{r.offset(), r.end})
	for ; ahead.unread() > 0; entries++ {
		ahead.skip(8)
		ahead.countAndTimes()
		ahead.skipValues(t)
	}
	return entries
}

func (s *stream) countAndTimes() Statistics {
	s.need(maxVarintSize + 16)
	return Statistics{Count: int64(s.size()), Start: s.i64(), End: s.i64()}
}

func (s *stream) skipValues(t DataType) {
	s.skip(max(t.valuesSize(), 0))
	for range t.TextsInStatistics() {
		s.need(4)
		size := int(s.i32())
		if size > MaxPageSize {
			s.fail(errTooLong)
		}
		s.skip(size)
	}
}

func (r *seriesReader) listedStatistics(t DataType) (Statistics, leftValues) {
	stats := r.countAndTimes()
	r.need(maxHeldValues)
	from, window := r.offset(), r.data[r.at:]
	r.skipValues(t)
	size := r.offset() - from
	switch {
	case r.err != nil || size == 0:
	case size <= min(maxHeldValues, r.roomForValues):
		stats.values = r.hold(window[:size])
	default:
		return stats, leftValues{high: uint32(from >> 32), low: uint32(from), size: uint32(size)}
	}
	return stats, leftValues{}
}

// hold copies values out of the window.
func (r *seriesReader) hold(values []byte) []byte {
	r.roomForValues -= int64(len(values))
	if len(values) > cap(r.values)-len(r.values) {
		const blockSize = 32 << 10
		r.values = make([]byte, 0, min(blockSize, int64(len(values))+r.leafEnd-r.offset()))
	}
	r.values = append(r.values, values...)
	return r.values[len(r.values)-len(values):]
}
