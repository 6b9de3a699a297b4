package parquetfile

import (
	"iter"
	"slices"

	"tsload/internal/fault"
)

// A batch stays within both of these, unless a single row exceeds them.
const (
	batchCells     = 64 << 10
	batchTextBytes = 1 << 20
)

// minTextBytes keeps the share of one among many columns from making batches tiny.
const minTextBytes = 16 << 10

// Cells are one column of a batch. Entry i of each slice is for row i.
type Cells struct {
	// Null is nil if no cell is null.
	Null []bool
	// Numbers has the values if Kind.InNumbers, and 0 for a null.
	Numbers []uint64
	// Texts has the values if Kind.InTexts, and nil for a null. Texts may share memory, so they must not be changed.
	Texts [][]byte
}

// A Batch is consecutive rows.
type Batch struct {
	// FirstRow counts from 0 at the start of the file.
	FirstRow int64
	Rows     int
	// Columns are in the order that Read was given.
	Columns []Cells
}

// Read yields the rows of a row group. A Batch and its memory are valid until the next one. An error comes last, and
// may follow the last row.
//
// Read holds the dictionary and one page of each column, so a batch also ends where a page does.
func (f *File) Read(group int, columns []int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		shared := workspaces.Get().(*workspace)
		defer workspaces.Put(shared)
		if err := f.read(group, columns, shared, yield); err != nil {
			yield(nil, err)
		}
	}
}

// Memory estimates what Read holds for one column. The usual writers end a page, and give up a dictionary, at 1 MiB.
func (f *File) Memory(group, column int) int64 {
	const pageAndDictionary, buffers = 2 << 20, 4 << 10
	if f.Columns[column].Kind == Refused {
		return 0
	}
	size := f.chunks[group][f.layouts[column].leaf].Meta.PlainSize
	return buffers + min(max(size, 0), pageAndDictionary)
}

func (f *File) read(group int, columns []int, shared *workspace, yield func(*Batch, error) bool) error {
	chunks, err := f.openChunks(group, columns, shared)
	if err != nil {
		return err
	}
	decoded := make([]Cells, len(chunks))
	batch := &Batch{FirstRow: f.Groups[group].FirstRow, Columns: make([]Cells, len(chunks))}
	rowsPerBatch := int64(max(1, batchCells/max(1, len(chunks))))
	for left := f.Groups[group].Rows; left > 0; {
		rows, err := decodeRows(decoded, chunks, int(min(left, rowsPerBatch)))
		if err != nil {
			return err
		}
		for start := 0; start < rows; {
			end := endOfBatch(decoded, start, rows)
			for i := range decoded {
				batch.Columns[i] = decoded[i].slice(start, end)
			}
			batch.Rows = end - start
			if !yield(batch, nil) {
				return nil
			}
			batch.FirstRow += int64(end - start)
			start = end
		}
		left -= int64(rows)
	}
	for _, chunk := range chunks {
		if err := chunk.finish(); err != nil {
			return chunk.explain(err)
		}
	}
	return nil
}

func (f *File) openChunks(group int, columns []int, shared *workspace) ([]*chunkReader, error) {
	if group < 0 || group >= len(f.Groups) {
		return nil, fault.Bug("%s has no row group %d", f.path, group)
	}
	chunks := make([]*chunkReader, len(columns))
	for i, column := range columns {
		if column < 0 || column >= len(f.Columns) {
			return nil, fault.Bug("%s has no column %d", f.path, column)
		}
		c := &f.Columns[column]
		if c.Kind == Refused {
			return nil, fault.New(fault.BadRows, f.path, "column %q %s", c.Name, c.Refusal).Advise("write the file again without it")
		}
		var err error
		chunks[i], err = f.openChunk(group, column, shared)
		if err != nil {
			return nil, f.explain(err, c.Name, f.dataEnd)
		}
		chunks[i].textBytes = max(minTextBytes, batchTextBytes/len(columns))
	}
	return chunks, nil
}

// decodeRows decodes as many rows as every chunk has ready, from 1 to most.
func decodeRows(dst []Cells, chunks []*chunkReader, most int) (rows int, err error) {
	rows = most
	for _, chunk := range chunks {
		rows, err = chunk.prepare(rows)
		if err != nil {
			return 0, chunk.explain(err)
		}
	}
	for i, chunk := range chunks {
		dst[i], err = chunk.read(rows)
		if err != nil {
			return 0, chunk.explain(err)
		}
	}
	return rows, nil
}

// endOfBatch returns the row before which the texts from start on are within batchTextBytes.
func endOfBatch(columns []Cells, start, rows int) int {
	var texts [][][]byte
	for i := range columns {
		if columns[i].Texts != nil {
			texts = append(texts, columns[i].Texts)
		}
	}
	if texts == nil {
		return rows
	}
	size := 0
	for row := start; row < rows; row++ {
		for _, column := range texts {
			size += len(column[row])
		}
		if size > batchTextBytes {
			return max(row, start+1)
		}
	}
	return rows
}

func (c *Cells) slice(start, end int) Cells {
	var part Cells
	if c.Null != nil && slices.Contains(c.Null[start:end], true) {
		part.Null = c.Null[start:end]
	}
	if c.Numbers != nil {
		part.Numbers = c.Numbers[start:end]
	}
	if c.Texts != nil {
		part.Texts = c.Texts[start:end]
	}
	return part
}
