package encoding

import (
	"encoding/binary"
	"fmt"
	"math"
)

// malformed describes damage at a byte of the stream.
func malformed(at int, format string, args ...any) error {
	return fmt.Errorf("at byte %d: %s", at, fmt.Sprintf(format, args...))
}

// A cursor reads byte-aligned fields. It keeps its first failure and from then on is at its end, so a parser can list
// its fields and check once.
type cursor struct {
	data []byte
	at   int
	err  error
}

func (c *cursor) left() int { return len(c.data) - c.at }

func (c *cursor) fail(format string, args ...any) { c.failAt(c.at, format, args...) }

func (c *cursor) failAt(at int, format string, args ...any) {
	if c.err == nil {
		c.err = malformed(at, format, args...)
	}
	c.at = len(c.data)
}

// take returns a view of the next n bytes, or nil if they are not there.
func (c *cursor) take(n int) []byte {
	if uint(n) > uint(c.left()) {
		c.fail("%d bytes are needed and %d remain", n, c.left())
		return nil
	}
	c.at += n
	return c.data[c.at-n : c.at]
}

func (c *cursor) byte() byte {
	if c.at >= len(c.data) {
		c.fail("the stream ends early")
		return 0
	}
	c.at++
	return c.data[c.at-1]
}

// integer reads a big-endian signed integer.
func (c *cursor) integer(w width) int64 {
	b := c.take(w.bytes())
	if b == nil {
		return 0
	}
	return w.load(b)
}

// uvarint reads a varint of at most w bits.
func (c *cursor) uvarint(w width) uint64 {
	v, n := binary.Uvarint(c.data[c.at:])
	invalid := n <= 0 || w == 32 && (n > binary.MaxVarintLen32 || v > math.MaxUint32)
	if invalid {
		c.fail("a varint is cut short or exceeds %d bits", w)
		return 0
	}
	c.at += n
	return v
}

// varint reads a zigzag varint of at most w bits.
func (c *cursor) varint(w width) int64 { return unzigzag(c.uvarint(w)) }

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// finish returns the first failure, or else checks that the stream is used up and held n values.
func (c *cursor) finish(got, n int) error {
	switch {
	case c.err != nil:
		return c.err
	case got != n:
		return wrongCount(c.at, got, n)
	case c.left() > 0:
		return leftOver(c.at, c.left(), n)
	}
	return nil
}

func wrongCount(at, got, n int) error {
	if got > n {
		return tooMany(at, n)
	}
	return malformed(at, "the stream ends after %d of %d values", got, n)
}

func tooMany(at, n int) error {
	return malformed(at, "there are more than the %d values expected", n)
}

func leftOver(at, left, n int) error {
	return malformed(at, "%d bytes are left over after %d values", left, n)
}

// tooShort refuses a count before any memory is set aside for it. Each decoder knows how many values a byte of its
// encoding can hold at most.
func tooShort(data []byte, n int) error {
	return malformed(len(data), "the stream is too short for %d values", n)
}
