package view

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/pipeline"
	"tsload/internal/sink"
	"tsload/internal/source"
	"tsload/internal/spill"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Reader turns one scope into chunks, in which no series has a time twice.
//
// It makes one pass over the devices for each window of time, so that a sink need hold only a few
// partitions at once. A pass takes the chunks that start in its window, and cuts them whole even where
// they reach into later windows, so that they are read only once.
type Reader struct {
	// Version and Metadata are for the files that the chunks go to.
	Version  tsfile.Version
	Metadata tsfile.Metadata
	// Figures and Warnings grow with each step.
	Figures  Figures
	Warnings fault.Tally

	ReadOptions
	view  *View
	scope *Scope
	// part is all times without a Part.
	part    timerange.Range
	files   []*File
	sources []*source.Source // of the files
	// separate says that the files came from more than one argument.
	separate bool
	devices  []deviceInFile
	// converted has, by file, the ids of those files that are of another version.
	converted map[int32][]tsfile.DeviceID
	// held is the memory that the open files take.
	held int64
	// disk is nil unless the files are temporary ones; see premerge.
	disk *spill.Disk

	// windows has the one of the pass in hand first.
	windows []timerange.Range
	pass    *pass
}

// ReadOptions say how a scope is read.
type ReadOptions struct {
	// WindowSize is about how many bytes one pass takes. With 0 there is one pass.
	WindowSize int64
	// OnlyCount is for a sink that wants only the statistics of chunks. Those that the index can vouch
	// for then come unread, with no bytes, and in no order.
	OnlyCount bool
	// Within, if not nil, narrows a count to those times.
	Within *timerange.Range
	// Part, if not nil, narrows what is read to those whole partitions. Their chunks are, byte for byte, those that
	// reading all of the scope gives them.
	Part *timerange.Range
	// Selection, if not nil, narrows what is read. The figures then take some of the rest for deleted.
	Selection Selection
	// Progress is told of the bytes dealt with. It may be nil.
	Progress func(bytes int64)
}

// A Selection returns the times that are wanted of a series, or under the name "" of an aligned device's rows.
type Selection func(space Space, device tsfile.DeviceID, measurement string) timerange.Set

// A pass is the state of the walk for one window.
type pass struct {
	planner *planner
	next    func() (*job, error, bool)
	stop    func()
	// waiting is a job that was planned and not yet begun.
	waiting *job
	ended   bool
	order   orderCheck
}

// Open opens the files of a scope. An error of this or of the Reader is a *FileError if one file is to blame.
func (v *View) Open(ctx context.Context, scope *Scope, o ReadOptions) (*Reader, error) {
	r := v.newReader(scope, scope.Files(), o)
	var err error
	groups := groupsOf(r.files, v.limits.open)
	if groups != nil {
		err = r.premerge(ctx, groups)
	}
	if err == nil {
		err = r.open(ctx)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (v *View) newReader(scope *Scope, files []*File, o ReadOptions) *Reader {
	r := &Reader{Version: tsfile.V3, Warnings: fault.Tally{Keep: 1}, ReadOptions: o, view: v, scope: scope, files: files}
	r.windows = scope.windows(cmp.Or(o.WindowSize, math.MaxInt64))
	r.part = *cmp.Or(o.Part, &timerange.All)
	if o.Within != nil {
		narrowed := *scope
		narrowed.Times = scope.Times.Intersect(*o.Within)
		r.scope = &narrowed
		r.windows = []timerange.Range{narrowed.Times}
	}
	return r
}

func (r *Reader) open(ctx context.Context) error {
	for _, f := range r.files {
		r.held += f.memory
	}
	if len(r.files) > 1 && !memory.Allows(r.held) {
		return memory.Refusal(r.held, "", "reading %s takes %d files that list very many devices", r.scope.Times.Describe(), len(r.files))
	}
	for _, f := range r.files {
		in := f.Input
		in.IndexOnly = false
		src, err := r.view.Cache.Get(ctx, in)
		if err == nil {
			r.sources = append(r.sources, src)
		}
		if err != nil || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), r.ofFile(f, err))
		}
		r.Version = max(r.Version, src.Version)
		r.separate = r.separate || f.Argument != r.files[0].Argument
	}
	r.listDevices()
	r.joinMetadata()
	return nil
}

// Close releases the files.
func (r *Reader) Close() {
	if r.pass != nil {
		r.pass.stop()
	}
	for _, src := range r.sources {
		r.view.Cache.Put(src)
	}
	if r.disk != nil {
		for _, f := range r.files {
			r.view.Cache.Forget(f.Input)
		}
		r.disk.Close()
	}
	r.pass = nil
	r.sources = nil
}

// joinMetadata takes the schema of each table that has devices, and of each property the last value.
func (r *Reader) joinMetadata() {
	for i, d := range r.devices {
		firstOfTable := r.scope.Space.Table && (i == 0 || r.idOf(r.devices[i-1]).Table() != r.idOf(d).Table())
		if !firstOfTable {
			continue
		}
		schema := r.view.catalog.Table(r.scope.Space.Database, r.idOf(d).Table())
		if schema != nil {
			r.Metadata.Schemas = append(r.Metadata.Schemas, *schema)
		}
	}
	positions := map[string]int{}
	for _, src := range r.sources {
		for _, p := range src.Properties {
			if i, ok := positions[p.Key]; ok {
				r.Metadata.Properties[i] = p
				continue
			}
			positions[p.Key] = len(r.Metadata.Properties)
			r.Metadata.Properties = append(r.Metadata.Properties, p)
		}
	}
}

// Unfinished returns the times at which chunks may still come. It is empty at the end.
func (r *Reader) Unfinished() timerange.Range {
	if len(r.windows) == 0 {
		return timerange.None
	}
	return timerange.Of(r.windows[0].Start, r.scope.Times.End)
}

// ReadAll gives the sink all that is left, and then checks that no file has changed.
func (r *Reader) ReadAll(ctx context.Context, out sink.Sink) error {
	for !r.Unfinished().IsEmpty() {
		if err := r.Step(ctx, out, math.MaxInt64); err != nil {
			return err
		}
	}
	return r.CheckUnchanged()
}

// Step gives the sink about size bytes more at most. It never ends between a time chunk and its columns.
func (r *Reader) Step(ctx context.Context, out sink.Sink, size int64) (err error) {
	if r.pass == nil {
		r.pass = &pass{planner: &planner{Reader: r, window: r.windows[0]}}
		r.pass.next, r.pass.stop = iter.Pull2(r.pass.planner.jobs)
	}
	p := r.pass
	if p.waiting != nil && p.waiting.isOversized() {
		err = r.stepOversized(ctx, out)
	} else {
		err = pipeline.Run(ctx, r.view.Pool, r.jobsUpTo(size), r.work, func(done []*result) error { return r.commit(done, out) })
	}
	if err != nil || !p.ended {
		return err
	}
	r.Figures.Deleted += p.planner.deleted
	p.stop()
	r.pass = nil
	r.windows = r.windows[1:]
	return nil
}

// jobsUpTo goes by estimates, so that where a step ends does not depend on the workers.
func (r *Reader) jobsUpTo(size int64) iter.Seq2[*job, error] {
	p := r.pass
	return func(yield func(*job, error) bool) {
		for weight := int64(0); ; {
			if p.waiting == nil {
				planned, err, more := p.next()
				if err != nil {
					yield(nil, r.blame(err))
					return
				}
				p.waiting = planned
				p.ended = !more
			}
			j := p.waiting
			if j == nil || j.isOversized() {
				return
			}
			if weight >= size && !j.continues() {
				return
			}
			p.waiting = nil
			weight += j.weight()
			if !yield(j, nil) {
				return
			}
		}
	}
}

// stepOversized merges one slice of an overlap whose result would be too large to hold at once.
func (r *Reader) stepOversized(ctx context.Context, out sink.Sink) (err error) {
	o := r.pass.waiting.overlap
	var done *result
	r.view.oversizedLock.Lock()
	r.view.Pool.Do(func() {
		m := r.newMerger(o)
		defer m.release()
		done, err = m.nextSlice(ctx)
	})
	r.view.oversizedLock.Unlock()
	if err != nil {
		return cmp.Or(context.Cause(ctx), r.blame(err))
	}
	if o.times.IsEmpty() {
		r.pass.waiting = nil
	}
	return r.commit([]*result{done}, out)
}

func (r *Reader) commit(results []*result, out sink.Sink) error {
	for _, done := range results {
		for i := range done.Chunks {
			chunk := &done.Chunks[i]
			// An overlap that reaches into the part is merged whole.
			if !r.part.Overlaps(chunk.Partition) {
				continue
			}
			if !r.OnlyCount {
				if err := r.pass.order.check(chunk); err != nil {
					return err
				}
			}
			if err := out.Add(chunk); err != nil {
				return err
			}
			r.Figures.Kept += tsfile.ExtentOf(chunk.Role, chunk.Stats).Points
		}
		done.figures.Deleted += done.PointsDeleted
		// The pages of temporary files have been counted once.
		if r.disk == nil {
			done.figures.Work.Add(done.Work)
		}
		r.Figures.Add(done.figures)
		r.Warnings.Add(done.Warnings...)
		if r.Progress != nil {
			r.Progress(done.SourceBytes)
		}
		done.Release()
	}
	return nil
}

// blame finds the file that an error of reading is about.
func (r *Reader) blame(err error) error {
	path := fault.Of(err).File
	i := slices.IndexFunc(r.files, func(f *File) bool { return f.Input.Path == path })
	if i < 0 {
		return err
	}
	return r.ofFile(r.files[i], r.sources[i].CheckUnchanged(err))
}

// ofFile blames no temporary file, since its caller cannot go on without that one.
func (r *Reader) ofFile(f *File, err error) error {
	if r.disk != nil {
		return err
	}
	return &FileError{f, err}
}

// CheckUnchanged fails if a file has changed since it was opened, and so what was read means nothing.
func (r *Reader) CheckUnchanged() error {
	for i, src := range r.sources {
		if err := src.CheckUnchanged(nil); err != nil {
			return &FileError{r.files[i], err}
		}
	}
	return nil
}
