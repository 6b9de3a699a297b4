package readback

import (
	"strings"

	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
)

// timesOf returns the times at which a device is compared, which for a shard are those of its units in a load.
func (c *comparison) timesOf(name plainmerge.Name) timerange.Range {
	if c.share == nil {
		return timerange.All
	}
	if name.Table {
		return c.share.Times(name.Database)
	}
	return c.share.Times(strings.ToLower(treepath.TopDatabase(name.ID.String())))
}

// A placeSet is where some files have data.
type placeSet struct{ treeDevices, tableDatabases map[string]bool }

func newPlaceSet() placeSet { return placeSet{map[string]bool{}, map[string]bool{}} }

func (p placeSet) add(name plainmerge.Name) {
	switch {
	case !name.Table:
		p.treeDevices[name.ID.String()] = true
	case name.Database != "":
		p.tableDatabases[name.Database] = true
	}
}
