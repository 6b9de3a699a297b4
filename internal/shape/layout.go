package shape

import (
	"slices"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A layout is which stored series make up one device of the shaped file.
type layout struct {
	// timelines are in the order of their new names. There is only one if it is aligned.
	timelines []*timeline
	// joins says that series with times of their own become the columns of rows.
	joins                bool
	pageRows, windowRows int
	origins              []*walk.Device
	// parts has, by their leading chunks, the segments that have been divided.
	parts sync.Map
	// erased has the columns of a table device that deletions take altogether.
	erased []string
	// pointsDeleted counts those of the series that deletions leave nothing of.
	pointsDeleted int64
}

// A timeline is series that share their times: one that is not aligned, or the columns of an aligned device.
type timeline struct {
	origin Device
	// device takes the times that are not selected for deleted.
	device *walk.Device
	// time is nil unless it is aligned.
	time    *tsfile.Series
	columns []column
	// dropsEmptyRows leaves out the rows in which none of the columns has a value.
	dropsEmptyRows bool
}

type column struct {
	*tsfile.Series
	newName string
}

// lead returns the series that has the times.
func (t *timeline) lead() *tsfile.Series {
	if t.time != nil {
		return t.time
	}
	return t.columns[0].Series
}

// segment returns one chunk of the lead, with those of its columns.
func (t *timeline) segment(ordinal int) tsfile.Segment {
	lead := t.lead()
	segment := tsfile.Segment{t.device.Whole(lead, &lead.Chunks[ordinal])}
	if t.time != nil {
		for _, c := range t.columns {
			segment = append(segment, t.device.Whole(c.Series, c.ChunkFor(ordinal)))
		}
	}
	return segment
}

// nameAt returns the new name of the series at a position in a segment.
func (t *timeline) nameAt(position int) string {
	switch {
	case t.time == nil:
		return t.columns[0].newName
	case position == 0:
		return ""
	default:
		return t.columns[position-1].newName
	}
}

// layoutOf reads the index of the device's origins.
func (f *file) layoutOf(d *newDevice) (*layout, error) {
	l := new(layout)
	for _, id := range d.origins {
		stored, err := f.stored.Device(id)
		if err != nil {
			return nil, err
		}
		l.origins = append(l.origins, stored)
		if err := f.addOrigin(l, d.name, stored); err != nil {
			return nil, err
		}
	}
	if len(l.timelines) == 0 {
		return l, nil
	}
	l.joins = d.name.Table && l.timelines[0].time == nil && !l.timelines[0].origin.Table
	if l.joins {
		l.pageRows, l.windowRows = l.rowLimits()
	}
	slices.SortStableFunc(l.timelines, func(a, b *timeline) int { return tsfile.CompareNames(a.nameAt(0), b.nameAt(0)) })
	return l, nil
}

func (f *file) addOrigin(l *layout, to Device, stored *walk.Device) error {
	origin := f.nameOf(stored.ID)
	columns, err := f.chooseColumns(l, to, origin, stored)
	if err != nil {
		return err
	}
	if !stored.Aligned() {
		timelines := make([]timeline, len(columns))
		for i := range columns {
			timelines[i] = timeline{origin: origin, device: stored, columns: columns[i : i+1]}
			l.timelines = append(l.timelines, &timelines[i])
		}
		return nil
	}
	slices.SortFunc(columns, func(a, b column) int { return tsfile.CompareNames(a.newName, b.newName) })
	t := &timeline{origin: origin, device: stored, time: &stored.Series[0], columns: columns}
	// A query of the tree shows no row without a value, and one of a table does.
	t.dropsEmptyRows = f.measurements != nil || to.Table && !origin.Table
	if (len(columns) > 0 || t.keepsRowsAlone() && f.Route(origin).To == to) && (f.onlyRelabels || hasPointsLeft(stored, t.time)) {
		l.timelines = append(l.timelines, t)
	}
	return nil
}

// keepsRowsAlone reports whether the rows count even if no column is left.
func (t *timeline) keepsRowsAlone() bool {
	return t.time != nil && !t.dropsEmptyRows && (t.origin.Table || len(t.device.Columns()) == 0)
}

// chooseColumns returns the series of a stored device that go to a new one, and may have points there.
func (f *file) chooseColumns(l *layout, to, origin Device, stored *walk.Device) (columns []column, err error) {
	if f.Times != timerange.All {
		stored.KeepOnly(func(string) timerange.Set { return timerange.Set{f.Times} })
	}
	route := f.Route(origin)
	columns = make([]column, 0, len(stored.Columns()))
	for i := range stored.Columns() {
		s := &stored.Columns()[i]
		if !f.HasMeasurement(s.Name) {
			continue
		}
		name, refused := route.Series(s.Name)
		keepsEmpty := stored.Aligned() && !hasPoints(s.Chunks) && !f.Selects() && to.Table == origin.Table
		isLeft := f.onlyRelabels || !stored.Erases(s) && (keepsEmpty || hasPointsLeft(stored, s))
		switch {
		case isLeft && refused != nil:
			return nil, f.blame(refused)
		case name.Device != to:
		case isLeft:
			columns = append(columns, column{s, name.Measurement})
		case stored.Erases(s):
			l.erased = append(l.erased, s.Name)
			fallthrough
		default:
			l.pointsDeleted += f.pointsWithin(s.Chunks)
		}
	}
	return columns, nil
}

func hasPoints(chunks []tsfile.Chunk) bool {
	return slices.ContainsFunc(chunks, func(c tsfile.Chunk) bool { return c.Stats.Count > 0 })
}

// hasPointsLeft goes by statistics, and so may say yes of a series whose chunks only reach across what is wanted.
func hasPointsLeft(d *walk.Device, s *tsfile.Series) bool {
	for i := range s.Chunks {
		c := &s.Chunks[i]
		if c.Stats.Count > 0 && !d.Deleted(s, c).Covers(c.Stats.Times()) {
			return true
		}
	}
	return false
}

// pointsWithin counts the points of the chunks that lie within the selected times.
func (f *file) pointsWithin(chunks []tsfile.Chunk) (points int64) {
	for i := range chunks {
		if f.Times.Covers(chunks[i].Stats.Times()) {
			points += chunks[i].Stats.Count
		}
	}
	return points
}

// checkNames fails if the device has one name twice, or takes one that another file's series has.
func (f *file) checkNames(to Device, l *layout) error {
	var before Series
	for i, t := range l.timelines {
		if refused := f.register(to, t); refused != nil {
			return f.blame(refused)
		}
		if i > 0 && l.timelines[0].time != nil {
			return f.blame(sharedDevice(t.origin, l.timelines[0].origin, to))
		}
		for _, c := range t.columns {
			name := Series{to, c.newName}
			if name == before {
				return f.blame(refusal(fault.Shape, Series{t.origin, c.Name}, "this and another series would both become %v", name).Advise(collisionAdvice))
			}
			before = name
		}
	}
	return nil
}

// A fate is what becomes of a stored segment.
type fate int

const (
	kept fate = iota
	dropped
	remade
)

// fateOf decides by statistics alone.
func (f *file) fateOf(t *timeline, segment tsfile.Segment) fate {
	rows := segment.Rows()
	gone := t.device.Deleted(segment[0].Series, segment[0].Chunk)
	switch {
	case rows.Count == 0 || gone.Covers(rows.Times()):
		return dropped
	case f.scale.changes():
		return remade
	}
	hasFullColumn := false
	for i, span := range segment {
		if t.device.Deleted(span.Series, span.Chunk).Overlaps(span.Stats.Times()) {
			return remade
		}
		hasFullColumn = hasFullColumn || i > 0 && span.Stats.Count == rows.Count
	}
	if t.dropsEmptyRows && !hasFullColumn {
		return remade
	}
	return kept
}
