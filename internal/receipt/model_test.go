package receipt

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/partition"
	"tsload/internal/rows"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/vfs/vfstest"
	"tsload/internal/view"
)

var (
	plainDevice   = DeviceOf(false, tsfile.TreeDeviceID("root.db.plain", tsfile.V4))
	alignedDevice = DeviceOf(false, tsfile.TreeDeviceID("root.db.aligned", tsfile.V4))
	tableDevice   = DeviceOf(true, tsfile.NewDeviceID(new("t"), new("x")))
	allDevices    = []Device{alignedDevice, plainDevice, tableDevice}
)

// A model is what a server holds: the INT64 values of each series by time. A table's rows have the value 0.
type model map[series]map[int64]int64

func (m model) set(d Device, measurement string, time, value int64) {
	for _, s := range []series{{d, measurement}, {d, Rows}} {
		if s.measurement == Rows && !d.Table {
			continue
		}
		if m[s] == nil {
			m[s] = map[int64]int64{}
		}
		m[s][time] = value
		value = 0
	}
}

// remove takes whole rows if there are no measurements.
func (m model) remove(d Device, measurements []string, times timerange.Range) {
	for s, points := range m {
		if s.device == d && (measurements == nil || slices.Contains(measurements, s.measurement)) {
			maps.DeleteFunc(points, func(time, _ int64) bool { return times.Contains(time) })
		}
		if len(points) == 0 {
			delete(m, s)
		}
	}
}

// overlay adds what a selection, which may be nil, takes of another model. It returns how many points that is.
func (m model) overlay(other model, selection view.Selection) (points int) {
	for s, values := range other {
		for time, value := range values {
			if selects(selection, s, time) {
				m.set(s.device, s.measurement, time, value)
				if s.measurement != Rows {
					points++
				}
			}
		}
	}
	return points
}

func selects(selection view.Selection, s series, time int64) bool {
	if s.device != plainDevice {
		s.measurement = Rows
	}
	return selection == nil || selection(view.Space{Table: s.device.Table}, s.device.ID, s.measurement).Contains(time)
}

// Read makes the model a View, in partitions of 5,000 units.
func (m model) Read(_ context.Context, selection view.Selection, out func(view.Space) sink.Sink) error {
	selected := model{}
	selected.overlay(m, selection)
	for _, d := range allDevices {
		var chunks sink.Buffer
		if err := selected.encode(d, &chunks); err != nil {
			return err
		}
		to := out(view.Space{Table: d.Table})
		for i := range chunks.Chunks {
			if err := to.Add(&chunks.Chunks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m model) encode(d Device, out *sink.Buffer) error {
	device := rows.Device{ID: d.ID}
	format := tsfile.Format{Type: tsfile.Int64, Encoding: encoding.TS2Diff, Compression: compression.LZ4}
	if d != plainDevice {
		device.Time = &tsfile.Format{Role: tsfile.TimeColumn, Type: tsfile.Vector, Encoding: encoding.TS2Diff, Compression: compression.LZ4}
		format.Role = tsfile.ValueColumn
	}
	var batch rows.Rows
	for s, points := range m {
		if s.device != d {
			continue
		}
		batch.Times = slices.AppendSeq(batch.Times, maps.Keys(points))
		if s.measurement != Rows {
			device.Series = append(device.Series, rows.Series{Name: s.measurement, Format: format})
		}
	}
	if len(batch.Times) == 0 {
		return nil
	}
	slices.Sort(batch.Times)
	batch.Times = slices.Compact(batch.Times)
	for _, s := range device.Series {
		var column rows.Column
		column.Reset(s.Name, tsfile.Int64, len(batch.Times))
		for row, time := range batch.Times {
			if value, ok := m[series{d, s.Name}][time]; ok {
				column.Set(row, value, nil)
			}
		}
		batch.Columns = append(batch.Columns, column)
	}
	scheme, err := partition.Settings{IntervalMS: 5000, Precision: partition.Millisecond}.Scheme()
	var w rows.Writer
	w.Reset(out, scheme, tsfile.V4)
	return errors.Join(err, w.Begin(device), w.Write(&batch))
}

// A server is a Destination that counts its calls.
type server struct {
	holds          model
	reads, deletes int
	// columnDeletes counts the deletions from the aligned device that a real server might undo.
	columnDeletes int
	losesRewrites bool
	// failAfter, unless it is 0, is the deletion after which the process dies.
	failAfter int
	// toLose is how many of the next deletions are acknowledged, and take only the first of their times.
	toLose int
}

var errKilled = errors.New("killed")

func (s *server) Read(_ context.Context, d Device, measurements []string, times timerange.Range, visit Visitor) error {
	s.reads++
	for name, points := range s.holds {
		if name.device != d || !d.Table && !slices.Contains(measurements, name.measurement) {
			continue
		}
		typeName := tsfile.Int64.String()
		if name.measurement == Rows {
			typeName = tsfile.Vector.String()
		}
		for _, time := range slices.Sorted(maps.Keys(points)) {
			if times.Contains(time) {
				visit(name.measurement, typeName, time, tsfile.Value{Bits: points[time]})
			}
		}
	}
	return nil
}

func (s *server) TakesRowsAgain() bool { return !s.losesRewrites }

func (s *server) AlignedColumns(_ context.Context, d Device) (columns []string, err error) {
	for name := range s.holds {
		if name.device == d && d == alignedDevice {
			columns = append(columns, name.measurement)
		}
	}
	return columns, nil
}

func (s *server) Delete(_ context.Context, d Device, measurements []string, times timerange.Range, points int64) error {
	for _, name := range measurements {
		for time := range s.holds[series{d, name}] {
			if times.Contains(time) {
				points--
			}
		}
	}
	if points != 0 {
		panic("the deletion does not take the points that it states")
	}
	if s.toLose > 0 {
		s.toLose--
		times.End = times.Start
	}
	s.holds.remove(d, measurements, times)
	s.deletes++
	if d == alignedDevice && measurements != nil {
		s.columnDeletes++
	}
	if s.deletes == s.failAfter {
		return errKilled
	}
	return nil
}

// A pair is a source, a destination, and the book of what has gone from one to the other.
type pair struct {
	*testing.T
	source model
	server
	book   *Book
	mirror bool
}

func newPair(t *testing.T) *pair {
	return &pair{T: t, source: model{}, server: server{holds: model{}}, book: &Book{FS: &vfstest.FS{}, Path: filepath.Join(t.TempDir(), "book")}, mirror: true}
}

// write gives the source that value at every step'th time of a range, and returns those points.
func (p *pair) write(d Device, measurement string, times timerange.Range, step, value int64) model {
	written := model{}
	for time := times.Start; time <= times.End; time += step {
		written.set(d, measurement, time, value)
	}
	p.source.overlay(written, nil)
	return written
}

// tail sends points as a follower of the log does.
func (p *pair) tail(points model) {
	note, err := p.book.Note(p.Context(), points)
	require.NoError(p, err)
	p.holds.overlay(points, nil)
	require.NoError(p, note.Confirm())
}

func (p *pair) begin(changed timerange.Range) (*Review, error) {
	r, err := p.book.Review(p.Context(), p.source, Options{Changed: changed, Destination: &p.server, Mirror: p.mirror})
	if err != nil {
		return nil, err
	}
	return r, r.Recheck(p.Context())
}

func (p *pair) send(r *Review) (points int) {
	selection, anything := r.Wanted()
	if !anything {
		return 0
	}
	return p.holds.overlay(p.source, selection)
}

// review returns how many points it has sent too.
func (p *pair) review(changed timerange.Range) (*Review, int) {
	r, err := p.begin(changed)
	require.NoError(p, err)
	sent := p.send(r)
	require.NoError(p, r.Commit())
	return r, sent
}
