package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// FormatVersion rises when a reader of the version before would misread the journal.
const FormatVersion = 1

// A record is one line of the journal, and has one of these fields:
//
//	8 hex digits of the CRC-32C of the JSON,  a space,  a JSON object,  LF
//
// The first record is the header. Each is synced before the next is written, so only the last can be torn.
type record struct {
	Header *header `json:"header,omitempty"`
	Entry  *Entry  `json:"entry,omitempty"`
	Mark   *mark   `json:"mark,omitempty"`
	Ack    *ack    `json:"ack,omitempty"`
	Server *server `json:"server,omitempty"`
	Seek   *seek   `json:"seek,omitempty"`
	// To goes with Entry. It becomes pending for those of these destinations that do not have it yet.
	To []string `json:"to,omitempty"`
}

type header struct {
	FormatVersion int   `json:"format_version"`
	LastSeq       int64 `json:"last_seq"`
}

// A mark sets where a file stands with a destination. The empty state takes it off that destination's list.
type mark struct {
	To     string `json:"to"`
	Key    Key    `json:"key"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// An ack says that a destination has loaded one part of a file.
type ack struct {
	To   string `json:"to"`
	Key  Key    `json:"key"`
	Part string `json:"part"`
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

func decodeRecord(line []byte) (r record, err error) {
	sum, data, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" "))
	if !bytes.HasSuffix(line, []byte("\n")) || string(sum) != fmt.Sprintf("%08x", crc32.Checksum(data, castagnoli)) {
		return r, errors.New("its checksum is wrong")
	}
	return r, json.Unmarshal(data, &r)
}
