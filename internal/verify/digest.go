package verify

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Holding both sides of a split in memory is out of the question, so each is reduced to one digest
// for each window of time. Only a window whose digests differ is compared point by point.

// The keys are drawn anew for each run, so no particular pair of files can collide more often than
// by chance.
var (
	digestSeed        = maphash.MakeSeed()
	timeKey, valueKey = rand.Uint64(), rand.Uint64()
	pointKey          = rand.Uint64() | 1
)

// A digest stands for a sequence of points. It depends on their order, which decides between equal
// timestamps, and the digests of two sequences join into that of both.
type digest struct {
	count, sum, sumOfSums uint64
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func (d *digest) add(times, values []int64) {
	sum, sumOfSums := d.sum, d.sumOfSums
	timeKey, valueKey, pointKey := timeKey, valueKey, pointKey
	for i, v := range values[:len(times)] {
		sum += fold(fold(uint64(times[i])^timeKey, uint64(v)^valueKey), pointKey)
		sumOfSums += sum
	}
	*d = digest{d.count + uint64(len(times)), sum, sumOfSums}
}

func (d *digest) join(next digest) {
	*d = digest{d.count + next.count, d.sum + next.sum, d.sumOfSums + next.sumOfSums + d.sum*next.count}
}

type seriesWindow struct {
	series *tsfile.Series
	window int
}

type spanDigest struct {
	device *tsfile.Device
	seriesWindow
	digest
}

// digestPage takes in the points that deletions leave. It overwrites the values of a byte string.
func (c *checker) digestPage(col *walk.Column, page *walk.Page) {
	times, values := page.Times, page.Values
	if col.Type.Kind() == encoding.Bytes {
		for i, ref := range values {
			values[i] = int64(maphash.Bytes(digestSeed, encoding.Deref(page.Data, ref)))
		}
	}
	starts := c.digests.starts
	for len(times) > 0 {
		window := windowAt(starts, times[0])
		n := len(times)
		if window < len(starts) {
			n, _ = slices.BinarySearch(times, starts[window])
		}
		key := seriesWindow{col.Series, window}
		last := len(c.out.digests) - 1
		if last < 0 || c.out.digests[last].seriesWindow != key {
			c.out.digests = append(c.out.digests, spanDigest{device: col.Device, seriesWindow: key})
		}
		c.out.digests[len(c.out.digests)-1].add(times[:n], values[:n])
		times, values = times[n:], values[n:]
	}
}

// fileDigests reduces a file to one number for each window, which is the sum over its series.
type fileDigests struct {
	// starts has the first time of each window but the first.
	starts []int64
	totals []uint64

	device *tsfile.Device
	open   map[seriesWindow]digest
}

func newFileDigests(starts []int64) *fileDigests {
	return &fileDigests{starts: starts, totals: make([]uint64, len(starts)+1), open: map[seriesWindow]digest{}}
}

func (f *fileDigests) add(s *spanDigest) {
	if s.device != f.device {
		f.endDevice()
		f.device = s.device
	}
	d := f.open[s.seriesWindow]
	d.join(s.digest)
	f.open[s.seriesWindow] = d
}

func (f *fileDigests) endDevice() {
	if len(f.open) == 0 {
		return
	}
	type whole struct {
		device, measurement string
		dataType            tsfile.DataType
		role                tsfile.Role
		digest
	}
	device := f.device.ID.String()
	for key, d := range f.open {
		f.totals[key.window] += maphash.Comparable(digestSeed, whole{device, key.series.Name, key.series.Type, key.series.Role, d})
	}
	clear(f.open)
	f.device = nil
}
