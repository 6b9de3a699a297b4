package tsfiletest

import (
	"cmp"
	"encoding/binary"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// A buffer appends the format's primitives.
type buffer []byte

func (b *buffer) add(p ...byte) { *b = append(*b, p...) }
func (b *buffer) uvar(n int)    { *b = binary.AppendUvarint(*b, uint64(n)) }
func (b *buffer) svar(n int)    { *b = binary.AppendVarint(*b, int64(n)) }
func (b *buffer) i32(n int64)   { *b = binary.BigEndian.AppendUint32(*b, uint32(n)) }
func (b *buffer) i64(n int64)   { *b = binary.BigEndian.AppendUint64(*b, uint64(n)) }

func (b *buffer) vstr(s string) {
	b.svar(len(s))
	*b = append(*b, s...)
}

func (b *buffer) istr(s string) {
	b.i32(int64(len(s)))
	*b = append(*b, s...)
}

func (b *buffer) device(id tsfile.DeviceID, v tsfile.Version) {
	if v == tsfile.V4 {
		b.uvar(len(id.Segments()))
	}
	*b = append(*b, id...)
}

func must(data []byte, err error) []byte {
	if err != nil {
		panic("tsfiletest: " + err.Error())
	}
	return data
}

// Bytes returns the sealed file. It panics if a codec cannot hold the values that it is given.
func (f File) Bytes() []byte {
	f.Version = cmp.Or(f.Version, tsfile.V4)
	b := buffer("TsFile")
	b.add(byte(f.Version))
	var coder compression.Coder
	listed := index{}
	for _, g := range f.Groups {
		b.add(0x00)
		b.device(g.Device, f.Version)
		for i := range g.Chunks {
			c, offset := &g.Chunks[i], len(b)
			role, stats := b.chunk(&coder, c, g.timeChunkOf(i))
			if !c.Unindexed {
				listed.add(g.Device, c, role, offset, stats)
			}
		}
	}
	b.seal(&f, listed)
	return b
}

func (b *buffer) chunk(coder *compression.Coder, c, time *Chunk) (tsfile.Role, statistics) {
	role := tsfile.NonAligned
	if c.Type == tsfile.Vector {
		role = tsfile.TimeColumn
	} else if time != nil {
		role = tsfile.ValueColumn
	}
	marker := byte(role) | 0x05
	if len(c.Pages) > 1 {
		marker = byte(role) | 0x01
	}
	marker = cmp.Or(c.Marker, marker)

	var pages buffer
	var total statistics
	for i := range c.Pages {
		p := &c.Pages[i]
		points := p.points(c.Type, time, i)
		stats := statisticsOf(c.Type, cmp.Or(p.Stated, p).points(c.Type, time, i))
		stats.count = cmp.Or(p.Count, stats.count)
		total.merge(c.Type, stats)
		switch {
		case p.Raw != nil:
			pages.add(p.Raw...)
		case len(points) == 0 && !p.InFull:
			pages.add(0x00)
		default:
			plain, body := c.body(role, p, points), p.Body
			if body == nil {
				body = must(coder.Compress(nil, c.Compression, plain))
			} else if c.Compression == compression.Uncompressed {
				plain = body
			}
			pages.uvar(cmp.Or(p.Size, len(plain)))
			pages.uvar(len(body))
			if marker&0x3F == 0x01 {
				pages.statistics(c.Type, stats)
			}
			pages.add(body...)
		}
	}
	b.add(marker)
	b.vstr(c.Name)
	b.uvar(len(pages) + c.ExtraSize)
	b.add(byte(c.Type), byte(c.Compression), byte(c.Encoding))
	b.add(pages...)
	return role, total
}

func (c *Chunk) body(role tsfile.Role, p *Page, points []Point) []byte {
	codec := encoding.Codec{Encoding: c.Encoding, Kind: c.Type.Kind()}
	var b buffer
	switch role {
	case tsfile.TimeColumn:
		return must(encoding.Append(nil, codec, p.Times, nil))
	case tsfile.ValueColumn:
		b.i32(int64(len(p.Values)))
		for rows := range slices.Chunk(p.Values, 8) {
			var present byte
			for i, v := range rows {
				if v != nil {
					present |= 0x80 >> i
				}
			}
			b.add(present)
		}
	default:
		timeCodec := encoding.Codec{Encoding: encoding.TS2Diff, Kind: encoding.Int64}
		if c.PlainTime {
			timeCodec.Encoding = encoding.Plain
		}
		times := must(encoding.Append(nil, timeCodec, p.Times, nil))
		b.uvar(len(times))
		b.add(times...)
	}
	values, data := make([]int64, len(points)), []byte(nil)
	for i, point := range points {
		values[i] = point.Bits
		if codec.Kind == encoding.Bytes {
			values[i], data = encoding.Ref(len(data), len(point.Text)), append(data, point.Text...)
		}
	}
	return must(encoding.Append(b, codec, values, data))
}
