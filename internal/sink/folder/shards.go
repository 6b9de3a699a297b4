package folder

import (
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/shard"
)

// checkDivision fails if the folder was begun with another number of shards. No flag overrides that, since a shard
// cannot remove the files of runs that may be going on.
func checkDivision(dir string, own shard.Shard) error {
	const advice = "or name another folder with --out; a folder keeps its number of shards, even with --force"
	shards, err := manifest.ShardsIn(dir)
	if err != nil {
		return err
	}
	for _, other := range shards {
		if other.Count != own.Count {
			return fault.New(fault.Exists, dir, "the folder holds a split by %d shards", other.Count).Advise("give --shard I/%d, %s", other.Count, advice)
		}
	}
	if !own.IsZero() && manifest.HasRun(dir, shard.Shard{}) {
		return fault.New(fault.Exists, dir, "the folder holds a split without shards").Advise("leave out --shard, %s", advice)
	}
	return nil
}
