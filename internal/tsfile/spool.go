package tsfile

import "iter"

// A SaveFunc stores bytes out of memory, and returns how to get them back.
type SaveFunc func(data []byte) (load func() ([]byte, error), err error)

// A spool is items that are appended to its tail, and read back in order. They can leave memory in between.
type spool struct {
	spilled []func() ([]byte, error)
	// full has the earlier tails that are still in memory, and fullSize what they take.
	full     [][]byte
	fullSize int
	tail     []byte
}

// maxTail keeps a long spool from being copied again and again as it grows.
const maxTail = 128 << 10

// endItem must follow each item.
func (s *spool) endItem() {
	if len(s.tail) >= maxTail {
		s.endTail()
	}
}

func (s *spool) endTail() {
	s.full = append(s.full, s.tail)
	s.fullSize += cap(s.tail)
	s.tail = nil
}

func (s *spool) memory() int { return s.fullSize + cap(s.tail) }

// spill frees its memory.
func (s *spool) spill(save SaveFunc) error {
	if len(s.tail) > 0 {
		s.endTail()
	}
	for _, part := range s.full {
		load, err := save(part)
		if err != nil {
			return err
		}
		s.spilled = append(s.spilled, load)
	}
	s.full, s.fullSize = nil, 0
	return nil
}

// parts yields all the items, some whole ones at a time.
func (s *spool) parts() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, load := range s.spilled {
			if !yield(load()) {
				return
			}
		}
		for _, part := range s.full {
			if !yield(part, nil) {
				return
			}
		}
		yield(s.tail, nil)
	}
}

// reset empties the spool, and keeps the tail's memory.
func (s *spool) reset() { *s = spool{tail: s.tail[:0]} }
