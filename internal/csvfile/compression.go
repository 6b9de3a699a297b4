package csvfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"tsload/internal/fault"
)

// maxZstdWindow bounds the decoder's memory. The zstd command has the same limit, unless it is told otherwise.
const maxZstdWindow = 128 << 20

// compressionOf knows a compression by the first four bytes of a file.
func compressionOf(head []byte) string {
	// pzstd starts with a frame that decoders skip.
	isSkippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "gzip"
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || isSkippableFrame:
		return "zstd"
	default:
		return ""
	}
}

// decompress returns a reader that goes through all members or frames, up to the last stored byte.
func decompress(compression string, stored *bufio.Reader) (io.ReadCloser, error) {
	switch compression {
	case "gzip":
		return gzip.NewReader(stored)
	case "zstd":
		decoder, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		return io.NopCloser(stored), nil
	}
}

func decompressionFault(path, compression string, err error) *fault.Error {
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fault.New(fault.Limit, path, "the zstd stream needs a window of more than %d MiB", maxZstdWindow>>20).
			Advise("decompress it first, with `zstd -d --long=31`")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.BadRows, path, "the %s stream is cut short", compression).
			Advise("wait until the file is complete, or copy it again")
	default:
		return fault.New(fault.BadRows, path, "the %s stream is damaged (%v)", compression, err).
			Advise("restore the file from a copy")
	}
}
