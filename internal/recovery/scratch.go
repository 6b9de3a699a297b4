package recovery

import (
	"errors"
	"io/fs"
	"os"
	"sync"

	"tsload/internal/fault"
)

// A scratch is a temporary file whose first bytes stay in memory, so that a small one never meets the disk.
// Goroutines can use different parts of it at once.
type scratch struct {
	dir      string
	inMemory int64

	lock   sync.Mutex // guards the rest
	size   int64
	memory []byte
	file   *os.File
	// named says that the system would not remove the file while it is open.
	named bool
}

// An extent is a part of a scratch.
type extent struct{ at, size int64 }

func (e extent) end() int64 { return e.at + e.size }

// reserve adds room at the end.
func (s *scratch) reserve(size int64) extent {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.size += size
	return extent{s.size - size, size}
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
	n := s.partInMemory(data, at)
	file, err := s.store(data[:n], at, n < len(data))
	if err == nil && n < len(data) {
		_, err = file.WriteAt(data[n:], at+int64(n)-s.inMemory)
	}
	if err != nil {
		return 0, s.failure("write", err)
	}
	return len(data), nil
}

func (s *scratch) partInMemory(data []byte, at int64) int {
	return int(max(0, min(s.inMemory-at, int64(len(data)))))
}

// store copies data to the memory, and makes the file if it is needed.
func (s *scratch) store(data []byte, at int64, needsFile bool) (file *os.File, err error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if len(data) > 0 {
		missing := max(0, int(at)+len(data)-len(s.memory))
		s.memory = append(s.memory, make([]byte, missing)...)
		copy(s.memory[at:], data)
	}
	if needsFile && s.file == nil {
		s.file, err = os.CreateTemp(s.dir, "tsload-spill-*")
		// Without a name, nothing is left if the process is killed.
		s.named = err == nil && os.Remove(s.file.Name()) != nil
	}
	return s.file, err
}

// ReadAt reads bytes that have been written.
func (s *scratch) ReadAt(dst []byte, at int64) (int, error) {
	n := s.partInMemory(dst, at)
	s.lock.Lock()
	file := s.file
	closed := s.size == 0
	if n > 0 && !closed {
		copy(dst[:n], s.memory[at:])
	}
	s.lock.Unlock()
	if closed {
		return 0, s.failure("read", fs.ErrClosed)
	}
	if n < len(dst) {
		if _, err := file.ReadAt(dst[n:], at+int64(n)-s.inMemory); err != nil {
			return 0, s.failure("read", err)
		}
	}
	return len(dst), nil
}

// A spillError is the failure of a temporary file, which ends a whole recovery.
type spillError struct{ fault *fault.Error }

func (e spillError) Error() string { return e.fault.Error() }
func (e spillError) Unwrap() error { return e.fault }

func (s *scratch) failure(action string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	dir := s.dir
	if dir == "" {
		dir = os.TempDir()
	}
	return spillError{fault.New(fault.IO, dir, "cannot %s a temporary file for the rows of the write-ahead log: %v", action, err).
		Advise("make room in this folder, or name another with --spill-dir")}
}

// empty lets the room be used again.
func (s *scratch) empty() { s.size = 0 }

func (s *scratch) close() {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.file != nil {
		s.file.Close()
	}
	if s.named {
		os.Remove(s.file.Name())
	}
	s.file, s.named, s.memory, s.size = nil, false, nil, 0
}
