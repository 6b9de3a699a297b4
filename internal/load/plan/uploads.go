package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/readback"
	"tsload/internal/sink"
	"tsload/internal/sink/upload"
	"tsload/internal/tsfile"
	"tsload/internal/verify"
	"tsload/internal/view"
	"tsload/internal/walk"
)

// A Delivery is neighbouring units that are read together, and counted together once they have been sent.
// Its fields are set by the time that it has ended.
type Delivery struct {
	// Units has those whose last upload has come, those that need none, and those that were abandoned.
	Units []*Unit
	// Figures are about what was sent.
	Figures  view.Figures
	Warnings fault.List

	view *view.View
	// counts is nil unless the uploads held all that is to be counted.
	counts *readback.Counts
}

// scopeSize is about how much a delivery has, unless its files tie more together. A count takes tens of
// milliseconds however little it covers.
const scopeSize = 64 << 20

func (u *Unit) viewOf(files []*File) view.Unit {
	viewed := view.Unit{Space: u.space, Partition: u.ID.Partition}
	for _, f := range files {
		viewed.Files = append(viewed.Files, f.View)
	}
	return viewed
}

// deliverAll stops at a file that turns out to be bad, and returns the units that are not finished.
func (b *batch) deliverAll(ctx context.Context, units []*Unit) (unfinished []*Unit, err error) {
	for len(units) > 0 {
		n := b.nextDelivery(units)
		d := &Delivery{view: b.view}
		err := b.deliver(ctx, d, units[:n])
		bad, isBad := errors.AsType[*view.FileError](err)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case isBad:
			return b.interrupt(d, units, bad)
		case err != nil:
			return nil, err
		}
		if err := b.emit(Step{Ended: d}); err != nil {
			return nil, err
		}
		units = units[n:]
	}
	return nil, nil
}

// nextDelivery returns how many of the units go together: all with something to send, or all without.
func (b *batch) nextDelivery(units []*Unit) int {
	var scope view.Scope
	sends := len(units[0].Sent) > 0
	for n, u := range units {
		files := u.Sent
		if !sends {
			files = u.counted
		}
		if len(u.Sent) > 0 != sends || !scope.Extend(u.viewOf(files), scopeSize) {
			return n
		}
	}
	return len(units)
}

// interrupt ends a delivery with the units that it has finished, and returns the other units.
func (b *batch) interrupt(d *Delivery, units []*Unit, bad *view.FileError) ([]*Unit, error) {
	if err := b.leaveOut(b.files[bad.File.Order], bad.Err); err != nil {
		return nil, err
	}
	finished := map[*Unit]bool{}
	for _, u := range d.Units {
		finished[u] = true
		u.counted = slices.DeleteFunc(slices.Clone(u.counted), func(f *File) bool { return f.bad })
	}
	return slices.DeleteFunc(slices.Clone(units), func(u *Unit) bool { return finished[u] }), b.emit(Step{Ended: d})
}

func (b *batch) deliver(ctx context.Context, d *Delivery, units []*Unit) error {
	if len(units[0].Sent) == 0 {
		d.Units = units
		return nil
	}
	counts := readback.NewCounts(units[0].TableDatabase())
	var merged []*Unit
	var viewed []view.Unit
	for _, u := range units {
		sentAsIs, err := b.sendAsIs(ctx, d, u, counts)
		if err != nil {
			return err
		}
		if !sentAsIs {
			merged = append(merged, u)
			viewed = append(viewed, u.viewOf(u.Sent))
		}
	}
	for _, scope := range view.Scopes(viewed, scopeSize) {
		if err := b.sendScope(ctx, d, scope, merged[:len(scope.Units)], counts); err != nil {
			return err
		}
		merged = merged[len(scope.Units):]
	}
	if !slices.ContainsFunc(units, func(u *Unit) bool { return len(u.counted) > len(u.Sent) }) {
		d.counts = counts
	}
	return nil
}

// TableDatabase is "" in the tree model.
func (u *Unit) TableDatabase() string {
	if !u.space.Table {
		return ""
	}
	return u.space.Database
}

func (b *batch) emitUpload(up *Upload) error {
	if up.Last {
		up.Delivery.Units = append(up.Delivery.Units, up.Unit)
	}
	return b.emit(Step{Upload: up})
}

// sendAsIs sends a unit that is one sound file as that file's own bytes. It leaves any other alone.
func (b *batch) sendAsIs(ctx context.Context, d *Delivery, u *Unit, counts *readback.Counts) (sent bool, err error) {
	f := u.Sent[0]
	// The size of a file of rows does not tell that of its TsFile.
	if f.Size > b.UploadSize || u.selection != nil || f.Frozen.IsConversion() {
		return false, nil
	}
	fits, err := b.view.NeedsNoChange(ctx, u.viewOf(u.Sent))
	if err != nil {
		return false, &view.FileError{File: f.View, Err: err}
	}
	if !fits {
		return false, nil
	}
	if err := b.emit(Step{Reading: string(f.Path)}); err != nil {
		return false, err
	}
	data, file, err := b.readIfSound(ctx, f)
	if err != nil {
		return false, &view.FileError{File: f.View, Err: err}
	}
	if file == nil {
		return false, nil
	}
	if err := counts.AddFile(file); err != nil {
		return false, err
	}
	d.Figures.Kept += f.View.Extent.Points
	return true, b.emitUpload(&Upload{Delivery: d, Unit: u, Bytes: data, Extent: f.View.Extent, Last: true, AsIs: true})
}

// readIfSound checks the very bytes that it returns. The file is nil if anything is to be said against them.
func (b *batch) readIfSound(ctx context.Context, f *File) ([]byte, *tsfile.File, error) {
	src, err := b.View.Cache.Get(ctx, f.View.Input)
	if err != nil {
		return nil, nil, err
	}
	defer b.View.Cache.Put(src)
	data, err := src.Bytes()
	if err != nil {
		return nil, nil, err
	}
	file, err := tsfile.Open(ctx, src.Path, bytes.NewReader(data), src.Size)
	if err != nil {
		return nil, nil, err
	}
	sound, err := verify.IsSound(ctx, b.View.Pool, &walk.File{File: file})
	if !sound {
		return nil, nil, err
	}
	return data, file, nil
}

// both gives each chunk to two sinks.
type both [2]sink.Sink

func (sinks both) Add(c *sink.Chunk) error { return cmp.Or(sinks[0].Add(c), sinks[1].Add(c)) }

// sendScope makes the uploads of the scope's units.
func (b *batch) sendScope(ctx context.Context, d *Delivery, scope *view.Scope, units []*Unit, counts *readback.Counts) error {
	// A window's chunks reach beyond it, and a step may pass its size, so both leave the sink room.
	reader, err := b.view.Open(ctx, scope, view.ReadOptions{WindowSize: b.UploadSize / 2, Selection: units[0].selection})
	if err != nil {
		return err
	}
	stepSize := b.UploadSize / 3
	files := upload.New(upload.Options{Version: reader.Version, Metadata: reader.Metadata, Target: b.View.Target, FileSize: b.UploadSize})
	counts.AddSchemas(reader.Metadata.Schemas)
	path, isSelected := string(units[0].Sent[0].Path), units[0].selection != nil
	defer func() {
		reader.Close()
		if isSelected {
			reader.Figures.Deleted, reader.Figures.Overwritten = 0, 0 // they count what was not selected too
		}
		d.Figures.Add(reader.Figures)
		d.Warnings = append(d.Warnings, reader.Warnings.Faults()...)
		for _, change := range files.Adaptations {
			d.Warnings = append(d.Warnings, fault.New(fault.Adapted, path, "%s", change))
		}
	}()

	for len(units) > 0 {
		if !slices.ContainsFunc(units, func(u *Unit) bool { return !b.IsAbandoned(u) }) {
			d.Units = append(d.Units, units...)
			return nil
		}
		if err := b.emit(Step{Reading: string(units[0].Sent[0].Path)}); err != nil {
			return err
		}
		if err := reader.Step(ctx, both{files, counts}, stepSize); err != nil {
			return err
		}
		units, err = b.takeUploads(ctx, d, reader, files, units)
		if err != nil {
			return err
		}
	}
	return nil
}

// takeUploads yields what is due after a step, and returns the units that are not finished.
func (b *batch) takeUploads(ctx context.Context, d *Delivery, reader *view.Reader, files *upload.Sink, units []*Unit) ([]*Unit, error) {
	unfinished := reader.Unfinished()
	// Nothing leaves before it is known to be from the files that were identified.
	checkUnchanged := sync.OnceValue(reader.CheckUnchanged)
	for {
		file, err := files.Take(ctx, unfinished)
		if err != nil {
			return nil, err
		}
		if file == nil && (len(units) == 0 || unfinished.Overlaps(units[0].ID.Partition)) {
			return units, nil
		}
		if err := checkUnchanged(); err != nil {
			return nil, err
		}
		// Finished files come in time order, so a finished unit before this one has nothing more to come.
		for len(units) > 0 && !unfinished.Overlaps(units[0].ID.Partition) && (file == nil || units[0].ID.Partition.End < file.Partition.Start) {
			if err := b.emitUpload(&Upload{Delivery: d, Unit: units[0], Last: true}); err != nil {
				return nil, err
			}
			units = units[1:]
		}
		if file == nil {
			return units, nil
		}
		i := slices.IndexFunc(units, func(u *Unit) bool { return u.ID.Partition == file.Partition })
		if i < 0 {
			return nil, fault.Bug("%s have data, though no index showed any", file.Partition.Describe())
		}
		up := &Upload{Delivery: d, Unit: units[i], Bytes: file.Bytes, Extent: file.Extent, Last: !unfinished.Overlaps(file.Partition)}
		if up.Last {
			units = units[1:]
		}
		if err := b.emitUpload(up); err != nil {
			return nil, err
		}
	}
}
