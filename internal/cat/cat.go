// Package cat streams the points of TsFiles as text.
package cat

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Options say which points to print, and how.
type Options struct {
	Format Format
	shape.Selection
	// Nulls prints the null cells of aligned rows too.
	Nulls bool
	// Precision is the unit of the times of CSV and Parquet.
	Precision partition.Precision
	// Pool is for converting those, and for recovering unflushed files.
	Pool *pipeline.Pool
}

type printer struct {
	Options
	out      *bufio.Writer
	walker   walk.Walker
	line     []byte
	matched  bool
	writeErr error
	warnings fault.Tally
}

// Run prints file by file, device by device and series by series, each series in time order. It
// reports a file that it cannot read and goes on, and closes the dataset. The error is what stopped it.
func Run(ctx context.Context, out io.Writer, data *dataset.Dataset, o Options) (fault.Findings, error) {
	p := &printer{Options: o, out: bufio.NewWriterSize(out, 64<<10), warnings: fault.Tally{Keep: 1}}
	defer data.Close()
	if err := data.Recover(ctx, dataset.RecoverOptions{Pool: o.Pool}); err != nil {
		return fault.Findings{}, err
	}
	if err := data.Convert(ctx, dataset.ConvertOptions{Precision: o.Precision, Pool: o.Pool}); err != nil {
		return fault.Findings{}, err
	}
	problems := data.Problems
	if len(data.Files) > 0 {
		_, p.writeErr = p.out.WriteString(o.Format.header())
	}
	for _, f := range data.Files {
		err := p.file(ctx, f.Input)
		if p.writeErr != nil || ctx.Err() != nil {
			return fault.Findings{Problems: problems}, cmp.Or(p.writeErr, context.Cause(ctx))
		}
		if err != nil {
			problems = append(problems, fault.Of(err))
		}
	}
	if !p.matched && len(problems) == 0 && o.SelectsNames() {
		p.warnings.Add(fault.New(fault.NoInput, "", "no series matches --device and --measurement").Advise("`tsload inspect --series` lists the names"))
	}
	return fault.Findings{Problems: problems, Warnings: append(data.Warnings, p.warnings.Faults()...)}, p.out.Flush()
}

func (p *printer) file(ctx context.Context, in source.Input) error {
	var wants func(tsfile.DeviceID) bool
	if p.SelectsNames() {
		wants = p.HasDevice
	}
	src, err := source.ReadDevices(ctx, in, wants)
	if err != nil {
		return err
	}
	defer src.Close()
	p.warnings.Add(src.Warnings...)
	for i := range src.DeviceCount() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !p.HasDevice(src.DeviceIDAt(i)) {
			continue
		}
		d, err := src.DeviceAt(i)
		if err == nil {
			err = p.device(ctx, d)
		}
		if err != nil {
			return src.CheckUnchanged(err)
		}
	}
	return src.CheckUnchanged(nil)
}

func (p *printer) device(ctx context.Context, d *walk.Device) error {
	p.warnings.Add(d.ObjectWarnings()...)
	p.warnings.Add(d.OrderWarnings()...)
	columns := d.Columns()
	if p.Nulls && len(columns) == 0 {
		columns = d.Series // so that its rows show at all
	}
	for i := range columns {
		s := &columns[i]
		if !p.HasMeasurement(s.Name) {
			continue
		}
		p.matched = true
		prefix := p.Format.appendSeries(nil, d.Device, s)
		for point, err := range p.walker.Points(d, s, walk.Selection{Times: p.Times, Nulls: p.Nulls}) {
			if err != nil {
				return err
			}
			point.Null = point.Null || s.Type == tsfile.Vector
			p.line = p.Format.appendPoint(append(p.line[:0], prefix...), s.Type, &point)
			if len(p.line) > p.out.Available() && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			_, p.writeErr = p.out.Write(p.line)
			if p.writeErr != nil {
				return p.writeErr
			}
		}
	}
	return nil
}
