package mods

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
)

// ErrCutOff is in the SyntaxError of a last record that is cut short, as while a server writes it.
var ErrCutOff = errors.New("the file ends inside the record")

// A cursor reads the fields of a .mods2 file. It remembers its first failure,
// after which every field reads as zero.
//
//	i64   8 bytes, big-endian
//	uvar  32 bits in groups of 7, low group first; a set top bit means more follow
//	svar  zigzag, then uvar
//	vstr  svar byte count (-1 is null), then UTF-8
type cursor struct {
	data []byte
	pos  int
	err  error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// has reports whether n more bytes can be read, and fails if not.
func (c *cursor) has(n int64) bool {
	if n > int64(len(c.data)-c.pos) {
		c.fail(ErrCutOff)
	}
	return c.err == nil
}

func (c *cursor) u8() byte {
	if !c.has(1) {
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

func (c *cursor) i64() int64 {
	if !c.has(8) {
		return 0
	}
	c.pos += 8
	return int64(binary.BigEndian.Uint64(c.data[c.pos-8:]))
}

func (c *cursor) uvar() int64 {
	v, n := binary.Uvarint(c.data[c.pos:])
	switch {
	case n == 0:
		c.fail(ErrCutOff)
	case n < 0 || n > binary.MaxVarintLen32 || v > math.MaxUint32:
		c.fail(errors.New("a varint has more than 32 bits"))
	}
	if c.err != nil {
		return 0
	}
	c.pos += n
	return int64(v)
}

func (c *cursor) svar() int64 {
	v := c.uvar()
	return v>>1 ^ -(v & 1)
}

// natural reads an svar that must not be negative.
func (c *cursor) natural(what string) int {
	v := c.svar()
	if v < 0 {
		c.fail(fmt.Errorf("the %s is negative: %d", what, v))
		return 0
	}
	return int(v)
}

// vstr returns a copy, or nil for null.
func (c *cursor) vstr(what string) *string {
	n := c.svar()
	if n < -1 {
		c.fail(fmt.Errorf("the %s has a negative length: %d", what, n))
	}
	if n < 0 || !c.has(n) {
		return nil
	}
	text := string(c.data[c.pos : c.pos+int(n)])
	c.pos += int(n)
	if !utf8.ValidString(text) {
		c.fail(fmt.Errorf("the %s is not valid UTF-8: %s", what, excerpt(text)))
	}
	return &text
}

// name reads a vstr that must be neither null nor empty.
func (c *cursor) name(what string) string {
	text := c.vstr(what)
	if text == nil || *text == "" {
		c.fail(fmt.Errorf("the %s is missing", what))
		return ""
	}
	return *text
}
