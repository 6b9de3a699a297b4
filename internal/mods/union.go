package mods

import (
	"encoding/binary"
	"sync"

	"tsload/internal/timerange"
)

const (
	// A union of fewer ranges is cheaper to redo than to remember.
	minCachedRanges = 32
	maxCachedBytes  = 16 << 20
	bytesPerRange   = 16
	bytesPerEntry   = 64
)

// unionCache merges buckets and remembers the large results, which the next
// chunk, column or device is likely to need again.
type unionCache struct {
	mu      sync.Mutex
	results map[string]timerange.Set
	bytes   int
}

// union returns the times that the buckets delete from the chunk at an offset.
func (c *unionCache) union(buckets []*bucket, chunkOffset int64) timerange.Set {
	if len(buckets) == 1 && len(buckets[0].hitting(chunkOffset)) == len(buckets[0].deletions) {
		return buckets[0].all
	}
	key := make([]byte, 0, 64)
	size := 0
	for _, b := range buckets {
		hits := len(b.hitting(chunkOffset))
		key = binary.AppendUvarint(binary.AppendUvarint(key, b.id), uint64(hits))
		if hits == len(b.deletions) {
			hits = len(b.all)
		}
		size += hits
	}
	if size < minCachedRanges {
		return merge(buckets, chunkOffset, size)
	}

	c.mu.Lock()
	result, ok := c.results[string(key)]
	c.mu.Unlock()
	if !ok {
		result = merge(buckets, chunkOffset, size)
		c.remember(string(key), result, bytesPerEntry+len(key)+size*bytesPerRange)
	}
	return result
}

func (c *unionCache) remember(key string, result timerange.Set, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.results == nil || c.bytes+bytes > maxCachedBytes {
		c.results = map[string]timerange.Set{}
		c.bytes = 0
	}
	c.results[key] = result
	c.bytes += bytes
}

func merge(buckets []*bucket, chunkOffset int64, size int) timerange.Set {
	ranges := make([]timerange.Range, 0, size)
	for _, b := range buckets {
		hits := b.hitting(chunkOffset)
		if len(hits) < len(b.deletions) {
			ranges = appendRanges(ranges, hits)
		} else {
			ranges = append(ranges, b.all...)
		}
	}
	return timerange.NewSet(ranges)
}
