package journal

import (
	"cmp"
	"encoding/json"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// A Key identifies a file's content, deletions included, whatever its path.
type Key = checksum.Sum

// An Entry is a file to be loaded. The journal keeps the latest for each path, and never changes one.
type Entry struct {
	// Seq numbers the entries from 1. A file that is offered again gets a new one.
	Seq  int64 `json:"seq"`
	Path Path  `json:"path"`
	source.Content
	Stamp source.Stamp `json:"stamp"`
	// Frozen, if not nil, is read in place of the file. It lasts only as long as the run that offered it.
	Frozen *source.Frozen `json:"-"`
	// Fault, if not nil, is why the file could not be read when it was offered.
	Fault *fault.Error `json:"fault,omitempty"`

	// Database is the one that the file is in, whatever a shape makes of that.
	Database string      `json:"database,omitempty"`
	Argument int         `json:"argument,omitempty"`
	Rank     source.Rank `json:"rank,omitzero"`
	// Arrival rises with each file that is seen for the first time.
	Arrival int64 `json:"arrival"`

	// Unchanged says that it is the very file of the entry before at this path, and so stays delivered.
	Unchanged bool `json:"unchanged,omitempty"`
	// Replaces has the keys of other contents that were at this path.
	Replaces []Key `json:"replaces,omitempty"`
	// Renames is a path from which the file has gone, and whose entry it ends.
	Renames Path `json:"renames,omitempty"`
}

// CompareArrival is the order of overwrites among files that were not named together: by rank, and then as they arrived.
func (e *Entry) CompareArrival(other *Entry) int {
	return cmp.Or(e.Rank.Compare(other.Rank), cmp.Compare(e.Arrival, other.Arrival))
}

// Input returns the file in a shape, which may be nil. It can be opened only while it looks as it did when it was offered.
func (e *Entry) Input(s *shape.Shape) source.Input {
	in := source.Input{Path: string(e.Path), Real: string(e.Path), Size: e.Size, Stamp: e.Stamp, Frozen: e.Frozen}
	if e.Frozen == nil && e.IsOfRows() {
		in.Frozen = source.FrozenFailure(fault.New(fault.Unfinished, in.Path, "only the load that named this file of rows can send it").
			Advise("run that load again, and give one with --follow a --state of its own"))
	}
	if s != nil {
		in.Reshaping = source.Reshaping{Shape: s, Database: e.Database}
	}
	real, err := storage.RealPath(in.Path)
	if err == nil {
		in.Real = real
	}
	return in
}

// A Path is absolute. One that is not UTF-8 is stored as an object with its bytes.
type Path string

type rawPath struct {
	Base64 []byte `json:"base64"`
}

func (p Path) MarshalJSON() ([]byte, error) {
	if source.ValidName(string(p)) == string(p) {
		return json.Marshal(string(p))
	}
	return json.Marshal(rawPath{[]byte(p)})
}

func (p *Path) UnmarshalJSON(data []byte) error {
	var raw rawPath
	if json.Unmarshal(data, &raw) == nil {
		*p = Path(raw.Base64)
		return nil
	}
	return json.Unmarshal(data, (*string)(p))
}

// State is where a file stands with one destination.
type State string

// The states.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Failed    State = "failed"
)
