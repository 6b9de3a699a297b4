package parquetfile

import "github.com/parquet-go/parquet-go/format"

// plainDictionary is the deprecated PLAIN_DICTIONARY, which many writers still give. It means PLAIN in a dictionary page,
// and RLE_DICTIONARY in a data page.
const plainDictionary format.Encoding = 2

// A dictionary has a column chunk's distinct values, converted to its Kind, either in numbers or in texts.
type dictionary struct {
	numbers []uint64
	texts   [][]byte
}

func newDictionary(header *format.DictionaryPageHeader, body []byte, l *layout, kind Kind) (*dictionary, error) {
	count := int(header.NumValues)
	switch {
	case header.Encoding != format.Plain && header.Encoding != plainDictionary:
		return nil, unsupportedf("a dictionary has the encoding %s, which tsload does not read", encodingName(header.Encoding))
	case count < 0:
		return nil, damagef("a dictionary states %d values", count)
	case count == 0 || kind == Null:
		return new(dictionary), nil
	}
	plain, err := newPlainDecoder(body, count, l)
	if err != nil {
		return nil, err
	}
	var entries values
	if err := decodeValues(&entries, count, plain, l.convert); err != nil {
		return nil, err
	}
	if kind.InNumbers() {
		return &dictionary{numbers: entries.numbers}, nil
	}
	return &dictionary{texts: entries.texts}, nil
}

// A dictionaryDecoder reads a byte with the width of an index, and then the indexes in RLE.
type dictionaryDecoder struct {
	entries *dictionary
	indexes rleDecoder
}

func newDictionaryDecoder(entries *dictionary, data []byte) (decoder, error) {
	switch {
	case entries == nil:
		return nil, damagef("a page refers to a dictionary, but its column has none")
	case len(data) == 0:
		return nil, errShortPage()
	case data[0] > 32:
		return nil, damagef("a page has dictionary indexes of %d bits", data[0])
	}
	return &dictionaryDecoder{entries: entries, indexes: rleDecoder{data: data[1:], width: int(data[0])}}, nil
}

func (d *dictionaryDecoder) decode(v *values, count int) error {
	v.numbers = resize(v.numbers, count)
	if err := d.indexes.read(v.numbers); err != nil {
		return err
	}
	if d.entries.numbers != nil {
		return lookUp(v.numbers, d.entries.numbers, v.numbers)
	}
	v.texts = resize(v.texts, count)
	return lookUp(v.texts, d.entries.texts, v.numbers)
}

func lookUp[T any](dst, entries []T, indexes []uint64) error {
	for i, index := range indexes {
		if index >= uint64(len(entries)) {
			return damagef("a page has the index %d into a dictionary of %d values", index, len(entries))
		}
		dst[i] = entries[index]
	}
	return nil
}
