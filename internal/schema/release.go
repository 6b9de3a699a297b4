package schema

import (
	"fmt"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// A release is a server's version, which decides what it can hold.
type release struct {
	name    string
	numbers [3]int
}

// newest stands for a server that can hold everything.
var newest = release{name: "the newest", numbers: [3]int{999}}

// parseRelease takes a version that it cannot read for a new one. Such a server may refuse a change,
// but nothing is left out for its sake.
func parseRelease(version string) release {
	r := release{name: version}
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &r.numbers[0], &r.numbers[1], &r.numbers[2]); err != nil {
		r.numbers = newest.numbers
	}
	return r
}

func (r release) atLeast(numbers ...int) bool { return slices.Compare(r.numbers[:], numbers) >= 0 }

func (r release) hasDeviceTTLs() bool      { return r.atLeast(1, 3, 3) }
func (r release) hasTables() bool          { return r.atLeast(2, 0, 0) }
func (r release) hasComments() bool        { return r.atLeast(2, 0, 2) }
func (r release) needsFieldToInsert() bool { return r.atLeast(2, 0, 2) }
func (r release) hasNamedTimeColumn() bool { return r.atLeast(2, 0, 7) }

func (r release) hasType(t tsfile.DataType) bool {
	switch t {
	case tsfile.Timestamp, tsfile.Date, tsfile.Blob, tsfile.String:
		return r.atLeast(1, 3, 3)
	default:
		return true
	}
}

func (r release) hasEncoding(e encoding.Encoding) bool {
	return e != encoding.Camel || r.atLeast(2, 0, 6)
}
