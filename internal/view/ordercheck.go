package view

import (
	"tsload/internal/fault"
	"tsload/internal/sink"
	"tsload/internal/tsfile"
)

// An orderCheck is the last guard of the view's promise: it fails unless each series' chunks follow
// each other in time.
type orderCheck struct {
	device tsfile.DeviceID
	ends   map[string]int64
}

func (o *orderCheck) check(c *sink.Chunk) error {
	if c.Device != o.device {
		o.device = c.Device
		o.ends = map[string]int64{}
	}
	if !c.StartsSegment() {
		return nil
	}
	end, seen := o.ends[c.Measurement]
	if seen && c.Stats.Start <= end {
		return fault.Bug("a chunk of %v.%s starts at time %d, and the one before ends at %d", c.Device, c.Measurement, c.Stats.Start, end)
	}
	o.ends[c.Measurement] = c.Stats.End
	return nil
}
