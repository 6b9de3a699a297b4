package tsfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"tsload/internal/fault"
	"tsload/internal/memory"
)

// A File is an open TsFile. It holds a few bytes for each chunk and each device, and reads a
// device's part of the index when asked for it, from any goroutine.
type File struct {
	Path    string
	Size    int64
	Version Version
	footer
	// Defects are faults that hide devices from Apache's index search. Reading here does not search.
	Defects []*fault.Error

	// serial orders the files of a process.
	serial   int64
	r        io.ReaderAt
	indexEnd int64
	devices  deviceList
	// given has the devices themselves, after SetIndex.
	given []*Device
	// flushed says that the data area has an operation index range, which only a server writes.
	flushed  bool
	standIns *standIns // nil if there are none
	// indexOnly says that the data area has not been scanned.
	indexOnly bool
	// scannedInPart says that scanned has only the chunks of the devices that are wanted.
	scannedInPart bool
	// These two are nil unless the file is derived from another.
	base       *File
	derivation Derivation

	// indexLock guards the rest.
	indexLock                sync.Mutex
	scanned                  *scannedChunks // nil until Scan, and after Shed
	shed                     *shedPairing   // nil until Shed
	replaced                 map[int64]bool // by offset, the chunks that dropReplaced has found
	nodeReader, recordReader readAhead
}

var filesOpened atomic.Int64

func newFile(path string, r io.ReaderAt, size int64) *File {
	return &File{Path: path, Size: size, r: r, serial: filesOpened.Add(1)}
}

// Open reads the outline of a sealed file: its footer, the headers of its chunks, and its list of
// devices. The path is for messages.
func Open(ctx context.Context, path string, r io.ReaderAt, size int64) (*File, error) {
	f, err := OpenIndex(path, r, size)
	if err != nil {
		return nil, err
	}
	if err := f.Scan(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

// OpenIndex is Open without a look at the data area, which may be damaged. Until Scan, Narrow or SetIndex, a
// device is as the index alone describes it: of its place in the data area, a chunk has only the offset.
func OpenIndex(path string, r io.ReaderAt, size int64) (*File, error) {
	f := newFile(path, r, size)
	if err := f.readHead(); err != nil {
		return nil, err
	}
	roots, err := f.readFooter()
	if err != nil {
		return nil, err
	}
	if err := f.listDevices(roots); err != nil {
		return nil, err
	}
	f.indexOnly = true
	return f, nil
}

// DataEnd returns the offset of the marker that ends the data area.
func (f *File) DataEnd() int64 { return f.dataEnd }

// DataSize returns the size of the data area.
func (f *File) DataSize() int64 { return f.dataEnd - int64(HeadSize) }

// Damaged returns a fault of that code at an offset of the file.
func (f *File) Damaged(offset int64, format string, args ...any) *fault.Error {
	return fault.New(fault.Damaged, f.Path, format, args...).At(offset)
}

const neverWritten = "copy it again from its origin; if it is empty in a server's folder too, its rows are in that server's write-ahead log"

func (f *File) readHead() error {
	head := make([]byte, min(f.Size, 12))
	if err := f.ReadFull(head, 0); err != nil {
		return err
	}
	version, ok := strings.CutPrefix(string(head), magic)
	switch {
	case f.Size == 0:
		return fault.New(fault.NotTsFile, f.Path, "the file is empty").Advise(neverWritten)
	case len(head) < HeadSize && strings.HasPrefix(magic, string(head)):
		return fault.New(fault.NotTsFile, f.Path, "the file ends after %d bytes", f.Size).Advise(neverWritten)
	case !ok:
		return fault.New(fault.NotTsFile, f.Path, "not a TsFile: it starts with %q", head).
			Advise("check the path, and unpack the file if it is an archive")
	case version == "000001":
		return fault.New(fault.Version, f.Path, "format V1 is not supported, only V3 and V4").
			Advise("upgrade a copy with IoTDB 0.10 first, which writes V2, and then with 0.12, which writes V3")
	case version == "000002":
		return fault.New(fault.Version, f.Path, "format V2 is not supported, only V3 and V4").
			Advise("upgrade a copy with IoTDB 0.12, which writes V3")
	}
	f.Version = Version(version[0])
	if f.Version != V3 && f.Version != V4 {
		return fault.New(fault.Version, f.Path, "unknown format version %d: only V3 and V4 are supported", f.Version).
			At(int64(len(magic))).Advise("look for a newer tsload")
	}
	return nil
}

// findFooter returns where the file metadata is.
func (f *File) findFooter() (indexRange, error) {
	tailAt := f.Size - int64(tailSize)
	tail := make([]byte, tailSize)
	if tailAt >= int64(HeadSize) {
		if err := f.ReadFull(tail, tailAt); err != nil {
			return indexRange{}, err
		}
	}
	if string(tail[4:]) != magic {
		return indexRange{}, fault.New(fault.Unsealed, f.Path, "the file is unsealed: it is still being written, or was cut off").At(f.Size)
	}
	size := int64(binary.BigEndian.Uint32(tail))
	if tailAt-size <= int64(HeadSize) {
		return indexRange{}, f.Damaged(tailAt, "the file metadata claims %d bytes", size)
	}
	return indexRange{tailAt - size, tailAt}, nil
}

func (f *File) readFooter() (roots indexRoots, err error) {
	place, err := f.findFooter()
	if err != nil {
		return roots, err
	}
	f.indexEnd = place.from
	s := newStream(&readAhead{file: f, end: place.to}, place)
	s.need(maxReadAhead)
	var needed int64
	f.footer, roots, needed = s.footer(f.Version)
	const decrypt = "export the data without encryption from the system that holds the key"
	level := f.property("encryptLevel")
	switch {
	case s.err != nil:
		err = f.unreadableFooter(&s)
	case level != nil && string(level) != "0":
		err = fault.New(fault.Encrypted, f.Path, "the file is encrypted (level %q, %q)", level, f.property("encryptType")).Advise(decrypt)
	case s.unread() > 0 && f.Version == V3:
		err = fault.New(fault.Encrypted, f.Path, "%d unknown bytes follow the bloom filter, so the file may be encrypted", s.unread()).
			At(s.offset()).Advise(decrypt)
	case s.unread() > 0:
		err = f.Damaged(s.offset(), "%d unknown bytes follow the file metadata", s.unread())
	case f.dataEnd < int64(HeadSize) || f.dataEnd >= f.indexEnd:
		err = f.Damaged(f.indexEnd, "the file metadata puts the end of the data at offset %d", f.dataEnd)
	case needed > 0 && !memory.Allows(needed):
		err = memory.Refusal(needed, f.Path, "the file has very many table schemas")
	}
	return roots, err
}

func (f *File) unreadableFooter(s *stream) error {
	return cmp.Or(s.readErr, error(f.Damaged(s.offset(), "cannot read the file metadata: %v", s.err)))
}

// HasMagic reports whether r starts as a TsFile does.
func HasMagic(r io.ReaderAt) bool {
	head := make([]byte, len(magic))
	n, _ := r.ReadAt(head, 0)
	return string(head[:n]) == magic
}

// IsSealed reports whether a file of that size ends as a finished TsFile does.
func IsSealed(r io.ReaderAt, size int64) bool {
	return size >= int64(HeadSize+tailSize) && HasMagic(io.NewSectionReader(r, size-int64(len(magic)), int64(len(magic))))
}

// IndexOffset returns where the index area of a sealed file starts. It reads only the footer.
func IndexOffset(path string, r io.ReaderAt, size int64) (int64, error) {
	f := newFile(path, r, size)
	if err := f.readHead(); err != nil {
		return 0, err
	}
	_, err := f.readFooter()
	return f.dataEnd, err
}
