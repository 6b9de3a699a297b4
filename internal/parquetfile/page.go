package parquetfile

import (
	"errors"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A page header does not state its size. It is small unless its statistics have long texts.
const (
	usualHeaderSize = 256
	maxHeaderSize   = 16 << 20
)

// A pageHeader is format.PageHeader, except that it tells a checksum of 0 from none.
type pageHeader struct {
	Type       format.PageType                          `thrift:"1,required"`
	Size       int32                                    `thrift:"2,required"`
	StoredSize int32                                    `thrift:"3,required"`
	CRC        thrift.Null[int32]                       `thrift:"4,optional"`
	V1         thrift.Null[format.DataPageHeader]       `thrift:"5,optional"`
	Dictionary thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
	V2         thrift.Null[format.DataPageHeaderV2]     `thrift:"8,optional"`
}

// A pageReader reads, checks and decompresses the pages of a column chunk.
type pageReader struct {
	file   *File
	shared *workspace
	codec  format.CompressionCodec
	offset int64 // of the current page
	next   int64
	end    int64
	body   []byte
}

func (p *pageReader) atEnd() bool { return p.next == p.end }

// giveUpBody keeps the next page from overwriting the current one.
func (p *pageReader) giveUpBody() { p.body = nil }

// read returns the next page, whose body is valid until the one after.
func (p *pageReader) read() (*pageHeader, []byte, error) {
	p.offset = p.next
	header, headerSize, err := p.readHeader()
	if err != nil {
		return nil, nil, err
	}
	start := p.offset + int64(headerSize)
	if header.StoredSize < 0 || int64(header.StoredSize) > p.end-start {
		return nil, nil, damagef("a page states %d bytes, but its column has only %d left", header.StoredSize, p.end-start)
	}
	p.next = start + int64(header.StoredSize)

	levelsSize, codec := 0, p.codec
	if header.Type == format.DataPageV2 {
		// Its levels are never compressed, and its values need not be.
		v2 := &header.V2.V
		levelsSize = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		isNegative := min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0
		if isNegative || levelsSize > int(min(header.Size, header.StoredSize)) {
			return nil, nil, damagef("the levels of a page do not fit in it")
		}
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = format.Uncompressed
		}
	}
	err = p.readBody(header, start, codec, levelsSize)
	return header, p.body, err
}

func (p *pageReader) readHeader() (*pageHeader, int, error) {
	limit := int(min(p.end-p.offset, maxHeaderSize))
	for guess := usualHeaderSize; ; guess *= 16 {
		p.shared.stored = resize(p.shared.stored, min(guess, limit))
		if err := p.file.readAt(p.shared.stored, p.offset); err != nil {
			return nil, 0, err
		}
		header := new(pageHeader)
		size, err := decodeThrift(p.shared.stored, header)
		if err == nil {
			return header, size, nil
		}
		needsMore := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if !needsMore || guess >= limit {
			return nil, 0, damagef("a page header cannot be read: %v", err)
		}
	}
}

func (p *pageReader) readBody(header *pageHeader, start int64, codec format.CompressionCodec, levelsSize int) (err error) {
	if codec == format.Uncompressed {
		if header.Size != header.StoredSize {
			return damagef("an uncompressed page of %d bytes states %d", header.StoredSize, header.Size)
		}
		p.body, err = p.readStored(p.body, header, start)
		return err
	}
	p.shared.stored, err = p.readStored(p.shared.stored, header, start)
	if err != nil {
		return err
	}
	levels, compressed := p.shared.stored[:levelsSize], p.shared.stored[levelsSize:]
	p.body = append(p.body[:0], levels...)
	p.body, err = p.shared.decompress(p.body, codec, compressed, int(header.Size)-levelsSize)
	return err
}

// readStored overwrites dst with the body as the file has it.
func (p *pageReader) readStored(dst []byte, header *pageHeader, start int64) ([]byte, error) {
	dst = resize(dst, int(header.StoredSize))
	if err := p.file.readAt(dst, start); err != nil || !header.CRC.Valid {
		return dst, err
	}
	found, stated := crc32.ChecksumIEEE(dst), uint32(header.CRC.V)
	if found != stated {
		return dst, damagef("a page has the checksum %08x, but its header states %08x", found, stated)
	}
	return dst, nil
}
