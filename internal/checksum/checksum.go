// Package checksum identifies file contents by XXH3-128, which costs less than reading them.
// It guards against accidents, not against forgery.
package checksum

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/zeebo/xxh3"

	"tsload/internal/storage"
)

// A Sum is "xxh3-128:" and the digits that `xxhsum -H2` prints.
type Sum string

// A Hash takes bytes in order. The zero value is ready.
type Hash struct{ state xxh3.Hasher }

// Add hashes more bytes.
func (h *Hash) Add(p []byte) { _, _ = h.state.Write(p) }

// Write is Add.
func (h *Hash) Write(p []byte) (int, error) { return h.state.Write(p) }

// Sum returns the checksum of the bytes so far.
func (h *Hash) Sum() Sum { return Sum(fmt.Sprintf("xxh3-128:%x", h.state.Sum128().Bytes())) }

// Of returns the checksum of data.
func Of(data []byte) Sum {
	var h Hash
	h.Add(data)
	return h.Sum()
}

// Small enough to stay in cache between the read and the hash.
var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// Read returns the checksum of all that r holds.
func Read(ctx context.Context, r io.ReaderAt) (Sum, error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	var h Hash
	for offset := int64(0); ctx.Err() == nil; {
		n, err := r.ReadAt(buffer[:], offset)
		h.Add(buffer[:n])
		offset += int64(n)
		if err == io.EOF {
			return h.Sum(), nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", context.Cause(ctx)
}

// File returns the checksum of a file.
func File(ctx context.Context, name string) (Sum, error) {
	f, err := storage.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return Read(ctx, f)
}
