// Package shapetest generates files with random combinations of the shape flags, and takes the same steps on
// a plain model. It shares no code with package shape: each flag that it draws comes with its own meaning.
package shapetest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/encoding"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// A Case is files that can be merged, and a shape for them.
type Case struct {
	Files  []tt.File
	Around tt.Shape
	Spec   shape.Spec
	// Precision is the destination's, and IntervalMS cuts the files into a few partitions.
	Precision  partition.Precision
	IntervalMS int64

	devices      func(device string) bool
	measurements []string
	from, until  int64
	// prefixes has the new beginning for each old one, of a series' whole name.
	prefixes map[string]string
	// tableOf returns the table device for the nodes of a path, or "".
	tableOf func(nodes []string) string
}

// Cases generates them.
func Cases() *rapid.Generator[Case] {
	return rapid.Custom(func(t *rapid.T) Case {
		c := Case{Precision: partition.Millisecond, IntervalMS: rapid.Int64Range(100, 900).Draw(t, "interval"), prefixes: map[string]string{}}
		c.Around = tt.Shape{Step: 3, Base: pick[int64](t, 0, -5000, 1.7e12), Without: encoding.Camel}
		c.drawFiles(t)
		c.drawPrecision(t)
		c.drawSelection(t)
		c.drawRenames(t)
		c.drawModel(t)
		return c
	})
}

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func chance(t *rapid.T, oneIn int) bool { return rapid.IntRange(1, oneIn).Draw(t, "chance") == oneIn }

// drawFiles gives a second file the series of the first, at later times of which some are the same.
func (c *Case) drawFiles(t *rapid.T) {
	first := tt.Files(c.Around).Draw(t, "file")
	if chance(t, 4) {
		c.Spec.QuoteNames = true
		for i, g := range first.Groups {
			if g.Device.String() == "root.db.b" {
				first.Groups[i].Device = tsfile.TreeDeviceID("root.db.7", first.Version)
			}
		}
	}
	c.Files = []tt.File{first}
	if chance(t, 3) {
		shift := c.Around.Step * rapid.Int64Range(0, 30).Draw(t, "shift")
		c.Files = append(c.Files, edited(first, func(time int64) int64 { return time + shift }, nil))
	}
}

// edited returns a copy with other times, and unless that is nil other TIMESTAMP values.
func edited(f tt.File, time func(int64) int64, value func(any) any) tt.File {
	f.Groups = slices.Clone(f.Groups)
	for i := range f.Groups {
		f.Groups[i].Chunks = slices.Clone(f.Groups[i].Chunks)
		for k := range f.Groups[i].Chunks {
			chunk := &f.Groups[i].Chunks[k]
			chunk.Pages = slices.Clone(chunk.Pages)
			for n, page := range chunk.Pages {
				chunk.Pages[n].Times = mapped(page.Times, time)
				if value != nil && chunk.Type == tsfile.Timestamp {
					chunk.Pages[n].Values = mapped(page.Values, value)
				}
			}
		}
	}
	return f
}

func mapped[T any](items []T, change func(T) T) (changed []T) {
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}

var ticks = map[partition.Precision]int64{"ms": 1, "us": 1e3, "ns": 1e6}

// drawPrecision mostly keeps the files to what both units can hold.
func (c *Case) drawPrecision(t *rapid.T) {
	if !chance(t, 3) {
		return
	}
	c.Spec.SourcePrecision = pick[partition.Precision](t, "ms", "ns", "us")
	c.Precision = pick[partition.Precision](t, "ns", "ms", "us")
	scale := ticks[c.Spec.SourcePrecision]
	var value func(any) any
	if !chance(t, 6) {
		value = func(v any) any {
			switch n := v.(type) {
			case int:
				return int64(n) * scale
			case int64:
				return n % 1e9 * scale
			}
			return v
		}
	}
	offset := pick[int64](t, 0, 0, 0, 0, 0, 1)
	for i := range c.Files {
		c.Files[i] = edited(c.Files[i], func(time int64) int64 { return time*scale + offset }, value)
	}
	c.Around.Base *= scale
	c.Around.Step *= scale
}

func (c *Case) drawSelection(t *rapid.T) {
	c.devices = func(string) bool { return true }
	c.from, c.until = -1<<63, 1<<63-1
	one := c.someDevice(t)
	switch rapid.IntRange(0, 5).Draw(t, "devices") {
	case 3:
		c.Spec.Devices = []string{"root.*.*"}
		c.devices = isTree
	case 4:
		c.Spec.Devices = []string{one, "tb**"}
		c.devices = func(d string) bool { return d == one || strings.HasPrefix(d, "tb") }
	}
	if chance(t, 3) {
		c.measurements = pick(t, []string{"s4"}, []string{"s4", "s2"}, []string{"s3", "s1"})
		c.Spec.Measurements = c.measurements
	}
	at := func() int64 { return c.Around.Base + c.Around.Step*rapid.Int64Range(-45, 90).Draw(t, "time") }
	if chance(t, 3) {
		c.from = at() + pick[int64](t, 0, 1)
		c.Spec.From = strconv.FormatInt(c.from, 10)
	}
	if chance(t, 3) {
		c.until = max(at(), c.from+1) + c.Around.Step*pick[int64](t, 0, 50)
		c.Spec.Until = strconv.FormatInt(c.until, 10)
	}
}

func (c *Case) someDevice(t *rapid.T) string {
	return tt.SeriesOf(pick(t, c.Files[0].Groups...).Device, "", 0).Device
}

func isTree(device string) bool { return strings.HasPrefix(device, "root.") }

func quoted(name string) string { return strings.Replace(name, "root.db.7", "root.db.`7`", 1) }

func (c *Case) drawRenames(t *rapid.T) {
	for range pick(t, 0, 1, 2) {
		device := quoted(c.someDevice(t))
		table, _, _ := strings.Cut(device, ".")
		rule := [2]string{table, pick(t, "u"+table, "a"+table)}
		if isTree(device) {
			rule = pick(t,
				[2]string{"root.db", "root.north"}, [2]string{"root", "root.site"}, [2]string{device, "root.zz.deep.er." + device[8:]},
				[2]string{device + ".s4", device + ".a"}, [2]string{device + ".s4", "root.moved.it" + strings.Trim(device[8:], "`") + ".s4"})
		}
		if c.prefixes[rule[0]] == "" {
			c.prefixes[rule[0]] = rule[1]
			c.Spec.Renames = append(c.Spec.Renames, rule[0]+"="+rule[1])
		}
	}
}

func (c *Case) drawModel(t *rapid.T) {
	switch rapid.IntRange(0, 7).Draw(t, "model") {
	case 2:
		c.Spec.FormatVersion = tsfile.V4
	case 3:
		c.Spec.FormatVersion = tsfile.V3
	case 4:
		c.Spec.ToTables = []string{"root.{site}.{machine}=Rows"}
		c.tableOf = func(nodes []string) string {
			if len(nodes) != 3 {
				return ""
			}
			return "rows." + nodes[1] + "." + strings.Trim(nodes[2], "`")
		}
	case 5, 6:
		// A table for each device, since their types differ.
		tables := map[string]string{"a": "ra", "b": "rb", "`7`": "rb", "c": "rc"}
		for _, node := range []string{"a", "b", "`7`", "c"} {
			for _, above := range []string{"{p}", "{q}.{p}", "{p}.deep.er"} {
				c.Spec.ToTables = append(c.Spec.ToTables, "root."+above+"."+node+"="+tables[node])
			}
		}
		c.tableOf = func(nodes []string) string {
			table := tables[nodes[len(nodes)-1]]
			switch {
			case table == "":
				return ""
			case len(nodes) == 4:
				return table + "." + nodes[2] + "." + nodes[1]
			default:
				return table + "." + nodes[1]
			}
		}
	}
}

// NewShape returns nil if no flag was drawn.
func (c *Case) NewShape(t require.TestingT) *shape.Shape {
	s, err := shape.New(c.Spec, c.Precision)
	require.NoError(t, err)
	return s
}
