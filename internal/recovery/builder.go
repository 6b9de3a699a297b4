package recovery

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/rows"
	"tsload/internal/spill"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
	"tsload/internal/walk"
)

// A builder makes the chunks of one device after another. It loads the device's points (load.go), spills them
// if they are too many (blocks.go), and writes them in time order (encode.go).
type builder struct {
	*recovery
	// limit is for the points in memory, whose slices can have room for half as many again.
	limit int64
	batch *batch
	device

	// spare has the series of earlier devices, for their memory.
	spare  []*series
	blocks *spill.Scratch
	reader spill.Reader

	// layout is that of the record in hand, insert is what it says, and bound has the series of each field.
	layout []byte
	insert wal.Insert
	bound  []boundField

	// The rest is scratch space.
	times                     []int64
	filled                    []bool
	sorting, merging, batched points
	scattered                 rows.Column
	column                    [1]rows.Column
	writer                    rows.Writer
	walker                    walk.Walker
}

// device is what a builder knows of the device in hand.
type device struct {
	id           tsfile.DeviceID
	deletions    *mods.DeviceHistory
	series       []*series
	seriesByName map[string]*series
	// rows has the times of an aligned device's rows.
	rows  *series
	table *tableSchema
	// notAligned says that it has a point that was not inserted as aligned.
	notAligned bool
	// isFinal says that a kept group has all its points.
	isFinal bool
	// held is the size of its points in memory, and spilled says that there are more.
	held    int64
	spilled bool
}

// A boundField is a column of the layout in hand that is a field.
type boundField struct {
	*wal.Column
	index, width int
	series       *series
}

// mostPoints is the size of the most points that can be sorted without keeping an interrupt waiting.
const mostPoints = 64 << 20

func newBuilder(r *recovery) *builder {
	return &builder{
		recovery: r,
		limit:    min(r.share/4, mostPoints),
		blocks:   r.disk.NewScratch(0),
		reader:   spill.Reader{ReadAhead: writeSize},
	}
}

func (w *builder) build(ctx context.Context, b *batch) error {
	w.batch = b
	start := 0
	for _, d := range b.devices {
		err := w.buildDevice(ctx, d.key.id(), b.parts[start:d.end])
		w.recycle()
		if _, failed := errors.AsType[spill.Error](err); failed || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if err != nil {
			b.fault = fault.Of(err)
			return nil
		}
		start = d.end
	}
	return nil
}

func (w *builder) buildDevice(ctx context.Context, id tsfile.DeviceID, parts []spill.Extent) error {
	w.begin(id)
	if err := w.loadKept(ctx); err != nil {
		return err
	}
	for _, p := range parts {
		if err := w.loadPart(ctx, p); err != nil {
			return err
		}
	}
	return w.encode(ctx)
}

func (w *builder) begin(id tsfile.DeviceID) {
	w.device = device{id: id, series: w.series[:0], seriesByName: w.seriesByName}
	w.layout = w.layout[:0]
	if w.seriesByName == nil {
		w.seriesByName = map[string]*series{}
	}
	out := w.batch.output
	if out.ofTables {
		w.table = w.batch.tables.of(id.Table())
	}
	if !out.deletions.IsEmpty() {
		w.deletions = out.deletions.Device(id.Segments(), out.ofTables)
	}
	w.rows = w.newSeries("", w.deletions.Rows())
	w.rows.Type = tsfile.Vector
}

func (w *builder) newSeries(name string, deletions mods.Timeline) *series {
	var s *series
	if n := len(w.spare); n > 0 {
		s, w.spare = w.spare[n-1], w.spare[:n-1]
	} else {
		s = new(series)
	}
	*s = series{name: name, deletions: deletions, points: s.points, digits: -1}
	s.reset()
	return s
}

func (w *builder) seriesNamed(name []byte) *series {
	s := w.seriesByName[string(name)]
	if s == nil {
		s = w.newSeries(string(name), nil)
		s.deletions = w.deletions.Column(s.name)
		w.seriesByName[s.name] = s
		w.series = append(w.series, s)
	}
	return s
}

// recycle keeps the device's memory for the next, in the same order, since that is likely to have the same series.
func (w *builder) recycle() {
	const mostSpare = 1 << 10
	// What this device did not need goes, so that spare memory cannot pile up.
	clear(w.spare)
	w.spare = w.spare[:0]
	if len(w.series) > mostSpare || w.capacity() > w.limit*3/2 {
		w.series, w.seriesByName = nil, nil
	} else {
		w.spare = append(append(w.spare, w.rows), w.series...)
		slices.Reverse(w.spare)
		clear(w.series)
		clear(w.seriesByName)
	}
	w.blocks.Empty()
}

// capacity returns the memory that the device's points take, with the room for more.
func (d *device) capacity() int64 {
	total := d.rows.capacity()
	for _, s := range d.series {
		total += s.capacity()
	}
	return total
}

func (w *builder) loadPart(ctx context.Context, p spill.Extent) error {
	r := &w.reader
	r.Rest, r.Unread = nil, p
	if p.In == nil {
		r.Rest, r.Unread = w.batch.records[p.At:p.End()], spill.Extent{}
	}
	for r.Left() > 0 {
		if err := r.Need(longestRecordHead); err != nil {
			return err
		}
		layoutSize, rest := cutUvarint(r.Rest)
		bodySize, rest := cutUvarint(rest)
		r.Rest = rest
		if len(rest) < int(layoutSize+bodySize) {
			if err := cmp.Or(context.Cause(ctx), r.Need(int(layoutSize+bodySize))); err != nil {
				return err
			}
		}
		layout, body := r.Rest[:layoutSize], r.Rest[layoutSize:][:bodySize]
		r.Rest = r.Rest[layoutSize+bodySize:]
		if layoutSize > 0 && !bytes.Equal(layout, w.layout) {
			w.bind(layout)
		}
		if err := w.loadRecord(body); err != nil {
			return err
		}
		if err := w.makeRoom(); err != nil {
			return err
		}
	}
	return nil
}

func (w *builder) bind(layout []byte) {
	w.layout = append(w.layout[:0], layout...)
	readLayout(&w.insert, w.layout)
	w.bound = w.bound[:0]
	for i := range w.insert.Columns {
		column := &w.insert.Columns[i]
		if w.insert.Category(i) == wal.Field {
			w.bound = append(w.bound, boundField{column, i, wal.Width(column.Type), w.seriesNamed(column.Name)})
		}
	}
}
