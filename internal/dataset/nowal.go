package dataset

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// goesWithoutLog reports whether the user has said so, now or to a split that is repeated.
func (r *recoverer) goesWithoutLog(f *File) bool {
	isThisFile := func(u manifest.Unflushed) bool { return f.IsAt(u.Path) }
	return r.options.NoWAL || slices.ContainsFunc(r.options.Repeat, func(m *manifest.Manifest) bool {
		return slices.ContainsFunc(m.Inputs.WAL.LeftOut, isThisFile)
	})
}

// wasSalvaged reports whether a split that is repeated took the file's chunks as they are, with no log.
func (r *recoverer) wasSalvaged(f *File) bool {
	isThisFile := func(s *manifest.Source) bool { return s.Salvage != nil && f.IsAt(s.Path) }
	return slices.ContainsFunc(r.options.Repeat, func(m *manifest.Manifest) bool { return slices.ContainsFunc(m.Sources, isThisFile) })
}

// IsAt reports whether the file is of a data folder and had that path, wherever the folder has been moved since.
func (f *File) IsAt(recorded string) bool {
	return f.Origin != nil && strings.HasSuffix(filepath.ToSlash(recorded), path.Join("/", f.PathInDataFolder()))
}

// leaveOut reads the log only to say how much is lost.
func (r *recoverer) leaveOut(ctx context.Context, f *File, logs *nodeLogs) {
	left := manifest.Unflushed{Path: source.ValidName(f.Real)}
	rows := "its rows"
	n, known := logs.countRows(ctx, f.PathInDataFolder())
	if known {
		left.Rows = &n
		rows = "its " + countOf(int(n), "row")
	}
	if r.SalvagesFiles && !f.isEmpty() {
		r.warnings.Add(fault.New(fault.NoLog, f.Path, "--no-wal goes without %s in the write-ahead log, so a salvage may lack the latest", rows))
		return
	}
	r.warnings.Add(fault.New(fault.NoLog, f.Path, "the server had not flushed this file, so --no-wal leaves out %s", rows))
	r.recovered.LeftOut = append(r.recovered.LeftOut, left)
	r.drop(f)
}
