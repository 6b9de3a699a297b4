// Package wire reads and writes Thrift messages in the framed transport and the binary protocol,
// as trees of plain values, so that a call needs no generated code.
//
//	frame:    i32 size,  message
//	message:  header with the call's name,  a struct of the arguments or of the result
package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// Limits on what a peer may ask for.
const (
	maxFrame = 256 << 20
	maxItems = 1 << 22
	maxDepth = 16
)

// ErrTLS means that the peer answered with a TLS alert.
var ErrTLS = errors.New("the server expects TLS")

// A ForeignError means that the peer answered in another protocol.
type ForeignError struct {
	Start []byte // at least 4 bytes
}

func (e ForeignError) Error() string {
	return fmt.Sprintf("the answer is not Thrift: it starts with %q", e.Start)
}

// IsHTTP reports whether the answer starts as HTTP/1 does, or with the SETTINGS frame of HTTP/2.
func (e ForeignError) IsHTTP() bool {
	const settings = 4
	return bytes.HasPrefix(e.Start, []byte("HTTP")) || e.Start[0] == 0 && e.Start[1] == 0 && e.Start[3] == settings
}

// A Struct holds fields by id. A value is a bool, int8, int16, int32, int64, []byte, Struct, List or
// Map, or when written also a string or Buffers.
type Struct map[int16]any

// A List holds values of one type.
type List []any

// A Map holds values of one type by text keys.
type Map map[string]any

// Buffers are written as one byte string, without being copied.
type Buffers [][]byte

// Get returns a field, or the zero value if it is absent or of another type.
func Get[T any](s Struct, id int16) T {
	v, _ := s[id].(T)
	return v
}

// Text returns a string field, or "".
func (s Struct) Text(id int16) string { return string(Get[[]byte](s, id)) }

// A Message is a call or its reply.
type Message struct {
	Name     string
	Kind     thrift.TMessageType
	Sequence int32
	Body     Struct
}

// The protocol works on memory here, so it never waits and writing cannot fail.
var noWait = context.Background()

// Write sends a message as one frame.
func Write(w io.Writer, m Message) error {
	size := make([]byte, 4) // filled in once the rest is known
	e := encoder{buffer: thrift.NewTMemoryBuffer(), frame: net.Buffers{size}}
	e.protocol = thrift.NewTBinaryProtocolConf(e.buffer, nil)
	_ = e.protocol.WriteMessageBegin(noWait, m.Name, m.Kind, m.Sequence)
	e.value(m.Body)
	e.frame = append(e.frame, e.buffer.Bytes())
	binary.BigEndian.PutUint32(size, uint32(Buffers(e.frame[1:]).size()))
	_, err := e.frame.WriteTo(w)
	return err
}

func (b Buffers) size() (n int) {
	for _, buffer := range b {
		n += len(buffer)
	}
	return n
}

// An encoder has the protocol write into buffer. When it meets Buffers, it moves what it has to frame, adds them
// behind it, and starts a new buffer.
type encoder struct {
	buffer   *thrift.TMemoryBuffer
	protocol *thrift.TBinaryProtocol
	frame    net.Buffers
}

func typeOf(v any) thrift.TType {
	switch v.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case Struct:
		return thrift.STRUCT
	case List:
		return thrift.LIST
	case Map:
		return thrift.MAP
	default:
		return thrift.STRING
	}
}

func (e *encoder) value(v any) {
	p := e.protocol
	switch v := v.(type) {
	case bool:
		_ = p.WriteBool(noWait, v)
	case int8:
		_ = p.WriteByte(noWait, v)
	case int16:
		_ = p.WriteI16(noWait, v)
	case int32:
		_ = p.WriteI32(noWait, v)
	case int64:
		_ = p.WriteI64(noWait, v)
	case string:
		_ = p.WriteString(noWait, v)
	case []byte:
		_ = p.WriteBinary(noWait, v)
	case Buffers:
		_ = p.WriteI32(noWait, int32(v.size()))
		e.frame = append(e.frame, e.buffer.Bytes())
		e.frame = append(e.frame, v...)
		e.buffer.Buffer = new(bytes.Buffer)
	case Struct:
		for _, id := range slices.Sorted(maps.Keys(v)) {
			_ = p.WriteFieldBegin(noWait, "", typeOf(v[id]), id)
			e.value(v[id])
		}
		_ = p.WriteFieldStop(noWait)
	case List:
		_ = p.WriteListBegin(noWait, itemType(v), len(v))
		for _, item := range v {
			e.value(item)
		}
	case Map:
		_ = p.WriteMapBegin(noWait, thrift.STRING, itemType(slices.Collect(maps.Values(v))), len(v))
		for key, item := range v {
			e.value(key)
			e.value(item)
		}
	default:
		panic(fmt.Sprintf("wire: cannot write a %T", v))
	}
}

func itemType(items []any) thrift.TType {
	if len(items) == 0 {
		return thrift.STRING
	}
	return typeOf(items[0])
}

// Read receives one frame. The message's byte strings are views of memory that nothing reuses.
func Read(r io.Reader) (m Message, err error) {
	frame, err := readFrame(r)
	if err != nil {
		return m, err
	}
	d := decoder{buffer: &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(frame)}}
	d.protocol = thrift.NewTBinaryProtocolConf(d.buffer, &thrift.TConfiguration{TBinaryStrictRead: new(true)})
	m.Name, m.Kind, m.Sequence, err = d.protocol.ReadMessageBegin(noWait)
	if err == nil {
		m.Body, err = d.fields(0)
	}
	if err != nil {
		return m, fmt.Errorf("not a Thrift message: %w", err)
	}
	return m, nil
}

// messageStart is the version of the binary protocol, with which every message starts.
const messageStart = "\x80\x01"

// readFrame allocates as bytes arrive, whatever size the frame claims.
func readFrame(r io.Reader) ([]byte, error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	isTLSAlert := head[0] == 0x15 && head[1] == 0x03
	switch {
	case isTLSAlert:
		return nil, ErrTLS
	case size > maxFrame || size < uint32(len(messageStart)):
		return nil, ForeignError{head[:]}
	}
	// This is checked before the rest is waited for, which another protocol may never send.
	frame := make([]byte, len(messageStart))
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	if string(frame) != messageStart {
		return nil, ForeignError{append(head[:], frame...)}
	}
	for have := len(frame); have < int(size); have = len(frame) {
		more := min(int(size)-have, max(have, 4<<20))
		frame = slices.Grow(frame, more)[:have+more]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}

type decoder struct {
	buffer   *thrift.TMemoryBuffer
	protocol *thrift.TBinaryProtocol
	items    int // the values read so far
}

func (d *decoder) fields(depth int) (Struct, error) {
	s := Struct{}
	for {
		_, kind, id, err := d.protocol.ReadFieldBegin(noWait)
		if err != nil || kind == thrift.STOP {
			return s, err
		}
		s[id], err = d.value(kind, depth+1)
		if err != nil {
			return nil, err
		}
	}
}

func (d *decoder) value(kind thrift.TType, depth int) (any, error) {
	d.items++
	if d.items > maxItems || depth > maxDepth {
		return nil, errors.New("too many values, or nested too deeply")
	}
	p := d.protocol
	switch kind {
	case thrift.BOOL:
		return p.ReadBool(noWait)
	case thrift.BYTE:
		return p.ReadByte(noWait)
	case thrift.I16:
		return p.ReadI16(noWait)
	case thrift.I32:
		return p.ReadI32(noWait)
	case thrift.I64:
		return p.ReadI64(noWait)
	case thrift.STRING:
		n, err := p.ReadI32(noWait)
		if err != nil || n < 0 || int(n) > d.buffer.Len() {
			return nil, io.ErrUnexpectedEOF
		}
		return d.buffer.Next(int(n)), nil
	case thrift.STRUCT:
		return d.fields(depth)
	case thrift.LIST, thrift.SET:
		return d.list(depth)
	case thrift.MAP:
		return d.pairs(depth)
	default:
		return nil, p.Skip(noWait, kind)
	}
}

func (d *decoder) list(depth int) (list List, err error) {
	kind, n, err := d.protocol.ReadListBegin(noWait)
	for ; n > 0 && err == nil; n-- {
		var item any
		item, err = d.value(kind, depth+1)
		list = append(list, item)
	}
	return list, err
}

// pairs leaves out entries whose key is not text.
func (d *decoder) pairs(depth int) (Map, error) {
	keyKind, kind, n, err := d.protocol.ReadMapBegin(noWait)
	m := Map{}
	for ; n > 0 && err == nil; n-- {
		var key, item any
		key, err = d.value(keyKind, depth+1)
		if err == nil {
			item, err = d.value(kind, depth+1)
		}
		if text, ok := key.([]byte); ok {
			m[string(text)] = item
		}
	}
	return m, err
}
