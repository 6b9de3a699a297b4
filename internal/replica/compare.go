package replica

import (
	"context"
	"errors"
	"slices"
	"sync"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/plainmerge"
	"tsload/internal/source"
	"tsload/internal/timerange"
)

// compareAll returns nil if all the replicas hold one view. What it returns after ctx has ended means nothing.
func (c *chooser) compareAll(ctx context.Context, replicas []*dataset.Replica) *difference {
	first := replicas[0]
	firstKey := sync.OnceValues(func() (checksum.Sum, error) { return c.keyOf(ctx, first) })
	for _, other := range replicas[1:] {
		if c.isIdentical(ctx, first, other, firstKey) {
			continue
		}
		found := c.compareViews(ctx, [2]*dataset.Replica{first, other})
		if found != nil {
			return found
		}
	}
	return nil
}

// isIdentical reports whether two replicas have the same bytes and deletions in the same order. It decodes nothing.
func (c *chooser) isIdentical(ctx context.Context, first, other *dataset.Replica, firstKey func() (checksum.Sum, error)) bool {
	if !slices.EqualFunc(first.Files, other.Files, func(a, b *dataset.File) bool { return a.Size == b.Size }) {
		return false
	}
	want, err := firstKey()
	if err != nil {
		return false
	}
	got, err := c.keyOf(ctx, other)
	return err == nil && got == want
}

// keyOf returns one checksum for the content of all a replica's files.
func (c *chooser) keyOf(ctx context.Context, r *dataset.Replica) (checksum.Sum, error) {
	contents := make([]source.Content, len(r.Files))
	failures := make([]error, len(r.Files))
	var hashing sync.WaitGroup
	workers := min(c.Pool.Workers(), len(r.Files))
	for first := range workers {
		hashing.Go(func() {
			for i := first; i < len(r.Files) && ctx.Err() == nil; i += workers {
				c.Pool.Do(func() { contents[i], failures[i] = source.ContentOf(ctx, r.Files[i].Input) })
			}
		})
	}
	hashing.Wait()
	if err := errors.Join(errors.Join(failures...), ctx.Err()); err != nil {
		return "", err
	}
	var all checksum.Hash
	for _, content := range contents {
		all.Add([]byte(content.Key()))
	}
	return all.Sum(), nil
}

// A comparison goes through the views of two replicas, point by point.
type comparison struct {
	replicas [2]*dataset.Replica
	files    []*plainmerge.File
	// sideOf says which of the replicas a file is of.
	sideOf map[*plainmerge.File]int
}

// A deviceJob is the comparison of one device, with the memory that its two cursors may take.
type deviceJob struct {
	*plainmerge.Device
	memory int64
}

func (j deviceJob) Cost() int64 { return j.memory }

var errDiffers = errors.New("the replicas differ")

// compareViews stops at the first difference.
func (c *chooser) compareViews(ctx context.Context, replicas [2]*dataset.Replica) (found *difference) {
	pair := &comparison{replicas: replicas, sideOf: map[*plainmerge.File]int{}}
	for side, replica := range replicas {
		for _, f := range replica.Files {
			file := &plainmerge.File{Input: f.Input, Rank: f.Rank}
			file.Input.Salvage = c.Salvage
			pair.files = append(pair.files, file)
			pair.sideOf[file] = side
		}
	}
	merge := plainmerge.New(ctx, pair.files, c.cache)
	memory := c.Pool.Memory() / 8 / int64(c.Pool.Workers())
	for window := range merge.Windows(ctx, timerange.All) {
		jobs := func(yield func(deviceJob, error) bool) {
			for _, device := range window.Devices {
				if !yield(deviceJob{device, memory}, nil) {
					return
				}
			}
		}
		compare := func(j deviceJob) (*difference, error) { return pair.compareDevice(ctx, j), nil }
		err := pipeline.Run(ctx, c.Pool, jobs, compare, func(d *difference) error {
			if d == nil {
				return nil
			}
			found = d
			return errDiffers
		})
		if found == nil && err != nil {
			found = &difference{replicas: replicas, unreadable: fault.Of(err)}
		}
		if found != nil {
			break
		}
	}
	// Without a file that cannot be read, the views say nothing either way.
	for _, f := range pair.files {
		if f.Failure() != nil {
			return &difference{replicas: replicas, unreadable: f.Failure()}
		}
	}
	return found
}

var readers = sync.Pool{New: func() any { return new(plainmerge.Reader) }}

func (c *comparison) compareDevice(ctx context.Context, device deviceJob) *difference {
	reader := readers.Get().(*plainmerge.Reader)
	defer readers.Put(reader)
	reader.Memory = device.memory / 2

	parts := device.Parts()
	var sides [2][]plainmerge.Part
	for _, part := range parts {
		side := c.sideOf[part.Owner]
		sides[side] = append(sides[side], part)
	}
	// The rows, whose name is "", come last, as a difference in a value says more.
	for _, measurement := range slices.Backward(plainmerge.Measurements(parts)) {
		// A query shows a table's row that has only nulls, and no such row of a tree device.
		if measurement == "" && !device.Table {
			continue
		}
		found := c.compareSeries(reader.Open(ctx, sides[0], measurement, device.Times), reader.Open(ctx, sides[1], measurement, device.Times))
		if found != nil {
			return found
		}
	}
	return nil
}

func (c *comparison) compareSeries(first, second *plainmerge.Cursor) *difference {
	for {
		a, hasA := first.NextWinner()
		b, hasB := second.NextWinner()
		switch {
		case !hasA && !hasB:
			return nil
		case !hasB || hasA && a.Time < b.Time:
			return differenceAt(c.replicas, a, plainmerge.Point{})
		case !hasA || b.Time < a.Time:
			return differenceAt(c.replicas, plainmerge.Point{}, b)
		case a.Type != b.Type || !a.Equal(b.Value):
			return differenceAt(c.replicas, a, b)
		}
	}
}
