package tsfile

import (
	"tsload/internal/compression"
	"tsload/internal/encoding"
)

// The low bits of a chunk's marker.
const (
	manyPages = 0x01
	onePage   = 0x05
)

// A ChunkHeader precedes a chunk's pages:
//
//	u8    marker         the role, plus 0x05 for at most one page or 0x01 for more
//	vstr  measurement    empty for a time chunk
//	uvar  dataSize       of all the pages
//	u8    data type,  u8 compression,  u8 encoding
type ChunkHeader struct {
	Format
	OnePage  bool
	DataSize int32
}

// A Format says how a chunk's pages are read.
type Format struct {
	Role        Role
	Type        DataType
	Compression compression.Method
	Encoding    encoding.Encoding
}

// Codec returns the codec of the values, or of the times in a time chunk.
func (f Format) Codec() encoding.Codec {
	return encoding.Codec{Encoding: f.Encoding, Kind: f.Type.Kind()}
}

func isChunkMarker(marker byte) bool {
	form := marker &^ roleMask
	return marker&roleMask != roleMask && (form == manyPages || form == onePage)
}

func (c *cursor) chunkHeader() (h ChunkHeader, measurement []byte) {
	marker := c.u8()
	h.Role = Role(marker & roleMask)
	h.OnePage = marker&^roleMask == onePage
	measurement = c.vstr()
	h.DataSize = int32(c.size())
	h.Type = c.dataType()
	h.Compression = compression.Method(c.u8())
	h.Encoding = encoding.Encoding(c.u8())
	return h, measurement
}

func (h ChunkHeader) appendTo(dst []byte, measurement string) []byte {
	marker := byte(h.Role) | manyPages
	if h.OnePage {
		marker = byte(h.Role) | onePage
	}
	dst = appendSize(appendVstr(append(dst, marker), measurement), int(h.DataSize))
	return append(dst, byte(h.Type), byte(h.Compression), byte(h.Encoding))
}

// A Page is the unit of encoding and compression:
//
//	uvar  size           of the body once decompressed; if 0, the page is this one byte, and all null
//	uvar  size of the body
//	statistics           only in a chunk of many pages; otherwise the index has them
//	body
type Page struct {
	Offset int64 // in the source
	Size   int
	Stats  Statistics
	Body   []byte
}

// IsEmpty reports whether this is the one-byte page.
func (p *Page) IsEmpty() bool { return p.Size == 0 }

// pageHeader leaves the cursor at the body. The page of a one-page chunk gets no statistics.
func (c *cursor) pageHeader(h *ChunkHeader) (p Page, bodySize int) {
	p.Size = c.size()
	if p.IsEmpty() {
		return p, 0
	}
	bodySize = c.size()
	if !h.OnePage {
		p.Stats = c.statistics(h.Type)
	}
	return p, bodySize
}

func (p *Page) appendHeader(dst []byte, onePage bool) []byte {
	dst = appendSize(dst, p.Size)
	if p.IsEmpty() {
		return dst
	}
	dst = appendSize(dst, len(p.Body))
	if !onePage {
		dst = p.Stats.appendTo(dst)
	}
	return dst
}

// ScalesFloats reports whether floats are stored as scaled integers.
func (f Format) ScalesFloats() bool {
	return f.Type.IsFloat() && (f.Encoding == encoding.RLE || f.Encoding == encoding.TS2Diff)
}
