package salvage

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/repair"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// An indexSalvage proves each chunk that a sealed file's index lists.
type indexSalvage struct {
	file    *walk.File
	walker  walk.Walker
	devices []*tsfile.Device
	// lost and misstated give the cause for each such chunk.
	lost, misstated map[*tsfile.Chunk]string
	// outlineDamaged says that the headers in the data area do not all agree with the index.
	outlineDamaged bool
	// indexInDoubt says that for some lost chunk it could be the index that is damaged.
	indexInDoubt bool
}

// A listedChunk is a chunk with its place in the index.
type listedChunk struct {
	*tsfile.Chunk
	device *tsfile.Device
	series *tsfile.Series
}

// salvageByIndex fails if the index cannot be read.
func salvageByIndex(ctx context.Context, path string, r io.ReaderAt, size int64) (*indexSalvage, error) {
	s := &indexSalvage{lost: map[*tsfile.Chunk]string{}, misstated: map[*tsfile.Chunk]string{}}
	err := s.openSoundOutline(ctx, path, r, size)
	if err != nil && isDamage(ctx, err) {
		s.outlineDamaged = true
		err = s.openDamagedOutline(ctx, path, r, size)
	}
	if err != nil {
		return nil, err
	}
	if err := s.proveAll(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *indexSalvage) openSoundOutline(ctx context.Context, path string, r io.ReaderAt, size int64) error {
	f, err := tsfile.Open(ctx, path, r, size)
	if err != nil {
		return err
	}
	if err := repair.SortChunks(ctx, f); err != nil {
		return err
	}
	return s.takeDevices(f, f.Devices())
}

func (s *indexSalvage) openDamagedOutline(ctx context.Context, path string, r io.ReaderAt, size int64) error {
	f, err := tsfile.OpenIndex(path, r, size)
	if err != nil {
		return err
	}
	if err := s.takeDevices(f, f.Devices()); err != nil {
		return err
	}
	return s.placeAll(ctx)
}

func (s *indexSalvage) takeDevices(f *tsfile.File, devices iter.Seq2[*tsfile.Device, error]) error {
	s.file = &walk.File{File: f, DoubtTimes: true}
	s.devices = nil
	for d, err := range devices {
		if err != nil {
			return err
		}
		s.devices = append(s.devices, d)
	}
	return nil
}

// chunksInFileOrder includes the lost ones.
func (s *indexSalvage) chunksInFileOrder() (chunks []listedChunk) {
	for _, d := range s.devices {
		for i := range d.Series {
			series := &d.Series[i]
			for k := range series.Chunks {
				chunks = append(chunks, listedChunk{&series.Chunks[k], d, series})
			}
		}
	}
	slices.SortStableFunc(chunks, func(a, b listedChunk) int { return cmp.Compare(a.Offset, b.Offset) })
	return chunks
}

func (s *indexSalvage) isLost(c *tsfile.Chunk) bool {
	_, lost := s.lost[c]
	return lost
}

// lose keeps the first cause that it is given for a chunk.
func (s *indexSalvage) lose(c *tsfile.Chunk, cause string) {
	if !s.isLost(c) {
		s.lost[c] = cause
	}
}

func (s *indexSalvage) proveAll(ctx context.Context) (err error) {
	batcher := walk.Batcher{Yield: func(b *walk.Batch) bool {
		err = s.proveBatch(ctx, b)
		return err == nil
	}}
	for _, d := range s.devices {
		device := &walk.Device{Device: d, File: s.file}
		for segment := range device.Segments() {
			if s.isLost(segment[0].Chunk) {
				continue
			}
			remaining := slices.DeleteFunc(slices.Clone(segment), func(span tsfile.Span) bool { return s.isLost(span.Chunk) })
			if !batcher.Add(device, remaining, timerange.All) {
				return err
			}
		}
	}
	batcher.Flush()
	return err
}

func (s *indexSalvage) proveBatch(ctx context.Context, b *walk.Batch) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := s.walker.Load(b.Pieces...); err != nil {
		return err
	}
	for i := range b.Pieces {
		for c, err := range s.walker.Columns(&b.Pieces[i]) {
			if err == nil {
				err = s.proveColumn(c)
			} else if fault.Of(err).Code == fault.Statistics {
				s.indexInDoubt = true // it and the page headers disagree on counts or times
			}
			if err == nil {
				continue
			}
			// Such a chunk is likely to be sound, and another reader can still get its points.
			onlyUnreadable := fault.Of(err).Code == fault.Unsupported && c.Encoding == encoding.Freq
			if onlyUnreadable || !isDamage(ctx, err) {
				return err
			}
			s.lose(c.Chunk, fault.Of(err).Message)
			if c.Series.Role == tsfile.TimeColumn {
				break
			}
		}
	}
	return nil
}

// proveColumn fails if the column does not decode. It only notes statistics that do not fit its values.
func (s *indexSalvage) proveColumn(c *walk.Column) error {
	stated := tsfile.SummarizePages(c.Type, c.Pages)
	indexMisstated := c.CheckIndexed(&stated)
	if indexMisstated != nil {
		// The rest of the walk goes by the page headers, and the index must agree with them.
		c.Chunk.Stats, _ = stated.Store(nil)
	}
	repaired, err := s.walker.Repair(c, nil)
	if err != nil {
		return err
	}
	pageMisstated, err := decodePages(&s.walker, c)
	if err != nil {
		return err
	}
	misstated := cmp.Or(repaired.Misstated, pageMisstated, indexMisstated)
	if misstated != nil {
		s.misstated[c.Chunk] = misstated.Message
	}
	return nil
}

// result returns the file without its lost chunks.
func (s *indexSalvage) result() (*walk.File, *Report, error) {
	// Only a salvage sorts the chunks of any V3 file, so whoever reads this one again must know of it.
	if !s.outlineDamaged && !s.file.HasStandIns() && len(s.lost)+len(s.misstated) == 0 {
		return s.file, nil, nil
	}
	report := s.account()
	if report.Chunks == 0 && report.Lost.Chunks > 0 {
		first := report.Lost.First[0]
		return nil, nil, nothingToRecover(fault.Damaged, s.file.Path, first.Cause).At(first.Offset).In(first.Series)
	}
	for _, d := range s.devices {
		s.dropLost(d)
	}
	kept := slices.DeleteFunc(s.devices, func(d *tsfile.Device) bool { return len(d.Series) == 0 })
	s.file.SetIndex(kept, s.file.DataEnd())
	return s.file, report, nil
}

// account settles what becomes of each chunk, and reports it.
func (s *indexSalvage) account() *Report {
	report := &Report{ByIndex: true, LostFrom: s.file.DataEnd()}
	s.file.TakenAsDecoded = map[int64]bool{}
	chunks := s.chunksInFileOrder()
	for i := range chunks {
		c := &chunks[i]
		if c.series.Role == tsfile.ValueColumn && !s.isLost(c.Chunk) && s.isLost(c.timeChunk()) {
			s.lose(c.Chunk, "its time chunk is lost")
		}
		switch {
		case s.isLost(c.Chunk):
			report.Lost.add(c, s.lost[c.Chunk])
			report.LostFrom = min(report.LostFrom, c.Offset)
			report.LostBytes += s.sizeOfFirst(chunks[i:])
			continue
		case s.misstated[c.Chunk] != "":
			report.TakenAsDecoded.add(c, s.misstated[c.Chunk])
			s.file.TakenAsDecoded[c.Offset] = true
		}
		report.Chunks++
	}
	return report
}

func (c *listedChunk) timeChunk() *tsfile.Chunk { return &c.device.Series[0].Chunks[c.Ordinal] }

// sizeOfFirst returns the bytes of the first of some chunks. Without a header it reaches to the next.
func (s *indexSalvage) sizeOfFirst(chunks []listedChunk) int64 {
	if chunks[0].IsPlaced() {
		return chunks[0].End() - chunks[0].Offset
	}
	return s.nextOffset(chunks[1:]) - chunks[0].Offset
}

// dropLost takes the lost chunks out of a device, and the series that have no others.
func (s *indexSalvage) dropLost(d *tsfile.Device) {
	// newOrdinals has the new position of each chunk of the time column, by its old one.
	newOrdinals := map[int]int{}
	for i := range d.Series {
		series := &d.Series[i]
		var kept []tsfile.Chunk
		for k, chunk := range series.Chunks {
			if s.isLost(&series.Chunks[k]) {
				continue
			}
			switch series.Role {
			case tsfile.ValueColumn:
				chunk.Ordinal = newOrdinals[chunk.Ordinal]
			case tsfile.TimeColumn:
				newOrdinals[k] = len(kept)
				chunk.Ordinal = len(kept)
			default:
				chunk.Ordinal = len(kept)
			}
			kept = append(kept, chunk)
		}
		series.Chunks = kept
		series.Restate()
	}
	d.Series = slices.DeleteFunc(d.Series, func(series tsfile.Series) bool { return len(series.Chunks) == 0 })
}
