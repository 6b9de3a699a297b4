package split

import (
	"cmp"
	"fmt"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// A listing is a source or a failure in a manifest.
type listing struct {
	source  *manifest.Source
	failure *manifest.Failure
	// job is nil if this run does not have it.
	job *job
}

// manifestOf lists each job with the entry that entryOf gives it, or with none as a failure, among what
// an earlier run listed.
func (r *run) manifestOf(entryOf func(*job) *manifest.Source) *manifest.Manifest {
	m := &manifest.Manifest{Settings: r.Settings, Reshaping: r.report.Reshaping, Inputs: r.inputs, Shard: r.describeShard()}
	listings := r.listings()
	for i, l := range listings {
		order := i + 1
		if l.job != nil {
			order = cmp.Or(l.job.order, order)
			l.source = entryOf(l.job)
		}
		if l.job != nil && l.source == nil {
			l.failure = l.job.failure()
		}
		if l.source != nil {
			m.Sources = append(m.Sources, r.placed(l, order))
		} else {
			failure := *l.failure
			failure.Order = order
			m.Failed = append(m.Failed, &failure)
		}
	}
	m.Failed = append(m.Failed, r.heldBack(len(listings))...)
	return m
}

// placed returns a listing's source with its place in this manifest. Another may have it too, so it is never changed.
func (r *run) placed(l listing, order int) *manifest.Source {
	rank := l.source.Rank
	// A renamed file takes the rank of its new name.
	if l.job != nil && l.source.IoTDB == nil {
		rank = l.job.file.Rank
	}
	dataFolder := cmp.Or(r.movedFolders[l.source.DataFolder], l.source.DataFolder)
	if r.division != nil {
		dataFolder = l.job.dataFolder()
	}
	if order == l.source.Order && rank == l.source.Rank && dataFolder == l.source.DataFolder {
		return l.source
	}
	entry := *l.source
	entry.Order, entry.Rank, entry.DataFolder = order, rank, dataFolder
	if l.job != nil && l.job.entry == l.source {
		l.job.entry = &entry
	}
	return &entry
}

// heldBack lists the files that a merge lacks because replicas differ, after that many other listings.
func (r *run) heldBack(listed int) (failures []*manifest.Failure) {
	for _, f := range r.data.Files {
		if f.Standing == dataset.HeldBack {
			failures = append(failures, &manifest.Failure{
				Path: source.ValidName(f.Real), Order: listed + len(failures) + 1, Code: fault.Replicas,
				Message: fmt.Sprintf("replicas differ in partition %d of %s", f.Origin.Partition, f.Database),
			})
		}
	}
	return failures
}

func (j *job) failure() *manifest.Failure {
	f := &manifest.Failure{Path: source.ValidName(j.input.Real), Code: fault.Unfinished, Message: "the split ended before its turn"}
	if j.status == Failed {
		f.Code, f.Message = j.Problems[0].Code, source.ValidName(j.Problems[0].Message)
	}
	return f
}

// listings joins this run's order with the earlier one. What this run does not have keeps its place. The
// places of what both have are filled anew, in this run's order, and a new source comes just before the
// next one that is not new. So a source that is mended, alone or with the others, stays where it was.
func (r *run) listings() (joined []listing) {
	earlier := r.earlierListings()
	listedBefore := map[*job]bool{}
	for _, l := range earlier {
		listedBefore[l.job] = true
	}
	rest := r.inOrder
	for _, l := range earlier {
		if l.job == nil {
			joined = append(joined, l)
			continue
		}
		for filled := false; !filled; rest = rest[1:] {
			joined = append(joined, listing{job: rest[0]})
			filled = listedBefore[rest[0]]
		}
	}
	for _, j := range rest {
		joined = append(joined, listing{job: j})
	}
	return joined
}

// earlierListings returns what still counts of the earlier manifest, in its order. No job is in two.
func (r *run) earlierListings() (listings []listing) {
	if r.Merge || r.division != nil || len(r.current().Sources)+len(r.current().Failed) == 0 {
		return nil
	}
	byEntry, byPath := map[*manifest.Source]*job{}, map[string]*job{}
	for _, j := range r.jobs {
		byEntry[j.replaces] = j
		byPath[source.ValidName(j.input.Real)] = j
	}
	for _, e := range r.current().Sources {
		listings = append(listings, listing{source: e, job: byEntry[e]})
	}
	for _, f := range r.current().Failed {
		j, named := byPath[f.Path]
		_, err := storage.Stat(f.Path)
		triedAgain := j != nil && j.replaces == nil
		// The user gives up on a source by removing or excluding it, or with --no-wal or --force.
		stillWanted := !named && err == nil && !r.Force && !slices.Contains(r.inputs.Excluded, f.Path) && !r.isDropped(f.Path)
		if triedAgain || stillWanted {
			listings = append(listings, listing{failure: f, job: j})
		}
		if named {
			byPath[f.Path] = nil
		}
	}
	slices.SortStableFunc(listings, func(a, b listing) int { return cmp.Compare(a.order(), b.order()) })
	return listings
}

// isDropped reports whether a path from the manifest is an unflushed file from which this run takes nothing.
func (r *run) isDropped(path string) bool {
	return slices.ContainsFunc(r.data.Dropped, func(f *dataset.File) bool { return source.ValidName(f.Real) == path })
}

func (l listing) order() int {
	if l.source != nil {
		return l.source.Order
	}
	return l.failure.Order
}
