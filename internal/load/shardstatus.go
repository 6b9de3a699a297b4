package load

import (
	"slices"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/shape"
	"tsload/internal/shard"
)

// A ShardedLoad is where the shards of one count and one shape stand.
type ShardedLoad struct {
	Count    int        `json:"count"`
	Shape    shape.Spec `json:"shape,omitzero"`
	Finished bool       `json:"finished"`
	Shards   shard.Roll `json:"shards"`

	// isHopeless says that running a shard again, as it is, would not finish the load.
	isHopeless bool
}

// A recordedShard is one run's record, with the load that it is of.
type recordedShard struct {
	shardRecord
	load journal.Load
}

// gatherShards takes the run that began last, where several state folders have one shard.
func gatherShards(loads []journal.Load) (all []ShardedLoad, err error) {
	var groups [][]recordedShard
	for _, load := range loads {
		if load.Shard.IsZero() {
			continue
		}
		record, err := readShardRecord(load.Dir)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(groups, func(g []recordedShard) bool {
			return g[0].load.Shard.Count == load.Shard.Count && g[0].load.Shape.Equal(load.Shape)
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], recordedShard{record, load})
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b recordedShard) int { return a.Began.Compare(b.Began) })
		all = append(all, newShardedLoad(group))
	}
	return all, nil
}

func newShardedLoad(records []recordedShard) ShardedLoad {
	var found []shard.Standing
	failsAgain := map[int]bool{}
	for _, r := range records {
		s := shard.Standing{Index: r.load.Shard.Index, State: r.State, Fingerprint: r.Fingerprint, Folder: r.load.Dir}
		if r.Problem != nil {
			s.Reason = r.Problem.Advise("").Error()
		}
		failsAgain[s.Index] = r.Problem != nil && r.Problem.Code.Class() != fault.Environment
		found = append(found, s)
	}
	first := records[0].load
	l := ShardedLoad{Count: first.Shard.Count, Shape: first.Shape, Shards: shard.NewRoll(first.Shard.Count, found)}
	l.Finished = len(l.Shards.In(shard.Finished)) == l.Count
	allHaveEnded := len(found) >= l.Count && !slices.ContainsFunc(found, func(s shard.Standing) bool { return s.State != shard.Finished })
	l.isHopeless = allHaveEnded && len(l.Shards.In(shard.Different)) > 0 ||
		slices.ContainsFunc(l.Shards, func(s shard.Standing) bool { return failsAgain[s.Index] })
	return l
}

// ShardProblems has one for each of the loads that is not finished.
func ShardProblems(loads []ShardedLoad) (problems fault.List) {
	for _, l := range loads {
		problem := l.Shards.Problem("")
		if problem == nil {
			continue
		}
		if !l.Shape.IsZero() {
			problem.Message = "with " + l.Shape.String() + ": " + problem.Message
		}
		problem.Advice = "name the state folder of every shard; wait for those that are running, and run the others again"
		if len(l.Shards.In(shard.Different)) > 0 {
			problem.Advice = "run every shard again, with the same files, flags and destinations; each sends only what it has not sent"
		}
		if len(loads) > 1 {
			problem.Advice += "; if this load was given up, remove the folders that the list shows for it"
		}
		problems = append(problems, problem)
	}
	return problems
}
