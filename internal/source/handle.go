package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"

	"tsload/internal/storage"
)

// A handle reads one file as it was when it was opened. It need not hold a descriptor to do so, and
// then opens the file for each read.
type handle struct {
	path string
	// One of these two is set.
	opened fs.FileInfo
	frozen *Frozen

	mu   sync.RWMutex
	file storage.File
	// tail is the end of the file, if that is kept in memory.
	tail []byte
	// hashing is not nil during parseAndHash.
	hashing *hashingReader
}

func openHandle(in Input) (*handle, error) {
	if in.Frozen != nil && in.Frozen.failure != nil {
		// Callers add to a fault, so each gets its own.
		return nil, new(*in.Frozen.failure)
	}
	if in.Frozen != nil {
		return &handle{path: in.Path, frozen: in.Frozen}, nil
	}
	file, err := storage.Open(in.Path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	h := &handle{path: in.Path, opened: info, file: file}
	if h.isTiny() {
		_ = h.keepTail(0) // whoever reads the file meets the fault again
	}
	return h, nil
}

// isTiny reports whether the file is no larger than the kernel's least read. All of such a one is kept as its tail.
func (h *handle) isTiny() bool { return h.frozen == nil && h.size() <= 4<<10 }

func (h *handle) size() int64 {
	if h.frozen != nil {
		return h.frozen.data.Size()
	}
	return h.opened.Size()
}

// expectWhole is called before all of the file is read.
func (h *handle) expectWhole() {
	if h.frozen == nil {
		storage.ExpectWhole(h.path)
	}
}

// held returns what can be read without opening the file, or nil.
func (h *handle) held() io.ReaderAt {
	switch {
	case h.frozen != nil:
		return h.frozen.data
	case h.file != nil:
		return h.file
	}
	return nil
}

func (h *handle) tailStart() int64 { return h.size() - int64(len(h.tail)) }

func (h *handle) isStill(now fs.FileInfo) bool {
	return storage.SameFile(now, h.opened) && now.Size() == h.size() && now.ModTime().Equal(h.opened.ModTime())
}

func (h *handle) reopen() (storage.File, error) {
	file, err := storage.Open(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ChangedWhileRead(h.path, "the file")
	}
	if err != nil {
		return nil, err
	}
	now, err := file.Stat()
	if err == nil && !h.isStill(now) {
		err = ChangedWhileRead(h.path, "the file")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// hold takes a descriptor, if it has none.
func (h *handle) hold() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.file == nil {
		h.file, err = h.reopen()
	}
	return err
}

// release gives up the descriptor.
func (h *handle) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.file != nil {
		h.file.Close()
		h.file = nil
	}
}

func (h *handle) ReadAt(p []byte, offset int64) (n int, err error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if len(h.tail) == 0 {
		return h.readFile(p, offset)
	}
	if offset < h.tailStart() {
		before := p[:min(int64(len(p)), h.tailStart()-offset)]
		n, err = h.readFile(before, offset)
		if err != nil || n == len(p) {
			return n, err
		}
	}
	more, err := bytes.NewReader(h.tail).ReadAt(p[n:], offset+int64(n)-h.tailStart())
	return n + more, err
}

func (h *handle) readFile(p []byte, offset int64) (int, error) {
	if h.hashing != nil && h.hashing.serves(offset) {
		return h.hashing.ReadAt(p, offset)
	}
	file := h.held()
	if file == nil {
		reopened, err := h.reopen()
		if err != nil {
			return 0, err
		}
		defer reopened.Close()
		file = reopened
	}
	n, err := file.ReadAt(p, offset)
	bytesRead.Add(int64(n))
	return n, err
}

var bytesRead atomic.Int64

// BytesRead returns how much this process has read of all TsFiles together.
func BytesRead() int64 { return bytesRead.Load() }
