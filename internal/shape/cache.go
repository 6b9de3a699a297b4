package shape

import (
	"container/list"
	"sync"
)

// cacheSize is enough for the stretches that a few workers have in hand.
const cacheSize = 16 << 20

// A cache keeps what was last made for any of a shape's files.
type cache struct {
	lock    sync.Mutex
	serials int64
	entries map[cacheKey]*list.Element
	// byUse has the latest first.
	byUse list.List
	size  int64
}

type cacheKey struct {
	file int64
	kind entryKind
	// number is that of a made chunk: the entry itself, or the first of its stretch or its device.
	number int
}

type entryKind int

const (
	chunkEntry entryKind = iota
	rowsEntry
	layoutEntry
)

type cacheEntry struct {
	key   cacheKey
	value any
	size  int64
}

func (c *cache) newSerial() int64 {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.serials++
	return c.serials
}

// cached returns the value of a key, which compute gives with its size if the cache lacks it.
func cached[T any](c *cache, key cacheKey, compute func() (T, int64, error)) (T, error) {
	if value := c.get(key); value != nil {
		return value.(T), nil
	}
	value, size, err := compute()
	if err == nil {
		const overhead = 200
		c.put(cacheEntry{key, value, size + overhead})
	}
	return value, err
}

func (c *cache) get(key cacheKey) any {
	c.lock.Lock()
	defer c.lock.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.byUse.MoveToFront(element)
	return element.Value.(cacheEntry).value
}

func (c *cache) put(e cacheEntry) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.entries[e.key] != nil {
		return
	}
	c.entries[e.key] = c.byUse.PushFront(e)
	c.size += e.size
	for c.size > cacheSize && c.byUse.Len() > 1 {
		oldest := c.byUse.Remove(c.byUse.Back()).(cacheEntry)
		delete(c.entries, oldest.key)
		c.size -= oldest.size
	}
}
