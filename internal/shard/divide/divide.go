// Package divide decides the share of each shard. Every shard works out the whole division by itself, from the
// indexes and in whole numbers, so all come to the same without talking to each other.
package divide

import (
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"sort"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/source"
	"tsload/internal/timerange"
)

// Options say how to divide, and for which shard.
type Options struct {
	Shard    shard.Shard
	Settings partition.Settings
	// Shape may be nil. Databases and times are those that it gives.
	Shape    *shape.Shape
	Grouping Grouping
	// Terms is whatever else the shards must agree on.
	Terms string
	Pool  *pipeline.Pool
}

// A Division is a dataset as one shard sees it. A nil Division is that of a run without shards.
type Division struct {
	share *shard.Share
	// cuts has the first unit of each shard but the first.
	cuts  []shard.Unit
	taken map[*dataset.File]takenFile
}

type takenFile struct {
	role  Role
	stamp source.Stamp
}

// A Role is what a shard has to do with a file.
type Role uint8

// The roles. Each file has one shard for which it is Inside or Led.
const (
	// Outside is for a file that has nothing in the share.
	Outside Role = iota
	// Inside is for one that has nothing in any other.
	Inside
	// Led and Joined are for a file that several shares have a part of. One shard leads, and does what is done once for a file.
	Led
	Joined
)

// Divide reads the index of each file. It comes after Recover and Convert, and before replicas are chosen and the
// shape is given. It fails if any file cannot be listed or read, since mending that one would move the shares.
func Divide(ctx context.Context, data *dataset.Dataset, o Options) (*Division, error) {
	if len(data.Problems) > 0 {
		return nil, fault.New(data.Problems[0].Code, "", "shards cannot divide a dataset that is not all there, so nothing was done").
			Advise("mend the problems above, and run every shard again")
	}
	files := o.Grouping.files(data)
	outlines, weights, err := outlineAll(ctx, files, o)
	if err != nil {
		return nil, err
	}
	d := &Division{share: &shard.Share{Shard: o.Shard, TotalUnits: len(weights)}, taken: map[*dataset.File]takenFile{}}
	d.cut(weights)
	for i, f := range files {
		role := d.roleOf(outlines[i], i)
		if role != Outside {
			d.taken[f] = takenFile{role, outlines[i].stamp}
		}
	}
	d.share.Fingerprint = shard.Fingerprint{Dataset: sumOfDataset(files, outlines), Division: d.sumOfDivision(data, files, o)}
	return d, nil
}

// Share returns nil for a nil Division.
func (d *Division) Share() *shard.Share {
	if d == nil {
		return nil
	}
	return d.share
}

// Role returns that of one of the dataset's files.
func (d *Division) Role(f *dataset.File) Role {
	if d == nil {
		return Inside
	}
	return d.taken[f].role
}

// Takes reports whether the shard reads more of a file than its index.
func (d *Division) Takes(f *dataset.File) bool { return d.Role(f) != Outside }

// Leads reports whether the shard does what is done once for a file.
func (d *Division) Leads(f *dataset.File) bool { return d.Role(f) == Inside || d.Role(f) == Led }

// CheckUnchanged comes at the end of a shard's work. It fails if a file that was taken is no longer the one in the fingerprint.
func (d *Division) CheckUnchanged() error {
	if d == nil {
		return nil
	}
	for f, taken := range d.taken {
		now, err := f.CurrentStamp()
		if err != nil || now != taken.stamp {
			return fault.New(fault.Changed, f.Path, "the file or its deletions changed after the dataset was divided").
				Advise("stop whatever writes to it, or work on a copy, and run every shard again")
		}
	}
	return nil
}

// cut lays the units end to end, and gives each to the shard whose even part of the bytes has its middle. So no share is
// further from even than the largest unit is large.
func (d *Division) cut(weights map[shard.Unit]int64) {
	s := d.share
	for _, bytes := range weights {
		s.TotalBytes += bytes
	}
	var before int64
	last := shard.Unit{Partition: timerange.All}
	for _, u := range slices.SortedFunc(maps.Keys(weights), shard.Unit.Compare) {
		index := int(partOf(int64(s.Count), 2*before+weights[u], 2*s.TotalBytes))
		for len(d.cuts) < index {
			d.cuts = append(d.cuts, u)
		}
		if index == s.Index {
			s.Units++
			s.Bytes += weights[u]
		}
		before += weights[u]
		last = u
	}
	for len(d.cuts) < s.Count-1 {
		d.cuts = append(d.cuts, shard.Unit{Partition: last.Partition, Database: last.Database + " "}) // just after it
	}
	s.From, s.Until = d.boundsOf(s.Index)
}

// partOf returns amount * part / whole, rounded down, for a part that is at most the whole.
func partOf(amount, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(amount), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}

func (d *Division) boundsOf(index int) (from, until *shard.Unit) {
	if index > 0 {
		from = &d.cuts[index-1]
	}
	if index < len(d.cuts) {
		until = &d.cuts[index]
	}
	return from, until
}

// shardOf returns the index of the shard that has a time of a database.
func (d *Division) shardOf(database string, time int64) int {
	return sort.Search(len(d.cuts), func(i int) bool {
		upToCut := shard.Share{Until: &d.cuts[i]}
		return upToCut.Times(database).Contains(time)
	})
}

// roleOf lets the shards of a file take turns at leading, by its position, lest the first lead every long file.
func (d *Division) roleOf(o outline, position int) Role {
	takers := d.takersOf(o)
	switch {
	case !slices.Contains(takers, d.share.Index):
		return Outside
	case len(takers) == 1:
		return Inside
	case takers[position%len(takers)] == d.share.Index:
		return Led
	default:
		return Joined
	}
}

// takersOf returns, in order, the shards that may have data of a file. One without data goes to the first.
func (d *Division) takersOf(o outline) (takers []int) {
	for _, r := range o.reaches {
		for time := r.times.Start; ; {
			index := d.shardOf(r.database, time)
			takers = append(takers, index)
			var share shard.Share
			share.From, share.Until = d.boundsOf(index)
			end := share.Times(r.database).End
			if end >= r.times.End {
				break
			}
			time = end + 1
		}
	}
	if len(takers) == 0 {
		return []int{0}
	}
	slices.Sort(takers)
	return slices.Compact(takers)
}

// Part returns the times by which the shard identifies a file, or nil if it goes by all of it.
func (d *Division) Part(f *dataset.File) *timerange.Range {
	if d.Leads(f) {
		return nil
	}
	return new(d.share.Span())
}

func sumOfDataset(files []*dataset.File, outlines []outline) checksum.Sum {
	var hash checksum.Hash
	for i, f := range files {
		hash.Add(fmt.Appendf(nil, "%s %q %v\n", outlines[i].key, f.Database, f.Rank))
	}
	return hash.Sum()
}

func (d *Division) sumOfDivision(data *dataset.Dataset, files []*dataset.File, o Options) checksum.Sum {
	var hash checksum.Hash
	s := o.Settings
	hash.Add(fmt.Appendf(nil, "%d %d %s %s %q %d\n", s.IntervalMS, s.OriginMS, s.Precision, shape.SpecOf(o.Shape).Key(), o.Terms, o.Shard.Count))
	for _, u := range d.cuts {
		hash.Add(fmt.Appendf(nil, "%d %q\n", u.Partition.Start, u.Database))
	}
	for _, f := range files {
		hash.Add(fmt.Appendf(nil, "%d\n", data.PreferenceOf(f)))
		if o.Grouping.keepsFilesApart {
			hash.Add(fmt.Appendf(nil, "%q\n", f.OutputName()))
		}
	}
	return hash.Sum()
}
