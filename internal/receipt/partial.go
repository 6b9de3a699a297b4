package receipt

import (
	"context"
	"slices"

	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// HasPartialRows reports whether a view has a row of an aligned device that is null where the destination was
// sent a value. Such a row must not be sent as it is: if three files have a row and the newest has a null, IoTDB
// can return the value of the oldest.
func (b *Book) HasPartialRows(ctx context.Context, points View) (bool, error) {
	book, err := b.open()
	if err != nil {
		return false, err
	}
	defer book.close()
	b.known = book
	s := &partialSearch{book: book}
	err = points.Read(ctx, nil, func(space view.Space) sink.Sink {
		return sinkFunc(func(chunk *sink.Chunk) error { return s.add(DeviceOf(space.Table, chunk.Device), chunk) })
	})
	if err == nil {
		err = s.finishDevice()
	}
	return s.found, err
}

type partialSearch struct {
	book    *contents
	decoder decoder
	found   bool

	device Device
	// times has those of the device in hand by measurement, and of its Rows, in the partitions where it has receipts.
	times map[string][]int64
	// overlaps has the partitions in which the last time chunk may meet a receipt.
	overlaps map[timerange.Range]bool
}

func (s *partialSearch) add(d Device, chunk *sink.Chunk) error {
	if d != s.device {
		if err := s.finishDevice(); err != nil {
			return err
		}
		s.device, s.times, s.overlaps = d, map[string][]int64{}, map[timerange.Range]bool{}
	}
	if chunk.Role == tsfile.TimeColumn {
		meets := func(r *record) bool { return r.times.Overlaps(chunk.Stats.Times()) }
		s.overlaps[chunk.Partition] = slices.ContainsFunc(s.book.records[d], meets)
	}
	if s.found || !s.overlaps[chunk.Partition] {
		return nil
	}
	return s.decoder.decode(chunk, true, func(times []int64, _ []uint64) error {
		s.times[chunk.Measurement] = append(s.times[chunk.Measurement], times...)
		return nil
	})
}

func (s *partialSearch) finishDevice() error {
	rows := s.times[Rows]
	if len(rows) == 0 || s.found {
		return nil
	}
	receipts, err := s.book.receiptsOf(s.device, rangeOf(rows))
	if err != nil {
		return err
	}
	for _, f := range receipts {
		nulls := len(rows) - len(s.times[f.measurement])
		first, _ := slices.BinarySearch(rows, f.times.Start)
		if nulls == 0 || first == len(rows) || rows[first] > f.times.End {
			continue
		}
		times, err := s.book.timesOf(f)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(times, func(time int64) bool { return has(rows, time) && !has(s.times[f.measurement], time) }) {
			s.found = true
			return nil
		}
	}
	return nil
}

func has(times []int64, time int64) bool {
	_, found := slices.BinarySearch(times, time)
	return found
}
