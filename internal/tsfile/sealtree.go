package tsfile

// indexDegree is the most entries in an index node, and the most series records under one entry.
var indexDegree = 256

// writeTree builds a tree over entries whose bytes were just written, and returns its root unwritten.
func (s *sealer) writeTree(entries []indexEntry, kind nodeKind) indexNode {
	end := s.position()
	for len(entries) > indexDegree {
		var parents []indexEntry
		for from := 0; from < len(entries); from += indexDegree {
			node := indexNode{entries: entries[from:], end: end, kind: kind}
			if len(node.entries) > indexDegree {
				node.end = node.entries[indexDegree].offset
				node.entries = node.entries[:indexDegree]
			}
			parents = append(parents, indexEntry{node.entries[0].key, s.position()})
			s.pending = node.appendTo(s.pending, s.version)
		}
		entries = parents
		end = s.position()
		kind = kind.parent()
	}
	return indexNode{entries: entries, end: end, kind: kind}
}

// A deviceTree is the tree over one table's devices, while their root nodes are written. Its leaves follow those.
type deviceTree struct {
	table string
	// entries are those of the leaf in hand.
	entries []indexEntry
	// leaves has the finished ones, and parents an entry for each, with its offset among them.
	leaves     spool
	leavesSize int64
	parents    []indexEntry
}

// indexDevices writes one tree of devices for each table, or in V3 one for all.
func (s *sealer) indexDevices() {
	var tree deviceTree
	s.replay(&s.deviceRoots, func(c *cursor) {
		id, root := DeviceID(c.vstr()), c.vstr()
		if c.err != nil {
			return
		}
		if s.version == V4 && id.Table() != tree.table {
			if len(tree.entries) > 0 {
				s.endTable(&tree)
			}
			tree.table = id.Table()
		}
		if len(tree.entries) == indexDegree {
			s.endLeaf(&tree)
		}
		tree.entries = append(tree.entries, indexEntry{string(id), s.position()})
		s.pending = append(s.pending, root...)
		s.flush(writeSize)
	})
	if len(tree.entries) > 0 || s.version == V3 {
		s.endTable(&tree)
	}
}

func (s *sealer) endLeaf(tree *deviceTree) {
	leaf := indexNode{entries: tree.entries, end: s.position(), kind: leafDevice}
	tree.parents = append(tree.parents, indexEntry{tree.entries[0].key, tree.leavesSize})
	before := len(tree.leaves.tail)
	tree.leaves.tail = leaf.appendTo(tree.leaves.tail, s.version)
	tree.leavesSize += int64(len(tree.leaves.tail) - before)
	s.endItem(&tree.leaves)
	tree.entries = tree.entries[:0]
}

func (s *sealer) endTable(tree *deviceTree) {
	root := indexNode{entries: tree.entries, end: s.position(), kind: leafDevice}
	if len(tree.parents) > 0 {
		s.endLeaf(tree)
		for i := range tree.parents {
			tree.parents[i].offset += s.position()
		}
		s.copy(&tree.leaves)
		root = s.writeTree(tree.parents, internalDevice)
	}
	if s.version == V4 {
		s.tableRoots.tail = appendVstr(s.tableRoots.tail, tree.table)
	}
	s.tableRoots.tail = root.appendTo(s.tableRoots.tail, s.version)
	s.endItem(&s.tableRoots)
	s.tables++
	*tree = deviceTree{entries: tree.entries[:0]}
}
