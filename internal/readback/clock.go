package readback

import (
	"context"
	"math"
	"time"

	"tsload/internal/iotdb"
	"tsload/internal/timerange"
)

const (
	// clockSkew is how far the DataNode that hides a point may be ahead of the one that told the time.
	clockSkew = time.Second
	// firstLead is how long a count is first expected to take.
	firstLead = time.Second
	// latestPlausibleMS is in the year 5138.
	latestPlausibleMS = 1e14
)

// since is time.Since, except in a test.
var since = time.Since

// A clock tells the time as a server has it. A server hides the points before a boundary, which is its
// own time less the TTL, so the boundary moves on while queries run.
type clock struct {
	conn *iotdb.Conn
	// unitsPerMS is the server's precision, or 0 until the clock is first read.
	unitsPerMS int64
	// toldMS is the server's last answer to a question that was put at askedAt, if it has given any.
	toldMS  *int64
	askedAt time.Time
}

// read asks the server for its time.
func (c *clock) read(ctx context.Context) error {
	if c.unitsPerMS == 0 {
		server, err := c.conn.Describe(ctx)
		if err != nil {
			return err
		}
		unit := server.Precision.Time(1).Sub(server.Precision.Time(0))
		c.unitsPerMS = int64(time.Millisecond / unit)
	}
	askedAt := time.Now()
	err := c.conn.Query(ctx, iotdb.Tree, "show current_timestamp", func(_ *iotdb.Header, b *iotdb.Block) error {
		if len(b.Columns) != 1 {
			return errColumns
		}
		now, _ := b.Columns[0].At(0)
		c.toldMS = &now.Bits
		// Today's servers answer in milliseconds whatever their precision. One that stops doing so must not
		// seem to be so far ahead that everything has expired.
		if now.Bits > latestPlausibleMS {
			c.toldMS = new(now.Bits / c.unitsPerMS)
		}
		c.askedAt = askedAt
		return nil
	})
	return unlessRefused(err)
}

// liveAfter returns the times that no DataNode will have hidden, under a TTL of ms, a while from now.
// It does not use the connection: the client's clock tells only how long ago the server's was read.
func (c *clock) liveAfter(ms int64, while time.Duration) timerange.Range {
	// Where the product overflows, it does so on the server too, which takes a negative one for INF.
	age := ms * c.unitsPerMS
	if ms == noTTL.MS || age < 0 || c.toldMS == nil {
		return timerange.All
	}
	ahead := since(c.askedAt) + while + clockSkew
	then := (*c.toldMS + ahead.Milliseconds() + 1) * c.unitsPerMS
	return timerange.Of(then-age, math.MaxInt64)
}

// live returns the times that no DataNode has hidden yet.
func (c *clock) live(ms int64) timerange.Range { return c.liveAfter(ms, 0) }

// whileLive has ask put questions about data from the time earliest on, of which it must leave out all
// but the live times. These start a little ahead of the boundary, so that no answer depends on the
// moment at which it was given. If the boundary overtook them even so, ask is called again with more lead.
func (c *clock) whileLive(ctx context.Context, ms, earliest int64, ask func(live timerange.Range) error) error {
	if ms == noTTL.MS {
		return ask(timerange.All)
	}
	if err := c.read(ctx); err != nil {
		return err
	}
	for lead := firstLead; ; {
		before := c.live(ms)
		live := c.liveAfter(ms, lead)
		if err := ask(live); err != nil {
			return err
		}
		if err := c.read(ctx); err != nil {
			return err
		}
		after := c.live(ms)
		if after.Start <= max(live.Start, earliest) {
			return nil
		}
		taken := time.Duration((after.Start-before.Start)/c.unitsPerMS) * time.Millisecond
		lead = 2 * max(lead, taken)
	}
}
