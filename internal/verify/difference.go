package verify

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
)

// A differ compares the two sides of a comparison point by point, and finds the first difference of each series.
type differ struct {
	*comparison
	pool  *pipeline.Pool
	merge *plainmerge.Merge
	// files are the sources and then the outputs, and inputs the same as the merge has them.
	files       []*file
	inputs      []*plainmerge.File
	isOutput    map[*plainmerge.File]bool
	differences fault.Tally
}

func (v *verifier) newDiffer(ctx context.Context, c *comparison) *differ {
	d := &differ{comparison: c, pool: v.Pool, isOutput: map[*plainmerge.File]bool{}, differences: fault.Tally{Keep: faultsKept}}
	sources := c.sources
	if c.withOutsiders != nil {
		sources = c.withOutsiders
	}
	d.files = slices.Concat(sources, c.outputs)
	for i, f := range d.files {
		input := &plainmerge.File{Input: f.input(), TableDatabase: f.tableDatabase}
		if f.rank != nil {
			input.Rank = *f.rank
		}
		d.inputs = append(d.inputs, input)
		d.isOutput[input] = i >= len(sources)
	}
	d.merge = plainmerge.New(ctx, d.inputs, v.cache)
	d.merge.TimesOf = c.timesOf
	return d
}

// problems returns the files that could not be read, unless their own check has said so, and the differences.
func (d *differ) problems() (problems fault.List) {
	for i, f := range d.files {
		failure := d.inputs[i].Failure()
		if failure != nil && len(f.Problems) == 0 {
			problems = append(problems, failure)
		}
	}
	return append(problems, d.differences.Faults()...)
}

// A deviceJob is the comparison of one device, with the memory that its two cursors may take.
type deviceJob struct {
	*plainmerge.Device
	memory int64
}

func (j deviceJob) Cost() int64 { return j.memory }

// compareTimes tells progress the size of the files that it is done with.
func (d *differ) compareTimes(ctx context.Context, times timerange.Range, progress func(bytes int64)) {
	memory := d.pool.Memory() / 8 / int64(d.pool.Workers())
	for window := range d.merge.Windows(ctx, times) {
		jobs := func(yield func(deviceJob, error) bool) {
			for _, device := range window.Devices {
				if !yield(deviceJob{device, memory}, nil) {
					return
				}
			}
		}
		compare := func(j deviceJob) (fault.List, error) { return d.compareDevice(ctx, j), nil }
		err := pipeline.Run(ctx, d.pool, jobs, compare, func(found fault.List) error {
			d.differences.Add(found...)
			progress(window.Size / int64(len(window.Devices)))
			return nil
		})
		if err != nil {
			d.differences.Add(fault.Of(err))
			return
		}
	}
}

var readers = sync.Pool{New: func() any { return new(plainmerge.Reader) }}

func (d *differ) compareDevice(ctx context.Context, device deviceJob) (found fault.List) {
	reader := readers.Get().(*plainmerge.Reader)
	defer readers.Put(reader)
	reader.Memory = device.memory / 2

	parts := device.Parts()
	var sources, outputs []plainmerge.Part
	for _, part := range parts {
		if d.isOutput[part.Owner] {
			outputs = append(outputs, part)
		} else {
			sources = append(sources, part)
		}
	}
	if d.merged && device.Table {
		found = compareTags(sources, outputs)
	}
	for _, measurement := range plainmerge.Measurements(parts) {
		want := reader.Open(ctx, sources, measurement, device.Times)
		got := reader.Open(ctx, outputs, measurement, device.Times)
		difference := d.firstDifference(want, got)
		if difference != nil {
			found = append(found, difference)
		}
	}
	return found
}

// compareTags checks that the segments of a device's id mean in each output what they mean in the
// sources. A merge may add tags at the end.
func compareTags(sources, outputs []plainmerge.Part) fault.List {
	if len(sources) == 0 {
		return nil
	}
	src := sources[len(sources)-1]
	want := src.Tags()
	for _, output := range outputs {
		got := output.Tags()
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
			return fault.List{fault.New(fault.Different, output.File.Path, "the table's tags are %q, but for %s they are %q", got, src.File.Path, want).
				In(output.ID.String()).Advise(splitAgain)}
		}
	}
	return nil
}

// firstDifference returns nil if the outputs' series is the sources'.
func (d *differ) firstDifference(sources, outputs *plainmerge.Cursor) *fault.Error {
	nextWanted := sources.Next
	if d.merged {
		nextWanted = sources.NextWinner
	}
	var previous plainmerge.Point
	for {
		want, wanted := nextWanted()
		got, present := outputs.Next()
		repeated := present && previous.From != nil && got.Time == previous.Time
		switch {
		case !wanted && !present:
			return nil
		case repeated && d.merged:
			return differsAt(got, "the outputs have a second point, though a merge keeps one for each time")
		case !present || wanted && want.Time < got.Time:
			return differsAt(want, "the source has %s, but the outputs have nothing", describe(want))
		case !wanted || got.Time < want.Time:
			return differsAt(got, "the output has %s, but the source has nothing", describe(got))
		case want.Type != got.Type || want.From.Role != got.From.Role:
			return differsAt(got, "the output has the %s, but %s has the %s", describeFully(got), d.nameSource(want), describeFully(want))
		case !want.Equal(got.Value):
			return differsAt(got, "the output has %s, but %s has %s", describe(got), d.nameSource(want), describe(want))
		}
		previous = got
	}
}

func (d *differ) nameSource(p plainmerge.Point) string {
	if d.merged {
		return "the source that wins, " + p.From.Part.File.Path + ","
	}
	return "the source"
}

func describe(p plainmerge.Point) string { return p.Type.Describe(p.Value) }

func describeFully(p plainmerge.Point) string {
	return fmt.Sprintf("%v %v %s", p.From.Role, p.Type, describe(p))
}

// differsAt blames the chunk that holds a point.
func differsAt(p plainmerge.Point, format string, args ...any) *fault.Error {
	part := p.From.Part
	e := fault.New(fault.Different, part.File.Path, "at time %d %s", p.Time, fmt.Sprintf(format, args...)).In(part.NameOf(p.From.Series)).Advise(splitAgain)
	for _, chunk := range p.From.Chunks {
		if chunk.Stats.Times().Contains(p.Time) {
			return e.At(chunk.Offset)
		}
	}
	return e
}
