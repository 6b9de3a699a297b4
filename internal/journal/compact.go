package journal

import (
	"bufio"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"tsload/internal/vfs"
)

func (j *Journal) compact() error { return j.compactKeeping(&record{}) }

// compactKeeping writes the journal anew, with only the records that still matter. The file that
// the record about to be written names is kept.
func (j *Journal) compactKeeping(next *record) error {
	j.forgetGone(next)
	temp := j.path + ".part"
	if err := vfs.RemoveIfPresent(j.fs, temp); err != nil {
		return err
	}
	out, err := j.fs.Create(temp)
	if err != nil {
		return err
	}
	w := snapshotWriter{out: bufio.NewWriterSize(out, 64<<10)}
	files := j.inOrder()
	places := make([][2]int64, len(files))
	w.add(record{Header: &header{FormatVersion, j.lastSeq}})
	for _, to := range slices.Sorted(maps.Keys(j.clusters)) {
		w.add(record{Server: &server{to, j.clusters[to]}})
	}
	for i, f := range files {
		e, err := j.readEntry(f)
		if err != nil {
			return errors.Join(err, out.Close())
		}
		places[i][0] = w.size
		w.add(record{Entry: e})
		places[i][1] = w.size
		for _, s := range f.standings {
			w.add(record{Mark: &mark{s.to, f.key, s.state, s.reason}})
			for _, part := range slices.Sorted(maps.Keys(s.parts)) {
				w.add(record{Ack: &ack{s.to, f.key, part}})
			}
		}
	}
	if err := errors.Join(w.err, w.out.Flush(), out.Sync(), out.Close()); err != nil {
		return errors.Join(err, j.fs.Remove(temp))
	}

	// Windows replaces no file that is open.
	j.closeFiles()
	if err := j.fs.Rename(temp, j.path); err != nil {
		return err
	}
	for i, f := range files {
		f.offset, f.length = places[i][0], int(places[i][1]-places[i][0])
	}
	j.size, j.records, j.compactAt = w.size, w.records, 2*w.records+1000
	if j.in, err = os.Open(j.path); err == nil {
		j.out, err = j.fs.Append(j.path)
	}
	return errors.Join(err, j.fs.SyncDir(filepath.Dir(j.path)))
}

type snapshotWriter struct {
	out     *bufio.Writer
	size    int64
	records int
	err     error
}

func (w *snapshotWriter) add(r record) {
	line, err := r.encode()
	if err == nil {
		_, err = w.out.Write(line)
	}
	if w.size, w.records = w.size+int64(len(line)), w.records+1; w.err == nil {
		w.err = err
	}
}

// forgetGone drops the oldest entries that nobody waits for and whose files are gone. The latest
// are kept, so that a file that was only moved is not sent again.
func (j *Journal) forgetGone(next *record) {
	if len(j.files) <= j.keepGone {
		return
	}
	gone := 0
	for _, f := range slices.Backward(j.inOrder()) {
		wanted := next.Mark != nil && next.Mark.Key == f.key || next.Ack != nil && next.Ack.Key == f.key ||
			slices.ContainsFunc(f.standings, func(s standing) bool { return s.state == Pending }) ||
			slices.ContainsFunc(j.cursors, func(c *Cursor) bool { return c.open[f] })
		if wanted {
			continue
		}
		if _, err := os.Stat(string(f.path)); j.latest[f.path] == f && !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if gone++; gone > j.keepGone {
			if delete(j.files, f.key); j.latest[f.path] == f {
				delete(j.latest, f.path)
			}
		}
	}
}
