package verify

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"tsload/internal/fault"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
)

// A comparison is sources, and the outputs that must together hold exactly their points.
type comparison struct {
	sources, outputs []*file
	// merged says that the outputs hold only the point that wins at each time. The sources are then in the order of overwrites.
	merged bool
	// times are those that are compared. The next two are nil except for a shard of a merge.
	times   timerange.Range
	timesOf func(plainmerge.Name) timerange.Range
	// withOutsiders has the sources among those that only other shards take.
	withOutsiders []*file
	fault.Findings
}

// newComparison is for outputs that are not merged.
func newComparison(sources, outputs []*file) *comparison {
	for _, f := range slices.Concat(sources, outputs) {
		f.needsDigests = true
	}
	return &comparison{sources: sources, outputs: outputs, times: timerange.All}
}

// size returns how many bytes the comparison reads.
func (c *comparison) size() int64 {
	if c.merged {
		return 2*sizeOf(c.sources) + sizeOf(c.outputs)
	}
	return sizeOf(c.sources)
}

// windowStarts divides time between the outputs, joining those that overlap. It uses no partition
// arithmetic, so a mistake in that cannot hide here.
func windowStarts(outputs []*file) []int64 {
	filled := slices.DeleteFunc(slices.Clone(outputs), func(f *file) bool { return f.extent.Points+f.extent.Rows == 0 })
	slices.SortFunc(filled, func(a, b *file) int { return cmp.Compare(a.extent.MinTime, b.extent.MinTime) })
	var starts []int64
	end := int64(math.MinInt64)
	for i, f := range filled {
		if i > 0 && f.extent.MinTime > end {
			starts = append(starts, f.extent.MinTime)
		}
		end = max(end, f.extent.MaxTime)
	}
	return starts
}

// withEndsOf adds the starts that leave each window inside some times or outside them.
func withEndsOf(times timerange.Range, starts []int64) []int64 {
	if times.Start > timerange.All.Start {
		starts = append(starts, times.Start)
	}
	if times.End < timerange.All.End {
		starts = append(starts, times.End+1)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// windowAt returns the number of the window that has a time.
func windowAt(starts []int64, time int64) int {
	return sort.Search(len(starts), func(i int) bool { return starts[i] > time })
}

func windowOf(starts []int64, i int) timerange.Range {
	window := timerange.All
	if i > 0 {
		window.Start = starts[i-1]
	}
	if i < len(starts) {
		window.End = starts[i] - 1
	}
	return window
}

// compare runs after the outputs have been checked.
func (v *verifier) compare(ctx context.Context, c *comparison) {
	var starts []int64
	if !c.merged {
		starts = withEndsOf(c.times, windowStarts(c.outputs))
	}
	v.eachFile(ctx, c.sources, func(f *file) { v.check(ctx, f, starts) })
	for _, f := range c.sources {
		c.Add(f.Findings)
	}
	if len(c.Problems) > 0 || ctx.Err() != nil {
		return
	}

	// Digests cannot tell which points are overwritten, so a merge is always compared point by point.
	windows, progress := []timerange.Range{c.times}, v.Progress
	if !c.merged {
		c.compareMetadata()
		windows, progress = c.differingWindows(starts), func(int64) {}
	}
	if len(windows) == 0 {
		return
	}
	d := v.newDiffer(ctx, c)
	for _, window := range windows {
		d.compareTimes(ctx, window, progress)
	}
	c.Problems = append(c.Problems, d.problems()...)
}

// compareMetadata is for the outputs that a manifest lists, which have one source.
func (c *comparison) compareMetadata() {
	src := c.sources[0]
	for _, f := range c.outputs {
		parsed := f.version != 0
		if f.listed != nil && parsed && (f.metadata != src.metadata || f.version != src.version) {
			c.Problems = append(c.Problems, fault.New(fault.Different, f.Path,
				"its format version, table schemas or properties are not those of %s", src.Path).Advise(splitAgain))
		}
	}
}

// differingWindows returns those in which the digests of the two sides do not add up to the same.
func (c *comparison) differingWindows(starts []int64) (windows []timerange.Range) {
	balance := make([]uint64, len(starts)+1)
	for _, f := range c.sources {
		for i, sum := range f.digests {
			if c.times.Overlaps(windowOf(starts, i)) {
				balance[i] += sum
			}
		}
	}
	for _, f := range c.outputs {
		if len(f.digests) > 0 {
			balance[windowAt(starts, f.extent.MinTime)] -= f.digests[0]
		}
	}
	for i, sum := range balance {
		if sum != 0 {
			windows = append(windows, windowOf(starts, i))
		}
	}
	return windows
}

const splitAgain = "keep the source, and split it again with --force"
