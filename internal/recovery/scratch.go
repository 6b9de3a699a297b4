package recovery

import (
	"io/fs"
	"sync"
)

// A scratch is temporary bytes. The first stay in memory, so that a small one never meets the disk.
// Goroutines can use different parts of it at once.
type scratch struct {
	disk     *disk
	inMemory int64

	lock   sync.Mutex // guards the rest
	size   int64
	memory []byte
	// pages have the bytes after those in memory, and discarded says how many of each are done with.
	pages     []page
	discarded []int32
	own       *tempFile
}

// An extent is a part of a scratch.
type extent struct {
	in       *scratch
	at, size int64
}

func (e extent) end() int64 { return e.at + e.size }

// from returns the part of it after its first n bytes.
func (e extent) from(n int64) extent { return extent{e.in, e.at + n, e.size - n} }

// reserve adds room at the end.
func (s *scratch) reserve(size int64) extent {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.size += size
	return extent{s, s.size - size, size}
}

// add writes data at the end.
func (s *scratch) add(data []byte) (extent, error) {
	room := s.reserve(int64(len(data)))
	_, err := s.WriteAt(data, room.at)
	return room, err
}

// Write is add, for one that is alone in adding.
func (s *scratch) Write(data []byte) (int, error) {
	return s.WriteAt(data, s.reserve(int64(len(data))).at)
}

func (s *scratch) WriteAt(data []byte, at int64) (int, error) {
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
			return 0, s.disk.failure("write", err)
		}
		done += n
	}
	return done, nil
}

// ReadAt reads bytes that have been written.
func (s *scratch) ReadAt(dst []byte, at int64) (int, error) {
	done := s.partInMemory(dst, at)
	s.lock.Lock()
	closed := s.size == 0
	if done > 0 && !closed {
		copy(dst[:done], s.memory[at:])
	}
	s.lock.Unlock()
	if closed {
		return 0, s.disk.failure("read", fs.ErrClosed)
	}
	for done < len(dst) {
		p, n, err := s.locate(at+int64(done), len(dst)-done)
		if err != nil {
			return 0, err
		}
		if _, err := p.file.ReadAt(dst[done:][:n], p.at); err != nil {
			return 0, s.disk.failure("read", err)
		}
		done += n
	}
	return done, nil
}

func (s *scratch) partInMemory(data []byte, at int64) int {
	return int(max(0, min(s.inMemory-at, int64(len(data)))))
}

// locate returns where a byte is on disk, and how many of n lie there in a row.
func (s *scratch) locate(at int64, n int) (page, int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	index, within := int((at-s.inMemory)/pageSize), (at-s.inMemory)%pageSize
	for len(s.pages) <= index {
		p, err := s.disk.take(&s.own)
		if err != nil {
			return page{}, 0, err
		}
		s.pages = append(s.pages, p)
		s.discarded = append(s.discarded, 0)
	}
	p := s.pages[index]
	return page{p.file, p.at + within}, min(n, int(pageSize-within)), nil
}

// discard says that bytes which were written will not be read again. Each may be discarded only once.
func (e extent) discard() {
	s := e.in
	s.lock.Lock()
	defer s.lock.Unlock()
	for at, end := max(0, e.at-s.inMemory), e.end()-s.inMemory; at < end; {
		index := at / pageSize
		n := min(end-at, pageSize-at%pageSize)
		s.discarded[index] += int32(n)
		if s.discarded[index] == pageSize {
			s.disk.giveBack(s.pages[index])
		}
		at += n
	}
}

// empty lets the room be used again. Nothing of it may have been discarded.
func (s *scratch) empty() { s.size = 0 }

// close makes every later read fail.
func (s *scratch) close() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.size, s.memory = 0, nil
}
