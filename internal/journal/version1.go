package journal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"tsload/internal/source"
)

// Version 1 knew files and no units. It recorded that a destination had a file whole, or which of its
// partitions it had. That is kept as an inheritance until the file is next offered, since only its index
// tells which units it has. It is then adopted: put at the bottom of those units.

// An heir is a file that has an inheritance.
type heir struct {
	Key      Key    `json:"key"`
	Database string `json:"database,omitempty"`
}

func (e *Entry) heir() heir { return heir{e.Key(), e.Database} }

type inheritance struct {
	Whole bool `json:"whole,omitempty"`
	// Parts are such as "tree 0..604799999". Any with more after that was not a whole partition.
	Parts []string `json:"parts,omitempty"`
}

// An Adoption is the inherited files of a unit, in the order of overwrites.
type Adoption struct {
	Unit Unit  `json:"unit"`
	Keys []Key `json:"keys"`
}

// Inherits reports whether a journal of version 1 said that the destination has a file's part of a unit.
func (c *Cursor) Inherits(e *Entry, u Unit) bool {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	old, ok := c.journal.destination(c.to).inherited[e.heir()]
	return ok && (old.Whole || slices.Contains(old.Parts, fmt.Sprintf("%s %d..%d", u.Model, u.Partition.Start, u.Partition.End)))
}

// Adopt ends the inheritance of some files, given all units in which they have one.
func (c *Cursor) Adopt(entries []*Entry, units []Adoption) error {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	a := &adopted{To: c.to, Units: units}
	for _, e := range entries {
		if c.journal.destination(c.to).inherited[e.heir()] != nil {
			a.Heirs = append(a.Heirs, e.heir())
		}
	}
	if len(a.Heirs) == 0 {
		return nil
	}
	return c.journal.write(record{Adopted: a})
}

func (d *destination) adopt(a *adopted) {
	for _, adoption := range a.Units {
		h := d.history(adoption.Unit)
		has := map[Key]bool{}
		for _, layer := range h.Layers {
			has[layer.Key] = true
		}
		// From the top down, so that of two files with one key the later stays.
		var below []Layer
		for _, key := range slices.Backward(adoption.Keys) {
			if !has[key] {
				has[key] = true
				below = append(below, Layer{Key: key})
			}
		}
		slices.Reverse(below)
		h.Layers = append(below, h.Layers...)
	}
	for _, h := range a.Heirs {
		delete(d.inherited, h)
	}
}

// A version1Record has one of these fields. Files go by a key of that version's own making.
type version1Record struct {
	Entry *version1Entry `json:"entry"`
	To    []string       `json:"to"`
	Mark  *struct {
		To, Key, Reason string
		State           State
	} `json:"mark"`
	Ack    *struct{ To, Key, Part string } `json:"ack"`
	Server *server                         `json:"server"`
	Seek   *seek                           `json:"seek"`
}

type version1Entry struct {
	Entry
	OldKey string         `json:"key"`
	Origin *source.Origin `json:"iotdb"`
}

type version1File struct {
	version1Entry
	standings map[string]*version1Standing // by destination
}

type version1Standing struct {
	state  State
	reason string
	parts  []string
}

type version1 struct {
	*ledger
	old map[string]*version1File
}

func newVersion1(lastSeq int64) *version1 {
	v := &version1{ledger: newLedger(), old: map[string]*version1File{}}
	v.lastSeq = lastSeq
	return v
}

func (v *version1) apply(r *version1Record) error {
	switch {
	case r.Entry != nil:
		v.applyEntry(r.Entry, r.To)
	case r.Mark != nil && v.old[r.Mark.Key] != nil:
		s := v.old[r.Mark.Key].standing(r.Mark.To)
		s.state, s.reason = r.Mark.State, r.Mark.Reason
		if s.state == "" || s.state == Delivered {
			s.parts = nil
		}
	case r.Ack != nil && v.old[r.Ack.Key] != nil:
		s := v.old[r.Ack.Key].standing(r.Ack.To)
		if s.state != "" && !slices.Contains(s.parts, r.Ack.Part) {
			s.parts = append(s.parts, r.Ack.Part)
		}
	case r.Server != nil:
		v.destination(r.Server.To).cluster = r.Server.Cluster
	case r.Seek != nil:
		for _, f := range v.old {
			s := f.standing(r.Seek.To)
			if s.state != "" && f.Seq >= r.Seek.From {
				*s = version1Standing{state: Pending}
			}
		}
	default:
		return errUnknownRecord
	}
	return nil
}

func (v *version1) applyEntry(e *version1Entry, to []string) {
	if v.old[e.OldKey] == nil {
		v.old[e.OldKey] = &version1File{standings: map[string]*version1Standing{}}
	}
	f := v.old[e.OldKey]
	f.version1Entry = *e
	for _, name := range to {
		s := f.standing(name)
		if s.state != Delivered {
			s.state, s.reason = Pending, ""
		}
	}
}

func (f *version1File) standing(to string) *version1Standing {
	if f.standings[to] == nil {
		f.standings[to] = new(version1Standing)
	}
	return f.standings[to]
}

// upgrade returns the ledger that says the same. Of several files at one path, the last counts.
func (v *version1) upgrade() *ledger {
	last := map[Path]*version1File{}
	for _, f := range slices.SortedFunc(maps.Values(v.old), func(a, b *version1File) int { return cmp.Compare(a.Seq, b.Seq) }) {
		last[f.Path] = f
	}
	for _, old := range last {
		e := &old.Entry
		// Files that could not be read have no checksum, and must not share a key.
		e.Checksum = cmp.Or(e.Checksum, Key(old.OldKey))
		e.Arrival = e.Seq
		e.Rank = source.RankOf(string(e.Path), old.Origin)
		if old.Origin != nil {
			e.Database = old.Origin.Database
		}
		v.addEntry(e, nil)
		for to, s := range old.standings {
			d := v.destination(to)
			if s.state != "" {
				v.files[e.Path].set(standing{d.name, s.state, s.reason})
			}
			if s.state == Delivered || len(s.parts) > 0 {
				d.inherited[e.heir()] = &inheritance{Whole: s.state == Delivered, Parts: s.parts}
			}
		}
	}
	return v.ledger
}
