// Package salvage recovers what can be proved whole of a file that is unsealed, cut off or damaged.
package salvage

import (
	"context"
	"fmt"
	"io"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Options say how to salvage.
type Options struct {
	// Schemas are for the tables of a file that has lost its own.
	Schemas []tsfile.TableSchema
	// IgnoreIndex scans the file from its start, even if its index could be used.
	IgnoreIndex bool
}

// A Report says what was kept of a file. A manifest stores it.
type Report struct {
	Chunks int `json:"chunks"`
	// LostFrom is the offset after the last record kept, and Cause is why nothing after it was.
	// If the data area is whole, only the index is lost and Cause is empty.
	LostFrom  int64  `json:"lost_from"`
	LostBytes int64  `json:"lost_bytes"`
	Cause     string `json:"-"`
	// MissingSchemas names the tables whose devices were left out, because their tags have no names.
	MissingSchemas []string `json:"missing_schemas,omitempty"`
	// Superseded counts chunks left out because their series later changed type, as in Apache's index.
	Superseded int `json:"-"`
	// GuessedRLBE counts chunks of float RLBE for which nothing tells which meaning it has.
	GuessedRLBE int `json:"-"`
}

// Open opens a file for all that can be read of it. The report is nil if the file is sound. It
// fails if nothing can be kept.
func Open(ctx context.Context, path string, r io.ReaderAt, size int64, o Options) (*walk.File, *Report, error) {
	if !o.IgnoreIndex {
		file, err := tsfile.Open(ctx, path, r, size)
		if err == nil {
			return &walk.File{File: file}, nil, nil
		}
		code := fault.Of(err).Code
		if code != fault.Unsealed && code != fault.Damaged {
			return nil, nil, err
		}
	}
	file, report, err := Scan(ctx, path, r, size, o.Schemas)
	if err != nil {
		return nil, nil, err
	}
	if report.Cause != "" {
		report.LostBytes = size - report.LostFrom
	}
	switch {
	case report.Chunks > 0:
		return file, report, nil
	case len(report.MissingSchemas) > 0:
		return nil, nil, report.Findings(path).Problems[0]
	default:
		return nil, nil, fault.New(fault.Unsealed, path, "found no whole chunk to recover; %s", report.loss()).At(report.LostFrom).
			Advise("restore the file from a copy, or leave it out")
	}
}

// Repeat returns the options that salvage the same file in the same way again.
func (r *Report) Repeat(schemas []tsfile.TableSchema) *Options {
	return &Options{Schemas: schemas, IgnoreIndex: true}
}

// Summary says in a few words what was lost, from the fields that a manifest stores.
func (r *Report) Summary() string {
	if r.LostBytes == 0 {
		return "lost only the index"
	}
	return fmt.Sprintf("lost the %d bytes from offset %d on", r.LostBytes, r.LostFrom)
}

func (r *Report) loss() string {
	if r.Cause == "" {
		return "the data is whole up to its end here, and only the index was lost"
	}
	return fmt.Sprintf("lost the %d bytes from this offset on: %s", r.LostBytes, r.Cause)
}

// Findings returns what the user must be told of the file at a path.
func (r *Report) Findings(path string) (found fault.Findings) {
	warn := func(format string, args ...any) *fault.Error {
		e := fault.New(fault.Salvaged, path, format, args...)
		found.Warnings = append(found.Warnings, e)
		return e
	}
	warn("recovered %d chunks; %s", r.Chunks, r.loss()).At(r.LostFrom)
	if r.Superseded > 0 {
		warn("left out %d chunks of series that later changed type, as Apache's index does", r.Superseded)
	}
	if r.GuessedRLBE > 0 {
		warn("read %d chunks of float RLBE as Apache's writers have meant it since 2.1; from an older writer, their values are wrong", r.GuessedRLBE)
	}
	for _, table := range r.MissingSchemas {
		found.Problems = append(found.Problems, fault.New(fault.Unsealed, path,
			"the devices of table %q were not written: the names of its tags were lost with the footer, and no schema given fits its columns", table).
			Advise("name a sealed file that has the same table with --schema-from"))
	}
	return found
}
