package wal

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"tsload/internal/fault"
)

// An Ending is how a log file ends.
type Ending string

// The endings. After a crash the newest file is Open or Torn, and all others are Closed.
const (
	// Closed is with a footer.
	Closed Ending = "closed"
	// Open is after a whole entry.
	Open Ending = "open"
	// Torn is inside a write that was never finished.
	Torn Ending = "torn"
	// Damaged is at bytes that no crash explains.
	Damaged Ending = "damaged"
)

// A reader reads the entries of one file.
type reader struct {
	*stream
	entry Entry
	// raw is the bytes of the entry, and count how many have been read.
	raw   []byte
	count int
	// fromStart says that count is of all the file's entries so far.
	fromStart bool
	// ending is set once next has returned io.EOF.
	ending Ending

	// sizes are those of the footer's entries from the offset sizesFrom on. They are read when first needed.
	sizes     []byte
	sizesFrom int64
}

func newReader(f *file, start mark) *reader {
	return &reader{stream: newStream(f, start), fromStart: start.offset == 0}
}

// next returns io.EOF after the last whole entry.
func (r *reader) next(ctx context.Context) (*Entry, error) {
	for {
		n, err := r.parse()
		switch {
		case err == nil && r.zerosFrom < r.size && r.mayBeZeroed(r.fileOffset(r.offset+int64(n)-1)+1):
			return nil, r.end(Torn)
		case err == nil:
			r.entry.Position = Position{r.version, r.offset}
			r.entry.file, r.entry.fileOffset = r.file, r.fileOffset(r.offset)
			r.raw = r.rest[:n]
			r.count++
			r.consume(n)
			return &r.entry, nil
		case !errors.Is(err, errCutShort):
			return nil, r.explainBadEntry(n, err)
		}
		more, err := r.load(ctx)
		if err != nil {
			return nil, err
		}
		if !more {
			return nil, r.explainEnd()
		}
	}
}

func (r *reader) end(how Ending) error {
	r.ending = how
	return io.EOF
}

func (r *reader) parse() (int, error) {
	n, err := r.entry.parse(r.rest)
	if err == nil || !errors.Is(err, errNeedsSize) {
		return n, err
	}
	r.entry.Size, err = r.sizeByFooter()
	if err == nil && r.entry.Size > len(r.rest) {
		err = errCutShort
	}
	return r.entry.Size, err
}

// sizeByFooter returns the size of the next entry. It trusts the footer only if an entry starts here by its sizes too.
func (r *reader) sizeByFooter() (size int, err error) {
	if r.footer != nil && r.sizes == nil {
		r.sizes, err = r.entrySizes()
		if err != nil {
			return 0, fault.Of(err)
		}
	}
	for ; len(r.sizes) > 0 && r.sizesFrom <= r.offset; r.sizes = r.sizes[4:] {
		size = int(int32(binary.BigEndian.Uint32(r.sizes)))
		if size <= 0 {
			break
		}
		if r.sizesFrom == r.offset {
			return size, nil
		}
		r.sizesFrom += int64(size)
	}
	what := "an OBJECT value"
	if r.entry.entryType == typeLoad {
		what = "a LOAD"
	}
	return 0, fault.New(fault.Unsupported, r.path, "cannot step over the entry for %s (type %d), since no footer gives its size", what, r.entry.entryType).
		At(r.fileOffset(r.offset)).
		Advise("let a server of that version recover a copy of the folders, or keep what comes before the entry with --salvage")
}
