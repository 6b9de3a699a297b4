package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/partition"
)

// A Merge lists the outputs of `split --merge`.
type Merge struct {
	// Complete is false until every unit is that of the sources listed.
	Complete bool `json:"complete"`
	// Salvage says that damaged files, of any replica, were read for what could be recovered of them.
	Salvage bool    `json:"salvage,omitempty"`
	Units   []*Unit `json:"units"`
}

// The models, as a manifest names them.
const (
	TreeModel  = "tree"
	TableModel = "table"
)

// A Unit is the devices of one model in one partition of one database.
type Unit struct {
	// Database is "" for the data of files that do not name theirs.
	Database  string   `json:"database"`
	Model     string   `json:"model"`
	Partition *big.Int `json:"partition"`
	// Inputs is a checksum over the content of its sources, in their order.
	Inputs checksum.Sum `json:"inputs"`
	// Outputs is empty if nothing is left of the unit after deletions.
	Outputs []Output `json:"outputs"`
}

// Units returns those of a merge, and otherwise none.
func (m *Manifest) Units() []*Unit {
	if m.Merge == nil {
		return nil
	}
	return m.Merge.Units
}

// SortUnits puts them in the order of a manifest.
func SortUnits(units []*Unit) {
	slices.SortFunc(units, func(a, b *Unit) int {
		return cmp.Or(strings.Compare(a.Database, b.Database), a.Partition.Cmp(b.Partition), strings.Compare(a.Model, b.Model))
	})
}

// OutputPath returns the path of the unit's output i, counted from 0. No two units share one.
func (u *Unit) OutputPath(i int) string {
	name := u.Model
	if i > 0 {
		name += fmt.Sprint("-", i+1)
	}
	return path.Join(folderOf(u.Database), u.Partition.String(), name+".tsfile")
}

var separatorEscaper = strings.NewReplacer("%", "%25", "/", "%2F", `\`, "%5C")

// folderOf returns one folder name for a database, whatever another manifest said it was called.
func folderOf(database string) string {
	name := separatorEscaper.Replace(database)
	if strings.HasPrefix(name, ".") || IsOwnName(strings.ToLower(name)) {
		return "%" + name
	}
	return name
}

func (m *Manifest) checkUnits(scheme partition.Scheme) error {
	seen := map[string]bool{}
	for _, u := range m.Units() {
		if u == nil || u.Partition == nil || u.Model != TreeModel && u.Model != TableModel {
			return errors.New("a unit lacks its partition or its model")
		}
		if seen[u.OutputPath(0)] {
			return fmt.Errorf("the unit of %q is repeated", u.OutputPath(0))
		}
		seen[u.OutputPath(0)] = true
		for i, o := range u.Outputs {
			if o.Path != u.OutputPath(i) || !IsLocal(o.Path) || !o.liesInItsPartition(scheme) || o.Partition.Cmp(u.Partition) != 0 {
				return fmt.Errorf("%q is not an output of partition %v", o.Path, u.Partition)
			}
		}
	}
	return nil
}
