package wal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
)

// A Checkpoint says which TsFile each memtable of a node stands for. Its file has the head and the segments
// of a log file, but no footer. They hold
//
//	i64 highest memtable so far,  then records:
//	u8 kind,  i32 n,  n times { i64 memtable,  str path of its TsFile,  i64 first version }
//
// A file starts with a record of kind 0, which lists the live memtables. Kind 1 adds some, and kind 2 says
// that they are flushed. At 3 MiB the server begins a new file, and deletes the old one.
type Checkpoint struct {
	// Path is "" if the node has no checkpoint.
	Path      string
	Memtables map[int64]Memtable
	// Complete says that it has every memtable since the server started, and not only the later ones.
	Complete bool
	// Damage is what ended the reading early, or nil.
	Damage *fault.Error

	// read is how far the records have been read.
	read    mark
	records int
}

// A Memtable is rows that the server keeps in memory for one TsFile. Its number means nothing outside its
// node, nor after a restart.
type Memtable struct {
	Number int64 `json:"number"`
	// File is sequence or unsequence, the database, the region, the partition and the name, joined by slashes.
	File string `json:"file"`
	// FirstVersion is that of the log file that was open when it was made. No earlier one has its entries.
	FirstVersion int64 `json:"first_version"`
	// Live says that it is not flushed.
	Live bool `json:"live"`
}

const (
	flushedRecord = 2
	// pathParts is how many of a path's last parts stay the same if the server's folder is moved.
	pathParts = 5
)

// Live returns the memtables that are not flushed, by number.
func (c *Checkpoint) Live() []Memtable {
	live := slices.SortedFunc(maps.Values(c.Memtables), func(a, b Memtable) int { return cmp.Compare(a.Number, b.Number) })
	return slices.DeleteFunc(live, func(m Memtable) bool { return !m.Live })
}

// Of returns the memtable of an entry, or only its number if the checkpoint does not name it. An entry from
// before a memtable was made is of an earlier run of the server, which used the same number.
func (c *Checkpoint) Of(e *Entry) (m Memtable, known bool) {
	m, known = c.Memtables[e.Memtable]
	if !known || e.Position.Version < m.FirstVersion {
		return Memtable{Number: e.Memtable}, false
	}
	return m, true
}

// isOfThisRun reports whether a version is known to be from the same run of the server.
func (c *Checkpoint) isOfThisRun(version int64) bool {
	for _, m := range c.Memtables {
		if m.FirstVersion <= version {
			return true
		}
	}
	return false
}

// ReadCheckpoint reads the latest of a node's checkpoints that has a whole record.
func ReadCheckpoint(ctx context.Context, node string) (*Checkpoint, error) {
	c, h, err := openCheckpoint(ctx, node)
	if h != nil {
		h.release()
	}
	return c, err
}

// openCheckpoint is ReadCheckpoint, and also returns the open file if there is one.
func openCheckpoint(ctx context.Context, node string) (c *Checkpoint, h *handle, err error) {
	// A running server can delete a file between its listing and its opening.
	for range 3 {
		c, h, err = openLatestCheckpoint(ctx, node)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return c, h, err
}

func openLatestCheckpoint(ctx context.Context, node string) (*Checkpoint, *handle, error) {
	files, err := list(node, checkpointName)
	if err != nil {
		return nil, nil, err
	}
	for i, listed := range slices.Backward(files) {
		h, err := open(listed)
		if err != nil {
			return nil, nil, err
		}
		c := &Checkpoint{Path: h.path, Memtables: map[int64]Memtable{}, Complete: listed.version == 0}
		err = c.readMore(ctx, h)
		if err == nil && (c.records > 0 || c.Damage != nil || i == 0) {
			return c, h, nil
		}
		h.release()
		if err != nil {
			return nil, nil, err
		}
	}
	return &Checkpoint{Memtables: map[int64]Memtable{}}, nil, nil
}

// readMore takes in the records that the file has gained.
func (c *Checkpoint) readMore(ctx context.Context, h *handle) error {
	f, err := h.look()
	if err != nil {
		return err
	}
	s := newStream(f, c.read)
	defer s.close()
	for {
		in := cursor{data: s.rest}
		if s.offset == 0 {
			in.i64()
		}
		memtables := in.checkpointRecord()
		if in.err == nil {
			for _, m := range memtables {
				c.apply(m)
			}
			c.records++
			s.consume(in.at)
			c.read = s.mark()
			continue
		}
		if !errors.Is(in.err, errCutShort) {
			c.Damage = s.badRecord(&in)
			return nil
		}
		more, err := s.load(ctx)
		if err != nil {
			return err
		}
		if !more {
			c.Damage, err = s.endOfRecords(&in)
			return err
		}
	}
}

// badRecord returns nil if zeros from a power cut explain what the cursor failed at.
func (s *stream) badRecord(in *cursor) *fault.Error {
	if s.zeroed(s.offset + int64(max(in.at-1, 0))) {
		return nil
	}
	return s.damaged(s.fileOffset(s.offset), "cannot read this record of the checkpoint: %v", in.err)
}

// endOfRecords returns the damage, if any, of a stream that has no further whole record. The server gives each
// record a segment, so a crash cuts both short or neither.
func (s *stream) endOfRecords(in *cursor) (*fault.Error, error) {
	hasOnlyNumber := s.offset == 0 && len(s.rest) == 8
	switch {
	case s.damage != nil || s.format == V1 || hasOnlyNumber:
		return s.damage, nil
	case len(s.rest) > 0:
		return s.badRecord(in), nil
	}
	data, err := s.tornBytes()
	torn := cursor{data: data}
	if s.offset > 0 && len(torn.checkpointRecord()) > 0 && torn.err == nil {
		return s.damagedSize(), nil
	}
	return nil, err
}

func (c *Checkpoint) apply(m Memtable) {
	made, known := c.Memtables[m.Number]
	if known && !m.Live {
		// A snapshot moves the first version in the server's memory, from which this record was written.
		m.FirstVersion = made.FirstVersion
	}
	c.Memtables[m.Number] = m
}

func (c *cursor) checkpointRecord() (memtables []Memtable) {
	kind := c.u8()
	if kind > flushedRecord {
		c.failf("it has the unknown kind %d", kind)
	}
	for n := c.count(8 + 4 + 8); n > 0 && c.err == nil; n-- {
		m := Memtable{Number: c.i64(), Live: kind != flushedRecord}
		path := string(c.str())
		parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
		if len(parts) < pathParts || strings.Contains(path, "\x00") {
			c.failf("%.200q is not the path of a server's TsFile", path)
			break
		}
		m.File = strings.Join(parts[len(parts)-pathParts:], "/")
		m.FirstVersion = c.i64()
		memtables = append(memtables, m)
	}
	return memtables
}
