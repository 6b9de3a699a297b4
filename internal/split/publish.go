package split

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/vfs"
)

// checkTargets fails if a file that is not to be replaced has the name of one of the job's outputs.
func (f *folder) checkTargets(j *job, leaving map[string]bool) error {
	for _, o := range j.entry.Outputs {
		name := f.nameOf(o.Path)
		if _, err := os.Lstat(name); err == nil && !leaving[o.Path] && !f.overlooked[o.Path] {
			return fault.New(fault.Exists, name, "the file exists, and no manifest lists it as an output of %s", j.input.Path).
				Advise("tsload removes only its own outputs, so move it away or name another folder with --out")
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// admit fails the jobs whose outputs have no place. It returns the others, and the entries they replace.
func (f *folder) admit(jobs []*job) (admitted []*job, leaving []*manifest.Source) {
	if f.outdated {
		leaving = f.manifest.Sources
	}
	outdated := (&manifest.Manifest{Sources: leaving}).Paths()
	for _, j := range jobs {
		own := outdated
		if j.replaces != nil {
			own = (&manifest.Manifest{Sources: []*manifest.Source{j.replaces}}).Paths()
		}
		if err := f.checkTargets(j, own); err != nil {
			j.fail(err)
			continue
		}
		if admitted = append(admitted, j); j.replaces != nil {
			leaving = append(leaving, j.replaces)
		}
	}
	return admitted, leaving
}

// publish gives staged outputs their final names and lists them, in place of the entries leaving.
func (f *folder) publish(jobs []*job, leaving []*manifest.Source) error {
	pending := pendingList{FormatVersion: pendingVersion}
	var old []string
	for _, e := range leaving {
		for _, o := range e.Outputs {
			old, pending.Files = append(old, o.Path), append(pending.Files, pendingFile{Path: o.Path})
		}
	}
	for _, j := range jobs {
		for _, o := range j.entry.Outputs {
			pending.Files = append(pending.Files, pendingFile{o.Path, o.Checksum})
		}
	}
	data, err := json.Marshal(pending)
	if err != nil {
		return err
	}
	// The work folder itself must outlast a power cut, or the list in it would not.
	above := map[string]bool{f.path: true}
	for _, dir := range f.made {
		above[filepath.Dir(dir)] = true
	}
	var first errgroup.Group
	first.Go(func() error { return f.syncDirs(above) })
	err = vfs.Replace(f.fs, f.tempName(pendingName), f.tempName("pending.part"), data)
	if err := errors.Join(err, first.Wait()); err != nil {
		return err
	}

	gone := map[*manifest.Source]bool{}
	for _, e := range leaving {
		gone[e] = true
	}
	next := &manifest.Manifest{Settings: f.settings}
	next.Sources = slices.DeleteFunc(slices.Clone(f.manifest.Sources), func(e *manifest.Source) bool { return gone[e] })
	if len(leaving) > 0 {
		if err := f.writeManifest(next); err != nil {
			return err
		}
		if err := f.removeOutputs(old); err != nil {
			return err
		}
	}
	if err := f.moveIn(jobs); err != nil {
		return err
	}
	for _, j := range jobs {
		next.Sources = append(next.Sources, j.entry)
	}
	if err := f.writeManifest(next); err != nil {
		return err
	}
	f.manifest, f.outdated = next, false
	slog.Debug("published", "sources", len(jobs), "replaced", len(leaving))
	return f.fs.Remove(f.tempName(pendingName))
}

func (f *folder) moveIn(jobs []*job) error {
	changed := map[string]bool{}
	for _, j := range jobs {
		for i, o := range j.entry.Outputs {
			name := f.nameOf(o.Path)
			if dir := filepath.Dir(name); !changed[dir] {
				made, err := vfs.MkdirAll(f.fs, dir)
				if err != nil {
					return err
				}
				changed[dir] = true
				for _, dir := range made {
					changed[filepath.Dir(dir)] = true
				}
			}
			if err := f.fs.Rename(j.temps[i], name); err != nil {
				return err
			}
		}
	}
	return f.syncDirs(changed)
}

func (f *folder) writeManifest(m *manifest.Manifest) error {
	data, err := m.Encode()
	if err != nil {
		return err
	}
	return vfs.Replace(f.fs, f.nameOf(manifest.FileName), f.tempName("manifest.part"), data)
}

// syncDirs syncs several at a time, which lets the file system commit them together.
func (f *folder) syncDirs(dirs map[string]bool) error {
	var group errgroup.Group
	group.SetLimit(maxSyncs)
	for dir := range dirs {
		group.Go(func() error { return f.fs.SyncDir(dir) })
	}
	return group.Wait()
}
