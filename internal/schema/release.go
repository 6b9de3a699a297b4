package schema

import (
	"tsload/internal/encoding"
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// A release decides what a server can hold. One of unknown version may refuse a change, but nothing is
// left out for its sake.
type release struct{ iotdb.Release }

// newest stands for a server that can hold everything.
var newest = release{"the newest"}

func (r release) hasDeviceTTLs() bool      { return r.Since(1, 3, 3) }
func (r release) hasTables() bool          { return r.Since(2, 0, 0) }
func (r release) hasComments() bool        { return r.Since(2, 0, 2) }
func (r release) needsFieldToInsert() bool { return r.Since(2, 0, 2) }
func (r release) hasNamedTimeColumn() bool { return r.Since(2, 0, 7) }

func (r release) hasType(t tsfile.DataType) bool {
	switch t {
	case tsfile.Timestamp, tsfile.Date, tsfile.Blob, tsfile.String:
		return r.Since(1, 3, 3)
	default:
		return true
	}
}

func (r release) hasEncoding(e encoding.Encoding) bool {
	return e != encoding.Camel || r.Since(2, 0, 6)
}
