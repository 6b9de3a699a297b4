// Package salvage recovers what can be proved whole of a file that is unsealed, cut off or damaged.
//
// A chunk is proved by decoding all of it. There are two ways to find the chunks. By index
// (byindex.go), each chunk stands alone, and damage costs only the chunk that it is in. Without a
// usable index the file is scanned from its start (scan.go), and nothing is found after the first damage.
package salvage

import (
	"context"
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

// Open opens a file for all that can be read of it. The report is nil if the file is sound. It
// fails if nothing can be kept.
func Open(ctx context.Context, path string, r io.ReaderAt, size int64, o Options) (*walk.File, *Report, error) {
	var indexed *indexSalvage
	if !o.IgnoreIndex {
		var err error
		indexed, err = salvageByIndex(ctx, path, r, size)
		if err != nil && (!isDamage(ctx, err) || fault.Of(err).Code == fault.Unsupported) {
			return nil, nil, err
		}
	}
	if indexed != nil && !indexed.indexInDoubt {
		return indexed.result()
	}
	file, report, err := Scan(ctx, path, r, size, o.Schemas)
	if err != nil {
		return nil, nil, err
	}
	// Where the index and the data disagree, it takes a whole data area to show that the index is wrong.
	if indexed != nil && report.Cause != "" {
		return indexed.result()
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
		return nil, nil, nothingToRecover(fault.Unsealed, path, report.scanLoss()).At(report.LostFrom)
	}
}

func nothingToRecover(code fault.Code, path, why string) *fault.Error {
	return fault.New(code, path, "found no whole chunk to recover; %s", why).Advise(tsfile.Restore)
}

// isDamage reports whether an error is about the file's bytes, and not an interrupt or a failed read.
func isDamage(ctx context.Context, err error) bool {
	return ctx.Err() == nil && fault.Of(err).Code.Class() == fault.Data
}
