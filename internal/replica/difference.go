package replica

import (
	"fmt"
	"slices"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/plainmerge"
	"tsload/internal/tsfile"
)

// A difference is the first that was found between two replicas.
type difference struct {
	replicas [2]*dataset.Replica
	// unreadable, if not nil, is why they could not be compared, and the rest is then not set.
	unreadable *fault.Error

	series string
	time   int64
	// values has what each replica has at that time, in words.
	values [2]string
}

// differenceAt takes the zero Point for a replica that has none.
func differenceAt(replicas [2]*dataset.Replica, first, second plainmerge.Point) *difference {
	d := &difference{replicas: replicas}
	typesDiffer := first.From != nil && second.From != nil && first.Type != second.Type
	for side, p := range []plainmerge.Point{first, second} {
		switch {
		case p.From == nil:
			d.values[side] = "nothing"
			continue
		case p.Type == tsfile.Vector:
			d.values[side] = "a row"
		case typesDiffer:
			d.values[side] = fmt.Sprintf("the %v %s", p.Type, p.Type.Describe(p.Value))
		default:
			d.values[side] = p.Type.Describe(p.Value)
		}
		d.series, d.time = p.From.Part.NameOf(p.From.Series), p.Time
	}
	return d
}

func (d *difference) describe(r *dataset.Replicated) string {
	where := fmt.Sprintf("partition %d of %s, region %d", r.Partition, r.Database, r.Region)
	if d.unreadable != nil {
		cause := *d.unreadable
		cause.Advice = ""
		return fmt.Sprintf("the replicas of %s, cannot be compared: %v", where, &cause)
	}
	var sides [2]string
	for side, replica := range d.replicas {
		sides[side] = fmt.Sprintf("%v has %s", replica.Node, d.values[side])
		if len(replica.Files) == 0 {
			sides[side] = fmt.Sprintf("%v has no file of the partition", replica.Node)
		}
	}
	return fmt.Sprintf("the replicas of %s, differ: at time %d %s, but %s", where, d.time, sides[0], sides[1])
}

func (d *difference) refusal(r *dataset.Replicated) *fault.Error {
	if d.unreadable != nil && d.unreadable.Code == fault.Memory {
		return d.unreadable
	}
	var choices []string
	for _, replica := range r.Replicas {
		choices = append(choices, replica.Node.Paths()[0])
	}
	slices.Sort(choices)
	advice := fmt.Sprintf("this partition of the database is held back until --prefer names the folder that wins (%s)", strings.Join(choices, " or "))
	knowsClusters := !slices.ContainsFunc(r.Replicas, func(replica *dataset.Replica) bool { return replica.Node.Cluster() == "" })
	switch {
	case d.unreadable != nil:
		advice += ", or that file is mended or left out with --exclude"
	case !knowsClusters:
		advice += "; if they are unrelated servers, give each a command of its own"
	}
	return fault.New(fault.Replicas, "", "%s", d.describe(r)).In(d.series).Advise("%s", advice)
}

func (d *difference) overruled(r *dataset.Replicated, winner *dataset.Replica) *fault.Error {
	return fault.New(fault.Replicas, "", "%s; %v is preferred", d.describe(r), winner.Node).In(d.series)
}
