package parquetfile

import (
	"encoding/binary"
	"math"
)

// An rleDecoder reads Parquet's RLE encoding, which has the definition levels, the indexes into a dictionary, and some
// booleans. It is a sequence of runs of two kinds:
//
//	uvarint count<<1,       one value in whole bytes, which repeats
//	uvarint groups<<1 | 1,  8 bit-packed values for each group
type rleDecoder struct {
	data  []byte
	width int // of a value in bits, at most 32
	rest  run // of the current run
}

type run struct {
	count    int
	isPacked bool
	value    uint64 // that repeats
	packed   []byte
	first    int // the index in packed of the first value
}

// take returns from 1 to most values of one run.
func (d *rleDecoder) take(most int) (run, error) {
	for d.rest.count == 0 {
		if err := d.nextRun(); err != nil {
			return run{}, err
		}
	}
	taken := d.rest
	taken.count = min(taken.count, most)
	d.rest.count -= taken.count
	d.rest.first += taken.count
	return taken, nil
}

func (d *rleDecoder) nextRun() error {
	header, n := binary.Uvarint(d.data)
	if n <= 0 || header > math.MaxUint32 {
		return errShortPage()
	}
	d.data = d.data[n:]
	count := int(header >> 1)

	if header&1 == 1 {
		d.rest = run{count: 8 * count, isPacked: true, packed: d.data}
		size := count * d.width
		if size > len(d.data) {
			// Some writers leave out the padding of the last group.
			size = len(d.data)
			d.rest.count = 8 * size / d.width
		}
		d.data = d.data[size:]
		return nil
	}

	size := (d.width + 7) / 8
	if size > len(d.data) {
		return errShortPage()
	}
	d.rest = run{count: count, value: littleEndian(d.data[:size])}
	d.data = d.data[size:]
	return nil
}

func (d *rleDecoder) read(dst []uint64) error {
	for len(dst) > 0 {
		run, err := d.take(len(dst))
		if err != nil {
			return err
		}
		if run.isPacked {
			unpack(dst[:run.count], run.packed, run.first, d.width)
		} else {
			fill(dst[:run.count], run.value)
		}
		dst = dst[run.count:]
	}
	return nil
}

// An rleBooleanDecoder reads a u32 size and then runs of single bits.
type rleBooleanDecoder struct{ bits rleDecoder }

func newRLEBooleanDecoder(data []byte) (decoder, error) {
	runs, _, err := cutSized(data)
	return &rleBooleanDecoder{rleDecoder{data: runs, width: 1}}, err
}

func (d *rleBooleanDecoder) decode(v *values, count int) error {
	v.numbers = resize(v.numbers, count)
	err := d.bits.read(v.numbers)
	// Older versions of parquet-go repeat 0xff for true.
	for i := range v.numbers {
		v.numbers[i] &= 1
	}
	return err
}
