package dataset

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/source"
	"tsload/internal/storage"
)

const (
	resourceSuffix = ".resource"
	// settledSuffix marks a deletion file that a server has written anew, and not yet renamed.
	settledSuffix = ".settle"
	// warningsKept is how many warnings of one kind are shown.
	warningsKept = 5
)

// warnOfNonData names what was passed over in servers' folders, where it holds TsFiles that no other path has brought in.
func (s *search) warnOfNonData() {
	warnings := fault.Tally{Keep: 2 * warningsKept}
	for _, name := range s.nonData {
		n := s.countUnseen(name)
		if n > 0 {
			warnings.Add(fault.New(fault.Extra, name, "%s left out, as a server's data is only in its sequence and unsequence folders", countOf(n, "TsFile")).
				Advise("name this path itself to include it"))
		}
	}
	s.Warnings = append(s.Warnings, warnings.Faults()...)
}

// countUnseen passes over what it cannot read, since none of it is wanted.
func (s *search) countUnseen(root string) (n int) {
	_ = storage.WalkDir(realOrAbsolute(root), func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && !entry.IsDir() && HasSuffix(name) && !s.seen[name] {
			n++
		}
		return nil
	})
	return n
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// noteCompanion looks at a file that is no TsFile, for what it says about those beside it.
func (s *search) noteCompanion(name string, siblings []fs.DirEntry) {
	// The entries are sorted by name.
	lacks := func(other string) bool {
		_, found := slices.BinarySearchFunc(siblings, filepath.Base(other), func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		return !found
	}
	tsFile, isResource := strings.CutSuffix(name, resourceSuffix)
	deletionFile, isSettled := strings.CutSuffix(name, settledSuffix)
	switch {
	case strings.HasSuffix(name, compactionLogSuffix):
		s.noteCompaction(name)
	case isResource && HasSuffix(tsFile) && lacks(tsFile) && !s.exclusion.matches(tsFile):
		s.absent = append(s.absent, tsFile)
	case isSettled && lacks(deletionFile):
		for _, suffix := range []string{mods.TextSuffix, mods.BinarySuffix} {
			owner, ok := strings.CutSuffix(deletionFile, suffix)
			if ok {
				s.unrenamed[owner] = deletionFile
			}
		}
	}
}

// A DatabasePartition is one partition of one database, as the old server numbered them.
type DatabasePartition struct {
	Database  string
	Partition int64
}

// Doubtful returns the partitions in which the listing may lack points: a .resource is without its TsFile,
// a compaction has neither its sources nor its targets, or a file's deletions are being rewritten.
func (d *Dataset) Doubtful() []DatabasePartition { return d.doubtful }

// doubt notes the partition of a file, if that lies in a data folder.
func (s *search) doubt(name string) {
	origin, _ := source.OriginOf(name)
	if origin == nil {
		return
	}
	at := DatabasePartition{origin.Database, origin.Partition}
	if !slices.Contains(s.doubtful, at) {
		s.doubtful = append(s.doubtful, at)
	}
}

// warnOfAbsentFiles is about each .resource without its TsFile, unless a compaction explains it.
func (s *search) warnOfAbsentFiles() {
	warnings := fault.Tally{Keep: warningsKept}
	for _, name := range s.absent {
		if !slices.ContainsFunc(s.compactions, func(c *compaction) bool { return c.names(name) }) {
			s.doubt(name)
			warnings.Add(fault.New(fault.Missing, name, "only its .resource is here, so its points are not among the inputs").
				Advise("if the server moved it to remote storage, or the copy is not whole, fetch it to this place; if it is not wanted, say so with --exclude"))
		}
	}
	s.Warnings = append(s.Warnings, warnings.Faults()...)
}

// refuseUnrenamed takes out the files whose deletions are where no command would find them.
func (s *search) refuseUnrenamed() {
	s.Files = slices.DeleteFunc(s.Files, func(f *File) bool {
		deletionFile, ok := s.unrenamed[f.Path]
		if ok {
			s.doubt(f.Path)
			s.Problems = append(s.Problems, fault.New(fault.Compaction, f.Path, "the server stopped while it rewrote this file's deletions, so deleted points would come back").
				Advise("copy %s to %s, as the server would when it starts", deletionFile+settledSuffix, deletionFile))
		}
		return ok
	})
}
