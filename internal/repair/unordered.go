package repair

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// Up to 0.12, Apache's Java library stored the times of a series in whatever order it was given them, and
// twice if need be. Of a tablet it took only the first and the last time for the statistics, so a page can
// have times outside its own, which can even end before they start.
//
// Such a chunk is replaced before anything goes by its statistics. It is told from a damaged one by two things:
//
//   - All else fits as that writer left it: the counts, the values in the order written, and the index.
//   - The disorder shows in a way that one flipped bit does not cause. That shifts the times of one block of
//     TS_2DIFF together, and so leaves them rising within each block, and the page headers in order.

// SortChunks gives each unordered chunk of a V3 file stand-ins that are in order. It leaves damage for
// whoever reads the chunk to report.
func SortChunks(ctx context.Context, f *tsfile.File) error {
	if f.Version != tsfile.V3 {
		return nil
	}
	suspect, err := seemsUnordered(ctx, f)
	if !suspect {
		return err
	}
	s := &sorter{ctx: ctx}
	for d, err := range f.StoredDevices() {
		if err == nil && !d.Aligned() {
			err = s.addDevice(d)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if unlessDamage(err) != nil {
			return err
		}
	}
	if s.byWriter {
		slices.SortFunc(s.standIns, func(a, b *tsfile.StandIn) int { return cmp.Compare(a.Stored, b.Stored) })
		f.SetStandIns(s.standIns)
	}
	return nil
}

// seemsUnordered looks at the headers of pages and of their blocks of times, and decodes nothing.
func seemsUnordered(ctx context.Context, f *tsfile.File) (bool, error) {
	streams := f.NewTimeStreams()
	for chunk, err := range f.NonAlignedChunks() {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return false, err
		}
		before := timerange.None
		for page, err := range streams.Of(chunk) {
			if unlessDamage(err) != nil {
				return false, err
			}
			if err != nil {
				break
			}
			if !follows(page.Stats.Times(), before) || !encoding.BlocksRise(page.Times) {
				return true, nil
			}
			before = page.Stats.Times()
		}
	}
	return false, nil
}

func follows(page, before timerange.Range) bool { return before.IsEmpty() || page.Start > before.End }

// A sorter finds the chunks of one file that need stand-ins.
type sorter struct {
	ctx      context.Context
	chunk    wholeChunk
	standIns []*tsfile.StandIn
	// byWriter says that some chunk shows that the disorder is the writer's.
	byWriter bool
}

func (s *sorter) addDevice(d *tsfile.Device) error {
	for i := range d.Series {
		if err := s.addSeries(d, &d.Series[i]); err != nil {
			return err
		}
	}
	return nil
}

// addSeries replaces the series' chunks from the first unordered one on, and reports only that one.
func (s *sorter) addSeries(d *tsfile.Device, series *tsfile.Series) error {
	replacing := false
	for k := range series.Chunks {
		span := d.Whole(series, &series.Chunks[k])
		err := s.chunk.read(span)
		if unlessDamage(err) != nil || s.ctx.Err() != nil {
			return err
		}
		if err != nil || s.chunk.disorder == nil && !replacing {
			continue
		}
		standIn := &tsfile.StandIn{Stored: span.Chunk.Offset, Make: func() ([]tsfile.EncodedChunk, error) { return sortAgain(span) }}
		if !replacing {
			standIn.Defect = s.chunk.disorder
		}
		sorted, err := s.chunk.sorted()
		if err != nil {
			return err
		}
		standIn.Describe(sorted)
		s.standIns = append(s.standIns, standIn)
		s.byWriter = s.byWriter || s.chunk.byWriter
		replacing = true
	}
	return nil
}

func sortAgain(span tsfile.Span) ([]tsfile.EncodedChunk, error) {
	var chunk wholeChunk
	if err := chunk.read(span); err != nil {
		return nil, err
	}
	return chunk.sorted()
}
