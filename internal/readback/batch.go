package readback

import (
	"context"
	"errors"
	"math"
	"slices"

	"tsload/internal/iotdb"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
)

const (
	// columnsPerQuery bounds the nulls in a result, as the series of a device need not share their times.
	columnsPerQuery = 64
	// Small devices share a query, since one takes milliseconds however little it returns.
	devicesPerQuery = 500
	pointsPerQuery  = 100_000
)

// nextBatch reads the first of the devices, and those after it that can share its query.
func (c *comparison) nextBatch(devices []*plainmerge.Device) []*device {
	first := readDevice(devices[0])
	batch := []*device{first}
	measurements := first.measurements
	points := first.Points
	for _, next := range devices[1:min(len(devices), c.maxDevices)] {
		points += next.Points
		if points > pointsPerQuery || len(measurements) == 0 || !canShareQuery(first.Device, next) {
			break
		}
		d := readDevice(next)
		measurements = union(measurements, d.measurements)
		if len(measurements) > c.maxColumns {
			break
		}
		batch = append(batch, d)
	}
	return batch
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func canShareQuery(a, b *plainmerge.Device) bool {
	if a.Table || b.Table {
		return a.Table == b.Table && a.Database == b.Database && a.ID.Table() == b.ID.Table()
	}
	return joinable(a) && joinable(b)
}

// joinable reports whether several series can be asked for at once. A server never finishes joining
// tree series whose times reach the ends of int64.
func joinable(d *plainmerge.Device) bool {
	return d.Table || math.MinInt64 < d.Times.Start && d.Times.End < math.MaxInt64
}

// errTooManyDevices says that the server found the query of a batch too large, and that nothing of it was compared.
var errTooManyDevices = errors.New("the server cannot read so many devices at once")

// findTTLs gives each device its TTL, and reads the server's clock if any has one.
func (c *comparison) findTTLs(ctx context.Context, batch []*device) (err error) {
	for _, d := range batch {
		d.ttl, err = c.ttls.of(ctx, d.Name)
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(batch, func(d *device) bool { return d.ttl != noTTL }) {
		return c.clock.read(ctx)
	}
	return nil
}

func (c *comparison) compareBatch(ctx context.Context, batch []*device) error {
	if err := c.findTTLs(ctx, batch); err != nil {
		return err
	}
	if len(batch) > 1 {
		err := c.compareTogether(ctx, batch)
		if iotdb.AskedTooMuch(err) {
			return errTooManyDevices
		}
		// A server also refuses this query if the devices give one name several types.
		if !errors.Is(err, errTooLarge) && !iotdb.Threw(err) {
			return errors.Join(err, ctx.Err())
		}
	}
	for _, d := range batch {
		err := c.compareAlone(ctx, d, d.measurements, d.Times)
		if iotdb.Threw(err) {
			c.census.add(d.Name, noAmount(), true)
			problem := unreadable(d.parts[len(d.parts)-1].File.Path, d.ID.String(), err)
			c.differences = append(c.differences, seriesProblem{name: seriesName{device: d.Name}, problem: problem})
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

var errTooLarge = errors.New("the result is too large to hold")

// compareTogether holds the whole result, and compares nothing unless it gets all of it.
func (c *comparison) compareTogether(ctx context.Context, batch []*device) error {
	rows := make([]*slice, len(batch))
	positions := map[string]int{}
	var measurements []string
	times := timerange.None
	for i, d := range batch {
		rows[i] = newSlice(d.measurements)
		positions[d.key()] = i
		measurements = union(measurements, d.measurements)
		times = times.Union(d.Times)
	}
	size := 0
	err := c.read(ctx, batch, measurements, times, func(r *reply) error {
		size += 16 * r.block.Rows
		for row := range r.block.Rows {
			i, wanted := positions[r.keyAt(row)]
			if wanted && batch[i].Times.Contains(r.timeAt(row)) {
				size += rows[i].add(r, row, row+1)
			}
		}
		if size > 2*sliceBytes {
			return errTooLarge
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, d := range batch {
		c.compareSlice(ctx, d, rows[i], d.Times)
	}
	return nil
}

// compareAlone compares some measurements of one device. If the server finds a query too large, it goes
// on from where that one stopped with fewer columns.
func (c *comparison) compareAlone(ctx context.Context, d *device, measurements []string, times timerange.Range) error {
	for len(measurements) > 0 {
		width := min(len(measurements), c.maxColumns)
		if !joinable(d.Device) {
			width = 1
		}
		asked := measurements[:width]
		measurements = measurements[width:]
		uncompared, err := c.stream(ctx, d, asked, times)
		if iotdb.AskedTooMuch(err) && width > 1 {
			c.maxColumns = width / 2
			err = c.compareAlone(ctx, d, asked, uncompared)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stream compares the server's rows a slice at a time. With an error it returns the times that it did not get to.
func (c *comparison) stream(ctx context.Context, d *device, measurements []string, times timerange.Range) (timerange.Range, error) {
	rows := newSlice(measurements)
	rest := times
	err := c.read(ctx, []*device{d}, measurements, times, func(r *reply) error {
		next := r.timeAt(0)
		if rows.full() && next > rows.times[len(rows.times)-1] {
			c.compareSlice(ctx, d, rows, timerange.Of(rest.Start, next-1))
			rest.Start = next
			rows.reset()
		}
		rows.add(r, 0, r.block.Rows)
		return nil
	})
	if err != nil {
		return rest, err
	}
	c.compareSlice(ctx, d, rows, rest)
	return timerange.None, nil
}
