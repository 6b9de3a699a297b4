// Package recovery builds the TsFiles that a server has not yet flushed, from its write-ahead log.
//
// A file gets what its memtable held: for each series and time the last value that is not null, less what the
// deletions after that value remove. The work has two steps, each on all cores and within a memory budget:
//
//	log files ─► sorter ─► runs ─► merge by device ─► builder ─► chunks ─► TsFiles
//
// A sorter turns inserts into records, and writes them as runs that are sorted by file and device. A builder
// takes all records of a device in the log's order, applies the deletions, sorts by time and encodes. Where the
// bytes of a file go is decided by its points alone, and so not by the budget or the number of workers.
package recovery

import (
	"context"
	"io"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/spill"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
)

// Options say how to recover.
type Options struct {
	// Pool has the workers, which the caller must not be one of. If it is nil there is one.
	Pool *pipeline.Pool
	// Memory is the budget in bytes, 128 MiB if it is 0. Less than 40 MiB may not be kept to, since a worker
	// needs room for a segment of the log and for a chunk. Beyond it go the largest entry, and some hundred
	// bytes for each deletion, each device of a file and each series of a device.
	Memory int64
	// Salvage keeps what comes before damage in a log.
	Salvage bool
	// FloatPrecision is the server's float_precision: the decimals that RLE and TS_2DIFF floats are rounded
	// to, unless their series says otherwise. If it is nil the server's default of 2 is assumed.
	FloatPrecision *int
	// Begin is told how many bytes of log files there are to read, and Progress of each stretch of the work
	// in those bytes, one call at a time. Either may be nil.
	Begin, Progress func(bytes int64)
}

// Unsealed is a TsFile that its server has not finished.
type Unsealed struct {
	// Name is as a wal.Memtable has it.
	Name string
	// Path is where it is on disk, perhaps with chunk groups and a deletion file. It may be "".
	Path string
	// Version is that of the server's other files, or 0. It counts only for a tree database, and only if the
	// file itself is empty. Without it such a file is V3, which every server reads.
	Version tsfile.Version
	// Schemas returns those of the server's other files. It is called only if the log does not name the tags of
	// a table, and may be nil.
	Schemas func() []tsfile.TableSchema
}

// A Result has the rebuilt files, which can be read until Close.
type Result struct {
	Files    []*File
	Warnings fault.List

	outputs *spill.Scratch
	disk    *spill.Disk
}

// Close frees the files' memory and disk space.
func (r *Result) Close() {
	r.outputs.Close()
	r.disk.CloseAllBut(nil)
}

// A File is what a TsFile would have been, had its memtable been flushed.
type File struct {
	Name string
	// Node is the node folder that has its memtable, if any.
	Node string
	// Data is a sealed TsFile. It is nil if there is a Fault, or if no row is left.
	Data *io.SectionReader
	// Logged says that a live memtable stands for it. Otherwise it has only the chunk groups that were kept.
	Logged bool
	Fault  *fault.Error
	// Salvaged is the damage at which a salvage stopped reading for this file, or nil. The Result's Warnings tell of it.
	Salvaged *fault.Error

	// Entries counts those that insert or delete, and Rows what they insert, repeats included.
	Entries, Rows, Deletions int64
	// KeptGroups counts the whole chunk groups that were taken from the unsealed file.
	KeptGroups int
	// AssumedPrecision says that a float lost digits to the default precision, since Options gave none.
	AssumedPrecision bool
}

// Rebuild returns a File for each unsealed file of a stopped server, in their order. A whole chunk group in one
// is kept, and a deletion file beside it applies to such groups alone.
//
// Damage in a log is the Fault of the files whose memtables can have entries there. An error is for the
// whole: an interrupt, or a failure of the temporary files.
func Rebuild(ctx context.Context, nodes []string, files []Unsealed, o Options) (*Result, error) {
	r := newRecovery(o)
	defer r.close()
	r.addOutputs(files)
	for _, node := range nodes {
		if err := r.addNode(ctx, node, nil); err != nil {
			return nil, err
		}
	}
	if err := r.keepGroups(ctx); err != nil {
		return nil, err
	}
	return r.run(ctx)
}

// RebuildUntil is Rebuild for a running server. It reads each node's log up to a position, and takes nothing from
// the unsealed files. A File has a Fault with the code fault.Changed if its memtable has been flushed, or
// if its log has gone.
func RebuildUntil(ctx context.Context, until map[string]wal.Position, files []Unsealed, o Options) (*Result, error) {
	r := newRecovery(o)
	defer r.close()
	r.running = true
	r.addOutputs(files)
	for _, node := range sortedKeys(until) {
		if err := r.addNode(ctx, node, new(until[node])); err != nil {
			return nil, err
		}
	}
	return r.run(ctx)
}

// Replay returns a File for each wanted TsFile that the pieces have entries for, with only the rows of those
// entries, less what their deletions remove. Each node's pieces must be in order. Files are in the order of their
// names, and those of tree databases are V3.
func Replay(ctx context.Context, pieces []*wal.Piece, wanted func(name string) bool, o Options) (*Result, error) {
	r := newRecovery(o)
	defer r.close()
	r.addPieces(pieces, wanted)
	return r.run(ctx)
}
