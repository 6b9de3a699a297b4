package tsfile

import (
	"slices"
)

// A shedPairing is what is left of the scan of the data area after Shed.
type shedPairing struct {
	// ordinals has, by offset, the value chunks whose ordinal is not their position in their series.
	ordinals map[int64]int
}

// Memory estimates the bytes that the open file holds.
func (f *File) Memory() int64 {
	f.indexLock.Lock()
	defer f.indexLock.Unlock()
	const perFile = 1500
	buffers := cap(f.bloom.bits) + cap(f.nodeReader.data) + cap(f.recordReader.data)
	own := f.standIns.memory() + f.devices.memory() + f.scanned.memory() + f.schemaMemory() + int64(perFile+buffers)
	if f.derivation != nil {
		return own + f.base.Memory() + f.derivation.Memory()
	}
	return own
}

// LeastMemory estimates what it holds after Shed, with what a command holds for each of its devices.
func (f *File) LeastMemory() int64 {
	own := f.standIns.memory() + int64(f.devices.ids.Len()) + memoryPerDevice*int64(f.DeviceCount()) + f.schemaMemory()
	if f.derivation != nil {
		return own + f.base.LeastMemory() + f.derivation.Memory()
	}
	return own
}

// Shed frees what the file holds for each chunk, so that very many files can be open at once. It
// checks every device first. From then on, reading a device reads its chunk headers again, devices
// lack the defects that the headers showed, and Strays and InBloomFilter find no fault.
func (f *File) Shed() error {
	if f.derivation != nil {
		return f.base.Shed()
	}
	shed := &shedPairing{ordinals: map[int64]int{}}
	for d, err := range f.Devices() {
		if err != nil {
			return err
		}
		for _, s := range d.Series {
			for k, chunk := range s.Chunks {
				if chunk.Ordinal != k {
					shed.ordinals[chunk.Offset] = chunk.Ordinal
				}
			}
		}
	}
	f.indexLock.Lock()
	defer f.indexLock.Unlock()
	f.shed = shed
	f.scanned = nil
	f.bloom = bloomFilter{}
	f.dropIndexBuffers()
	return nil
}

func (f *File) dropIndexBuffers() { f.nodeReader, f.recordReader = readAhead{}, readAhead{} }

// placeChunksAgain is placeChunks for a device that passed it before Shed.
func (f *File) placeChunksAgain(d *Device) error {
	defer f.dropIndexBuffers()
	headers := readAhead{file: f, end: f.dataEnd}
	for i := range d.Series {
		s := &d.Series[i]
		s.Chunks = slices.DeleteFunc(s.Chunks, f.isReplaced)
		for k := range s.Chunks {
			chunk := &s.Chunks[k]
			var c cursor
			if err := headers.parse(&c, chunk.Offset, MaxHeaderSize, func() { chunk.ChunkHeader, _ = c.chunkHeader() }); err != nil {
				return err
			}
			if c.err != nil {
				return f.Damaged(chunk.Offset, "cannot read this chunk header: %v", c.err)
			}
			chunk.headerSize = int32(c.at)
			chunk.Role = s.Role
			chunk.Ordinal = k
			if ordinal, ok := f.shed.ordinals[chunk.Offset]; ok {
				chunk.Ordinal = ordinal
			}
		}
	}
	return nil
}
