package compression

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdMagic        = "\x28\xb5\x2f\xfd"
	zstdChecksumFlag = 1 << 2
	zstdReservedFlag = 1 << 3
	zstdMinWindowLog = 10
	zstdBlockLog     = 17 // a smaller window would also limit the size of blocks
)

func (c *Coder) compressZstd(dst, src []byte) ([]byte, error) {
	if c.zstdEncoder == nil {
		// A single segment always states its content size, which Java needs.
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithSingleSegment(true),
			zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		if err != nil {
			return nil, err
		}
		c.zstdEncoder = encoder
	}
	return c.zstdEncoder.EncodeAll(src, dst), nil
}

func (c *Coder) decompressZstd(dst, src []byte, size, limit int) ([]byte, error) {
	var header zstd.Header
	if err := header.Decode(src); err != nil {
		return nil, err
	}
	if header.Skippable || header.DictionaryID != 0 {
		return nil, errors.New("is not a self-contained frame")
	}
	if header.HasFCS {
		if err := checkSize(int(header.FrameContentSize), size); err != nil {
			return nil, err
		}
	}
	if c.zstdDecoder == nil {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
		c.zstdDecoder = decoder
	}

	// The library wants room for a stated content size at once. So it gets a header without one, whose window is just
	// wide enough.
	flags := src[len(zstdMagic)] & (zstdChecksumFlag | zstdReservedFlag)
	windowLog := max(bits.Len(uint(limit)), zstdBlockLog)
	c.patched = append(c.patched[:0], zstdMagic...)
	c.patched = append(c.patched, flags, byte(windowLog-zstdMinWindowLog)<<3)
	c.patched = append(c.patched, src[header.HeaderSize:]...)

	// Without any capacity the library would choose its own.
	room := limit + 1
	dst = slices.Grow(dst, room)
	out, err := c.zstdDecoder.DecodeAll(c.patched, dst[len(dst):len(dst):len(dst)+room])
	// Running out of room takes the form of several errors, so any in a block that could have done so counts as that.
	outOfRoom := err != nil && limit < size && len(out)+1<<zstdBlockLog > limit
	if outOfRoom || len(out) > limit {
		return nil, errTooLong
	}
	return append(dst, out...), err
}
