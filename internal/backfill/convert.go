package backfill

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/spill"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// convert reads the file a second time, and makes its output.
func (f *file) convert(ctx context.Context) error {
	d, err := f.newDirectory()
	if err != nil {
		return err
	}
	if err := d.askServer(ctx); err != nil {
		return err
	}
	if err := d.review(); err != nil {
		return err
	}
	read, stored, err := d.sortRows(ctx)
	if err != nil {
		return err
	}
	if err := f.checkUnchanged(); err != nil {
		return err
	}
	if err := f.identify(stored, d.seriesChecksum()); err != nil {
		return err
	}
	written, err := d.writeTsFile(ctx, read.runs)
	if err != nil {
		return err
	}
	if written.tally != read.tally {
		return errSorting()
	}
	f.output.Data = io.NewSectionReader(written.data, 0, written.data.Size())
	f.output.Reading = d.describe(read.rows, written)
	d.warnOfResult(written)
	d.warnOfTimes(read.times)
	f.evidence, f.layout = nil, nil
	return nil
}

// review looks at what was decided without the user.
func (d *directory) review() error {
	for position, s := range d.seriesByColumn() {
		if s.typeFrom != FromValues {
			continue
		}
		if err := d.reviewInferred(position); err != nil {
			return err
		}
	}
	for position, c := range d.layout.columns {
		if c.role != SkippedRole {
			continue
		}
		if err := d.reviewSkipped(position); err != nil {
			return err
		}
	}
	return nil
}

var errEnoughBad = errors.New("enough bad cells")

// sortRows fails if any cell is bad, and leaves the first of those in the file's problems.
func (d *directory) sortRows(ctx context.Context) (all *parsed, stored checksum.Sum, err error) {
	all = &parsed{times: timerange.None}
	everything := pass{wants: func(*column) bool { return true }, sum: &stored}
	err = readParts(ctx, d.file, everything, d.parsePart, func(p *parsed) error {
		all.rows += p.rows
		all.times = all.times.Union(p.times)
		all.runs = append(all.runs, p.runs...)
		all.join(p.tally)
		all.bad, all.lacksZone = append(all.bad, p.bad...), p.lacksZone
		if all.hasEnoughBad() {
			return errEnoughBad
		}
		return nil
	})
	if err == nil && len(all.bad) == 0 {
		return all, stored, nil
	}
	for _, run := range all.runs {
		run.Discard()
	}
	d.output.Problems = all.bad[:min(len(all.bad), maxBadCells)]
	if err != nil && !errors.Is(err, errEnoughBad) {
		return nil, "", err
	}
	cells := fmt.Sprintf("%d bad cells", len(all.bad))
	switch {
	case all.lacksZone:
		cells = "times with no offset"
	case len(all.bad) == 1:
		cells = "a bad cell"
	case err != nil:
		cells = fmt.Sprintf("%d bad cells or more", maxBadCells)
	}
	return nil, "", fault.New(fault.BadRows, d.Path, "the file has %s, so nothing of it is used", cells)
}

// seriesChecksum covers the names, types and alignment of all that has values.
func (d *directory) seriesChecksum() checksum.Sum {
	var hash checksum.Hash
	var text []byte
	var filled []int
	for _, each := range d.devices {
		text = fmt.Appendf(text[:0], "%q %v\n", each.id.String(), each.aligned)
		filled = each.filledSeries(filled[:0])
		for _, i := range filled {
			text = append(appendSized(text, []byte(each.series[i].name)), byte(each.series[i].dataType))
		}
		if len(filled) > 0 || each.isTable {
			hash.Add(text)
		}
	}
	return hash.Sum()
}

// written is a temporary TsFile.
type written struct {
	data *spill.Rope
	tally
	overwritten, conflicting int64
}

func (d *directory) writeTsFile(ctx context.Context, runs []spill.Extent) (*written, error) {
	c := d.conversion
	runs, err := c.reduceRuns(ctx, runs)
	if err != nil {
		return nil, err
	}
	m, err := newMerger(runs, c.limits.readAhead)
	if err != nil {
		return nil, err
	}
	w := &written{data: &spill.Rope{In: c.outputs}}
	out := bufio.NewWriterSize(w.data, writeSize)
	file := tsfile.NewWriter(out, tsfile.V4)
	err = pipeline.Run(ctx, c.Pool, batchesOf(m, c.limits), d.encodeBatch, func(b *batch) error {
		defer batches.Put(b)
		w.join(b.tally)
		w.overwritten += b.overwritten
		w.conflicting += b.conflicting
		for i := range b.chunks.Chunks {
			chunk := &b.chunks.Chunks[i]
			if err := file.WriteChunk(chunk.Device, &chunk.EncodedChunk); err != nil {
				return err
			}
		}
		if int64(file.LogSize()) < c.Pool.Memory()/32 {
			return nil
		}
		return file.SpillLog(c.runs.Save)
	})
	if err != nil {
		return nil, err
	}
	if err := file.Seal(tsfile.Metadata{Schemas: d.schemas()}); err != nil {
		return nil, err
	}
	return w, out.Flush()
}

func (d *directory) warnOfResult(w *written) {
	if w.values == 0 && len(d.schemas()) == 0 {
		d.warn(nil, "the file has no values").Code = fault.NoInput
	}
	if w.conflicting > 0 && !d.layout.isOwn() {
		warning := d.warn(nil, "rows repeat a device and a time with other values, and the last wins, which drops %d of them", w.conflicting)
		warning.Advise("if such rows are of different devices, name the columns that tell them apart in --tags or --into").Code = fault.Overwritten
	}
}

// otherTimes are integers that people take for times, each with the range that it has in this century.
var otherTimes = []struct {
	timerange.Range
	looksLike, format string
}{
	{timerange.Of(946_684_800, 4_102_444_800), "seconds since 1970", "s"},
	{timerange.Of(20000101, 20991231), "days written as yyyymmdd", "%Y%m%d"},
	{timerange.Of(20000101_000000, 20991231_235959), "dates and times without their separators", "%Y%m%d%H%M%S"},
}

// warnOfTimes is for integers that as timestamps are far from any likely day.
func (d *directory) warnOfTimes(times timerange.Range) {
	if times.IsEmpty() || d.rules.TimeFormat != "" || d.layout.isOwn() {
		return
	}
	precision := d.rules.precision
	for _, other := range otherTimes {
		if other.Covers(times) {
			warning := d.warn(&d.layout.columns[d.layout.time], "the times look like %s, but are taken for %s, so %d is %s",
				other.looksLike, precision, times.End, precision.Time(times.End).Format(time.DateOnly))
			warning.Advise("if that is wrong, give --time-format %s", fault.ShellWord(other.format)).Code = fault.Precision
		}
	}
}
