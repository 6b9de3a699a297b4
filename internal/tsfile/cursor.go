package tsfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

var (
	errShort   = errors.New("it is cut short")
	errTooLong = errors.New("it is longer than any real one")
)

const maxVarintSize = binary.MaxVarintLen64

// A cursor reads fields from bytes. After a failure it returns zeros, so a parser is a plain list
// of fields and one check. The slices it returns are views of its input.
type cursor struct {
	data []byte
	at   int
	err  error
}

func (c *cursor) left() int { return len(c.data) - c.at }

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.data = c.data[:c.at]
}

func (c *cursor) failf(format string, args ...any) {
	if c.err == nil {
		c.fail(fmt.Errorf(format, args...))
	}
}

func (c *cursor) bytes(n int) []byte {
	if n < 0 {
		c.failf("it has the length %d", n)
		return nil
	}
	if n > c.left() {
		c.fail(errShort)
		return nil
	}
	c.at += n
	return c.data[c.at-n : c.at : c.at]
}

func (c *cursor) u8() byte {
	b := c.bytes(1)
	if b == nil {
		return 0
	}
	return b[0]
}

func (c *cursor) i32() int32 {
	b := c.bytes(4)
	if b == nil {
		return 0
	}
	return int32(binary.BigEndian.Uint32(b))
}

func (c *cursor) i64() int64 {
	b := c.bytes(8)
	if b == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(b))
}

func (c *cursor) varint() uint32 {
	v, n := binary.Uvarint(c.data[c.at:])
	switch {
	case n == 0:
		c.fail(errShort)
		return 0
	case n < 0 || n > 5 || v > math.MaxUint32:
		c.failf("a number has more than 32 bits")
		return 0
	}
	c.at += n
	return uint32(v)
}

// size reads a uvar that is a size or a count, which Java holds in a signed integer.
func (c *cursor) size() int {
	v := c.varint()
	if v > math.MaxInt32 {
		c.failf("a size or count is %d", int32(v))
		return 0
	}
	return int(v)
}

func (c *cursor) svar() int {
	v := c.varint()
	return int(int32(v>>1) ^ -int32(v&1))
}

// items passes on a count, once it is clear that the bytes can hold that many items of size least.
func (c *cursor) items(n, least int) int {
	if n < 0 {
		c.failf("a count is %d", n)
		return 0
	}
	if n > c.left()/least {
		c.fail(errShort)
		return 0
	}
	return n
}

// vstr returns nil for null and an empty slice for the empty string.
func (c *cursor) vstr() []byte {
	n := c.svar()
	if n != -1 {
		return c.bytes(n)
	}
	return nil
}

func (c *cursor) istr() []byte { return c.bytes(int(c.i32())) }

func (c *cursor) dataType() DataType {
	t := DataType(c.u8())
	if !t.known() {
		c.failf("it has the unknown %v", t)
	}
	return t
}

func appendSize(dst []byte, n int) []byte  { return binary.AppendUvarint(dst, uint64(n)) }
func appendSvar(dst []byte, n int) []byte  { return binary.AppendVarint(dst, int64(n)) }
func appendI32(dst []byte, v int32) []byte { return binary.BigEndian.AppendUint32(dst, uint32(v)) }
func appendI64(dst []byte, v int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(v)) }

func appendVstr[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(appendSvar(dst, len(s)), s...)
}

func appendNullable(dst, s []byte) []byte {
	if s == nil {
		return appendSvar(dst, -1)
	}
	return appendVstr(dst, s)
}

func appendIstr[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(appendI32(dst, int32(len(s))), s...)
}
