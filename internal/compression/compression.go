// Package compression compresses and decompresses the bodies of TsFile pages.
//
// Every function appends to dst and returns it. After an error dst has its original length.
package compression

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Method is a compression id, as a chunk header stores it.
type Method uint8

// The methods that Apache's Java library reads.
const (
	Uncompressed Method = 0
	Snappy       Method = 1
	Gzip         Method = 2
	LZ4          Method = 7
	Zstd         Method = 8
	LZMA2        Method = 9
)

var methodNames = [...]string{"UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "SDT", "PAA", "PLA", "LZ4", "ZSTD", "LZMA2"}

// String returns Apache's name for the method.
func (m Method) String() string {
	if int(m) < len(methodNames) {
		return methodNames[m]
	}
	return fmt.Sprintf("compression %d", uint8(m))
}

// Parse reads the name of a supported method, in any case.
func Parse(name string) (Method, error) {
	name = strings.ToUpper(strings.TrimSpace(name))
	if name == "NONE" {
		return Uncompressed, nil
	}
	i := slices.Index(methodNames[:], name)
	if i < 0 || !Method(i).Supported() {
		return 0, errors.New("use zstd, lzma2, gzip, lz4, snappy or uncompressed")
	}
	return Method(i), nil
}

// Supported reports whether a Coder reads and writes the method.
func (m Method) Supported() bool {
	switch m {
	case Uncompressed, Snappy, Gzip, LZ4, Zstd, LZMA2:
		return true
	}
	return false
}

// A Coder holds the state that compressors reuse from page to page. The zero value is ready. It serves one goroutine
// at a time.
type Coder struct {
	lz4         *lz4Matcher
	part        partWriter
	gzipWriter  *gzip.Writer
	gzipReader  *gzip.Reader
	zstdEncoder *zstd.Encoder
	zstdDecoder *zstd.Decoder

	source  bytes.Reader // the input of a library that takes a stream
	sink    appender     // and its output
	patched []byte       // a body whose headers were rewritten to bound the decoder's memory
	whole   []byte       // a page that Peek had to decompress
	excess  [1]byte      // where readAtMost reads a byte that should not be there
}

// Compress appends the compressed form of src. The result does not depend on earlier calls.
func (c *Coder) Compress(dst []byte, m Method, src []byte) ([]byte, error) {
	var out []byte
	var err error
	switch m {
	case Uncompressed:
		return append(dst, src...), nil
	case Snappy:
		out = compressSnappy(dst, src)
	case Gzip:
		out, err = c.compressGzip(dst, src)
	case LZ4:
		out = c.compressLZ4(dst, src)
	case Zstd:
		out, err = c.compressZstd(dst, src)
	case LZMA2:
		out, err = c.compressXZ(dst, src)
	default:
		return dst, unsupported(m)
	}
	if err != nil {
		return dst, fmt.Errorf("compress %d bytes with %v: %w", len(src), m, err)
	}
	return out, nil
}

// Store appends a valid body for src with the least effort. It is for pages that are known not to compress.
func (c *Coder) Store(dst []byte, m Method, src []byte) ([]byte, error) {
	switch m {
	case LZ4:
		return storeLZ4(dst, src), nil
	case Snappy:
		return storeSnappy(dst, src), nil
	}
	return c.Compress(dst, m, src)
}

// Decompress appends the size bytes that src holds, and fails if it holds any other number. A size that src does not
// justify is not allocated.
func (c *Coder) Decompress(dst []byte, m Method, src []byte, size int) ([]byte, error) {
	if size < 0 {
		return dst, fmt.Errorf("%v body has the negative size %d", m, size)
	}
	var out []byte
	var err error
	switch m {
	case Uncompressed:
		if err = checkSize(len(src), size); err == nil {
			return append(dst, src...), nil
		}
	case Snappy:
		out, err = decompressSnappy(dst, src, size)
	case Gzip:
		out, err = c.decompressGzip(dst, src, size)
	case LZ4:
		out, err = decompressLZ4(dst, src, size)
	case Zstd:
		out, err = inStages(dst, src, size, c.decompressZstd)
	case LZMA2:
		out, err = inStages(dst, src, size, c.decompressXZ)
	default:
		return dst, unsupported(m)
	}
	if err != nil {
		return dst, fmt.Errorf("%v body of %d bytes: %w", m, len(src), err)
	}
	return out, nil
}

// PeekStart is the shortcut of Peek, for which src may be only the start of a page. It reports whether it had one.
func PeekStart(dst []byte, m Method, src []byte, size, n int) ([]byte, bool) {
	switch {
	case m == Uncompressed && n <= len(src):
		return append(dst, src[:n]...), true
	case m == LZ4:
		return peekLZ4(dst, src, n)
	case m == Snappy:
		return peekSnappy(dst, src, size, n)
	}
	return nil, false
}

// Peek appends the first n of the size bytes that src holds. It need not notice damage beyond them. Where it has no
// shortcut, or that gives up, it decompresses the whole page, which also finds the words for any damage.
func (c *Coder) Peek(dst []byte, m Method, src []byte, size, n int) ([]byte, error) {
	if n < 0 || n > size {
		return dst, fmt.Errorf("cannot take %d bytes from a page of %d", n, size)
	}
	out, ok := PeekStart(dst, m, src, size, n)
	if ok && (m != Uncompressed || len(src) == size) {
		return out, nil
	}
	var err error
	c.whole, err = c.Decompress(c.whole[:0], m, src, size)
	if err != nil {
		return dst, err
	}
	return append(dst, c.whole[:n]...), nil
}

func unsupported(m Method) error {
	return fmt.Errorf("%v is not supported", m)
}
