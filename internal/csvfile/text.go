package csvfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"

	"tsload/internal/fault"
)

const (
	// headSize is how many bytes are looked at to tell the format and the encoding.
	headSize = 512
	// ctrlZ is what DOS programs put at the end of a text file.
	ctrlZ = "\x1a"
)

// A storedReader counts and copies the bytes of the file. It keeps the error of the file, which a decompressor
// might pass off as damage.
type storedReader struct {
	file  io.Reader
	tee   io.Writer
	count int64
	err   error
}

func (r *storedReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.file.Read(p)
	r.count += int64(n)
	r.err = err
	if r.tee != nil && n > 0 {
		if _, err := r.tee.Write(p[:n]); err != nil {
			r.err = err
		}
	}
	return n, r.err
}

// A peekReader can look ahead by any distance. Unlike a bufio.Reader, it keeps its error.
type peekReader struct {
	source io.Reader
	ahead  []byte
	// err is why source has stopped. It applies after the bytes in ahead.
	err error
}

// peek returns the next n bytes, or fewer if the source has stopped. They are valid until the next call.
func (r *peekReader) peek(n int) []byte {
	for len(r.ahead) < n && r.err == nil {
		have := len(r.ahead)
		// The steps double, so that looking far into a small file takes little memory.
		step := max(min(have, n-have), 4096)
		r.ahead = slices.Grow(r.ahead, step)
		var count int
		count, r.err = r.source.Read(r.ahead[have : have+step])
		r.ahead = r.ahead[:have+count]
	}
	return r.ahead[:min(n, len(r.ahead))]
}

// discard skips n bytes that peek has returned.
func (r *peekReader) discard(n int) { r.ahead = r.ahead[n:] }

func (r *peekReader) Read(p []byte) (n int, err error) {
	if len(r.ahead) > 0 {
		n = copy(p, r.ahead)
		r.discard(n)
		return n, nil
	}
	r.ahead = nil
	if r.err == nil {
		n, r.err = r.source.Read(p)
	}
	return n, r.err
}

// A textReader gives the text of a file in UTF-8, without a byte order mark.
type textReader struct {
	peekReader
	compression, encoding string
	// head is the start of the file after decompression and before decoding.
	head []byte

	stored       *storedReader
	decompressor io.Closer
}

// newTextReader fails only for an unknown encoding. Trouble with the file makes the text stop early: see failure.
func newTextReader(file io.Reader, encodingName string, tee io.Writer) (*textReader, error) {
	t := &textReader{stored: &storedReader{file: file, tee: tee}}
	buffered := bufio.NewReaderSize(t.stored, 32<<10)
	magic, _ := buffered.Peek(4) // stored repeats its error at the next read
	t.compression = compressionOf(magic)
	decompressor, err := decompress(t.compression, buffered)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil {
		t.decompressor = decompressor
	}
	encoded := &peekReader{source: decompressor, err: err}
	t.head = bytes.Clone(encoded.peek(headSize))

	charset, err := chooseCharset(encodingName, t.head)
	if err != nil {
		t.close()
		return nil, err
	}
	t.encoding = charset.name
	t.source = charset.decode(encoded)
	for string(t.peek(len(byteOrderMark))) == byteOrderMark {
		t.discard(len(byteOrderMark))
	}
	return t, nil
}

func (t *textReader) close() {
	if t.decompressor != nil {
		t.decompressor.Close()
		t.decompressor = nil
	}
	t.ahead = nil
	t.err = fs.ErrClosed
}

// fill appends text until dst has size bytes, or one more where that completes a CRLF.
// It returns less only if the text has stopped.
func (t *textReader) fill(dst []byte, size int) (filled []byte, stopped bool) {
	dst = slices.Grow(dst, size+1-len(dst))
	n, _ := io.ReadFull(t, dst[len(dst):size]) // t keeps the error
	dst = dst[:len(dst)+n]
	if len(dst) < size {
		return dst, true
	}
	if dst[size-1] == '\r' && string(t.peek(1)) == "\n" {
		t.discard(1)
		dst = append(dst, '\n')
	}
	return dst, false
}

// failure says why the text has stopped on a line. It is nil at the proper end of the file.
func (t *textReader) failure(path string, line int64) error {
	switch {
	case t.stored.err != nil && !isEnd(t.stored.err):
		return t.stored.err
	case isEnd(t.err):
		return nil
	case errors.Is(t.err, fs.ErrClosed):
		return fault.Bug("%s was read after Close", path)
	case errors.Is(t.err, errUndecodable):
		return fault.New(fault.BadRows, path, "has bytes that are not %s", t.encoding).OnLine(line).
			Advise("check --encoding; if the encoding is right, the file is damaged or cut short")
	case t.compression == "":
		return t.err
	default:
		return decompressionFault(path, t.compression, t.err).OnLine(line)
	}
}

func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // an error that wraps io.EOF is a failure, such as a dropped connection
}
