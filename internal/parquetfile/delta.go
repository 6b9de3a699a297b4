package parquetfile

import (
	"encoding/binary"
	"math"
)

// A deltaDecoder reads DELTA_BINARY_PACKED, integers as the differences between them.
//
//	uvarint deltas in a block,  uvarint miniblocks in a block,  uvarint count,  varint first value
//	block ...   varint least delta,  a byte with the width of each miniblock,  the miniblocks
//
// A miniblock is bit-packed deltas, less the least. The last that is needed is padded, and any after it are left out.
// Sums wrap around.
//
// A copy of a deltaDecoder reads on by itself.
type deltaDecoder struct {
	data          []byte
	mask          uint64 // the bits of the physical type
	miniblocks    int    // in a block
	miniblockSize int    // in deltas
	unopened      int    // deltas in the miniblocks after the current one
	started       bool   // the first value has been read
	previous      uint64

	// The current block.
	least  uint64
	widths []byte // of the miniblocks after the current one

	// The current miniblock.
	packed     []byte
	width      int
	done, size int
}

// newDeltaDecoder is for count integers that have width bytes each.
func newDeltaDecoder(data []byte, count, width int) (*deltaDecoder, error) {
	var header [3]int
	for i := range header {
		field, n := binary.Uvarint(data)
		if n <= 0 || field > math.MaxInt32 {
			return nil, errShortPage()
		}
		header[i] = int(field)
		data = data[n:]
	}
	blockSize, miniblocks, stated := header[0], header[1], header[2]
	if blockSize == 0 || miniblocks == 0 || blockSize%(8*miniblocks) != 0 {
		return nil, damagef("a page has blocks of %d deltas in %d miniblocks", blockSize, miniblocks)
	}
	if stated != count {
		return nil, damagef("a page has %d values for %d rows that are not null", stated, count)
	}
	first, n := binary.Varint(data)
	if n <= 0 {
		return nil, errShortPage()
	}
	return &deltaDecoder{
		data: data[n:], mask: ^uint64(0) >> (64 - 8*width), miniblocks: miniblocks, miniblockSize: blockSize / miniblocks,
		unopened: count - 1, previous: uint64(first),
	}, nil
}

func (d *deltaDecoder) decode(v *values, count int) error {
	v.numbers = resize(v.numbers, count)
	return d.read(v.numbers)
}

func (d *deltaDecoder) read(dst []uint64) error {
	if !d.started {
		d.started = true
		dst[0] = d.previous & d.mask
		dst = dst[1:]
	}
	for len(dst) > 0 {
		if d.done == d.size {
			if err := d.nextMiniblock(); err != nil {
				return err
			}
		}
		part := dst[:min(len(dst), d.size-d.done)]
		unpack(part, d.packed, d.done, d.width)
		sum, least, mask := d.previous, d.least, d.mask
		for i, delta := range part {
			sum += least + delta
			part[i] = sum & mask
		}
		d.previous = sum
		d.done += len(part)
		dst = dst[len(part):]
	}
	return nil
}

func (d *deltaDecoder) nextMiniblock() error {
	if len(d.widths) == 0 {
		least, n := binary.Varint(d.data)
		if n <= 0 || d.miniblocks > len(d.data)-n {
			return errShortPage()
		}
		d.least = uint64(least)
		d.widths = d.data[n : n+d.miniblocks]
		d.data = d.data[n+d.miniblocks:]
	}
	d.width = int(d.widths[0])
	d.widths = d.widths[1:]
	if d.width > 64 {
		return damagef("a page has deltas of %d bits", d.width)
	}
	d.done = 0
	d.size = min(d.miniblockSize, d.unopened)
	d.unopened -= d.size
	if d.size*d.width > 8*len(d.data) {
		return errShortPage()
	}
	d.packed = d.data
	paddedSize := d.miniblockSize / 8 * d.width
	d.data = d.data[min(paddedSize, len(d.data)):]
	return nil
}

// following returns the bytes after the last integer.
func (d *deltaDecoder) following() ([]byte, error) {
	ahead := *d
	for ahead.unopened > 0 {
		if err := ahead.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	return ahead.data, nil
}
