package catalog

import (
	"cmp"
	"slices"

	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A tablePart is what one file has of a table. Its schema can be out of date (see tagList), so fields
// come from the index.
type tablePart struct {
	// listed is the file's own schema, and old that of the old server. Both may be nil.
	listed, old *tsfile.TableSchema
	oldFields   map[string]tsfile.DataType
	// fields has a series of each field that has data.
	fields map[string]*tsfile.Series
	erased map[string]bool
	// deepest is the device with the most tags.
	deepest   tsfile.DeviceID
	depth     int
	conflicts bool
}

func (p *tablePart) oldType(field string) (tsfile.DataType, bool) {
	if p == nil {
		return 0, false
	}
	t, exists := p.oldFields[field]
	return t, exists
}

// fits reports whether the file's schema has all the tags and fields of its rows.
func (p *tablePart) fits() bool {
	if p.listed == nil || p.depth > len(p.listed.Tags()) {
		return false
	}
	fitting := 0
	for _, c := range p.listed.Columns {
		if s := p.fields[c.Name]; s != nil && c.Category == tsfile.Field && c.Type == s.Type {
			fitting++
		}
	}
	return fitting >= len(p.fields)
}

func (e *Entry) newPart(d *walk.Device) *tablePart {
	p := &tablePart{listed: d.Schema(), fields: map[string]*tsfile.Series{}, erased: map[string]bool{}, oldFields: map[string]tsfile.DataType{}}
	if e.catalog.Old == nil {
		return p
	}
	p.old = e.catalog.Old.Table(e.file.TableDatabase, d.ID.Table())
	if p.old == nil {
		p.conflicts = true
		e.conflict(d.ID.Table(), oldServerAdvice, "the file has rows of this table, which the old server does not have in the database %q", e.file.TableDatabase)
		return p
	}
	for _, c := range p.old.Columns {
		if c.Category == tsfile.Field {
			p.oldFields[c.Name] = c.Type
		}
	}
	return p
}

// addTableDevice returns those of the columns that no device before it had in that type.
func (e *Entry) addTableDevice(d *walk.Device, columns []*tsfile.Series) (unseen []*tsfile.Series) {
	name := d.ID.Table()
	if e.parts[name] == nil {
		e.parts[name] = e.newPart(d)
	}
	p := e.parts[name]
	if p.conflicts {
		return nil
	}
	depth := len(d.ID.Segments()) - 1
	if depth > p.depth {
		p.deepest = d.ID
		p.depth = depth
	}
	for i := range d.Series {
		if d.Erases(&d.Series[i]) {
			p.erased[d.Series[i].Name] = true
		}
	}
	for _, s := range columns {
		seen := p.fields[s.Name]
		if seen == nil || seen.Type != s.Type {
			p.fields[s.Name] = s
			unseen = append(unseen, s)
		}
	}
	return unseen
}

// Finish follows the file's last device. Its error is that of Options.AtDestination, or of the disk.
func (e *Entry) Finish() error {
	if err := cmp.Or(e.catalog.nodes.Err(), e.catalog.histories.Err()); err != nil {
		return err
	}
	for _, name := range sortedNames(e.parts) {
		p := e.parts[name]
		if p.conflicts {
			continue
		}
		full := tableName{e.file.TableDatabase, name}
		e.learnLayout(full, p)
		if err := e.learnSpare(full, p); err != nil {
			return err
		}
		tags, named, err := e.nameTags(full, p)
		if err != nil {
			return err
		}
		p.conflicts = !named || !e.join(full, p, tags)
	}
	return nil
}

// columnsOf returns the columns that the file gives a table, in the order of its own schema.
func (e *Entry) columnsOf(name string, p *tablePart, tags []string) (columns []column) {
	// given says of each name so far whether it went to a field with data.
	given := map[string]bool{}
	give := func(c tsfile.ColumnSchema, hasData bool) {
		columns = append(columns, column{ColumnSchema: c, hasData: hasData, from: e.file})
		given[c.Name] = hasData
	}
	giveField := func(c tsfile.ColumnSchema) {
		t, _ := e.lastType(owner{true, e.file.TableDatabase, name}, p.fields[c.Name])
		if t != c.Type {
			c.Type = t
			c.Encoding = t.CommonEncoding()
		}
		give(c, true)
	}
	givenTags := 0
	for _, c := range listedColumns(p.listed) {
		switch {
		case c.Category == tsfile.Field && p.fields[c.Name] != nil:
			giveField(c)
		case c.Category == tsfile.Tag:
			// The file's own name for it may have been overruled.
			if givenTags < len(tags) && tags[givenTags] == c.Name {
				give(c, false)
				givenTags++
			}
		case c.Category == tsfile.Time:
			give(c, false)
		case !e.catalog.isFromServer(e.file) && !p.erased[c.Name] && p.fields[c.Name] == nil:
			give(c, false)
		}
	}
	for _, tag := range tags[givenTags:] {
		give(tsfile.ColumnSchema{Name: tag, Type: tsfile.String, Category: tsfile.Tag}, false)
	}
	for _, field := range sortedNames(p.fields) {
		if !given[field] {
			format := p.fields[field].Chunks[0].Format
			giveField(tsfile.ColumnSchema{Name: field, Type: format.Type, Encoding: format.Encoding, Compression: format.Compression, Category: tsfile.Field})
		}
	}
	return columns
}

// listedColumns leaves out the time column that compaction lists as a field with the name "".
func listedColumns(schema *tsfile.TableSchema) []tsfile.ColumnSchema {
	if schema == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(schema.Columns), func(c tsfile.ColumnSchema) bool { return c.Name == "" && c.Type == tsfile.Vector })
}

// join adds the file's columns to those of the admitted files, and returns false after a conflict.
func (e *Entry) join(name tableName, p *tablePart, tags []string) bool {
	before := e.catalog.tables[name]
	if before == nil {
		before = &table{name: name.table}
	}
	tagsBefore := before.tags()
	if !areCompatible(tags, tagsBefore) {
		e.conflict(name.table, disagreementAdvice, "the table's tags are %q here, and %q in an earlier file", tags, tagsBefore)
		return false
	}

	joined := before.clone()
	changed := e.catalog.tables[name] == nil
	positions := map[string]int{}
	for i, c := range joined.columns {
		positions[c.Name] = i
	}
	for _, c := range e.columnsOf(name.table, p, tags) {
		i, exists := positions[c.Name]
		switch {
		case !exists:
			positions[c.Name] = len(joined.columns)
			joined.columns = append(joined.columns, c)
		case joined.columns[i].Category != c.Category:
			first := joined.columns[i]
			e.conflict(name.table+"."+c.Name, disagreementAdvice, "the column is a %v here, and a %v in %s", c.Category, first.Category, e.where(first.from))
			return false
		case !joined.columns[i].hasData && c.hasData:
			joined.columns[i] = c
		default:
			continue
		}
		changed = true
	}
	if len(joined.tags()) < len(tags) {
		e.conflict(name.table, "write the file again with a name for each", "the table's tags %q have one name twice", tags)
		return false
	}
	if joined.spare == nil {
		joined.spare = e.catalog.spares[name]
		changed = changed || joined.spare != nil
	}
	if changed {
		e.tables[name] = joined
	}
	return true
}

// learnLayout passes over a compacted file, whose order of columns is not the table's.
func (e *Entry) learnLayout(name tableName, p *tablePart) {
	c := e.catalog
	listed := listedColumns(p.listed)
	newest := layout{createdMS: e.file.Rank.CreatedMS()}
	if !e.file.Rank.InDataDirectory() || p.listed == nil || len(listed) < len(p.listed.Columns) || newest.createdMS < c.layouts[name].createdMS {
		return
	}
	for _, column := range listed {
		newest.names = append(newest.names, column.Name)
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.layouts[name] = newest
}

// learnSpare finds a field for a table whose rows have no values. A compaction lists none for such rows, so
// it may have to come from the destination, or from a later file.
func (e *Entry) learnSpare(name tableName, p *tablePart) error {
	c := e.catalog
	c.spares[name] = cmp.Or(c.spares[name], p.listedField())
	if c.spares[name] != nil || len(p.fields) > 0 {
		return nil
	}
	existing, err := c.atDestination(name)
	if err != nil {
		return err
	}
	first := slices.IndexFunc(existing.Columns, func(c tsfile.ColumnSchema) bool { return c.Category == tsfile.Field })
	if first < 0 {
		c.outdated = true
		return nil
	}
	c.spares[name] = &existing.Columns[first]
	return nil
}

// listedField returns one that is not dropped, if there is such a one.
func (p *tablePart) listedField() *tsfile.ColumnSchema {
	candidates := listedColumns(p.listed)
	if p.old != nil {
		candidates = p.old.Columns
	}
	var spare *tsfile.ColumnSchema
	for i, c := range candidates {
		if c.Category == tsfile.Field && (spare == nil || p.erased[spare.Name] && !p.erased[c.Name]) {
			spare = &candidates[i]
		}
	}
	return spare
}
