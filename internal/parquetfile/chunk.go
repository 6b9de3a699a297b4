package parquetfile

import (
	"github.com/parquet-go/parquet-go/format"
)

// A chunkReader turns the pages of a column chunk into cells. Its user calls prepare and read by turns, and then finish.
type chunkReader struct {
	column *Column
	layout *layout
	pages  pageReader
	// textBytes is this column's share of the memory for texts that are not views of a page.
	textBytes int

	rows       int64 // that the row group states
	rowsSeen   int64 // in the pages so far
	dictionary *dictionary

	// The current data page.
	rowsLeft int
	hasNulls bool
	levels   rleDecoder
	decoder  decoder
	convert  conversion

	values values
	null   []bool
}

func (f *File) openChunk(group, column int, shared *workspace) (*chunkReader, error) {
	layout := &f.layouts[column]
	meta := &f.chunks[group][layout.leaf].Meta
	rows := f.Groups[group].Rows
	start, size := meta.start(), meta.Size
	switch {
	case meta.Cells != rows:
		return nil, damagef("row group %d has %d rows, but states %d for this column", group+1, rows, meta.Cells)
	case rows == 0:
		// Writers do not agree on the place of a chunk that has no data page.
		start, size = 0, 0
	case meta.Physical != layout.physical:
		return nil, damagef("row group %d stores it as %v, but the schema says %v", group+1, meta.Physical, layout.physical)
	case start < int64(len(magic)) || size < 0 || size > f.dataEnd-start:
		return nil, damagef("row group %d places its %d bytes at offset %d, outside the file's data", group+1, size, start)
	}
	pages := pageReader{file: f, shared: shared, codec: meta.Codec, offset: start, next: start, end: start + size}
	return &chunkReader{column: &f.Columns[column], layout: layout, pages: pages, rows: rows}, nil
}

func (c *chunkReader) explain(err error) error {
	return c.pages.file.explain(err, c.column.Name, c.pages.offset)
}

// prepare returns how many rows the next read can take, from 1 to most.
func (c *chunkReader) prepare(most int) (int, error) {
	for c.rowsLeft == 0 {
		if c.pages.atEnd() {
			return 0, damagef("the pages have %d rows, but the row group states %d", c.rowsSeen, c.rows)
		}
		if err := c.nextPage(); err != nil {
			return 0, err
		}
	}
	rows := min(most, c.rowsLeft)
	if prefixed, ok := c.decoder.(*prefixDecoder); ok {
		return prefixed.countWithin(rows, c.textBytes)
	}
	return rows, nil
}

// finish checks that any further pages are empty.
func (c *chunkReader) finish() error {
	for !c.pages.atEnd() {
		if err := c.nextPage(); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunkReader) read(rows int) (Cells, error) {
	c.rowsLeft -= rows
	var cells Cells
	count := rows
	if c.hasNulls {
		c.null = resize(c.null, rows)
		nulls, err := readNulls(c.null, &c.levels)
		if err != nil {
			return Cells{}, err
		}
		if nulls > 0 {
			cells.Null = c.null
		}
		count -= nulls
	}
	if count > 0 {
		if err := decodeValues(&c.values, count, c.decoder, c.convert); err != nil {
			return Cells{}, err
		}
	}
	switch {
	case c.column.Kind.InNumbers():
		c.values.numbers = spread(c.values.numbers[:count], cells.Null)
		cells.Numbers = c.values.numbers
	case c.column.Kind.InTexts():
		c.values.texts = spread(c.values.texts[:count], cells.Null)
		cells.Texts = c.values.texts
	}
	return cells, nil
}

func decodeValues(v *values, count int, d decoder, convert conversion) error {
	if err := d.decode(v, count); err != nil || convert == nil {
		return err
	}
	return convert(v)
}

func (c *chunkReader) nextPage() error {
	header, body, err := c.pages.read()
	if err != nil {
		return err
	}
	switch {
	case header.Type == format.DictionaryPage && header.Dictionary.Valid:
		return c.setDictionary(&header.Dictionary.V, body)
	case header.Type == format.DataPage && header.V1.Valid:
		page, err := splitV1(&header.V1.V, body, c.layout.optional)
		if err != nil {
			return err
		}
		return c.startDataPage(page)
	case header.Type == format.DataPageV2 && header.V2.Valid:
		return c.startDataPage(splitV2(&header.V2.V, body))
	case header.Type == format.IndexPage:
		return nil
	default:
		return damagef("a page of type %d lacks the header of any known type", header.Type)
	}
}

func (c *chunkReader) setDictionary(header *format.DictionaryPageHeader, body []byte) (err error) {
	if c.dictionary != nil || c.rowsSeen > 0 {
		return damagef("a dictionary page is not the first of its column")
	}
	c.dictionary, err = newDictionary(header, body, c.layout, c.column.Kind)
	// The entries may be views of the page.
	c.pages.giveUpBody()
	return err
}

func (c *chunkReader) startDataPage(page dataPage) (err error) {
	if page.rows < 0 || int64(page.rows) > c.rows-c.rowsSeen {
		return damagef("a page states %d rows, but the row group has only %d left", page.rows, c.rows-c.rowsSeen)
	}
	count, err := page.countValues(c.layout.optional)
	if err != nil {
		return err
	}
	c.rowsSeen += int64(page.rows)
	c.rowsLeft = page.rows
	c.hasNulls = count < page.rows
	c.levels = rleDecoder{data: page.levels, width: 1}

	switch {
	case count == 0:
		c.decoder = nil
	case c.column.Kind == Null:
		err = damagef("a page has %d values, but the column's type is null", count)
	case page.encoding == format.RLEDictionary || page.encoding == plainDictionary:
		c.convert = nil // the entries are converted already
		c.decoder, err = newDictionaryDecoder(c.dictionary, page.values)
	default:
		c.convert = c.layout.convert
		c.decoder, err = newDecoder(page.encoding, page.values, count, c.layout)
	}
	return err
}
