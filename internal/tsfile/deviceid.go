package tsfile

import (
	"cmp"
	"slices"
	"strings"

	"tsload/internal/treepath"
)

// A DeviceID is a device's segments, each as a vstr, without trailing nulls. In V4 the first segment
// is the table name and the others are tag values or path nodes; a V3 id is one segment, the whole
// path. In a file it is
//
//	V3:  vstr
//	V4:  uvar n,  n vstr
type DeviceID string

// NewDeviceID joins segments, of which nil ones are null.
func NewDeviceID(segments ...*string) DeviceID {
	var id []byte
	end := 0
	for _, s := range segments {
		if s == nil {
			id = appendNullable(id, nil)
			continue
		}
		id = appendVstr(id, *s)
		end = len(id)
	}
	return DeviceID(id[:end])
}

func (c *cursor) deviceID(v Version) DeviceID {
	n := 1
	if v == V4 {
		n = c.items(c.size(), 1)
		if n == 0 {
			return NewDeviceID(new(string))
		}
	}
	var scratch [128]byte
	id := scratch[:0]
	end := 0 // of the last segment that is not null
	for i := range n {
		s := c.vstr()
		id = appendNullable(id, s)
		if s != nil {
			end = len(id)
		} else if i == 0 {
			c.failf("the device has no name")
		}
	}
	return DeviceID(id[:end])
}

func (id DeviceID) appendTo(dst []byte, v Version) []byte {
	if v == V4 {
		n := 0
		for rest := id; rest != ""; n++ {
			_, _, rest = rest.cut()
		}
		dst = appendSize(dst, n)
	}
	return append(dst, id...)
}

// cut takes the first segment off an id that has one.
func (id DeviceID) cut() (segment string, null bool, rest DeviceID) {
	var zigzag, at int
	for shift := 0; ; shift += 7 {
		b := id[at]
		at++
		zigzag |= int(b&0x7F) << shift
		if b < 0x80 {
			break
		}
	}
	end := at + zigzag/2
	return string(id[at:end]), zigzag == 1, id[end:]
}

// Segments returns the segments, with nil for null.
func (id DeviceID) Segments() []*string {
	var segments []*string
	for id != "" {
		s, null, rest := id.cut()
		id = rest
		if null {
			segments = append(segments, nil)
		} else {
			segments = append(segments, &s)
		}
	}
	return segments
}

// Table returns the first segment, under which V4 indexes the device.
func (id DeviceID) Table() string {
	s, _, _ := id.cut()
	return s
}

// appendText appends the form that Apache's libraries hash. Different devices can share it.
func (id DeviceID) appendText(dst []byte) []byte {
	for first := true; id != ""; first = false {
		s, null, rest := id.cut()
		id = rest
		if null {
			s = "null"
		}
		if !first {
			dst = append(dst, '.')
		}
		dst = append(dst, s...)
	}
	return dst
}

func (id DeviceID) underRoot() bool {
	table := id.Table()
	return table == "root" || strings.HasPrefix(table, "root.")
}

// canonical returns the id under which Apache's readers look for a device. For a tree path, its first
// segment is the first three nodes, or all but the last if there are no more than three.
func (f *File) canonical(id DeviceID) DeviceID {
	if f.Version != V4 || id.Table() != "root" || f.IsTable(id) {
		return id
	}
	nodes := id.Segments()
	if len(nodes) < 3 || slices.Contains(nodes, nil) {
		return id
	}
	joined := min(len(nodes)-1, 3)
	table := string(NewDeviceID(nodes[:joined]...).appendText(nil))
	return NewDeviceID(append([]*string{&table}, nodes[joined:]...)...)
}

var tagEscaper = strings.NewReplacer(`\`, `\\`, `.`, `\.`)

// String returns a tree device's path. For a table device it joins the table and the tags by dots,
// with \N for null and a backslash before a dot or backslash, so that no two devices read alike.
func (id DeviceID) String() string {
	if id.underRoot() {
		return string(id.appendText(nil))
	}
	var parts []string
	for _, s := range id.Segments() {
		if s == nil {
			parts = append(parts, `\N`)
		} else {
			parts = append(parts, tagEscaper.Replace(*s))
		}
	}
	return strings.Join(parts, ".")
}

// Compare orders ids as the index does: by segment, with null and a proper prefix first.
func (id DeviceID) Compare(other DeviceID) int {
	for id != "" && other != "" {
		a, aNull, aRest := id.cut()
		b, bNull, bRest := other.cut()
		switch {
		case aNull && !bNull:
			return -1
		case bNull && !aNull:
			return 1
		case a != b:
			return CompareNames(a, b)
		}
		id, other = aRest, bRest
	}
	return cmp.Compare(len(id), len(other))
}

// CompareNames orders UTF-8 names as Java does, by UTF-16 code unit.
func CompareNames(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(utf16Rank(a[i]), utf16Rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}

// U+E000 to U+FFFF, which these two bytes lead, sort after the surrogates of all higher characters.
func utf16Rank(b byte) int {
	if b == 0xEE || b == 0xEF {
		return int(b) + 0x100
	}
	return int(b)
}

// TreeDeviceID returns the id that a path has in a version. In V4 the first segment has up to three
// nodes but not the last, and each other node is a segment.
func TreeDeviceID(path string, v Version) DeviceID {
	if v == V3 {
		return NewDeviceID(&path)
	}
	nodes := treepath.Split(path)
	joined := max(1, min(3, len(nodes)-1))
	segments := []*string{new(strings.Join(nodes[:joined], "."))}
	for i := joined; i < len(nodes); i++ {
		segments = append(segments, &nodes[i])
	}
	return NewDeviceID(segments...)
}
