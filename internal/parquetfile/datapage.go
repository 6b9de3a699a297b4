package parquetfile

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// A dataPage is a decompressed page of either version.
//
//	version 1:  u32 size and definition levels, if the column is optional;  values
//	version 2:  repetition levels;  definition levels;  values             (the header has the sizes)
//
// In a flat column a row's definition level is 1 if it has a value and 0 if it is null, and repetition levels mean
// nothing.
type dataPage struct {
	rows     int
	nulls    int // as a header of version 2 states, or nullsNotStated
	encoding format.Encoding
	levels   []byte
	values   []byte
}

const nullsNotStated = -1

func splitV1(header *format.DataPageHeader, body []byte, optional bool) (page dataPage, err error) {
	page = dataPage{rows: int(header.NumValues), nulls: nullsNotStated, encoding: header.Encoding, values: body}
	if !optional || page.rows == 0 {
		return page, nil
	}
	if header.DefinitionLevelEncoding != format.RLE {
		return page, unsupportedf("a page marks its nulls in the encoding %s, which tsload does not read", encodingName(header.DefinitionLevelEncoding))
	}
	page.levels, page.values, err = cutSized(body)
	return page, err
}

// splitV2 relies on pageReader to have checked the sizes.
func splitV2(header *format.DataPageHeaderV2, body []byte) dataPage {
	body = body[header.RepetitionLevelsByteLength:]
	return dataPage{
		rows: int(header.NumValues), nulls: int(header.NumNulls), encoding: header.Encoding,
		levels: body[:header.DefinitionLevelsByteLength], values: body[header.DefinitionLevelsByteLength:],
	}
}

// cutSized takes a u32 size and that many bytes from the start of data.
func cutSized(data []byte) (sized, rest []byte, err error) {
	if len(data) < 4 {
		return nil, nil, errShortPage()
	}
	size := int64(binary.LittleEndian.Uint32(data))
	data = data[4:]
	if size > int64(len(data)) {
		return nil, nil, errShortPage()
	}
	return data[:size:size], data[size:], nil
}

func errShortPage() error { return damagef("a page ends before its last value") }

// countValues returns the number of rows that are not null.
func (p *dataPage) countValues(optional bool) (count int, err error) {
	count = p.rows
	if optional {
		count, err = countOnes(p.levels, p.rows)
		if err != nil {
			return 0, err
		}
	}
	if p.nulls != nullsNotStated && p.nulls != p.rows-count {
		return 0, damagef("a page has %d nulls, but its header states %d", p.rows-count, p.nulls)
	}
	return count, nil
}
