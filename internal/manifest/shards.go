package manifest

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/shard"
	"tsload/internal/storage"
)

// ShardsFolder takes the place of the manifest in a folder that shards write to. It has a home for each:
//
//	OUT/manifest.shards/0-of-3/manifest.json     the outputs of shard 0, by their paths in OUT
//	OUT/manifest.shards/0-of-3/.tsload-work/     its work folder
const ShardsFolder = "manifest.shards"

// HomeOf returns the path, within an output folder, of the one that has a run's manifest and work folder.
func HomeOf(s shard.Shard) string {
	if s.IsZero() {
		return "."
	}
	return path.Join(ShardsFolder, s.FolderName())
}

// IsOwnName reports whether tsload needs a name at the top of an output folder for itself. It takes one in lower case.
func IsOwnName(name string) bool {
	return name == FileName || name == WorkFolder || name == ShardsFolder
}

// A Shard is what sets the manifest of one apart.
type Shard struct {
	shard.Share
	// Complete is false until its run has come to the end.
	Complete bool `json:"complete"`
	// Problem is the first that the run had, if any.
	Problem string `json:"problem,omitempty"`
	// OtherRows has the files of CSV and Parquet that only other shards take, since how they were read decides the shares.
	OtherRows []*Source `json:"other_rows,omitempty"`
}

// A Part marks a source that several shards have a part of.
type Part struct {
	// Leads is true in one of them, which has the checksum of the whole file. Each other has that of its own part.
	Leads bool `json:"leads"`
	// PointsListed is how many the whole source has. A merge leaves it 0.
	PointsListed int64 `json:"points_listed,omitempty"`
}

// ShardsIn returns, in order, the shards that have a home in a folder.
func ShardsIn(folder string) (shards []shard.Shard, err error) {
	dir := storage.Join(folder, ShardsFolder)
	info, err := storage.Stat(dir)
	// Whatever keeps the folder from being read is met with its manifest.
	isSharded := err == nil && info.IsDir()
	if !isSharded {
		return nil, nil
	}
	entries, err := storage.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		s, isHome := shard.OfFolder(entry.Name())
		if isHome {
			shards = append(shards, s)
		}
	}
	slices.SortFunc(shards, shard.Shard.Compare)
	return shards, nil
}

// HasRun reports whether a run, which may be a shard, has left its manifest or its work folder.
func HasRun(folder string, s shard.Shard) bool {
	_, err := storage.Lstat(storage.Join(folder, HomeOf(s), FileName))
	return err == nil || IsAtWork(folder, s)
}

// IsAtWork reports whether such a run has begun and not ended.
func IsAtWork(folder string, s shard.Shard) bool {
	_, err := storage.Lstat(storage.Join(folder, HomeOf(s), WorkFolder))
	return err == nil
}

// Read returns the manifest of a folder, or nil if it has none. Those of shards are joined into the one that a single run
// would have written. That fails with fault.Shards unless all have finished, with the same dataset and settings.
func Read(folder string) (*Manifest, error) {
	shards, err := ShardsIn(folder)
	switch {
	case err != nil:
		return nil, err
	case len(shards) == 0:
		return ReadOwn(folder, shard.Shard{})
	}
	const keepOne = "split again into a new folder, with one number of shards"
	count, most := shards[0].Count, shards[len(shards)-1].Count
	switch {
	case HasRun(folder, shard.Shard{}):
		return nil, fault.New(fault.Shards, folder, "the folder has been written to by one of %d shards, and by a split without shards", count).Advise(keepOne)
	case count != most:
		return nil, fault.New(fault.Shards, folder, "the folder has been written to by one of %d shards, and by one of %d", count, most).Advise(keepOne)
	}
	manifests, err := readFinished(folder, shards)
	if err != nil {
		return nil, err
	}
	joined, err := join(manifests)
	if err != nil {
		return nil, fault.New(fault.Shards, folder, "the manifests of the shards do not fit together: %v", err).Advise("keep the sources, and split again into a new folder")
	}
	return joined, nil
}

// readFinished returns the manifests by index. The shards are of one count.
func readFinished(folder string, shards []shard.Shard) (manifests []*Manifest, err error) {
	var found []shard.Standing
	for _, s := range shards {
		m, err := ReadOwn(folder, s)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, m)
		found = append(found, StandingOf(folder, s, m))
	}
	roll := shard.NewRoll(shards[0].Count, found)
	problem := roll.Problem(folder)
	switch {
	case problem == nil:
		return manifests, nil
	case len(roll.In(shard.Different)) > 0:
		return nil, problem.Advise("keep the sources, and split again into a new folder, with the same files and flags for every shard")
	default:
		return nil, problem.Advise("keep the sources; wait for the shards that are running, and run the others again, or copy their folders into this one")
	}
}

// StandingOf tells how far a shard has come in a folder, by its own manifest. That may be nil.
func StandingOf(folder string, s shard.Shard, m *Manifest) shard.Standing {
	standing := shard.Standing{Index: s.Index, State: shard.Unfinished}
	if m == nil {
		return standing
	}
	standing.Fingerprint = m.Shard.Fingerprint
	switch {
	case IsAtWork(folder, s) || !m.Shard.Complete:
	case m.Shard.Problem != "" || len(m.Failed) > 0:
		standing.State, standing.Reason = shard.Failed, m.Shard.Problem
	default:
		standing.State = shard.Finished
	}
	return standing
}

// checkOwner fails for a manifest that has been moved to where another run's belongs.
func (m *Manifest) checkOwner(s shard.Shard) error {
	switch {
	case m.Shard == nil && !s.IsZero():
		return fmt.Errorf("this is not the manifest of shard %v, but of a split without shards", s)
	case m.Shard != nil && slices.Contains(m.Shard.OtherRows, nil):
		return errors.New("the manifest has an empty source")
	case m.Shard != nil && m.Shard.Shard != s:
		return fmt.Errorf("this is the manifest of shard %v alone, whose place is %s in the output folder", m.Shard.Shard, HomeOf(m.Shard.Shard))
	}
	return nil
}
