package mods

import (
	"cmp"
	"slices"
	"sort"
	"sync/atomic"

	"tsload/internal/timerange"
)

// A bucket gathers the deletions that have one and the same target, so that
// matching costs the same however often the target was deleted from.
type bucket struct {
	id        uint64     // names this content in a unionCache; renewed by seal
	deletions []deletion // largest file offset first
	all       timerange.Set
}

var lastBucketID atomic.Uint64

// seal makes the bucket readable after deletions were appended.
func (b *bucket) seal() {
	b.id = lastBucketID.Add(1)
	slices.SortFunc(b.deletions, func(x, y deletion) int { return cmp.Compare(y.before, x.before) })
	b.all = timerange.NewSet(appendRanges(nil, b.deletions))
}

// hitting returns the deletions that apply to the chunk at an offset.
func (b *bucket) hitting(chunkOffset int64) []deletion {
	n := sort.Search(len(b.deletions), func(i int) bool { return b.deletions[i].before <= chunkOffset })
	return b.deletions[:n]
}

func appendRanges(dst []timerange.Range, deletions []deletion) []timerange.Range {
	dst = slices.Grow(dst, len(deletions))
	for _, d := range deletions {
		dst = append(dst, d.Range)
	}
	return dst
}

// appendFilled appends b unless it is nil.
func appendFilled(dst []*bucket, b *bucket) []*bucket {
	if b == nil {
		return dst
	}
	return append(dst, b)
}
