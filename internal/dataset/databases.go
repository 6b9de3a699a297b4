package dataset

// A Database is one that a data folder or a manifest names.
type Database struct {
	// Name is as the folder has it: root.site.north in the tree model, and plant in the table model.
	Name  string
	Table bool
}

// Databases returns them sorted by name, without a server's own.
func (d *Dataset) Databases() []Database { return d.databases }
