// Package csvfile turns the bytes of a CSV file into cells. It does not know what the cells mean.
//
//	stored bytes -> decompress -> decode to UTF-8 -> cut into blocks -> scan into cells
//	\________________ File, on one goroutine ____________________/     Scanner, one for each worker
//
// A line ends at LF, CRLF or a lone CR. A row is one line, or several if a cell holds a line end.
// A block is a run of whole rows, so it can be scanned without knowing what came before it.
package csvfile

import (
	"cmp"
	"io"
	"unicode/utf8"

	"tsload/internal/fault"
)

const (
	// MaxLine is the most bytes of text in one row, with the line ends in its cells but not the one after it.
	MaxLine = 16 << 20
	// MaxColumns is the most cells in one row.
	MaxColumns = 100_000

	defaultBlockSize = 1 << 20
)

// A Quoting is a way to write a cell that holds a delimiter or a line end.
type Quoting int

const (
	// Standard is RFC 4180: such a cell is in quotes, and a quote inside it is doubled.
	Standard Quoting = iota
	// Backslash is what IoTDB's export-data writes and import-data reads. A backslash protects a delimiter, a line
	// end, a backquote or another backslash, and \n, \r, \t, \b and \f stand for control characters. Before anything
	// else it is an ordinary character. Quotes protect nothing, but a cell wrapped in a pair is Quoted and loses it.
	Backslash
	// Lines is for NDJSON. There is no header, and a Scanner gives each line as one cell.
	Lines
)

// Options say how to read a file.
type Options struct {
	// Encoding is a name such as gbk or latin1. Without one the text is UTF-8, or UTF-16 if its zero bytes show that.
	// A byte order mark wins over both.
	Encoding string
	// Delimiter is found among comma, semicolon, tab and bar if it is 0, or taken from Excel's first line "sep=;".
	Delimiter byte
	Quoting   Quoting
	// IsHeader is offered the first 100 lines that are not empty, split by each delimiter. The first line that it
	// accepts is the header, and of the accepted delimiters the one that gives most columns wins. Nil accepts any.
	IsHeader func(names []Name) bool
	// BlockSize is the bytes of text in a block, unless a row is longer. 0 is 1 MiB.
	BlockSize int
	// Tee gets every stored byte once and in order. It has them all when Blocks ends without an error.
	Tee io.Writer
}

// A Dialect is what Open has found out about how a file is written.
type Dialect struct {
	Compression string // "", "gzip" or "zstd"
	Encoding    string // "utf-8", "utf-16le", "gbk"...
	Delimiter   byte   // 0 for Lines
	HeaderLine  int64  // counts from 1; 0 for Lines
}

// A File is a CSV file whose header has been read.
type File struct {
	Dialect Dialect
	Header  []Name
	// Title has the lines above the header that are not empty. Very long ones are cut short.
	Title []string

	path      string
	syntax    syntax
	blockSize int
	text      *textReader
	line      int64 // the number of the first line that has not been handed out
}

// Open reads r up to the end of the header. The path is only for messages. If no line is accepted as the header,
// the error is a *NoHeader. Here and in Blocks, an error of r is returned as it is, and bad input as a *fault.Error.
func Open(path string, r io.Reader, options Options) (*File, error) {
	if err := checkDelimiter(options.Delimiter, options.Quoting); err != nil {
		return nil, err
	}
	text, err := newTextReader(r, options.Encoding, options.Tee)
	if err != nil {
		return nil, err
	}
	f := &File{
		Dialect:   Dialect{Compression: text.compression, Encoding: text.encoding},
		path:      path,
		syntax:    syntax{quoting: options.Quoting},
		blockSize: min(cmp.Or(max(options.BlockSize, 0), defaultBlockSize), MaxLine),
		text:      text,
		line:      1,
	}
	err = refuseOtherFormat(path, text.head)
	if err == nil && options.Quoting != Lines {
		err = f.readHeader(options)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close frees the decompressor. It does not close the reader, and blocks stay valid.
func (f *File) Close() { f.text.close() }

// StartsWith returns up to n bytes of the text of a file, decompressed, decoded and without its byte order mark.
// If damage comes first, it returns the text before that and a *fault.Error that names no file.
func StartsWith(r io.Reader, n int) ([]byte, error) {
	text, err := newTextReader(r, "", nil)
	if err != nil {
		return nil, err
	}
	defer text.close()
	start := text.peek(n)
	if len(start) < n {
		return start, text.failure("", 1+countLines(start))
	}
	return start, nil
}

func checkDelimiter(delimiter byte, quoting Quoting) error {
	isEscape := delimiter == '\\' && quoting == Backslash
	if delimiter == '"' || isLineEnd(delimiter) || delimiter >= utf8.RuneSelf || isEscape {
		return fault.New(fault.BadUsage, "", "%q cannot be the delimiter", delimiter).
			Advise("use an ASCII character such as a comma, a semicolon or a tab")
	}
	return nil
}
