package compat

import (
	"context"

	"tsload/internal/catalog"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

const reasonsOfEachKind = 20

// devicesPerGroup bounds the tree devices that are held against the server's schema together.
const devicesPerGroup = 1 << 16

// An Input is a file to check.
type Input struct {
	*source.Source
	// Planned is the file's part of the dataset's schema, which is what a server is sent.
	Planned *catalog.Entry
	// Database is where its tables go.
	Database string
}

// A check is the work on one source.
type check struct {
	Profile
	Input
	conn    *iotdb.Conn
	reasons fault.Tally

	// times covers what is sent.
	times timerange.Range
	// devices are the tree devices of the group in hand that have legal names, by path.
	devices map[string]tsfile.DeviceID
	last    sentDevice
	tables  map[string]*table
}

// Check returns every reason not to send a file, from its index, the rest of the dataset and the server's
// schema. With no connection it leaves out the last. What deletions erase is not sent, and so does not count.
func (p Profile) Check(ctx context.Context, conn *iotdb.Conn, in Input) ([]*fault.Error, error) {
	return p.checkInGroups(ctx, conn, in, devicesPerGroup)
}

func (p Profile) checkInGroups(ctx context.Context, conn *iotdb.Conn, in Input, groupSize int) ([]*fault.Error, error) {
	c := check{
		Profile: p, Input: in, conn: conn, reasons: fault.Tally{Keep: reasonsOfEachKind},
		times: timerange.None, devices: map[string]tsfile.DeviceID{}, tables: map[string]*table{},
	}
	for d, err := range in.Devices() {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			return nil, fault.Of(err)
		}
		if len(c.devices) == groupSize {
			if err := c.endGroup(ctx); err != nil {
				return nil, err
			}
		}
		c.device(d)
	}
	c.checkTimes()
	if err := c.checkSchemas(ctx); err != nil {
		return nil, err
	}
	return append(in.Planned.Conflicts(), c.reasons.Faults()...), nil
}

func (c *check) endGroup(ctx context.Context) (err error) {
	if c.conn != nil {
		err = c.treeOnServer(ctx)
	}
	clear(c.devices)
	c.last = sentDevice{}
	return err
}

// checkSchemas runs once every device has been seen.
func (c *check) checkSchemas(ctx context.Context) error {
	if err := c.endGroup(ctx); err != nil {
		return err
	}
	tablesCanGo := c.checkDatabase()
	if !tablesCanGo || c.conn == nil {
		return nil
	}
	return c.tablesOnServer(ctx)
}

func (c *check) reason(code fault.Code, format string, args ...any) *fault.Error {
	return fault.New(code, c.Path, format, args...)
}

func (c *check) device(d *walk.Device) {
	columns, counts := c.Planned.Columns(d)
	if !counts || len(columns) == 0 && !d.Table {
		return
	}
	for _, s := range columns {
		t := c.Planned.TypeOf(d, s)
		switch {
		case t == tsfile.Object:
			c.reasons.Add(c.reason(fault.ObjectColumn, "an OBJECT column holds only references, and their content cannot be uploaded").
				In(d.NameOf(s)).Advise("export the table without this column, and move the objects with a client"))
		case t > tsfile.Vector && !c.readsNewTypes:
			c.reasons.Add(c.reason(fault.Incompatible, "IoTDB %s has no type %v", c.version, t).In(d.NameOf(s)).Advise("load it into IoTDB 1.3.3 or later"))
		}
	}
	timed := columns
	if d.Aligned() {
		timed = []*tsfile.Series{&d.Series[0]}
	}
	for _, s := range timed {
		for i := range s.Chunks {
			c.noteTimes(s.Chunks[i].Stats, d.Deleted(s, &s.Chunks[i]))
		}
	}
	if d.Table {
		c.tableDevice(d, columns)
	} else {
		c.treeDevice(d, columns)
	}
}

// noteTimes leaves out an end of the chunk that is deleted, as a stray timestamp often has been.
func (c *check) noteTimes(stats tsfile.Statistics, deleted timerange.Sets) {
	for _, t := range [...]int64{stats.Start, stats.End} {
		if stats.Count > 0 && !deleted.Contains(t) {
			c.times = c.times.Union(timerange.Of(t, t))
		}
	}
}

// accepted are the times that a server takes. It tests the last time of each file, and after a split
// any time can be that.
var accepted = map[partition.Precision]timerange.Range{
	partition.Millisecond: {Start: -1e13, End: 1e13},
	partition.Microsecond: {Start: -1e13, End: 1e16},
	partition.Nanosecond:  timerange.All,
}

func (c *check) checkTimes() {
	if c.times.IsEmpty() {
		return
	}
	const advice = "a TsFile does not record its precision; name the timestamp_precision of its writer with --source-precision, to have the times rescaled"
	doubt := c.precision.Doubt(c.Path, c.times.End)
	limits := accepted[c.precision]
	isAccepted := limits.Covers(c.times)
	switch {
	case doubt != nil && !isAccepted:
		c.reasons.Add(c.reason(fault.Precision, "the server counts time in %s, and %s", c.precision, doubt.Message).Advise(advice))
	case doubt != nil && !c.PrecisionIsKnown:
		c.reasons.Add(c.reason(fault.Precision, "the server counts time in %s, and %s", c.precision, doubt.Message).
			Advise("%s, or say with --precision %s that the times are meant so", advice, c.precision))
	case !isAccepted:
		c.reasons.Add(c.reason(fault.Precision, "the times run from %d to %d, and a server that counts in %s takes only %d to %d",
			c.times.Start, c.times.End, c.precision, limits.Start, limits.End).Advise(advice))
	}
}
