package schema

import (
	"context"
	"fmt"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

// Compare finds what a server lacks of a schema, and what stands in the way. It changes nothing, and
// reads only what bears on want. Errors of the connection are returned as they are.
func Compare(ctx context.Context, conn *iotdb.Conn, want *Schema) (*Changes, error) {
	have, err := readDestination(ctx, conn, want)
	if err != nil {
		return nil, err
	}
	return compare(want, have), nil
}

// A comparison collects Changes.
type comparison struct {
	Changes
	have *destination
	// independent has the steps for aligned devices, and for series that exist.
	independent parallelStep
	// remaining has the names of the things that have each kind of harmless difference.
	remaining map[difference][]string
}

// A difference is a kind of warning that is given once, with a list of the things that it concerns.
type difference struct{ message, advice string }

// compare lists the steps of the tree before those of tables, so that a script changes its dialect once.
func compare(want *Schema, have *destination) *Changes {
	c := &comparison{Changes: Changes{want: want}, have: have, remaining: map[difference][]string{}}
	c.compareTTLs()
	c.compareDatabases(iotdb.Tree)
	c.compareTree()
	c.compareDatabases(iotdb.Table)
	c.compareTables()

	warnings := map[string]*fault.Error{}
	for d, names := range c.remaining {
		warnings[d.message] = fault.New(fault.NotCarried, "", "%s %s", d.message, list(names, namesListed)).Advise("%s", d.advice)
	}
	for _, message := range sortedKeys(warnings) {
		c.Warnings = append(c.Warnings, warnings[message])
	}
	return &c.Changes
}

func (c *comparison) add(s step) { c.steps = append(c.steps, s) }

// A conflict is one that is recorded, and waits for its advice.
type conflict struct{ recorded *fault.Error }

func (c conflict) advise(format string, args ...any) {
	c.recorded.Advice = fmt.Sprintf(format, args...)
}

func (c *comparison) conflict(thing, format string, args ...any) conflict {
	e := fault.New(fault.Schema, "", format, args...).In(thing)
	c.Conflicts = append(c.Conflicts, e)
	return conflict{recorded: e}
}

// differs records the conflict that a property of a thing has two values.
func (c *comparison) differs(thing, property string, want, have any) conflict {
	return c.conflict(thing, "%s is %v at the source and %v at %s", property, want, have, c.have.name)
}

// cannotHold records the conflict that the destination's version lacks a feature.
func (c *comparison) cannotHold(thing, feature string) {
	c.conflict(thing, "%s runs IoTDB %s, which has no %s", c.have.name, c.have.release.Release, feature).advise("load into a newer server")
}

// remains records a harmless difference. In its message, %s stands for the destination.
func (c *comparison) remains(thing, message, advice string) {
	d := difference{message: strings.Replace(message, "%s", c.have.name, 1), advice: advice}
	c.remaining[d] = append(c.remaining[d], thing)
}

func (c *comparison) compareDatabases(dialect iotdb.Dialect) {
	for _, want := range c.want.Databases {
		if want.IsTree() != (dialect == iotdb.Tree) {
			continue
		}
		if !want.IsTree() && !c.have.release.hasTables() {
			c.cannotHold(want.Name, "tables")
			continue
		}
		c.compareReplicas(want)
		have, exists := c.have.database(want.Name)
		if exists {
			c.compareSettings(want, have)
		} else {
			c.checkBoundary(want)
			c.add(databaseStep(want))
			c.Summary.Databases++
			have.TTL = new(Forever)
		}
		c.compareTableTTL(want.Name, "alter database "+iotdb.QuoteName(want.Name), want.TTL, have.TTL)
	}
}

// checkBoundary finds databases that would contain a new one, or lie in it.
func (c *comparison) checkBoundary(want Database) {
	for _, have := range c.have.Databases {
		if want.IsTree() && overlap(want.Name, have.Name) {
			c.conflict(want.Name, "this is a database at the source, but %s has the database %s, and one cannot lie in another", c.have.name, have.Name).
				advise("load into another server, or delete %s there if nothing in it is needed", have.Name)
		}
	}
}

func (c *comparison) compareReplicas(want Database) {
	for variable, wanted := range map[string]int64{"SchemaReplicationFactor": want.SchemaReplicas, "DataReplicationFactor": want.DataReplicas} {
		has := c.have.variables[variable]
		if wanted != 0 && has != 0 && wanted != has {
			c.remains(want.Name, fmt.Sprintf("databases whose %s is %d at the source and %d at %%s", variable, wanted, has),
				"it is a setting of the whole cluster, made before its first start")
		}
	}
}

func (c *comparison) compareSettings(want, have Database) {
	if want.PartitionIntervalMS != 0 && want.PartitionIntervalMS != have.PartitionIntervalMS {
		c.remains(fmt.Sprintf("%s (%d ms, not %d)", want.Name, have.PartitionIntervalMS, want.PartitionIntervalMS),
			"databases that %s has with another time_partition_interval", "it can be set only on a new database, and does not change what queries return")
	}
	if regions := regionSettings(want, have); len(regions) > 0 && want.IsTree() {
		c.add(treeSQL("alter database " + iotdb.QuotePath(want.Name) + " with " + strings.Join(regions, ", ")))
		c.Summary.Databases++
	}
}
