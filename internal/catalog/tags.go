package catalog

import (
	"slices"

	"tsload/internal/fault"
)

// A tagList is the tags that one file lists for a table.
//
// Releases up to about 2.0.5 note a table's schema at its first row in a file, and never again. So the list
// can lack tags that were added while the file was open, or be that of a table which was dropped and made again.
type tagList struct {
	names []string
	from  *File
	// fits says that the file's schema covers all its own rows, and so shows no sign of being out of date.
	fits bool
}

// isSurerThan reports whether a list is more likely than another to be the table's.
func (l tagList) isSurerThan(other tagList) bool {
	if other.from == nil || l.fits != other.fits {
		return other.from == nil || l.fits
	}
	return l.from.Rank.CreatedMS() > other.from.Rank.CreatedMS()
}

// knownTags are what the files so far say of a table's tags.
type knownTags struct {
	// surest is the best list of a data directory.
	surest tagList
	// longest is a list that all those before it are the start of, or a destination's.
	longest []string
}

// isPrefix reports whether a table with the first tags can have grown into one with the second. Tags can
// only be added at the end, since device ids hold them by position.
func isPrefix(tags, longer []string) bool {
	return len(tags) <= len(longer) && slices.Equal(tags, longer[:len(tags)])
}

func areCompatible(a, b []string) bool { return isPrefix(a, b) || isPrefix(b, a) }

// learnTags returns what is known once the file's own list has been taken in.
func (e *Entry) learnTags(name tableName, own tagList) knownTags {
	c := e.catalog
	k := e.inCluster(owner{true, name.database, name.table}.keyOf(""))
	known := c.tags[k]
	isLate := c.settled && known.surest.from != nil && !isPrefix(known.surest.names, own.names)
	if e.file.Rank.InDataDirectory() && own.isSurerThan(known.surest) && !isLate {
		c.outdated = c.outdated || known.surest.from != nil && !slices.Equal(known.surest.names, own.names)
		known.surest = own
	}
	if !areCompatible(known.longest, known.surest.names) {
		known.longest = known.surest.names
	}
	if isPrefix(known.longest, own.names) {
		known.longest = own.names
	}
	c.tags[k] = known
	return known
}

// nameTags returns names for all the tags of the file's devices, or false after a conflict.
func (e *Entry) nameTags(name tableName, p *tablePart) (tags []string, named bool, err error) {
	own := tagList{from: e.file, fits: p.fits()}
	if p.listed != nil {
		own.names = p.listed.Tags()
	}
	if p.old != nil {
		return p.old.Tags(), e.fitsOldTags(name, p, own), nil
	}
	known := e.learnTags(name, own)
	tags = e.chooseTags(name, p, own, known.surest)
	isEnough := func(longer []string) bool { return p.depth <= len(longer) && isPrefix(tags, longer) }
	if isEnough(tags) {
		return tags, true, nil
	}
	if isEnough(known.longest) {
		return known.longest[:p.depth], true, nil
	}

	e.catalog.outdated = true
	existing, err := e.catalog.atDestination(name)
	if err != nil {
		return nil, false, err
	}
	if isEnough(existing.Tags()) {
		e.learnTags(name, tagList{names: existing.Tags(), from: e.file})
		return existing.Tags(), true, nil
	}
	e.conflict(name.table, "load it with --schema-from, or together with a later file of the table, or create the table on the destination first",
		"the device %s has %d tags, and no file names more than %d", p.deepest, p.depth, len(tags))
	return nil, false, nil
}

// chooseTags decides between the file's own list and the surest of its server.
func (e *Entry) chooseTags(name tableName, p *tablePart, own, surest tagList) []string {
	switch {
	case !e.file.Rank.InDataDirectory() || surest.from == nil:
		return own.names
	case areCompatible(own.names, surest.names):
		return surest.names
	case own.fits && e.file.Argument != surest.from.Argument:
		// They may be two servers that each have a table of this name.
		return own.names
	}
	e.noteRemade(name, p, surest.names, surest.from.Path)
	return surest.names
}

func (e *Entry) fitsOldTags(name tableName, p *tablePart, own tagList) bool {
	tags := p.old.Tags()
	switch {
	case p.depth > len(tags):
		e.conflict(name.table, oldServerAdvice, "the device %s has %d tags, and on the old server the table has only %q", p.deepest, p.depth, tags)
		return false
	case areCompatible(own.names, tags):
	case e.file.Rank.InDataDirectory():
		e.noteRemade(name, p, tags, "the old server")
	default:
		e.conflict(name.table, oldServerAdvice, "the table's tags are %q here, and %q on the old server", own.names, tags)
		return false
	}
	return true
}

// noteRemade warns that the file's own names for the tags are overruled.
func (e *Entry) noteRemade(name tableName, p *tablePart, tags []string, whose string) {
	warning := fault.New(fault.Adapted, e.file.Path, "the file calls the table's tags %q, and %s calls them %q, which counts", p.listed.Tags(), whose, tags).
		Advise("that is as expected if the table was dropped and made again while the file was open")
	e.adapt(owner{true, name.database, name.table}.keyOf(""), warning.In(name.table), tags)
}
