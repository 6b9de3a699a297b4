package shape

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A file is the tsfile.Derivation that gives a stored file a shape.
//
// Its index lists a stored chunk as it is, under the new names, wherever statistics show that all of it is wanted
// unchanged. Any other is made anew: once by Wrap, for the index and to refuse what cannot be done before
// anything is written, and again when it is read. Only what the index says of it is kept in between.
type file struct {
	*Shape
	stored   *walk.File
	database string
	// serial tells its entries in the shape's cache from those of other files.
	serial int64
	// devices are in index order, and stretches in the order of their chunks' numbers.
	devices   []*newDevice
	stretches []*stretch
	made      int

	// onlyRelabels says that each device keeps all its chunks as they are. It is then checked only when it is read.
	onlyRelabels  bool
	isRough       bool
	pointsDeleted int64
	warnings      fault.Tally
}

// A newDevice is one of the shaped file's.
type newDevice struct {
	id        tsfile.DeviceID
	name      Device
	origins   []tsfile.DeviceID
	stretches []*stretch
}

// A stretch is rows whose chunks are made together: some pages of a stored segment, or a window of joined series.
type stretch struct {
	device *newDevice
	// These say which part of which segment it is.
	timeline, ordinal, part int
	window                  timerange.Range
	// replaces is the offset of a chunk that it comes from.
	replaces int64
	// chunks has that of the times first. They are numbered from firstNumber on.
	chunks      []tsfile.Chunk
	firstNumber int
}

// Wrap returns a file of a database, which may be "", as the shape makes it. That has no deletions, as they have been applied.
func (s *Shape) Wrap(ctx context.Context, stored *walk.File, database string) (*walk.File, error) {
	f := &file{Shape: s, stored: stored, database: database, serial: s.cache.newSerial(), warnings: fault.Tally{Keep: 1}}
	tables := newTables(f)
	candidates := f.listDevices()
	if f.onlyRelabels {
		f.devices = candidates
	} else if err := f.describeAll(ctx, candidates, tables); err != nil {
		return nil, err
	}
	ids := make([]tsfile.DeviceID, len(f.devices))
	for i, d := range f.devices {
		ids[i] = d.id
	}
	derived := stored.Derive(f.version(), tables.metadata(f.warnings.Add), ids, f)
	return &walk.File{
		File: derived, TakenAsDecoded: stored.TakenAsDecoded, DoubtTimes: stored.DoubtTimes,
		Warnings: slices.Concat(stored.Warnings, f.warnings.Faults()), PointsDeleted: f.pointsDeleted, IsRescaled: s.scale.changes(),
		IsRough: f.isRough,
	}, nil
}

// describeAll keeps those of the devices of which anything is left.
func (f *file) describeAll(ctx context.Context, candidates []*newDevice, tables *tables) error {
	jobs := func(yield func(deviceJob, error) bool) {
		for _, d := range candidates {
			l, err := f.checkedLayoutOf(d)
			if !yield(deviceJob{d, l}, err) || err != nil {
				return
			}
		}
	}
	work := func(j deviceJob) (*described, error) { return f.describe(ctx, j) }
	return pipeline.Run(ctx, f.workers(), jobs, work, func(d *described) error {
		f.add(d)
		tables.add(d)
		return nil
	})
}

type deviceJob struct {
	*newDevice
	layout *layout
}

// Cost is about that of a device's index. Making chunks takes one stretch for each worker.
func (deviceJob) Cost() int64 { return 256 << 10 }

// described is a device once its chunks have been made for the first time.
type described struct {
	deviceJob
	// series is empty if nothing is left of it.
	series        []tsfile.Series
	pointsDeleted int64
	warnings      []*fault.Error
	isRough       bool
}

func (f *file) describe(ctx context.Context, j deviceJob) (*described, error) {
	if f.stored.IsIndexOnly() {
		return f.sketch(j)
	}
	m := f.newMaker(j.layout)
	defer m.release()
	m.first = &described{deviceJob: j, pointsDeleted: j.layout.pointsDeleted}
	describe := m.describeSegments
	if j.layout.joins {
		describe = m.describeWindows
	}
	if err := describe(ctx); err != nil {
		return nil, err
	}
	m.first.series = f.seriesOf(j.newDevice, j.layout)
	return m.first, f.checkVersion(j.newDevice, j.layout, m.first.series)
}

func (f *file) add(d *described) {
	f.pointsDeleted += d.pointsDeleted
	f.isRough = f.isRough || d.isRough
	f.warnings.Add(d.warnings...)
	if len(d.series) == 0 {
		return
	}
	f.devices = append(f.devices, d.newDevice)
	for _, s := range d.stretches {
		s.firstNumber = f.made
		for i := range s.chunks {
			s.chunks[i].Number(f.made + i)
		}
		f.made += len(s.chunks)
	}
	f.stretches = append(f.stretches, d.stretches...)
}

// ReadDevice is part of tsfile.Derivation.
func (f *file) ReadDevice(into *tsfile.Device) error {
	i, _ := slices.BinarySearchFunc(f.devices, into.ID, func(d *newDevice, id tsfile.DeviceID) int { return d.id.Compare(id) })
	d := f.devices[i]
	l, err := f.layoutOf(d)
	if err != nil {
		return err
	}
	into.Series = f.seriesOf(d, l)
	if len(into.Series) == 0 {
		return f.changed()
	}
	into.FromTree = !l.timelines[0].origin.Table
	for _, stored := range l.origins {
		into.Defects = append(into.Defects, stored.Defects...)
	}
	if f.onlyRelabels {
		return cmp.Or(f.checkNames(d.name, l), f.checkVersion(d, l, into.Series))
	}
	return nil
}

func (f *file) stretchOf(number int) *stretch {
	return f.stretches[sort.Search(len(f.stretches), func(i int) bool { return f.stretches[i].firstNumber > number })-1]
}

// Replaces is part of tsfile.Derivation.
func (f *file) Replaces(number int) int64 { return f.stretchOf(number).replaces }

// Make is part of tsfile.Derivation.
func (f *file) Make(number int) ([]byte, error) {
	s := f.stretchOf(number)
	position := number - s.firstNumber
	return cached(f.cache, cacheKey{f.serial, chunkEntry, number}, func() ([]byte, int64, error) {
		l, err := f.cachedLayoutOf(s.device)
		if err != nil {
			return nil, 0, err
		}
		m := f.newMaker(l)
		defer m.release()
		chunk, err := m.makeAgain(s, position)
		if err == nil && int64(len(chunk.Bytes)) != s.chunks[position].End()-s.chunks[position].Offset {
			err = f.changed()
		}
		return chunk.Bytes, int64(cap(chunk.Bytes)), err
	})
}

func (f *file) cachedLayoutOf(d *newDevice) (*layout, error) {
	// A layout keeps its whole file in memory, so few may stay.
	const weight = cacheSize / 16
	return cached(f.cache, cacheKey{f.serial, layoutEntry, d.stretches[0].firstNumber}, func() (*layout, int64, error) {
		l, err := f.layoutOf(d)
		return l, weight, err
	})
}

func (f *file) changed() error {
	return fault.New(fault.Changed, f.stored.Path, "the file changed while it was read").Advise("run the command again when nothing writes to it")
}

// Memory is part of tsfile.Derivation.
func (f *file) Memory() int64 {
	const perDevice, perStretch, perChunk = 200, 100, 130
	return int64(perDevice*len(f.devices) + perStretch*len(f.stretches) + perChunk*f.made)
}
