package divide

import (
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/shape"
	"tsload/internal/treepath"
	"tsload/internal/walk"
)

// A Grouping is what a command takes for a database. What it writes or sends as one piece must lie in one.
type Grouping struct {
	keepsFilesApart bool
	// ofTreeDevice takes a path. ofTables takes the file's own database, in the shape.
	ofTreeDevice, ofTables func(string) string
}

// ByFile is for a plain split, in which all devices of a file stay together.
func ByFile() Grouping { return Grouping{keepsFilesApart: true} }

// AsMerged is for a merge, which goes by the databases that the files name. s may be nil.
func AsMerged(data *dataset.Dataset, s *shape.Shape) Grouping {
	var renamed []*dataset.File
	seen := map[string]bool{}
	for _, f := range data.Files {
		if !seen[f.Database] && !f.IsSystemData() {
			seen[f.Database] = true
			renamed = append(renamed, &dataset.File{Database: s.Database(f.Database)})
		}
	}
	return Grouping{ofTreeDevice: dataset.TreeDatabases(renamed), ofTables: func(own string) string { return dataset.TableDatabase("", own) }}
}

// AsLoaded is for a server, whose URL may name a database for the tables.
func AsLoaded(named string) Grouping {
	return Grouping{ofTreeDevice: treepath.TopDatabase, ofTables: func(own string) string { return dataset.TableDatabase(named, own) }}
}

// files returns those that the command may read, of every replica, in the order of overwrites.
func (g Grouping) files(data *dataset.Dataset) []*dataset.File {
	if g.keepsFilesApart {
		return data.InOrder()
	}
	return slices.DeleteFunc(data.InOrder(), (*dataset.File).IsSystemData)
}

func (g Grouping) databaseOf(own string, d *walk.Device) string {
	switch {
	case g.keepsFilesApart:
		return own
	case d.Table:
		return g.ofTables(own)
	default:
		return g.ofTreeDevice(d.ID.String())
	}
}
