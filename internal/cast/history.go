package cast

import "tsload/internal/tsfile"

// A History is the types that one series has in a server's files. The zero value has none.
type History struct {
	// newest is the type in the file that was created last, at createdMS.
	createdMS int64
	newest    tsfile.DataType
	// types has a bit for each, by its id.
	types uint16
}

// Add notes the series' type in one more file.
func (h *History) Add(t tsfile.DataType, createdMS int64) {
	if h.types == 0 || createdMS >= h.createdMS {
		h.newest = t
		h.createdMS = createdMS
	}
	h.types |= 1 << t
}

// Has reports whether some file has the series in that type.
func (h History) Has(t tsfile.DataType) bool { return h.types&(1<<t) != 0 }

// Last returns the type that the series was altered to last: one to which all the others can be cast.
// The age of files decides only among several of those, since a compaction gives an old file the new type.
// It returns false if no ALTER explains the types.
func (h History) Last() (tsfile.DataType, bool) {
	if h.canEndIn(h.newest) {
		return h.newest, true
	}
	for t := range tsfile.Object + 1 {
		if h.canEndIn(t) {
			// If it can also have gone on to the newest type, the server hides the values that cannot follow.
			return t, !Possible(t, h.newest)
		}
	}
	return 0, false
}

func (h History) canEndIn(last tsfile.DataType) bool {
	for t := range tsfile.Object + 1 {
		if h.Has(t) && !Possible(t, last) {
			return false
		}
	}
	return h.Has(last)
}
