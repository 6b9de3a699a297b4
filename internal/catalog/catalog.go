// Package catalog works out the one schema that a dataset's files have together: each series in its last
// type, each device aligned or not, and each table as it ended. It finds every way in which a file
// contradicts that, from indexes alone.
//
// A server's files describe the schema only as it was while each was written. So what deletions erase
// does not count, since its name may have been given to something else. Nor does a column that such a
// file only lists, or has only nulls in: it may have been dropped, and a drop leaves no trace of that kind.
//
// Files are taken one at a time: Begin, Entry.Add for each device, and then Entry.Admit unless the file
// is refused. A later file can explain an earlier one, so Reconsider may ask for all of them once more.
package catalog

import (
	"hash/maphash"
	"slices"
	"sync"

	"tsload/internal/cast"
	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/source"
	"tsload/internal/spill"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A File is what the catalog needs to know of an input.
type File struct {
	Path string
	// TableDatabase is where its tables belong.
	TableDatabase string
	Rank          source.Rank
	// Argument is the same for files that the user named as one path.
	Argument int
}

// An OldServer is the schema of the server that wrote the files.
type OldServer interface {
	// Device reports whether the tree device at a path is aligned, and whether it exists.
	Device(path string) (aligned, exists bool)
	Series(device, measurement string) (t tsfile.DataType, exists bool)
	// Table returns nil if there is no such table.
	Table(database, name string) *tsfile.TableSchema
}

// Options say what is known apart from the files. Both may be nil.
type Options struct {
	// Old has the last word.
	Old OldServer
	// AtDestination returns the tags and fields that a table has there, if any. It is asked only about a table
	// whose files do not name all its tags, or any field.
	AtDestination func(database, table string) ([]tsfile.ColumnSchema, error)
}

// atDestination has no columns if there is no destination, or the table is not there.
func (o Options) atDestination(name tableName) (schema *tsfile.TableSchema, err error) {
	schema = &tsfile.TableSchema{Name: name.table}
	if o.AtDestination != nil {
		schema.Columns, err = o.AtDestination(name.database, name.table)
	}
	return schema, err
}

// A Catalog is the schema of the files that were admitted to it. One goroutine adds and admits files,
// and any may ask.
type Catalog struct {
	Options

	lock sync.RWMutex
	admitted
	// Only the goroutine that adds files uses these. nodes also has those of entries that were never admitted, which do not count.
	nodes     *spill.Map[node]
	claimants []claimant
	// The rest is learnt from every file, also from one that is refused, so that mending a file changes no other.
	histories *spill.Map[cast.History]
	tags      map[key]knownTags
	spares    map[tableName]*tsfile.ColumnSchema
	layouts   map[tableName]layout
	// outdated says that something was learnt after a file had been judged without it.
	outdated bool
	// settled says that every file has had its turn, so that a type must no longer change.
	settled bool
}

// admitted is what some files give the schema.
type admitted struct {
	tables map[tableName]*table
	// lastTypes has the series of which some values are cast.
	lastTypes map[key]tsfile.DataType
	// adaptations has a warning for each series of which some values are cast, and each table whose tags some file misnames.
	adaptations map[key]*fault.Error
}

func newAdmitted() admitted {
	return admitted{tables: map[tableName]*table{}, lastTypes: map[key]tsfile.DataType{}, adaptations: map[key]*fault.Error{}}
}

// A node is a series, or a device, or a path with something below it.
type node struct {
	// from is a position among the claimants.
	from     int32
	isSeries bool
	dataType tsfile.DataType
	aligned  bool
}

// A claimant is a file that was the first to have some node.
type claimant struct {
	file       *File
	isAdmitted bool
}

func newNodes() *spill.Map[node] { return spill.NewMap[node](memory.Available()/4, purpose) }

const purpose = "the names of all series"

// A key is a hash of a name, which takes less memory than the name.
type key = uint64

var nameSeed = maphash.MakeSeed()

// An owner is a table, or a path of the tree, which has no database.
type owner struct {
	isTable        bool
	database, name string
}

func ownerOf(f *File, d *walk.Device) owner {
	if d.Table {
		return owner{true, f.TableDatabase, d.ID.Table()}
	}
	return owner{name: d.ID.String()}
}

// keyOf returns the key of a column, or of the node below a path. That of "" holds the alignment.
func (o owner) keyOf(child string) key {
	type fullName struct {
		owner
		child string
	}
	return maphash.Comparable(nameSeed, fullName{o, child})
}

// New returns a catalog of no files.
func New(o Options) *Catalog {
	return &Catalog{
		Options: o, admitted: newAdmitted(), nodes: newNodes(), histories: spill.NewMap[cast.History](memory.Available()/16, purpose),
		tags: map[key]knownTags{}, spares: map[tableName]*tsfile.ColumnSchema{}, layouts: map[tableName]layout{},
	}
}

// Reconsider is called when every file has had its turn. If one of them has shown that an earlier one
// was misjudged, it forgets which were admitted and returns true, and all must be taken again.
func (c *Catalog) Reconsider() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	again := c.outdated && !c.settled
	c.settled = true
	if again {
		c.admitted, c.nodes, c.claimants = newAdmitted(), newNodes(), nil
	}
	return again
}

// Complete frees what only the judging of further files would need. None may be begun after it.
func (c *Catalog) Complete() {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.nodes, c.claimants = nil, nil
}

// isFromServer reports whether the file has lived through a server's changes of schema.
func (c *Catalog) isFromServer(f *File) bool { return c.Old != nil || f.Rank.InDataDirectory() }

// Columns returns the series of a device that count. It returns false if the device itself does not.
func (c *Catalog) Columns(f *File, d *walk.Device) ([]*tsfile.Series, bool) {
	if d.IsErased() {
		return nil, false
	}
	columns := d.LiveColumns()
	if !c.isFromServer(f) {
		return columns, true
	}
	columns = slices.DeleteFunc(columns, isEmpty)
	return columns, d.Table || len(columns) > 0
}

func isEmpty(s *tsfile.Series) bool {
	return !slices.ContainsFunc(s.Chunks, func(c tsfile.Chunk) bool { return c.Stats.Count > 0 })
}

// TypeOf returns the type that an admitted file's series has in the view.
func (c *Catalog) TypeOf(f *File, d *walk.Device, s *tsfile.Series) tsfile.DataType {
	c.lock.RLock()
	defer c.lock.RUnlock()
	if len(c.lastTypes) == 0 {
		return s.Type
	}
	if last, isCast := c.lastTypes[ownerOf(f, d).keyOf(s.Name)]; isCast {
		return last
	}
	return s.Type
}

// Table returns a table's schema, or nil.
func (c *Catalog) Table(database, name string) *tsfile.TableSchema {
	c.lock.RLock()
	defer c.lock.RUnlock()
	full := tableName{database, name}
	return c.tables[full].schema(c.layouts[full])
}

// Adaptations returns warnings about what some file has otherwise than the catalog.
func (c *Catalog) Adaptations() fault.List {
	c.lock.RLock()
	defer c.lock.RUnlock()
	var all fault.List
	for _, warning := range c.adaptations {
		all = append(all, warning)
	}
	slices.SortFunc(all, func(a, b *fault.Error) int { return tsfile.CompareNames(a.Series, b.Series) })
	tally := fault.Tally{Keep: faultsOfEachKind}
	tally.Add(all...)
	return tally.Faults()
}

// Describes reports whether an admitted file could be given to a server as it is, as far as the schema
// goes: it has nothing that does not count, and says of the rest what the catalog does.
func (c *Catalog) Describes(f *File, stored *walk.File) (bool, error) {
	for i := range stored.Schemas {
		own := &stored.Schemas[i]
		if !agrees(own, c.Table(f.TableDatabase, own.Name)) {
			return false, nil
		}
	}
	for d, err := range stored.Devices() {
		if err != nil {
			return false, err
		}
		columns, counts := c.Columns(f, d)
		isCast := func(s *tsfile.Series) bool { return c.TypeOf(f, d, s) != s.Type }
		if !counts || len(columns) < len(d.Columns()) || slices.ContainsFunc(columns, isCast) {
			return false, nil
		}
		if d.Table && (d.Schema() == nil || !d.Schema().Fits(d.Device)) {
			return false, nil
		}
	}
	return true, nil
}

// agrees wants the same columns in the same order, since whichever upload comes first creates the table.
func agrees(own, whole *tsfile.TableSchema) bool {
	return whole != nil && slices.EqualFunc(own.Columns, whole.Columns, func(a, b tsfile.ColumnSchema) bool {
		return a.Name == b.Name && a.Category == b.Category && a.Type == b.Type
	})
}
