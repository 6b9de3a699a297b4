package split

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A job is the split of one input.
type job struct {
	*session
	number int
	input  source.Input
	// name is the manifest's name for it, and replaces is the entry that it succeeds, if any.
	name     string
	replaces *manifest.Source
	// content is known beforehand only if it had to be compared with the manifest.
	content manifest.Content

	source   *source.Source
	reported int64 // bytes of progress
	damaged  bool  // it is sealed, but must be salvaged all the same

	status   Status
	entry    *manifest.Source
	temps    []string // of entry.Outputs
	work     Work
	problems []*fault.Error
	// Warnings come from two goroutines, and are kept apart so that their order is fixed.
	indexWarnings, pageWarnings fault.Tally
}

func (j *job) fail(err error) {
	j.status, j.entry = Failed, nil
	j.problems = append(j.problems, fault.Of(err))
}

func (j *job) progress(n int64) {
	j.reported += n
	j.onProgress(n)
}

// run stages the outputs, with buffers of that share of the memory.
func (j *job) run(ctx context.Context, share float64) (err error) {
	if j.source, err = source.Open(j.input); err != nil {
		return err
	}
	defer func() {
		j.source.Close()
		j.source = nil
	}()
	s := &stage{
		job:     j,
		recipe:  &recipe{source: j.source, settings: j.settings, scheme: j.scheme, maxPartitions: j.maxPartitions, window: partition.All},
		prefix:  j.folder.tempName(fmt.Sprintf("%d-", j.number)),
		outputs: map[partition.Slot]*output{},
		budget:  int64(share * float64(j.pool.Memory()/6)),
	}
	err = j.source.CheckUnchanged(j.stageOutputs(ctx, s))
	s.close(err == nil)
	return err
}

func (j *job) stageOutputs(ctx context.Context, s *stage) error {
	j.entry = &manifest.Source{Name: j.name, Path: manifest.ValidName(j.input.Real), IoTDB: j.input.Origin(), Outputs: []manifest.Output{}}
	if err := j.parse(ctx); err != nil {
		return err
	}
	slog.Debug("opened", "source", j.input.Path)
	ctx, cancel := context.WithCancel(ctx)
	var hashing sync.WaitGroup
	var hashErr error
	defer hashing.Wait()
	defer cancel()
	hashing.Go(func() { j.pool.Do(func() { j.entry.Content, hashErr = j.source.Content(ctx) }) })

	var points int64
	err := pipeline.Run(ctx, j.pool, s.recipe.batches(j.devices()), s.recipe.cut, func(b *cutBatch) error {
		defer cutBatches.Put(b)
		for i := range b.chunks {
			if err := s.add(&b.chunks[i]); err != nil {
				return err
			}
		}
		points += b.points
		j.work.Add(b.work)
		j.pageWarnings.Add(b.warnings...)
		j.progress(b.size)
		return nil
	})
	if err == nil {
		err = j.source.Strays(j.indexWarnings.Add)
	}
	if err != nil {
		return err
	}
	slog.Debug("cut", "source", j.input.Path)
	outputs, err := s.seal(ctx)
	if hashing.Wait(); err != nil || hashErr != nil {
		return cmp.Or(err, hashErr)
	}
	for _, o := range outputs {
		id := j.scheme.ID(o.slot.First)
		j.entry.Add(o.extent)
		j.entry.Outputs = append(j.entry.Outputs, manifest.Output{
			Path: manifest.OutputPath(j.name, id), Partition: id, Size: o.size, Checksum: o.hash.Sum(), Extent: o.extent,
		})
		j.temps = append(j.temps, o.temp)
	}
	j.entry.PointsDeleted = points - j.entry.Points
	if j.entry.PointsDeleted < 0 || j.entry.PointsDeleted > 0 && j.source.DeletionRecords() == 0 {
		return fmt.Errorf("internal error: %s has %d points, but its outputs %d", j.input.Path, points, j.entry.Points)
	}
	if doubt := j.settings.Precision.Doubt(j.input.Path, j.entry.MaxTime); doubt != nil {
		j.indexWarnings.Add(doubt)
	}
	slog.Info("staged", "source", j.input.Path, "outputs", len(outputs), "points", j.entry.Points)
	return nil
}

func (j *job) devices() iter.Seq2[*tsfile.Device, error] {
	return func(yield func(*tsfile.Device, error) bool) {
		repaired := func(flaws []*fault.Error) {
			for _, flaw := range flaws {
				j.indexWarnings.Add(flaw.Advise("it is repaired in the outputs"))
			}
		}
		repaired(j.source.Flaws)
		for d, err := range j.source.Devices() {
			if err == nil {
				repaired(d.Flaws)
				if warning := j.source.ObjectWarning(d); warning != nil {
					j.indexWarnings.Add(warning)
				}
			}
			if !yield(d, err) {
				return
			}
		}
	}
}
