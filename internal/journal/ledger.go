package journal

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/storage"
)

// A ledger is the result of all records so far.
type ledger struct {
	shape        shape.Spec
	shard        shard.Shard
	lastSeq      int64
	files        map[Path]*file
	destinations map[string]*destination
}

// A file is the latest entry for a path, with where it stands.
type file struct {
	*Entry
	key       Key
	standings []standing
}

type standing struct {
	to     string
	state  State
	reason string
}

// A destination is what one server has been sent.
type destination struct {
	name, cluster string
	units         map[Unit]*history
	inherited     map[heir]*inheritance
}

func newLedger() *ledger {
	return &ledger{files: map[Path]*file{}, destinations: map[string]*destination{}}
}

// destination makes one if need be.
func (l *ledger) destination(name string) *destination {
	if l.destinations[name] == nil {
		l.destinations[name] = &destination{name: name, units: map[Unit]*history{}, inherited: map[heir]*inheritance{}}
	}
	return l.destinations[name]
}

func (l *ledger) inOrder() []*file {
	return slices.SortedFunc(maps.Values(l.files), func(a, b *file) int { return cmp.Compare(a.Seq, b.Seq) })
}

// standingWith has no state if the file was never offered to the destination.
func (f *file) standingWith(to string) standing {
	for _, s := range f.standings {
		if s.to == to {
			return s
		}
	}
	return standing{}
}

func (f *file) set(s standing) {
	f.standings = slices.DeleteFunc(f.standings, func(old standing) bool { return old.to == s.to })
	f.standings = append(f.standings, s)
}

func (f *file) isGone() bool {
	_, err := storage.Stat(string(f.Path))
	return errors.Is(err, fs.ErrNotExist)
}

var errUnknownRecord = errors.New("it is of no known kind, or names an unknown file")

func (l *ledger) apply(r *record) error {
	switch {
	case r.Header != nil:
		l.lastSeq = r.Header.LastSeq
	case len(r.Entries) > 0 && !slices.Contains(r.Entries, nil):
		for _, e := range r.Entries {
			l.addEntry(e, r.To)
		}
	case r.Mark != nil:
		for _, path := range r.Mark.Paths {
			if l.files[path] == nil {
				return errUnknownRecord
			}
			l.files[path].set(standing{l.destination(r.Mark.To).name, r.Mark.State, r.Mark.Reason})
		}
	case r.Sent != nil:
		l.destination(r.Sent.To).history(r.Sent.Unit).add(r.Sent)
	case r.History != nil:
		l.destination(r.History.To).units[r.History.Unit] = &r.History.history
	case r.Inherited != nil:
		l.destination(r.Inherited.To).inherited[r.Inherited.heir] = &r.Inherited.inheritance
	case r.Adopted != nil:
		l.destination(r.Adopted.To).adopt(r.Adopted)
	case r.Server != nil:
		l.destination(r.Server.To).cluster = r.Server.Cluster
	case r.Seek != nil:
		l.seek(l.destination(r.Seek.To), r.Seek.From)
	default:
		return errUnknownRecord
	}
	return nil
}

func (l *ledger) addEntry(e *Entry, to []string) {
	f := &file{Entry: e, key: e.Key()}
	before := l.files[e.Path]
	if before != nil && e.Unchanged {
		f.standings = slices.Clone(before.standings)
	}
	for _, name := range to {
		if f.standingWith(name).state != Delivered {
			f.set(standing{to: l.destination(name).name, state: Pending})
		}
	}
	if e.Renames != "" {
		delete(l.files, e.Renames)
	}
	l.files[e.Path] = f
	l.lastSeq = max(l.lastSeq, e.Seq)
}

// seek makes the entries from one on pending, and forgets that the destination has any of them.
func (l *ledger) seek(d *destination, from int64) {
	again := map[Key]bool{}
	for _, f := range l.files {
		if f.Seq >= from && f.standingWith(d.name).state != "" {
			f.set(standing{to: d.name, state: Pending})
			again[f.key] = true
		}
	}
	isForgotten := func(key Key) bool { return from <= 1 || again[key] }
	d.forget(isForgotten)
}

// readLedger reads a journal of any version.
func readLedger(path string) (*ledger, error) {
	in, err := storage.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return replay(in, path)
}

func replay(from io.Reader, path string) (*ledger, error) {
	in := bufio.NewReaderSize(from, 64<<10)
	h, offset, err := readHeader(in, path)
	if err != nil {
		return nil, err
	}
	if h.FormatVersion == 1 {
		old := newVersion1(h.LastSeq)
		err := eachRecord(in, path, offset, old.apply)
		return old.upgrade(), err
	}
	l := newLedger()
	l.lastSeq, l.shape, l.shard = h.LastSeq, h.Shape, h.Shard
	return l, eachRecord(in, path, offset, l.apply)
}

// readHeader also returns its size.
func readHeader(in *bufio.Reader, path string) (header, int64, error) {
	line, err := in.ReadBytes('\n')
	if err != nil && err != io.EOF {
		return header{}, 0, err
	}
	var first record
	if decodeRecord(line, &first) != nil || first.Header == nil || first.Header.FormatVersion < 1 {
		return header{}, 0, damaged(path, 0, "this is not a journal of tsload, or its first record is damaged")
	}
	if !first.Header.Shard.IsZero() && !first.Header.Shard.IsValid() {
		return header{}, 0, damaged(path, 0, "there is no shard %v", first.Header.Shard)
	}
	if first.Header.FormatVersion > FormatVersion {
		return header{}, 0, fault.New(fault.State, path, "the journal has format version %d", first.Header.FormatVersion).Advise("use a newer tsload")
	}
	return *first.Header, int64(len(line)), nil
}

// eachRecord applies the records from an offset on. It passes over a last one that is torn.
func eachRecord[R any](in *bufio.Reader, path string, offset int64, apply func(*R) error) error {
	for {
		line, err := in.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return err
		}
		var r R
		wrong := decodeRecord(line, &r)
		if wrong == nil {
			wrong = apply(&r)
		} else if _, err := in.Peek(1); err == io.EOF {
			return nil
		}
		if wrong != nil {
			return damaged(path, offset, "cannot read this record: %v", wrong)
		}
		offset += int64(len(line))
	}
}

func damaged(path string, offset int64, format string, args ...any) error {
	return fault.New(fault.State, path, format, args...).At(offset).
		Advise("restore it from a copy, or start with another --state, which sends everything again")
}
