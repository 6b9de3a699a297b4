package backfill

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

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
	d.chooseExamples()
	if err := d.review(); err != nil {
		return err
	}
	read, stored, err := d.sortRows(ctx)
	if err != nil {
		return err
	}
	d.targets = nil // with many devices, most of the memory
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
	if err := file.Seal(ctx, tsfile.Metadata{Schemas: d.schemas()}); err != nil {
		return nil, err
	}
	return w, out.Flush()
}
