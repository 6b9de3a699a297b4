package source

import (
	"context"
	"sync"

	"tsload/internal/salvage"
)

// maxDescriptors is how many of the sources in use hold one. The others open their file for each read.
const maxDescriptors = 48

// A Cache keeps sources parsed between uses, and lets any number be in use at once. Past its budget
// it keeps no idle source, and has those in use shed what they hold for each chunk. It is safe for
// concurrent use.
type Cache struct {
	budget int64

	mu          sync.Mutex
	entries     map[cacheKey]*cacheEntry
	memory      int64
	descriptors int
	// hasOverflowed says that the files are too many to keep. Tiny ones are then kept only while in use: few would
	// be found again, and the collector would go through them all the time.
	hasOverflowed bool
}

type cacheKey struct {
	path    string
	stamp   Stamp
	salvage *salvage.Options
	frozen  *Frozen
	shape   Reshaping
	// indexOnly sets apart a source whose pages cannot be read.
	indexOnly bool
}

type cacheEntry struct {
	key           cacheKey
	source        *Source
	memory        int64
	users         int
	hasDescriptor bool
}

// NewCache returns a cache that holds about that many bytes.
func NewCache(budget int64) *Cache {
	return &Cache{budget: budget, entries: map[cacheKey]*cacheEntry{}}
}

func (s *Source) cacheKey() cacheKey { return s.Input.cacheKey() }

func (in Input) cacheKey() cacheKey {
	return cacheKey{in.Path, in.Stamp, in.Salvage, in.Frozen, in.Reshaping, in.IndexOnly}
}

const memoryPerDeletion = 200

func (s *Source) memory() int64 {
	return s.Memory() + int64(len(s.handle.tail)+memoryPerDeletion*s.deletions.Len())
}

// MemoryInUse estimates what the source takes while it is in use together with very many others.
func (s *Source) MemoryInUse() int64 {
	const perSource = 2 << 10
	size := s.LeastMemory() + int64(perSource+memoryPerDeletion*s.deletions.Len())
	if s.handle.isTiny() {
		size += s.handle.size()
	}
	return size
}

// Identify reads a file whole, and returns its content and its stamp. It parses the file on the way,
// so that a Get with that stamp need not.
func (c *Cache) Identify(ctx context.Context, in Input) (content Content, stamp Stamp, err error) {
	in.Stamp, err = in.CurrentStamp()
	if err != nil {
		return content, stamp, err
	}
	s, err := Open(in)
	if err != nil {
		return content, in.Stamp, err
	}
	if c.wouldKeep(s) {
		content, err = s.parseAndHash(ctx)
	} else {
		content, err = s.Content(ctx)
	}
	s.Close()
	err = s.CheckUnchanged(err)
	if err == nil && s.File != nil {
		c.adopt(s)
		c.Put(s)
	}
	return content, in.Stamp, err
}

func (c *Cache) wouldKeep(s *Source) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.hasOverflowed || !s.handle.isTiny()
}

// Get returns a parsed source, which stays valid until Put.
func (c *Cache) Get(ctx context.Context, in Input) (s *Source, err error) {
	in.Stamp, err = in.checkStamp()
	if err != nil {
		return nil, err
	}
	s = c.use(in.cacheKey())
	if s == nil {
		s, err = c.parse(ctx, in)
		if err != nil {
			return nil, err
		}
	}
	if err := c.offerDescriptor(s); err != nil {
		c.Put(s)
		return nil, err
	}
	return s, nil
}

func (c *Cache) parse(ctx context.Context, in Input) (*Source, error) {
	s, err := Read(ctx, in)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if !c.makeRoom(s.memory()) {
		if err := s.Shed(); err != nil {
			return nil, err
		}
	}
	return c.adopt(s), nil
}

// makeRoom drops idle sources until that many more bytes fit. Any size fits an empty cache.
func (c *Cache) makeRoom(size int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	fits := func() bool { return c.memory+size <= c.budget || len(c.entries) == 0 }
	if !fits() {
		c.overflow()
	}
	// The map's order is random, so a few tries find an idle source unless nearly all are in use.
	tries := 64
	for _, e := range c.entries {
		if fits() || tries == 0 {
			break
		}
		if e.users == 0 {
			c.drop(e)
		} else {
			tries--
		}
	}
	return fits()
}

func (c *Cache) overflow() {
	if c.hasOverflowed {
		return
	}
	c.hasOverflowed = true
	for _, e := range c.entries {
		if e.users == 0 && e.source.handle.isTiny() {
			c.drop(e)
		}
	}
}

func (c *Cache) use(key cacheKey) *Source {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		return nil
	}
	e.users++
	return e.source
}

// adopt adds a source as in use. If another goroutine was first, it returns that one's.
func (c *Cache) adopt(s *Source) *Source {
	size := s.memory()
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[s.cacheKey()]
	if e == nil {
		e = &cacheEntry{key: s.cacheKey(), source: s, memory: size}
		c.entries[e.key] = e
		c.memory += size
	}
	e.users++
	return e.source
}

func (c *Cache) offerDescriptor(s *Source) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[s.cacheKey()]
	if e.hasDescriptor || s.Input.Frozen != nil || s.handle.isTiny() || c.descriptors == maxDescriptors {
		return nil
	}
	e.hasDescriptor = true
	c.descriptors++
	return s.handle.hold()
}

// Put ends one use of a source.
func (c *Cache) Put(s *Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[s.cacheKey()]
	e.users--
	if e.users > 0 {
		return
	}
	if e.hasDescriptor {
		e.source.Close()
		e.hasDescriptor = false
		c.descriptors--
	}
	isOver := c.memory > c.budget && len(c.entries) > 1
	if isOver || c.hasOverflowed && s.handle.isTiny() {
		c.drop(e)
	}
	if isOver {
		c.overflow()
	}
}

// Forget drops a source that will not be needed again, unless it is in use.
func (c *Cache) Forget(in Input) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[in.cacheKey()]
	if e != nil && e.users == 0 {
		c.drop(e)
	}
}

func (c *Cache) drop(e *cacheEntry) {
	delete(c.entries, e.key)
	c.memory -= e.memory
}
