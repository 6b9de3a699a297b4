// Package receipt remembers which points a destination was sent, so that a source which rewrites its files
// can be compared with that, and only the differences sent.
//
// A receipt stands for some points of one series. It has each of their times, so that what the source has
// deleted is known exactly, but only one digest for all their values. Where a digest does not fit, the
// destination is asked.
//
// Receipts are kept in a Book, in the order of sending, and the later one counts. A receipt is written before its
// points are sent, and confirmed afterwards. So whatever the destination has from tsload has a receipt.
package receipt

import (
	"encoding/binary"
	"errors"

	"github.com/zeebo/xxh3"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// maxPoints is the most that one receipt stands for.
const maxPoints = 1024

// A Device is one of a book's, which are all of one database.
type Device struct {
	Table bool
	// ID has V3's form for a tree device, whichever form its files have.
	ID tsfile.DeviceID
}

// DeviceOf returns the device that an id of either version stands for.
func DeviceOf(table bool, id tsfile.DeviceID) Device {
	if table {
		return Device{Table: true, ID: id}
	}
	return Device{ID: tsfile.TreeDeviceID(id.String(), tsfile.V3)}
}

// Rows is the measurement that stands for the rows of a table's device, which exist even without values.
const Rows = ""

// A receipt in a book:
//
//	uvar n, n bytes    the measurement
//	u8                 its standing
//	u64                the digest: the sum of its points' hashes
//	svar, uvar         its times: the first, and the distance to the last
//	uvar               how many points
//	uvar n, n bytes    the steps from each time to the next: runs of (uvar step, uvar how often)
type receipt struct {
	measurement string
	standing    standing
	digest      uint64
	times       timerange.Range
	points      int
	steps       []byte
}

// A standing is what is known of a receipt's points at the destination.
type standing uint8

const (
	// unsure points may be there, with any values.
	unsure standing = iota
	// delivered points are there, with the values of the digest.
	delivered
	// stranded points are there, though the source has deleted them. A strandedToo receipt goes on with the run of the one before.
	stranded
	strandedToo
)

// newReceipt takes rising times, and appends their steps to buffer.
func newReceipt(measurement string, s standing, digest uint64, times []int64, buffer []byte) receipt {
	for i := 1; i < len(times); {
		step := times[i] - times[i-1]
		run := 1
		for i+run < len(times) && times[i+run]-times[i+run-1] == step {
			run++
		}
		buffer = binary.AppendUvarint(buffer, uint64(step))
		buffer = binary.AppendUvarint(buffer, uint64(run))
		i += run
	}
	return receipt{measurement, s, digest, timerange.Of(times[0], times[len(times)-1]), len(times), buffer}
}

func (r *receipt) appendTo(dst []byte) []byte {
	dst = appendBytes(dst, r.measurement)
	dst = append(dst, byte(r.standing))
	dst = binary.BigEndian.AppendUint64(dst, r.digest)
	dst = appendTimes(dst, r.times)
	dst = binary.AppendUvarint(dst, uint64(r.points))
	return appendBytes(dst, r.steps)
}

func appendTimes(dst []byte, times timerange.Range) []byte {
	return binary.AppendUvarint(binary.AppendVarint(dst, times.Start), uint64(times.End-times.Start))
}

func appendBytes[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

var errMalformed = errors.New("a receipt is malformed")

func (c *cursor) receipt() (r receipt) {
	r.measurement = string(c.bytes())
	fixed := c.take(9)
	if len(fixed) > 0 {
		r.standing = standing(fixed[0])
		r.digest = binary.BigEndian.Uint64(fixed[1:])
	}
	r.times = c.times()
	points := c.uvar()
	r.points = int(points)
	r.steps = c.bytes()
	if points == 0 || points > maxPoints || r.standing > strandedToo || r.times.IsEmpty() {
		c.failed = true
	}
	return r
}

// decodeTimes returns the times of a receipt that has these steps.
func (r *receipt) decodeTimes(steps []byte) ([]int64, error) {
	times := append(make([]int64, 0, r.points), r.times.Start)
	for c := (cursor{data: steps}); len(c.data) > 0; {
		step, run := c.uvar(), c.uvar()
		if c.failed || run > uint64(r.points-len(times)) {
			return nil, errMalformed
		}
		for range run {
			last := times[len(times)-1]
			next := last + int64(step)
			if next <= last {
				return nil, errMalformed
			}
			times = append(times, next)
		}
	}
	if len(times) < r.points || times[len(times)-1] != r.times.End {
		return nil, errMalformed
	}
	return times, nil
}

// A cursor reads fields, and returns zeros once it has failed.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) take(n uint64) []byte {
	if c.failed || n > uint64(len(c.data)) {
		c.failed = true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) uvar() uint64 {
	v, n := binary.Uvarint(c.data)
	if n <= 0 || c.failed {
		c.failed = true
		return 0
	}
	c.data = c.data[n:]
	return v
}

func (c *cursor) times() timerange.Range {
	zigzag := c.uvar()
	start := int64(zigzag>>1) ^ -int64(zigzag&1)
	return timerange.Of(start, start+int64(c.uvar()))
}

func (c *cursor) bytes() []byte { return c.take(c.uvar()) }

// A hasher hashes the points of one type. Books keep sums of these hashes, so they must never change.
type hasher uint64

// hasherFor takes the type by its name, which is how a server states it.
func hasherFor(typeName string) hasher { return hasher(xxh3.HashString(typeName)) }

func (h hasher) hash(time int64, v tsfile.Value) uint64 {
	value := uint64(v.Bits)
	if len(v.Bytes) > 0 {
		value = xxh3.Hash(v.Bytes)
	}
	return scramble(scramble(uint64(h)+uint64(time)) ^ value)
}

// scramble is one to one, and every bit of its result depends on every bit of x.
func scramble(x uint64) uint64 {
	const odd1, odd2 = 0xbf58476d1ce4e5b9, 0x94d049bb133111eb
	x = (x ^ x>>30) * odd1
	x = (x ^ x>>27) * odd2
	return x ^ x>>31
}
