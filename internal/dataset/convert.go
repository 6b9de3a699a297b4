package dataset

import (
	"context"

	"tsload/internal/backfill"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
)

// ConvertOptions are what a command adds to the user's Options.
type ConvertOptions struct {
	// Precision is the unit that the files' times are to have.
	Precision partition.Precision
	// Partitions, if known, are those that the files will be cut into, in that unit.
	Partitions partition.Scheme
	// Server, if not nil, gives series the types that it has for them.
	Server backfill.Server
	Pool   *pipeline.Pool
	// Begin is told how many bytes there are to read, and Progress of each stretch done. Both may be nil.
	Begin, Progress func(bytes int64)
}

// Convert puts a temporary TsFile in the place of each file of CSV or Parquet. One that is bad stays, and fails when it
// is opened. Its bad cells are among the dataset's problems.
//
// It comes once, before Reshape. The caller must Close the dataset.
func (d *Dataset) Convert(ctx context.Context, o ConvertOptions) error {
	var files []*File
	var inputs []backfill.Input
	for _, f := range d.Files {
		if f.IsOfRows() {
			files, inputs = append(files, f), append(inputs, *f.rows)
		}
	}
	if len(files) == 0 {
		return nil
	}
	result, err := backfill.Convert(ctx, inputs, backfill.Options{
		Flags: d.options.Rows, Precision: o.Precision, Partitions: o.Partitions, Server: o.Server,
		Pool: o.Pool, Begin: o.Begin, Progress: o.Progress,
	})
	if err != nil {
		return err
	}
	d.releases = append(d.releases, result.Close)
	// A thousand files from one writer would each have the same warnings.
	warnings := fault.Tally{Keep: 20}
	for i, f := range files {
		d.takeConverted(f, result.Outputs[i])
		warnings.Add(result.Outputs[i].Warnings...)
	}
	d.Warnings = append(d.Warnings, warnings.Faults()...)
	return nil
}

func (d *Dataset) takeConverted(f *File, out backfill.Output) {
	last := len(out.Problems) - 1
	if last >= 0 {
		d.Problems = append(d.Problems, out.Problems[:last]...)
		f.Frozen = source.FrozenFailure(out.Problems[last])
		return
	}
	d.readings = append(d.readings, out.Reading)
	f.Frozen = source.FrozenConversion(out.Data, out.Content, out.Stamp)
	f.Size, f.Conversion = out.Content.Size, out.Conversion
}
