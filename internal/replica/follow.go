package replica

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// A Follower chooses again and again, in folders that are being written to. Running replicas are seldom
// alike, so it takes a preferred one without comparing. It compares others once they have stood still from
// one look to the next, and not again until they change.
type Follower struct {
	Options
	// IsKnown reports whether a file has been chosen before. Among equal replicas, such files go on counting.
	IsKnown func(*dataset.File) bool

	mu sync.Mutex
	// earlier is from the look before, and current from this one.
	earlier, current map[watchKey]watched
}

// A watchKey has the cluster, since two may use one region number.
type watchKey struct {
	manifest.RegionPartition
	cluster string
}

type watched struct {
	// stamps is a checksum over the paths and stamps of all the files.
	stamps   checksum.Sum
	compared bool
	// difference is the last that was found, which stands until the next comparison.
	difference *difference
}

// Choose is the function of that name, for one look.
func (f *Follower) Choose(ctx context.Context, data *dataset.Dataset) error {
	f.earlier, f.current = f.current, map[watchKey]watched{}
	c := newChooser(data, f.Options)
	return c.chooseAll(ctx, func(ctx context.Context, r *dataset.Replicated) verdict { return f.judge(ctx, c, r) })
}

func (f *Follower) judge(ctx context.Context, c *chooser, r *dataset.Replicated) verdict {
	candidates := c.preferred(r)
	if len(candidates) == 1 {
		return verdict{winner: candidates[0]}
	}
	key := watchKey{r.RegionPartition, r.Replicas[0].Node.Cluster()}
	w, stamps := f.earlier[key], stampsOf(candidates)
	switch {
	case w.stamps != stamps:
		w.stamps, w.compared = stamps, false
	case !w.compared:
		w.difference, w.compared = c.compareAll(ctx, candidates), true
	}
	f.mu.Lock()
	f.current[key] = w
	f.mu.Unlock()

	if !w.compared || w.difference != nil {
		return verdict{difference: w.difference}
	}
	known := slices.IndexFunc(candidates, func(replica *dataset.Replica) bool { return slices.ContainsFunc(replica.Files, f.IsKnown) })
	return verdict{winner: candidates[max(known, 0)]}
}

func stampsOf(replicas []*dataset.Replica) checksum.Sum {
	var all checksum.Hash
	for _, replica := range replicas {
		all.Add([]byte(replica.Node.Folders[0].Path))
		for _, f := range replica.Files {
			// A file that has gone has the zero stamp, and the next look does not list it.
			stamp, _ := source.StampOf(f.Path)
			all.Add(fmt.Appendf(nil, "%q%v", f.Path, stamp))
		}
	}
	return all.Sum()
}
