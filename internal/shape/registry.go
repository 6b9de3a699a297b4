package shape

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A registry has the new names that the files so far have been given, by hashes, which take less memory.
type registry struct {
	lock sync.Mutex
	// holders has each series that a rule may also give to another, and under the measurement "" its device.
	holders map[uint64]holder
	// forms has the type of each column of a table, and under the measurement "" the table's tags.
	forms map[uint64]form
	// matches has, by their text, the rules of --rename that have matched anything.
	matches map[string]match
}

// A holder is what has been given a new name.
type holder struct {
	device      *Device
	measurement uint64
	// isAligned is for a device.
	isAligned bool
}

// A form is the first that a table or a column was seen in. A server can change it, and several origins can share it. But if
// both happen, they may have had two forms all along, and a cast would change values.
type form struct {
	text, origin          string
	otherText, nextOrigin string
}

type match struct{ database, other bool }

func newRegistry() *registry {
	return &registry{holders: map[uint64]holder{}, forms: map[uint64]form{}, matches: map[string]match{}}
}

var nameSeed = maphash.MakeSeed()

func keyOf(name Series) uint64 { return maphash.Comparable(nameSeed, name) }

const collisionAdvice = "change --rename or --to-table so that they stay apart, or leave one out with --device or --measurement"

// register fails if a device's series, or the device, would become one with another that any file has.
func (s *Shape) register(to Device, t *timeline) *fault.Error {
	if !s.ChangesNames() {
		return nil
	}
	r := s.seen
	r.lock.Lock()
	defer r.lock.Unlock()
	origin := new(t.origin)
	isContested := to != t.origin || s.isTarget(to)
	for _, c := range t.columns {
		old, new := Series{t.origin, c.Name}, Series{to, c.newName}
		if !isContested && c.Name == c.newName && !s.isTarget(TreeDevice(new.String())) {
			continue
		}
		own := holder{device: origin, measurement: maphash.String(nameSeed, c.Name)}
		first := r.claim(new, own)
		if *first.device != *origin || first.measurement != own.measurement {
			return refusal(fault.Shape, old, "this and another series, of %v, would both become %v", first.device, new).Advise(collisionAdvice)
		}
		isContested = true
	}
	if !isContested {
		return nil
	}
	first := r.claim(Series{Device: to}, holder{device: origin, isAligned: t.time != nil})
	if *first.device != *origin && (first.isAligned || t.time != nil) {
		return sharedDevice(*origin, *first.device, to)
	}
	if to.Table {
		return s.registerForms(to, t)
	}
	return nil
}

func sharedDevice(one, other, to Device) *fault.Error {
	return refusal(fault.Shape, one, "this and %v would both become the device %v, and aligned rows cannot be joined", other, to).Advise(collisionAdvice)
}

// isTarget reports whether a rule can give another device or series this name.
func (s *Shape) isTarget(d Device) bool {
	path := d.ID.Table()
	if d.Table || s.Spec.QuoteNames && strings.Contains(path, "`") {
		return true
	}
	return slices.ContainsFunc(s.renames.paths, func(rule pathRule) bool { return treepath.Covers(rule.newPath, path) })
}

func (r *registry) claim(name Series, own holder) holder {
	first, exists := r.holders[keyOf(name)]
	if !exists {
		r.holders[keyOf(name)] = own
		return own
	}
	return first
}

func (s *Shape) registerForms(to Device, t *timeline) *fault.Error {
	table := Device{Table: true, Database: to.Database, ID: tsfile.NewDeviceID(new(to.ID.Table()))}
	origin, tagsOrigin, tags := t.origin.String(), "--to-table", s.Tags(to.ID.Table())
	if t.origin.Table {
		origin = Device{Table: true, Database: t.origin.Database, ID: tsfile.NewDeviceID(new(t.origin.ID.Table()))}.String()
		tagsOrigin, tags = origin, nil
		if schema := t.device.Schema(); schema != nil {
			tags = schema.Tags()
		}
	}
	if f, isMixed := s.seen.noteForm(Series{Device: table}, fmt.Sprintf("%q", tags), tagsOrigin); isMixed {
		return refusal(fault.Shape, table, "the table would have the rows of %s and %s, and the tags %s and %s", f.origin, f.nextOrigin, f.text, f.otherText).Advise(collisionAdvice)
	}
	for _, c := range t.columns {
		if f, isMixed := s.seen.noteForm(Series{table, c.newName}, c.Type.String(), origin); isMixed {
			return refusal(fault.Shape, Series{table, c.newName}, "the column would have values of %s and %s, and both %s and %s", f.origin, f.nextOrigin, f.text, f.otherText).
				Advise("send them to two tables, or give one series another name with --rename; if a type was altered, cast it first with `tsload split --merge`")
		}
	}
	return nil
}

// noteForm reports whether the name has now been seen in several forms and from several origins.
func (r *registry) noteForm(name Series, text, origin string) (f form, isMixed bool) {
	f, exists := r.forms[keyOf(name)]
	if !exists {
		f = form{text: text, origin: origin}
	}
	if text != f.text {
		f.otherText = text
	}
	if origin != f.origin && (f.nextOrigin == "" || text != f.text) {
		f.nextOrigin = origin
	}
	isMixed = f.otherText != "" && f.nextOrigin != ""
	// A file that is refused leaves no trace, or it would have every later one refused.
	if !isMixed {
		r.forms[keyOf(name)] = f
	}
	return f, isMixed
}
