// Package spill keeps on disk what does not fit in memory, in temporary files that nothing is left of after a crash.
package spill

import (
	"io/fs"
	"sync"
)

// A Scratch is temporary bytes. The first stay in memory, so that a small one never meets the disk.
// Goroutines can use different parts of it at once.
type Scratch struct {
	disk     *Disk
	inMemory int64

	lock   sync.Mutex // guards the rest
	size   int64
	memory []byte
	// pages have the bytes after those in memory, and discarded says how many of each are done with.
	pages     []page
	discarded []int32
	own       *tempFile
}

// An Extent is a part of a scratch.
type Extent struct {
	In       *Scratch
	At, Size int64
}

// End returns the offset after its last byte.
func (e Extent) End() int64 { return e.At + e.Size }

// From returns the part of it after its first n bytes.
func (e Extent) From(n int64) Extent { return Extent{e.In, e.At + n, e.Size - n} }

// Reserve adds room at the end.
func (s *Scratch) Reserve(size int64) Extent {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.size += size
	return Extent{s, s.size - size, size}
}

// Grow adds room until it has that size.
func (s *Scratch) Grow(size int64) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.size = max(s.size, size)
}

// Add writes data at the end.
func (s *Scratch) Add(data []byte) (Extent, error) {
	room := s.Reserve(int64(len(data)))
	_, err := s.WriteAt(data, room.At)
	return room, err
}

// Write is Add, for one that is alone in adding.
func (s *Scratch) Write(data []byte) (int, error) {
	return s.WriteAt(data, s.Reserve(int64(len(data))).At)
}

func (s *Scratch) WriteAt(data []byte, at int64) (int, error) {
	done := s.partInMemory(data, at)
	if done > 0 {
		s.lock.Lock()
		s.memory = append(s.memory, make([]byte, max(0, int(at)+done-len(s.memory)))...)
		copy(s.memory[at:], data[:done])
		s.lock.Unlock()
	}
	for done < len(data) {
		p, n, err := s.locate(at+int64(done), len(data)-done)
		if err != nil {
			return 0, err
		}
		if _, err := p.file.WriteAt(data[done:][:n], p.at); err != nil {
			return 0, s.disk.Failure("write", err)
		}
		done += n
	}
	return done, nil
}

// ReadAt reads bytes that have been written.
func (s *Scratch) ReadAt(dst []byte, at int64) (int, error) {
	done := s.partInMemory(dst, at)
	s.lock.Lock()
	closed := s.size == 0
	if done > 0 && !closed {
		copy(dst[:done], s.memory[at:])
	}
	s.lock.Unlock()
	if closed {
		return 0, s.disk.Failure("read", fs.ErrClosed)
	}
	for done < len(dst) {
		p, n, err := s.locate(at+int64(done), len(dst)-done)
		if err != nil {
			return 0, err
		}
		if _, err := p.file.ReadAt(dst[done:][:n], p.at); err != nil {
			return 0, s.disk.Failure("read", err)
		}
		done += n
	}
	return done, nil
}

func (s *Scratch) partInMemory(data []byte, at int64) int {
	return int(max(0, min(s.inMemory-at, int64(len(data)))))
}

// locate returns where a byte is on disk, and how many of n lie there in a row.
func (s *Scratch) locate(at int64, n int) (page, int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	index, within := int((at-s.inMemory)/PageSize), (at-s.inMemory)%PageSize
	for len(s.pages) <= index {
		p, err := s.disk.take(&s.own)
		if err != nil {
			return page{}, 0, err
		}
		s.pages = append(s.pages, p)
		s.discarded = append(s.discarded, 0)
	}
	p := s.pages[index]
	return page{p.file, p.at + within}, min(n, int(PageSize-within)), nil
}

// Discard says that bytes which were written will not be read again. Each may be discarded only once.
func (e Extent) Discard() {
	s := e.In
	s.lock.Lock()
	defer s.lock.Unlock()
	for at, end := max(0, e.At-s.inMemory), e.End()-s.inMemory; at < end; {
		index := at / PageSize
		n := min(end-at, PageSize-at%PageSize)
		s.discarded[index] += int32(n)
		if s.discarded[index] == PageSize {
			s.disk.giveBack(s.pages[index])
		}
		at += n
	}
}

// Empty lets the room be used again. Nothing of it may have been discarded.
func (s *Scratch) Empty() { s.size = 0 }

// Close makes every later read fail.
func (s *Scratch) Close() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.size, s.memory = 0, nil
}

// Load returns the extent's bytes.
func (e Extent) Load() ([]byte, error) {
	data := make([]byte, e.Size)
	if e.Size == 0 {
		return data, nil
	}
	_, err := e.In.ReadAt(data, e.At)
	return data, err
}

// Save is Add in the form that tsfile.Writer.SpillLog takes.
func (s *Scratch) Save(data []byte) (load func() ([]byte, error), err error) {
	saved, err := s.Add(data)
	return saved.Load, err
}
