package journal

import (
	"bufio"
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"tsload/internal/vfs"
)

// compact writes the journal anew, with only the records that still matter.
func (j *Journal) compact() error {
	j.forgetGone()
	temp := j.path + ".part"
	if err := vfs.RemoveIfPresent(j.fs, temp); err != nil {
		return err
	}
	out, err := j.fs.Create(temp)
	if err != nil {
		return err
	}
	w := snapshotWriter{out: bufio.NewWriterSize(out, 64<<10)}
	j.snapshot(w.add)
	if err := errors.Join(w.err, w.out.Flush(), out.Sync(), out.Close()); err != nil {
		return errors.Join(err, j.fs.Remove(temp))
	}

	// Windows replaces no file that is open.
	j.closeFile()
	if err := j.fs.Rename(temp, j.path); err != nil {
		return err
	}
	const leastGrowth = 128 << 10
	j.size = w.size
	j.compactAt = 2*w.size + leastGrowth
	j.out, err = j.fs.Append(j.path)
	return errors.Join(err, j.fs.SyncDir(filepath.Dir(j.path)))
}

// snapshot gives add the records from which the ledger can be made again.
func (l *ledger) snapshot(add func(record)) {
	version := FormatVersion
	if l.shape.IsZero() && l.shard.IsZero() {
		version = unshapedVersion
	}
	add(record{Header: &header{version, l.lastSeq, l.shape, l.shard}})
	for files := range slices.Chunk(l.inOrder(), entriesPerRecord) {
		var entries []*Entry
		var marks []*mark
		byStanding := map[standing]*mark{}
		for _, f := range files {
			entry := *f.Entry
			entry.Renames = ""
			entries = append(entries, &entry)
			for _, s := range f.standings {
				if byStanding[s] == nil {
					byStanding[s] = &mark{To: s.to, State: s.state, Reason: s.reason}
					marks = append(marks, byStanding[s])
				}
				byStanding[s].Paths = append(byStanding[s].Paths, f.Path)
			}
		}
		add(record{Entries: entries})
		for _, m := range marks {
			add(record{Mark: m})
		}
	}
	for name, d := range l.destinations {
		add(record{Server: &server{To: name, Cluster: d.cluster}})
		for unit, h := range d.units {
			add(record{History: &unitHistory{name, unit, *h}})
		}
		for h, old := range d.inherited {
			add(record{Inherited: &inherited{name, h, *old}})
		}
	}
}

type snapshotWriter struct {
	out  *bufio.Writer
	size int64
	err  error
}

func (w *snapshotWriter) add(r record) {
	line, err := r.encode()
	if err == nil {
		_, err = w.out.Write(line)
	}
	w.size += int64(len(line))
	w.err = cmp.Or(w.err, err)
}

// forgetGone drops the oldest entries that nobody waits for and whose files are gone, and then the keys
// that no entry has. The latest are kept, so that a file that was only moved is not sent again.
func (j *Journal) forgetGone() {
	if len(j.files) > j.keepGone {
		gone := 0
		for _, f := range slices.Backward(j.inOrder()) {
			if j.isAwaited(f) || !f.isGone() {
				continue
			}
			gone++
			if gone > j.keepGone {
				delete(j.files, f.Path)
			}
		}
	}
	known := map[Key]bool{}
	for _, f := range j.files {
		known[f.key] = true
		for _, key := range f.Replaces {
			known[key] = true
		}
	}
	for _, d := range j.destinations {
		d.forget(func(key Key) bool { return !known[key] })
	}
}

func (j *Journal) isAwaited(f *file) bool {
	return slices.ContainsFunc(f.standings, func(s standing) bool { return s.state == Pending }) ||
		slices.ContainsFunc(j.cursors, func(c *Cursor) bool { return c.open[f] })
}
