package verify

import (
	"cmp"
	"context"
	"sync"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A file is one to be checked, or a source to compare with.
type file struct {
	source.Input
	folder string
	// listed is the manifest's word on an output.
	listed *manifest.Output
	// settings, if not nil, have a partition that must hold all of the file.
	settings *partition.Settings
	isSource bool
	// compared says that the points are needed for a comparison.
	compared bool
	// salvaged is the listing of a crashed source, whose outputs have the schemas that it lost.
	salvaged *listing

	fault.Findings
	checked  bool
	extent   tsfile.Extent
	version  tsfile.Version
	metadata checksum.Sum
	digests  []uint64
}

func (f *file) problem(err error) { f.Problems = append(f.Problems, fault.Of(err)) }

func (f *file) open(ctx context.Context) (*source.Source, error) {
	src, err := source.Open(f.Input)
	if err != nil {
		return nil, err
	}
	if err = f.parse(ctx, src); err != nil {
		src.Close()
		return nil, err
	}
	return src, nil
}

func (f *file) parse(ctx context.Context, src *source.Source) error {
	if f.salvaged == nil {
		return src.Parse(ctx)
	}
	var schemas []tsfile.TableSchema
	var err error
	if outputs := f.salvaged.outputs; len(outputs) > 0 {
		schemas, err = source.ReadSchemas(ctx, outputs[0].Path)
	}
	if err != nil {
		return err
	}
	src.Input.Salvage = f.salvaged.Salvage.Repeat(schemas)
	return src.Parse(ctx)
}

// check reads the file, and takes its digests in the windows that begin at starts.
func (v *verifier) check(ctx context.Context, f *file, starts []int64) {
	var reported int64
	defer func() { v.Progress(f.Size - reported) }()
	src, err := source.Open(f.Input)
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
	s := &scan{lenient: f.isSource || v.Lenient, quick: v.Quick}
	if f.compared {
		s.digests = newFileDigests(starts)
	}
	var found fault.Findings
	if err = f.parse(ctx, src); err == nil {
		s.source = src.File
		f.version, f.metadata = src.Version, src.Checksum()
		found, err = s.run(ctx, v.Pool, func(n int64) {
			reported += n
			v.Progress(n)
		})
	}
	if hashing.Wait(); ctx.Err() != nil {
		return
	}
	if f.listed != nil && hashErr == nil {
		f.checkContent(content)
	}
	f.Add(found)
	if f.checked, f.extent = true, s.extent; f.compared {
		f.digests = s.digests.totals
	}
	if err = src.CheckUnchanged(cmp.Or(hashErr, err)); err != nil {
		f.problem(err)
		return
	}
	f.checkExtent()
}

func (f *file) checkContent(found source.Content) {
	switch {
	case found.Size != f.listed.Size:
		f.problem(fault.New(fault.Altered, f.Path, "the file has %d bytes, but the manifest says %d", found.Size, f.listed.Size).Advise(splitAgain))
	case found.Checksum != f.listed.Checksum:
		f.problem(fault.New(fault.Altered, f.Path, "the checksum is %s, but the manifest says %s", found.Checksum, f.listed.Checksum).Advise(splitAgain))
	}
}

func (f *file) checkExtent() {
	e := f.extent
	if f.listed != nil && len(f.Problems) == 0 && e != f.listed.Extent {
		f.problem(fault.New(fault.Manifest, f.Path, "the file holds %+v, but the manifest says %+v", e, f.listed.Extent).Advise(splitAgain))
	}
	if f.settings == nil {
		return
	}
	scheme, err := f.settings.Scheme()
	if err != nil {
		f.problem(fault.New(fault.BadUsage, f.Path, "%v", err))
	} else if first, last := scheme.ID(e.MinTime), scheme.ID(e.MaxTime); first.Cmp(last) != 0 {
		f.problem(fault.New(fault.Partition, f.Path, "the times %d to %d span the partitions %v to %v at %v", e.MinTime, e.MaxTime, first, last, f.settings).
			Advise("cut it with `tsload split`"))
	}
}
