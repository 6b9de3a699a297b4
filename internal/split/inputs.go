package split

import (
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// describeInputs fails if a plain split would add a server's files to those of one with another precision.
func (r *run) describeInputs() (err error) {
	r.inputs = r.data.Inputs()
	if r.report.Shape.SourcePrecision != "" {
		r.inputs.Server.Precision = r.Settings.Precision
		r.inputs.Server.File = manifest.FileName
	}
	if r.Merge {
		// The outputs have each region once, so nothing is left to choose.
		r.inputs.DataFolders = nil
		return nil
	}
	r.inputs.Server, err = dataset.JoinSettings(r.inputs.Server, r.current().Inputs.Server)
	return err
}

// dataFolder returns "" for a source that lies in none.
func (j *job) dataFolder() string {
	if j.file.DataFolder == nil {
		return ""
	}
	return source.ValidName(j.file.DataFolder.Path)
}

// keepEarlierInputs is for a plain split, whose folder keeps the sources of earlier runs. It comes after they have been matched.
func (r *run) keepEarlierInputs() {
	earlier, now := r.current().Inputs, &r.inputs
	now.Databases = union(now.Databases, earlier.Databases)
	now.Include = union(now.Include, earlier.Include)
	now.Exclude = union(now.Exclude, earlier.Exclude)
	for _, dir := range earlier.Prefer {
		if !slices.Contains(now.Prefer, dir) {
			now.Prefer = append(slices.Clone(now.Prefer), dir)
		}
	}
	r.keepEarlierExclusions(earlier.Excluded)
	r.keepEarlierLosses(earlier.WAL)

	isListed := func(path string) bool {
		return slices.ContainsFunc(now.DataFolders, func(f manifest.DataFolder) bool { return f.Path == path })
	}
	// A folder that has the sources of an earlier one is that one, moved, and not a replica of it.
	r.movedFolders = map[string]string{}
	for _, j := range r.jobs {
		if j.replaces != nil && j.replaces.DataFolder != "" && j.dataFolder() != "" && j.candidate().IsSameAs(j.replaces) && !isListed(j.replaces.DataFolder) {
			r.movedFolders[j.replaces.DataFolder] = j.dataFolder()
		}
	}
	for _, folder := range earlier.DataFolders {
		if !isListed(folder.Path) && r.movedFolders[folder.Path] == "" {
			now.DataFolders = append(now.DataFolders, folder)
		}
	}
}

// keepEarlierExclusions lists as excluded only what the folder really lacks.
func (r *run) keepEarlierExclusions(earlier []string) {
	named, split := map[string]bool{}, map[string]bool{}
	for _, j := range r.jobs {
		named[source.ValidName(j.input.Real)] = true
	}
	for _, e := range r.current().Sources {
		split[e.Path] = true
	}
	kept := fault.Tally{Keep: 5}
	for _, path := range r.inputs.Excluded {
		if split[path] {
			kept.Add(fault.New(fault.Excluded, path, "an earlier run has split this file, and its outputs stay in %s", r.report.Out).
				Advise("to be without them, name another folder with --out"))
		}
	}
	r.report.Warnings = append(r.report.Warnings, kept.Faults()...)
	r.inputs.Excluded = slices.DeleteFunc(union(r.inputs.Excluded, earlier), func(path string) bool { return named[path] || split[path] })
	if len(r.inputs.Excluded) == 0 {
		r.inputs.Exclude = nil
	}
}

// keepEarlierLosses lists as left out by --no-wal only what the folder really lacks.
func (r *run) keepEarlierLosses(earlier manifest.Recovery) {
	now := &r.inputs.WAL
	// What is made anew from a log has only the damage that the log has now.
	if r.Force {
		earlier.Salvaged = slices.DeleteFunc(slices.Clone(earlier.Salvaged), func(damage manifest.LogDamage) bool {
			return slices.ContainsFunc(now.Logs, func(dir string) bool { return storage.IsWithin(damage.File, dir) })
		})
	}
	now.AddLosses(earlier)
	now.Named = union(now.Named, earlier.Named)
	now.LeftOut = slices.DeleteFunc(slices.Clone(now.LeftOut), func(left manifest.Unflushed) bool {
		isInput := slices.ContainsFunc(r.jobs, func(j *job) bool { return j.file.IsAt(left.Path) })
		return isInput || slices.ContainsFunc(r.current().Sources, func(e *manifest.Source) bool { return e.Path == left.Path })
	})
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
