package journal

import (
	"slices"
	"sync/atomic"
	"time"
)

// A Cursor is one destination's place in the journal.
type Cursor struct {
	journal *Journal
	to      string
	// floor is the first entry that concerns this run.
	floor int64
	// epoch rises with each seek. Tickets of an earlier one can no longer change anything.
	epoch int
	// unread is in order. It may hold files that a later entry has replaced.
	unread []*file
	// open has the files that are unread or in hand.
	open map[*file]bool
	wake chan struct{}

	// The figures can be read at any time, without a lock.
	LagEntries, LagBytes atomic.Int64
	Position             atomic.Int64 // of the next entry to read
	// FromMemory counts the entries read that this process appended, and FromJournal those of earlier ones.
	FromMemory, FromJournal atomic.Int64
	Advances                atomic.Int64
	// LagSince is when the lag last rose from nothing.
	LagSince atomic.Pointer[time.Time]
}

// A Ticket is an entry as one cursor has read it.
type Ticket struct {
	*Entry
	// WasDelivered says that the destination had this very file whole before.
	WasDelivered bool
	epoch        int
}

// Cursor opens a destination's cursor. With resume it starts at the entries that earlier runs left
// pending; without, it sees only those appended from now on.
func (j *Journal) Cursor(to string, resume bool) *Cursor {
	j.mu.Lock()
	defer j.mu.Unlock()
	c := &Cursor{journal: j, to: j.destination(to).name, wake: make(chan struct{}, 1)}
	if !resume {
		c.floor = j.lastSeq + 1
	}
	c.rewind()
	j.cursors = append(j.cursors, c)
	return c
}

// Rewind goes back to the first entry that is not settled, and voids the tickets that are out.
func (c *Cursor) Rewind() {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	c.rewind()
}

func (c *Cursor) rewind() {
	before := c.open
	c.epoch++
	c.unread = nil
	c.open = map[*file]bool{}
	c.LagEntries.Store(0)
	c.LagBytes.Store(0)
	for _, f := range c.journal.inOrder() {
		if before[f] || f.Seq >= c.floor && f.standingWith(c.to).state == Pending {
			c.offer(f)
		}
	}
	c.notePosition()
}

func (c *Cursor) notePosition() {
	if len(c.unread) > 0 {
		c.Position.Store(c.unread[0].Seq)
	} else {
		c.Position.Store(c.journal.lastSeq + 1)
	}
}

func (c *Cursor) offer(f *file) {
	c.unread = append(c.unread, f)
	c.open[f] = true
	if c.LagEntries.Load() == 0 {
		c.LagSince.Store(new(time.Now()))
	}
	c.LagEntries.Add(1)
	c.LagBytes.Add(f.Size)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Cursor) withdraw(f *file) {
	if c.open[f] {
		delete(c.open, f)
		c.LagEntries.Add(-1)
		c.LagBytes.Add(-f.Size)
	}
}

// Wake receives when there may be new entries.
func (c *Cursor) Wake() <-chan struct{} { return c.wake }

// Peek returns the entries from the cursor on, and does not move it.
func (c *Cursor) Peek() (tickets []Ticket) {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	for _, f := range c.unread {
		if !c.open[f] {
			continue
		}
		if f.Seq >= c.journal.firstNew {
			c.FromMemory.Add(1)
		} else {
			c.FromJournal.Add(1)
		}
		tickets = append(tickets, Ticket{Entry: f.Entry, WasDelivered: f.standingWith(c.to).state == Delivered, epoch: c.epoch})
	}
	return tickets
}

// Delivered returns the other entries that the destination has whole. Their files may have gone since.
func (c *Cursor) Delivered() (entries []*Entry) {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	for _, f := range c.journal.files {
		if !c.open[f] && f.standingWith(c.to).state == Delivered {
			entries = append(entries, f.Entry)
		}
	}
	return entries
}

// Advance moves the cursor past an entry, and all before it.
func (c *Cursor) Advance(t Ticket) {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	if t.epoch != c.epoch {
		return
	}
	c.unread = slices.DeleteFunc(c.unread, func(f *file) bool { return f.Seq <= t.Seq })
	c.Advances.Add(1)
	c.notePosition()
}

// Settle records that files were delivered, or failed for a reason. It says nothing of a later entry at
// one of their paths.
func (c *Cursor) Settle(tickets []Ticket, state State, reason string) error {
	j := c.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	m := &mark{To: c.to, State: state, Reason: reason}
	var settled []*file
	for _, t := range tickets {
		f := j.files[t.Path]
		if f == nil || f.Seq != t.Seq || t.epoch != c.epoch {
			continue
		}
		settled = append(settled, f)
		if f.standingWith(c.to) != (standing{c.to, state, reason}) {
			m.Paths = append(m.Paths, f.Path)
		}
	}
	if len(m.Paths) > 0 {
		if err := j.write(record{Mark: m}); err != nil {
			return err
		}
	}
	for _, f := range settled {
		c.withdraw(f)
	}
	return nil
}

// Replay makes the entries from one on pending again, as if the destination had never had them.
func (c *Cursor) Replay(from int64) error {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	return c.seek(from)
}

func (c *Cursor) seek(from int64) error {
	if err := c.journal.write(record{Seek: &seek{To: c.to, From: from}}); err != nil {
		return err
	}
	c.rewind()
	return nil
}

// Identify records which cluster answers at the destination's address. If it was another before,
// nothing that one acknowledged counts, and the cursor goes back to the start.
func (c *Cursor) Identify(cluster string) (replaced bool, err error) {
	j := c.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	before := j.destination(c.to).cluster
	if cluster == "" || cluster == before {
		return false, nil
	}
	if before != "" {
		if err := c.seek(0); err != nil {
			return false, err
		}
	}
	return before != "", j.write(record{Server: &server{To: c.to, Cluster: cluster}})
}
