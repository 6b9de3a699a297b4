package view

import (
	"iter"

	"tsload/internal/tsfile"
)

// versionFor returns the format version in which to write devices whose newest file has the stored one. V3 ids come in their order.
//
// A reader of V4 searches a V3 index in V4's order, segment by segment. Where the paths have another
// order as text, as devices of two depths can, it misses devices, and a server's queries fail for good.
func (v *View) versionFor(stored tsfile.Version, devices iter.Seq[tsfile.DeviceID]) tsfile.Version {
	switch {
	case v.Target != nil && v.Target.ReadsOnlyV3:
		return tsfile.V3
	case stored == tsfile.V3 && v.Target != nil && !haveOneOrder(devices):
		return tsfile.V4
	default:
		return stored
	}
}

// haveOneOrder reports whether V3 ids have the same order in V4.
func haveOneOrder(ids iter.Seq[tsfile.DeviceID]) bool {
	var before tsfile.DeviceID
	for id := range ids {
		inV4 := tsfile.TreeDeviceID(id.Table(), tsfile.V4)
		if inV4.Compare(before) < 0 {
			return false
		}
		before = inV4
	}
	return true
}

// pathOf returns the path of a tree device. A V3 id is its path, even one that is not under root.
func pathOf(id tsfile.DeviceID, stored tsfile.Version) string {
	if stored == tsfile.V3 {
		return id.Table()
	}
	return id.String()
}
