// Package cut routes the pages of files to time partitions, and decodes as little as it can: a page
// that lies in one partition is copied, and only one that crosses a boundary or meets a deletion is cut.
package cut

import (
	"sync"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// DefaultMaxPartitions is 27 years of days.
const DefaultMaxPartitions = 10_000

// Options are all that decides how chunks are cut.
type Options struct {
	Settings partition.Settings
	Scheme   partition.Scheme
	// MaxPartitions limits the partitions of one source.
	MaxPartitions int
	// Target is nil if the outputs may keep any format.
	Target *sink.Target
	// Compression, if not nil, is given to every page.
	Compression *compression.Method
	// DecodeCopies checks the pages that are copied, too.
	DecodeCopies bool
	// RefuseRepeats fails on a chunk that is seen to have one time twice.
	RefuseRepeats bool
}

// NewOptions returns the options that copy all they can.
func NewOptions(settings partition.Settings, maxPartitions int) (Options, error) {
	scheme, err := settings.Scheme()
	if err != nil {
		return Options{}, fault.New(fault.BadUsage, "", "%v", err)
	}
	return Options{Settings: settings, Scheme: scheme, MaxPartitions: maxPartitions}, nil
}

// Compressed returns a format with the compression of the outputs.
func (o *Options) Compressed(f tsfile.Format) tsfile.Format {
	if o.Compression != nil {
		f.Compression = *o.Compression
	}
	return f
}

// A Result is what came of one batch. Its chunks are in the order in which a sink must get them.
type Result struct {
	sink.Buffer
	Work          Work
	PointsDeleted int64
	Warnings      []*fault.Error
	// SourceBytes is the batch's share of the data areas.
	SourceBytes int64
}

var (
	cutters = sync.Pool{New: func() any { return new(cutter) }}
	results = sync.Pool{New: func() any { return new(Result) }}
)

// NewResult returns an empty result with room for about that many bytes.
func NewResult(size int64) *Result {
	r := results.Get().(*Result)
	*r = Result{Buffer: r.Buffer}
	r.Reset(size)
	return r
}

// Release lets the result's memory be used again.
func (r *Result) Release() { results.Put(r) }

// Cut works through one batch. The times that are wanted of a piece must be whole partitions.
func (o *Options) Cut(b *walk.Batch) (*Result, error) {
	c := cutters.Get().(*cutter)
	defer cutters.Put(c)
	c.Options = o
	c.out = NewResult(b.Weight)
	c.out.SourceBytes = b.Size
	c.writer.Coder = &c.coder
	c.writing = false
	if err := c.walker.Load(b.Pieces...); err != nil {
		return nil, err
	}
	for i := range b.Pieces {
		if err := c.cutPiece(&b.Pieces[i]); err != nil {
			return nil, err
		}
	}
	return c.out, nil
}

// ExtraWeight is for the headers and the index entry that a column gains in each partition.
func (o *Options) ExtraWeight(rows tsfile.Statistics) int64 {
	return 256 * o.Scheme.Spanned(timerange.Of(rows.Start, rows.End), min(rows.Count, int64(o.MaxPartitions)))
}

// TooManyPartitions returns the fault of a file whose partition at time t is one more than allowed.
func (o *Options) TooManyPartitions(path string, t int64) error {
	cause := "a wrong --precision is the usual cause"
	doubt := o.Settings.Precision.Doubt("", t)
	if doubt != nil {
		cause += ": " + doubt.Message + ", so " + doubt.Advice
	}
	return fault.New(fault.Limit, path, "the data spans more than %d partitions at %v", o.MaxPartitions, o.Settings).
		Advise("%s; if that many are right, raise --max-partitions", cause)
}

// Rewritten is the advice for a defect that has been repaired.
const Rewritten = "it is rewritten, with the same points"

// RefuseMisstated turns a page whose statistics do not fit its values, if there is one, into an error.
// Either could be what was damaged, and new statistics would hide that for good.
func RefuseMisstated(misstated *fault.Error) error {
	if misstated == nil {
		return nil
	}
	return misstated.Advise("restore the file from a copy, or take the values as they decode with `tsload split --salvage`")
}
