package csvfile

import (
	"bytes"
	"iter"
	"sync"

	"tsload/internal/fault"
)

// A Block is a run of whole rows.
type Block struct {
	// Text is UTF-8 if CheckText says so. It may be empty in the last block.
	Text []byte
	// Line is the number of the first line, from 1.
	Line int64
	// RawSize is how many stored bytes were read since the block before. The sizes add up to that of the file.
	RawSize int64

	path   string
	buffer *[]byte
}

// CheckText returns a fault if the text is not UTF-8, or has a zero byte. Call it before a Scanner changes the text.
func (b *Block) CheckText() error { return checkText(b.path, b.Text, b.Line) }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Release gives the memory of the text, and so of its cells, to a later block. Any one goroutine may call it.
func (b *Block) Release() {
	if b.buffer != nil {
		buffers.Put(b.buffer)
	}
	b.buffer, b.Text = nil, nil
}

// Blocks yields the rows after the header, in order, and can be ranged over once. An error ends it, and comes after
// all the whole rows that precede its cause.
func (f *File) Blocks() iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		c := cutter{file: f}
		for !c.done {
			block := c.next()
			if len(block.Text) == 0 && block.RawSize == 0 {
				block.Release()
			} else if !yield(block, nil) {
				return
			}
		}
		if c.err != nil {
			yield(nil, c.err)
		}
	}
}

// A cutter cuts the text of a file into blocks.
type cutter struct {
	file *File
	// partialRow was read with the last block, and starts the next.
	partialRow []byte
	// reported is the sum of RawSize so far.
	reported int64
	done     bool
	err      error
}

func (c *cutter) next() *Block {
	f := c.file
	buffer := buffers.Get().(*[]byte)
	text, length := c.readRows(append((*buffer)[:0], c.partialRow...))
	// The memory of a very long row is not worth keeping.
	if len(text) <= 2*f.blockSize {
		*buffer = text
	}
	c.partialRow = append(c.partialRow[:0], text[length:]...)

	block := &Block{Text: text[:length], Line: f.line, RawSize: f.text.stored.count - c.reported, path: f.path, buffer: buffer}
	c.reported += block.RawSize
	f.line += countLines(block.Text)
	return block
}

// readRows extends start to a block's worth of text, or further until it has a whole row.
// The first length bytes are whole rows.
func (c *cutter) readRows(start []byte) (text []byte, length int) {
	f := c.file
	text = start
	for {
		// A row is too long if one byte more than MaxLine does not reach its line end.
		size := min(max(f.blockSize, 2*len(text)), MaxLine+1)
		text, c.done = f.text.fill(text, size)
		if c.done {
			c.err = f.text.failure(f.path, f.line+countLines(text))
		}
		if c.done && c.err == nil {
			text = bytes.TrimRight(text, ctrlZ)
			return text, len(text)
		}
		length, openQuote := f.syntax.wholeRows(text)
		if length > 0 || c.done {
			return text, length
		}
		if len(text) > MaxLine {
			c.done, c.err = true, f.longRowFault(text, openQuote)
			return nil, 0
		}
	}
}

// longRowFault blames a quote that is still open, if there is one, since that is the likely cause.
func (f *File) longRowFault(row []byte, openQuote int) *fault.Error {
	if openQuote >= 0 {
		return fault.New(fault.Limit, f.path, "a quote opens here, and is not closed within the %d MiB that a row may have", MaxLine>>20).
			OnLine(f.line + countLines(row[:openQuote])).Advise(quoteAdvice)
	}
	return fault.New(fault.Limit, f.path, "the row is longer than the limit of %d MiB", MaxLine>>20).OnLine(f.line).
		Advise("check that the file is text with a row on each line, or spread its columns over several files")
}
