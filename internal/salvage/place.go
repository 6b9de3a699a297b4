package salvage

import (
	"context"
	"fmt"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// placeAll finds the header of each listed chunk in a data area that is damaged.
//
// It reads the records in order, as tsfile.Open does. But a record that cannot be read, or that runs
// over the offset of the next listed chunk, does not end the reading: that starts again at the next
// listed chunk. So a damaged header costs its own chunk, and any other damaged record costs nothing.
func (s *indexSalvage) placeAll(ctx context.Context) error {
	all := s.chunksInFileOrder()
	if len(all) > 0 && (all[0].Offset < int64(tsfile.HeadSize) || all[len(all)-1].Offset >= s.file.DataEnd()) {
		return s.file.Damaged(s.file.DataEnd(), "the index lists a chunk outside the data area")
	}
	rest, err := s.placeFrom(ctx, int64(tsfile.HeadSize), "", all)
	for err == nil && len(rest) > 0 {
		rest, err = s.placeFrom(ctx, rest[0].Offset, rest[0].device.ID, rest)
	}
	if err != nil {
		return err
	}
	for _, d := range s.devices {
		s.pairChunks(d)
	}
	return nil
}

// placeFrom reads from an offset in a device's chunk group up to the first damage, and returns the
// chunks that it has not come to.
func (s *indexSalvage) placeFrom(ctx context.Context, at int64, device tsfile.DeviceID, rest []listedChunk) ([]listedChunk, error) {
	for r, err := range s.file.RecordsFrom(at, device) {
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil && !isDamage(ctx, err):
			return nil, err
		case len(rest) == 0:
			return nil, nil
		case at < rest[0].Offset && (err != nil || r.End() > rest[0].Offset):
			return rest, nil
		case at < rest[0].Offset:
			// A group header, or a chunk that is not data.
		case err != nil:
			s.loseInDoubt(rest[0].Chunk, fault.Of(err).Message)
			return rest[1:], nil
		case r.Kind != tsfile.ChunkRecord || r.End() > s.nextOffset(rest[1:]):
			s.loseInDoubt(rest[0].Chunk, "there is no chunk header here that fits the room before the next chunk")
			return rest[1:], nil
		default:
			s.place(&rest[0], r)
			rest = rest[1:]
		}
		at = r.End()
	}
	return rest, nil
}

// nextOffset returns where the first of some chunks is, or with none where the data ends.
func (s *indexSalvage) nextOffset(chunks []listedChunk) int64 {
	if len(chunks) == 0 {
		return s.file.DataEnd()
	}
	return chunks[0].Offset
}

// loseInDoubt loses a chunk for a disagreement in which the index could be the one that is wrong.
func (s *indexSalvage) loseInDoubt(c *tsfile.Chunk, cause string) {
	s.lose(c, cause)
	s.indexInDoubt = true
}

// place gives a chunk the header that is at its offset, unless that contradicts the index.
func (s *indexSalvage) place(c *listedChunk, r *tsfile.Record) {
	device := s.file.NewDevice(r.Device)
	series := &tsfile.Series{Name: string(r.Measurement), Type: r.Type}
	sameName := device.ID == c.device.ID && series.Name == c.series.Name
	// Early C++ writers marked every chunk as non-aligned.
	roleFits := r.Role == c.series.Role || r.Role == tsfile.NonAligned
	switch {
	case !sameName && !s.file.InBloomFilter(c.device, c.series):
		s.loseInDoubt(c.Chunk, "the headers give it to "+device.NameOf(series))
	case !sameName && s.mayBeMisnamedInIndex(device, series):
		s.lose(c.Chunk, "the headers give it to "+device.NameOf(series))
	case r.Type != c.series.Type || !roleFits:
		s.lose(c.Chunk, fmt.Sprintf("its header is that of a %v chunk of %v, but the index lists a %v chunk of %v", r.Role, r.Type, c.series.Role, c.series.Type))
	default:
		c.Place = r.Place
		c.Role = c.series.Role
	}
}

// mayBeMisnamedInIndex reports whether the file could have a series that the index has under another
// name. The bloom filter, which is a third record of the names, would then have it, and the index would not.
func (s *indexSalvage) mayBeMisnamedInIndex(d *tsfile.Device, series *tsfile.Series) bool {
	i, found := slices.BinarySearchFunc(s.devices, d.ID, func(listed *tsfile.Device, id tsfile.DeviceID) int { return listed.ID.Compare(id) })
	inIndex := found && s.devices[i].Named(series.Name) != nil
	return !inIndex && s.file.InBloomFilter(d, series)
}

// pairChunks sets the ordinals. A value column with a chunk for each time chunk pairs with them in
// order. In one with fewer, a chunk is kept only if its times fit just one time chunk.
func (s *indexSalvage) pairChunks(d *tsfile.Device) {
	times := d.Series[0].Chunks
	for i := range d.Series {
		series := &d.Series[i]
		inOrder := series.Role != tsfile.ValueColumn || len(series.Chunks) == len(times)
		previous := -1
		for k := range series.Chunks {
			chunk := &series.Chunks[k]
			ordinal := k
			if !inOrder {
				ordinal = onlyTimeChunkFor(chunk, times)
			}
			if ordinal <= previous {
				s.loseInDoubt(chunk, "there is no telling which time chunk it belongs to")
				chunk.Ordinal = previous // which keeps them sorted for ChunkFor
				continue
			}
			chunk.Ordinal = ordinal
			previous = ordinal
		}
	}
}

// onlyTimeChunkFor returns the ordinal of the one time chunk that a value chunk can belong to, or -1.
func onlyTimeChunkFor(value *tsfile.Chunk, times []tsfile.Chunk) int {
	found := -1
	for ordinal, time := range times {
		if time.Offset > value.Offset || !value.Stats.Within(time.Stats) {
			continue
		}
		if found >= 0 {
			return -1
		}
		found = ordinal
	}
	return found
}
