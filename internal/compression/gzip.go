package compression

import (
	"fmt"

	"github.com/klauspost/compress/gzip"
)

const gzipMaxRatio = 1032 // 258 bytes from two bits

func (c *Coder) compressGzip(dst, src []byte) ([]byte, error) {
	if c.gzipWriter == nil {
		c.gzipWriter = gzip.NewWriter(nil)
	}
	c.sink.buf = dst
	c.gzipWriter.Reset(&c.sink)
	return c.sink.writeAndClose(c.gzipWriter, src)
}

func (c *Coder) decompressGzip(dst, src []byte, size int) ([]byte, error) {
	if err := checkRatio(src, size, gzipMaxRatio); err != nil {
		return nil, err
	}
	if c.gzipReader == nil {
		c.gzipReader = new(gzip.Reader)
	}
	c.source.Reset(src)
	if err := c.gzipReader.Reset(&c.source); err != nil {
		return nil, err
	}
	c.gzipReader.Multistream(false)
	out, err := c.readAtMost(dst, c.gzipReader, size)
	if err != nil {
		return nil, err
	}
	left := c.source.Len()
	if left > 0 {
		return nil, fmt.Errorf("has %d bytes left over", left)
	}
	return out, checkSize(len(out)-len(dst), size)
}
