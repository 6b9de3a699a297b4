package export

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"tsload/internal/export/parquet"
	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/publish"
	"tsload/internal/rows"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// A writer fills the folders of one space, one folder after another, so that only one file is open.
//
//	devices ─► stretches ─► jobs ─► a worker reads batches, and encodes them as a block ─► the folder's file
type writer struct {
	*exporter
	reader *view.Reader
	// open is the output that is being written, or nil.
	open *output
}

// A job is some stretches of one folder, which mostly make one block.
type job struct {
	folder *folder
	// pieces are those that have rows left.
	pieces     []piece
	size, rows int64
	// block is the next to be written.
	block *block
}

type piece struct {
	device *device
	*view.Stretch
}

// Cost estimates the memory that the job takes.
func (j *job) Cost() int64 { return j.size }

// A block is rows as a file has them.
type block struct {
	bytes []byte
	// rowGroup is only for Parquet.
	rowGroup parquet.RowGroup
	devices  []*device
	extent   tsfile.Extent

	figures     view.Figures
	warnings    fault.List
	sourceBytes int64
	// unfit is as in a folder. A block that has any has no bytes.
	unfit map[int]*fault.Error
}

// These are in bytes for each point that a stretch should have. A block ends early only if the estimates were
// wrong, as they are for texts that were stored in a dictionary.
const jobSize, maxBlockSize = 12, 32

// writeFolders writes each folder once, and again if it turns out to have a column that needs a plainer type.
func (w *writer) writeFolders(ctx context.Context, folders []*folder) error {
	if err := w.writeOnce(ctx, folders, w.Progress); err != nil {
		return err
	}
	var again []*folder
	for _, f := range folders {
		if len(f.unfit) == 0 {
			continue
		}
		if err := w.discard(f); err != nil {
			return err
		}
		f.makePlainer()
		again = append(again, f)
	}
	if err := w.writeOnce(ctx, again, func(int64) {}); err != nil {
		return err
	}
	for _, f := range again {
		if len(f.unfit) > 0 {
			return cmp.Or(w.reader.CheckUnchanged(), error(fault.Bug("a column did not fit its type on the second reading")))
		}
	}
	return w.reader.CheckUnchanged()
}

// makePlainer changes the types of the unfit columns.
func (f *folder) makePlainer() {
	for _, position := range slices.Sorted(maps.Keys(f.unfit)) {
		f.columns[position].storedAs = plainerType(f.columns[position].dataType)
		f.adaptations = append(f.adaptations, f.unfit[position])
	}
}

func (w *writer) writeOnce(ctx context.Context, folders []*folder, progress func(int64)) error {
	for _, f := range folders {
		f.names = w.format.columnNames(f)
		f.written = written{warnings: fault.Tally{Keep: 1}, unfit: map[int]*fault.Error{}}
	}
	work := func(j *job) (*job, error) { return j, w.nextBlock(ctx, j) }
	commit := func(j *job) error {
		for {
			progress(j.block.sourceBytes)
			if err := w.addBlock(j.folder, j.block); err != nil || len(j.pieces) == 0 {
				return err
			}
			// The rest waits for its turn, since it could take any amount of memory.
			if err := w.nextBlock(ctx, j); err != nil {
				return err
			}
		}
	}
	if err := pipeline.Run(ctx, w.Pool, w.jobs(folders), work, commit); err != nil {
		w.abandonOutput()
		return err
	}
	return w.finishOutput()
}

// jobs goes by estimates, so that the blocks do not depend on the workers.
func (w *writer) jobs(folders []*folder) iter.Seq2[*job, error] {
	return func(yield func(*job, error) bool) {
		for _, f := range folders {
			wanted := w.format.stretchSize(f)
			j := &job{folder: f}
			for p, err := range w.pieces(f, wanted) {
				if err != nil {
					yield(nil, err)
					return
				}
				overflows := j.size+p.Size() > jobSize*wanted.Points || j.rows+p.Rows > int64(wanted.MaxRows)
				if overflows && len(j.pieces) > 0 {
					if !yield(j, nil) {
						return
					}
					j = &job{folder: f}
				}
				j.pieces = append(j.pieces, p)
				j.size += p.Size()
				j.rows += p.Rows
			}
			if len(j.pieces) > 0 && !yield(j, nil) {
				return
			}
		}
	}
}

func (w *writer) pieces(f *folder, wanted view.StretchSize) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		for _, d := range f.devices {
			wants := func(measurement string) bool { return f.wants(d, measurement) }
			for stretch, err := range w.reader.Stretches(d.place, wants, wanted) {
				if !yield(piece{d, stretch}, err) {
					return
				}
			}
		}
	}
}

var (
	arenas = sync.Pool{New: func() any { return new(rows.Arena) }}
	blocks = sync.Pool{New: func() any { return new(block) }}
)

// nextBlock reads and encodes as much of a job as fits a block.
func (w *writer) nextBlock(ctx context.Context, j *job) error {
	arena := arenas.Get().(*rows.Arena)
	defer arenas.Put(arena)
	wanted := w.format.stretchSize(j.folder)
	arena.Reset(int(jobSize * wanted.Points / 8))
	b := blocks.Get().(*block)
	*b = block{bytes: b.bytes[:0], unfit: map[int]*fault.Error{}}
	j.block = b

	var batches []batch
	for len(j.pieces) > 0 && arena.Size() < maxBlockSize*wanted.Points && b.extent.Rows < int64(wanted.MaxRows) {
		p := j.pieces[0]
		read, err := p.Next(ctx, arena)
		if err != nil {
			return err
		}
		if p.IsDone() {
			j.pieces = j.pieces[1:]
		}
		b.account(p.device, read)
		if len(read.Times) == 0 {
			continue
		}
		next := batch{device: p.device, keys: j.folder.keysOf(p.device), Packed: &read.Packed}
		if err := j.folder.checkTypes(next); err != nil {
			return err
		}
		findUnfit(w.format, j.folder, next, b.unfit)
		batches = append(batches, next)
	}
	if len(batches) == 0 || len(b.unfit) > 0 {
		return nil
	}
	return w.format.encode(j.folder, batches, b)
}

func (b *block) account(d *device, read *view.Batch) {
	b.figures.Add(read.Figures)
	b.warnings = append(b.warnings, read.Warnings...)
	b.sourceBytes += read.SourceBytes
	times := read.Times
	if len(times) > 0 {
		b.devices = append(b.devices, d)
		b.extent.Add(tsfile.Extent{Points: read.Points(), Rows: int64(len(times)), MinTime: times[0], MaxTime: times[len(times)-1]})
	}
}

// addBlock writes a block. A folder that must be written again is only read on, to find all its unfit columns.
func (w *writer) addBlock(f *folder, b *block) error {
	defer blocks.Put(b)
	f.figures.Add(b.figures)
	f.warnings.Add(b.warnings...)
	for position, warning := range b.unfit {
		f.unfit[position] = cmp.Or(f.unfit[position], warning)
	}
	if len(f.unfit) > 0 || b.extent.IsEmpty() {
		return nil
	}
	if w.open == nil || w.open.folder != f || w.open.isFull() {
		if err := w.nextOutput(f); err != nil {
			return err
		}
	}
	return w.open.add(b)
}

func (w *writer) nextOutput(f *folder) (err error) {
	if err := w.finishOutput(); err != nil {
		return err
	}
	w.open, err = w.createOutput(f)
	if err != nil {
		return err
	}
	head, warnings := w.format.head(f)
	if len(f.outputs) == 0 {
		f.warnings.Add(warnings...)
	}
	f.outputs = append(f.outputs, w.open)
	return w.open.write(head)
}

func (w *writer) finishOutput() error {
	o := w.open
	if o == nil {
		return nil
	}
	w.open = nil
	tail, err := w.format.tail(o.folder, o)
	if err == nil {
		err = o.write(tail)
	}
	if err := errors.Join(err, o.close()); err != nil {
		return err
	}
	return w.out.Park(publish.File{Temp: o.temp, Checksum: o.checksum}, o.size)
}

// abandonOutput is for a run that has failed already.
func (w *writer) abandonOutput() {
	if w.open != nil {
		_ = w.open.close()
		w.open = nil
	}
}
