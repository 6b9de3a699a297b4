// Package tsfiletest describes TsFiles as struct literals, and what they hold as plain maps. It lays
// out the container itself, so that a mistake in package tsfile is not made on both sides.
package tsfiletest

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// A File is a whole TsFile. Here and in its parts, the fields after a blank line break it.
type File struct {
	Version tsfile.Version // V4 if zero
	Groups  []Group
	tsfile.Metadata

	// NotInBloomFilter is a measurement that the filter lacks.
	NotInBloomFilter string
}

// A Group is a chunk group. If it has time chunks, the k-th chunk of a name goes with the k-th of them.
type Group struct {
	Device tsfile.DeviceID
	Chunks []Chunk
}

// A Chunk is a time chunk if its type is VECTOR.
type Chunk struct {
	Name        string
	Type        tsfile.DataType
	Encoding    encoding.Encoding
	Compression compression.Method
	Pages       []Page

	// Marker replaces the first byte, and decides whether the pages have statistics.
	Marker byte
	// ExtraSize is added to the size that the header declares.
	ExtraSize int
	Unindexed bool
	// PlainTime is for a non-aligned chunk, as an early C++ writer had it.
	PlainTime bool
}

// A Page has times, values or both. A value page takes its times from its time page, unless it has its own.
type Page struct {
	Times []int64
	// Values are nil for null, Bits, or a bool, int, int64, float64 or string.
	Values []any

	// Stated is the page that the statistics describe instead, and Count replaces their count.
	Stated *Page
	Count  int
	// Body replaces the stored body, and Size the size that it claims once decompressed.
	Body []byte
	Size int
	// Raw replaces the page, header and all.
	Raw []byte
	// InFull writes an all-null page with its header and bitmap.
	InFull bool
}

// Bits is a value as encoding.Stream holds it, such as a NaN with a payload.
type Bits int64

// Device joins segments, of which `\N` is null. A V3 device has one segment, the whole path.
func Device(segments ...string) tsfile.DeviceID {
	pointers := make([]*string, len(segments))
	for i := range segments {
		if segments[i] != `\N` {
			pointers[i] = &segments[i]
		}
	}
	return tsfile.NewDeviceID(pointers...)
}

// TimeChunk returns a time chunk with a page for each list of times.
func TimeChunk(pages ...[]int64) Chunk {
	c := Chunk{Type: tsfile.Vector, Encoding: encoding.TS2Diff}
	for _, times := range pages {
		c.Pages = append(c.Pages, Page{Times: times})
	}
	return c
}

// ValueChunk returns a PLAIN value chunk with a page for each list of values.
func ValueChunk(name string, t tsfile.DataType, pages ...[]any) Chunk {
	c := Chunk{Name: name, Type: t}
	for _, values := range pages {
		c.Pages = append(c.Pages, Page{Values: values})
	}
	return c
}

// SeriesChunk returns a non-aligned INT64 chunk with a page for each list of times. The value at time t is t+1.
func SeriesChunk(name string, pages ...[]int64) Chunk {
	c := Chunk{Name: name, Type: tsfile.Int64}
	for _, times := range pages {
		p := Page{Times: times}
		for _, t := range times {
			p.Values = append(p.Values, t+1)
		}
		c.Pages = append(c.Pages, p)
	}
	return c
}

// OneDevice returns a V4 file with one chunk group, of the tree device root.db.d.
func OneDevice(chunks ...Chunk) File {
	return File{Groups: []Group{{Device: Device("root.db", "d"), Chunks: chunks}}}
}

// Times returns n times from first on, step apart.
func Times(first, step int64, n int) []int64 {
	times := make([]int64, n)
	for i := range times {
		times[i] = first + int64(i)*step
	}
	return times
}

// Write saves the file under name, which it returns.
func (f File) Write(t require.TestingT, name string) string { return WriteFile(t, name, f.Bytes()) }

// WriteFile saves data under name, which it returns, and makes the folders above it.
func WriteFile(t require.TestingT, name string, data []byte) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
	require.NoError(t, os.WriteFile(name, data, 0o666))
	return name
}

// ReadFile returns a file's bytes.
func ReadFile(t require.TestingT, name string) []byte {
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return data
}

// timeChunkOf returns the time chunk that chunk i goes with, or nil.
func (g *Group) timeChunkOf(i int) *Chunk {
	if g.Chunks[i].Type == tsfile.Vector {
		return nil
	}
	turn := 0
	for k := range i {
		if g.Chunks[k].Name == g.Chunks[i].Name {
			turn++
		}
	}
	for k := range g.Chunks {
		if g.Chunks[k].Type == tsfile.Vector {
			turn--
			if turn < 0 {
				return &g.Chunks[k]
			}
		}
	}
	return nil
}

// points returns the non-null points of page i of a chunk that goes with time, which may be nil.
func (p *Page) points(t tsfile.DataType, time *Chunk, i int) []Point {
	times := p.Times
	if times == nil && len(p.Values) > 0 {
		times = time.Pages[i].Times
	}
	points := make([]Point, 0, len(times))
	for row, at := range times {
		if t == tsfile.Vector {
			points = append(points, Point{Time: at})
		} else if row < len(p.Values) && p.Values[row] != nil {
			points = append(points, pointOf(t, at, p.Values[row]))
		}
	}
	return points
}

func pointOf(t tsfile.DataType, time int64, value any) Point {
	p := Point{Time: time}
	switch v := value.(type) {
	case Bits:
		p.Bits = int64(v)
	case string:
		p.Text = v
	case bool:
		if v {
			p.Bits = 1
		}
	case int:
		return pointOf(t, time, int64(v))
	case int64:
		p.Bits = v
		if t == tsfile.Float || t == tsfile.Double {
			return pointOf(t, time, float64(v))
		}
	case float64:
		p.Bits = int64(math.Float64bits(v))
		if t == tsfile.Float {
			p.Bits = int64(int32(math.Float32bits(float32(v))))
		}
	default:
		panic(fmt.Sprintf("tsfiletest: a value cannot be a %T", value))
	}
	return p
}

// joinSegments joins an id by dots, writing null for a null segment and passing the others through escape.
func joinSegments(id tsfile.DeviceID, null string, escape func(string) string) string {
	var parts []string
	for _, s := range id.Segments() {
		if s == nil {
			parts = append(parts, null)
		} else {
			parts = append(parts, escape(*s))
		}
	}
	return strings.Join(parts, ".")
}
