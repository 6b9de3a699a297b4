package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"tsload/internal/checksum"
	"tsload/internal/shape"
	"tsload/internal/shard"
)

// FormatVersion rises when a reader of the version before would misread the journal. Version 3 has added the shape and
// the shard, so a journal without either is still written as version 2.
const FormatVersion, unshapedVersion = 3, 2

// A record is one line of the journal, and has one of these fields:
//
//	8 hex digits of the CRC-32C of the JSON,  a space,  a JSON object,  LF
//
// The first record is the header. Each is synced before the next is written, so only the last can be torn.
type record struct {
	Header  *header  `json:"header,omitempty"`
	Entries []*Entry `json:"entries,omitempty"`
	// To goes with Entries. They become pending for those of these destinations that do not have them yet.
	To        []string     `json:"to,omitempty"`
	Mark      *mark        `json:"mark,omitempty"`
	Sent      *sent        `json:"sent,omitempty"`
	History   *unitHistory `json:"history,omitempty"`
	Inherited *inherited   `json:"inherited,omitempty"`
	Adopted   *adopted     `json:"adopted,omitempty"`
	Server    *server      `json:"server,omitempty"`
	Seek      *seek        `json:"seek,omitempty"`
}

type header struct {
	FormatVersion int         `json:"format_version"`
	LastSeq       int64       `json:"last_seq"`
	Shape         shape.Spec  `json:"shape,omitzero"`
	Shard         shard.Shard `json:"shard,omitzero"`
}

// A mark sets where files stand with a destination.
type mark struct {
	To     string `json:"to"`
	Paths  []Path `json:"paths"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// A sent says that a destination is getting the view of some files in a unit, on top of what it has.
type sent struct {
	To   string `json:"to"`
	Unit Unit   `json:"unit"`
	Keys []Key  `json:"keys"`
	// Upload is one that has been acknowledged, and Whole says that all have been.
	Upload checksum.Sum `json:"upload,omitempty"`
	Whole  bool         `json:"whole,omitempty"`
}

// A unitHistory is all the records of one unit, as compaction writes them.
type unitHistory struct {
	To   string `json:"to"`
	Unit Unit   `json:"unit"`
	history
}

// An inherited is what a journal of version 1 said that a destination has of a file.
type inherited struct {
	To string `json:"to"`
	heir
	inheritance
}

// An adopted puts inherited files at the bottom of their units, and ends their inheritance.
type adopted struct {
	To    string     `json:"to"`
	Units []Adoption `json:"units"`
	Heirs []heir     `json:"heirs"`
}

// A server says which cluster answers at a destination's address.
type server struct {
	To      string `json:"to"`
	Cluster string `json:"cluster"`
}

// A seek makes a destination's entries pending again, from one on.
type seek struct {
	To   string `json:"to"`
	From int64  `json:"from"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (r *record) encode() ([]byte, error) {
	data, err := json.Marshal(r)
	return frame(data), err
}

func frame(data []byte) []byte {
	return fmt.Appendf(nil, "%08x %s\n", crc32.Checksum(data, castagnoli), data)
}

func decodeRecord(line []byte, into any) error {
	sum, data, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" "))
	if !bytes.HasSuffix(line, []byte("\n")) || string(sum) != fmt.Sprintf("%08x", crc32.Checksum(data, castagnoli)) {
		return errors.New("its checksum is wrong")
	}
	return json.Unmarshal(data, into)
}
