package dataset

import (
	"path"
	"path/filepath"
	"strings"

	"tsload/internal/backfill"
	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// An exportFolder is the output of `tsload export`. It stands for the files that it was made from.
type exportFolder struct {
	dir      string // its real path
	manifest *exported.Manifest
	// parts are by their paths within it.
	parts map[string]*backfill.Export
}

// exportDepth is how far above a part its manifest can be: OUT/database/table/part.
const exportDepth = 3

func isExportPart(name string) bool {
	return exported.IsOutput(path.Join("folder", filepath.Base(name)))
}

// exportAround returns the one that a directory is, or is in, or nil.
func (s *search) exportAround(realDir string) *exportFolder {
	for range exportDepth {
		folder, isKnown := s.exports[realDir]
		if !isKnown {
			folder = s.readExport(realDir)
			s.exports[realDir] = folder
		}
		if folder != nil {
			return folder
		}
		realDir = storage.Dir(realDir)
	}
	return nil
}

func (s *search) readExport(dir string) *exportFolder {
	name := storage.Join(dir, exported.ManifestName)
	if !exists(name) {
		return nil
	}
	m, err := exported.ReadManifest(dir)
	if err != nil || m == nil {
		s.warnOnce(fault.New(fault.Manifest, name, "this cannot be read as the manifest of an export, so files below it are read without it").
			Advise("if tsload exported them, restore it, as it has their types and checksums"))
		return nil
	}
	e := &exportFolder{dir: dir, manifest: m, parts: map[string]*backfill.Export{}}
	for _, folder := range m.Folders {
		for _, part := range folder.Files {
			e.parts[part.Path] = &backfill.Export{Settings: m.Settings, Schema: folder.Schema, Listed: &part}
		}
	}
	return e
}

func (e *exportFolder) within(real string) string {
	relative, _ := filepath.Rel(e.dir, real)
	return filepath.ToSlash(relative)
}

// enterExport reports whether a named directory is some or all of an export, and what that lacks.
func (s *search) enterExport(name string) bool {
	real, err := storage.RealPath(name)
	if err != nil {
		return false
	}
	e := s.exportAround(real)
	if e == nil {
		return false
	}
	within, hasParts := e.within(real), false
	for _, part := range e.manifest.Files() {
		if within != "." && !strings.HasPrefix(part.Path, within+"/") {
			continue
		}
		hasParts = true
		file := storage.Join(e.dir, filepath.FromSlash(part.Path))
		if !exists(file) && !s.exclusion.matchesNamed(file) {
			s.fail(fault.New(fault.Missing, ShortPath(file), "the export's manifest lists this file, and it is not there").Advise("copy the folder again"))
		}
	}
	if within == "." && !hasParts {
		s.fail(fault.New(fault.NoInput, name, "the export has no rows").Advise("leave it out"))
	}
	if hasParts && len(e.manifest.Problems) > 0 {
		s.fail(fault.New(fault.Unfinished, name, "the export lacks some of its inputs, the first because of this: %v", e.manifest.Problems[0]).
			Advise("complete it; to go without them, name its files one by one"))
	}
	return hasParts
}

// noteExport gives a file what its export's manifest says of it, or else what it says of itself.
func (s *search) noteExport(f *File) {
	described := f.Path
	var export *backfill.Export
	if isExportPart(f.Real) {
		e := s.exportAround(storage.Dir(f.Real))
		if e != nil {
			export, described = e.parts[e.within(f.Real)], storage.Join(e.dir, exported.ManifestName)
		}
		if e != nil && export == nil {
			s.Warnings = append(s.Warnings, fault.New(fault.Extra, f.Path, "the export's manifest does not list this file, so it is read as any other"))
		}
	}
	if export == nil && f.rows.Format == backfill.Parquet {
		export, described = backfill.ExportOf(f.Path, f.Size), f.Path
	}
	if export == nil {
		return
	}
	f.rows.Export = export
	f.Database = export.Database
	s.settings = append(s.settings, ServerSettings{Precision: export.Precision, File: source.ValidName(described)})
}
