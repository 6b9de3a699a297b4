package view

import (
	"context"

	"tsload/internal/cut"
	"tsload/internal/sink"
	"tsload/internal/walk"
)

// A job is what one worker does at a time. It has one of these.
type job struct {
	// batch overlaps nothing.
	batch   *walk.Batch
	overlap *overlap
	// stated are chunks of which only the statistics are wanted.
	stated []sink.Chunk
}

// A result is chunks, with the figures that a cut does not have.
type result struct {
	*cut.Result
	figures Figures
}

// Cost estimates the memory that the job takes.
func (j *job) Cost() int64 {
	switch {
	case j.batch != nil:
		return j.batch.Cost()
	case j.overlap != nil:
		return j.overlap.cost()
	default:
		return j.weight()
	}
}

// weight estimates the bytes that come out.
func (j *job) weight() int64 {
	switch {
	case j.batch != nil:
		return j.batch.Weight
	case j.overlap != nil:
		return j.overlap.size.bytes
	default:
		return 128 * int64(len(j.stated))
	}
}

// continues reports whether the job has further columns for a time chunk of the one before.
func (j *job) continues() bool {
	return j.batch != nil && len(j.batch.Pieces) > 0 && j.batch.Pieces[0].Continues
}

func (j *job) isOversized() bool { return j.overlap != nil && j.overlap.oversized }

func (r *Reader) work(j *job) ([]*result, error) {
	switch {
	case j.batch != nil:
		done, err := r.view.Cut(j.batch)
		if err != nil {
			return nil, r.blame(err)
		}
		return []*result{{Result: done}}, nil
	case j.overlap != nil:
		return r.mergeWhole(j.overlap)
	default:
		done := cut.NewResult(0)
		done.Chunks = append(done.Chunks, j.stated...)
		return []*result{{Result: done}}, nil
	}
}

func (r *Reader) mergeWhole(o *overlap) (slices []*result, err error) {
	m := r.newMerger(o)
	defer m.release()
	for !o.times.IsEmpty() {
		// The overlap is small, so an interrupt can wait for its end.
		done, err := m.nextSlice(context.Background())
		if err != nil {
			return nil, r.blame(err)
		}
		slices = append(slices, done)
	}
	return slices, nil
}
