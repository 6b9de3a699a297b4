package tsfile

import (
	"cmp"
	"math"

	"tsload/internal/fault"
	"tsload/internal/memory"
)

// An indexNode leads to devices or to measurements:
//
//	uvar n,  n times { key, i64 offset },  i64 end,  u8 type
//
// Entry i covers the bytes from its offset to that of entry i+1, and the last entry those up to end.
//
//	type                  key         an entry covers
//	internal device       device id   a device node, whose first key it has
//	leaf device           device id   the root measurement node of that device
//	internal measurement  vstr        a measurement node, whose first key it has
//	leaf measurement      vstr        series records (device.go), whose first name it has
type indexNode struct {
	entries []indexEntry
	end     int64
	kind    nodeKind
}

type indexEntry struct {
	key    string // a DeviceID or a measurement
	offset int64
}

type nodeKind uint8

const (
	internalDevice nodeKind = iota
	leafDevice
	internalMeasurement
	leafMeasurement
)

func (k nodeKind) ofDevices() bool { return k == internalDevice || k == leafDevice }
func (k nodeKind) isLeaf() bool    { return k == leafDevice || k == leafMeasurement }

// parent returns the kind of the node above.
func (k nodeKind) parent() nodeKind {
	if k.ofDevices() {
		return internalDevice
	}
	return internalMeasurement
}

func (c *cursor) indexNode(v Version, ofDevices bool) indexNode {
	node := indexNode{entries: make([]indexEntry, c.items(c.size(), 9))}
	for i := range node.entries {
		if ofDevices {
			node.entries[i] = indexEntry{string(c.deviceID(v)), c.i64()}
		} else {
			node.entries[i] = indexEntry{string(c.vstr()), c.i64()}
		}
	}
	node.end = c.i64()
	node.kind = nodeKind(c.u8())
	// Apache's writers give the root of an empty file any type.
	if len(node.entries) > 0 && (node.kind > leafMeasurement || node.kind.ofDevices() != ofDevices) {
		c.failf("an index node has the type %d", node.kind)
	}
	return node
}

func (n *indexNode) appendTo(dst []byte, v Version) []byte {
	dst = appendSize(dst, len(n.entries))
	for _, e := range n.entries {
		if n.kind.ofDevices() {
			dst = DeviceID(e.key).appendTo(dst, v)
		} else {
			dst = appendVstr(dst, e.key)
		}
		dst = appendI64(dst, e.offset)
	}
	return append(appendI64(dst, n.end), byte(n.kind))
}

// An indexRange is bytes of the index area.
type indexRange struct{ from, to int64 }

func (n *indexNode) rangeOf(i int) indexRange {
	if i+1 < len(n.entries) {
		return indexRange{n.entries[i].offset, n.entries[i+1].offset}
	}
	return indexRange{n.entries[i].offset, n.end}
}

// An indexWalk visits the leaf entries of a tree in order.
type indexWalk struct {
	file      *File
	ofDevices bool
	// A tree has each byte once, so a walk that reads more than the index area is in a cycle.
	unread  int64
	defects []*fault.Error
}

func (f *File) newWalk(ofDevices bool) indexWalk {
	return indexWalk{file: f, ofDevices: ofDevices, unread: f.indexEnd - f.dataEnd}
}

func (w *indexWalk) defect(offset int64, series, format string, args ...any) {
	w.defects = append(w.defects, fault.New(fault.Index, w.file.Path, format, args...).At(offset).In(series))
}

// open checks a range, and returns a stream of it.
func (w *indexWalk) open(r indexRange, through *readAhead) (stream, error) {
	f := w.file
	if r.from <= f.dataEnd || r.to <= r.from || r.to > f.indexEnd {
		return stream{}, f.Damaged(f.indexEnd, "an index entry covers offsets %d to %d, outside the index area", r.from, r.to)
	}
	w.unread -= r.to - r.from
	if w.unread < 0 {
		return stream{}, f.Damaged(r.from, "the index leads to the same bytes more than once")
	}
	through.file = f
	through.end = f.indexEnd
	// Before the index lies data, which may not have been fetched.
	through.keepsBehind = r.from-f.dataEnd > maxReadAhead
	s := newStream(through, r)
	s.need(int(min(r.to-r.from, maxReadAhead)))
	return s, s.readErr
}

func (w *indexWalk) node(r indexRange) (node indexNode, err error) {
	s, err := w.open(r, &w.file.nodeReader)
	if err != nil {
		return node, err
	}
	s.read(func() { node = s.indexNode(w.file.Version, w.ofDevices) })
	if len(node.entries) == 0 {
		s.failf("it is empty")
	}
	if s.err != nil {
		return node, cmp.Or(s.readErr, error(w.file.Damaged(r.from, "cannot read this index node: %v", s.err)))
	}
	return node, nil
}

func (w *indexWalk) visit(node *indexNode, depth int, leaf func(key string, r indexRange) error) error {
	for i, e := range node.entries {
		if node.kind.isLeaf() {
			if err := leaf(e.key, node.rangeOf(i)); err != nil {
				return err
			}
			continue
		}
		if depth == MaxIndexDepth {
			return fault.New(fault.Limit, w.file.Path, "the index is more than %d levels deep", MaxIndexDepth).At(e.offset)
		}
		child, err := w.node(node.rangeOf(i))
		if err != nil {
			return err
		}
		first := child.entries[0].key
		if first != e.key {
			w.defect(e.offset, "", "the index entry %q leads to a node that starts with %q", e.key, first)
		}
		if !w.ofDevices && e.key == "" && len(node.entries) == 1 {
			w.defect(e.offset, "", "an inner index node has one entry, which hides from Apache's reader that the device is aligned")
		}
		if err := w.visit(&child, depth+1, leaf); err != nil {
			return err
		}
	}
	return nil
}

// listDevices sorts the devices itself, because Apache's C++ writer has another order than Java's.
func (f *File) listDevices(roots indexRoots) error {
	w := f.newWalk(true)
	// Past the room they are only counted.
	var devices, needed int64
	room := memory.Room()
	f.devices.refs = make([]deviceRef, 0, min(roots.entries, max(room, 0)/memoryPerDevice))
	sorted := true
	var last DeviceID
	for table, root := range roots.stream.roots(f.Version) {
		var previous DeviceID
		err := w.visit(root, 1, func(key string, r indexRange) error {
			id := DeviceID(key)
			devices++
			needed += memoryPerDevice + int64(len(id))
			if needed > room && memory.Allows(needed) {
				room = memory.Room()
			}
			if needed > room {
				return nil
			}
			if f.devices.ids.Len()+len(id) > math.MaxInt32 {
				return fault.New(fault.Limit, f.Path, "the ids of its devices take more than 2 GiB").At(r.from)
			}
			w.checkDevice(id, previous, table, r.from)
			previous = id
			id = f.canonical(id)
			sorted = sorted && last.Compare(id) < 0
			last = id
			f.devices.add(id, r)
			return nil
		})
		if err != nil {
			return err
		}
	}
	switch {
	case roots.stream.err != nil:
		return f.unreadableFooter(&roots.stream)
	case needed > room:
		return memory.Refusal(needed, f.Path, "the file has %d devices", devices)
	}
	f.Defects = w.defects
	if sorted {
		return nil
	}
	f.devices.sort()
	for i := 1; i < f.DeviceCount(); i++ {
		id := f.DeviceIDAt(i)
		if id == f.DeviceIDAt(i-1) {
			return f.Damaged(f.devices.refs[i].root.from, "the index lists the device twice").In(id.String())
		}
	}
	return nil
}

// checkDevice notes what would hide a device, which follows another under the root of a table.
func (w *indexWalk) checkDevice(id, previous DeviceID, table string, offset int64) {
	if previous.Compare(id) > 0 {
		w.defect(offset, id.String(), "the index lists it after %v, so a search can miss either", previous)
	}
	if table != "" && table != id.Table() {
		w.defect(offset, id.String(), "the index lists it under the table %q, where no search looks", table)
	}
	if w.file.canonical(id) != id {
		w.defect(offset, id.String(), "its path is stored node by node, as by Apache's C++ writer 2.2, so a search by name misses it")
	}
}
