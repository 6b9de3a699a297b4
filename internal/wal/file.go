package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync/atomic"

	"tsload/internal/fault"
	"tsload/internal/storage"
)

// Format is the version of a file's layout. What is in brackets is there once the server has closed the file.
//
//	V1:        entries   [ 0x82,                    footer,  i32 its size,  "WAL"    ]
//	V2:  "V2-WAL",  segments   [ a segment of 0x82 alone,  footer,  i32 its size,  "V2-WAL" ]
//	V3:  the same with "V3-WAL"
//
//	footer:  i64 first search index,  i32 n,  n times i32 size of an entry,
//	         i32 m,  m times i64 memtable         not if n is 0, nor in early V1
//	         in V3 more, which is not read
type Format int

// The formats. Servers up to 1.3.2 write V1.
const (
	V1 Format = 1 + iota
	V2
	V3
)

const (
	headSize  = 6
	endMarker = 0x82
)

var (
	tailMagics = [...]string{V1: "WAL", V2: "V2-WAL", V3: "V3-WAL"}
	anyHead    = regexp.MustCompile(`^V\d+-WAL`)
	endSegment = []byte{plainSegment, 0, 0, 0, 1, endMarker}
)

// A handle is an open file, which stays readable if the server renames or deletes it.
type handle struct {
	listedFile
	file  storage.File
	users atomic.Int32
}

// open finds a log file under the other status too, as closing it may have renamed it since it was listed.
func open(listed listedFile) (*handle, error) {
	file, err := openShared(listed.path)
	stem, wasOpen := strings.CutSuffix(listed.path, "-1.wal")
	if errors.Is(err, fs.ErrNotExist) && wasOpen {
		renamed, renamedErr := openShared(stem + "-0.wal")
		if renamedErr == nil {
			file, err = renamed, nil
		}
	}
	if err != nil {
		return nil, err
	}
	h := &handle{listedFile: listedFile{listed.version, file.Name()}, file: file}
	h.retain()
	return h, nil
}

func (h *handle) retain() { h.users.Add(1) }

func (h *handle) release() {
	if h.users.Add(-1) == 0 {
		h.file.Close()
	}
}

// read fills dst from an offset at which the file is known to have had those bytes.
func (h *handle) read(dst []byte, at int64) error {
	_, err := h.file.ReadAt(dst, at)
	if errors.Is(err, io.EOF) {
		return h.changed().At(at)
	}
	return err
}

func (h *handle) changed() *fault.Error {
	return fault.New(fault.Changed, h.path, "the log changed while it was read").Advise("run the command again")
}

// DamageAdvice is the advice of every fault for a damaged log.
const DamageAdvice = "restore the file from a copy, or keep what comes before the damage with --salvage"

func (h *handle) damaged(at int64, format string, args ...any) *fault.Error {
	return fault.New(fault.Damaged, h.path, format, args...).At(at).Advise(DamageAdvice)
}

// A file is the outline that an open file had at one moment.
type file struct {
	*handle
	format Format
	size   int64
	// The entries or segments lie from dataStart to dataEnd, which is before the end marker if there is a footer.
	dataStart, dataEnd int64
	footer             *footer
	// zerosFrom is where the zeros that end the file begin, and its size if there are none.
	zerosFrom int64
}

type footer struct {
	entries int
	sizesAt int64
	// memtables is nil if the footer does not list them.
	memtables []int64
}

// look takes the outline of the file as it is now.
func (h *handle) look() (*file, error) {
	info, err := h.file.Stat()
	if err != nil {
		return nil, err
	}
	f := &file{handle: h, size: info.Size(), dataEnd: info.Size()}
	if err := f.readHead(); err != nil {
		return nil, err
	}
	if err := f.readFooter(); err != nil {
		return nil, err
	}
	return f, f.findZeros()
}

func (f *file) readHead() error {
	head := make([]byte, min(f.size, 16))
	if err := f.read(head, 0); err != nil {
		return err
	}
	for _, format := range []Format{V2, V3} {
		// A head that is cut short, or absent, is that of an empty file.
		n := min(len(head), headSize)
		if string(head[:n]) == tailMagics[format][:n] {
			f.format = format
			f.dataStart = int64(n)
			return nil
		}
	}
	magic := anyHead.Find(head)
	if magic != nil {
		return fault.New(fault.Version, f.path, "the log has the unknown format %q: only V1, V2 and V3 are supported", magic).
			Advise("look for a newer tsload, or let a server of that version recover a copy of the folders")
	}
	f.format = V1
	return nil
}

// readFooter accepts one only if all of it fits together, since a string in the last entry can end in the magic.
func (f *file) readFooter() error {
	const fixedPart = 8 + 4
	magic := tailMagics[f.format]
	marker := endSegment
	if f.format == V1 {
		marker = []byte{endMarker}
	}
	tail := make([]byte, 4+len(magic))
	end := f.size - int64(len(tail))
	if end < f.dataStart {
		return nil
	}
	if err := f.read(tail, end); err != nil || string(tail[4:]) != magic {
		return err
	}
	size := int64(binary.BigEndian.Uint32(tail))
	markerAt := end - size - int64(len(marker))
	if size < fixedPart || markerAt < f.dataStart {
		return nil
	}
	start := make([]byte, len(marker)+fixedPart)
	if err := f.read(start, markerAt); err != nil || !bytes.HasPrefix(start, marker) {
		return err
	}
	found := footer{entries: int(binary.BigEndian.Uint32(start[len(start)-4:])), sizesAt: markerAt + int64(len(start))}
	listAt := found.sizesAt + 4*int64(found.entries)
	if listAt > end {
		return nil
	}
	f.footer = &found
	f.dataEnd = markerAt
	return f.readMemtables(listAt, end)
}

func (f *file) readMemtables(from, to int64) error {
	// A longer list is not worth its memory: it only lets a reader skip the file.
	const longest = 64 << 10
	c := cursor{data: make([]byte, min(to-from, longest))}
	if err := f.read(c.data, from); err != nil {
		return err
	}
	for range c.count(8) {
		f.footer.memtables = append(f.footer.memtables, c.i64())
	}
	return nil
}

// entrySizes returns the footer's sizes, four bytes each.
func (f *file) entrySizes() ([]byte, error) {
	sizes := make([]byte, 4*f.footer.entries)
	return sizes, f.read(sizes, f.footer.sizesAt)
}

func (f *file) findZeros() error {
	block := make([]byte, 4<<10)
	for f.zerosFrom = f.size; f.zerosFrom > f.dataStart; {
		n := min(int64(len(block)), f.zerosFrom-f.dataStart)
		if err := f.read(block[:n], f.zerosFrom-n); err != nil {
			return err
		}
		kept := int64(len(bytes.TrimRight(block[:n], "\x00")))
		f.zerosFrom -= n - kept
		if kept > 0 {
			break
		}
	}
	return nil
}
