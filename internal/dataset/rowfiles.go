package dataset

import (
	"reflect"
	"slices"

	"tsload/internal/backfill"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// HasRows reports whether any file is of CSV or Parquet.
func (d *Dataset) HasRows() bool { return slices.ContainsFunc(d.Files, (*File).IsOfRows) }

// IsOfRows reports whether the file is of CSV or Parquet, and so can be read only after Convert.
func (f *File) IsOfRows() bool { return f.rows != nil }

func (s *search) readRowOptions(o Options) {
	if err := backfill.Check(o.Rows); err != nil {
		s.refuse(fault.Of(err))
	}
	s.inclusion = s.patternsOf("--include", o.Include)
	for _, m := range o.Repeat {
		s.inclusion = append(s.inclusion, s.patternsOf("--include", m.Inputs.Include)...)
		entries := m.Sources
		if m.Shard != nil {
			entries = slices.Concat(entries, m.Shard.OtherRows)
		}
		for _, entry := range entries {
			if entry.Conversion != nil {
				s.converted = append(s.converted, entry)
			}
		}
	}
}

// includes reports whether a search is to take a file that is no TsFile by its name.
func (s *search) includes(name string, at place) bool {
	return at.inExport && isExportPart(name) || s.inclusion.matches(name)
}

// detectRows reports whether a file is of CSV or Parquet, and notes what is known of it.
func (s *search) detectRows(f *File, at place) bool {
	if HasSuffix(f.Path) {
		return false
	}
	expectsRows := !s.options.Rows.IsZero() || len(s.converted) > 0 || s.inclusion.matches(f.Path)
	format := backfill.Detect(f.Path, expectsRows)
	if format == "" {
		return false
	}
	f.rows = &backfill.Input{Path: f.Path, Format: format, Size: f.Size, Folder: f.Folder}
	f.Split = nil
	f.Rank = source.RankOf(f.Path, nil)
	if !at.excluded {
		s.noteExport(f)
	}
	f.rows.Repeat = s.conversionOf(f)
	return true
}

// conversionOf returns how a split that is repeated has read the file, or nil. The file may have been moved or renamed since.
func (s *search) conversionOf(f *File) *manifest.Conversion {
	if len(s.converted) == 0 {
		return nil
	}
	if s.convertedBy == nil {
		s.convertedBy = map[any]*manifest.Conversion{}
		for _, e := range slices.Backward(s.converted) {
			s.convertedBy[e.Path], s.convertedBy[e.Name], s.convertedBy[e.Size] = e.Conversion, e.Conversion, e.Conversion
		}
	}
	found := s.converted[0].Conversion
	for _, key := range []any{f.Size, f.OutputName(), source.ValidName(f.Real)} {
		if s.convertedBy[key] != nil {
			found = s.convertedBy[key]
		}
	}
	if !s.options.Rows.IsZero() && !reflect.DeepEqual(s.options.Rows, found.RowFlags) && !s.refused {
		s.refuse(fault.New(fault.BadUsage, f.Path, "it was split with other flags than these").Advise("leave them out, as the manifest has those of the split"))
	}
	return found
}

// checkRowOptions fails if flags would have no effect, as the user then expects files that are not there.
func (s *search) checkRowOptions(o Options) {
	if o.IsPartial {
		return
	}
	for _, p := range s.inclusion {
		if !p.matched && slices.Contains(o.Include, p.typed) {
			s.fail(fault.New(fault.NoInput, "", "--include %q matches no file", p.typed).Advise("a pattern matches whole names at the end of a path, as in '*.csv'"))
		}
	}
	if !o.Rows.IsZero() && !s.HasRows() && len(s.Problems) == 0 {
		s.refuse(fault.New(fault.BadUsage, "", "some flags are for CSV and Parquet, and the paths hold no such file").
			Advise("name the files, or find those of a directory with --include '*.csv'; for TsFiles there are --rename and --to-table"))
	}
}
