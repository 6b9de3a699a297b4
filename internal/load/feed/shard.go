package feed

import (
	"tsload/internal/dataset"
	"tsload/internal/journal"
	"tsload/internal/shard/divide"
	"tsload/internal/timerange"
)

// An Outsider is a file of the dataset that a shard does not offer. Its index still has a say in the catalog.
type Outsider struct {
	journal.Entry
	// After is how many offered files come before it.
	After int
}

// Sift returns the files to offer, and the others. Both are in the order given.
func (f *Feeder) Sift(files []*dataset.File) (offered []*dataset.File, outsiders []Outsider) {
	for _, file := range files {
		if f.Division.Takes(file) || f.hasLeftShare(file) {
			offered = append(offered, file)
		} else {
			outsiders = append(outsiders, Outsider{entryOf(file), len(offered)})
		}
	}
	return offered, outsiders
}

// hasLeftShare reports whether an earlier content of the file may have been sent, and so may hide points of other files.
func (f *Feeder) hasLeftShare(file *dataset.File) bool {
	known := f.Journal.AtPath(pathOf(file))
	if known == nil {
		return false
	}
	stamp, _ := file.CurrentStamp() // a failure is met again when it is read
	return !known.Delivered || known.Stamp != stamp
}

// partOf spares a shard from reading what other shards send of a file. A manifest's checksum is of all of it.
func (f *Feeder) partOf(file *dataset.File) *timerange.Range {
	if f.Division.Role(file) == divide.Inside || file.Output != nil {
		return nil
	}
	return new(f.Division.Share().Span())
}
