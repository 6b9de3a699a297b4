package dataset

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// A DataFolder is one that the dataset has files of, or that a split in the dataset had.
type DataFolder struct {
	manifest.DataFolder
	node *DataNode
	// onDisk says that it was met itself, and not only in a manifest.
	onDisk bool
	// databases has the names of those that have a folder in it.
	databases []string
	// logs has the wal folders that it leads to, and keepsNoLog says why its server has none.
	logs       []string
	keepsNoLog *fault.Error
	// floatPrecision is nil unless its server's configuration is there.
	floatPrecision *int
	// disks is how many data folders its server's settings name, or 0.
	disks int
}

// IsOnDisk reports whether it was met itself, and not only in a manifest.
func (f *DataFolder) IsOnDisk() bool { return f.onDisk }

// dataFolderAt returns the data folder that a search has met at a path.
func (s *search) dataFolderAt(name string) *DataFolder {
	folder := s.foldersByName[name]
	if folder == nil {
		folder = s.dataFolder(manifest.DataFolder{Path: realOrAbsolute(name)})
		folder.onDisk = true
		s.foldersByName[name] = folder
	}
	return folder
}

// dataFolder adds a folder unless the dataset has one at that path.
func (s *search) dataFolder(described manifest.DataFolder) *DataFolder {
	folder := s.foldersByPath[described.Path]
	if folder == nil {
		folder = &DataFolder{DataFolder: described}
		s.foldersByPath[described.Path] = folder
		s.folders = append(s.folders, folder)
	}
	return folder
}

// noteDirectory records a space, a database or a region that is about to be listed, since one without files says something too.
func (s *search) noteDirectory(name string, excluded bool) {
	name, _ = storage.Abs(name)
	var within []string
	for !slices.Contains(spaces, filepath.Base(name)) {
		if len(within) == 2 {
			return
		}
		within = slices.Insert(within, 0, source.ValidName(filepath.Base(name)))
		name = storage.Dir(name)
	}
	dir := storage.Dir(name)
	if s.foldersByName[dir] == nil && !isDataFolder(dir) {
		return
	}
	folder := s.dataFolderAt(dir)
	switch {
	case excluded:
		s.incomplete[folder] = true
	case len(within) == 0:
	case len(within) == 1:
		folder.databases = append(folder.databases, within[0])
	default:
		folder.addRegion(within[0], within[1])
	}
}

func (f *DataFolder) addRegion(database, name string) {
	id, err := strconv.ParseInt(name, 10, 64)
	if err == nil && f.region(database, id) == nil {
		f.Regions = append(f.Regions, manifest.Region{Database: database, ID: id})
	}
}

// wasListed reports whether the search has been in each space that the folder has.
func (s *search) wasListed(folder *DataFolder) bool {
	return !slices.ContainsFunc(spaces, func(space string) bool {
		space = storage.Join(folder.Path, space)
		return exists(space) && !s.seen[realOrAbsolute(space)]
	})
}

// regionList is where a DataNode has a folder for each of its regions. It exists only if the DataNode is known.
func (f *DataFolder) regionList() string {
	list := storage.Join(f.Node, "system", "databases")
	if f.Node == "" || !exists(list) {
		return ""
	}
	return list
}

// addUnflushedRegions adds those that a data folder does not show, as they have never had a file.
func (f *DataFolder) addUnflushedRegions() {
	if !f.Whole || f.regionList() == "" {
		return
	}
	databases, _ := subfolders(f.regionList())
	for _, database := range databases {
		regions, _ := subfolders(storage.Join(f.regionList(), database))
		for _, region := range regions {
			// 2.0 can leave a dropped region in the list, but removes its consensus group.
			if f.hasConsensusGroup(region) {
				f.databases = append(f.databases, source.ValidName(database))
				f.addRegion(source.ValidName(database), region)
			}
		}
	}
}

func (f *DataFolder) hasConsensusGroup(region string) bool {
	return f.Node != "" && exists(storage.Join(f.Node, "consensus", "data_region", "1_"+region))
}

// region returns nil unless the folder of that region was listed.
func (f *DataFolder) region(database string, id int64) *manifest.Region {
	i := slices.IndexFunc(f.Regions, func(r manifest.Region) bool { return r.ID == id && r.Database == database })
	if i < 0 {
		return nil
	}
	return &f.Regions[i]
}

// noteCompleteness records where a folder only seems to lack files.
func (s *search) noteCompleteness() {
	for _, f := range s.Excluded {
		if f.DataFolder == nil {
			continue
		}
		s.incomplete[f.DataFolder] = true
		region := f.DataFolder.region(f.Origin.Database, f.Origin.Region)
		if region != nil && !slices.Contains(region.Excluded, f.Origin.Partition) {
			region.Excluded = append(slices.Clone(region.Excluded), f.Origin.Partition)
		}
	}
	for _, folder := range s.folders {
		folder.Whole = (folder.Whole || folder.onDisk && s.wasListed(folder)) && !s.incomplete[folder]
	}
}

// PathInDataFolder returns <space>/<database>/<region>/<partition>/<name>, by which a server's logs know the file.
// It is for a file that has an origin. An output has that of its source.
func (f *File) PathInDataFolder() string {
	o := f.Origin
	return path.Join(o.Space, o.Database, strconv.FormatInt(o.Region, 10), strconv.FormatInt(o.Partition, 10), cmp.Or(f.serverName, filepath.Base(f.Path)))
}

// An installation is where a data folder's server has its other folders. Either may be "".
type installation struct{ home, node string }

// identifyDataFolders reads what lies around each: which DataNode it is of, and that server's settings.
func (s *search) identifyDataFolders() {
	met := slices.DeleteFunc(slices.Clone(s.folders), func(f *DataFolder) bool { return !f.onDisk })
	configured := configuredHomes(met)
	installations := map[*DataFolder]installation{}
	for _, folder := range met {
		at := installationAround(folder.Path)
		home := configured[folder.Path]
		if at.node == "" && home != "" {
			at = installationAround(storage.Join(home, "data", "datanode", "data"))
			at.home = home
		}
		installations[folder] = at
		s.identify(folder, at)
		s.locateLogs(folder, at)
		folder.addUnflushedRegions()
		if folder.isUsed(s.Files) {
			s.readSettings(at)
		}
	}
	for _, folder := range met {
		s.warnOfOtherDisks(folder, installations[folder].home)
	}
}

func (f *DataFolder) isUsed(files []*File) bool {
	return len(f.databases) > 0 || slices.ContainsFunc(files, func(file *File) bool { return file.DataFolder == f })
}

// installationAround goes only by the server's own layout. A home further up may be that of the new
// server, into which the old one's data was copied.
func installationAround(dataFolder string) (at installation) {
	// A snapshot is the deepest, at data/snapshot/<region>/<number>.
	const deepest = 4
	dir := dataFolder
	for range deepest {
		dir = storage.Dir(dir)
		if nodeProperties(dir) != "" || filepath.Base(dir) == "datanode" {
			at.node = dir
			break
		}
	}
	data := cmp.Or(at.node, storage.Dir(dataFolder))
	if filepath.Base(data) == "datanode" {
		data = storage.Dir(data)
	}
	if filepath.Base(data) == "data" {
		at.home = storage.Dir(data)
	}
	return at
}

// configuredHomes returns, by data folder, the home whose settings name it. It looks above each folder for homes.
func configuredHomes(folders []*DataFolder) map[string]string {
	homes, tried := map[string]string{}, map[string]bool{}
	for _, folder := range folders {
		for dir := storage.Dir(folder.Path); !tried[dir]; dir = storage.Dir(dir) {
			tried[dir] = true
			for _, name := range configuredDataFolders(dir) {
				homes[name] = cmp.Or(homes[name], dir)
			}
		}
	}
	return homes
}

func (s *search) identify(folder *DataFolder, at installation) {
	file := ""
	if at.node != "" {
		file = nodeProperties(at.node)
	}
	if file != "" {
		values := s.properties(file)
		folder.Node, folder.ClusterID, folder.NodeID = at.node, values["cluster_id"], values["data_node_id"]
	}
	// A snapshot is a copy of one region, and never a disk.
	if folder.isSnapshot() {
		folder.Node, folder.NodeID = folder.Path, ""
	}
}

func (f *DataFolder) isSnapshot() bool {
	above := storage.Dir(storage.Dir(f.Path))
	return filepath.Base(above) == "snapshot" && isDataFolder(storage.Dir(above))
}

// warnOfOtherDisks goes by number, since the folders may have been copied to other places than the settings name.
func (s *search) warnOfOtherDisks(folder *DataFolder, home string) {
	if home == "" || !folder.Whole || folder.isSnapshot() {
		return
	}
	configured := configuredDataFolders(home)
	folder.disks = len(configured)
	var lacking []string
	for _, name := range configured {
		if s.foldersByPath[name] == nil && !isUnusedDisk(name) {
			lacking = append(lacking, ShortPath(name))
		}
	}
	given := 0
	for _, other := range s.folders {
		if other.Node == "" || other.Node == folder.Node {
			given++
		}
	}
	if len(lacking) > 0 && given < len(configured) {
		s.warnOnce(fault.New(fault.Missing, ShortPath(home), "this server's settings say that it also keeps data in %s", strings.Join(lacking, " and ")).
			Advise("name all its data folders in one command, since each has only some of the files"))
	}
}

func isUnusedDisk(dir string) bool {
	return exists(storage.Join(dir, spaces[0])) && !isDataFolder(dir)
}

// mayBeEmpty reports whether a path without TsFiles is no mistake: it is one of several, and has a server's data folder.
func (s *search) mayBeEmpty(name string) bool {
	dir := realOrAbsolute(name)
	isWithin := func(f *DataFolder) bool { return f.onDisk && storage.IsWithin(f.Path, dir) }
	return s.paths > 1 && (isUnusedDisk(dir) || slices.ContainsFunc(s.folders, isWithin))
}
