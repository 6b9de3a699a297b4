package receipt

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/timerange"
	"tsload/internal/vfs"
)

const (
	// recordSize is the plain size at which a record ends.
	recordSize = 256 << 10
	// Fewer bytes than these are not worth compressing.
	leastCompressed = 512

	draftSuffix = ".part"
)

// A writer adds records to a book.
type writer struct {
	out vfs.File
	// from is where it began, and size is that of the file with the buffer.
	from, size int64
	synced     int64
	buffer     []byte

	// device has the receipts that are in no record yet.
	device   Device
	receipts []byte
	times    timerange.Range
	// records counts those that it has ended, and longest the most receipts that one device had in a row.
	records, inARow, longest int

	coder compression.Coder
	steps []byte
}

// extend opens the book at its end, and makes it if need be.
func (b *Book) extend() (*writer, error) {
	info, err := os.Stat(b.Path)
	size := int64(len(head))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = vfs.Replace(b.FS, b.Path, b.Path+".new", []byte(head))
	case err == nil:
		size = info.Size()
	}
	if err != nil {
		return nil, err
	}
	out, err := b.FS.Append(b.Path)
	if err != nil {
		return nil, err
	}
	return &writer{out: out, from: size, size: size, synced: size}, nil
}

// draft begins the book anew, beside it.
func (b *Book) draft() (*writer, error) {
	if err := vfs.RemoveIfPresent(b.FS, b.Path+draftSuffix); err != nil {
		return nil, err
	}
	out, err := b.FS.Create(b.Path + draftSuffix)
	if err != nil {
		return nil, err
	}
	return &writer{out: out, buffer: []byte(head), size: int64(len(head))}, nil
}

// adoptDraft puts a finished draft in the book's place.
func (b *Book) adoptDraft() error {
	b.known = nil
	if err := b.FS.Rename(b.Path+draftSuffix, b.Path); err != nil {
		return err
	}
	return b.FS.SyncDir(filepath.Dir(b.Path))
}

// openWhole is open, and first writes a torn book anew, so that records can follow its last.
func (b *Book) openWhole() (*contents, error) {
	c, err := b.open()
	if err != nil || !c.torn {
		return c, err
	}
	err = b.redraft(c)
	c.close()
	if err == nil {
		err = b.adoptDraft()
	}
	if err != nil {
		return nil, err
	}
	return b.open()
}

func (b *Book) redraft(c *contents) error {
	out, err := b.draft()
	if err != nil {
		return err
	}
	defer out.close()
	for _, d := range c.devices {
		receipts, err := c.receiptsOf(d, timerange.All)
		if err != nil {
			return err
		}
		for _, f := range receipts {
			if err := c.copyTo(out, d, f); err != nil {
				return err
			}
		}
	}
	return out.sync()
}

// addPoints writes the receipts of some rising times. Their hashes are nil unless they are delivered.
func (w *writer) addPoints(d Device, measurement string, s standing, times []int64, hashes []uint64) error {
	for some := range slices.Chunk(times, maxPoints) {
		var digest uint64
		if hashes != nil {
			for _, hash := range hashes[:len(some)] {
				digest += hash
			}
			hashes = hashes[len(some):]
		}
		r := newReceipt(measurement, s, digest, some, w.steps[:0])
		w.steps = r.steps
		if err := w.add(d, &r); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) add(d Device, r *receipt) error {
	if d != w.device || len(w.receipts) >= recordSize {
		if err := w.endRecord(); err != nil {
			return err
		}
	}
	if len(w.receipts) == 0 {
		w.times = timerange.None
	}
	if d != w.device {
		w.device, w.inARow = d, 0
	}
	w.receipts = r.appendTo(w.receipts)
	w.times = w.times.Union(r.times)
	w.inARow++
	w.longest = max(w.longest, w.inARow)
	return nil
}

func (w *writer) endRecord() error {
	if len(w.receipts) == 0 {
		return nil
	}
	kind, method := byte(ofTreeDevice), compression.Zstd
	if w.device.Table {
		kind = ofTableDevice
	}
	if len(w.receipts) < leastCompressed {
		method = compression.Uncompressed
	}
	body := appendBytes([]byte{kind}, string(w.device.ID))
	body = appendTimes(body, w.times)
	body = binary.AppendUvarint(body, uint64(len(w.receipts)))
	body, err := w.coder.Compress(append(body, byte(method)), method, w.receipts)
	if err != nil {
		return err
	}
	w.receipts = w.receipts[:0]
	w.records++
	w.addRecord(body)
	if len(w.buffer) < recordSize {
		return nil
	}
	return w.flush()
}

func (w *writer) addRecord(body []byte) {
	w.buffer = binary.BigEndian.AppendUint32(w.buffer, uint32(len(body)))
	w.buffer = binary.BigEndian.AppendUint32(w.buffer, crc32.Checksum(body, castagnoli))
	w.buffer = append(w.buffer, body...)
	w.size += int64(recordHeader + len(body))
}

// confirm vouches for the records from an offset on.
func (w *writer) confirm(from int64) error {
	if err := w.endRecord(); err != nil {
		return err
	}
	w.addRecord(binary.AppendUvarint([]byte{confirmation}, uint64(from)))
	return w.flush()
}

func (w *writer) flush() error {
	_, err := w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

// sync makes all that was added durable.
func (w *writer) sync() error {
	if err := w.endRecord(); err != nil || w.synced == w.size {
		return err
	}
	if err := w.flush(); err != nil {
		return err
	}
	w.synced = w.size
	return w.out.Sync()
}

// close drops what was not flushed.
func (w *writer) close() { w.out.Close() }
