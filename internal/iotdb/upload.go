package iotdb

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb/wire"
)

// An upload uses pipeTransfer, the call by which one IoTDB sends files to another. After one handshake
// on the connection, each file goes in pieces, and then a seal has the server load it.
//
// These are the requests and their bodies. A str or a bin is an i32 size and the bytes, and a map is an
// i32 count and that many pairs of str.
const (
	requestPiece     int16 = 4  // str name,  i64 offset,  bin data
	requestSeal      int16 = 5  // str name,  i64 size
	requestSetPiece  int16 = 8  // as requestPiece
	requestSetSeal   int16 = 9  // i32 n,  n str names,  i32 n,  n i64 sizes,  map
	requestHandshake int16 = 51 // map
)

const (
	maxPiece = 1 << 20
	// frameOverhead is ample for all of a piece's frame but the data.
	frameOverhead = 256
)

// Upload sends one TsFile and has the server load it, as a LOAD statement would. The database is ""
// for a tree file. If throttle is not nil, it is called with the size of each piece before that is
// sent. A failure to read the file is a *fault.Error.
func (c *Conn) Upload(ctx context.Context, database string, file io.ReaderAt, size int64, throttle func(context.Context, int) error) error {
	if err := c.handshake(ctx); err != nil {
		return err
	}
	name := "tsload-" + rand.Text() + ".tsfile"
	// Only a set of files can name a database, and a 1.3 server takes no set of one.
	piece, seal := requestPiece, requestSeal
	body := sealBody(name, size)
	if database != "" {
		piece, seal = requestSetPiece, requestSetSeal
		body = setSealBody(name, size, database)
	}
	err := c.sendPieces(ctx, piece, name, file, size, throttle)
	if err == nil {
		err = c.transfer(ctx, stepSeal, seal, body)
		if hasCode(err, codeAlreadyApplied) {
			return nil
		}
	}
	if err != nil {
		// The server drops what it has of the file along with the connection.
		c.dropUploads()
	}
	return err
}

func sealBody(name string, size int64) []byte {
	body := appendStr(nil, name)
	return appendI64(body, size)
}

// setSealBody seals a set of one file.
func setSealBody(name string, size int64, database string) []byte {
	body := appendI32(nil, 1)
	body = appendStr(body, name)
	body = appendI32(body, 1)
	body = appendI64(body, size)
	return appendMap(body, "DATABASE_NAME_"+name, strings.ToLower(database))
}

// pieceHeader is the body of a piece up to its n bytes of data.
func pieceHeader(name string, offset int64, n int) []byte {
	header := appendStr(nil, name)
	header = appendI64(header, offset)
	return appendI32(header, n)
}

func (c *Conn) sendPieces(ctx context.Context, request int16, name string, file io.ReaderAt, size int64, throttle func(context.Context, int) error) error {
	limit := maxPiece
	if c.frameLimit > frameOverhead {
		limit = min(limit, c.frameLimit-frameOverhead)
	}
	for offset := int64(0); offset < size; {
		n := int(min(int64(limit), size-offset))
		if len(c.piece) < n {
			c.piece = make([]byte, n)
		}
		got, err := file.ReadAt(c.piece[:n], offset)
		if got < n {
			return fault.Of(fmt.Errorf("cannot read the file to upload at offset %d: %w", offset, err))
		}
		if throttle != nil {
			if err := throttle(ctx, n); err != nil {
				return err
			}
		}
		if err := c.transfer(ctx, stepPiece, request, pieceHeader(name, offset, n), c.piece[:n]); err != nil {
			return err
		}
		offset += int64(n)
	}
	return nil
}

// handshake opens the link for uploads, unless it is open.
func (c *Conn) handshake(ctx context.Context) (err error) {
	if c.uploads != nil {
		return nil
	}
	c.uploads, err = c.connect(ctx)
	if err != nil {
		return err
	}
	err = c.transfer(ctx, stepHandshake, requestHandshake, appendMap(nil,
		"clusterID", "tsload",
		"timestampPrecision", string(c.precision),
		"username", c.config.URL.User,
		"password", c.config.Password,
		"loadTsFileStrategy", "sync",
		"validateTsFile", "true",
		"convertOnTypeMismatch", "false",
		"markAsPipeRequest", "false",
	))
	if err != nil {
		c.dropUploads()
	}
	return err
}

func (c *Conn) dropUploads() {
	c.disconnect(c.uploads)
	c.uploads = nil
}

// transfer sends TPipeTransferReq{1: i8 version, 2: i16 type, 3: body}, whose field id is indeed -1.
func (c *Conn) transfer(ctx context.Context, during step, request int16, body ...[]byte) error {
	_, err := c.request(ctx, c.uploads, during, "pipeTransfer", wire.Struct{-1: wire.Struct{1: int8(1), 2: request, 3: wire.Buffers(body)}})
	return err
}

func appendI32(dst []byte, n int) []byte    { return binary.BigEndian.AppendUint32(dst, uint32(n)) }
func appendI64(dst []byte, n int64) []byte  { return binary.BigEndian.AppendUint64(dst, uint64(n)) }
func appendStr(dst []byte, s string) []byte { return append(appendI32(dst, len(s)), s...) }

func appendMap(dst []byte, keysAndValues ...string) []byte {
	dst = appendI32(dst, len(keysAndValues)/2)
	for _, s := range keysAndValues {
		dst = appendStr(dst, s)
	}
	return dst
}
