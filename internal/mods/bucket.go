package mods

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"tsload/internal/timerange"
)

// A bucket gathers the deletions that have one and the same target, so that
// matching costs the same however often the target was deleted from.
type bucket struct {
	deletions []deletion // largest file offset first
	all       timerange.Set

	lock sync.Mutex
	// blocks has, by their end, the blocks of deletions that have been merged so far.
	blocks map[int]timerange.Set
}

// seal makes the bucket readable after deletions were appended.
func (b *bucket) seal() {
	slices.SortFunc(b.deletions, func(x, y deletion) int { return cmp.Compare(y.before, x.before) })
	b.all = timerange.NewSet(appendRanges(nil, b.deletions))
	b.blocks = nil
}

// appendDeleted appends what the bucket deletes from the chunk at an offset.
//
// That is its first n deletions, and n can differ for every chunk. They are taken in blocks, one for each bit
// of n, so that few sets serve all chunks: the first 13 are those up to 8, up to 12, and up to 13.
func (b *bucket) appendDeleted(dst timerange.Sets, chunkOffset int64) timerange.Sets {
	n := sort.Search(len(b.deletions), func(i int) bool { return b.deletions[i].before <= chunkOffset })
	switch n {
	case 0:
		return dst
	case len(b.deletions):
		return append(dst, b.all)
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	if b.blocks == nil {
		b.blocks = map[int]timerange.Set{}
	}
	for end := n; end > 0; {
		start := end & (end - 1)
		if b.blocks[end] == nil {
			b.blocks[end] = timerange.NewSet(appendRanges(nil, b.deletions[start:end]))
		}
		dst = append(dst, b.blocks[end])
		end = start
	}
	return dst
}

// deletedBy returns what some buckets delete from the chunk at an offset.
func deletedBy(buckets []*bucket, chunkOffset int64) (deleted timerange.Sets) {
	for _, b := range buckets {
		deleted = b.appendDeleted(deleted, chunkOffset)
	}
	return deleted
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
