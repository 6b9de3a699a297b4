package verify

import (
	"cmp"
	"context"
	"math"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/timerange"
)

// A comparison is sources, and the outputs that must together hold exactly their points.
type comparison struct {
	sources, outputs []*file
	fault.Findings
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

// compare runs after the outputs have been checked, and have their digests.
func (v *verifier) compare(ctx context.Context, c *comparison) {
	starts := windowStarts(c.outputs)
	balance := make([]uint64, len(starts)+1)
	for _, f := range c.sources {
		v.check(ctx, f, starts)
		if c.Add(f.Findings); len(f.Problems) > 0 || ctx.Err() != nil {
			return
		}
		for i, sum := range f.digests {
			balance[i] += sum
		}
	}
	for _, f := range c.outputs {
		if len(f.digests) > 0 {
			i, found := slices.BinarySearch(starts, f.extent.MinTime)
			if found {
				i++
			}
			balance[i] -= f.digests[0]
		}
		if f.listed != nil && f.metadata != "" && (f.metadata != c.sources[0].metadata || f.version != c.sources[0].version) {
			c.Problems = append(c.Problems, fault.New(fault.Different, f.Path,
				"its format version, table schemas or properties are not those of %s", c.sources[0].Path).Advise(splitAgain))
		}
	}
	differences := fault.Tally{Keep: faultsKept}
	for i, sum := range balance {
		if sum == 0 {
			continue
		}
		if err := comparePoints(ctx, c, windowOf(starts, i), differences.Add); err != nil {
			differences.Add(fault.Of(err))
			break
		}
	}
	c.Problems = append(c.Problems, differences.Faults()...)
}

const splitAgain = "keep the source, and split it again with --force"
