package dataset

import (
	"slices"
	"strings"

	"tsload/internal/storage"
)

// A Database is one that a data folder or a manifest names.
type Database struct {
	// Name is as the folder has it: root.site.north in the tree model, and plant in the table model.
	Name  string
	Table bool
}

// Databases returns them sorted by name, also those that have no file left, and without a server's own.
func (d *Dataset) Databases() (databases []Database) {
	for _, name := range d.databaseNames() {
		databases = append(databases, Database{Name: name, Table: !strings.HasPrefix(name, "root.")})
	}
	return databases
}

func (d *Dataset) databaseNames() []string {
	if d.reshapedDatabases == nil {
		return d.ownDatabaseNames()
	}
	names := slices.Compact(slices.Sorted(slices.Values(*d.reshapedDatabases)))
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (d *Dataset) ownDatabaseNames() []string {
	var names []string
	for _, f := range d.Files {
		if f.isInServersDatabase() {
			names = append(names, f.Database)
		}
	}
	for _, folder := range d.folders {
		names = append(names, slices.DeleteFunc(slices.Clone(folder.databases), folder.isLeftover)...)
	}
	for _, split := range d.Splits {
		if split.Manifest != nil && !split.hasExcluded {
			names = append(names, split.Manifest.Inputs.Databases...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), isServersOwn)
}

// isInServersDatabase tells a database from a user's directory whose path only has the shape of a data folder.
func (f *File) isInServersDatabase() bool {
	if f.Origin != nil && f.Origin.Version != nil || f.IsOfRows() && f.Database != "" {
		return true
	}
	return f.Output != nil && slices.Contains(f.Split.Manifest.Inputs.Databases, f.Database)
}

// isLeftover reports whether a folder is no database's. A server removes those of a database that is dropped,
// but only as far as it can, and it keeps a list of the others. A file system has folders of its own.
func (f *DataFolder) isLeftover(database string) bool {
	list := f.regionList()
	dropped := list != "" && !exists(storage.Join(list, database))
	return dropped || database == "lost+found" || strings.HasPrefix(database, ".")
}

// isServersOwn reports whether a database has a server's metrics or audit log.
func isServersOwn(database string) bool {
	return strings.HasPrefix(strings.TrimPrefix(database, "root."), "__")
}
