package verify

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// faultsKept is how many faults of each kind are reported for one file before the rest are counted.
const faultsKept = 100

// Strictness says what a file must be, for a scan to find no problem. Each level includes those before it.
type strictness uint8

const (
	// readable asks only that every point can be read.
	readable strictness = iota
	// trueValues asks that values fit the statistics of their page and chunk, which is all that shows a
	// flipped bit. It is for sources, whose other faults a split repairs or passes on to the outputs.
	trueValues
	// everything asks that Apache's readers find every point too.
	everything
)

// A scan reads one file from end to end.
type scan struct {
	source     *walk.File
	strictness strictness
	quick      bool
	// within is nil for all times.
	within *timerange.Range
	// digests is nil unless the points are to be compared.
	digests *fileDigests

	extent tsfile.Extent
	// The index and the pages are read by different goroutines.
	index, pages findings
}

type findings struct{ problems, warnings fault.Tally }

func (f *findings) addTo(all *fault.Findings) {
	all.Add(fault.Findings{Problems: f.problems.Faults(), Warnings: f.warnings.Faults()})
}

func (s *scan) run(ctx context.Context, pool *pipeline.Pool, progress func(int64)) (found fault.Findings, err error) {
	s.index = findings{fault.Tally{Keep: faultsKept}, fault.Tally{Keep: 5}}
	s.pages = findings{fault.Tally{Keep: faultsKept}, fault.Tally{Keep: 1}}
	err = pipeline.Run(ctx, pool, walk.BatchesWithin(s.devices(), *cmp.Or(s.within, &timerange.All), nil), s.checkBatch, func(b *checkedBatch) error {
		defer checkedBatches.Put(b)
		s.pages.problems.Add(b.Problems...)
		s.pages.warnings.Add(b.Warnings...)
		for i := range b.digests {
			s.digests.add(&b.digests[i])
		}
		if b.endsDevice && s.digests != nil {
			s.digests.endDevice()
		}
		clear(b.digests)
		progress(b.size)
		return nil
	})
	if s.digests != nil {
		s.digests.endDevice()
	}
	s.index.addTo(&found)
	s.pages.addTo(&found)
	return found, err
}

// devices checks the index as it goes, and leaves out the devices that it cannot read.
func (s *scan) devices() iter.Seq2[*walk.Device, error] {
	return func(yield func(*walk.Device, error) bool) {
		if s.strictness == everything {
			s.index.problems.Add(repairable(s.source.Defects)...)
		}
		s.index.warnings.Add(s.source.Warnings...)
		tablePoints := map[string]int64{}
		for _, p := range s.source.Properties {
			if table, ok := p.PointCountOf(); ok {
				tablePoints[table] = 0
			}
		}
		whole := true
		for d, err := range s.source.Devices() {
			if err != nil && fault.Of(err).Code.Class() == fault.Data {
				s.index.problems.Add(fault.Of(err))
				whole = false
				continue
			}
			if err == nil {
				err = s.checkDevice(d, tablePoints)
			}
			if !yield(d, err) {
				return
			}
		}
		if s.strictness < everything || !whole {
			return
		}
		s.checkPointCounts(tablePoints)
		if err := s.source.Strays(s.index.warnings.Add); err != nil {
			yield(nil, err)
		}
	}
}

const resplit = "`tsload split` writes it anew"

// checkDevice adds its points to those of its table, if those are counted.
func (s *scan) checkDevice(d *walk.Device, tablePoints map[string]int64) error {
	extent := d.Extent()
	s.extent.Add(extent)
	if _, counted := tablePoints[d.ID.Table()]; counted {
		tablePoints[d.ID.Table()] += extent.Points
	}
	if s.strictness < everything {
		return nil
	}
	for i := range d.Series {
		series := &d.Series[i]
		wrong, err := d.CheckStatistics(series)
		if err != nil {
			return err
		}
		if wrong != "" {
			s.index.problems.Add(fault.New(fault.Statistics, s.source.Path, "for the whole series %s", wrong).
				At(series.Offset).In(d.NameOf(series)).Advise(resplit))
		}
		if !s.source.InBloomFilter(d.Device, series) {
			s.index.problems.Add(fault.New(fault.Bloom, s.source.Path, "the bloom filter lacks the series, so IoTDB takes it for absent").
				At(series.Offset).In(d.NameOf(series)).Advise(resplit))
		}
	}
	s.index.problems.Add(repairable(d.Defects)...)
	s.index.warnings.Add(d.ObjectWarnings()...)
	return nil
}

func (s *scan) checkPointCounts(points map[string]int64) {
	for _, p := range s.source.Properties {
		table, ok := p.PointCountOf()
		if ok && string(p.Value) != strconv.FormatInt(points[table], 10) {
			s.index.problems.Add(fault.New(fault.Statistics, s.source.Path, "the property %q is %q, but the table has %d points", p.Key, p.Value, points[table]).Advise(resplit))
		}
	}
}

type checkedBatch struct {
	fault.Findings
	digests []spanDigest
	size    int64
	// endsDevice says that all of the device before must be let go of.
	endsDevice bool
}

var (
	checkers       = sync.Pool{New: func() any { return new(checker) }}
	checkedBatches = sync.Pool{New: func() any { return new(checkedBatch) }}
)

func (s *scan) checkBatch(b *walk.Batch) (*checkedBatch, error) {
	c := checkers.Get().(*checker)
	defer checkers.Put(c)
	out := checkedBatches.Get().(*checkedBatch)
	*out = checkedBatch{digests: out.digests[:0], size: b.Size, endsDevice: len(b.Pieces) == 0}
	c.scan = s
	c.out = out
	if err := c.walker.Load(b.Pieces...); err != nil {
		return nil, err
	}
	for i := range b.Pieces {
		c.piece(&b.Pieces[i])
	}
	return out, nil
}

// repairable adds to the defects of an index what can be done about them.
func repairable(defects []*fault.Error) []*fault.Error {
	for _, defect := range defects {
		defect.Advice = "`tsload split` repairs this"
	}
	return defects
}
