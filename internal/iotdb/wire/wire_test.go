package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func encode(body Struct) []byte {
	var frame bytes.Buffer
	_ = Write(&frame, Message{Name: "f", Kind: thrift.CALL, Sequence: 7, Body: body})
	return frame.Bytes()
}

func TestLayout(t *testing.T) {
	want := "\x00\x00\x00\x1d" + "\x80\x01\x00\x01\x00\x00\x00\x01f\x00\x00\x00\x07" + "\x0b\xff\xff\x00\x00\x00\x03abc" + "\x06\x00\x02\x00\x05" + "\x00"
	assert.Equal(t, want, string(encode(Struct{-1: Buffers{[]byte("a"), []byte("bc")}, 2: int16(5)})))
}

var everyKind = Struct{1: true, 2: int8(-1), 3: int32(3), 4: int64(4), 5: []byte("x"), 6: List{Struct{1: int16(1)}}, 7: Map{"k": int32(1)}}

func TestRoundTrip(t *testing.T) {
	m, err := Read(bytes.NewReader(encode(everyKind)))
	require.NoError(t, err)
	assert.Equal(t, Message{Name: "f", Kind: thrift.CALL, Sequence: 7, Body: everyKind}, m)
}

func framed(body string) string {
	message := "\x80\x01\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00" + body
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(message)))) + message
}

func TestReadRefuses(t *testing.T) {
	deep := Struct{}
	for range 2 * maxDepth {
		deep = Struct{1: deep}
	}
	for input, want := range map[string]string{
		"HTTP/1.1 400":                             "is not Thrift",
		"\x15\x03\x03\x00\x02":                     ErrTLS.Error(),
		"\x0f\xff\xff\xff\x80\x01c":                io.ErrUnexpectedEOF.Error(),
		framed("\x0b\x00\x01\x7f\xff\xff\xff"):     "not a Thrift message",
		framed("\x0f\x00\x01\x0a\x7f\xff\xff\xff"): "not a Thrift message",
		string(encode(deep)):                       "nested too deeply",
	} {
		_, err := Read(bytes.NewReader([]byte(input)))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(everyKind)[4:])
	f.Fuzz(func(t *testing.T, message []byte) {
		m, err := Read(bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)))
		if err == nil {
			require.LessOrEqual(t, len(m.Name)+3*len(m.Body), len(message))
		}
	})
}
