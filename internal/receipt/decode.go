package receipt

import (
	"bytes"

	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A decoder turns the chunks of a view into times and hashes.
type decoder struct {
	device tsfile.DeviceID
	// aligned has a reader for each partition of the device, which holds its last time chunk.
	aligned map[timerange.Range]*tsfile.Reader
	spare   []*tsfile.Reader
	plain   tsfile.Reader

	times  []int64
	hashes []uint64
}

// batchSize is about how many points are passed on at a time.
const batchSize = 8 * maxPoints

// decode passes a chunk's points to visit, in slices that are valid during the call. A time chunk has
// points only withRows.
func (d *decoder) decode(chunk *sink.Chunk, withRows bool, visit func(times []int64, hashes []uint64) error) error {
	if chunk.Stats.Count == 0 {
		return nil
	}
	encoded := chunk.EncodedChunk
	if chunk.Role == tsfile.TimeColumn {
		encoded.Bytes = bytes.Clone(encoded.Bytes) // its value chunks come later
	}
	reader := d.readerFor(chunk)
	column, err := reader.Encoded(chunk.Device, &encoded)
	if err != nil || chunk.Role == tsfile.TimeColumn && !withRows {
		return err
	}
	d.times, d.hashes = d.times[:0], d.hashes[:0]
	for i := range column.Pages {
		if column.Pages[i].Stats.Count == 0 {
			continue
		}
		if len(d.times) >= batchSize {
			if err := visit(d.times, d.hashes); err != nil {
				return err
			}
			d.times, d.hashes = d.times[:0], d.hashes[:0]
		}
		if err := d.addPage(reader, column, i); err != nil {
			return err
		}
	}
	return visit(d.times, d.hashes)
}

func (d *decoder) addPage(reader *tsfile.Reader, column *tsfile.Column, i int) error {
	page, stream, err := reader.Decode(column, i)
	if err != nil {
		return err
	}
	from := len(d.times)
	if len(stream.Values) < len(page.Times) {
		d.times = page.Bitmap.Select(d.times, page.Times)
	} else {
		d.times = append(d.times, page.Times...)
	}
	h := hasherFor(column.Type.String())
	for k, time := range d.times[from:] {
		var v tsfile.Value
		if column.Role != tsfile.TimeColumn {
			v = column.Type.ValueOf(stream.Values[k], stream.Data)
		}
		d.hashes = append(d.hashes, h.hash(time, v))
	}
	return nil
}

func (d *decoder) readerFor(chunk *sink.Chunk) *tsfile.Reader {
	if chunk.Role != tsfile.TimeColumn && chunk.Role != tsfile.ValueColumn {
		return &d.plain
	}
	if chunk.Device != d.device {
		for _, reader := range d.aligned {
			d.spare = append(d.spare, reader)
		}
		d.device, d.aligned = chunk.Device, map[timerange.Range]*tsfile.Reader{}
	}
	reader := d.aligned[chunk.Partition]
	switch {
	case reader != nil:
	case len(d.spare) > 0:
		reader, d.spare = d.spare[len(d.spare)-1], d.spare[:len(d.spare)-1]
	default:
		reader = new(tsfile.Reader)
	}
	d.aligned[chunk.Partition] = reader
	return reader
}
