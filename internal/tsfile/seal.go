package tsfile

import (
	"cmp"
	"slices"
	"unsafe"

	"tsload/internal/fault"
)

// indexDegree is the most entries in an index node, and the most series records under one entry.
var indexDegree = 256

// Seal writes the index and the footer.
// Properties that count a table's points are counted again.
func (w *Writer) Seal(meta Metadata) error {
	if err := w.start(); err != nil {
		return err
	}
	s := sealer{Writer: w, points: map[string]int64{}, pending: []byte{DataEndMarker}}
	s.footer = footer{Metadata: meta, dataEnd: w.offset, bloom: newBloomFilter(w.chunks)}
	for _, load := range w.spilled {
		log, err := load()
		if err == nil {
			err = s.replay(log)
		}
		if err != nil {
			return err
		}
	}
	if err := s.replay(w.log); err != nil {
		return err
	}
	w.log, w.spilled = nil, nil
	s.endDevice()
	s.indexDevices()

	s.footer.Properties = slices.Clone(meta.Properties)
	for i, p := range meta.Properties {
		if table, ok := p.PointCountOf(); ok {
			s.footer.Properties[i] = PointCount(table, s.points[table])
		}
	}
	from := len(s.pending)
	s.pending = s.footer.appendTo(s.pending, w.version)
	s.pending = append(appendI32(s.pending, int32(len(s.pending)-from)), magic...)
	s.flush(0)
	return s.err
}

// A sealer writes the index area from a Writer's log. For each device in turn it writes the series
// records and the tree of nodes over them, from the leaves up. Then come the devices' root nodes and
// the trees over those, whose own roots go into the footer.
type sealer struct {
	*Writer
	footer footer
	points map[string]int64
	// pending is index bytes not yet written. After a failure they are dropped, and err says why.
	pending []byte
	err     error

	current DeviceID
	listed  []listedChunk // of the current device
	key     []byte
	scratch []byte
	// Each device's root node waits here, since those of one table must be adjacent.
	roots     []deviceRoot
	rootBytes []byte
}

type listedChunk struct {
	measurement string // a view of the log
	role        Role
	dataType    DataType
	offset      int64
	stats       Statistics
}

type deviceRoot struct {
	id       DeviceID
	from, to int
}

func (s *sealer) position() int64 { return s.offset + int64(len(s.pending)) }

func (s *sealer) flush(atLeast int) {
	if len(s.pending) >= atLeast {
		if s.err == nil {
			s.err = s.write(s.pending)
		}
		s.pending = s.pending[:0]
	}
}

func (s *sealer) replay(log []byte) error {
	c := cursor{data: log}
	for c.left() > 0 && s.err == nil {
		tag := c.u8()
		if tag == logDevice {
			s.endDevice()
			s.current = DeviceID(c.vstr())
			continue
		}
		chunk := listedChunk{role: Role(tag), dataType: c.dataType()}
		name := c.vstr()
		chunk.measurement = unsafe.String(unsafe.SliceData(name), len(name))
		chunk.offset = c.i64()
		chunk.stats = c.statistics(chunk.dataType)
		s.listed = append(s.listed, chunk)
	}
	if c.err != nil {
		return fault.New(fault.IO, "", "the index log came back damaged from the scratch file: %v", c.err)
	}
	return s.err
}

// endDevice writes the current device's series records, and all its nodes but the root.
func (s *sealer) endDevice() {
	if len(s.listed) == 0 {
		return
	}
	slices.SortFunc(s.listed, func(a, b listedChunk) int {
		return cmp.Or(CompareNames(a.measurement, b.measurement), cmp.Compare(a.offset, b.offset))
	})
	s.key = append(s.current.appendText(s.key[:0]), '.')
	var entries []indexEntry
	var points int64
	for i, rest := 0, s.listed; len(rest) > 0; i++ {
		n := 1
		for n < len(rest) && rest[n].measurement == rest[0].measurement {
			n++
		}
		if i%indexDegree == 0 {
			entries = append(entries, indexEntry{rest[0].measurement, s.position()})
		}
		count := s.writeSeries(rest[:n])
		if rest[0].role != TimeColumn {
			points += count
		}
		rest = rest[n:]
	}
	s.points[s.current.Table()] += points
	root := s.writeTree(entries, leafMeasurement)
	from := len(s.rootBytes)
	s.rootBytes = root.appendTo(s.rootBytes, s.version)
	s.roots = append(s.roots, deviceRoot{s.current, from, len(s.rootBytes)})
	s.listed = s.listed[:0]
}

// writeSeries writes one series record, and returns its number of points.
func (s *sealer) writeSeries(chunks []listedChunk) int64 {
	first := &chunks[0]
	flags := byte(first.role)
	stats := first.stats
	list := s.scratch[:0]
	if len(chunks) == 1 {
		list = appendI64(list, first.offset)
		s.scratch = list
	} else {
		flags |= severalChunks
		total := Summary{Type: first.dataType}
		for i := range chunks {
			total.Merge(chunks[i].stats.Summary(first.dataType))
			list = chunks[i].stats.appendTo(appendI64(list, chunks[i].offset))
		}
		stats, s.scratch = total.Store(list)
	}
	if stats.Count > maxSeriesPoints && s.err == nil {
		s.err = fault.New(fault.Limit, "", "%v.%s has more points than the format can count", s.current, first.measurement).Advise(shorterPartitions)
	}
	s.pending = append(s.pending, flags)
	s.pending = appendVstr(s.pending, first.measurement)
	s.pending = append(s.pending, byte(first.dataType))
	s.pending = appendSize(s.pending, len(list))
	s.pending = stats.appendTo(s.pending)
	s.pending = append(s.pending, list...)
	s.flush(64 << 10)

	device := len(s.key)
	s.key = append(s.key, first.measurement...)
	s.footer.bloom.add(s.key)
	s.key = s.key[:device]
	return stats.Count
}

const maxSeriesPoints = 1<<31 - 1

// writeTree builds a tree over entries whose bytes were just written, and returns its root unwritten.
func (s *sealer) writeTree(entries []indexEntry, kind nodeKind) indexNode {
	end := s.position()
	for len(entries) > indexDegree {
		var parents []indexEntry
		for from := 0; from < len(entries); from += indexDegree {
			node := indexNode{entries: entries[from:], end: end, kind: kind}
			if len(node.entries) > indexDegree {
				node.end = node.entries[indexDegree].offset
				node.entries = node.entries[:indexDegree]
			}
			parents = append(parents, indexEntry{node.entries[0].key, s.position()})
			s.pending = node.appendTo(s.pending, s.version)
		}
		entries = parents
		end = s.position()
		kind = kind.parent()
	}
	return indexNode{entries: entries, end: end, kind: kind}
}

// indexDevices writes one tree of devices for each table, or in V3 one for all.
func (s *sealer) indexDevices() {
	tableOf := func(r deviceRoot) string {
		if s.version == V3 {
			return ""
		}
		return r.id.Table()
	}
	var entries []indexEntry
	for i, r := range s.roots {
		entries = append(entries, indexEntry{string(r.id), s.position()})
		s.pending = append(s.pending, s.rootBytes[r.from:r.to]...)
		s.flush(64 << 10)
		if i+1 == len(s.roots) || tableOf(s.roots[i+1]) != tableOf(r) {
			s.footer.roots = append(s.footer.roots, tableRoot{tableOf(r), s.writeTree(entries, leafDevice)})
			entries = nil
		}
	}
	if len(s.roots) == 0 && s.version == V3 {
		s.footer.roots = []tableRoot{{node: s.writeTree(nil, leafDevice)}}
	}
}
