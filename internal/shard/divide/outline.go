package divide

import (
	"cmp"
	"context"
	"sync"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/shard"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// An outline is what is kept of a file's index.
type outline struct {
	key     checksum.Sum
	stamp   source.Stamp
	reaches []reach
}

// A reach is some times of a database. A file has one for each of its databases, from its first time to its last.
type reach struct {
	database string
	times    timerange.Range
}

// maxSpread is the most partitions over which a chunk's bytes are spread. One that spans more is likely to have a stray
// timestamp, and counts at its two ends.
const maxSpread = 1000

// outlineAll also returns about how many bytes each unit has. The error is the first file's that has one.
func outlineAll(ctx context.Context, files []*dataset.File, o Options) ([]outline, map[shard.Unit]int64, error) {
	scheme, err := o.Settings.Scheme()
	if err != nil {
		return nil, nil, err
	}
	outlines := make([]outline, len(files))
	weights := map[shard.Unit]int64{}
	var lock sync.Mutex
	failures := map[int]error{}
	indexSize := func(i int) int64 { return files[i].Size / 16 } // a guess, which bounds how many are in memory
	err = o.Pool.EachFile(ctx, len(files), indexSize, func(i int, _ float64) {
		r := &indexReader{Options: o, scheme: scheme, positions: map[string]int{}, points: map[reach]int64{}}
		err := r.read(ctx, files[i])
		lock.Lock()
		defer lock.Unlock()
		if err != nil {
			failures[i] = err
			return
		}
		outlines[i] = r.outline
		r.addWeights(weights)
	})
	if err != nil {
		return nil, nil, err
	}
	for i := range files {
		if failures[i] != nil {
			return nil, nil, cmp.Or(context.Cause(ctx), error(undividable(failures[i], len(failures))))
		}
	}
	return outlines, weights, nil
}

func undividable(cause error, failures int) *fault.Error {
	e := *fault.Of(cause)
	e.Message += "; shards cannot divide the dataset without this file"
	if failures > 1 {
		e.Message += ", which is not the only one that cannot be read"
	}
	if e.Code.Class() == fault.Data && e.Advice != "" {
		e.Advice += "; or give every shard --exclude with its name"
	}
	return &e
}

// An indexReader outlines one file.
type indexReader struct {
	Options
	scheme partition.Scheme

	outline
	// positions has where each database is among the reaches.
	positions map[string]int
	// points are by the run of whole partitions that their chunks touch.
	points map[reach]int64
	// An index has no sizes of chunks, so the file's size is spread evenly over its stored points.
	size, storedPoints int64
}

func (r *indexReader) read(ctx context.Context, f *dataset.File) (err error) {
	r.stamp, err = f.CurrentStamp()
	if err != nil {
		return err
	}
	in := f.Input
	in.IndexOnly = true
	if r.Shape != nil {
		in.Reshaping = source.Reshaping{Shape: r.Shape, Database: f.Database}
	}
	src, err := source.Read(ctx, in)
	if err != nil {
		return err
	}
	defer src.Close()
	r.size = f.Size
	r.key, err = src.IndexKey(ctx)
	if err != nil {
		return err
	}
	for d, err := range src.Devices() {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		r.addDevice(r.Grouping.databaseOf(f, d), d)
	}
	if r.Shape != nil && r.Shape.Selects() {
		err = r.countStoredPoints(src.Stored())
	}
	return src.CheckUnchanged(err)
}

func (r *indexReader) addDevice(database string, d *walk.Device) {
	times := timerange.None
	for i := range d.Series {
		for _, chunk := range d.Series[i].Chunks {
			if chunk.Stats.Count == 0 {
				continue
			}
			partitions := r.scheme.Of(chunk.Stats.Start).Union(r.scheme.Of(chunk.Stats.End))
			r.points[reach{database, partitions}] += chunk.Stats.Count
			r.storedPoints += chunk.Stats.Count
			times = times.Union(partitions)
		}
	}
	if times.IsEmpty() {
		return
	}
	i, isKnown := r.positions[database]
	if !isKnown {
		r.positions[database] = len(r.reaches)
		r.reaches = append(r.reaches, reach{database, times})
		return
	}
	r.reaches[i].times = r.reaches[i].times.Union(times)
}

// countStoredPoints takes in those that are not selected.
func (r *indexReader) countStoredPoints(stored *walk.File) error {
	var all tsfile.Extent
	for d, err := range stored.Devices() {
		if err != nil {
			return err
		}
		all.Add(d.Extent())
	}
	r.storedPoints = max(r.storedPoints, all.Points+all.Rows)
	return nil
}

// addWeights gives every unit that it meets at least one byte.
func (r *indexReader) addWeights(weights map[shard.Unit]int64) {
	for run, points := range r.points {
		add := func(time, bytes int64) {
			weights[shard.Unit{Partition: r.scheme.Of(time), Database: run.database}] += max(bytes, 1)
		}
		bytes := partOf(r.size, points, r.storedPoints)
		partitions := r.scheme.Spanned(run.times, maxSpread+1)
		if partitions > maxSpread {
			add(run.times.Start, bytes/2)
			add(run.times.End, bytes/2)
			continue
		}
		time := run.times.Start
		for range partitions {
			add(time, bytes/partitions)
			time = r.scheme.Of(time).End + 1
		}
	}
}
