package mods

import "slices"

// treeIndex is a trie of path patterns. A path is matched by following every
// branch that fits at once, so no run of ** makes it backtrack.
type treeIndex struct {
	nodes []treeNode // the first stands before "root"
	// One map for all edges takes far less memory than one for each node.
	edges map[treeEdge]nodeID
}

type nodeID int

type treeEdge struct {
	from nodeID
	name string
}

type treeNode struct {
	bucket    *bucket // of the pattern that ends here, if any
	wildcards []wildcardEdge
	repeats   bool // the node is a **, which can take further names
	nextEnds  bool // a pattern ends at a child
}

type wildcardEdge struct {
	glob glob // nil matches any name
	to   nodeID
}

func (t *treeIndex) bucketFor(pattern []string) *bucket {
	if t.nodes == nil {
		t.nodes = make([]treeNode, 1)
		t.edges = map[treeEdge]nodeID{}
	}
	var parent, at nodeID
	for _, name := range pattern {
		parent, at = at, t.child(at, name)
	}
	t.nodes[parent].nextEnds = true
	if t.nodes[at].bucket == nil {
		t.nodes[at].bucket = new(bucket)
	}
	return t.nodes[at].bucket
}

// child finds or adds the node under a parent.
func (t *treeIndex) child(parent nodeID, name string) nodeID {
	edge := treeEdge{parent, name}
	if id, ok := t.edges[edge]; ok {
		return id
	}
	id := nodeID(len(t.nodes))
	t.edges[edge] = id
	t.nodes = append(t.nodes, treeNode{repeats: name == anyNodes})
	from := &t.nodes[parent]
	switch {
	case name == anyNode || name == anyNodes:
		from.wildcards = append(from.wildcards, wildcardEdge{to: id})
	case isPartialWildcard(name):
		from.wildcards = append(from.wildcards, wildcardEdge{newGlob(name), id})
	}
	return id
}

// walk follows a device's path, and returns the nodes from which a
// measurement can complete a pattern.
func (t *treeIndex) walk(device []string) []nodeID {
	if t.nodes == nil {
		return nil
	}
	states, spare := []nodeID{0}, []nodeID(nil)
	for _, name := range device {
		states, spare = t.step(spare, states, name), states
	}
	return slices.DeleteFunc(states, func(id nodeID) bool {
		node := &t.nodes[id]
		return !node.nextEnds && (!node.repeats || node.bucket == nil)
	})
}

// appendEndedAbove appends the buckets of the patterns that end at a device, or at a node above it.
func (t *treeIndex) appendEndedAbove(dst []*bucket, device []string) []*bucket {
	states, spare := []nodeID{0}, []nodeID(nil)
	for _, name := range device {
		states, spare = t.step(spare, states, name), states
		for _, id := range states {
			dst = appendFilled(dst, t.nodes[id].bucket)
		}
	}
	return dst
}

// appendBuckets appends the buckets of the patterns that a measurement completes.
func (t *treeIndex) appendBuckets(dst []*bucket, states []nodeID, measurement string) []*bucket {
	for _, id := range t.step(make([]nodeID, 0, 8), states, canonicalNode(measurement)) {
		dst = appendFilled(dst, t.nodes[id].bucket)
	}
	return dst
}

// step returns the nodes that one more name leads to, each once, overwriting buf.
func (t *treeIndex) step(buf, states []nodeID, name string) []nodeID {
	next := buf[:0]
	for _, id := range states {
		if t.nodes[id].repeats {
			next = append(next, id)
		}
		if child, ok := t.edges[treeEdge{id, name}]; ok {
			next = append(next, child)
		}
		for _, edge := range t.nodes[id].wildcards {
			if edge.glob == nil || edge.glob.matches(name) {
				next = append(next, edge.to)
			}
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}
