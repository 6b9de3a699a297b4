package wal

import (
	"bytes"
	"context"
	"errors"
	"io"

	"tsload/internal/fault"
)

// progress is how far a Follower has come in the file that it is reading.
type progress struct {
	mark mark
	// size is what the file had when it was last read to its end, and tail its last bytes then.
	size int64
	tail []byte
	// ending is how it ended then, and damage why, if it is Damaged.
	ending Ending
	damage error
	// rewritten says that a restarted server has replaced its end, so that nothing more is read of it.
	rewritten bool
	// waiting says that the entry at the mark has been held back once, for its memtable's record.
	waiting bool
}

const tailSize = 32

func (f *Follower) position() Position {
	if len(f.files) == 0 {
		return Position{}
	}
	return Position{f.files[0].version, f.mark.offset}
}

// readFiles reads on to the end of the newest file.
func (f *Follower) readFiles(ctx context.Context) error {
	for len(f.files) > 0 {
		current := f.files[0]
		err := f.readFile(ctx, current)
		if err != nil && fault.Of(err).Code == fault.Changed {
			f.progress = progress{mark: f.mark, rewritten: true}
			f.divider.markGap()
		} else if err != nil || f.waiting {
			return err
		}
		if len(f.files) == 1 {
			break
		}
		// The next file was there before this one was looked at, so this one is as the server left it.
		isEmpty := f.size == headSize && f.ending == Open
		if f.ending != Closed && !isEmpty || f.files[1].version != current.version+1 {
			f.divider.markGap()
		}
		current.release()
		f.files = f.files[1:]
		f.progress = progress{}
	}
	f.skipping = false
	return f.damage
}

func (f *Follower) readFile(ctx context.Context, h *handle) error {
	if f.rewritten {
		return nil
	}
	now, err := h.look()
	if IsDamage(err) {
		f.ending, f.damage = Damaged, err
		return nil
	}
	if err != nil {
		return err
	}
	if f.ending != "" {
		tail, err := now.bytesBefore(min(f.size, now.size))
		switch {
		case err != nil:
			return err
		case now.size < f.size || !bytes.Equal(tail, f.tail):
			return h.changed()
		case now.size == f.size && !f.waiting:
			return nil
		}
	}
	tail, err := now.bytesBefore(now.size)
	if err != nil {
		return err
	}
	r := newReader(now, f.mark)
	defer r.close()
	err = f.readEntries(ctx, r)
	switch {
	case IsDamage(err):
		f.ending, f.damage = Damaged, err
	case err != nil:
		return err
	case f.waiting:
		f.ending, f.damage = Open, nil
	default:
		f.ending, f.damage = r.ending, nil
	}
	f.size, f.tail = now.size, tail
	return nil
}

func (f *file) bytesBefore(end int64) ([]byte, error) {
	tail := make([]byte, min(end, tailSize))
	return tail, f.read(tail, end-int64(len(tail)))
}

func (f *Follower) readEntries(ctx context.Context, r *reader) error {
	for {
		e, err := r.next(ctx)
		if errors.Is(err, io.EOF) {
			f.waiting = false
			return nil
		}
		if err != nil {
			f.waiting = false
			return err
		}
		if !f.skipping {
			memtable, err := f.memtableOf(ctx, e)
			if err != nil || f.waiting {
				return err
			}
			if err := f.divider.add(r, f.mark, memtable); err != nil {
				return err
			}
		}
		f.mark = r.mark()
	}
}

// memtableOf sets waiting the first time that it does not know one. Its record comes at the end of a batch, and so
// after the first segments of a large one.
func (f *Follower) memtableOf(ctx context.Context, e *Entry) (Memtable, error) {
	waited := f.waiting
	f.waiting = false
	unnamed := Memtable{Number: e.Memtable}
	if e.Kind != Insertion && e.Kind != Deletion || e.Memtable == NoMemtable || f.checkpoint == nil {
		return unnamed, nil
	}
	m, known := f.checkpoint.Of(e)
	if known || f.unknown[e.Memtable] {
		return m, nil
	}
	if err := f.checkpoint.readMore(ctx, f.checkpointFile); err != nil {
		return unnamed, err
	}
	m, known = f.checkpoint.Of(e)
	// Waiting once in a Poll is enough for all the memtables that are unknown in it.
	f.gaveUp = f.gaveUp || waited && !known
	f.waiting = !known && !f.gaveUp
	if !known && f.gaveUp {
		f.unknown[e.Memtable] = true
	}
	return m, nil
}
