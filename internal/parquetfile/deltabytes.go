package parquetfile

// A lengthDecoder reads DELTA_LENGTH_BYTE_ARRAY: all the lengths as deltas, and then all the bytes.
type lengthDecoder struct {
	lengths *deltaDecoder
	data    []byte
	left    int
}

func newLengthDecoder(data []byte, count int) (*lengthDecoder, error) {
	lengths, err := newDeltaDecoder(data, count, 4)
	if err != nil {
		return nil, err
	}
	data, err = lengths.following()
	return &lengthDecoder{lengths: lengths, data: data, left: count}, err
}

func (d *lengthDecoder) decode(v *values, count int) error {
	if err := d.lengths.decode(v, count); err != nil {
		return err
	}
	v.texts = resize(v.texts, count)
	data := d.data
	for i, length := range v.numbers {
		if length > uint64(len(data)) {
			return errShortPage()
		}
		v.texts[i] = data[:length:length]
		data = data[length:]
	}
	d.data = data
	d.left -= count
	if d.left == 0 {
		return checkLeftover(data)
	}
	return nil
}

// A prefixDecoder reads DELTA_BYTE_ARRAY. A value is a prefix of the one before it and a suffix of its own. First come
// the lengths of the prefixes as deltas, and then the suffixes in DELTA_LENGTH_BYTE_ARRAY.
type prefixDecoder struct {
	prefixes *deltaDecoder
	suffixes *lengthDecoder
	width    int // that every value must have, or 0
	previous []byte
}

func newPrefixDecoder(data []byte, count, width int) (*prefixDecoder, error) {
	prefixes, err := newDeltaDecoder(data, count, 4)
	if err != nil {
		return nil, err
	}
	data, err = prefixes.following()
	if err != nil {
		return nil, err
	}
	suffixes, err := newLengthDecoder(data, count)
	return &prefixDecoder{prefixes: prefixes, suffixes: suffixes, width: width}, err
}

// countWithin returns how many values, from 1 to most, can be decoded next without their prefixes exceeding size bytes.
// A long value that repeats takes next to no room in the page.
func (d *prefixDecoder) countWithin(most, size int) (int, error) {
	ahead := *d.prefixes
	var room [64]uint64
	for count, wanted := 0, min(most, d.suffixes.left); count < wanted; {
		lengths := room[:min(len(room), wanted-count)]
		if err := ahead.read(lengths); err != nil {
			return 0, err
		}
		for _, length := range lengths {
			size -= int(length)
			if size < 0 {
				return max(1, count), nil
			}
			count++
		}
	}
	return most, nil
}

func (d *prefixDecoder) decode(v *values, count int) error {
	if err := d.suffixes.decode(v, count); err != nil {
		return err
	}
	if err := d.prefixes.decode(v, count); err != nil {
		return err
	}
	// An empty value must not be nil.
	out := resize(v.joined, 1)[:0]
	previous := d.previous
	for i, prefix := range v.numbers {
		if prefix > uint64(len(previous)) {
			return damagef("a value shares %d bytes with one that has only %d", prefix, len(previous))
		}
		start := len(out)
		out = append(out, previous[:prefix]...)
		out = append(out, v.texts[i]...)
		previous = out[start:len(out):len(out)]
		if d.width != 0 && len(previous) != d.width {
			return damagef("a value has %d bytes, but the column's type has %d", len(previous), d.width)
		}
		v.texts[i] = previous
	}
	v.joined = out
	d.previous = append(d.previous[:0], previous...)
	return nil
}
