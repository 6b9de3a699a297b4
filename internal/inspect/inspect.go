// Package inspect describes TsFiles from their indexes and headers, without decompressing a page.
package inspect

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/spill"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Options say what to describe.
type Options struct {
	Dataset  dataset.Options
	Settings partition.Settings
	// Series lists every series, and Layout every record and page.
	Series, Layout bool
}

// A Description covers all the files of one path.
type Description struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
	// DataBytes is the chunks' share of Bytes; the rest is the index.
	DataBytes int64    `json:"data_bytes"`
	Versions  []int    `json:"versions"`
	Models    []string `json:"models"`
	Tables    []Table  `json:"tables"`

	Devices        int `json:"devices"`
	AlignedDevices int `json:"aligned_devices"`
	// FirstDevices names the first few.
	FirstDevices []string `json:"first_devices"`
	Series       int      `json:"series"`
	// Extent leaves out the pages that deletions cover.
	tsfile.Extent
	Codecs     []*Codec    `json:"codecs"`
	Deletions  Deletions   `json:"deletions"`
	Plan       Plan        `json:"plan"`
	Partitions []Partition `json:"partitions"`
	// MorePartitions says that there are too many to list them all.
	MorePartitions bool `json:"more_partitions"`

	SeriesList []Series `json:"series_list,omitempty"`
	Layouts    []Layout `json:"layouts,omitempty"`
}

// A Table is a table's schema.
type Table struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
}

// A Column is one of a table's.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Category string `json:"category"`
}

// A Codec is the chunks of one type, encoding and compression.
type Codec struct {
	Type        string `json:"type"`
	Encoding    string `json:"encoding"`
	Compression string `json:"compression"`
	Chunks      int64  `json:"chunks"`
	Points      int64  `json:"points"`
	Bytes       int64  `json:"bytes"`
}

// Deletions bound the points that deletion files take. The exact number needs decoding.
type Deletions struct {
	Records       int   `json:"records"`
	PointsAtLeast int64 `json:"points_at_least"`
	PointsAtMost  int64 `json:"points_at_most"`
}

// A Series is one series of one file, as its index has it.
type Series struct {
	File        string `json:"file"`
	Device      string `json:"device"`
	Measurement string `json:"measurement"`
	Type        string `json:"type"`
	Chunks      int    `json:"chunks"`
	tsfile.Extent
}

const devicesNamed = 5

type describer struct {
	Description
	options Options
	scheme  partition.Scheme
	// Devices and series are counted once however many files have them.
	seen     *spill.Map[bool]
	codecs   map[tsfile.Format]*Codec
	chart    chart
	warnings fault.Tally
}

var seed = maphash.MakeSeed()

// isNew reports whether this is the first sight of a series, or with no measurement of a device.
func (d *describer) isNew(device, measurement string) bool {
	return d.seen.Put(maphash.Comparable(seed, [2]string{device, measurement}), true)
}

// Describe reads a file, or the files of a directory. It reports those that it cannot read and goes on.
// The path is that argument of a dataset, which has been recovered.
func Describe(ctx context.Context, path string, all *dataset.Dataset, argument int, o Options) (*Description, fault.Findings, error) {
	scheme, err := o.Settings.Scheme()
	if err != nil {
		return nil, fault.Findings{}, fault.New(fault.BadUsage, "", "%v", err)
	}
	d := &describer{
		Description: Description{Path: path, Versions: []int{}, Models: []string{}, Tables: []Table{}, FirstDevices: []string{}},
		options:     o, scheme: scheme, seen: spill.NewMap[bool](memory.Available()/4, "the names of all series"), codecs: map[tsfile.Format]*Codec{},
		chart: chart{scheme: scheme, points: map[timerange.Range]float64{}}, warnings: fault.Tally{Keep: 5},
	}
	files, problems := filesOf(path, all, argument, o.Dataset)
	for _, f := range files {
		err := d.addFile(ctx, f.Input)
		if err := cmp.Or(context.Cause(ctx), d.seen.Err()); err != nil {
			return nil, fault.Findings{}, err
		}
		if err != nil {
			problems = append(problems, fault.Of(err))
		}
	}
	d.Partitions = d.chart.partitions()
	d.MorePartitions = d.chart.overflowed
	d.Codecs = slices.AppendSeq([]*Codec{}, maps.Values(d.codecs))
	slices.SortFunc(d.Codecs, func(a, b *Codec) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Type+a.Encoding+a.Compression, b.Type+b.Encoding+b.Compression))
	})
	warning := o.Settings.Precision.Doubt(path, d.MaxTime)
	if warning != nil {
		d.warnings.Add(warning)
	}
	return &d.Description, fault.Findings{Problems: problems, Warnings: d.warnings.Faults()}, nil
}

// filesOf lists a path by itself, since a dataset has a file only under the first path that leads to it.
func filesOf(path string, all *dataset.Dataset, argument int, o dataset.Options) (files []*dataset.File, problems fault.List) {
	o.WAL, o.IsPartial = nil, true
	own := o.List([]string{path})
	// Only the dataset has what these have been made into.
	isRemade := func(f *dataset.File) bool { return f.IsUnflushed() || f.IsOfRows() }
	remade := map[string]bool{}
	for _, f := range own.Files {
		if isRemade(f) {
			remade[f.Real] = true
		} else {
			files = append(files, f)
		}
	}
	for _, f := range all.Files {
		if isRemade(f) && (remade[f.Real] || f.Argument == argument) {
			files = append(files, f)
		}
	}
	return files, own.Problems
}

func addOnce[T cmp.Ordered](sorted []T, item T) []T {
	if i, found := slices.BinarySearch(sorted, item); !found {
		return slices.Insert(sorted, i, item)
	}
	return sorted
}

func (d *describer) addFile(ctx context.Context, in source.Input) error {
	src, err := source.Read(ctx, in)
	if err != nil {
		return err
	}
	defer src.Close()
	d.Files++
	d.Bytes += src.Size
	d.DataBytes += src.DataSize()
	d.Versions = addOnce(d.Versions, int(src.Version))
	d.Deletions.Records += src.Deletions.Len()
	d.warnings.Add(src.Warnings...)
	for _, schema := range src.Schemas {
		d.addTable(schema)
	}
	for device, err := range src.Devices() {
		if err == nil {
			err = cmp.Or(context.Cause(ctx), d.addDevice(ctx, src, device))
		}
		if err != nil {
			return err
		}
	}
	if d.options.Layout {
		layout, err := readLayout(src)
		d.Layouts = append(d.Layouts, layout)
		if err != nil {
			return err
		}
	}
	return src.Strays(d.warnings.Add)
}

func (d *describer) addTable(schema tsfile.TableSchema) {
	i, found := slices.BinarySearchFunc(d.Tables, schema.Name, func(t Table, name string) int { return cmp.Compare(t.Name, name) })
	if !found {
		d.Tables = slices.Insert(d.Tables, i, Table{Name: schema.Name, Columns: []Column{}})
	}
	table := &d.Tables[i]
	known := map[Column]bool{}
	for _, c := range table.Columns {
		known[c] = true
	}
	for _, c := range schema.Columns {
		column := Column{c.Name, c.Type.String(), c.Category.String()}
		if !known[column] {
			table.Columns = append(table.Columns, column)
		}
	}
}

func (d *describer) addDevice(ctx context.Context, src *source.Source, device *walk.Device) error {
	name := device.ID.String()
	d.warnings.Add(device.ObjectWarnings()...)
	d.warnings.Add(device.OrderWarnings()...)
	before := d.Points + d.Rows
	if err := d.addPages(ctx, device); err != nil {
		return err
	}
	if d.Points+d.Rows == before {
		return nil // all of it is deleted
	}
	if device.Table {
		d.Models = addOnce(d.Models, "table")
	} else {
		d.Models = addOnce(d.Models, "tree")
	}
	if d.isNew(name, "") {
		d.Devices++
		if device.Aligned() {
			d.AlignedDevices++
		}
		if len(d.FirstDevices) < devicesNamed {
			d.FirstDevices = append(d.FirstDevices, name)
		}
	}
	for _, s := range device.LiveColumns() {
		if d.isNew(name, s.Name) {
			d.Series++
		}
		if d.options.Series {
			one := Series{File: src.Path, Device: name, Measurement: s.Name, Type: s.Type.String(), Chunks: len(s.Chunks)}
			one.Add(tsfile.ExtentOf(s.Role, s.Stats))
			d.SeriesList = append(d.SeriesList, one)
		}
	}
	return nil
}
