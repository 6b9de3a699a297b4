package tsfile

import (
	"slices"

	"tsload/internal/memory"
	"tsload/internal/spill"
)

// A scannedChunk is a chunk as the data area has it, which the index is checked against.
type scannedChunk struct {
	Place
	series uint64 // seriesKey
	time   int32  // for a value chunk, the number of its time chunk; otherwise -1
}

// scannedChunks are all those of a file, numbered in file order. Past a few megabytes they go to the disk.
type scannedChunks struct {
	*spill.Table[scannedChunk]
	// firstOffsets has that of each block of the table, so that a search reads only one.
	firstOffsets []int64
	// listed has a bit for each chunk that a device which was read has in its index, and listedCount says how many.
	listed      []uint64
	listedCount int
}

func newScannedChunks() *scannedChunks {
	return &scannedChunks{Table: spill.NewTable[scannedChunk](memory.Available()/32, "the chunks of a file")}
}

func (s *scannedChunks) add(c scannedChunk) {
	if s.Len()%spill.BlockRecords == 0 {
		s.firstOffsets = append(s.firstOffsets, c.Offset)
	}
	if s.Len()%64 == 0 {
		s.listed = append(s.listed, 0)
	}
	s.Append(c)
}

// find returns the number of the chunk at an offset, or -1. It tries guess first.
func (s *scannedChunks) find(offset int64, guess int) int {
	if guess < s.Len() && s.Get(guess).Offset == offset {
		return guess
	}
	blocksBefore, _ := slices.BinarySearch(s.firstOffsets, offset+1)
	low := max(blocksBefore-1, 0) * spill.BlockRecords
	high := min(blocksBefore*spill.BlockRecords, s.Len())
	for low < high {
		middle := (low + high) / 2
		found := s.Get(middle).Offset
		switch {
		case found == offset:
			return middle
		case found < offset:
			low = middle + 1
		default:
			high = middle
		}
	}
	return -1
}

func (s *scannedChunks) isListed(number int) bool { return s.listed[number/64]&(1<<(number%64)) != 0 }

func (s *scannedChunks) markListed(number int) {
	if !s.isListed(number) {
		s.listed[number/64] |= 1 << (number % 64)
		s.listedCount++
	}
}

// memory is 0 for nil.
func (s *scannedChunks) memory() int64 {
	if s == nil {
		return 0
	}
	return s.Memory() + 8*int64(len(s.firstOffsets)+len(s.listed))
}
