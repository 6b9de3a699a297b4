// Package backfill turns files of CSV and Parquet into TsFiles, which the other packages then read as they read any.
//
//	survey:   rows ─► which devices there are, what each column's values look like
//	decide:   flags, header, server and the surveys of all files ─► a type for each series
//	convert:  rows ─► records ─► sorted runs on disk ─► merge ─► chunks ─► a temporary TsFile
//
// So each file is read twice. Nothing of one can be used until all of it has been converted, which is what keeps a file
// with a bad cell from being loaded in part.
package backfill

import (
	"context"
	"errors"
	"io"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/manifest/exported"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/spill"
	"tsload/internal/tsfile"
)

// An Input is a file of rows.
type Input struct {
	Path   string
	Format Format
	Size   int64
	// Folder is where it is within a directory that was named, with forward slashes. Each key=value in that is a column.
	Folder string
	// Export is nil unless tsload exported the file.
	Export *Export
	// Repeat, if not nil, has the file read as it was for a split, whatever the Options say.
	Repeat *manifest.Conversion
}

// An Export is what tsload recorded of a file that it exported.
type Export struct {
	exported.Settings
	exported.Schema
	// Listed is nil for a file of Parquet that has been taken out of its folder.
	Listed *exported.File
}

// Options say how to convert.
type Options struct {
	Flags Flags
	// Precision is the unit of times that are integers, and of those in the TsFiles.
	Precision partition.Precision
	// Partitions, unless it is zero, are those that the TsFiles will be cut into. Chunks that end with them need no cutting.
	Partitions partition.Scheme
	// Server may be nil.
	Server Server

	Pool *pipeline.Pool
	// Begin is told how many bytes there are to read, and Progress of each stretch done. Both may be nil.
	Begin, Progress func(bytes int64)

	// limits are the usual ones unless a test has set them.
	limits *limits
}

// A Server tells what a destination has already. A database is "" where no file names one. Its errors end a conversion.
type Server interface {
	// Tags returns those of a table, or nil if there is no such table.
	Tags(ctx context.Context, table string) ([]string, error)
	// Lookup returns what is known of some devices, of the tree or of tables. It is called from any goroutine.
	Lookup(ctx context.Context, isTable bool, ids []tsfile.DeviceID) (Known, error)
}

// Known is what a server has of the devices that were looked up.
type Known interface {
	// Types returns what tells the type of each series that a device has.
	Types(id tsfile.DeviceID) func(measurement string) (t tsfile.DataType, exists bool)
	IsAligned(id tsfile.DeviceID) (aligned, exists bool)
}

// A Result has an Output for each input. They can be read until Close.
type Result struct {
	Outputs []Output
	disk    *spill.Disk
	scratch *spill.Scratch
}

// An Output is what came of a file. If it has problems, it has nothing else.
type Output struct {
	// Data is a TsFile.
	Data *io.SectionReader
	// Content covers the file's bytes and how they were read. It does not depend on how Data is encoded.
	Content    source.Content
	Stamp      source.Stamp
	Conversion *manifest.Conversion
	Reading    Reading
	// The last of the problems is about the file as a whole.
	fault.Findings
}

// Close frees the outputs' memory and disk space.
func (r *Result) Close() {
	r.scratch.Close()
	r.disk.CloseAllBut(nil)
}

// A conversion is one call of Convert.
type conversion struct {
	Options
	files []*file
	// runs has what is needed only until its file is converted, and outputs the TsFiles.
	runs, outputs *spill.Scratch
}

// Convert reads files. One that is bad gets problems, and the rest go on. The error is that of ctx, of
// the flags, of the server or of the temporary files.
func Convert(ctx context.Context, inputs []Input, o Options) (*Result, error) {
	// The runs have files of their own, so that they are gone before the system would write them out.
	ofRuns := &spill.Disk{Purpose: "sorting rows"}
	defer ofRuns.CloseAllBut(nil)
	disk := &spill.Disk{Purpose: "converted rows"}
	c := &conversion{Options: o, runs: ofRuns.NewScratch(inMemory), outputs: disk.NewScratch(inMemory)}
	if c.limits == nil {
		c.limits = limitsFor(o.Pool)
	}
	if c.Progress == nil {
		c.Begin, c.Progress = func(int64) {}, func(int64) {}
	}
	result := &Result{disk: disk, scratch: c.outputs}
	if err := c.run(ctx, inputs); err != nil {
		result.Close()
		return nil, err
	}
	for _, f := range c.files {
		result.Outputs = append(result.Outputs, f.output)
	}
	return result, nil
}

// inMemory is how much of a scratch stays off the disk, so that a small file needs none.
const inMemory = 1 << 20

func (c *conversion) run(ctx context.Context, inputs []Input) error {
	if err := c.makeFiles(ctx, inputs); err != nil {
		return err
	}
	if err := c.eachFile(ctx, (*file).survey); err != nil {
		return err
	}
	if err := c.checkTypesWereUsed(); err != nil {
		return err
	}
	inferTypes(c.files)
	return c.eachFile(ctx, (*file).convert)
}

func (c *conversion) makeFiles(ctx context.Context, inputs []Input) error {
	given, err := newRules(c.Flags, c.Precision)
	if err != nil {
		return err
	}
	if c.Server != nil && given.Table != "" && len(given.Tags) == 0 {
		given.serverTags, err = c.Server.Tags(ctx, given.tableName())
		if err != nil {
			return err
		}
	}
	for _, in := range inputs {
		f := &file{Input: in, conversion: c, rules: given}
		if in.Repeat != nil {
			f.rules, err = newRules(in.Repeat.RowFlags, in.Repeat.Precision)
		}
		if err != nil {
			return err
		}
		c.files = append(c.files, f)
		c.Begin(2 * in.Size)
	}
	return nil
}

// A fatalError is no fault of the file in hand, and so ends the conversion.
type fatalError struct{ error }

// eachFile passes over the files that have failed.
func (c *conversion) eachFile(ctx context.Context, do func(*file, context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Text takes several times its size as records, and more if it is compressed.
	const growth = 8
	weight := func(i int) int64 { return growth * c.files[i].Size }
	return c.Pool.EachFile(ctx, len(c.files), weight, func(i int, _ float64) {
		f := c.files[i]
		if f.hasFailed() {
			return
		}
		err := do(f, ctx)
		fatal, isFatal := errors.AsType[fatalError](err)
		_, isOfDisk := errors.AsType[spill.Error](err)
		switch {
		case isFatal:
			stop(fatal.error)
		case isOfDisk:
			stop(err)
		case err != nil && ctx.Err() == nil:
			f.fail(err)
		}
	})
}

// checkTypesWereUsed fails for a --type that names no column, since the one that was meant would get a type from its values.
func (c *conversion) checkTypesWereUsed() error {
	if slices.ContainsFunc(c.files, func(f *file) bool { return f.hasFailed() || f.Repeat != nil }) {
		return nil
	}
	first := c.files[0]
	for _, rule := range first.rules.types {
		usesIt := func(f *file) bool { return slices.Contains(f.layout.usedTypes, rule.column) }
		if rule.column != otherColumns && !slices.ContainsFunc(c.files, usesIt) {
			return wrongFlag("--type names the column %q, which no file has", rule.column).Advise("%s has %s", first.Path, first.layout.listColumns())
		}
	}
	return nil
}
