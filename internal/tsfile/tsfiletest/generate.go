package tsfiletest

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// Check is rapid.Check with a fixed seed, and fewer cases under -short. The flags -rapid.seed and
// -rapid.checks still decide if they are given.
func Check(t *testing.T, property func(*rapid.T)) {
	defaults := map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"}
	if testing.Short() {
		defaults["rapid.checks"] = "50"
	}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// A Shape steers Files.
type Shape struct {
	// Times lie around Base, about Step apart.
	Base, Step int64
	// Without is an encoding to replace by PLAIN.
	Without encoding.Encoding
}

// Files generates valid files of either version: tree and table devices of every type, codec and
// compression, with any nulls, in plain and batched layouts, and with chunks that may overlap.
func Files(shape Shape) *rapid.Generator[File] {
	return rapid.Custom(func(t *rapid.T) File {
		g := generator{t, shape}
		f := File{Version: pick(t, tsfile.V4, tsfile.V4, tsfile.V3)}
		for _, name := range []string{"b", "a", "c"}[:g.upTo(1, 3)] {
			device, aligned := Device("root.db."+name), g.chance(2, 3)
			columns := g.columns()
			switch {
			case f.Version == tsfile.V3:
			case aligned && g.chance(1, 2):
				device = Device("t"+name, pick(t, "x", "", `\N`), pick(t, "y.z", `\N`))
				f.Schemas = append(f.Schemas, schemaOf("t"+name, columns))
			default:
				device = Device("root.db", name)
			}
			for range g.upTo(1, 2) {
				group := Group{Device: device}
				if aligned {
					group.Chunks = g.alignedChunks(columns)
				} else {
					group.Chunks = g.seriesChunks(columns)
				}
				f.Groups = slices.Insert(f.Groups, g.upTo(0, len(f.Groups)), group)
			}
		}
		return f
	})
}

type generator struct {
	t *rapid.T
	Shape
}

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func (g generator) upTo(least, most int) int { return rapid.IntRange(least, most).Draw(g.t, "n") }
func (g generator) chance(n, of int) bool    { return g.upTo(1, of) <= n }

func (g generator) columns() []Chunk {
	columns := make([]Chunk, g.upTo(1, 4))
	for i := range columns {
		columns[i] = Chunk{Name: "s" + string(rune('4'-i)), Type: pick(g.t,
			tsfile.Double, tsfile.Int32, tsfile.String, tsfile.Float, tsfile.Int64, tsfile.Boolean, tsfile.Text, tsfile.Blob, tsfile.Date, tsfile.Timestamp)}
	}
	return columns
}

func schemaOf(table string, columns []Chunk) tsfile.TableSchema {
	s := tsfile.TableSchema{Name: table, Columns: []tsfile.ColumnSchema{{Name: "tag1", Type: tsfile.String}, {Name: "tag2", Type: tsfile.String}}}
	for _, c := range columns {
		s.Columns = append(s.Columns, tsfile.ColumnSchema{Name: c.Name, Type: c.Type, Category: tsfile.Field})
	}
	return s
}

func (g generator) compression() compression.Method {
	// These two take far longer to set up than a small page takes to pack.
	if g.upTo(0, 60) == 37 {
		return pick(g.t, compression.Gzip, compression.LZMA2)
	}
	return pick(g.t, compression.Uncompressed, compression.LZ4, compression.Snappy, compression.Zstd)
}

func (g generator) withCodec(c Chunk) Chunk {
	var usable []encoding.Encoding
	for e := range encoding.Camel + 1 {
		if (encoding.Codec{Encoding: e, Kind: c.Type.Kind()}).Sliceable() && (e != g.Without || e == encoding.Plain) {
			usable = append(usable, e)
		}
	}
	c.Encoding, c.Compression = pick(g.t, usable...), g.compression()
	return c
}

func (g generator) pageTimes() [][]int64 {
	at := g.Base + int64(g.upTo(-40, 40))*g.Step
	pages := make([][]int64, g.upTo(1, 4))
	for i := range pages {
		rows, regular := pick(g.t, 3, 1, 2, 7, 8, 9, 17, 60, 135), g.chance(1, 2)
		for range rows {
			pages[i] = append(pages[i], at)
			at += g.Step
			if !regular {
				at += pick(g.t, 0, 1-g.Step, 1, 9*g.Step)
			}
		}
	}
	return pages
}

func (g generator) value(c *Chunk, wild bool) any {
	small := g.upTo(-4, 12)
	kind := c.Type.Kind()
	switch {
	case kind == encoding.Bool:
		return small > 0
	case kind == encoding.Bytes && wild:
		return string(rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(g.t, "bytes"))
	case kind == encoding.Bytes:
		return strings.Repeat("é", small&3)
	case !wild || c.Encoding == encoding.GorillaV1:
		return small
	case kind == encoding.Int32:
		return int64(rapid.Int32().Draw(g.t, "int32"))
	case kind == encoding.Int64:
		return rapid.Int64().Draw(g.t, "int64")
	case small > 0 || c.Encoding == encoding.Camel || c.Encoding == encoding.Sprintz:
		return pick(g.t, 0.1, -2.25, 3.1e20, 1e-30, math.Copysign(0, -1), math.Inf(1))
	case kind == encoding.Float32:
		return Bits(0x7FC00000 - small)
	default:
		return Bits(0x7FF8<<48 - int64(small))
	}
}

func (g generator) seriesChunks(columns []Chunk) (chunks []Chunk) {
	for _, c := range columns {
		c = g.withCodec(c)
		wild := g.chance(1, 2)
		for _, times := range g.pageTimes() {
			p := Page{Times: times}
			for range times {
				p.Values = append(p.Values, g.value(&c, wild))
			}
			c.Pages = append(c.Pages, p)
		}
		chunks = append(chunks, c)
	}
	return chunks
}

func (g generator) valueChunk(c Chunk, time *Chunk) Chunk {
	c = g.withCodec(c)
	if g.upTo(0, 7) == 5 {
		return c
	}
	wild := g.chance(1, 2)
	for _, rows := range time.Pages {
		values, filled := make([]any, len(rows.Times)), pick(g.t, 2, 0, 4, 1)
		for i := range values {
			if g.chance(filled, 4) {
				values[i] = g.value(&c, wild)
			}
		}
		c.Pages = append(c.Pages, Page{Values: values})
	}
	return c
}

func (g generator) alignedChunks(columns []Chunk) []Chunk {
	var chunks, late []Chunk
	firstBatch := g.upTo(1, len(columns))
	for range g.upTo(1, 3) {
		time := TimeChunk(g.pageTimes()...)
		time.Compression = g.compression()
		chunks = append(chunks, time)
		for i, c := range columns {
			if i < firstBatch {
				chunks = append(chunks, g.valueChunk(c, &time))
			} else {
				late = append(late, g.valueChunk(c, &time))
			}
		}
	}
	return append(chunks, late...)
}
