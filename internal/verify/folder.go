package verify

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/mods"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A listing is one source of a split folder, with those of its outputs that are there.
type listing struct {
	*manifest.Source
	folder  string
	outputs []*file
	matched bool
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func isSplitFolder(dir string) bool {
	return exists(filepath.Join(dir, manifest.FileName)) || exists(filepath.Join(dir, manifest.WorkFolder))
}

// addFolder lists the outputs of a split folder, and reports what is missing or extra.
func (v *verifier) addFolder(dir string) {
	if real, err := source.RealPath(dir); err == nil {
		if v.seen[real] {
			return
		}
		v.seen[real] = true
	}
	v.folders = append(v.folders, dir)
	if exists(filepath.Join(dir, manifest.WorkFolder)) {
		v.problem(fault.New(fault.Unfinished, dir, "a split into this folder is running or was interrupted").
			Advise("wait for it, or run the same split command again"))
	}
	m, err := manifest.Read(dir)
	if err != nil {
		v.problem(err)
	}
	if m == nil {
		return
	}
	if v.report.Manifests++; len(m.Sources) == 0 {
		v.problem(fault.New(fault.Unfinished, dir, "the manifest lists no source, as after a split with --force that failed").Advise("run the same split command again"))
	}
	for _, entry := range m.Sources {
		l := &listing{Source: entry, folder: dir}
		v.listings = append(v.listings, l)
		if entry.Salvage != nil {
			v.report.Warnings = append(v.report.Warnings, fault.New(fault.Salvaged, entry.Path, "the outputs hold only what could be salvaged from this source"))
			for _, table := range entry.Salvage.MissingSchemas {
				v.problem(fault.New(fault.Missing, entry.Path, "the outputs lack the table %q, which this source still holds", table).
					Advise("keep the source, and split it again with --salvage and --schema-from"))
			}
		}
		for i := range entry.Outputs {
			name := filepath.Join(dir, filepath.FromSlash(entry.Outputs[i].Path))
			switch info, err := os.Stat(name); {
			case errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular():
				v.problem(fault.New(fault.Missing, name, "the manifest lists this output, but it is not there").
					Advise("keep the source, and run the split again"))
			case err != nil:
				v.problem(err)
			default:
				f := v.addFile(source.Input{Path: name, Real: name, Size: info.Size()}, m.Settings)
				f.listed, l.outputs = &entry.Outputs[i], append(l.outputs, f)
			}
		}
	}
	v.findExtras(dir, m)
}

func (v *verifier) findExtras(dir string, m *manifest.Manifest) {
	expected := m.Paths()
	expected[manifest.FileName] = true
	sources := map[string]bool{}
	for _, s := range m.Sources {
		sources[s.Path] = true
	}
	isSource := func(name string) bool {
		real, err := source.RealPath(name)
		return err == nil && sources[source.ValidName(real)]
	}
	extras, others := fault.Tally{Keep: faultsKept}, fault.Tally{Keep: 5}
	// The separator makes the walk enter dir even if it is a link.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(dir, name)
		data := strings.TrimSuffix(strings.TrimSuffix(name, mods.BinarySuffix), mods.TextSuffix)
		switch {
		case err != nil:
			v.problem(err)
		case relative == manifest.WorkFolder && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || expected[filepath.ToSlash(relative)] || isSource(data):
		case dataset.HasSuffix(data) || entry.Type().IsRegular() && startsAsTsFile(name):
			extras.Add(fault.New(fault.Extra, name, "the manifest does not list this file").Advise("move it out of the folder before loading"))
		default:
			others.Add(fault.New(fault.Extra, name, "the manifest does not list this file, which holds no series data"))
		}
		return nil
	})
	v.report.Add(fault.Findings{Problems: extras.Faults(), Warnings: others.Faults()})
}

func startsAsTsFile(name string) bool {
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	return tsfile.HasMagic(f)
}
