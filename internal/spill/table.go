package spill

import (
	"runtime"
	"unsafe"
)

// BlockRecords is how many records of a Table go to the disk, and come back, together.
const BlockRecords = 128

// A Table is an array of records, of which only some stay in memory. The records must hold no pointer. One
// goroutine uses it at a time. After a failure of the disk its records mean nothing, and Err says why.
type Table[T any] struct {
	purpose string
	length  int
	// blocks has nil for one that is only on disk.
	blocks []*block[T]
	// held has the numbers of the blocks in memory, as a ring in which oldest is the next to leave.
	held    []int
	oldest  int
	maxHeld int

	scratch *Scratch // nil until a block leaves
	err     error
}

type block[T any] struct {
	records []T
	changed bool
}

// NewTable returns an empty table that keeps about that many bytes in memory. For the purpose, see Disk.
func NewTable[T any](inMemory int64, purpose string) *Table[T] {
	return &Table[T]{purpose: purpose, maxHeld: int(max(2, inMemory/blockSize[T]()))}
}

func blockSize[T any]() int64 {
	var record T
	return BlockRecords * int64(unsafe.Sizeof(record))
}

// Len returns the number of records.
func (t *Table[T]) Len() int { return t.length }

// Memory returns about how many bytes it holds.
func (t *Table[T]) Memory() int64 {
	return int64(min(t.length, len(t.held)*BlockRecords)) * blockSize[T]() / BlockRecords
}

// Err returns the first failure of the disk.
func (t *Table[T]) Err() error { return t.err }

// Get returns record i.
func (t *Table[T]) Get(i int) T { return t.block(i / BlockRecords).records[i%BlockRecords] }

// Set replaces record i.
func (t *Table[T]) Set(i int, record T) {
	b := t.block(i / BlockRecords)
	b.records[i%BlockRecords] = record
	b.changed = true
}

// Append adds a record at the end.
func (t *Table[T]) Append(record T) {
	number := t.length / BlockRecords
	if number == len(t.blocks) {
		t.blocks = append(t.blocks, nil)
		t.blocks[number] = t.makeRoom(number)
	}
	b := t.block(number)
	b.records = append(b.records, record)
	b.changed = true
	t.length++
}

func (t *Table[T]) block(number int) *block[T] {
	b := t.blocks[number]
	if b == nil {
		b = t.load(number)
	}
	return b
}

func (t *Table[T]) load(number int) *block[T] {
	b := t.makeRoom(number)
	b.records = b.records[:min(BlockRecords, t.length-number*BlockRecords)]
	if t.err == nil {
		_, t.err = t.scratch.ReadAt(b.bytes(), int64(number)*blockSize[T]())
	}
	if t.err != nil {
		clear(b.records)
	}
	t.blocks[number] = b
	return b
}

// makeRoom returns an empty block, which is to be the one of that number.
func (t *Table[T]) makeRoom(number int) *block[T] {
	if len(t.held) < t.maxHeld {
		t.held = append(t.held, number)
		// Most tables have a few records, so the first block grows with them.
		return &block[T]{records: make([]T, 0, min(number, 1)*BlockRecords)}
	}
	leaving := t.held[t.oldest]
	t.held[t.oldest] = number
	t.oldest = (t.oldest + 1) % len(t.held)
	b := t.blocks[leaving]
	t.blocks[leaving] = nil
	if b.changed && t.err == nil {
		t.err = t.store(leaving, b)
	}
	*b = block[T]{records: b.records[:0]}
	return b
}

func (t *Table[T]) store(number int, b *block[T]) error {
	if t.scratch == nil {
		disk := &Disk{Purpose: t.purpose}
		t.scratch = disk.NewScratch(0)
		// Its users are caches and indexes, which are dropped and never closed.
		runtime.AddCleanup(t, (*Disk).Close, disk)
	}
	t.scratch.Grow(int64(number+1) * blockSize[T]())
	_, err := t.scratch.WriteAt(b.bytes(), int64(number)*blockSize[T]())
	return err
}

func (b *block[T]) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(b.records))), int64(len(b.records))*blockSize[T]()/BlockRecords)
}
