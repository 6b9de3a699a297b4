// Package journal durably records which files are to be loaded, in what order, and what each
// destination has acknowledged of them.
package journal

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/vfs"
)

// FileName is the journal's name in a state folder.
const FileName = "journal"

// recentEntries is how many of the latest entries reach a cursor from memory.
const recentEntries = 256

// A Journal is safe for concurrent use. One process has it at a time.
type Journal struct {
	fs   vfs.FS
	path string
	lock io.Closer

	mu sync.Mutex
	ledger
	out     vfs.File
	in      *os.File
	size    int64
	broken  error // a write failed, so the file may end in a torn record
	recent  [recentEntries]*Entry
	cursors []*Cursor
	// compactAt is the number of records at which the file is next compacted.
	compactAt int
	// keepGone is how many settled entries whose files are gone are still remembered.
	keepGone int
}

// Open locks a state folder and reads its journal, making both if need be.
func Open(fsys vfs.FS, dir string) (*Journal, error) {
	made, err := vfs.MkdirAll(fsys, dir)
	for _, name := range made {
		err = errors.Join(err, fsys.SyncDir(filepath.Dir(name)))
	}
	if err != nil {
		return nil, err
	}
	j := &Journal{fs: fsys, path: filepath.Join(dir, FileName), ledger: newLedger(), keepGone: 10_000}
	if j.lock, err = vfs.Lock(dir); errors.Is(err, vfs.ErrLocked) {
		return nil, fault.New(fault.Locked, dir, "another tsload is using this state folder").Advise("wait for it, or name another folder with --state")
	} else if err != nil {
		return nil, err
	}
	if j.in, err = os.Open(j.path); err == nil {
		err = j.replay(j.in, j.path)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	// Writing it anew also drops a torn record.
	if err == nil {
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
	j.closeFiles()
	j.lock.Close()
}

func (j *Journal) closeFiles() {
	if j.in != nil {
		j.in.Close()
	}
	if j.out != nil {
		j.out.Close()
	}
	j.in, j.out = nil, nil
}

func (l *ledger) replay(from io.Reader, path string) error {
	damaged := func(offset int64, format string, args ...any) error {
		return fault.New(fault.State, path, format, args...).At(offset).
			Advise("restore it from a copy, or start with another --state, which sends everything again")
	}
	in := bufio.NewReaderSize(from, 64<<10)
	for offset := int64(0); ; {
		line, err := in.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return err
		}
		r, wrong := decodeRecord(line)
		if offset == 0 && (wrong != nil || r.Header == nil || r.Header.FormatVersion < 1) {
			return damaged(0, "this is not a journal of tsload, or its first record is damaged")
		}
		switch {
		case wrong != nil:
			if _, err := in.Peek(1); err == io.EOF {
				return nil
			}
		case r.Header != nil && r.Header.FormatVersion > FormatVersion:
			return fault.New(fault.State, path, "the journal has format version %d", r.Header.FormatVersion).Advise("use a newer tsload")
		default:
			wrong = l.apply(&r, offset, len(line))
		}
		if wrong != nil {
			return damaged(offset, "cannot read this record: %v", wrong)
		}
		offset += int64(len(line))
	}
}

// write makes a record durable, and only then applies it.
func (j *Journal) write(r record) error {
	if j.broken == nil && j.records >= j.compactAt {
		j.broken = j.compactKeeping(&r)
	}
	if j.broken != nil {
		return fault.Of(j.broken)
	}
	line, err := r.encode()
	if err == nil {
		if _, err = j.out.Write(line); err == nil {
			err = j.out.Sync()
		}
	}
	if err == nil {
		err = j.apply(&r, j.size, len(line))
		j.size += int64(len(line))
	}
	if j.broken = err; err != nil {
		return fault.Of(err)
	}
	return nil
}

func (j *Journal) readEntry(f *file) (*Entry, error) {
	line := make([]byte, f.length)
	if _, err := j.in.ReadAt(line, f.offset); err != nil {
		return nil, fault.Of(err)
	}
	r, err := decodeRecord(line)
	if err != nil || r.Entry == nil || r.Entry.Seq != f.seq {
		return nil, fault.New(fault.State, j.path, "the journal changed while it was in use").At(f.offset).Advise("run the command again")
	}
	return r.Entry, nil
}

// Append adds files at the end, in this order, for every open cursor. A file that the journal
// already has moves to the end, and keeps what was acknowledged of it.
func (j *Journal) Append(entries ...Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var to []string
	for _, c := range j.cursors {
		to = append(to, c.to)
	}
	for _, e := range entries {
		if err := j.retire(&e); err != nil {
			return err
		}
		if f := j.files[e.Key]; f != nil {
			for _, c := range j.cursors {
				c.withdraw(f)
			}
		}
		e.Seq = j.lastSeq + 1
		if err := j.write(record{Entry: &e, To: to}); err != nil {
			return err
		}
		j.recent[e.Seq%recentEntries] = &e
		for _, c := range j.cursors {
			c.offer(j.files[e.Key])
		}
	}
	return nil
}

// retire takes a file that e has replaced at its path off the lists where it has no future.
func (j *Journal) retire(e *Entry) error {
	old := j.latest[e.Path]
	if old == nil || old.key == e.Key {
		return nil
	}
	for _, c := range j.cursors {
		if state := old.stateWith(c.to); state == Failed || state == Pending && !c.open[old] {
			if err := j.write(record{Mark: &mark{To: c.to, Key: old.key}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Known is what the journal has of a file.
type Known struct {
	Entry
	// Sent says that some destination has some of it.
	Sent bool
	// Settled says that every open cursor's destination has it or is still to get it, and Delivered
	// that they all have it.
	Settled, Delivered bool
}

// AtPath returns the latest entry for a path, or nil.
func (j *Journal) AtPath(path Path) (*Known, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.known(j.latest[path])
}

// WithKey returns the entry for a key, or nil.
func (j *Journal) WithKey(key Key) (*Known, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.known(j.files[key])
}

func (j *Journal) known(f *file) (*Known, error) {
	if f == nil {
		return nil, nil
	}
	e, err := j.readEntry(f)
	if err != nil {
		return nil, err
	}
	k := &Known{Entry: *e, Settled: true, Delivered: true}
	k.Sent = slices.ContainsFunc(f.standings, func(s standing) bool { return s.state == Delivered || len(s.parts) > 0 })
	for _, c := range j.cursors {
		state := f.stateWith(c.to)
		k.Delivered = k.Delivered && state == Delivered
		k.Settled = k.Settled && (state == Delivered || state == Pending)
	}
	return k, nil
}
