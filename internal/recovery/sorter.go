package recovery

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"tsload/internal/spill"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
)

// A sorter gathers records by device, and writes them as a run whenever its memory is full.
type sorter struct {
	spills *spill.Scratch
	// limit is for the records, and as much again for the devices.
	limit int64
	runs  []spill.Extent

	// arena has the records in the log's order, and links chains those of each device.
	arena []byte
	links []link

	// A device's name is quicker to make than its sortKey: the file's number, and its path or its tsfile.DeviceID.
	// The devices outlive a run, since the next is likely to have the same. The first sorted of them are in order.
	devices     []*sortedDevice
	sorted      int
	byName      map[string]*sortedDevice
	devicesSize int64

	key, name, nextName, layout, body []byte
	// rest has for each column of an insert the values that are not yet in a record.
	rest, restOfTags [][]byte
}

type link struct {
	from, to int
	// next is the index of the device's next link.
	next int
}

const (
	// largestRun is about the size of a log file, at whose end a run ends anyway.
	largestRun = 48 << 20
	linkSize   = 24
	// deviceOverhead stands for a sortedDevice and its place in the map.
	deviceOverhead = 160
)

type sortedDevice struct {
	key sortKey
	// size is that of its records in the arena. If that is not 0, first and last are their links, and the last
	// layout lies in the arena from layoutFrom to layoutTo.
	size                 int64
	first, last          int
	layoutFrom, layoutTo int
}

func newSorter(r *recovery) *sorter {
	return &sorter{spills: r.newScratch(), limit: min(r.share/4, largestRun), byName: map[string]*sortedDevice{}}
}

// add takes the rows of an entry, and returns how many there were.
func (s *sorter) add(e *wal.Entry, m *memtable, at moment) (rows int64, err error) {
	err = e.EachInsert(func(in *wal.Insert) error {
		if in.Table != m.output.ofTables {
			return e.Damaged("it is for %.80q, but its memtable is for %s, of the other model", in.Target, m.File)
		}
		rows += int64(in.Rows())
		return s.addInsert(in, m, at)
	})
	return rows, err
}

// addInsert makes a record of each stretch of rows that are of one device.
func (s *sorter) addInsert(in *wal.Insert, m *memtable, at moment) error {
	if in.Rows() == 0 || len(in.Columns) == 0 && in.Tags == nil {
		return nil
	}
	s.layout = appendLayout(s.layout[:0], in)
	s.rest = s.rest[:0]
	for i := range in.Cells {
		s.rest = append(s.rest, in.Cells[i].Values)
	}
	if !in.Table {
		s.name = append(appendFileNumber(s.name[:0], m.output.number), in.Target...)
		return s.addRecord(in, m, at, 0, in.Rows())
	}
	s.restOfTags = append(s.restOfTags[:0], s.rest...)
	s.name = s.appendTableName(s.name[:0], in, m.output, 0)
	from := 0
	for row := 1; row < in.Rows(); row++ {
		s.nextName = s.appendTableName(s.nextName[:0], in, m.output, row)
		if bytes.Equal(s.name, s.nextName) {
			continue
		}
		if err := s.addRecord(in, m, at, from, row); err != nil {
			return err
		}
		s.name, s.nextName = s.nextName, s.name
		from = row
	}
	return s.addRecord(in, m, at, from, in.Rows())
}

// appendTableName must be given the rows in order.
func (s *sorter) appendTableName(dst []byte, in *wal.Insert, out *output, row int) []byte {
	dst = appendSegment(appendFileNumber(dst, out.number), in.Target)
	end := len(dst) // of the last tag that is not null
	for _, tag := range in.Tags {
		dst = appendSegment(dst, tag)
		if tag != nil {
			end = len(dst)
		}
	}
	for i, category := range in.Categories {
		if category != wal.Tag {
			continue
		}
		var tag []byte
		if len(s.restOfTags[i]) > 0 {
			tag, s.restOfTags[i] = wal.CutString(s.restOfTags[i])
		}
		if in.Cells[i].IsNull(row) {
			dst = appendSegment(dst, nil)
		} else {
			dst = appendSegment(dst, tag)
			end = len(dst)
		}
	}
	return dst[:end]
}

func (s *sorter) device(out *output) *sortedDevice {
	d := s.byName[string(s.name)]
	if d != nil {
		return d
	}
	name := string(s.name)
	id := tsfile.DeviceID(name[fileNumberSize:])
	if !out.ofTables {
		id = tsfile.TreeDeviceID(name[fileNumberSize:], out.version)
	}
	s.key = appendSortKey(s.key[:0], out.number, id)
	d = &sortedDevice{key: sortKey(s.key)}
	s.byName[name] = d
	s.devices = append(s.devices, d)
	s.devicesSize += deviceOverhead + 2*int64(len(name))
	return d
}

// addRecord takes some rows for the device of the name.
func (s *sorter) addRecord(in *wal.Insert, m *memtable, at moment, from, to int) error {
	body := binary.AppendUvarint(s.body[:0], uint64(m.slot))
	body = binary.AppendUvarint(body, uint64(at))
	body = binary.AppendUvarint(body, uint64(to-from))
	body = append(body, in.Times[8*from:8*to]...)
	for i := range in.Cells {
		if in.Category(i) != wal.Field {
			continue
		}
		width := wal.Width(in.Columns[i].Type)
		values := s.rest[i]
		if to < in.Rows() && len(values) > 0 {
			values, s.rest[i] = cutValues(values, to-from, width)
		}
		body = appendCells(body, &in.Cells[i], from, to-from, values, width)
	}
	s.body = body
	s.link(s.device(m.output))
	if int64(len(s.arena)+linkSize*len(s.links)) < s.limit && s.devicesSize < s.limit {
		return nil
	}
	return s.writeRun()
}

func cutValues(values []byte, n, width int) (first, rest []byte) {
	rest = values[n*width:]
	if width == 0 {
		for range n {
			_, rest = wal.CutString(rest)
		}
	}
	return values[:len(values)-len(rest)], rest
}

// link adds the layout and the body to the arena, as a record of the device.
func (s *sorter) link(d *sortedDevice) {
	layout := s.layout
	if d.size > 0 && bytes.Equal(layout, s.arena[d.layoutFrom:d.layoutTo]) {
		layout = nil
	}
	from := len(s.arena)
	// Once it is clear that the log is not small, one allocation leaves less garbage than many.
	if size := longestRecordHead + len(layout) + len(s.body); from > mostInMemory && from+size > cap(s.arena) {
		s.arena = slices.Grow(s.arena, max(size, int(s.limit)+writeSize-from))
	}
	s.arena = binary.AppendUvarint(s.arena, uint64(len(layout)))
	s.arena = binary.AppendUvarint(s.arena, uint64(len(s.body)))
	if layout != nil {
		d.layoutFrom, d.layoutTo = len(s.arena), len(s.arena)+len(layout)
	}
	s.arena = append(append(s.arena, layout...), s.body...)
	if d.size == 0 {
		d.first = len(s.links)
	} else {
		s.links[d.last].next = len(s.links)
	}
	d.last = len(s.links)
	d.size += int64(len(s.arena) - from)
	s.links = append(s.links, link{from: from, to: len(s.arena), next: -1})
}

func (s *sorter) writeRun() error {
	if s.sorted < len(s.devices) {
		slices.SortFunc(s.devices, func(a, b *sortedDevice) int { return strings.Compare(string(a.key), string(b.key)) })
		s.sorted = len(s.devices)
	}
	var size int64
	for _, d := range s.devices {
		if d.size > 0 {
			s.body = appendSectionHead(s.body[:0], d.key, d.size)
			size += int64(len(s.body)) + d.size
		}
	}
	run := s.spills.Reserve(size)
	s.runs = append(s.runs, run)
	out := bufio.NewWriterSize(io.NewOffsetWriter(s.spills, run.At), int(min(size, writeSize)))
	for _, d := range s.devices {
		if d.size == 0 {
			continue
		}
		// The writer keeps its first error for Flush.
		s.body = appendSectionHead(s.body[:0], d.key, d.size)
		_, _ = out.Write(s.body)
		for i := d.first; i >= 0; i = s.links[i].next {
			_, _ = out.Write(s.arena[s.links[i].from:s.links[i].to])
		}
		d.size = 0
	}
	s.arena, s.links = s.arena[:0], s.links[:0]
	if s.devicesSize >= s.limit {
		clear(s.byName)
		s.devices, s.sorted, s.devicesSize = nil, 0, 0
	}
	return out.Flush()
}

// finish writes what is left, and returns the runs since the last finish.
func (s *sorter) finish() (runs []spill.Extent, err error) {
	if len(s.links) > 0 {
		err = s.writeRun()
	}
	runs, s.runs = s.runs, nil
	return runs, err
}
