package wal

import (
	"errors"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/timerange"
)

// A Kind is what an entry does.
type Kind uint8

// The kinds of entry.
const (
	// Insertion adds rows to a memtable.
	Insertion Kind = iota
	// Deletion removes points that the memtable holds at that moment.
	Deletion
	// Snapshot repeats all that a memtable holds.
	Snapshot
	// Separator ends the entries of one request.
	Separator
	// Other has no rows. It is about an OBJECT value's content or a LOAD, or is a snapshot of no memtable.
	Other
)

// NoMemtable is the number under which a deletion is logged that met no open memtable.
const NoMemtable = -1

// An Entry is valid until the next. It does not state its length.
//
//	u8 type,  i64 memtable,  but for snapshots { i16 form,  i64 search index },  then by type
//	  4       a row (insert.go)
//	  8       i32 n,  n rows
//	  5       a tablet (insert.go)
//	  6       i32 n,  n times str path pattern,  i64 start,  i64 end
//	  11      svar n,  n table records as in a .mods2 file
//	  9       nothing
//	  3, 10   a snapshot (snapshot.go)
//	  12, 13  not read: only the footer tells their size
type Entry struct {
	Kind     Kind
	Memtable int64
	// Position is where it starts.
	Position  Position
	Size      int
	Deletions []mods.Deletion

	// request is the search index, which the entries of one request share, or noRequest.
	request int64
	// endsRequest is how later servers do without a separator.
	endsRequest bool

	file       *file
	fileOffset int64
	entryType  byte
	table      bool
	body       []byte
	// inserts is how many the entry has. The parser is left holding the last.
	inserts int
	parser  parser
}

const noRequest = -1

const (
	typeOldSnapshot   = 3
	typeRow           = 4
	typeTablet        = 5
	typeTreeDeletion  = 6
	typeRows          = 8
	typeSeparator     = 9
	typeSnapshot      = 10
	typeTableDeletion = 11
	typeObject        = 12
	typeLoad          = 13
)

// entryTypes has for each type the form that it takes in the tree model and in the table model.
var entryTypes = [256]struct {
	kind        Kind
	tree, table int16
}{
	typeRow:           {Insertion, 14, 2001},
	typeRows:          {Insertion, 15, 2002},
	typeTablet:        {Insertion, 13, 2000},
	typeTreeDeletion:  {Deletion, 44, 44},
	typeTableDeletion: {Deletion, 2003, 2003},
	typeSeparator:     {Separator, 97, 97},
}

// entryHeadSize is that of the type, memtable and form.
const entryHeadSize = 1 + 8 + 2

var errNeedsSize = errors.New("its size is known only from a footer")

// parse reads the entry that data starts with, and checks all of it. It returns how far it came.
func (e *Entry) parse(data []byte) (int, error) {
	c := &e.parser.cursor
	*c = cursor{data: data}
	e.entryType = c.u8()
	e.Deletions = e.Deletions[:0]
	e.request = noRequest
	e.endsRequest = false
	e.inserts = 0
	switch {
	case e.entryType == typeSnapshot || e.entryType == typeOldSnapshot:
		e.Kind = Snapshot
		e.Memtable = c.i64()
		if c.left() > 0 && data[c.at] == noContent {
			e.Kind = Other
		}
	case e.entryType == typeObject || e.entryType == typeLoad:
		e.Kind = Other
		e.Memtable = c.i64()
		c.fail(errNeedsSize)
	case entryTypes[e.entryType].tree != 0:
		e.parseHead(c)
	default:
		c.failf("it has the unknown type %d", e.entryType)
	}
	if c.err != nil {
		return c.at, c.err
	}
	from := c.at
	switch e.entryType {
	case typeTreeDeletion:
		e.parseTreeDeletion(c)
	case typeTableDeletion:
		e.parseTableDeletion(c)
	default:
		e.parseInserts(nil)
	}
	e.body = data[from:c.at]
	e.Size = c.at
	return c.at, c.err
}

func (e *Entry) parseHead(c *cursor) {
	known := entryTypes[e.entryType]
	e.Kind = known.kind
	e.Memtable = c.i64()
	form := c.i16()
	if form != known.tree && form != known.table {
		c.failf("type %d does not come in the form %d", e.entryType, form)
	}
	e.table = form != known.tree
	const topBit = -1 << 63
	index := c.i64()
	if index != -1 && index != topBit {
		e.request = index &^ topBit
		e.endsRequest = index < 0
	}
}

func (e *Entry) parseTreeDeletion(c *cursor) {
	var patterns [][]byte
	for range c.count(4) {
		patterns = append(patterns, c.str())
	}
	times := timerange.Of(c.i64(), c.i64())
	for i := 0; i < len(patterns) && c.err == nil; i++ {
		deletion, err := mods.TreeDeletion(string(patterns[i]), times)
		c.fail(err)
		e.Deletions = append(e.Deletions, deletion)
	}
}

func (e *Entry) parseTableDeletion(c *cursor) {
	for n := c.fitting(c.svar(), 1); n > 0 && c.err == nil; n-- {
		deletion, size, err := mods.ReadTableDeletion(c.data[c.at:])
		c.bytes(size)
		if errors.Is(err, mods.ErrCutOff) {
			err = errCutShort
		}
		c.fail(err)
		e.Deletions = append(e.Deletions, deletion)
	}
}

// parseInserts passes each to visit, which may be nil.
func (e *Entry) parseInserts(visit func(*Insert) error) {
	p := &e.parser
	p.visit = visit
	switch e.entryType {
	case typeRow:
		e.inserts = 1
		p.row(e.table)
	case typeRows:
		e.inserts = p.count(leastRowSize)
		for i := 0; i < e.inserts && p.err == nil; i++ {
			p.row(e.table)
		}
	case typeTablet:
		e.inserts = 1
		p.tablet(e.table)
	case typeSnapshot, typeOldSnapshot:
		p.snapshot(e.entryType == typeSnapshot)
	}
}

// EachInsert passes the rows of an insertion or a snapshot to visit, in order, until that fails.
func (e *Entry) EachInsert(visit func(*Insert) error) error {
	if e.inserts == 1 {
		return visit(&e.parser.insert)
	}
	e.parser.cursor = cursor{data: e.body}
	var refused error
	e.parseInserts(func(in *Insert) error {
		refused = visit(in)
		return refused
	})
	if refused == nil && e.parser.err != nil {
		return e.Damaged("%v", e.parser.err)
	}
	return refused
}

// Format returns that of the entry's file.
func (e *Entry) Format() Format { return e.file.format }

// Damaged returns the fault of an entry that makes no sense.
func (e *Entry) Damaged(format string, args ...any) *fault.Error {
	return e.file.damaged(e.fileOffset, "cannot read this entry: "+format, args...)
}

// Extent returns how many rows an insertion or a snapshot has, and the times that it or a deletion spans.
func (e *Entry) Extent() (rows int64, times timerange.Range, err error) {
	times = timerange.None
	for _, d := range e.Deletions {
		times = times.Union(d.Times())
	}
	err = e.EachInsert(func(in *Insert) error {
		rows += int64(in.Rows())
		times = times.Union(in.Span())
		return nil
	})
	return rows, times, err
}
