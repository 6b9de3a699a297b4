package receipt

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// readThrough is how many points cost about as much to read as a query does to start.
const readThrough = 8192

// An inquiry asks the destination about the doubtful and the gone points of one series.
type inquiry struct {
	measurement string
	// doubtful is in time order, and same marks those that the destination has as they are.
	doubtful []point
	same     []bool
	loss
}

// A loss is points or rows that the source no longer has.
type loss struct {
	// gone is in time order, and held marks those that the destination still has.
	gone []point
	held []bool
	// parted marks those that something which must stay separates from the one before.
	parted []bool
}

func newLoss(gone []point) loss {
	gone = sortedOnce(gone)
	return loss{gone, make([]bool, len(gone)), make([]bool, len(gone)+1)}
}

// settle deals with the points that only the destination can tell about.
func (d *deviceReview) settle(ctx context.Context) error {
	d.unsettled = 0
	inquiries := map[string]*inquiry{}
	var lostCells []point
	for name, s := range d.series {
		if s.unsettled() == 0 {
			continue
		}
		slices.SortFunc(s.doubtful, compareTimes)
		inquiries[name] = &inquiry{name, s.doubtful, make([]bool, len(s.doubtful)), newLoss(s.gone)}
		if d.Table {
			lostCells = append(lostCells, inquiries[name].gone...)
		}
		s.doubtful, s.gone = nil, nil
	}
	rows, err := d.newRowLoss(lostCells)
	if err != nil {
		return err
	}
	windows := timesToRead(inquiries)
	for _, times := range windows {
		err := d.ask(ctx, inquiries, rows, times)
		if err := cmp.Or(err, rows.sent.err); err != nil {
			return err
		}
	}
	inOrder := slices.SortedFunc(maps.Values(inquiries), func(a, b *inquiry) int { return strings.Compare(a.measurement, b.measurement) })
	for _, q := range inOrder {
		if err := d.sendDifferent(q); err != nil {
			return err
		}
	}
	return d.dealWithGone(ctx, inOrder, rows, windows)
}

// sortedOnce is for points that several receipts may have.
func sortedOnce(points []point) []point {
	slices.SortFunc(points, compareTimes)
	return slices.CompactFunc(points, func(a, b point) bool { return a.time == b.time })
}

func timesToRead(inquiries map[string]*inquiry) timerange.Set {
	var runs []timerange.Range
	for _, q := range inquiries {
		runs = append(runs, runsOf(q.doubtful, readThrough)...)
		runs = append(runs, runsOf(q.gone, readThrough)...)
	}
	return timerange.NewSet(runs)
}

func find(points []point, time int64) (int, bool) {
	return slices.BinarySearchFunc(points, point{time: time}, compareTimes)
}

func hasWithin(points []point, times timerange.Range) bool {
	i, _ := find(points, times.Start)
	return i < len(points) && points[i].time <= times.End
}

// ask reads some times.
func (d *deviceReview) ask(ctx context.Context, inquiries map[string]*inquiry, rows *rowLoss, times timerange.Range) error {
	var measurements []string
	for name, q := range inquiries {
		if hasWithin(q.doubtful, times) || hasWithin(q.gone, times) {
			measurements = append(measurements, name)
		}
		q.partAt(times.Start)
	}
	rows.partAt(times.Start)
	slices.Sort(measurements)
	return d.Destination.Read(ctx, d.Device, measurements, times, func(measurement, typeName string, time int64, v tsfile.Value) {
		if !times.Contains(time) {
			return
		}
		if q, ok := inquiries[measurement]; ok {
			q.compare(typeName, time, v)
			q.see(time)
		}
		switch {
		case !d.Table:
		case measurement == Rows:
			rows.see(time)
		default:
			rows.seeValue(measurement, time)
		}
	})
}

func (q *inquiry) compare(typeName string, time int64, v tsfile.Value) {
	if i, ok := find(q.doubtful, time); ok {
		q.same[i] = hasherFor(typeName).hash(time, v) == q.doubtful[i].hash
	}
}

// see takes a time at which the destination has something.
func (l *loss) see(time int64) {
	i, isGone := find(l.gone, time)
	if isGone {
		l.held[i] = true
	} else {
		l.parted[i] = true
	}
}

// partAt is for a time before which the destination was not looked at.
func (l *loss) partAt(time int64) {
	i, _ := find(l.gone, time)
	l.parted[i] = true
}

func (d *deviceReview) sendDifferent(q *inquiry) error {
	var different []point
	for i, p := range q.doubtful {
		if !q.same[i] {
			different = append(different, p)
		}
	}
	d.narrowed = d.narrowed || len(different) < len(q.doubtful)
	return d.send(q.measurement, timesOf(different), runsOf(different, 0))
}
