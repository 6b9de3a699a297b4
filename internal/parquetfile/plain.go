package parquetfile

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// newPlainDecoder reads PLAIN: booleans as single bits, byte arrays each after a u32 size, and all else as it is.
func newPlainDecoder(data []byte, count int, l *layout) (decoder, error) {
	if l.physical == format.ByteArray {
		if 4*count > len(data) {
			return nil, errShortPage()
		}
		return &plainByteArrayDecoder{data: data, left: count}, nil
	}
	size := count * l.width
	if l.physical == format.Boolean {
		size = (count + 7) / 8
	}
	if size > len(data) {
		return nil, errShortPage()
	}
	if err := checkLeftover(data[size:]); err != nil {
		return nil, err
	}
	if l.physical == format.Boolean {
		return &plainBooleanDecoder{data: data}, nil
	}
	return &plainFixedDecoder{data: data, layout: l}, nil
}

type plainBooleanDecoder struct {
	data []byte
	done int
}

func (d *plainBooleanDecoder) decode(v *values, count int) error {
	v.numbers = resize(v.numbers, count)
	unpack(v.numbers, d.data, d.done, 1)
	d.done += count
	return nil
}

type plainFixedDecoder struct {
	data   []byte
	layout *layout
}

func (d *plainFixedDecoder) decode(v *values, count int) error {
	v.setFixed(d.data, count, d.layout)
	d.data = d.data[count*d.layout.width:]
	return nil
}

// setFixed takes values of one width that lie side by side. Texts are views of data.
func (v *values) setFixed(data []byte, count int, l *layout) {
	if !l.storesNumbers() {
		v.texts = resize(v.texts, count)
		for i := range v.texts {
			v.texts[i] = data[:l.width:l.width]
			data = data[l.width:]
		}
		return
	}
	v.numbers = resize(v.numbers, count)
	numbers := v.numbers
	if l.width == 4 {
		for i := range numbers {
			numbers[i] = uint64(binary.LittleEndian.Uint32(data[4*i : 4*i+4]))
		}
		return
	}
	for i := range numbers {
		numbers[i] = binary.LittleEndian.Uint64(data[8*i : 8*i+8])
	}
}

type plainByteArrayDecoder struct {
	data []byte
	left int
}

func (d *plainByteArrayDecoder) decode(v *values, count int) (err error) {
	v.texts = resize(v.texts, count)
	data := d.data
	for i := range v.texts {
		v.texts[i], data, err = cutSized(data)
		if err != nil {
			return err
		}
	}
	d.data = data
	d.left -= count
	if d.left == 0 {
		return checkLeftover(data)
	}
	return nil
}
