package compat

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

const (
	renameAdvice  = "give it a name that IoTDB accepts with --rename"
	rewriteAdvice = "write the file again with a name that IoTDB accepts"
)

// treeDevice checks the names of a device, and notes it for the checks that follow.
func (c *check) treeDevice(d *walk.Device, columns []*tsfile.Series) {
	path := d.ID.String()
	nodes := treepath.Split(path)
	illegal := func(format string, args ...any) {
		c.reasons.Add(c.reason(fault.IllegalName, format, args...).In(path).Advise(renameAdvice))
	}
	switch {
	case nodes[0] != "root" || len(nodes) < 2:
		illegal("a device's path must be root and at least one more node")
	case slices.ContainsFunc(nodes[1:], func(node string) bool { return !c.legalNode(node, path) }):
	case slices.ContainsFunc(nodes[1:], func(node string) bool { return strings.EqualFold(node, "root") }):
		illegal("only the first node of a device's path can be root")
	case !iotdb.LegalTreeDatabase(nodes[1]):
		illegal("root.%s cannot be a database, whose name is up to 64 letters, digits, _, - and .", nodes[1])
	case c.Version == tsfile.V4 && d.ID != tsfile.TreeDeviceID(path, tsfile.V4):
		illegal("the device id is not divided into segments as IoTDB divides this path, so no query would find it")
	default:
		c.devices[path] = d.ID
		for _, s := range columns {
			c.legalNode(s.Name, d.NameOf(s))
		}
	}
}

func (c *check) legalNode(node, in string) bool {
	var why string
	advice := renameAdvice
	stored := treepath.Stored(node)
	switch {
	case node == "" || !utf8.ValidString(node) || strings.ContainsAny(node, "\t\n"):
		why = "is empty, is not UTF-8, or has a tab or a line break"
	case strings.EqualFold(stored, "time") || strings.EqualFold(stored, "timestamp"):
		why = "is a reserved word"
	case stored != node:
		why = fmt.Sprintf("is %q to IoTDB, so no query would find its data", stored)
		advice = "load it under that name with --quote-names"
	default:
		return true
	}
	c.reasons.Add(c.reason(fault.IllegalName, "the path node %q %s", node, why).In(in).Advise("%s", advice))
	return false
}
