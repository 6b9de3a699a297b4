package verify

import (
	"cmp"
	"context"
	"sync"
	"unique"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A file is one to be checked, or a source to compare with.
type file struct {
	// Input is the dataset's. Only that of a source may be changed.
	*source.Input
	// listed is nil unless the file is an output in a split folder that is checked as a whole.
	listed *dataset.File
	// settings, if not nil, have a partition that must hold all of the file.
	settings *partition.Settings
	// within, if not nil, has the only times at which a source's pages are read.
	within *timerange.Range
	// tableDatabase is set only in a merge, which keeps the tables of two databases apart.
	tableDatabase string
	// rank is set only for the sources of a merge, which gives a series of a data directory its last type.
	rank       *source.Rank
	strictness strictness
	// needsDigests says that a comparison goes by them.
	needsDigests bool

	// The rest is what reading it has shown.
	checked bool
	version tsfile.Version
	fault.Findings
	extent   tsfile.Extent
	metadata unique.Handle[checksum.Sum]
	digests  []uint64
}

// input returns the file as it is read.
func (f *file) input() source.Input {
	in := *f.Input
	if f.listed != nil {
		in.IsOutput = true
		in.Reshaping = source.Reshaping{} // the manifest describes all of it
	}
	return in
}

func sizeOf(files []*file) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

func (f *file) problem(err error) { f.Problems = append(f.Problems, fault.Of(err)) }

// identify returns the content of a source, and takes the stamp that it must keep.
func (f *file) identify(ctx context.Context) (content source.Content) {
	var err error
	f.Stamp, err = f.CurrentStamp()
	if err == nil {
		content, err = source.ContentOf(ctx, f.input())
	}
	if err != nil {
		f.problem(err)
	}
	return content
}

// check reads the file, and takes its digests in the windows that begin at starts.
func (v *verifier) check(ctx context.Context, f *file, starts []int64) {
	var reported int64
	defer func() { v.Progress(f.Size - reported) }()
	src, err := source.Open(f.input())
	if err != nil {
		f.problem(err)
		return
	}
	defer src.Close()

	var hashing sync.WaitGroup
	var content source.Content
	var hashErr error
	if f.listed != nil {
		hashing.Go(func() { v.Pool.Do(func() { content, hashErr = src.Content(ctx) }) })
	}
	s := &scan{strictness: f.strictness, quick: v.Quick, within: f.within}
	if f.needsDigests {
		s.digests = newFileDigests(starts)
	}
	var found fault.Findings
	err = src.Parse(ctx)
	if err == nil {
		s.source = src.File
		f.version = src.Version
		f.metadata = unique.Make(src.Checksum())
		found, err = s.run(ctx, v.Pool, func(n int64) {
			reported += n
			v.Progress(n)
		})
	}
	hashing.Wait()
	if ctx.Err() != nil {
		return
	}

	if f.listed != nil && hashErr == nil {
		if err := f.listed.CheckListed(ctx, content); err != nil {
			f.problem(err)
		}
	}
	f.Add(found)
	f.checked = true
	f.extent = s.extent
	if f.needsDigests {
		f.digests = s.digests.totals
	}
	if err := src.CheckUnchanged(cmp.Or(hashErr, err)); err != nil {
		f.problem(err)
		return
	}
	f.checkExtent()
}

func (f *file) checkExtent() {
	e := f.extent
	if f.listed != nil && len(f.Problems) == 0 && e != f.listed.Output.Extent {
		f.problem(fault.New(fault.Manifest, f.Path, "the file holds %+v, but the manifest says %+v", e, f.listed.Output.Extent).Advise(splitAgain))
	}
	if f.settings == nil {
		return
	}
	scheme, err := f.settings.Scheme()
	if err != nil {
		f.problem(fault.New(fault.BadUsage, f.Path, "%v", err))
		return
	}
	first, last := scheme.ID(e.MinTime), scheme.ID(e.MaxTime)
	if first.Cmp(last) != 0 {
		f.problem(fault.New(fault.Partition, f.Path, "the times %d to %d span the partitions %v to %v at %v", e.MinTime, e.MaxTime, first, last, f.settings).
			Advise("cut it with `tsload split`"))
	}
}
