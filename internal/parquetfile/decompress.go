package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go/format"

	"tsload/internal/compression"
)

// A workspace is what the columns of one Read share while they load pages. No batch refers to its memory.
type workspace struct {
	stored []byte // a header or a body, as the file has it
	coder  compression.Coder
	gzip   gzip.Reader
	brotli brotli.Reader
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// decompress appends the size bytes that src holds. A size that src does not justify is not allocated.
func (w *workspace) decompress(dst []byte, codec format.CompressionCodec, src []byte, size int) (out []byte, err error) {
	switch {
	case size < 0:
		return nil, damagef("a page states %d bytes", size)
	case size == 0 && len(src) == 0:
		return dst, nil
	}
	switch codec {
	case format.Snappy:
		out, err = w.coder.Decompress(dst, compression.Snappy, src, size)
	case format.Zstd:
		out, err = w.coder.Decompress(dst, compression.Zstd, src, size)
	case format.Lz4Raw:
		out, err = w.coder.Decompress(dst, compression.LZ4, src, size)
	case format.Lz4:
		out, err = w.decompressOldLZ4(dst, src, size)
	case format.Gzip:
		out, err = w.decompressGzip(dst, src, size)
	case format.Brotli:
		out, err = w.decompressBrotli(dst, src, size)
	case format.LZO:
		return nil, unsupportedf("it is compressed with LZO, which tsload does not read")
	default:
		return nil, unsupportedf("it is compressed with the codec %d, which tsload does not know", codec)
	}
	if err != nil {
		return nil, damagef("a page cannot be decompressed: %v", err)
	}
	return out, nil
}

// decompressOldLZ4 reads the codec that some writers took to mean Hadoop's frames, and others a bare block.
func (w *workspace) decompressOldLZ4(dst, src []byte, size int) ([]byte, error) {
	out, ok := w.decompressHadoopLZ4(dst, src, size)
	if ok {
		return out, nil
	}
	return w.coder.Decompress(dst, compression.LZ4, src, size)
}

// decompressHadoopLZ4 reads frames of a size, a compressed size and a block. The sizes are big-endian u32.
func (w *workspace) decompressHadoopLZ4(dst, src []byte, size int) ([]byte, bool) {
	for len(src) >= 8 {
		frameSize := int(binary.BigEndian.Uint32(src))
		blockSize := int(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if frameSize > size || blockSize > len(src) {
			return nil, false
		}
		var err error
		dst, err = w.coder.Decompress(dst, compression.LZ4, src[:blockSize], frameSize)
		if err != nil {
			return nil, false
		}
		src = src[blockSize:]
		size -= frameSize
	}
	return dst, size == 0 && len(src) == 0
}

// decompressGzip differs from that of a TsFile page in that it takes several members.
func (w *workspace) decompressGzip(dst, src []byte, size int) ([]byte, error) {
	if err := w.gzip.Reset(bytes.NewReader(src)); err != nil {
		return nil, err
	}
	return appendStream(dst, &w.gzip, size)
}

func (w *workspace) decompressBrotli(dst, src []byte, size int) ([]byte, error) {
	if err := w.brotli.Reset(bytes.NewReader(src)); err != nil {
		return nil, err
	}
	return appendStream(dst, &w.brotli, size)
}

// appendStream appends all of r, which must be size bytes. It grows dst only as real output fills it.
func appendStream(dst []byte, r io.Reader, size int) (out []byte, err error) {
	defer catchPanic(&err)
	const leastGrowth = 1 << 20
	start := len(dst)
	for {
		got := len(dst) - start
		if got > size {
			return nil, errors.New("it holds more bytes than its header states")
		}
		// The extra byte lets r reach its end, where it compares its checksum.
		wanted := size - got + 1
		if len(dst) == cap(dst) {
			dst = slices.Grow(dst, min(wanted, max(got, leastGrowth)))
		}
		n, err := r.Read(dst[len(dst):min(cap(dst), len(dst)+wanted)])
		dst = dst[:len(dst)+n]
		if err == io.EOF && got+n != size {
			return nil, fmt.Errorf("it holds %d bytes, but its header states %d", got+n, size)
		}
		if err == io.EOF {
			return dst, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
