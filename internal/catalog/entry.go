package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"tsload/internal/cast"
	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

const faultsOfEachKind = 20

// An Entry is what one file would add to a catalog.
type Entry struct {
	catalog *Catalog
	file    *File
	admitted
	// claimant is its position among those of the catalog, or -1 while it has claimed no node.
	claimant int32
	// parts has what the file says of each table, until finish joins that with what is admitted.
	parts     map[string]*tablePart
	conflicts fault.Tally
	// adapted has the name and the new form of each series that is cast, and each table whose tags are renamed.
	adapted []byte
	// rescaled says that the file's times and TIMESTAMP values have been given another unit.
	rescaled bool
}

// Begin starts on a file. No other may be admitted until this one is, or is given up.
func (c *Catalog) Begin(f *File) *Entry {
	return &Entry{catalog: c, file: f, admitted: newAdmitted(), claimant: -1, parts: map[string]*tablePart{}, conflicts: fault.Tally{Keep: faultsOfEachKind}}
}

// Conflicts returns the ways in which the file contradicts itself, the admitted files or the old server.
func (e *Entry) Conflicts() fault.List { return e.conflicts.Faults() }

// IsNovel reports whether the file has a series, a device or a column that no admitted file has.
func (e *Entry) IsNovel() bool { return e.claimant >= 0 || len(e.tables) > 0 }

// Admit adds a file that has no conflicts to the catalog.
func (e *Entry) Admit() {
	c := e.catalog
	c.lock.Lock()
	defer c.lock.Unlock()
	if e.claimant >= 0 {
		c.claimants[e.claimant].isAdmitted = true
	}
	maps.Copy(c.lastTypes, e.lastTypes)
	maps.Copy(c.tables, e.tables)
	maps.Copy(c.adaptations, e.adaptations)
}

// Columns is that of the catalog, for this file.
func (e *Entry) Columns(d *walk.Device) ([]*tsfile.Series, bool) { return e.catalog.Columns(e.file, d) }

// TypeOf returns the type that one of the file's series would have in the view.
func (e *Entry) TypeOf(d *walk.Device, s *tsfile.Series) tsfile.DataType {
	t, exists := e.lastType(ownerOf(e.file, d), s)
	if !exists {
		return s.Type
	}
	return t
}

// Table returns the schema that one of the file's tables would have, or nil if it has a conflict.
func (e *Entry) Table(name string) *tsfile.TableSchema {
	full := tableName{e.file.TableDatabase, name}
	if e.parts[name] == nil || e.parts[name].conflicts {
		return nil
	}
	return cmp.Or(e.tables[full], e.catalog.tables[full]).schema(e.catalog.layouts[full])
}

func (e *Entry) conflict(in, advice, format string, args ...any) {
	e.conflicts.Add(fault.New(fault.Schema, e.file.Path, format, args...).In(in).Advise("%s", advice))
}

const (
	disagreementAdvice = "compare the two with `tsload inspect --series`, and leave one out with --exclude"
	oldServerAdvice    = "if the server has changed since its files were copied, copy them again; load files that are not its own in a run without --schema-from"
)

// Add takes the file's next device. Finish follows the last.
func (e *Entry) Add(d *walk.Device) {
	columns, counts := e.Columns(d)
	if !counts {
		return
	}
	e.rescaled = d.File.IsRescaled
	o := ownerOf(e.file, d)
	isNew := e.claimAlignment(o, d)
	if d.Table {
		columns = e.addTableDevice(d, columns)
	} else if isNew {
		e.claimPath(o.name)
	}
	for _, s := range columns {
		e.addSeries(o, s)
	}
}

// claim returns the node that has a key, which is the given one if none had it.
func (e *Entry) claim(k key, n node) (holder node, isNew bool) {
	c := e.catalog
	first, found := c.nodes.Get(k)
	if found && (first.from == e.claimant || c.claimants[first.from].isAdmitted) {
		return first, false
	}
	if e.claimant < 0 {
		e.claimant = int32(len(c.claimants))
		c.claimants = append(c.claimants, claimant{file: e.file})
	}
	n.from = e.claimant
	c.nodes.Put(k, n)
	return n, true
}

// whereFirst names the file that has claimed a node.
func (e *Entry) whereFirst(n node) string { return e.where(e.catalog.claimants[n.from].file) }

func (e *Entry) where(f *File) string {
	if f == e.file {
		return "this file"
	}
	return f.Path
}

func alignment(aligned bool) string {
	if aligned {
		return "aligned"
	}
	return "not aligned"
}

// claimAlignment reports whether the device's owner is new.
func (e *Entry) claimAlignment(o owner, d *walk.Device) bool {
	aligned := d.Aligned()
	if e.catalog.Old != nil && !o.isTable {
		alignedThere, exists := e.catalog.Old.Device(o.name)
		if exists && alignedThere != aligned {
			e.conflict(o.name, oldServerAdvice, "the device is %s here, and %s on the old server", alignment(aligned), alignment(alignedThere))
		}
	}
	first, isNew := e.claim(o.keyOf(""), node{aligned: aligned})
	if first.aligned != aligned {
		e.conflict(d.ID.String(), disagreementAdvice, "the device is %s here, and %s in %s", alignment(aligned), alignment(first.aligned), e.whereFirst(first))
	}
	return isNew
}

// claimPath notes that a device, and each path above it, has something below it.
func (e *Entry) claimPath(device string) {
	for path := device; strings.Contains(path, "."); {
		parent, name := treepath.Cut(path)
		first, isNew := e.claim(owner{name: parent}.keyOf(name), node{})
		if first.isSeries {
			e.conflict(path, disagreementAdvice, "the device %s is at or below this series of %s, and a series can have nothing below it", device, e.whereFirst(first))
		}
		if !isNew {
			return
		}
		path = parent
	}
}

func (e *Entry) addSeries(o owner, s *tsfile.Series) {
	name := func() string { return o.name + "." + s.Name }
	k := o.keyOf(s.Name)
	e.learnType(e.inCluster(k), s.Type)
	last, exists := e.lastType(o, s)
	switch {
	case !exists:
		e.conflict(name(), oldServerAdvice, "the file has points of this series, which the old server does not have")
		return
	case !cast.Possible(s.Type, last):
		e.conflict(name(), oldServerAdvice, "the series is %v here, and %v on the old server, to which that cannot be cast", s.Type, last)
		return
	case e.rescaled && s.Type != last && (s.Type == tsfile.Timestamp || last == tsfile.Timestamp):
		e.conflict(name(), "cast it first, with `tsload split --merge`, and give that folder to this command",
			"the series was altered from %v to %v, and only TIMESTAMP values are rescaled", s.Type, last)
		return
	}
	first, _ := e.claim(k, node{isSeries: true, dataType: last})
	switch {
	case !first.isSeries:
		e.conflict(name(), disagreementAdvice, "%s has a device at or below this series, and a series can have nothing below it", e.whereFirst(first))
	case first.dataType != last:
		e.conflict(name(), disagreementAdvice, "the series is %v here, and %v in %s", last, first.dataType, e.whereFirst(first))
	case last != s.Type:
		warning := fault.New(fault.Adapted, "", "its type was altered from %v to %v, so its older values are cast, as the server does on reading", s.Type, last)
		e.adapt(k, warning.In(name()), last)
		e.lastTypes[k] = last
	}
}

// adapt notes that something of the file is given another form. The first warning about it is kept.
func (e *Entry) adapt(k key, warning *fault.Error, form any) {
	e.adapted = fmt.Appendf(e.adapted, "%q %q\n", warning.Series, form)
	if e.catalog.adaptations[k] == nil {
		e.adaptations[k] = warning
	}
}

// AdaptationKey is the same as long as the file's series and tags are given the same forms, which other
// files decide. It is "" if they keep their own.
func (e *Entry) AdaptationKey() checksum.Sum {
	if e.adapted == nil {
		return ""
	}
	return checksum.Of(e.adapted)
}

// inCluster keeps apart what is learnt from two clusters that have one database, since neither explains the other.
func (e *Entry) inCluster(k key) key { return k + key(e.file.Rank.Cluster()) }

func (e *Entry) learnType(k key, t tsfile.DataType) {
	c := e.catalog
	if c.Old != nil || !e.file.Rank.InDataDirectory() {
		return
	}
	history, known := c.histories.Get(k)
	if known && c.settled {
		return
	}
	before, _ := history.Last()
	history.Add(t, e.file.Rank.CreatedMS())
	after, _ := history.Last()
	c.outdated = c.outdated || known && after != before
	c.histories.Put(k, history)
}

// lastType returns false if the old server does not have the series.
func (e *Entry) lastType(o owner, s *tsfile.Series) (tsfile.DataType, bool) {
	c := e.catalog
	switch {
	case c.Old != nil && o.isTable:
		return e.parts[o.name].oldType(s.Name)
	case c.Old != nil:
		return c.Old.Series(o.name, s.Name)
	case !e.file.Rank.InDataDirectory():
		return s.Type, true
	}
	history, _ := c.histories.Get(e.inCluster(o.keyOf(s.Name)))
	last, explained := history.Last()
	if !explained || !cast.Possible(s.Type, last) {
		return s.Type, true
	}
	return last, true
}
