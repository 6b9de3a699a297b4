package compression

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// An LZMA2 body is a whole .xz file:
//
//	12 bytes  stream header; byte 7 names the check that ends each block
//	blocks:
//	  u8      header length / 4 - 1; 0 starts the index instead
//	  u8      flags: 0x40 and 0x80 each announce a varint size
//	  21 01   the LZMA2 filter, then one byte for its dictionary size
//	  u32     after padding, the CRC of the header, little-endian
//	  chunks  each led by a control byte: 0 ends them, 1 and 2 are stored, from 0x80 compressed
//	  check   after padding to a multiple of four bytes
//	index and footer
const (
	xzHeaderSize    = 12
	xzMaxDictionary = 8 << 20 // as Java writes
)

var errXZLayout = errors.New("is not a well-formed xz file")

func (c *Coder) compressXZ(dst, src []byte) ([]byte, error) {
	c.sink.buf = dst
	config := xz.WriterConfig{DictCap: min(max(len(src), lzma.MinDictCap), xzMaxDictionary)}
	w, err := config.NewWriter(&c.sink)
	if err != nil {
		return nil, err
	}
	return c.sink.writeAndClose(w, src)
}

func (c *Coder) decompressXZ(dst, src []byte, size, limit int) ([]byte, error) {
	c.patched = append(c.patched[:0], src...)
	declared, err := shrinkXZDictionaries(c.patched, limit)
	if err != nil {
		return nil, err
	}
	if err := checkSize(declared, size); err != nil {
		return nil, err
	}
	c.source.Reset(c.patched)
	r, err := xz.ReaderConfig{DictCap: lzma.MinDictCap, SingleStream: true}.NewReader(&c.source)
	if err != nil {
		return nil, err
	}
	return c.readAtMost(dst, r, limit)
}

// shrinkXZDictionaries lowers each block's dictionary size to what the block, or limit bytes of it, can use: the
// library allocates whatever is declared. It returns the size that the chunk headers add up to.
func shrinkXZDictionaries(file []byte, limit int) (int, error) {
	if len(file) < xzHeaderSize {
		return 0, errXZLayout
	}
	checkLength := 0
	checkID := int(file[7] & 15)
	if checkID > 0 {
		checkLength = 4 << ((checkID - 1) / 3)
	}
	total := 0
	for at := xzHeaderSize; at < len(file); {
		if file[at] == 0 {
			return total, nil
		}
		chunks := at + 4*(int(file[at])+1)
		if chunks > len(file) {
			break
		}
		size, length, ok := measureLZMA2(file[chunks:])
		if !ok {
			break
		}
		ok = shrinkXZDictionary(file[at:chunks], min(size, limit))
		if !ok {
			break
		}
		total += size
		at = (chunks+length+3)&^3 + checkLength
	}
	return 0, errXZLayout
}

// shrinkXZDictionary rewrites one block header for a dictionary of size bytes, unless it declares less. It reports
// false if the header is damaged, or names a filter other than LZMA2.
func shrinkXZDictionary(header []byte, size int) bool {
	fields, sum := header[:len(header)-4], header[len(header)-4:]
	if crc32.ChecksumIEEE(fields) != binary.LittleEndian.Uint32(sum) {
		return false
	}
	filter := fields[2:]
	for _, flag := range [...]byte{0x40, 0x80} {
		if fields[1]&flag != 0 {
			_, n := binary.Uvarint(filter)
			filter = filter[max(n, 0):]
		}
	}
	isLZMA2 := len(filter) >= 3 && filter[0] == 0x21 && filter[1] == 1
	if !isLZMA2 {
		return false
	}
	if _, err := lzma.DecodeDictCap(filter[2]); err != nil {
		return false
	}
	filter[2] = min(filter[2], lzma.EncodeDictCap(int64(max(size, lzma.MinDictCap))))
	binary.LittleEndian.PutUint32(sum, crc32.ChecksumIEEE(fields))
	return true
}

// measureLZMA2 returns the size that the chunks at the start of data claim to hold, and their own length.
func measureLZMA2(data []byte) (size, length int, ok bool) {
	// Even the end of the last block is followed by more bytes than a chunk header has.
	for length+5 <= len(data) {
		control := data[length]
		unpacked := int(binary.BigEndian.Uint16(data[length+1:])) + 1
		switch {
		case control == 0:
			return size, length + 1, true
		case control <= 2: // stored: the control byte, u16 size less one, the bytes
			length += 3 + unpacked
		case control >= 0x80: // compressed: the control byte adds five bits to that size; u16 own length less one
			unpacked += int(control&0x1f) << 16
			length += 5 + int(binary.BigEndian.Uint16(data[length+3:])) + 1
			if control >= 0xc0 {
				length++ // new properties
			}
		default:
			return 0, 0, false
		}
		size += unpacked
	}
	return 0, 0, false
}
