// Package parquetfile reads the flat columns of a Parquet file, in batches of rows.
//
//	"PAR1"
//	row group          some of the rows
//	  column chunk       one column of those rows
//	    dictionary page    optional: values that the data pages refer to by number
//	    data page ...      a header, definition levels that tell values from nulls, and the values
//	  column chunk ...
//	row group ...
//	footer             the schema, the place of each column chunk, and key-value metadata
//	u32 size of the footer,  "PAR1"
//
// The structures and their Thrift coding are parquet-go's. Its reader and its decoders are not used: they allocate
// whatever a length field claims, expand a page all at once, and fill a truncated delta block with zeros.
package parquetfile

import (
	"bytes"
	"io"
	"math"
	"strings"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

// HasMagic reports whether a file that starts with head is Parquet, encrypted or not.
func HasMagic(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(encryptedMagic))
}

// A File is the schema and the row groups of a Parquet file. Several goroutines may read it at once.
type File struct {
	// Columns has one entry for each top-level field. Names may repeat.
	Columns []Column
	Groups  []Group

	path     string
	source   io.ReaderAt
	dataEnd  int64           // where the footer starts
	layouts  []layout        // by column
	chunks   [][]columnChunk // by row group and leaf
	metadata map[string]string
}

// A Group is a row group. FirstRow counts from 0.
type Group struct{ FirstRow, Rows int64 }

// Open reads the footer. The path is only for messages.
//
// Here and in Read, an error of r is returned as it is, and any other is a *fault.Error.
func Open(path string, r io.ReaderAt, size int64) (*File, error) {
	f := &File{path: path, source: r, metadata: map[string]string{}}
	meta, err := f.readFooter(size)
	if err != nil {
		return nil, err
	}
	leaves, err := f.addColumns(meta.Schema)
	if err != nil {
		return nil, f.explain(err, "", f.dataEnd)
	}
	if err := f.addGroups(meta, leaves); err != nil {
		return nil, f.explain(err, "", f.dataEnd)
	}
	f.refuseUnreachableColumns()
	for _, entry := range meta.KeyValues {
		// The decoded strings are views of the whole footer.
		f.metadata[strings.Clone(entry.Key)] = strings.Clone(entry.Value)
	}
	return f, nil
}

// Lookup returns a value of the file's key-value metadata.
func (f *File) Lookup(key string) (string, bool) {
	value, ok := f.metadata[key]
	return value, ok
}

func (f *File) addGroups(meta *footer, leaves int) error {
	var rows int64
	for i, group := range meta.Groups {
		if len(group.Chunks) != leaves {
			return damagef("row group %d has %d columns, but the schema has %d", i+1, len(group.Chunks), leaves)
		}
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows {
			return damagef("row group %d states %d rows", i+1, group.Rows)
		}
		f.Groups = append(f.Groups, Group{FirstRow: rows, Rows: group.Rows})
		f.chunks = append(f.chunks, group.Chunks)
		rows += group.Rows
	}
	// Early versions of the Rust writer left the total at 0.
	if meta.Rows != rows && meta.Rows != 0 {
		return damagef("the footer states %d rows, but its row groups have %d", meta.Rows, rows)
	}
	return nil
}

func (f *File) refuseUnreachableColumns() {
	for _, chunks := range f.chunks {
		for i := range f.Columns {
			column := &f.Columns[i]
			if column.Kind == Refused {
				continue
			}
			chunk := &chunks[f.layouts[i].leaf]
			switch {
			case chunk.Encryption.Valid:
				*column = column.refused("is encrypted")
			case chunk.OtherFile != "":
				*column = column.refused("is stored in another file, %q", chunk.OtherFile)
			}
		}
	}
}

// readAt fills dst.
func (f *File) readAt(dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	n, err := f.source.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == nil || err == io.EOF:
		return damagef("the file has become shorter since it was opened")
	default:
		return sourceError{err}
	}
}
