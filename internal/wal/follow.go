package wal

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"tsload/internal/storage"
)

// A Follower reads what a running server adds to one node's log. It keeps files open, since the server renames
// and deletes them. One goroutine uses it at a time.
type Follower struct {
	node    string
	divider divider
	polled  bool
	// restarted says that the log has begun or ended a run, and that startAgain is due.
	restarted bool
	// skipping says that the entries up to the end of the newest file are to be passed over.
	skipping bool

	// checkpoint has the memtables of this run of the server, and checkpointFile is where more will come. Both
	// are nil while the node has no checkpoint.
	checkpoint     *Checkpoint
	checkpointFile *handle
	// carried marks the flushed memtables that are kept from the checkpoint's file before, until its next.
	carried map[int64]bool
	// unknown has the memtables whose records were waited for in vain, and gaveUp says that one was in this Poll.
	unknown map[int64]bool
	gaveUp  bool

	// files are those that are yet to be read to their end. The first is being read.
	files []*handle
	// last is the latest file that was taken into files, or nil. It is kept open to know it again.
	last *handle
	progress
}

// Follow returns a follower of a node folder, which need not exist.
func Follow(node string) *Follower {
	return &Follower{node: node, divider: divider{node: node, gap: true}, skipping: true, carried: map[int64]bool{}, unknown: map[int64]bool{}}
}

// Poll returns what was added since the last Poll, which the caller must close. The first reads only the
// newest file, to find the end, and returns one empty piece with Gap set.
//
// The entries of a request that has no end yet are held back until a Poll finds nothing new. So is an entry whose
// memtable is not yet in the checkpoint.
//
// After an error nothing is lost, and Poll can be called again. Damage in the newest file is an error until
// the server goes on to another file, and then a gap.
func (f *Follower) Poll(ctx context.Context) ([]*Piece, error) {
	before := f.position()
	f.gaveUp = false
	if err := f.refresh(ctx); err != nil {
		return nil, err
	}
	err := f.readFiles(ctx)
	if err != nil && !IsDamage(err) {
		return nil, err
	}
	if f.position() == before && !f.waiting {
		f.divider.endRequest()
	}
	f.polled = true
	pieces := f.divider.take(f.position())
	if len(pieces) > 0 {
		return pieces, nil // the next Poll meets the damage again
	}
	return nil, err
}

// HoldsBack reports whether the last Poll saw whole entries that it has not returned.
func (f *Follower) HoldsBack() bool { return len(f.divider.held) > 0 || f.waiting }

// Close lets go of the follower's files. Its pieces stay readable.
func (f *Follower) Close() {
	f.dropFiles()
	if f.checkpointFile != nil {
		f.checkpointFile.release()
	}
	f.checkpoint, f.checkpointFile = nil, nil
	f.divider.endRequest()
	for _, p := range f.divider.take(Position{}) {
		p.Close()
	}
}

// refresh finds the new files and the new records of the checkpoint. In that order, every file that is found is
// of the checkpoint's run of the server.
func (f *Follower) refresh(ctx context.Context) error {
	listed, err := list(f.node, logName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.restarted = f.restarted || f.last != nil && !f.last.isFollowedBy(listed)
	if !f.restarted {
		if err := f.openNew(listed); err != nil {
			return err
		}
	}
	sameRun, err := f.refreshCheckpoint(ctx)
	if err != nil {
		return err
	}
	f.restarted = f.restarted || !sameRun
	if f.restarted {
		err = f.startAgain()
		f.restarted = err != nil
	}
	return err
}

// isFollowedBy reports whether a listing has this file as its newest, or a later one. The server never deletes its newest.
func (h *handle) isFollowedBy(listed []listedFile) bool {
	if len(listed) == 0 {
		return false
	}
	newest := listed[len(listed)-1]
	if newest.version != h.version {
		return newest.version > h.version
	}
	same, err := h.isAt(newest.path)
	return same || err != nil // it may just have been renamed
}

// openNew opens the files after the last. If it is to skip them, the newest is enough.
func (f *Follower) openNew(listed []listedFile) error {
	if f.skipping && f.last == nil {
		listed = listed[max(0, len(listed)-1):]
	}
	for _, l := range listed {
		if f.last != nil && l.version <= f.last.version {
			continue
		}
		h, err := open(l)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if f.last != nil {
			f.last.release()
		}
		h.retain()
		f.last = h
		f.files = append(f.files, h)
	}
	return nil
}

// refreshCheckpoint reports whether the checkpoint is that of the same run of the server as before.
func (f *Follower) refreshCheckpoint(ctx context.Context) (sameRun bool, err error) {
	old, oldFile := f.checkpoint, f.checkpointFile
	if old != nil {
		// Whatever replaces the file has been written after all of its records.
		stays, _ := oldFile.isAt(oldFile.path)
		err = old.readMore(ctx, oldFile)
		if err != nil || stays {
			return stays, err
		}
	}
	next, nextFile, err := openCheckpoint(ctx, f.node)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if nextFile == nil {
		next = nil
	}
	f.checkpoint, f.checkpointFile = next, nextFile
	if old == nil {
		return next == nil || !f.polled, nil
	}
	oldFile.release()
	if next == nil || nextFile.version != oldFile.version+1 {
		return false, nil
	}
	// Entries may be unread of memtables that the new file no longer names.
	for number, m := range old.Memtables {
		_, named := next.Memtables[number]
		if !named && !f.carried[number] {
			next.Memtables[number] = m
		}
	}
	clear(f.carried)
	for number, m := range old.Memtables {
		f.carried[number] = !m.Live
	}
	return true, nil
}

func (h *handle) isAt(path string) (bool, error) {
	named, err := storage.Stat(path)
	if err != nil {
		return false, err
	}
	opened, err := h.file.Stat()
	return err == nil && storage.SameFile(named, opened), err
}

// startAgain is for a log that has begun or ended a run. Under IoTConsensus its files outlive a restart, and
// those of the run before are passed over.
func (f *Follower) startAgain() error {
	f.dropFiles()
	f.divider.markGap()
	listed, err := list(f.node, logName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	clear(f.carried)
	clear(f.unknown)
	f.skipping = !f.polled || f.checkpoint == nil || len(f.checkpoint.Memtables) == 0
	if !f.skipping && len(listed) > 0 {
		first := listed[len(listed)-1].version
		for _, m := range f.checkpoint.Memtables {
			first = min(first, m.FirstVersion)
		}
		listed = slices.DeleteFunc(listed, func(l listedFile) bool { return l.version < first })
	}
	return f.openNew(listed)
}

func (f *Follower) dropFiles() {
	for _, h := range f.files {
		h.release()
	}
	if f.last != nil {
		f.last.release()
	}
	f.files, f.last = nil, nil
	f.progress = progress{}
}
