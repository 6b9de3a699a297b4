// Package cat streams the points of TsFiles as text.
package cat

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"regexp"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Options say which points to print, and how.
type Options struct {
	Dataset dataset.Options
	Format  Format
	// Devices and Measurements are patterns, of which one must match. With none, everything does.
	Devices, Measurements []string
	Times                 timerange.Range
	// Nulls prints the null cells of aligned rows too.
	Nulls bool
	// Pool is for recovering unflushed files.
	Pool *pipeline.Pool
}

type printer struct {
	Options
	out                   *bufio.Writer
	devices, measurements *regexp.Regexp
	walker                walk.Walker
	line                  []byte
	matched               bool
	writeErr              error
	warnings              fault.Tally
}

// Run prints file by file, device by device and series by series, each series in time order. It
// reports a file that it cannot read and goes on. The error is what stopped it: ctx, out or a recovery.
func Run(ctx context.Context, out io.Writer, paths []string, o Options) (fault.Findings, error) {
	p := &printer{
		Options: o, out: bufio.NewWriterSize(out, 64<<10), warnings: fault.Tally{Keep: 1},
		devices: compile(o.Devices, "(?:`[^`]*`|\\\\.|[^.])*"), measurements: compile(o.Measurements, ".*"),
	}
	data := o.Dataset.List(paths)
	defer data.Close()
	if err := data.Recover(ctx, dataset.RecoverOptions{Pool: o.Pool}); err != nil {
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
	if !p.matched && len(problems) == 0 && len(o.Devices)+len(o.Measurements) > 0 {
		p.warnings.Add(fault.New(fault.NoInput, "", "no series matches --device and --measurement").Advise("`tsload inspect --series` lists the names"))
	}
	return fault.Findings{Problems: problems, Warnings: append(data.Warnings, p.warnings.Faults()...)}, p.out.Flush()
}

// compile turns patterns into one expression, in which ** is anything and * is star.
func compile(patterns []string, star string) *regexp.Regexp {
	if len(patterns) == 0 {
		return regexp.MustCompile("")
	}
	wildcards := strings.NewReplacer(`\*\*`, ".*", `\*`, star)
	var choices []string
	for _, pattern := range patterns {
		choices = append(choices, wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD"))))
	}
	return regexp.MustCompile(`(?s)^(?:` + strings.Join(choices, "|") + `)$`)
}

func (p *printer) file(ctx context.Context, in source.Input) error {
	src, err := source.Read(ctx, in)
	if err != nil {
		return err
	}
	defer src.Close()
	p.warnings.Add(src.Warnings...)
	for _, id := range src.DeviceIDs() {
		if !p.devices.MatchString(id.String()) {
			continue
		}
		d, err := src.Device(id)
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
		if !p.measurements.MatchString(s.Name) {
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
