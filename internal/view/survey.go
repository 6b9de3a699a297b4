package view

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"tsload/internal/catalog"
	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// maxAssumedPartitions is how many partitions a chunk may span and still be taken to have data in all
// of them. One that spans more is likely to have a stray timestamp, so its times are decoded.
const maxAssumedPartitions = 1000

// A Survey is what a file would add to the view.
type Survey struct {
	// Entry is the file's part of the schema.
	*catalog.Entry
	view *View
	file *File
	// exact decodes the times of every chunk that crosses a boundary.
	exact bool
	// bytes has the size of the data in each run of partitions.
	bytes    map[Space]map[timerange.Range]int64
	roots    map[Space]string
	warnings fault.Tally
	walker   walk.Walker
}

// Survey reads a file's index, and Admit then adds the file to the view. It fails if the file is damaged,
// has too many partitions, or conflicts with those admitted so far. In the last two cases it returns the
// survey too, for a closer look.
//
// If the file's input is IndexOnly and that does not tell enough, it ceases to be.
func (v *View) Survey(ctx context.Context, f *File) (*Survey, error) {
	s, err := v.survey(ctx, f)
	if errors.Is(err, errNeedsPages) {
		v.Cache.Forget(f.Input)
		f.Input.IndexOnly = false
		return v.survey(ctx, f)
	}
	return s, err
}

var errNeedsPages = errors.New("the index does not tell the file's partitions")

func (v *View) survey(ctx context.Context, f *File) (*Survey, error) {
	src, err := v.Cache.Get(ctx, f.Input)
	if err != nil {
		return nil, err
	}
	defer v.Cache.Put(src)
	if src.IsRough && v.ExactUnits {
		return nil, errNeedsPages
	}
	f.Input = src.Input
	s := &Survey{view: v, file: f}
	err = s.run(ctx, src)
	if errors.Is(err, errTooManyAssumed) {
		s.exact = true
		err = s.run(ctx, src)
	}
	if errors.Is(err, errNeedsPages) {
		return nil, err
	}
	if err != nil {
		err = src.CheckUnchanged(err)
	}
	if err != nil && fault.Of(err).Code != fault.Limit {
		return nil, err
	}
	conflicts := s.Conflicts()
	if len(conflicts) > 0 {
		return s, conflicts[0]
	}
	return s, err
}

var errTooManyAssumed = errors.New("the file seems to have too many partitions")

func (s *Survey) run(ctx context.Context, src *source.Source) error {
	f := s.file
	f.Version = src.Version
	f.Extent = tsfile.Extent{}
	f.memory = src.MemoryInUse()
	f.devices = src.DeviceCount()
	f.Salvaged = src.Salvaged
	f.Tables = nil
	s.roots = map[Space]string{}
	f.needsChange = src.Deletions.Len() > 0 || src.Salvaged != nil || f.Input.Reshaping.Shape != nil
	f.PointsDeleted = src.PointsDeleted
	f.described = &catalog.File{Path: f.Input.Path, TableDatabase: f.TableDatabase, Rank: f.Rank, Argument: f.Argument}
	s.Entry = s.view.catalog.Begin(f.described)
	s.bytes = map[Space]map[timerange.Range]int64{}
	s.warnings = fault.Tally{Keep: 5}

	for d, err := range src.DevicesWarning(s.warnings.Add) {
		if err == nil {
			err = cmp.Or(context.Cause(ctx), s.addDevice(d))
		}
		if err != nil {
			return err
		}
	}
	if err := src.Strays(s.warnings.Add); err != nil {
		return err
	}
	f.Warnings = s.warnings.Faults()
	f.TreeRoots = slices.Sorted(maps.Values(s.roots))
	s.checkMetadata(src)
	if err := s.Finish(); err != nil {
		return err
	}
	f.AdaptationKey = s.AdaptationKey()
	return s.makeFootprint()
}

func (s *Survey) addDevice(d *walk.Device) error {
	space := s.view.spaceOf(s.file, d.ID, d.Table)
	s.Add(d)
	s.noteDevice(space, d)
	if s.bytes[space] == nil {
		s.bytes[space] = map[timerange.Range]int64{}
	}
	s.file.Extent.Add(d.Extent())
	for i := range d.Series {
		s.checkSeries(&d.Series[i])
	}
	for segment := range d.Segments() {
		if err := s.addSegment(s.bytes[space], d, segment); err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) noteDevice(space Space, d *walk.Device) {
	f := s.file
	if d.IsErased() {
		return
	}
	if d.Table {
		isNew := len(f.Tables) == 0 || f.Tables[len(f.Tables)-1] != d.ID.Table()
		if isNew {
			f.Tables = append(f.Tables, strings.Clone(d.ID.Table()))
		}
		return
	}
	path := d.ID.String()
	root, known := s.roots[space]
	if !known {
		root = path
	}
	for root != "" && !treepath.Covers(root, path) {
		root, _ = treepath.Cut(root)
	}
	s.roots[space] = root
}

func (s *Survey) checkSeries(series *tsfile.Series) {
	target := s.view.Target
	for k, chunk := range series.Chunks {
		outOfOrder := k > 0 && series.Role != tsfile.ValueColumn && chunk.Stats.Start <= series.Chunks[k-1].Stats.End
		unreadable := target != nil && (!target.Reads(chunk.Format) || chunk.ScalesFloats() && !target.ReadsFloatOverflow)
		if outOfOrder || unreadable {
			s.file.needsChange = true
		}
	}
}

func (s *Survey) checkMetadata(src *source.Source) {
	ids := func(yield func(tsfile.DeviceID) bool) {
		for i := 0; i < src.DeviceCount() && yield(src.DeviceIDAt(i)); i++ {
		}
	}
	if s.view.versionFor(src.Version, ids) != src.Version {
		s.file.needsChange = true
	}
	for space := range s.bytes {
		switch {
		case !space.Table:
			// A server takes any file that has a schema for a table file.
			s.file.needsChange = s.file.needsChange || len(src.Schemas) > 0
		case s.view.Target != nil:
			_, changes := s.view.Target.Adapt(src.Metadata)
			s.file.needsChange = s.file.needsChange || len(changes) > 0
		}
	}
}

func (s *Survey) addSegment(bytes map[timerange.Range]int64, d *walk.Device, segment tsfile.Segment) error {
	scheme := s.view.Scheme
	times := segment.Rows().Times()
	if times.IsEmpty() {
		return nil
	}
	// What is deleted whole is only counted, in the partition where it starts.
	if isDeletedWhole(d, segment) {
		bytes[scheme.Of(times.Start)] += 0
		return nil
	}
	spanned := scheme.Spanned(times, maxAssumedPartitions+1)
	if spanned == 1 || spanned <= maxAssumedPartitions && !s.exact {
		bytes[scheme.Of(times.Start).Union(scheme.Of(times.End))] += segment.Size()
		return nil
	}
	if d.File.IsIndexOnly() {
		return errNeedsPages
	}
	for _, part := range walk.Divide(segment) {
		if err := s.addDecoded(bytes, d, part); err != nil {
			return err
		}
	}
	return nil
}

func isDeletedWhole(d *walk.Device, segment tsfile.Segment) bool {
	return d.Deleted(segment[0].Series, segment[0].Chunk).Covers(segment.Rows().Times())
}

// addDecoded finds a segment's partitions from its times.
func (s *Survey) addDecoded(bytes map[timerange.Range]int64, d *walk.Device, segment tsfile.Segment) error {
	piece := walk.PieceOf(d, segment[:1])
	if err := s.walker.Load(piece); err != nil {
		return err
	}
	rowSize := float64(segment.Size()) / float64(segment.Rows().Count)
	for c, err := range s.walker.Columns(&piece) {
		if err == nil {
			_, err = s.walker.Repair(c, nil)
		}
		if err != nil {
			return err
		}
		for i := range c.Pages {
			page, err := s.walker.Open(c.Column, i)
			if err != nil {
				return err
			}
			for times := page.Times; len(times) > 0; {
				partition := s.view.Scheme.Of(times[0])
				n := walk.RowsWithin(times, partition).To
				bytes[partition] += int64(float64(n) * rowSize)
				if len(bytes) > s.view.MaxPartitions {
					return s.tooManyPartitions(times[0])
				}
				times = times[n:]
			}
		}
	}
	return nil
}

func (s *Survey) tooManyPartitions(t int64) error {
	if !s.exact {
		return errTooManyAssumed
	}
	return s.view.TooManyPartitions(s.file.Input.Path, t)
}

// makeFootprint spreads the bytes of each run evenly over its partitions.
func (s *Survey) makeFootprint() error {
	scheme := s.view.Scheme
	s.file.footprint = nil
	for space, runs := range s.bytes {
		bytes := map[timerange.Range]int64{}
		for run, size := range runs {
			n := scheme.Spanned(run, maxAssumedPartitions)
			for partition := scheme.Of(run.Start); ; partition = scheme.Of(partition.End + 1) {
				bytes[partition] += size / n
				if partition.End == run.End {
					break
				}
			}
			if len(bytes) > s.view.MaxPartitions {
				return s.tooManyPartitions(run.End)
			}
		}
		var shares []share
		for partition, size := range bytes {
			shares = append(shares, share{partition, size})
		}
		if len(shares) > 0 {
			slices.SortFunc(shares, func(a, b share) int { return cmp.Compare(a.partition.Start, b.partition.Start) })
			s.file.footprint = append(s.file.footprint, spaceShares{space, shares})
		}
	}
	slices.SortFunc(s.file.footprint, func(a, b spaceShares) int { return a.space.compare(b.space) })
	return nil
}
