package live

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// A Shelf is one time partition of one of the source's databases.
type Shelf struct {
	Database  string `json:"database"`
	Partition int64  `json:"partition"`
}

func shelfOf(o *source.Origin) Shelf { return Shelf{o.Database, o.Partition} }

func (s Shelf) String() string { return fmt.Sprintf("partition %d of %s", s.Partition, s.Database) }

func (s Shelf) compare(other Shelf) int {
	return cmp.Or(strings.Compare(s.Database, other.Database), cmp.Compare(s.Partition, other.Partition))
}

// A listing is the files of the running servers. It never changes.
type listing struct {
	shelves map[Shelf]*shelfFiles
	// unflushed has the files of memtables, by their path in the data folder.
	unflushed map[string]*dataset.File
	// followed has the DataNodes from which each region is taken: one of each cluster.
	followed map[region][]*dataset.DataNode
	// logs has the wal folders of all the DataNodes, and hasServers says that there are any DataNodes.
	logs       []string
	hasServers bool
	// floatPrecision is nil unless their settings tell it.
	floatPrecision *int
	// problem, if not nil, is why files may be missing.
	problem *fault.Error
}

type region struct {
	database string
	id       int64
}

func regionOf(o *source.Origin) region { return region{o.Database, o.Region} }

// shelfFiles are by their real paths.
type shelfFiles struct {
	sealed    map[string]sealedFile
	unflushed map[string]*dataset.File
	// doubtful says that the folder itself shows that a file is missing, and excluded that one is left out on purpose.
	doubtful, excluded bool
}

type sealedFile struct {
	*dataset.File
	stamp source.Stamp
}

// of returns no files for a shelf that is not listed.
func (l *listing) of(s Shelf) *shelfFiles { return cmp.Or(l.shelves[s], &shelfFiles{}) }

func (l *listing) add(s Shelf) *shelfFiles {
	if l.shelves[s] == nil {
		l.shelves[s] = &shelfFiles{sealed: map[string]sealedFile{}, unflushed: map[string]*dataset.File{}}
	}
	return l.shelves[s]
}

// follows reports whether a region is taken from the DataNode that has a log.
func (l *listing) follows(r region, walNode string) bool {
	return slices.ContainsFunc(l.followed[r], func(n *dataset.DataNode) bool {
		return slices.ContainsFunc(n.Logs(), func(folder string) bool { return storage.IsWithin(walNode, folder) })
	})
}

func (f *shelfFiles) has(path string) bool {
	_, isSealed := f.sealed[path]
	return isSealed || f.unflushed[path] != nil
}

func (f *shelfFiles) isSameAs(other *shelfFiles) bool {
	return maps.EqualFunc(f.sealed, other.sealed, func(a, b sealedFile) bool { return a.stamp == b.stamp }) &&
		maps.EqualFunc(f.unflushed, other.unflushed, func(_, _ *dataset.File) bool { return true })
}

// list returns the files of the running servers, and the dataset without them.
func (s *Source) list() (*listing, *dataset.Dataset) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for tries := 1; ; tries++ {
		data := s.lister.List(s.Paths)
		l := s.take(data)
		// A file that goes while its folder is listed is no fault.
		const enough = 5
		if l.problem == nil || !errors.Is(l.problem, fs.ErrNotExist) || tries == enough {
			s.latest.Store(l)
			return l, data
		}
	}
}

// take moves the running servers' files out of a dataset.
func (s *Source) take(data *dataset.Dataset) *listing {
	l := &listing{shelves: map[Shelf]*shelfFiles{}, unflushed: map[string]*dataset.File{}, followed: map[region][]*dataset.DataNode{}}
	nodes := slices.DeleteFunc(data.DataNodes(), func(n *dataset.DataNode) bool { return !s.isRunning(n) })
	l.hasServers = len(s.running) > 0
	if !l.hasServers {
		return l
	}
	for _, n := range nodes {
		l.floatPrecision = cmp.Or(l.floatPrecision, n.FloatPrecision())
		if !s.Dataset.NoWAL {
			l.logs = append(l.logs, n.Logs()...)
		}
	}
	if i := slices.IndexFunc(data.Problems, func(e *fault.Error) bool { return e.Code != fault.NoInput }); i >= 0 {
		l.problem = data.Problems[i]
	}
	isOwn := func(f *dataset.File) bool {
		return f.Split == nil && slices.Contains(nodes, f.DataNode()) && !f.IsSystemData()
	}
	files := slices.DeleteFunc(slices.Clone(data.Files), func(f *dataset.File) bool { return !isOwn(f) })
	l.chooseReplicas(files, data.Prefer())
	for _, f := range files {
		isLeftOut := f.IsUnflushed() && s.Dataset.NoWAL
		if slices.Contains(l.followed[regionOf(f.Origin)], f.DataNode()) && !isLeftOut {
			l.addFile(f)
		}
	}
	l.noteGaps(data)

	data.Files = slices.DeleteFunc(data.Files, isOwn)
	// A running server is often in the middle of a compaction.
	data.Warnings = slices.DeleteFunc(data.Warnings, func(e *fault.Error) bool { return e.Code == fault.Compaction || e.Code == fault.Missing })
	return l
}

// isRunning goes by the log: a folder without one may be a place where files are dropped, and cleared away.
func (s *Source) isRunning(n *dataset.DataNode) bool {
	wasRunning := slices.ContainsFunc(n.Folders, func(f *dataset.DataFolder) bool { return s.running[f.Path] })
	isRunning := n.IsOnDisk() && !isInStore(n) && (wasRunning || s.takesAll || len(n.Logs()) > 0)
	if isRunning {
		for _, f := range n.Folders {
			s.running[f.Path] = true
		}
	}
	return isRunning
}

// isInStore reports whether any of a DataNode's folders is in an object store, where no server runs.
func isInStore(n *dataset.DataNode) bool {
	isURL := func(f *dataset.DataFolder) bool { return storage.IsURL(f.Path) }
	return slices.ContainsFunc(n.Folders, isURL) || slices.ContainsFunc(n.Logs(), storage.IsURL)
}

// chooseReplicas takes the first replica that --prefer names, or else the first of all. Running replicas
// cannot be compared, since they are never at the same moment.
func (l *listing) chooseReplicas(files []*dataset.File, prefer []string) {
	standing := func(f *dataset.File) int {
		i := slices.IndexFunc(prefer, func(dir string) bool { return storage.IsWithin(f.Real, dir) })
		if i < 0 {
			return len(prefer)
		}
		return i
	}
	for _, f := range slices.SortedStableFunc(slices.Values(files), func(a, b *dataset.File) int { return standing(a) - standing(b) }) {
		node, chosen := f.DataNode(), l.followed[regionOf(f.Origin)]
		isReplica := func(other *dataset.DataNode) bool {
			return other.Cluster() == node.Cluster() || other.Cluster() == "" || node.Cluster() == ""
		}
		if !slices.ContainsFunc(chosen, isReplica) {
			l.followed[regionOf(f.Origin)] = append(chosen, node)
		}
	}
}

func (l *listing) addFile(f *dataset.File) {
	files := l.add(shelfOf(f.Origin))
	if f.IsUnflushed() {
		files.unflushed[f.Real] = f
		l.unflushed[f.PathInDataFolder()] = f
		return
	}
	stamp, err := source.StampOf(f.Path)
	// Its size was that of a file that was still being flushed.
	if err == nil {
		f.Size = stamp.Size
	} else if l.problem == nil {
		l.problem = fault.Of(err)
	}
	files.sealed[f.Real] = sealedFile{f, stamp}
}

// noteGaps marks the shelves of which the listing does not have all.
func (l *listing) noteGaps(data *dataset.Dataset) {
	for _, place := range data.Doubtful() {
		l.add(Shelf{place.Database, place.Partition}).doubtful = true
	}
	for _, f := range data.Excluded {
		if f.Origin != nil && l.shelves[shelfOf(f.Origin)] != nil {
			l.shelves[shelfOf(f.Origin)].excluded = true
		}
	}
}
