package iotdbtest

import (
	"encoding/binary"

	"tsload/internal/iotdb/wire"
)

// A Kind is a kind of request.
type Kind int

// The kinds of request.
const (
	other Kind = iota
	Login
	Statement
	Handshake
	Piece
	Seal
)

const requestSetSeal = 9

var transferKinds = map[int16]Kind{51: Handshake, 4: Piece, 8: Piece, 5: Seal, requestSetSeal: Seal}

// kindOf also returns the body of an upload request.
func kindOf(call wire.Message) (Kind, []byte) {
	switch call.Name {
	case "openSession":
		return Login, nil
	case "executeStatementV2":
		return Statement, nil
	}
	transfer := wire.Get[wire.Struct](call.Body, -1)
	return transferKinds[wire.Get[int16](transfer, 2)], wire.Get[[]byte](transfer, 3)
}

func sealedDatabase(call wire.Message) string {
	transfer := wire.Get[wire.Struct](call.Body, -1)
	if wire.Get[int16](transfer, 2) != requestSetSeal {
		return ""
	}
	body := fields{wire.Get[[]byte](transfer, 3)}
	body.i32()
	name := body.str()
	body.i32()
	body.i64()
	return body.pairs()["DATABASE_NAME_"+name]
}

// fields reads the body of an upload request. A malformed one panics, and so fails the test.
type fields struct{ data []byte }

func (f *fields) take(n int) []byte {
	taken := f.data[:n]
	f.data = f.data[n:]
	return taken
}

func (f *fields) i32() int    { return int(binary.BigEndian.Uint32(f.take(4))) }
func (f *fields) i64() int64  { return int64(binary.BigEndian.Uint64(f.take(8))) }
func (f *fields) str() string { return string(f.take(f.i32())) }

func (f *fields) pairs() map[string]string {
	pairs := map[string]string{}
	for range f.i32() {
		key := f.str()
		pairs[key] = f.str()
	}
	return pairs
}
