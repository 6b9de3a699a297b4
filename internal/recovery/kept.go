package recovery

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/storage"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// keptGroups are the whole chunk groups of a file whose flush was cut short.
type keptGroups struct {
	handle storage.File
	file   *walk.File
	// devices are in index order.
	devices []tsfile.DeviceID
	// A group from the offset finalFrom on is the final state of its device, and can be newer than the log.
	// One before it is from an earlier memtable, and the log goes on top of it.
	finalFrom int64
	// flushes is how many ended within them.
	flushes int
}

func (k *keptGroups) wholeFlushes() int {
	if k == nil {
		return 0
	}
	return k.flushes
}

func (k *keptGroups) close() {
	if k != nil {
		k.handle.Close()
	}
}

// keepGroups looks at the bytes of each unsealed file.
func (r *recovery) keepGroups(ctx context.Context) error {
	for _, out := range r.outputs {
		if out.Unsealed.Path == "" || out.hasFailed() {
			continue
		}
		err := r.keepGroupsOf(ctx, out)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			out.fail(fault.Of(err))
			continue
		}
		if out.Logged && r.earlierFlushes(out) > out.kept.wholeFlushes() {
			r.lose(out.memtables[0], fault.New(fault.Damaged, out.Unsealed.Path, "the file lacks rows that the server had flushed to it, which are no longer in the log").
				Advise("restore the file from a copy, or keep the other rows with --salvage"))
		}
	}
	return nil
}

func (r *recovery) keepGroupsOf(ctx context.Context, out *output) error {
	path := out.Unsealed.Path
	handle, err := storage.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() {
		if out.kept == nil {
			handle.Close()
		}
	}()
	found, err := findGroups(ctx, path, handle)
	if err != nil || found == nil {
		return err
	}
	if out.ofTables && found.version != tsfile.V4 {
		return fault.New(fault.Damaged, path, "the file is V3, which has no tables").Advise(emptyIt)
	}
	out.version = found.version
	file, err := found.prove(ctx, path, handle)
	if err != nil || file == nil {
		return err
	}
	file.Deletions, err = readDeletions(path)
	if err != nil {
		return err
	}
	kept := &keptGroups{handle: handle, file: file, flushes: len(found.flushEnds), finalFrom: found.finalFrom(len(out.memtables), r.earlierFlushes(out))}
	for d, err := range file.File.Devices() {
		if err != nil {
			return err
		}
		kept.devices = append(kept.devices, d.ID)
	}
	out.kept, out.KeptGroups = kept, len(found.ends)
	return nil
}

// earlierFlushes returns how many memtables have been flushed to a file, or -1 if its checkpoint may not know.
func (r *recovery) earlierFlushes(out *output) int {
	for _, n := range r.nodes {
		if n.log.Node != out.Node || !n.log.Checkpoint.Complete {
			continue
		}
		flushes := 0
		for _, m := range n.log.Checkpoint.Memtables {
			if m.File == out.Name && !m.Live {
				flushes++
			}
		}
		return flushes
	}
	return -1
}

func readDeletions(path string) (*mods.Set, error) {
	set := new(mods.Set)
	for _, suffix := range []string{mods.TextSuffix, mods.BinarySuffix} {
		data, err := storage.ReadFile(path + suffix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		add := set.AddText
		if suffix == mods.BinarySuffix {
			add = set.AddBinary
		}
		if err := add(data); err != nil {
			return nil, fault.New(fault.Deletions, path+suffix, "%v", err).Advise("mend or restore this file; without it, deleted points would come back")
		}
	}
	return set, nil
}

// addKeptRun gives each kept device an empty section, so that it is built even if the log has nothing for it.
func (r *recovery) addKeptRun() error {
	var run []byte
	for _, out := range r.outputs {
		if out.kept == nil {
			continue
		}
		for _, id := range out.kept.devices {
			run = appendSectionHead(run, sortKey(appendSortKey(nil, out.number, id)), 0)
		}
	}
	if len(run) == 0 {
		return nil
	}
	added, err := r.spills.Add(run)
	r.runs = append(r.runs, added)
	return err
}

// loadKept adds the points that the kept groups have of the device.
func (w *builder) loadKept(ctx context.Context) error {
	kept := w.batch.output.kept
	if kept == nil {
		return nil
	}
	d, err := kept.file.Device(w.id)
	if err != nil || d == nil {
		return err
	}
	for i := range d.Series {
		stored := &d.Series[i]
		w.isFinal = w.isFinal || stored.Chunks[len(stored.Chunks)-1].Offset >= kept.finalFrom
		if d.Erases(stored) {
			continue
		}
		if err := w.loadKeptSeries(ctx, d, stored); err != nil {
			return err
		}
	}
	return nil
}

func (w *builder) loadKeptSeries(ctx context.Context, d *walk.Device, stored *tsfile.Series) error {
	s := w.rows
	if stored.Role != tsfile.TimeColumn {
		s = w.seriesNamed([]byte(stored.Name))
		s.ColumnSchema = columnSchema(s.name, stored.Chunks[0].Format, tsfile.Field)
		s.used = w.table != nil
		// These points are rounded already, but those that the log puts on top are not.
		w.chooseDigits(s, -1)
	}
	for p, err := range w.walker.Points(d, stored, walk.Selection{Times: timerange.All}) {
		if err != nil {
			return err
		}
		size := s.size()
		switch {
		case s == w.rows:
			s.times = append(s.times, p.Time)
		case s.isText():
			s.addText(p.Time, p.Bytes)
		default:
			s.times, s.values = append(s.times, p.Time), append(s.values, p.Bits)
		}
		s.used = true
		w.notAligned = w.notAligned || stored.Role == tsfile.NonAligned
		w.held += s.size() - size
		if w.held < w.limit {
			continue
		}
		if err := cmp.Or(context.Cause(ctx), w.makeRoom()); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
