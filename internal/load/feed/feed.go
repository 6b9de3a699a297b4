// Package feed offers a dataset's files to the journal: all at once, or as they arrive.
package feed

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/pipeline"
	"tsload/internal/shape"
	"tsload/internal/shard/divide"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// A Feeder reads files for what identifies them, and says how each relates to the one that was at its path before.
type Feeder struct {
	Journal *journal.Journal
	Cache   *source.Cache
	Pool    *pipeline.Pool
	// Shape may be nil.
	Shape *shape.Shape
	// Division is nil without shards.
	Division *divide.Division
	Warn     func(*fault.Error)
	// Progress is told of the bytes read.
	Progress func(bytes int64)

	lastArrival int64
}

// maxReplaced is how many earlier contents of a path an entry names. Each matters only until its units
// have been sent again.
const maxReplaced = 16

// RestoreKnown puts back among a dataset's files those of which nothing is selected, if the journal has their paths, and
// reports whether there were any. What was sent of such a path may hide points of other files, which must show again.
func (f *Feeder) RestoreKnown(data *dataset.Dataset) bool {
	known := slices.DeleteFunc(slices.Clone(data.Unselected), func(file *dataset.File) bool { return !f.isKnown(file) })
	data.Files = append(data.Files, known...)
	return len(known) > 0
}

func (f *Feeder) isKnown(file *dataset.File) bool { return f.Journal.AtPath(pathOf(file)) != nil }

// OfferAll offers the files of a single load, which are in the order of overwrites.
func (f *Feeder) OfferAll(ctx context.Context, files []*dataset.File) error {
	f.lastArrival = f.Journal.LastArrival()
	entries, err := f.identify(ctx, files)
	if err != nil {
		return err
	}
	for i := range entries {
		e := &entries[i]
		before := f.Journal.AtPath(e.Path)
		if before == nil {
			e.Arrival = f.nextArrival()
			continue
		}
		f.succeed(e, before)
		// A file that was written anew is asked for anew, though with the same content.
		e.Unchanged = e.Unchanged && e.Stamp == before.Stamp
	}
	f.displace(entries, files)
	return f.Journal.Append(entries...)
}

// displace has each entry replace what was offered of another replica, so that it ends on top of that
// whichever was sent first.
func (f *Feeder) displace(entries []journal.Entry, files []*dataset.File) {
	// The files of one replica displace the same others, which the first of those stands for.
	keys := map[*dataset.File][]journal.Key{}
	warnings := fault.Tally{Keep: 1}
	for i, file := range files {
		if len(file.Displaces) == 0 {
			continue
		}
		displaced, ok := keys[file.Displaces[0]]
		if !ok {
			displaced = f.displacedKeys(file)
			keys[file.Displaces[0]] = displaced
		}
		e := &entries[i]
		fresh := slices.DeleteFunc(slices.Clone(displaced), func(key journal.Key) bool { return key == e.Key() || slices.Contains(e.Replaces, key) })
		e.Replaces = slices.Concat(e.Replaces, fresh)
		if len(fresh) > 0 && !ok {
			warnings.Add(fault.New(fault.Replicas, file.Path, "an earlier run took another replica of this partition; this one goes on top, and any points that only the other had stay on the server").
				Advise("`tsload verify --server --exact` finds them"))
		}
	}
	for _, warning := range warnings.Faults() {
		f.Warn(warning)
	}
}

func (f *Feeder) displacedKeys(file *dataset.File) (keys []journal.Key) {
	for _, other := range file.Displaces {
		known := f.Journal.AtPath(pathOf(other))
		if known != nil && known.Fault == nil {
			keys = append(keys, known.Key())
		}
	}
	return keys
}

func (f *Feeder) nextArrival() int64 {
	f.lastArrival++
	return f.lastArrival
}

// pathOf leaves a link to a file as it is, since deletion files may lie beside the link.
func pathOf(file *dataset.File) journal.Path {
	dir, name := filepath.Split(file.Path)
	real, err := storage.RealPath(cmp.Or(dir, "."))
	if err == nil {
		return journal.Path(storage.Join(real, name))
	}
	return journal.Path(file.Real)
}

func entryOf(file *dataset.File) journal.Entry {
	e := journal.Entry{
		Path: pathOf(file), Content: source.Content{Size: file.Size}, Frozen: file.Frozen,
		Database: file.Database, Argument: file.Argument, Rank: file.Rank,
	}
	if file.Reshaping.Shape != nil {
		e.Database = file.Reshaping.Database
	}
	return e
}

// identify reads the files whole. One that cannot be read gets an entry too, so that it fails in its turn
// and status lists it. The error is that of ctx.
func (f *Feeder) identify(ctx context.Context, files []*dataset.File) ([]journal.Entry, error) {
	entries := make([]journal.Entry, len(files))
	return entries, f.Pool.EachFile(ctx, len(files), func(i int) int64 { return files[i].Size }, func(i int, _ float64) {
		e := entryOf(files[i])
		in := e.Input(f.Shape)
		in.Part = f.partOf(files[i])
		content, stamp, err := f.Cache.Identify(ctx, in)
		if err == nil {
			err = files[i].CheckListed(ctx, content)
		}
		e.Stamp = stamp
		if err == nil {
			e.Content = content
		} else {
			e.Fault = fault.Of(err)
		}
		entries[i] = e
		f.Progress(files[i].Size)
	})
}

// succeed gives an entry the place of the one before it at its path, and warns if a server has that
// one and cannot take it back.
func (f *Feeder) succeed(e *journal.Entry, before *journal.Known) {
	e.Arrival = before.Arrival
	e.Replaces = before.Replaces
	sameKey := e.Key() == before.Key()
	e.Unchanged = sameKey && e.Fault == nil && e.Database == before.Database
	if sameKey || before.Fault != nil {
		return
	}
	e.Replaces = append(slices.Clone(e.Replaces[max(len(e.Replaces)+1-maxReplaced, 0):]), before.Key())
	switch {
	case !before.Delivered || e.Fault != nil:
	case f.Division != nil && e.Stamp == before.Stamp && (e.IsOfSelection() || before.IsOfSelection()):
		// It is the share that has changed.
	case e.Checksum != before.Checksum:
		f.Warn(fault.New(fault.Changed, string(e.Path), "the file changed after it was delivered; the new one is sent, and points that only the old one had stay on the server"))
	default:
		f.Warn(fault.New(fault.Changed, string(e.Path), "its deletions changed after it was delivered, and loading cannot take points back").
			Advise("make the same deletions on the server"))
	}
}
