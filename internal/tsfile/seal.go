package tsfile

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/spill"
)

// Seal writes the index and the footer.
// Properties that count a table's points are counted again.
func (w *Writer) Seal(ctx context.Context, meta Metadata) error {
	if err := w.start(); err != nil {
		return err
	}
	s := &sealer{Writer: w, ctx: ctx, points: map[string]int64{}, positions: map[string]int{}, pending: []byte{DataEndMarker}}
	s.disk.Purpose = "the index of an output"
	defer s.disk.Close()
	s.footer = footer{Metadata: meta, dataEnd: w.offset, bloom: newBloomFilter(w.chunks)}
	for _, p := range meta.Properties {
		if table, ok := p.PointCountOf(); ok {
			s.points[table] = 0
		}
	}
	s.replay(&w.log, s.takeLogged)
	w.log = spool{}
	s.endDevice()
	s.indexDevices()
	s.writeFooter()
	return s.err
}

// A sealer writes the index area from a Writer's log. For each device in turn it writes the series
// records and the tree of nodes over them, from the leaves up. Then come the devices' root nodes and
// the trees over those, whose own roots go into the footer.
//
// Whatever waits for its turn is in a spool, so that an index of any size takes a few megabytes.
type sealer struct {
	*Writer
	ctx    context.Context
	footer footer
	// points has the tables whose points are counted.
	points map[string]int64
	// pending is index bytes not yet written. After a failure they are dropped, and err says why.
	pending []byte
	err     error

	current DeviceID
	// series are those of the current device, positions finds them by name, and listed is the size of their tails.
	series    []listedSeries
	positions map[string]int
	listed    int
	key       []byte
	encoded   []byte

	// deviceRoots has { vstr id, vstr root node } for each device, since those of one table must be adjacent.
	deviceRoots spool
	// tableRoots has that many roots, as the footer lists them.
	tableRoots spool
	tables     int

	disk    spill.Disk
	scratch *spill.Scratch
}

type listedSeries struct {
	measurement string
	role        Role
	dataType    DataType
	chunks      int
	// list has { i64 offset, statistics } for each chunk.
	list     spool
	listSize int
}

const (
	// spoolSize is how much of each of its spools, and of one device's lists, a sealer holds.
	spoolSize = 1 << 20
	writeSize = 64 << 10
)

func (s *sealer) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *sealer) position() int64 { return s.offset + int64(len(s.pending)) }

func (s *sealer) flush(atLeast int) {
	if len(s.pending) >= atLeast {
		s.writeNow(s.pending)
		s.pending = s.pending[:0]
	}
}

func (s *sealer) writeNow(data []byte) {
	if s.err == nil {
		s.err = s.write(data)
	}
}

func (s *sealer) spill(full *spool) {
	if s.scratch == nil {
		s.scratch = s.disk.NewScratch(0)
	}
	s.fail(full.spill(s.scratch.Save))
}

// endItem follows each item of a spool that is held for long.
func (s *sealer) endItem(held *spool) {
	held.endItem()
	if held.memory() >= spoolSize {
		s.spill(held)
	}
}

// mustStop notes the error of loading a part of a spool, and an interruption, since an index can take gigabytes.
func (s *sealer) mustStop(loadErr error) bool {
	s.fail(loadErr)
	s.fail(context.Cause(s.ctx))
	return s.err != nil
}

// replay calls take for each item of a spool.
func (s *sealer) replay(items *spool, take func(*cursor)) {
	var c cursor
	for part, err := range items.parts() {
		if s.mustStop(err) {
			return
		}
		for c = (cursor{data: part}); c.left() > 0 && s.err == nil; {
			take(&c)
		}
		if c.err != nil {
			s.fail(fault.New(fault.IO, "", "the index came back damaged from the scratch file: %v", c.err))
		}
	}
}

// copy writes all of a spool.
func (s *sealer) copy(items *spool) {
	for part, err := range items.parts() {
		if s.mustStop(err) {
			return
		}
		if len(part) >= writeSize {
			s.flush(1)
			s.writeNow(part)
		} else {
			s.pending = append(s.pending, part...)
			s.flush(writeSize)
		}
	}
}

// takeLogged puts a chunk of the log in the list of its series.
func (s *sealer) takeLogged(c *cursor) {
	tag := c.u8()
	if tag == logDevice {
		s.endDevice()
		s.current = DeviceID(c.vstr())
		return
	}
	dataType := c.dataType()
	series := s.seriesNamed(c.vstr())
	series.role, series.dataType = Role(tag), dataType
	from := c.at
	c.i64()
	c.statistics(dataType)
	entry := c.data[from:c.at]
	series.list.tail = append(series.list.tail, entry...)
	series.list.endItem()
	series.listSize += len(entry)
	series.chunks++
	s.listed += len(entry)
	// Each spill costs each series a little, so it must free more than that.
	if s.listed >= spoolSize+256*len(s.series) {
		for i := range s.series {
			s.spill(&s.series[i].list)
		}
		s.listed = 0
	}
}

func (s *sealer) seriesNamed(measurement []byte) *listedSeries {
	if i, known := s.positions[string(measurement)]; known {
		return &s.series[i]
	}
	// The device before has left a list there to use again, and mostly the same name.
	s.series = slices.Grow(s.series, 1)[:len(s.series)+1]
	series := &s.series[len(s.series)-1]
	*series = listedSeries{measurement: series.measurement, list: series.list}
	if series.measurement != string(measurement) {
		series.measurement = string(measurement)
	}
	s.positions[series.measurement] = len(s.series) - 1
	return series
}

// endDevice writes the current device's series records, and all its nodes but the root.
func (s *sealer) endDevice() {
	if len(s.series) == 0 {
		return
	}
	slices.SortFunc(s.series, func(a, b listedSeries) int { return CompareNames(a.measurement, b.measurement) })
	s.key = append(s.current.appendText(s.key[:0]), '.')
	entries := make([]indexEntry, 0, 1)
	var points int64
	for i := range s.series {
		series := &s.series[i]
		if i%indexDegree == 0 {
			entries = append(entries, indexEntry{series.measurement, s.position()})
		}
		count := s.writeSeries(series)
		if series.role != TimeColumn {
			points += count
		}
		delete(s.positions, series.measurement)
		series.list.reset()
		if cap(series.list.tail) > spoolSize/len(s.series) {
			series.list.tail = nil
		}
	}
	s.series, s.listed = s.series[:0], 0
	if _, counted := s.points[s.current.Table()]; counted {
		s.points[s.current.Table()] += points
	}
	root := s.writeTree(entries, leafMeasurement)
	s.encoded = root.appendTo(s.encoded[:0], s.version)
	s.deviceRoots.tail = appendVstr(appendVstr(s.deviceRoots.tail, s.current), s.encoded)
	s.endItem(&s.deviceRoots)
}

// writeSeries writes one series record, and returns its number of points.
func (s *sealer) writeSeries(series *listedSeries) (points int64) {
	if series.chunks == 1 {
		s.replay(&series.list, func(c *cursor) {
			offset := c.i64()
			stats := c.statistics(series.dataType)
			s.writeSeriesHead(series, 0, 8, stats)
			s.pending = appendI64(s.pending, offset)
			points = stats.Count
		})
	} else {
		total := Summary{Type: series.dataType}
		s.replay(&series.list, func(c *cursor) {
			c.i64()
			total.Merge(c.statistics(series.dataType).Summary(series.dataType))
		})
		var stats Statistics
		stats, s.encoded = total.Store(s.encoded[:0])
		s.writeSeriesHead(series, severalChunks, series.listSize, stats)
		s.copy(&series.list)
		points = stats.Count
	}
	s.flush(writeSize)

	device := len(s.key)
	s.key = append(s.key, series.measurement...)
	s.footer.bloom.add(s.key)
	s.key = s.key[:device]
	return points
}

// maxCount is the most that the format can count, of points and of bytes.
const maxCount = 1<<31 - 1

func (s *sealer) writeSeriesHead(series *listedSeries, flags byte, listSize int, stats Statistics) {
	if stats.Count > maxCount {
		s.fail(fault.New(fault.Limit, "", "%v.%s has more points than the format can count", s.current, series.measurement).Advise(shorterPartitions))
	}
	if listSize > maxCount {
		s.fail(fault.New(fault.Limit, "", "the index of %v.%s has grown beyond the 2 GiB that the format allows", s.current, series.measurement).Advise(shorterPartitions))
	}
	s.pending = append(s.pending, flags|byte(series.role))
	s.pending = appendVstr(s.pending, series.measurement)
	s.pending = append(s.pending, byte(series.dataType))
	s.pending = appendSize(s.pending, listSize)
	s.pending = stats.appendTo(s.pending)
}

func (s *sealer) writeFooter() {
	s.footer.Properties = slices.Clone(s.footer.Properties)
	for i, p := range s.footer.Properties {
		if table, ok := p.PointCountOf(); ok {
			s.footer.Properties[i] = PointCount(table, s.points[table])
		}
	}
	from := s.position()
	if s.version == V4 {
		s.pending = appendSize(s.pending, s.tables)
	}
	s.copy(&s.tableRoots)
	s.pending = s.footer.appendAfterRoots(s.pending, s.version)
	s.pending = append(appendI32(s.pending, int32(s.position()-from)), magic...)
	s.flush(0)
}
