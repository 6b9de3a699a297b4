package dataset

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

const compactionLogSuffix = "-compaction.log"

// A compaction rewrites some files, its sources, as others, its targets. Its log exists until it is over:
//
//	source sequence root.db 1 2810 1700000000000-1-0-0.tsfile     role, space, database, region, partition, name
//	source unsequence root.db 1 2810 1700000000500-2-0-0.tsfile
//	target sequence root.db 1 2810 1700000000000-1-0-1.cross      under a working name, until it is sealed
//	empty sequence root.db 1 2810 1700000000000-1-0-1.tsfile      a file of which nothing is left
//
// The server seals and renames the targets, gives them the deletions that came meanwhile, and only then
// removes the sources. A source has all its deletions to the end: its .compaction.mods only repeats some.
// So while every source is there, the sources are the data; once one has gone, the targets are.
type compaction struct {
	log    string
	folder *DataFolder
	// These are paths within a data folder, which may be any of the DataNode's.
	sources, targets, empty []string
}

func (s *search) noteCompaction(log string) {
	origin, folder := source.OriginOf(log)
	if origin == nil {
		return
	}
	c := &compaction{log: log, folder: s.dataFolderAt(folder)}
	s.compactions = append(s.compactions, c)
	// One that cannot be read lists nothing, which is warned of.
	text, _ := storage.ReadFile(log)
	lists := map[string]*[]string{"source": &c.sources, "target": &c.targets, "empty": &c.empty}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		// A line without its end was cut off by the crash.
		if len(fields) != 6 || lists[fields[0]] == nil || !strings.HasSuffix(line, "\n") {
			continue
		}
		name := path.Join(fields[1:]...)
		list := lists[fields[0]]
		*list = append(*list, strings.TrimSuffix(name, path.Ext(name))+Suffix)
	}
}

// names reports whether the log has a file of that name.
func (c *compaction) names(file string) bool {
	return slices.ContainsFunc(slices.Concat(c.sources, c.targets), func(name string) bool { return path.Base(name) == filepath.Base(file) })
}

// recoverCompactions leaves out the files that the server would remove when it starts.
func (s *search) recoverCompactions() {
	type nodeFile struct {
		node *DataNode
		name string
	}
	obsolete := map[nodeFile]bool{}
	warnings := fault.Tally{Keep: warningsKept}
	for _, c := range s.compactions {
		names, warning := s.obsoleteFiles(c)
		warnings.Add(warning)
		for _, name := range names {
			obsolete[nodeFile{c.folder.node, name}] = true
		}
	}
	s.Warnings = append(s.Warnings, warnings.Faults()...)
	s.Files = slices.DeleteFunc(s.Files, func(f *File) bool {
		return f.DataFolder != nil && obsolete[nodeFile{f.DataFolder.node, f.PathInDataFolder()}]
	})
}

func (s *search) obsoleteFiles(c *compaction) (names []string, warning *fault.Error) {
	const (
		ifRunning = "if that server is still running, stop it and run the command again"
		recoverIt = "name every data folder of this DataNode; if these are all, start the server on a copy of its folders, stop it cleanly, and use that copy"
	)
	interrupted := func(format string, args ...any) *fault.Error {
		return fault.New(fault.Compaction, c.log, "a compaction was interrupted"+format, args...)
	}
	node := c.folder.node
	isEmpty := func(name string) bool { return slices.Contains(c.empty, name) }
	lostSource := slices.IndexFunc(c.sources, func(name string) bool { return !isEmpty(name) && node.find(name) == "" })
	lostTarget := slices.IndexFunc(c.targets, func(name string) bool { return !isEmpty(name) && !isSealed(node.find(name)) })
	switch {
	case len(c.sources) == 0 || len(c.targets) == 0 && len(c.empty) == 0:
		return nil, interrupted(", and its log does not say what it wrote, so all files count").Advise(ifRunning)
	case lostSource < 0:
		return slices.Concat(c.targets, c.empty), interrupted(" while all its source files were there, so they count and what it wrote does not").Advise(ifRunning)
	case lostTarget < 0:
		return slices.Concat(c.sources, c.empty), interrupted(" after it had begun to remove its source files, so what it wrote counts and they do not").Advise(ifRunning)
	default:
		s.doubt(c.log)
		return nil, interrupted(", and neither its source %s nor a whole target %s is here, so points may be missing", c.sources[lostSource], c.targets[lostTarget]).Advise(recoverIt)
	}
}

// find returns the path of a file on any of the DataNode's disks, or "".
func (n *DataNode) find(name string) string {
	for _, folder := range n.Folders {
		file := storage.Join(folder.Path, filepath.FromSlash(name))
		if exists(file) {
			return file
		}
	}
	return ""
}

func isSealed(name string) bool {
	info, err := storage.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := storage.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return tsfile.IsSealed(file, info.Size())
}
