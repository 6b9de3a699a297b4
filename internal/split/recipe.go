package split

import (
	"iter"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A recipe is all that decides how a source's chunks are cut.
type recipe struct {
	source        *source.Source
	settings      partition.Settings
	scheme        partition.Scheme
	maxPartitions int
	// window is whole partitions. What lies outside is left out.
	window partition.Slot
	// target is nil if the outputs may keep any format.
	target *Target
}

// A Target says what the reader of the outputs can read.
type Target struct {
	Reads func(tsfile.Format) bool
	// ReadsFloatOverflow is about scaled floats; see tsfile.Reader.HasFloatOverflow.
	ReadsFloatOverflow bool
	// Adapt returns a table file's metadata as the reader takes it, and what that changed.
	Adapt func(tsfile.Metadata) (tsfile.Metadata, []string)
}

// common returns the format to use instead of one that the target cannot read.
func (t *Target) common(f tsfile.Format) tsfile.Format {
	if f.Encoding = f.Type.CommonEncoding(); !t.Reads(f) {
		f.Compression = compression.LZ4
	}
	return f
}

func (r *recipe) batches(devices iter.Seq2[*tsfile.Device, error]) iter.Seq2[*tsfile.Batch, error] {
	return r.source.BatchesWithin(r.window.First, r.window.Last, devices, r.cutCost)
}

// cutCost is for the headers and the index entry that a column gains in each partition.
func (r *recipe) cutCost(rows tsfile.Statistics) int64 {
	return 256 * r.scheme.Spanned(max(rows.Start, r.window.First), min(rows.End, r.window.Last), min(rows.Count, int64(r.maxPartitions)))
}

func (r *recipe) tooManyPartitions(t int64) error {
	cause := "a wrong --precision is the usual cause"
	if doubt := r.settings.Precision.Doubt("", t); doubt != nil {
		cause += ": " + doubt.Message + ", so " + doubt.Advice
	}
	return fault.New(fault.Limit, r.source.Path, "the data spans more than %d partitions at %v", r.maxPartitions, r.settings).
		Advise("%s; if that many are right, raise --max-partitions", cause)
}
