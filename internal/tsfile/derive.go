package tsfile

// A Derivation gives a file another index. That lists chunks of the file under other names, and
// chunks that are made when they are read. Its methods are called from any goroutine.
type Derivation interface {
	// ReadDevice fills in the series of a device.
	ReadDevice(d *Device) error
	// Make returns the bytes of the chunk that MadeChunk gave that number, and the same ones every time.
	Make(number int) ([]byte, error)
	// Replaces returns the offset of a chunk that the made one comes from.
	Replaces(number int) int64
	// Selects reports whether it may leave devices unread.
	Selects() bool
	// Memory estimates the bytes that it holds.
	Memory() int64
}

// Made chunk n is at firstMade + n*madeSpacing, far past the end of any file, and below the stand-ins.
const firstMade, madeSpacing = 1 << 61, 1 << 32

// Derive returns a file that has these devices, which are in index order. It reads f's bytes.
func (f *File) Derive(v Version, meta Metadata, devices []DeviceID, by Derivation) *File {
	derived := newFile(f.Path, f.r, f.Size)
	derived.Version = v
	derived.footer = footer{Metadata: meta, dataEnd: f.dataEnd}
	derived.Defects = f.Defects
	derived.base = f
	derived.derivation = by
	for _, id := range devices {
		derived.devices.add(id, indexRange{})
	}
	return derived
}

// MadeChunk returns the entry of an index for a chunk that is in no file. Number gives it a place.
func MadeChunk(c *EncodedChunk) Chunk {
	in := cursor{data: c.Bytes}
	chunk := Chunk{Stats: c.Stats.Clone()}
	chunk.ChunkHeader, _ = in.chunkHeader()
	chunk.headerSize = int32(in.at)
	return chunk
}

// Number has the chunk's bytes asked of the Derivation under that number.
func (c *Chunk) Number(number int) { c.Offset = firstMade + int64(number)*madeSpacing }

// madeAt returns the made chunk that has an offset, and where in it that is.
func madeAt(offset int64) (number int, within int64, isMade bool) {
	return int((offset - firstMade) / madeSpacing), (offset - firstMade) % madeSpacing, firstMade <= offset && offset < firstStandIn
}

func (f *File) readDerived(dst []byte, offset int64) error {
	number, within, isMade := madeAt(offset)
	if !isMade {
		return f.base.ReadFull(dst, offset)
	}
	bytes, err := f.derivation.Make(number)
	if err != nil {
		return err
	}
	copy(dst, bytes[within:within+int64(len(dst))])
	return nil
}

func (f *File) storedOffsetOfDerived(offset int64) int64 {
	if number, _, isMade := madeAt(offset); isMade {
		offset = f.derivation.Replaces(number)
	}
	return f.base.StoredOffset(offset)
}

func (f *File) readDerivedDevice(id DeviceID) (*Device, error) {
	d := f.NewDevice(id)
	if err := f.derivation.ReadDevice(d); err != nil {
		return nil, err
	}
	return d, nil
}
