package dataset

import (
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/shard"
	"tsload/internal/storage"
)

// readShard is readOutputs for the outputs of one shard.
func readShard(dir string, s shard.Shard) *listedOutputs {
	l := &listedOutputs{shard: s, byPath: map[string]listedOutput{}}
	l.Manifest, l.unreadable = manifest.ReadOwn(dir, s)
	l.index()
	return l
}

// IsOfOneShard reports whether the folder stands for the outputs of one shard, and ignores the rest.
func (s *SplitFolder) IsOfOneShard() bool { return !s.shard.IsZero() }

// refusesShards fails a folder whose shards have not all finished, or a directory in it. Nothing tells what it lacks, so none
// of it counts. The folder that the command itself writes to is never refused. split may be nil.
func (s *search) refusesShards(split *SplitFolder) bool {
	if split == nil || split.unreadable == nil || fault.Of(split.unreadable).Code != fault.Shards {
		return false
	}
	info, err := storage.Stat(split.Path)
	if err == nil && s.skips(info) {
		return false
	}
	s.met++
	if !split.isRefused {
		s.fail(split.unreadable)
	}
	split.isRefused = true
	return true
}

// isOfOtherShards reports whether a file or a folder in a split folder is none of the dataset's business.
func (at place) isOfOtherShards(name string) bool {
	if at.split == nil {
		return false
	}
	_, isListed := at.split.byPath[at.inSplit]
	return at.inSplit == manifest.ShardsFolder || at.split.IsOfOneShard() && HasSuffix(name) && !isListed
}

// shardProblems is Problems for the outputs of one shard.
func (s *SplitFolder) shardProblems() fault.List {
	if s.unreadable != nil {
		return fault.List{fault.Of(s.unreadable)}
	}
	const advice = "keep the sources; wait for it if it is running, and else run it again"
	standing := manifest.StandingOf(s.Path, s.shard, s.Manifest)
	switch {
	case !manifest.HasRun(s.Path, s.shard):
		return fault.List{fault.New(fault.Shards, s.Path, "the folder has nothing of shard %v", s.shard).Advise(advice)}
	case standing.State == shard.Unfinished:
		return fault.List{fault.New(fault.Shards, s.Path, "shard %v is running or was interrupted", s.shard).Advise(advice)}
	case standing.State == shard.Failed:
		return fault.List{fault.New(fault.Shards, s.Path, "shard %v has failed: %s", s.shard, standing.Reason).Advise(advice)}
	}
	return s.missingOutputs()
}
