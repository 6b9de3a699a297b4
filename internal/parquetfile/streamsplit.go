package parquetfile

// A splitDecoder reads BYTE_STREAM_SPLIT: the first byte of every value, then the second of every value, and so on.
type splitDecoder struct {
	data        []byte
	layout      *layout
	count, done int
}

func newSplitDecoder(data []byte, count int, l *layout) (decoder, error) {
	if len(data) != count*l.width {
		return nil, damagef("a page has %d bytes for %d values of %d bytes", len(data), count, l.width)
	}
	return &splitDecoder{data: data, layout: l, count: count}, nil
}

func (d *splitDecoder) decode(v *values, count int) error {
	width := d.layout.width
	v.joined = resize(v.joined, count*width)
	joined := v.joined
	for place := range width {
		stream := d.data[place*d.count+d.done:][:count]
		for i, b := range stream {
			joined[i*width+place] = b
		}
	}
	d.done += count
	v.setFixed(joined, count, d.layout)
	return nil
}
