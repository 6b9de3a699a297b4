package dataset

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/source"
	"tsload/internal/storage"
)

// A server's folders, of which only the two spaces hold its data:
//
//	home
//	  conf/iotdb-system.properties
//	  ext/load                             files that wait to be loaded, or have failed
//	  data
//	    confignode/system/confignode-system.properties
//	    datanode                           the DataNode's folder
//	      system/system.properties         beside it, files that pipes are receiving
//	      consensus                        regions on their way to or from another DataNode
//	      wal
//	      data                             a data folder; there is one on each disk
//	        sequence, unsequence           the spaces: <database>/<region>/<partition>/<file>
//	        pipe, snapshot, load           links without the later deletions, and parts of unfinished loads
//
// Names alone make no server's folder, since a user's own directories may have them too.
var (
	spaces = []string{"sequence", "unsequence"}
	// neverData are the folders of a server in which anything that looks like a data folder is a copy.
	neverData = []string{"system", "consensus", "wal", "tmp", "ext", "confignode"}
)

// dataWithin returns the paths, within a folder of a server, of all that is data. ok is false for any other directory.
func dataWithin(dir string, entries []fs.DirEntry) (paths []string, ok bool) {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if slices.ContainsFunc(spaces, has) && isDataFolder(dir) {
		return slices.Concat(spaces, usersFiles(dir, entries)), true
	}
	switch {
	case has("system") && nodeProperties(dir) != "":
	case has("data") && isNodeFolder(dir):
	case has("datanode") && holdsNodeFolder(dir):
	case (has("conf") || has("ext")) && isHome(dir):
	default:
		return nil, false
	}
	// This is deep enough for any place in which a server is told to keep its data, and ends a loop of links.
	const depth = 5
	return findSpaces(dir, "", depth), true
}

// usersFiles returns the TsFiles that lie right in a data folder with no server around it. No server puts one there.
func usersFiles(dataFolder string, entries []fs.DirEntry) (names []string) {
	if isNodeFolder(storage.Dir(dataFolder)) {
		return nil
	}
	for _, entry := range entries {
		if HasSuffix(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func findSpaces(root, within string, depth int) (paths []string) {
	dir := storage.Join(root, within)
	if isDataFolder(dir) {
		return []string{path.Join(within, spaces[0]), path.Join(within, spaces[1])}
	}
	if depth == 0 {
		return nil
	}
	names, err := subfolders(dir)
	// The search reports a folder that it cannot enter, which may be a disk that is not mounted.
	if err != nil {
		return []string{within}
	}
	for _, name := range names {
		if !slices.Contains(neverData, name) {
			paths = append(paths, findSpaces(root, path.Join(within, name), depth-1)...)
		}
	}
	return paths
}

// subfolders includes the links that are broken.
func subfolders(dir string) (names []string, err error) {
	entries, err := storage.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		info, err := storage.Stat(storage.Join(dir, entry.Name()))
		if err != nil || info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// isDataFolder goes by a file with a server's name in a server's place, or else by the DataNode around it.
func isDataFolder(dir string) bool {
	return slices.ContainsFunc(spaces, func(space string) bool {
		space = storage.Join(dir, space)
		return exists(space) && (nodeProperties(storage.Dir(dir)) != "" || holdsServerFile(space, 3))
	})
}

func holdsServerFile(dir string, depth int) bool {
	entries, _ := storage.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := storage.Join(dir, entry.Name())
		if depth > 0 {
			return !entry.Type().IsRegular() && holdsServerFile(name, depth-1)
		}
		origin, _ := source.OriginOf(name)
		return origin != nil && origin.Version != nil
	})
}

func isNodeFolder(dir string) bool {
	return nodeProperties(dir) != "" || filepath.Base(dir) == "datanode" && isDataFolder(storage.Join(dir, "data"))
}

// holdsNodeFolder reports whether a directory is the `data` of a home.
func holdsNodeFolder(dir string) bool {
	looksLikeIt := filepath.Base(dir) == "data" || exists(storage.Join(dir, "confignode"))
	return looksLikeIt && isNodeFolder(storage.Join(dir, "datanode"))
}

func isHome(dir string) bool {
	data := storage.Join(dir, "data")
	// Up to 0.13, `data` was itself what is now the DataNode's folder.
	return holdsNodeFolder(data) || isNodeFolder(data) || slices.ContainsFunc(configuredDataFolders(dir), isDataFolder)
}

// below returns those of some paths that lie in the folder of that name, as seen from there. all says that one is the folder itself.
func below(paths []string, name string) (rest []string, all bool) {
	for _, p := range paths {
		first, others, _ := strings.Cut(p, "/")
		if first == name {
			rest = append(rest, others)
		}
	}
	return rest, slices.Contains(rest, "")
}

// ShortPath returns a real path as the user would type it.
func ShortPath(real string) string {
	here, err := storage.RealPath(".")
	if err != nil || !storage.IsWithin(real, here) || here == storage.Dir(here) {
		return real
	}
	relative, _ := filepath.Rel(here, real)
	return relative
}

// realOrAbsolute is for a path that need not exist on this machine.
func realOrAbsolute(name string) string {
	real, err := storage.RealPath(name)
	if err != nil {
		real, _ = storage.Abs(name)
	}
	return real
}
