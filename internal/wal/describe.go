package wal

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/timerange"
)

// A Description is what a node's log holds, or one file of it.
type Description struct {
	Path string `json:"path"`
	// Checkpoint is the path of the one that was read, or "" if there is none.
	Checkpoint string `json:"checkpoint"`
	// Files are in order, so the last says where the log ends.
	Files     []FileDescription     `json:"files"`
	Memtables []MemtableDescription `json:"memtables"`
	// Damage has a fault for each file that could not be read to its end. What precedes it is described.
	Damage fault.List `json:"damage"`
}

// A FileDescription is of one log file.
type FileDescription struct {
	End
	// Entries counts those of every kind.
	Entries int64 `json:"entries"`
}

// A MemtableDescription is of a memtable that is live or has entries. Its File is "" if the checkpoint does not
// name it: it is then flushed long ago, or of an earlier run of the server, or NoMemtable.
type MemtableDescription struct {
	Memtable
	// Entries counts those that insert or delete, and Rows what they insert, repeats included.
	Entries   int64 `json:"entries"`
	Rows      int64 `json:"rows"`
	Deletions int64 `json:"deletions"`
	Snapshots int64 `json:"snapshots"`
	// Times are those of the rows, and nil if there are none.
	Times *timerange.Range `json:"times,omitempty"`
}

// Describe reads all of a node folder, or one log file. For a file it takes the memtables' names from the
// checkpoint beside it.
func Describe(ctx context.Context, path string) (*Description, error) {
	l, versions, err := openPath(ctx, path)
	if err != nil {
		return nil, err
	}
	d := &Description{Path: path, Checkpoint: l.Checkpoint.Path, Files: []FileDescription{}, Memtables: []MemtableDescription{}}
	if l.Checkpoint.Damage != nil {
		d.Damage = append(d.Damage, l.Checkpoint.Damage)
	}
	found := map[Memtable]*MemtableDescription{}
	if l.Node == path {
		for _, m := range l.Checkpoint.Live() {
			found[m] = &MemtableDescription{Memtable: m}
		}
	}
	for _, version := range versions {
		var file FileDescription
		file.End, err = l.Read(ctx, version, Selection{}, func(e *Entry) error {
			file.Entries++
			if e.Kind == Separator || e.Kind == Other {
				return nil
			}
			m, _ := l.Checkpoint.Of(e)
			if found[m] == nil {
				found[m] = &MemtableDescription{Memtable: m}
			}
			return found[m].add(e)
		})
		if IsDamage(err) {
			file.Ending = Damaged
			d.Damage = append(d.Damage, fault.Of(err))
		} else if err != nil {
			return nil, err
		}
		d.Files = append(d.Files, file)
	}
	byNumber := func(a, b Memtable) int { return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.File, b.File)) }
	for _, m := range slices.SortedFunc(maps.Keys(found), byNumber) {
		d.Memtables = append(d.Memtables, *found[m])
	}
	return d, nil
}

// openPath returns the log that a path is or is in, and the versions that it stands for.
func openPath(ctx context.Context, path string) (*Log, []int64, error) {
	info, err := storage.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if info.IsDir() {
		l, err := OpenLog(ctx, path)
		if err != nil {
			return nil, nil, err
		}
		return l, l.Versions(), nil
	}
	version, named := versionOf(filepath.Base(path), logName)
	if !named {
		return &Log{Checkpoint: &Checkpoint{}, files: []listedFile{{path: path}}}, []int64{0}, nil
	}
	l, err := OpenLog(ctx, storage.Dir(path))
	if err != nil {
		return nil, nil, err
	}
	// Of two files with one version, the listing has only one.
	l.files = slices.DeleteFunc(l.files, func(f listedFile) bool { return f.version <= version })
	l.files = slices.Insert(l.files, 0, listedFile{version, path})
	return l, []int64{version}, nil
}

func (m *MemtableDescription) add(e *Entry) error {
	if e.Kind == Snapshot {
		m.Snapshots++
		return nil
	}
	m.Entries++
	if e.Kind == Deletion {
		m.Deletions++
		return nil
	}
	rows, times, err := e.Extent()
	m.Rows += rows
	switch {
	case rows == 0:
	case m.Times == nil:
		m.Times = new(times)
	default:
		*m.Times = m.Times.Union(times)
	}
	return err
}
