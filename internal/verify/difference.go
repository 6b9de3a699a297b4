package verify

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A side is the files on one side of a comparison that have points in a window.
type side []*sideFile

type sideFile struct {
	*source.Source
	damaged bool // it has problems that are already reported
	ids     map[string]tsfile.DeviceID
	walker  walk.Walker
	device  *walk.Device
}

func openSide(ctx context.Context, files []*file, window timerange.Range) (side, error) {
	var s side
	for _, f := range files {
		if !window.Overlaps(f.extent.Times()) {
			continue
		}
		src, err := f.open(ctx)
		if err != nil {
			return s, err
		}
		// By name, since a tree device has different ids in V3 and V4.
		ids := map[string]tsfile.DeviceID{}
		for _, id := range src.DeviceIDs() {
			// Under a table named root, different ids can read alike. The index lists them in a fixed order.
			name := id.String()
			for ids[name] != "" {
				name += "\x00"
			}
			ids[name] = id
		}
		s = append(s, &sideFile{Source: src, damaged: len(f.Problems) > 0, ids: ids})
	}
	return s, nil
}

func (s side) close() {
	for _, f := range s {
		f.Close()
	}
}

// comparePoints reports the first difference of each series that has one in the window.
func comparePoints(ctx context.Context, c *comparison, window timerange.Range, report func(...*fault.Error)) error {
	want, err := openSide(ctx, c.sources, window)
	defer want.close()
	if err != nil {
		return err
	}
	got, err := openSide(ctx, c.outputs, window)
	defer got.close()
	if err != nil {
		return err
	}
	both := slices.Concat(want, got)
	devices := map[string]tsfile.DeviceID{}
	for _, f := range both {
		maps.Copy(devices, f.ids)
	}
	for _, device := range slices.Sorted(maps.Keys(devices)) {
		measurements := map[string]bool{}
		for _, f := range both {
			if err := f.turnTo(device, measurements); err != nil && !f.damaged {
				return err
			}
		}
		for _, measurement := range slices.Sorted(maps.Keys(measurements)) {
			difference, err := firstDifference(ctx, want.points(measurement, window), got.points(measurement, window))
			if err != nil {
				return err
			}
			if difference != nil {
				report(difference)
			}
		}
	}
	return nil
}

func (f *sideFile) turnTo(device string, measurements map[string]bool) (err error) {
	f.device = nil
	if id, ok := f.ids[device]; ok {
		f.device, err = f.Device(id)
	}
	if f.device != nil {
		for _, s := range f.device.Series {
			measurements[s.Name] = true
		}
	}
	return err
}

// A stream is one series of one file, with its next point at hand.
type stream struct {
	file   *sideFile
	series *tsfile.Series
	next   func() (walk.Point, error, bool)
	stop   func()
	point  walk.Point
	ended  bool
}

type streams []*stream

func (s side) points(measurement string, window timerange.Range) streams {
	var all streams
	for _, f := range s {
		if f.device == nil {
			continue
		}
		i, found := slices.BinarySearchFunc(f.device.Series, measurement, func(s tsfile.Series, name string) int { return tsfile.CompareNames(s.Name, name) })
		if found {
			one := &stream{file: f, series: &f.device.Series[i]}
			one.next, one.stop = iter.Pull2(f.walker.Points(f.device, one.series, walk.Selection{Times: window}))
			all = append(all, one)
		}
	}
	return all
}

// earliest returns the stream whose point is next, or nil.
func (all streams) earliest() (first *stream) {
	for _, s := range all {
		if !s.ended && (first == nil || s.point.Time < first.point.Time) {
			first = s
		}
	}
	return first
}

func (s *stream) advance() (err error) {
	var more bool
	s.point, err, more = s.next()
	s.ended = !more || err != nil
	if s.file.damaged {
		return nil
	}
	return err
}

func (s *stream) describe() string { return s.series.Type.Describe(s.point.Value) }

func firstDifference(ctx context.Context, want, got streams) (*fault.Error, error) {
	for _, s := range slices.Concat(want, got) {
		defer s.stop()
		if err := s.advance(); err != nil {
			return nil, err
		}
	}
	for ctx.Err() == nil {
		w, g := want.earliest(), got.earliest()
		switch {
		case w == nil && g == nil:
			return nil, nil
		case g == nil || w != nil && w.point.Time < g.point.Time:
			return w.differs("the source has %s, but the outputs have nothing", w.describe()), nil
		case w == nil || g.point.Time < w.point.Time:
			return g.differs("the output has %s, but the source has nothing", g.describe()), nil
		case w.series.Type != g.series.Type || w.series.Role != g.series.Role:
			return g.differs("the output has the %s, but the source has the %s", g.describeFully(), w.describeFully()), nil
		case !w.point.Equal(g.point.Value):
			return g.differs("the output has %s, but the source has %s", g.describe(), w.describe()), nil
		}
		if err := w.advance(); err != nil {
			return nil, err
		}
		if err := g.advance(); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

func (s *stream) describeFully() string {
	return fmt.Sprintf("%v %v %s", s.series.Role, s.series.Type, s.describe())
}

// differs blames the chunk that holds the stream's point.
func (s *stream) differs(format string, args ...any) *fault.Error {
	t := s.point.Time
	e := fault.New(fault.Different, s.file.Path, "at time %d %s", t, fmt.Sprintf(format, args...)).In(s.file.device.NameOf(s.series)).Advise(splitAgain)
	if i := slices.IndexFunc(s.series.Chunks, func(c tsfile.Chunk) bool { return c.Stats.Start <= t && t <= c.Stats.End }); i >= 0 {
		e.Offset = s.series.Chunks[i].Offset
	}
	return e
}
