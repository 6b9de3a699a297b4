package tsfiletest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A Model is the non-null points of each series that has any, in time order and then in the order
// written. An aligned device has its rows under the empty measurement.
type Model map[Series][]Point

// A Series has its names as a digest writes them.
type Series struct {
	Device, Measurement string
	Type                tsfile.DataType
}

// A Point has Text if its type is a byte string, and otherwise Bits as encoding.Stream holds them.
type Point struct {
	Time, Bits int64
	Text       string
}

var nameEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func isTree(device string) bool { return device == "root" || strings.HasPrefix(device, "root.") }

// SeriesOf returns a model's key.
func SeriesOf(device tsfile.DeviceID, measurement string, t tsfile.DataType) Series {
	escape := nameEscaper.Replace
	if !isTree(device.Table()) {
		escape = func(s string) string { return strings.ReplaceAll(nameEscaper.Replace(s), ".", `\.`) }
	}
	return Series{joinSegments(device, `\N`, escape), nameEscaper.Replace(measurement), t}
}

// Add takes in points that were written after those that the model has.
func (m Model) Add(s Series, points ...Point) {
	if len(points) > 0 {
		m[s] = append(m[s], points...)
		slices.SortStableFunc(m[s], func(a, b Point) int { return cmp.Compare(a.Time, b.Time) })
	}
}

// Model returns the points of the indexed chunks, without encoding them.
func (f File) Model() Model {
	m := Model{}
	for _, g := range f.Groups {
		for i, c := range g.Chunks {
			var points []Point
			for k := range c.Pages {
				points = append(points, c.Pages[k].points(c.Type, g.timeChunkOf(i), k)...)
			}
			if !c.Unindexed {
				m.Add(SeriesOf(g.Device, c.Name, c.Type), points...)
			}
		}
	}
	return m
}

// Open parses a sealed file's bytes.
func Open(t require.TestingT, data []byte) *tsfile.File {
	f, err := tsfile.Open(context.Background(), "test.tsfile", bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return f
}

// Read returns what sealed files hold together, taking no notice of deletion files.
func Read(t require.TestingT, names ...string) Model {
	m := Model{}
	for _, name := range names {
		require.NoError(t, m.AddFile(Open(t, ReadFile(t, name))), name)
	}
	return m
}

// AddFile decodes a file into the model.
func (m Model) AddFile(f *tsfile.File) error {
	var w walk.Walker
	for d, err := range (&walk.File{File: f}).Devices() {
		if err != nil {
			return err
		}
		for i := range d.Series {
			s := &d.Series[i]
			var points []Point
			for p, err := range w.Points(d, s, walk.Selection{Times: timerange.All}) {
				if err != nil {
					return err
				}
				points = append(points, Point{p.Time, p.Bits, string(p.Bytes)})
			}
			m.Add(SeriesOf(d.ID, s.Name, s.Type), points...)
		}
	}
	return nil
}

// Filter returns the points that keep accepts.
func (m Model) Filter(keep func(Series, Point) bool) Model {
	kept := Model{}
	for s, points := range m {
		kept.Add(s, slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return !keep(s, p) })...)
	}
	return kept
}

// Merged returns what a server would: the last point written at each time, and no rows for tree devices.
func (m Model) Merged() Model {
	merged := Model{}
	for s, points := range m {
		for i, p := range points {
			last := i+1 == len(points) || points[i+1].Time != p.Time
			if last && (s.Type != tsfile.Vector || !isTree(s.Device)) {
				merged[s] = append(merged[s], p)
			}
		}
	}
	return merged
}

// Points counts the values, and so leaves out rows.
func (m Model) Points() (n int64) {
	for s, points := range m {
		if s.Type != tsfile.Vector {
			n += int64(len(points))
		}
	}
	return n
}

// Digest returns the text of an expect.tsv: for each series its device, measurement, type, count, first
// and last time, and the SHA-256 of its times and values.
func (m Model) Digest() string {
	var lines []string
	for s, points := range m {
		var b buffer
		for _, p := range points {
			b.i64(p.Time)
			switch {
			case s.Type == tsfile.Vector:
			case s.Type == tsfile.Boolean:
				b.add(byte(p.Bits))
			case s.Type.Kind() == encoding.Bytes:
				b.istr(p.Text)
			case s.Type.Kind() == encoding.Int32 || s.Type == tsfile.Float:
				b.i32(p.Bits)
			default:
				b.i64(p.Bits)
			}
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%v\t%d\t%d\t%d\t%x\n",
			s.Device, s.Measurement, s.Type, len(points), points[0].Time, points[len(points)-1].Time, sha256.Sum256(b)))
	}
	slices.SortFunc(lines, func(a, b string) int { return slices.Compare(strings.Split(a, "\t"), strings.Split(b, "\t")) })
	return strings.Join(lines, "")
}
