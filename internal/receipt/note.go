package receipt

import (
	"context"

	"tsload/internal/sink"
	"tsload/internal/view"
)

// A View is the points of some files.
type View interface {
	// Read gives each space's chunks to the sink that out returns for it. All those of a device come
	// together, and those of a series in time order. The selection may be nil.
	Read(ctx context.Context, selection view.Selection, out func(view.Space) sink.Sink) error
}

type sinkFunc func(*sink.Chunk) error

func (f sinkFunc) Add(c *sink.Chunk) error { return f(c) }

// A Note is receipts that were added to a book.
type Note struct {
	// Memory is about how much more of it they make the book take, until it is next reviewed.
	Memory int64

	book *Book
	from int64
}

// Note adds receipts for all the points of a view, which are about to be sent. If anything has failed or
// been interrupted since the book was last reviewed, it must be reviewed first.
func (b *Book) Note(ctx context.Context, points View) (*Note, error) {
	out, err := b.extend()
	if err != nil {
		return nil, err
	}
	defer out.close()
	var d decoder
	err = points.Read(ctx, nil, func(space view.Space) sink.Sink {
		return sinkFunc(func(chunk *sink.Chunk) error {
			device := DeviceOf(space.Table, chunk.Device)
			return d.decode(chunk, space.Table, func(times []int64, hashes []uint64) error {
				return out.addPoints(device, chunk.Measurement, delivered, times, hashes)
			})
		})
	})
	if err != nil {
		return nil, err
	}
	if err := out.sync(); err != nil {
		return nil, err
	}
	// All records are listed at once, and one device's receipts.
	const perRecord, perReceipt = 80, 150
	return &Note{Memory: int64(perRecord*out.records + perReceipt*out.longest), book: b, from: out.from}, nil
}

// Confirm records that the destination has the points. Nothing else may have been added to the book meanwhile.
func (n *Note) Confirm() error {
	out, err := n.book.extend()
	if err != nil {
		return err
	}
	defer out.close()
	return out.confirm(n.from)
}
