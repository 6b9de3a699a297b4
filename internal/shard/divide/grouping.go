package divide

import (
	"slices"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/shape"
	"tsload/internal/treepath"
	"tsload/internal/walk"
)

// A Grouping is what a command takes for a database. What it writes or sends as one piece must lie in one.
type Grouping struct {
	keepsFilesApart bool
	// ofTreeDevice takes a path. ofFile takes the file's own database, and is for all its other devices.
	ofTreeDevice, ofFile func(string) string
}

// ByFile is for a plain split, in which all devices of a file stay together. s may be nil, here and below.
func ByFile(s *shape.Shape) Grouping {
	return Grouping{keepsFilesApart: true, ofFile: func(own string) string { return dataset.ReshapedDatabase(s, own) }}
}

// AsMerged is for a merge, which goes by the databases that the files name.
func AsMerged(data *dataset.Dataset, s *shape.Shape) Grouping {
	var renamed []*dataset.File
	seen := map[string]bool{}
	for _, f := range data.Files {
		if !seen[f.Database] && !f.IsSystemData() {
			seen[f.Database] = true
			renamed = append(renamed, &dataset.File{Database: dataset.ReshapedDatabase(s, f.Database)})
		}
	}
	ofTables := func(own string) string { return dataset.TableDatabase("", dataset.ReshapedDatabase(s, own)) }
	return Grouping{ofTreeDevice: dataset.TreeDatabases(renamed), ofFile: ofTables}
}

// AsLoaded is for a server, whose URL may name a database for the tables. It takes those names in lower case, and so all are here.
func AsLoaded(named string, s *shape.Shape) Grouping {
	return Grouping{
		ofTreeDevice: func(path string) string { return strings.ToLower(treepath.TopDatabase(path)) },
		ofFile:       func(own string) string { return strings.ToLower(dataset.TableDatabase(named, s.Database(own))) },
	}
}

// files returns those that the command may read, of every replica, in the order of overwrites.
func (g Grouping) files(data *dataset.Dataset) []*dataset.File {
	if g.keepsFilesApart {
		return data.InOrder()
	}
	return slices.DeleteFunc(data.InOrder(), (*dataset.File).IsSystemData)
}

func (g Grouping) databaseOf(f *dataset.File, d *walk.Device) string {
	if g.keepsFilesApart || d.Table {
		return g.ofFile(f.Database)
	}
	return g.ofTreeDevice(d.ID.String())
}
