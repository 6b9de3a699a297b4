// Package journal durably records which files are to be loaded, and for each destination where each
// file stands and what each unit has been sent.
package journal

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/vfs"
)

// FileName is the journal's name in a state folder.
const FileName = "journal"

// A Journal is safe for concurrent use. One process has it at a time.
type Journal struct {
	fs   vfs.FS
	path string
	lock io.Closer

	mu sync.Mutex
	*ledger
	out     vfs.File
	size    int64
	broken  error // a write failed, so the file may end in a torn record
	cursors []*Cursor
	// compactAt is the size at which the file is next compacted.
	compactAt int64
	// firstNew is the first entry that this process appended.
	firstNew int64
	// keepGone is how many settled entries whose files are gone are still remembered.
	keepGone int
}

// Open locks a load's folder and reads its journal, making both if need be.
func Open(fsys vfs.FS, load Load) (*Journal, error) {
	dir := load.Dir
	made, err := vfs.MkdirAll(fsys, dir)
	for _, name := range made {
		err = errors.Join(err, fsys.SyncDir(filepath.Dir(name)))
	}
	if err != nil {
		return nil, err
	}
	j := &Journal{fs: fsys, path: filepath.Join(dir, FileName), keepGone: 10_000}
	j.lock, err = vfs.Lock(dir)
	if errors.Is(err, vfs.ErrLocked) {
		return nil, fault.New(fault.Locked, dir, "another tsload is using this state folder").Advise("wait for it, or name another folder with --state")
	} else if err != nil {
		return nil, err
	}
	j.ledger, err = readLedger(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		j.ledger, err = newLedger(), nil
		j.shape, j.shard = load.Shape, load.Shard
	}
	if err == nil {
		err = j.checkOwner(load)
	}
	// Writing it anew also drops a torn record, and leaves an earlier version behind.
	if err == nil {
		j.firstNew = j.lastSeq + 1
		err = j.compact()
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// Close releases the state folder. Every record is already durable.
func (j *Journal) Close() {
	j.closeFile()
	j.lock.Close()
}

func (j *Journal) closeFile() {
	if j.out != nil {
		j.out.Close()
	}
	j.out = nil
}

// write makes a record durable, and only then applies it.
func (j *Journal) write(r record) error {
	if j.broken == nil {
		j.broken = j.appendRecord(&r)
	}
	if j.broken == nil && j.size >= j.compactAt {
		j.broken = j.compact()
	}
	if j.broken != nil {
		return fault.Of(j.broken)
	}
	return nil
}

func (j *Journal) appendRecord(r *record) error {
	line, err := r.encode()
	if err != nil {
		return err
	}
	if _, err := j.out.Write(line); err != nil {
		return err
	}
	if err := j.out.Sync(); err != nil {
		return err
	}
	j.size += int64(len(line))
	return j.apply(r)
}

// Append offers files to every open cursor, all at once and in this order. Each takes the place of the
// entry at its path. It sets Seq and Renames.
func (j *Journal) Append(entries ...Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var to []string
	for _, c := range j.cursors {
		to = append(to, c.to)
	}
	return j.appendFor(to, entries)
}

// Note records files without offering them, so that they keep their place in the order of arrival.
func (j *Journal) Note(entries ...Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.appendFor(nil, entries)
}

// entriesPerRecord bounds the length of a line.
const entriesPerRecord = 1000

func (j *Journal) appendFor(to []string, entries []Entry) error {
	renamed := j.findRenamed(entries)
	for some := range slices.Chunk(entries, entriesPerRecord) {
		r := record{To: to}
		for i, e := range some {
			e.Seq = j.lastSeq + 1 + int64(i)
			e.Renames = renamed[e.Path]
			r.Entries = append(r.Entries, &e)
			for _, c := range j.cursors {
				c.withdraw(j.files[e.Path])
				c.withdraw(j.files[e.Renames])
			}
		}
		if err := j.write(r); err != nil {
			return err
		}
		for _, c := range j.cursors {
			for _, e := range r.Entries {
				f := j.files[e.Path]
				if f != nil && f.standingWith(c.to).state != "" {
					c.offer(f)
				}
			}
		}
	}
	return nil
}

// findRenamed returns, for some of the entries, a path that had the same content and is now gone.
func (j *Journal) findRenamed(entries []Entry) map[Path]Path {
	newPaths := map[Key]Path{}
	for _, e := range entries {
		if e.Fault == nil && j.files[e.Path] == nil {
			newPaths[e.Key()] = e.Path
		}
	}
	renamed := map[Path]Path{}
	for _, f := range j.files {
		newPath, ok := newPaths[f.key]
		if ok && f.isGone() {
			renamed[newPath] = f.Path
		}
	}
	return renamed
}

// Known is what the journal has of a path.
type Known struct {
	*Entry
	// Delivered says that some destination has the file whole.
	Delivered bool
	// NeedsOffer says that the destination of some open cursor neither has it nor is still to get it, or
	// has it by the word of an earlier version that has not been taken over.
	NeedsOffer bool
}

// AtPath returns the latest entry for a path, or nil.
func (j *Journal) AtPath(path Path) *Known {
	j.mu.Lock()
	defer j.mu.Unlock()
	f := j.files[path]
	if f == nil {
		return nil
	}
	k := &Known{Entry: f.Entry}
	k.Delivered = slices.ContainsFunc(f.standings, func(s standing) bool { return s.state == Delivered })
	for _, c := range j.cursors {
		state := f.standingWith(c.to).state
		inherited := state == Delivered && j.destination(c.to).inherited[f.heir()] != nil
		k.NeedsOffer = k.NeedsOffer || state == "" || state == Failed || inherited
	}
	return k
}

// LastArrival returns the highest Arrival so far.
func (j *Journal) LastArrival() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	var last int64
	for _, f := range j.files {
		last = max(last, f.Arrival)
	}
	return last
}
