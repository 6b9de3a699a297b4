package readback

import (
	"context"
	"errors"
	"math"
	"slices"

	"tsload/internal/iotdb"
	"tsload/internal/timerange"
)

const (
	// columnsPerQuery bounds the nulls in a result, as the series of a device need not share their times.
	columnsPerQuery = 64
	// Small devices share a query, since one takes milliseconds however little it returns.
	devicesPerQuery = 500
	pointsPerQuery  = 100_000
)

// compareSome compares the first of the devices, and those after it that can share its query. It
// returns how many that is.
func (c *comparison) compareSome(ctx context.Context, devices []*device) (int, error) {
	first := devices[0]
	names := [][]string{c.measurements(ctx, first)}
	all, points := names[0], first.points
	for _, d := range devices[1:min(len(devices), devicesPerQuery)] {
		apart := d.database != first.database || d.database != "" && d.id.Table() != first.id.Table()
		if points += d.points; apart || points > pointsPerQuery || !first.joinable() || !d.joinable() {
			break
		}
		own := c.measurements(ctx, d)
		wider := slices.Compact(slices.Sorted(slices.Values(slices.Concat(all, own))))
		if len(wider) > columnsPerQuery {
			break
		}
		names, all = append(names, own), wider
	}
	devices = devices[:len(names)]
	if len(devices) > 1 && len(all) > 0 {
		// A server also refuses this query if the devices give one name several types.
		if err := c.compareTogether(ctx, devices, names, all); !errors.Is(err, errTooMuch) && !iotdb.Threw(err) {
			return len(devices), errors.Join(err, ctx.Err())
		}
	}
	for i, d := range devices {
		if err := c.compareAlone(ctx, d, names[i]); err != nil {
			return 0, err
		}
	}
	return len(devices), nil
}

// joinable reports whether several series can be asked for at once. A server never finishes joining
// tree series whose times reach the ends of int64.
func (d *device) joinable() bool {
	return d.database != "" || math.MinInt64 < d.times.Start && d.times.End < math.MaxInt64
}

var errTooMuch = errors.New("the result is too large to hold")

// compareTogether holds the whole result, and compares nothing unless it gets all of it.
func (c *comparison) compareTogether(ctx context.Context, devices []*device, names [][]string, all []string) error {
	rows, positions := make([]*slice, len(devices)), map[string]int{}
	for i, d := range devices {
		rows[i], positions[d.key()] = newSlice(names[i]), i
	}
	size := 0
	err := c.read(ctx, devices, all, func(r *reply) error {
		size += 16 * r.block.Rows
		for row := range r.block.Rows {
			i, wanted := positions[r.keyAt(row)]
			if t := r.timeAt(row); wanted && devices[i].times.Start <= t && t <= devices[i].times.End {
				size -= rows[i].size
				rows[i].add(r, row, row+1)
				size += rows[i].size
			}
		}
		if size > 2*sliceBytes {
			return errTooMuch
		}
		return nil
	})
	for i, d := range devices {
		if err == nil {
			c.compareSlice(ctx, d, rows[i], d.times)
		}
	}
	return err
}

func (c *comparison) compareAlone(ctx context.Context, d *device, names []string) error {
	width := columnsPerQuery
	if !d.joinable() {
		width = 1
	}
	for part := range slices.Chunk(names, width) {
		err := c.stream(ctx, d, part)
		if iotdb.Threw(err) {
			c.differences.Add(unreadable(d.holders[len(d.holders)-1].Input.Path, d.id.String(), err))
			break
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// stream compares the server's rows a slice at a time.
func (c *comparison) stream(ctx context.Context, d *device, names []string) error {
	rows, rest := newSlice(names), d.times
	err := c.read(ctx, []*device{d}, names, func(r *reply) error {
		if next := r.timeAt(0); rows.full() && next > rows.times[len(rows.times)-1] {
			c.compareSlice(ctx, d, rows, timerange.Of(rest.Start, next-1))
			rest.Start = next
			rows.reset()
		}
		rows.add(r, 0, r.block.Rows)
		return nil
	})
	if err == nil {
		c.compareSlice(ctx, d, rows, rest)
	}
	return err
}
