package readback

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"tsload/internal/memory"
	"tsload/internal/spill"
)

// A comparison keeps about this much until its end. The exact ones come on top.
const (
	memoryPerDevice      = 180
	memoryPerExactDevice = 120
	memoryPerExactSeries = 170
	memoryPerDifference  = 850
)

const reservation = "comparison"

var errNoRoom = errors.New("no room for what is kept of each series")

func (c *comparison) memoryFor(devices, series, differences int) int64 {
	bytes := memoryPerDevice*int64(devices) + memoryPerDifference*int64(differences)
	if c.shared != nil {
		bytes += memoryPerExactDevice*int64(devices) + memoryPerExactSeries*int64(series)
	}
	return bytes
}

// reserve makes room for what has been kept so far.
func (c *comparison) reserve() error {
	devices := max(len(c.census), len(c.places.treeDevices))
	if !memory.Reserve(reservation, c.memoryFor(devices, len(c.shared), len(c.differences))) {
		return errNoRoom
	}
	return nil
}

// refuse counts the series in the indexes alone, so as to name the memory that all of them need.
func (c *comparison) refuse(ctx context.Context) error {
	comparedDevices := max(len(c.census), 1)
	c.census, c.differing = nil, nil
	seed := maphash.MakeSeed()
	seen := spill.NewMap[struct{}](memory.Available()/8, "the names of all series")
	var devices, series int
	for window := range c.merge.Windows(ctx, c.share.Span()) {
		for _, listed := range window.Devices {
			if seen.Put(maphash.Comparable(seed, listed.Name), struct{}{}) {
				devices++
			}
			for _, measurement := range readDevice(listed).measurements {
				if seen.Put(maphash.Comparable(seed, seriesName{listed.Name, measurement}), struct{}{}) {
					series++
				}
			}
		}
	}
	if err := errors.Join(ctx.Err(), seen.Err()); err != nil {
		return err
	}
	devices = max(devices, len(c.places.treeDevices))
	// The other devices are taken to differ as often as those so far.
	differences := min(series, len(c.differences)*devices/comparedDevices)
	needed := c.memoryFor(devices, series, differences)
	found := fmt.Sprintf("the files have %d series of %d devices", series, devices)
	if differences > 0 {
		found = fmt.Sprintf("the server differs in %d series so far, and %s", len(c.differences), found)
	}
	return memory.RefusalToReserve(reservation, needed, "", "%s", found)
}
