package export

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/publish"
	"tsload/internal/source"
)

// openFolder locks the output folder, and reads its manifest.
func (e *exporter) openFolder() (err error) {
	var inputs []*source.Input
	for _, f := range slices.Concat(e.data.Files, e.data.Excluded, e.data.Unselected) {
		inputs = append(inputs, &f.Input)
	}
	listed := func(dir string) (map[string]bool, error) {
		m, err := exported.ReadManifest(dir)
		return m.Paths(), err
	}
	kind := publish.Kind{Manifest: exported.ManifestName, Listed: listed, IsOutput: exported.IsOutput}
	e.out, err = publish.Open(publish.Options{Path: e.Out, Kind: kind, FS: e.FS}, inputs)
	return err
}

// checkEarlier refuses, before any work, to replace an export that is plainly another.
func (e *exporter) checkEarlier() (err error) {
	e.earlier, err = exported.ReadManifest(e.Out)
	if err != nil || e.earlier == nil || e.Force {
		return err
	}
	if e.earlier.Settings != e.Settings || !e.earlier.Shape.Equal(e.report.Shape) {
		return e.refusal("the folder holds an export that was made with other flags")
	}
	named := map[string]bool{}
	for _, f := range e.data.Files {
		named[source.ValidName(f.Real)] = true
	}
	for _, s := range e.earlier.Sources {
		if !named[s.Path] {
			return e.refusal("the folder holds an export of %s, which is not among the sources", s.Path)
		}
	}
	return nil
}

func (e *exporter) refusal(format string, args ...any) error {
	return fault.New(fault.Exists, e.report.Out, format, args...).Advise("name another folder with --out, or replace that export with --force")
}

// describe gives the folders and their outputs names.
func (e *exporter) describe(folders []*folder) (m *exported.Manifest, arriving []publish.File) {
	m = &exported.Manifest{
		FormatVersion: exported.FormatVersion, Settings: e.Settings, Shape: e.report.Shape, Inputs: e.data.Inputs(),
		Problems: e.report.Problems, Folders: []exported.Folder{},
	}
	// The outputs have each region once, so nothing is left to choose.
	m.Inputs.DataFolders = nil
	for _, f := range e.files {
		m.Sources = append(m.Sources, exported.Source{Path: source.ValidName(f.Input.Real), Stamp: f.Input.Stamp})
	}
	for i, dir := range folderPaths(folders) {
		listed := exported.Folder{Path: dir, Schema: folders[i].schema(folders[i].outputs...)}
		for n, o := range folders[i].outputs {
			name := path.Join(dir, fmt.Sprintf("part-%05d.%s", n, e.Format))
			listed.Files = append(listed.Files, exported.File{Path: name, Size: o.size, Checksum: o.checksum, Extent: o.extent})
			arriving = append(arriving, publish.File{Path: name, Checksum: o.checksum, Temp: o.temp})
		}
		m.Folders = append(m.Folders, listed)
	}
	return m, arriving
}

// publish puts the export in the place of the earlier one. While it does, the folder has no manifest.
func (e *exporter) publish(ctx context.Context, m *exported.Manifest, arriving []publish.File) (err error) {
	e.report.Unchanged, err = e.compareWithEarlier(ctx, m)
	if err != nil {
		return err
	}
	if e.report.Unchanged {
		return e.out.Publish(publish.Change{After: m})
	}
	if err := e.out.CheckRoom(arriving, e.earlier.Paths()); err != nil {
		return err
	}
	if err := e.out.Sync(arriving); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return e.out.Publish(publish.Change{Arriving: arriving, Leaving: e.earlier.Files(), After: m})
}

// compareWithEarlier reports whether the folder has these very files already. It fails if it has others that
// must not be replaced. Comparing outputs, and not the times of inputs, can never take a changed input for the same.
func (e *exporter) compareWithEarlier(ctx context.Context, m *exported.Manifest) (isThere bool, err error) {
	if e.earlier == nil {
		return false, nil
	}
	isSame := reflect.DeepEqual(e.earlier.Files(), m.Files())
	switch {
	case !isSame && len(m.Problems) > 0 && !extends(m, e.earlier):
		return false, fault.New(fault.Exists, e.report.Out, "the folder's export is kept, since the new one would be incomplete").
			Advise("mend the inputs or leave them out with --exclude, or name another folder with --out")
	case e.Force:
		return false, nil
	case !isSame && !extends(m, e.earlier):
		return false, e.refusal("the folder holds an export of other data")
	}
	intact, err := e.out.Holds(ctx, e.earlier.Files())
	return isSame && intact, err
}

// extends reports whether the earlier export was incomplete, and this one has all its sources as they were.
func extends(m, earlier *exported.Manifest) bool {
	sources := map[exported.Source]bool{}
	for _, s := range m.Sources {
		sources[s] = true
	}
	return len(earlier.Problems) > 0 && !slices.ContainsFunc(earlier.Sources, func(s exported.Source) bool { return !sources[s] })
}
