package journal

import (
	"maps"
	"slices"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/shard"
	"tsload/internal/timerange"
)

// A Unit is one partition of one database, in one model.
type Unit struct {
	Model     string          `json:"model"`
	Database  string          `json:"database"`
	Partition timerange.Range `json:"partition"`
}

// IsIn reports whether a share, which may be nil, has the unit.
func (u Unit) IsIn(share *shard.Share) bool {
	return share.Has(shard.Unit{Partition: u.Partition, Database: strings.ToLower(u.Database)})
}

// KeepOnly forgets what was sent of the units outside a share. Another shard may send them anything now, so
// they must be sent whole if they ever come back.
func (j *Journal) KeepOnly(share *shard.Share) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	forgotten := 0
	for _, d := range j.destinations {
		before := len(d.units)
		maps.DeleteFunc(d.units, func(u Unit, _ *history) bool { return !u.IsIn(share) })
		forgotten += before - len(d.units)
	}
	if forgotten == 0 {
		return nil
	}
	return j.compact()
}

// A Layer is one file's data in a unit on a server. At equal times, a layer hides those below it.
type Layer struct {
	// Key is "" for files that have been forgotten.
	Key Key `json:"key"`
	// Partial says that the sending began and did not end, so that the server may have any part of it.
	Partial bool `json:"partial,omitempty"`
}

// A history is what a unit has been sent.
type history struct {
	// Layers are from the bottom up, and have no key twice.
	Layers []Layer `json:"layers"`
	// Sending has the files of the last sending if that did not end, and Uploads those of its uploads
	// that were acknowledged.
	Sending []Key          `json:"sending,omitempty"`
	Uploads []checksum.Sum `json:"uploads,omitempty"`
}

// history makes one if need be.
func (d *destination) history(u Unit) *history {
	if d.units[u] == nil {
		d.units[u] = new(history)
	}
	return d.units[u]
}

func (h *history) add(s *sent) {
	if !slices.Equal(h.Sending, s.Keys) {
		h.Sending, h.Uploads = s.Keys, nil
	}
	if s.Upload != "" {
		h.Uploads = append(h.Uploads, s.Upload)
	}
	if s.Whole {
		h.Sending, h.Uploads = nil, nil
	}

	// Of two files with one key, the later hides the earlier altogether.
	last := map[Key]int{}
	for i, key := range s.Keys {
		last[key] = i
	}
	h.Layers = slices.DeleteFunc(h.Layers, func(layer Layer) bool {
		_, sentAgain := last[layer.Key]
		return sentAgain
	})
	for i, key := range s.Keys {
		if last[key] == i {
			h.Layers = append(h.Layers, Layer{Key: key, Partial: !s.Whole})
		}
	}
}

// forget takes the keys out of some layers. The layers stay, since they still hide what is below them.
func (d *destination) forget(isForgotten func(Key) bool) {
	for unit, h := range d.units {
		if slices.ContainsFunc(h.Sending, isForgotten) {
			h.Sending, h.Uploads = nil, nil
		}
		var layers []Layer
		for _, layer := range h.Layers {
			if layer.Key != "" && isForgotten(layer.Key) {
				layer.Key = ""
			}
			hidesNothing := len(layers) == 0 || layers[len(layers)-1] == layer
			if layer.Key != "" || !hidesNothing {
				layers = append(layers, layer)
			}
		}
		h.Layers = layers
		if len(layers) == 0 {
			delete(d.units, unit)
		}
	}
	maps.DeleteFunc(d.inherited, func(h heir, _ *inheritance) bool { return isForgotten(h.Key) })
}

// Layers returns what the destination has of a unit, from the bottom up.
func (c *Cursor) Layers(u Unit) []Layer {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	if h, ok := c.journal.destination(c.to).units[u]; ok {
		return slices.Clone(h.Layers)
	}
	return nil
}

// UnitsWith returns the units that have a layer of each of some keys.
func (c *Cursor) UnitsWith(keys map[Key]bool) map[Key][]Unit {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	units := map[Key][]Unit{}
	for unit, h := range c.journal.destination(c.to).units {
		for _, layer := range h.Layers {
			if keys[layer.Key] {
				units[layer.Key] = append(units[layer.Key], unit)
			}
		}
	}
	return units
}

// BeginUpload must come before each upload of the view of some files in a unit. It reports whether an
// upload with that checksum, which may be "", has been acknowledged since the sending of these files began.
func (c *Cursor) BeginUpload(u Unit, keys []Key, upload checksum.Sum) (acknowledged bool, err error) {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	h, ok := c.journal.destination(c.to).units[u]
	if ok && slices.Equal(h.Sending, keys) {
		return slices.Contains(h.Uploads, upload), nil
	}
	return false, c.journal.write(record{Sent: &sent{To: c.to, Unit: u, Keys: keys}})
}

// AckUpload records that the destination has loaded an upload that is not its unit's last.
func (c *Cursor) AckUpload(u Unit, keys []Key, upload checksum.Sum) error {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	return c.journal.write(record{Sent: &sent{To: c.to, Unit: u, Keys: keys, Upload: upload}})
}

// AckUnit records that the destination has all of the view of some files in a unit.
func (c *Cursor) AckUnit(u Unit, keys []Key) error {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	return c.journal.write(record{Sent: &sent{To: c.to, Unit: u, Keys: keys, Whole: true}})
}
