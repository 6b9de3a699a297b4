package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// A Key identifies a file by its bytes and its place in a data directory, whatever its path.
type Key string

// KeyOf returns a file's key. origin may be nil.
func KeyOf(content checksum.Sum, origin *manifest.Origin) Key {
	if origin == nil {
		return Key(content)
	}
	place, _ := json.Marshal(origin)
	return Key(checksum.Of(append([]byte(content), place...)))
}

// An Entry is a file to be loaded.
type Entry struct {
	// Seq is its place in the order of loading, from 1. A file that is offered again gets a new one.
	Seq  int64 `json:"seq"`
	Key  Key   `json:"key"`
	Path Path  `json:"path"`
	manifest.Content
	Stamp  source.Stamp     `json:"stamp"`
	Origin *manifest.Origin `json:"iotdb,omitempty"`
	// Fault, if not nil, is why the file could not be read when it was offered.
	Fault *fault.Error `json:"fault,omitempty"`
}

// A Path is absolute. One that is not UTF-8 is stored as an object with its bytes.
type Path string

type rawPath struct {
	Base64 []byte `json:"base64"`
}

func (p Path) MarshalJSON() ([]byte, error) {
	if manifest.ValidName(string(p)) == string(p) {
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

// A file is what stays in memory of an entry. The rest is read from the journal when it is due.
type file struct {
	seq       int64
	key       Key
	path      Path
	size      int64
	stamp     source.Stamp
	offset    int64
	length    int
	standings []standing
}

type standing struct {
	to     string
	state  State
	reason string
	parts  map[string]bool
}

func (f *file) standingWith(to string) *standing {
	if i := slices.IndexFunc(f.standings, func(s standing) bool { return s.to == to }); i >= 0 {
		return &f.standings[i]
	}
	return nil
}

func (f *file) stateWith(to string) State {
	if s := f.standingWith(to); s != nil {
		return s.state
	}
	return ""
}

func (f *file) set(to string, state State, reason string) {
	s := f.standingWith(to)
	switch {
	case state == "":
		f.standings = slices.DeleteFunc(f.standings, func(s standing) bool { return s.to == to })
	case s == nil:
		f.standings = append(f.standings, standing{to: to, state: state, reason: reason})
	case state == Delivered:
		*s = standing{to: to, state: state}
	default:
		s.state, s.reason = state, reason
	}
}

// A ledger is the result of all records so far.
type ledger struct {
	lastSeq  int64
	files    map[Key]*file
	latest   map[Path]*file
	clusters map[string]string
	records  int
}

func newLedger() ledger {
	return ledger{files: map[Key]*file{}, latest: map[Path]*file{}, clusters: map[string]string{}}
}

func (l *ledger) inOrder() []*file {
	return slices.SortedFunc(maps.Values(l.files), func(a, b *file) int { return cmp.Compare(a.seq, b.seq) })
}

func (l *ledger) apply(r *record, offset int64, length int) error {
	l.records++
	switch {
	case r.Header != nil:
		l.lastSeq = r.Header.LastSeq
	case r.Entry != nil:
		e, f := r.Entry, l.files[r.Entry.Key]
		if f == nil {
			f = &file{key: e.Key}
		} else if l.latest[f.path] == f {
			delete(l.latest, f.path)
		}
		f.seq, f.path, f.size, f.stamp, f.offset, f.length = e.Seq, e.Path, e.Size, e.Stamp, offset, length
		l.files[e.Key], l.latest[e.Path], l.lastSeq = f, f, max(l.lastSeq, e.Seq)
		for _, to := range r.To {
			if to = l.intern(to); f.stateWith(to) != Delivered {
				f.set(to, Pending, "")
			}
		}
	case r.Mark != nil && l.files[r.Mark.Key] != nil:
		l.files[r.Mark.Key].set(l.intern(r.Mark.To), r.Mark.State, r.Mark.Reason)
	case r.Ack != nil && l.files[r.Ack.Key] != nil:
		if s := l.files[r.Ack.Key].standingWith(r.Ack.To); s != nil {
			if s.parts == nil {
				s.parts = map[string]bool{}
			}
			s.parts[r.Ack.Part] = true
		}
	case r.Server != nil:
		l.clusters[r.Server.To] = r.Server.Cluster
	case r.Seek != nil:
		for _, f := range l.files {
			if s := f.standingWith(r.Seek.To); s != nil && f.seq >= r.Seek.From {
				*s = standing{to: s.to, state: Pending}
			}
		}
	default:
		return errors.New("it is of no known kind, or names an unknown file")
	}
	return nil
}

// intern notes a destination, and returns a string for it that all files share.
func (l *ledger) intern(to string) string {
	for known := range l.clusters {
		if known == to {
			return known
		}
	}
	l.clusters[to] = ""
	return to
}
