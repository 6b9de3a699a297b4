package receipt

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"strings"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

// A Book is a file of receipts, which need not exist yet. One goroutine uses it at a time.
//
//	"tsload receipts 1\n"
//	records     u32 size,  u32 CRC-32C,  then that many bytes:
//	  u8 0        uvar offset: confirms the records from there up to here
//	  u8 1 or 2   of a tree or a table device:  uvar n, n bytes of its id,  the times of its receipts,  uvar plain size,  u8 compression,  receipts
//
// Until a record is confirmed, its delivered receipts count as unsure.
type Book struct {
	FS   vfs.FS
	Path string

	// known is what the last note has read of it, so that the next need read only what was added. It may be nil.
	known *contents
}

const (
	magic        = "tsload receipts "
	head         = magic + "1\n"
	recordHeader = 8

	confirmation, ofTreeDevice, ofTableDevice = 0, 1, 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// contents is a book that is open for reading.
type contents struct {
	path string
	// file is nil if the book does not exist.
	file    storage.File
	records map[Device][]*record
	// devices are in the order of their first records.
	devices []Device
	all     []*record
	// end is that of the last whole record, and torn says that the file goes on after it.
	end  int64
	torn bool

	coder compression.Coder
	// last is the record that was read last, and lastReceipts its plain bytes.
	last         *record
	lastReceipts []byte
}

// A record is where some receipts of one device are.
type record struct {
	offset    int64
	size      int
	times     timerange.Range
	confirmed bool
}

func (b *Book) open() (*contents, error) {
	c := cmp.Or(b.known, &contents{path: b.Path, records: map[Device][]*record{}})
	b.known = nil
	file, err := storage.Open(b.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return nil, err
	}
	c.file = file
	if err := c.scan(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *contents) close() {
	if c.file != nil {
		c.file.Close()
	}
}

func (c *contents) damaged(offset int64, format string, args ...any) error {
	return fault.New(fault.State, c.path, format, args...).At(offset).Advise("start with another --state, which sends everything again")
}

// scan reads the records that it does not have yet.
func (c *contents) scan() error {
	info, err := c.file.Stat()
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(io.NewSectionReader(c.file, c.end, info.Size()-c.end), 64<<10)
	if c.end == 0 {
		if err := c.checkHead(in); err != nil {
			return err
		}
		c.end = int64(len(head))
	}
	var body []byte
	for ; c.end < info.Size(); c.end += int64(recordHeader + len(body)) {
		body, err = readRecord(in, body, info.Size()-c.end)
		if errors.Is(err, errTorn) {
			c.distrust()
			return nil
		}
		if err == nil {
			err = c.addRecord(body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *contents) checkHead(in *bufio.Reader) error {
	first, _ := in.ReadSlice('\n')
	switch {
	case string(first) == head:
		return nil
	case strings.HasPrefix(string(first), magic):
		return fault.New(fault.State, c.path, "the file has another version of the format").Advise("use a newer tsload")
	default:
		return c.damaged(0, "this is not a book of receipts")
	}
}

func (c *contents) addRecord(body []byte) error {
	fields := cursor{data: body[1:]}
	if body[0] == confirmation {
		c.confirm(int64(fields.uvar()))
		return nil
	}
	device := Device{Table: body[0] == ofTableDevice, ID: tsfile.DeviceID(fields.bytes())}
	r := &record{offset: c.end + recordHeader, size: len(body), times: fields.times()}
	if fields.failed || body[0] > ofTableDevice {
		return c.damaged(c.end, "%v", errMalformed)
	}
	if c.records[device] == nil {
		c.devices = append(c.devices, device)
	}
	c.records[device] = append(c.records[device], r)
	c.all = append(c.all, r)
	return nil
}

var errTorn = errors.New("a record is cut short, or its checksum is wrong")

// readRecord returns the body of the next record, in the memory of the one before.
func readRecord(in io.Reader, body []byte, left int64) ([]byte, error) {
	var header [recordHeader]byte
	if left < recordHeader {
		return nil, errTorn
	}
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size == 0 || size > left-recordHeader {
		return nil, errTorn
	}
	body = slices.Grow(body[:0], int(size))[:size]
	if _, err := io.ReadFull(in, body); err != nil {
		return nil, err
	}
	if crc32.Checksum(body, castagnoli) != binary.BigEndian.Uint32(header[4:]) {
		return nil, errTorn
	}
	return body, nil
}

func (c *contents) confirm(from int64) {
	for _, r := range slices.Backward(c.all) {
		if r.offset < from {
			return
		}
		r.confirmed = true
	}
}

// distrust is for a book whose end is lost, since that may have had later receipts for any of the points.
func (c *contents) distrust() {
	c.torn = true
	for _, r := range c.all {
		r.confirmed = false
	}
}
