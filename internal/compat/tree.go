package compat

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A sentDevice is what the source will send of one tree device.
type sentDevice struct {
	path    string
	aligned bool
	types   map[string]tsfile.DataType
}

// lookUp returns the group's device at a path, with no types if it has none. Servers list series
// device by device, so it keeps the last.
func (c *check) lookUp(path string) (*sentDevice, error) {
	if c.last.path == path {
		return &c.last, nil
	}
	c.last = sentDevice{path: path}
	id, ok := c.devices[path]
	if !ok {
		return &c.last, nil
	}
	d, err := c.Device(id)
	if err != nil {
		return nil, fault.Of(err)
	}
	c.last.aligned = d.Aligned()
	c.last.types = map[string]tsfile.DataType{}
	columns, _ := c.Planned.Columns(d)
	for _, s := range columns {
		c.last.types[s.Name] = c.Planned.TypeOf(d, s)
	}
	return &c.last, nil
}

// sendsSeries reports whether the source has a series at this path.
func (c *check) sendsSeries(path string) (bool, error) {
	parent, name := treepath.Cut(path)
	d, err := c.lookUp(parent)
	if err != nil {
		return false, err
	}
	_, ok := d.types[name]
	return ok, nil
}

// noSeriesAbove refuses a series of the source that is at or above a device of the server, since a series is a leaf.
func (c *check) noSeriesAbove(device string) error {
	for path := device; strings.Contains(path, "."); path, _ = treepath.Cut(path) {
		clash, err := c.sendsSeries(path)
		if err != nil {
			return err
		}
		if clash {
			c.reasons.Add(c.reason(fault.Schema, "the server has the device %s, and a series can have nothing below it", device).In(path).Advise(schemaAdvice))
		}
	}
	return nil
}

func (c *check) treeOnServer(ctx context.Context) error {
	if len(c.devices) == 0 {
		return nil
	}
	devices, err := c.inDatabases(ctx)
	if err != nil {
		return err
	}
	existing, err := c.compareDevices(ctx, devices)
	if err == nil {
		err = c.noServerSeriesAbove(ctx, devices, existing)
	}
	if err == nil {
		err = c.compareSeries(ctx, existing)
	}
	if err == nil {
		err = c.compareTemplates(ctx, devices, existing)
	}
	return err
}

// inDatabases returns the devices that lie in a database of the server. For any other, an upload
// creates root.x, which it cannot do above a deeper database.
func (c *check) inDatabases(ctx context.Context) (map[string]bool, error) {
	existing, err := c.conn.Databases(ctx, iotdb.Tree)
	// databases is false for one that is yet to be created.
	databases, byNode := map[string]bool{}, map[string]string{}
	for i, name := range slices.Concat(existing, c.NewDatabases) {
		nodes := treepath.Split(name)
		if len(nodes) > 1 {
			databases[name] = i < len(existing)
			byNode[nodes[1]] = name
		}
	}
	isDatabase := func(path string) bool {
		_, is := databases[path]
		return is
	}
	devices := map[string]bool{}
	for _, device := range slices.Sorted(maps.Keys(c.devices)) {
		path := device
		for path != "" && !isDatabase(path) {
			path, _ = treepath.Cut(path)
		}
		node := treepath.Split(device)[1]
		deeper, hasDeeper := byNode[node]
		if databases[path] {
			devices[device] = true
		} else if path == "" && hasDeeper {
			c.reasons.Add(c.reason(fault.Schema, "the device is in no database, and root.%s cannot become one as %s is", node, deeper).
				In(device).Advise("create a database for the device first"))
		}
	}
	return devices, err
}

// noServerSeriesAbove refuses new devices at or below a series of the server.
func (c *check) noServerSeriesAbove(ctx context.Context, devices, existing map[string]bool) error {
	above := map[string]bool{}
	for device := range devices {
		for path := device; !existing[path] && len(treepath.Split(path)) > 2; path, _ = treepath.Cut(path) {
			above[path] = true
		}
	}
	for _, pattern := range patterns(above) {
		err := c.conn.EachRow(ctx, iotdb.Tree, "show timeseries "+pattern, []string{"Timeseries"}, func(row []string) error {
			if above[row[0]] {
				c.reasons.Add(c.reason(fault.Schema, "the file has a device at or below this path, where the server has a series").In(row[0]).Advise(schemaAdvice))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const schemaAdvice = "delete what the server has under this name, or load into another server"

const typeAdvice = "if its type was altered on the old server, alter it on the new one too; else " + schemaAdvice

func alignment(aligned bool) string {
	if aligned {
		return "aligned"
	}
	return "not aligned"
}

// compareDevices returns those of the devices that the server has.
func (c *check) compareDevices(ctx context.Context, devices map[string]bool) (map[string]bool, error) {
	existing := map[string]bool{}
	visit := func(row []string) error {
		path := row[0]
		aligned := row[1] == "true"
		if !devices[path] {
			return c.noSeriesAbove(path)
		}
		existing[path] = true
		d, err := c.lookUp(path)
		if err == nil && d.aligned != aligned && row[1] != "null" {
			c.reasons.Add(c.reason(fault.Schema, "the device is %s in the file, and %s on the server", alignment(d.aligned), alignment(aligned)).In(path).Advise(schemaAdvice))
		}
		return err
	}
	for _, pattern := range patterns(devices) {
		if err := c.conn.EachRow(ctx, iotdb.Tree, "show devices "+pattern, []string{"Device", "IsAligned"}, visit); err != nil {
			return nil, err
		}
		err := c.conn.EachRow(ctx, iotdb.Tree, "show devices "+pattern+".**", []string{"Device"}, func(row []string) error {
			return c.noSeriesAbove(row[0])
		})
		if err != nil {
			return nil, err
		}
	}
	return existing, nil
}

func (c *check) compareSeries(ctx context.Context, devices map[string]bool) error {
	for _, pattern := range patterns(devices) {
		err := c.conn.EachRow(ctx, iotdb.Tree, "show timeseries "+pattern+".*", []string{"Timeseries", "DataType", "ViewType"}, func(row []string) error {
			parent, name := treepath.Cut(row[0])
			d, err := c.lookUp(parent)
			if err != nil {
				return err
			}
			t, sent := d.types[name]
			switch {
			case sent && row[2] == "VIEW":
				c.reasons.Add(c.reason(fault.Schema, "the series is a view on the server").In(row[0]).Advise(schemaAdvice))
			case sent && t.String() != row[1]:
				c.reasons.Add(c.reason(fault.Schema, "the series is %v in the file, and %s on the server", t, row[1]).In(row[0]).Advise(typeAdvice))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fewPaths are asked for one by one, as a wildcard may match far more of a large server.
const fewPaths = 3

// patterns returns a few patterns that together match all the paths, and no path twice: one for each
// database and depth, with a wildcard where its paths differ.
func patterns(paths map[string]bool) (list []string) {
	type family struct {
		database string
		depth    int
	}
	families := map[family][]string{}
	for path := range paths {
		nodes := treepath.Split(path)
		key := family{nodes[1], len(nodes)}
		families[key] = append(families[key], iotdb.QuotePath(path))
	}
	for _, members := range families {
		if len(members) <= fewPaths {
			list = append(list, members...)
			continue
		}
		pattern := treepath.Split(members[0])
		for _, member := range members[1:] {
			for i, node := range treepath.Split(member) {
				if node != pattern[i] {
					pattern[i] = "*"
				}
			}
		}
		list = append(list, strings.Join(pattern, "."))
	}
	slices.Sort(list)
	return list
}
