package tsfile

import (
	"cmp"
	"slices"
	"sync"

	"tsload/internal/fault"
)

// A StandIn is sound chunks that the index lists in place of a stored one whose statistics nothing can go by.
// They have offsets far past the end of the file, and their bytes are made when they are read. So whoever
// plans, copies or decodes needs to know nothing of them.
type StandIn struct {
	// Stored is the offset of the chunk that they replace.
	Stored int64
	// Defect is added to the device's. It may be nil.
	Defect *fault.Error
	// Make returns the chunks, and the same ones every time.
	Make func() ([]EncodedChunk, error)

	// chunks have offsets from 0 on.
	chunks []Chunk
	size   int
}

// Describe takes the places and statistics of what Make will return.
func (s *StandIn) Describe(made []EncodedChunk) {
	for _, m := range made {
		chunk := MadeChunk(&m)
		chunk.Offset = int64(s.size)
		s.chunks = append(s.chunks, chunk)
		s.size += len(m.Bytes)
	}
}

const (
	// Stand-in i starts at firstStandIn + i*standInSpacing, so that no read reaches two.
	firstStandIn, standInSpacing = 1 << 62, 1 << 36
	// keptStandInBytes is how much is kept of those that were made before the latest.
	keptStandInBytes = 4 << 20
)

type standIns struct {
	path string
	// all is in file order.
	all []*StandIn

	// lock guards made, which has the latest last, and lets one Make run at a time.
	lock sync.Mutex
	made []madeStandIn
}

type madeStandIn struct {
	*StandIn
	bytes []byte
}

// SetStandIns has the index list them from now on. They are in the order of their stored chunks. Since offsets
// order the chunks of a series, all that follow a replaced chunk in its series must be replaced too.
func (f *File) SetStandIns(all []*StandIn) { f.standIns = &standIns{path: f.Path, all: all} }

// HasStandIns reports whether the index lists any.
func (f *File) HasStandIns() bool { return f.standIns != nil }

// StoredOffset returns an offset as it is, or for one in a stand-in or a made chunk that of the chunk which it replaces.
func (f *File) StoredOffset(offset int64) int64 {
	if f.derivation != nil {
		return f.storedOffsetOfDerived(offset)
	}
	if f.standIns == nil || offset < firstStandIn {
		return offset
	}
	standIn, _ := f.standIns.at(offset)
	return standIn.Stored
}

func (s *standIns) at(offset int64) (standIn *StandIn, within int64) {
	offset -= firstStandIn
	return s.all[offset/standInSpacing], offset % standInSpacing
}

func (s *standIns) replaceChunks(d *Device) {
	for i := range d.Series {
		series := &d.Series[i]
		var chunks []Chunk
		replaced := false
		for _, stored := range series.Chunks {
			k, found := slices.BinarySearchFunc(s.all, stored.Offset, func(s *StandIn, offset int64) int { return cmp.Compare(s.Stored, offset) })
			if !found {
				chunks = append(chunks, stored)
				continue
			}
			replaced = true
			for _, chunk := range s.all[k].chunks {
				chunk.Offset += firstStandIn + int64(k)*standInSpacing
				chunks = append(chunks, chunk)
			}
			if s.all[k].Defect != nil {
				d.Defects = append(d.Defects, new(*s.all[k].Defect))
			}
		}
		if !replaced {
			continue
		}
		for k := range chunks {
			chunks[k].Ordinal = k
		}
		series.Chunks = chunks
		series.Restate()
	}
}

func (s *standIns) read(dst []byte, offset int64) error {
	standIn, within := s.at(offset)
	bytes, err := s.bytesOf(standIn)
	if err != nil {
		return err
	}
	copy(dst, bytes[within:within+int64(len(dst))])
	return nil
}

func (s *standIns) bytesOf(standIn *StandIn) ([]byte, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	kept := 0
	for i, m := range slices.Backward(s.made) {
		if m.StandIn == standIn {
			return m.bytes, nil
		}
		kept += len(m.bytes)
		if kept > keptStandInBytes {
			s.made = slices.Delete(s.made, 0, i+1)
			break
		}
	}
	chunks, err := standIn.Make()
	if err != nil {
		return nil, err
	}
	bytes := make([]byte, 0, standIn.size)
	for _, chunk := range chunks {
		bytes = append(bytes, chunk.Bytes...)
	}
	if len(bytes) != standIn.size {
		return nil, fault.New(fault.Changed, s.path, "the chunk changed while the file was read").At(standIn.Stored).
			Advise("run the command again when nothing writes to it")
	}
	s.made = append(s.made, madeStandIn{standIn, bytes})
	return bytes, nil
}

// memory estimates what the stand-ins hold at most. s may be nil.
func (s *standIns) memory() (size int64) {
	if s == nil {
		return 0
	}
	const perChunk = 400
	var bytes int64
	for _, standIn := range s.all {
		size += perChunk * int64(len(standIn.chunks))
		bytes += int64(standIn.size)
	}
	return size + min(bytes, keptStandInBytes)
}
