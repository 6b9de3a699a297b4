package live

import (
	"maps"
	"slices"

	"tsload/internal/wal"
)

// A waiting piece keeps its file on the source's disk. Past these limits, reviews take the place of the pieces.
const maxWaitingBytes, maxWaitingPieces = 512 << 20, 1000

// pass moves the cursor past the first pieces that wait.
func (c *Cursor) pass(pieces int) {
	for _, p := range c.waiting[:pieces] {
		c.positions[p.Node] = p.End
		// A log that has gone, as with its database, must not hold up the reviews of the others.
		if p.End == (wal.Position{}) {
			delete(c.positions, p.Node)
		}
		p.release()
	}
	c.waiting = slices.Delete(c.waiting, 0, pieces)
}

// skipBacklog joins the pieces that wait, if they are too many, into one gap for each node.
func (c *Cursor) skipBacklog() {
	inHand := 0
	if t, ok := c.inHand.(*tail); ok {
		inHand = len(t.pieces)
	}
	backlog := c.waiting[inHand:]
	var size int64
	for _, p := range backlog {
		size += p.Bytes
	}
	if size <= maxWaitingBytes && len(backlog) <= maxWaitingPieces {
		return
	}
	gaps := map[string]waitingPiece{}
	for _, p := range backlog {
		c.skipped.add(Total{p.Entries, p.Bytes})
		gaps[p.Node] = waitingPiece{gapBefore(p.Node, p.End), backlog[0].after}
		p.release()
	}
	c.waiting = slices.AppendSeq(slices.Clip(c.waiting[:inHand]), maps.Values(gaps))
}

func gapBefore(node string, end wal.Position) *piece {
	gap := &piece{Piece: &wal.Piece{Node: node, End: end, Gap: true}}
	gap.users.Store(1)
	return gap
}
