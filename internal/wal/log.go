package wal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/storage"
)

// A Log is a node folder as it was when it was opened. It keeps no file open, and its files can be read
// at the same time.
type Log struct {
	Node       string
	Checkpoint *Checkpoint

	files []listedFile
}

// OpenLog reads a node's checkpoint, and lists its files.
func OpenLog(ctx context.Context, node string) (*Log, error) {
	checkpoint, err := ReadCheckpoint(ctx, node)
	if err != nil {
		return nil, err
	}
	files, err := list(node, logName)
	if err != nil {
		return nil, err
	}
	return &Log{Node: node, Checkpoint: checkpoint, files: files}, nil
}

// Versions returns those of its files, in order.
func (l *Log) Versions() []int64 {
	versions := make([]int64, len(l.files))
	for i, f := range l.files {
		versions[i] = f.version
	}
	return versions
}

func (l *Log) indexOf(version int64) int {
	i, _ := slices.BinarySearchFunc(l.files, version, func(f listedFile, v int64) int { return cmp.Compare(f.version, v) })
	return i
}

// Size returns that of one of its versions, or 0 if the file has gone.
func (l *Log) Size(version int64) int64 {
	info, err := storage.Stat(l.files[l.indexOf(version)].path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// A Selection says what to read of a log.
type Selection struct {
	// Memtable may be nil for all.
	Memtable func(number int64) bool
	// Until is for a running server. Entries from there on are not read, and a file that the server has
	// deleted meanwhile counts as empty. It may be nil.
	Until *Position
}

// skips goes by the footer's list of memtables only for a running server. After a crash that may be damaged, and
// would then hide a whole file.
func (sel Selection) skips(f *footer) bool {
	return sel.Until != nil && sel.Memtable != nil && f != nil && f.memtables != nil && !slices.ContainsFunc(f.memtables, sel.Memtable)
}

// An End says where and how a file ends.
type End struct {
	Path    string `json:"path"`
	Version int64  `json:"version"`
	Format  Format `json:"format"`
	Size    int64  `json:"size"`
	// Ending is "" if the file was not read to its end.
	Ending Ending `json:"ending"`
	// Offset is where in the file its whole entries end.
	Offset int64 `json:"offset"`
}

// Read passes the entries of one of the log's versions to visit, in order. It returns the fault of any damage,
// once all entries before that are visited. Only the newest file may lack its footer.
func (l *Log) Read(ctx context.Context, version int64, sel Selection, visit func(*Entry) error) (End, error) {
	i := l.indexOf(version)
	end := End{Path: l.files[i].path, Version: version}
	h, err := open(l.files[i])
	if errors.Is(err, fs.ErrNotExist) && sel.Until != nil {
		return end, nil
	}
	if err != nil {
		return end, err
	}
	defer h.release()
	f, err := h.look()
	if err != nil {
		return end, err
	}
	end = End{Path: f.path, Version: version, Format: f.format, Size: f.size}
	if sel.skips(f.footer) {
		end.Ending, end.Offset = Closed, f.dataEnd
		return end, nil
	}
	r := newReader(f, mark{})
	defer r.close()
	err = r.visitAll(ctx, sel, visit)
	end.Ending = r.ending
	end.Offset = r.fileOffset(r.offset)
	// The server closes an empty file without a footer. One without a head is from a crash, and so of an earlier run.
	isEmpty := f.size == f.dataStart && (f.size == headSize || !l.Checkpoint.isOfThisRun(version))
	if err == nil && r.ending != "" && r.ending != Closed && !isEmpty && i < len(l.files)-1 {
		err = f.damaged(end.Offset, "the file has no footer although it is not the newest, so its end is lost")
	}
	if IsDamage(err) {
		end.Ending = Damaged
	}
	return end, err
}

func (r *reader) visitAll(ctx context.Context, sel Selection, visit func(*Entry) error) error {
	until := int64(math.MaxInt64)
	if sel.Until != nil && sel.Until.Version == r.version {
		until = sel.Until.Offset
	}
	for r.offset < until {
		e, err := r.next(ctx)
		switch {
		case errors.Is(err, io.EOF) && until == math.MaxInt64:
			return nil
		case errors.Is(err, io.EOF) || err == nil && r.offset > until:
			return r.changed()
		case err != nil:
			return err
		case sel.Memtable != nil && !sel.Memtable(e.Memtable):
			continue
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// IsDamage reports whether an error is about a log's bytes, so that what came before it is sound.
func IsDamage(err error) bool {
	e, ok := errors.AsType[*fault.Error](err)
	return ok && e.Code.Class() == fault.Data
}
