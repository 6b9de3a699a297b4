package tsfile

import (
	"context"
	"encoding/binary"
	"io"
	"strings"

	"tsload/internal/fault"
)

// A File is an open TsFile. It holds a few bytes for each chunk and each device, and reads a
// device's part of the index when asked for it, which only one goroutine may do at a time.
type File struct {
	Path    string
	Size    int64
	Version Version
	footer
	// Flaws are faults that hide devices from Apache's index search. Reading here does not search.
	Flaws []*fault.Error

	r        io.ReaderAt
	indexEnd int64
	extents  []extent
	devices  []deviceRef

	nodeWindow, recordWindow window
}

// Open reads the outline of a sealed file: its footer, the headers of its chunks, and its list of
// devices. The path is for messages.
func Open(ctx context.Context, path string, r io.ReaderAt, size int64) (*File, error) {
	f := &File{Path: path, Size: size, r: r}
	if err := f.readHead(); err != nil {
		return nil, err
	}
	if err := f.readFooter(); err != nil {
		return nil, err
	}
	if err := f.listDevices(); err != nil {
		return nil, err
	}
	if err := f.listExtents(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

// DataSize returns the size of the data area.
func (f *File) DataSize() int64 { return f.dataEnd - int64(headSize) }

func (f *File) damaged(offset int64, format string, args ...any) *fault.Error {
	return fault.New(fault.Damaged, f.Path, format, args...).At(offset)
}

func (f *File) readHead() error {
	head := make([]byte, min(f.Size, 12))
	if err := f.readAt(head, 0); err != nil {
		return err
	}
	version, ok := strings.CutPrefix(string(head), magic)
	switch {
	case f.Size == 0:
		return fault.New(fault.NotTsFile, f.Path, "the file is empty").Advise("it holds no data, so leave it out")
	case len(head) < headSize && strings.HasPrefix(magic, string(head)):
		return fault.New(fault.NotTsFile, f.Path, "the file ends after %d bytes", f.Size).Advise("it holds no data, so leave it out")
	case !ok:
		return fault.New(fault.NotTsFile, f.Path, "not a TsFile: it starts with %q", head).
			Advise("check the path, and unpack the file if it is an archive")
	case version == "000001" || version == "000002":
		return fault.New(fault.Version, f.Path, "format V%c is not supported, only V3 and V4", version[5]).
			Advise("upgrade the file with IoTDB 0.12, which writes V3")
	}
	if f.Version = Version(version[0]); f.Version != V3 && f.Version != V4 {
		return fault.New(fault.Version, f.Path, "unknown format version %d: only V3 and V4 are supported", f.Version).
			At(int64(len(magic))).Advise("look for a newer tsload")
	}
	return nil
}

func (f *File) readFooter() error {
	tailAt := f.Size - int64(tailSize)
	tail := make([]byte, tailSize)
	if tailAt >= int64(headSize) {
		if err := f.readAt(tail, tailAt); err != nil {
			return err
		}
	}
	if string(tail[4:]) != magic {
		return fault.New(fault.Unsealed, f.Path, "the file is unsealed: it is still being written, or was cut off").At(f.Size).
			Advise("if nothing writes to it, recover its whole chunks with `tsload split --salvage`")
	}
	size := int64(binary.BigEndian.Uint32(tail))
	if f.indexEnd = tailAt - size; f.indexEnd <= int64(headSize) || size > MaxPageSize {
		return f.damaged(tailAt, "the file metadata claims %d bytes", size)
	}
	c := cursor{data: make([]byte, size)}
	if err := f.readAt(c.data, f.indexEnd); err != nil {
		return err
	}
	f.footer = c.footer(f.Version)
	const decrypt = "export the data without encryption from the system that holds the key"
	switch level := f.property("encryptLevel"); {
	case c.err != nil:
		return f.damaged(f.indexEnd+int64(c.at), "cannot read the file metadata: %v", c.err)
	case level != nil && string(level) != "0":
		return fault.New(fault.Encrypted, f.Path, "the file is encrypted (level %q, %q)", level, f.property("encryptType")).Advise(decrypt)
	case c.left() > 0 && f.Version == V3:
		return fault.New(fault.Encrypted, f.Path, "%d unknown bytes follow the bloom filter, so the file may be encrypted", c.left()).
			At(f.indexEnd + int64(c.at)).Advise(decrypt)
	case c.left() > 0:
		return f.damaged(f.indexEnd+int64(c.at), "%d unknown bytes follow the file metadata", c.left())
	case f.dataEnd < int64(headSize) || f.dataEnd >= f.indexEnd:
		return f.damaged(f.indexEnd, "the file metadata puts the end of the data at offset %d", f.dataEnd)
	}
	return nil
}

// HasMagic reports whether r starts as a TsFile does.
func HasMagic(r io.ReaderAt) bool {
	head := make([]byte, len(magic))
	n, _ := r.ReadAt(head, 0)
	return string(head[:n]) == magic
}
