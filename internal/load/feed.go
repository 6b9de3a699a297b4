package load

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// journalPath leaves a link to a file as it is, since deletion files may lie beside the link.
func journalPath(in Input) journal.Path {
	dir, name := filepath.Split(in.Path)
	if real, err := source.RealPath(cmp.Or(dir, ".")); err == nil {
		return journal.Path(filepath.Join(real, name))
	}
	return journal.Path(in.Real)
}

// entryFor reads a file whole, for the key that the journal knows it by.
func (r *run) entryFor(ctx context.Context, in Input) (e journal.Entry, err error) {
	e = journal.Entry{Path: journalPath(in), Origin: in.Origin}
	if e.Stamp, err = source.StampOf(string(e.Path)); err != nil {
		return e, err
	}
	src, err := source.Open(in.Input)
	if err != nil {
		return e, err
	}
	defer src.Close()
	e.Content, err = src.Content(ctx)
	if err = src.CheckUnchanged(err); err == nil && in.listed != "" && in.listed != e.Checksum {
		err = fault.New(fault.Altered, in.Path, "the checksum is %s, but the manifest says %s", e.Checksum, in.listed).Advise("split the source again with --force")
	}
	e.Key = journal.KeyOf(e.Checksum, in.Origin)
	return e, err
}

// warnIfChanged speaks up when a file that a server has, in whole or part, is no longer the same.
func (r *run) warnIfChanged(e *journal.Entry) error {
	before, err := r.journal.AtPath(e.Path)
	switch {
	case before == nil || !before.Sent:
	case before.Key != e.Key:
		r.warn(fault.New(fault.Changed, string(e.Path), "the file changed after it was delivered; the new one is sent, and the old points stay on the server"))
	case !slices.Equal(before.DeletionFiles, e.DeletionFiles):
		r.warn(fault.New(fault.Changed, string(e.Path), "its deletions changed after it was delivered, and loading cannot take points back").
			Advise("make the same deletions on the server"))
	}
	return err
}

// offerAll appends the inputs of a single load, while the queues already work on the first.
func (r *run) offerAll(ctx context.Context, inputs []Input) error {
	offered := map[journal.Key]string{}
	for _, in := range inputs {
		e, err := r.entryFor(ctx, in)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			e = unreadable(e, in, err)
		}
		if twin, ok := offered[e.Key]; ok && err == nil {
			r.warn(fault.New(fault.Extra, in.Path, "it has the same bytes as %s, so it is sent only once", twin))
			r.Progress(in.Size * int64(len(r.queues)))
			continue
		}
		offered[e.Key] = in.Path
		if err == nil {
			if err := r.warnIfChanged(&e); err != nil {
				return err
			}
		}
		if err := r.journal.Append(e); err != nil {
			return err
		}
	}
	return nil
}

// unreadable makes an entry of a file that cannot be sent, so that it fails in its turn: it is then
// listed by status, and holds back the files that must come after it.
func unreadable(e journal.Entry, in Input, why error) journal.Entry {
	e.Content, e.Fault = manifest.Content{Size: in.Size}, fault.Of(why)
	e.Key = journal.KeyOf(checksum.Of([]byte(e.Path)), in.Origin)
	return e
}
