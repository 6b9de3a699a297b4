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
	// unread is in order. It may hold places that a later offer of the same file has left behind.
	unread []place
	// open has the files that are unread or in hand.
	open map[*file]bool
	wake chan struct{}

	// The figures can be read at any time, without a lock.
	LagEntries, LagBytes    atomic.Int64
	Position                atomic.Int64 // of the next entry to read
	FromMemory, FromJournal atomic.Int64
	Advances                atomic.Int64
	// LagSince is when the lag last rose from nothing.
	LagSince atomic.Pointer[time.Time]
}

type place struct {
	seq  int64
	file *file
}

// A Ticket is an entry as one cursor has read it.
type Ticket struct {
	*Entry
	epoch int
}

// Cursor opens a destination's cursor. With resume it starts at the entries that earlier runs left
// pending; without, it sees only those appended from now on.
func (j *Journal) Cursor(to string, resume bool) *Cursor {
	j.mu.Lock()
	defer j.mu.Unlock()
	c := &Cursor{journal: j, to: j.intern(to), wake: make(chan struct{}, 1)}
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
	c.epoch, c.unread, c.open = c.epoch+1, nil, map[*file]bool{}
	c.LagEntries.Store(0)
	c.LagBytes.Store(0)
	for _, f := range c.journal.inOrder() {
		if before[f] || f.seq >= c.floor && f.stateWith(c.to) == Pending {
			c.offer(f)
		}
	}
	c.notePosition()
}

func (c *Cursor) notePosition() {
	if len(c.unread) > 0 {
		c.Position.Store(c.unread[0].seq)
	} else {
		c.Position.Store(c.journal.lastSeq + 1)
	}
}

func (c *Cursor) offer(f *file) {
	c.unread, c.open[f] = append(c.unread, place{f.seq, f}), true
	if c.LagEntries.Load() == 0 {
		c.LagSince.Store(new(time.Now()))
	}
	c.LagEntries.Add(1)
	c.LagBytes.Add(f.size)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Cursor) withdraw(f *file) {
	if c.open[f] {
		delete(c.open, f)
		c.LagEntries.Add(-1)
		c.LagBytes.Add(-f.size)
	}
}

// Wake receives when there may be new entries.
func (c *Cursor) Wake() <-chan struct{} { return c.wake }

// Peek returns up to n entries from the cursor on, and does not move it.
func (c *Cursor) Peek(n int) ([]Ticket, error) {
	j := c.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	var tickets []Ticket
	for _, p := range c.unread {
		if len(tickets) == n {
			break
		}
		if p.seq != p.file.seq || !c.open[p.file] {
			continue
		}
		e := j.recent[p.seq%recentEntries]
		if e != nil && e.Seq == p.seq {
			c.FromMemory.Add(1)
		} else {
			var err error
			if e, err = j.readEntry(p.file); err != nil {
				return nil, err
			}
			c.FromJournal.Add(1)
		}
		tickets = append(tickets, Ticket{e, c.epoch})
	}
	return tickets, nil
}

// Advance moves the cursor past an entry, and all before it.
func (c *Cursor) Advance(t Ticket) {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	if t.epoch != c.epoch {
		return
	}
	if i := slices.IndexFunc(c.unread, func(p place) bool { return p.seq > t.Seq }); i >= 0 {
		c.unread = c.unread[i:]
	} else {
		c.unread = nil
	}
	c.Advances.Add(1)
	c.notePosition()
}

// Standing returns where a ticket's file stands, or "" if the ticket is void, or the file has since
// been offered again or replaced.
func (c *Cursor) Standing(t Ticket) State {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	if f := c.journal.files[t.Key]; f != nil && f.seq == t.Seq && t.epoch == c.epoch {
		return f.stateWith(c.to)
	}
	return ""
}

// Acked reports whether the destination has acknowledged a part of a file.
func (c *Cursor) Acked(t Ticket, part string) bool {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	f := c.journal.files[t.Key]
	return f != nil && f.standingWith(c.to) != nil && f.standingWith(c.to).parts[part]
}

// Ack records that the destination has loaded a part of a file.
func (c *Cursor) Ack(t Ticket, part string) error {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	if t.epoch != c.epoch {
		return nil
	}
	return c.journal.write(record{Ack: &ack{c.to, t.Key, part}})
}

// Settle records that a file was delivered, or failed for a reason.
func (c *Cursor) Settle(t Ticket, state State, reason string) error {
	j := c.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	f := j.files[t.Key]
	// A failure says nothing of a later offer of the same file.
	if f == nil || t.epoch != c.epoch || state == Failed && f.seq != t.Seq {
		return nil
	}
	if f.stateWith(c.to) != state || state == Failed {
		if err := j.write(record{Mark: &mark{c.to, t.Key, state, reason}}); err != nil {
			return err
		}
	}
	c.withdraw(f)
	return nil
}

// Replay makes the entries from one on pending again, as if the destination had never had them.
func (c *Cursor) Replay(from int64) error {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	return c.seek(from)
}

func (c *Cursor) seek(from int64) error {
	if err := c.journal.write(record{Seek: &seek{c.to, from}}); err != nil {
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
	before := j.clusters[c.to]
	if cluster == "" || cluster == before {
		return false, nil
	}
	if before != "" {
		if err := c.seek(0); err != nil {
			return false, err
		}
	}
	return before != "", j.write(record{Server: &server{c.to, cluster}})
}
