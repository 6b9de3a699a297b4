package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// errCutShort says that the bytes end inside what is being read. More of them may mend that.
var errCutShort = errors.New("it is cut short")

// A cursor reads fields, and returns views of its data. It remembers its first failure, after which every
// field reads as zero. Numbers are big-endian.
//
//	bool  one byte, 0 or 1
//	str   i32 length, -1 for null, and the bytes
//	uvar  32 bits in groups of 7, low group first;  svar is zigzag, then uvar
//	vstr  svar length, -1 for null, and the bytes
type cursor struct {
	data []byte
	at   int
	err  error
}

func (c *cursor) fail(err error) {
	if c.err == nil && err != nil {
		c.err = err
		c.data = c.data[:c.at]
	}
}

func (c *cursor) failf(format string, args ...any) {
	if c.err == nil {
		c.fail(fmt.Errorf(format, args...))
	}
}

func (c *cursor) left() int { return len(c.data) - c.at }

func (c *cursor) bytes(n int) []byte {
	if uint(n) > uint(c.left()) {
		c.fail(errCutShort)
		return nil
	}
	c.at += n
	return c.data[c.at-n : c.at]
}

func (c *cursor) u8() byte {
	if c.left() < 1 {
		c.fail(errCutShort)
		return 0
	}
	c.at++
	return c.data[c.at-1]
}

func (c *cursor) bool() bool {
	b := c.u8()
	if b > 1 {
		c.failf("a flag is %#02x, and neither 0 nor 1", b)
	}
	return b == 1
}

func (c *cursor) i16() int16 { return int16(c.u8())<<8 | int16(c.u8()) }

func (c *cursor) i32() int {
	if c.left() < 4 {
		c.fail(errCutShort)
		return 0
	}
	c.at += 4
	return int(int32(binary.BigEndian.Uint32(c.data[c.at-4:])))
}

func (c *cursor) i64() int64 {
	if c.left() < 8 {
		c.fail(errCutShort)
		return 0
	}
	c.at += 8
	return int64(binary.BigEndian.Uint64(c.data[c.at-8:]))
}

// count reads an i32 number of items, each of which takes at least that many bytes.
func (c *cursor) count(itemSize int) int { return c.fitting(c.i32(), itemSize) }

func (c *cursor) fitting(n, itemSize int) int {
	switch {
	case n < 0:
		c.failf("a count is %d", n)
	case n*itemSize > c.left():
		c.fail(errCutShort)
	default:
		return n
	}
	return 0
}

func (c *cursor) str() []byte { return c.nullable(c.i32()) }

func (c *cursor) vstr() []byte { return c.nullable(c.svar()) }

// nullable returns nil for the length -1.
func (c *cursor) nullable(n int) []byte {
	if n == -1 {
		return nil
	}
	return c.bytes(c.fitting(n, 1))
}

func (c *cursor) uvar() int {
	v, n := binary.Uvarint(c.data[c.at:min(len(c.data), c.at+binary.MaxVarintLen32)])
	switch {
	case n > 0:
		c.at += n
		return int(v)
	case c.left() < binary.MaxVarintLen32:
		c.fail(errCutShort)
	default:
		c.failf("a varint has more than 32 bits")
	}
	return 0
}

func (c *cursor) svar() int {
	v := c.uvar()
	return v>>1 ^ -(v & 1)
}
