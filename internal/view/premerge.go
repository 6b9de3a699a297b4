package view

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"tsload/internal/catalog"
	"tsload/internal/sink"
	"tsload/internal/source"
	"tsload/internal/spill"
	"tsload/internal/tsfile"
)

// All files of a scope are open while it is read. Where they are too many, or have too many devices, they are first
// merged in groups, each into a temporary file. A group is neighbours in the order of overwrites, so the view of the
// temporary files is that of them all. Only the count of conflicts is then rough, as a point may lose within its group.

// A crowd is some files. It leaves out what an open file takes besides its devices, since groups shape the outputs,
// and must be the same for every shard and any memory.
type crowd struct{ files, devices int }

func (c crowd) with(f *File) crowd { return crowd{c.files + 1, c.devices + f.devices} }

func (c crowd) exceeds(limit crowd) bool { return c.files > limit.files || c.devices > limit.devices }

// groupsOf returns nil if the files can be read as they are, or if groups would not help.
func groupsOf(files []*File, limit crowd) (groups [][]*File) {
	var all crowd
	arguments := map[int]bool{}
	for _, f := range files {
		all = all.with(f)
		arguments[f.Argument] = true
	}
	if !all.exceeds(limit) {
		return nil
	}
	// Conflicts are told by argument, so those are kept apart unless they are themselves too many.
	keepsApart := len(arguments) <= limit.files/4
	var group crowd
	first := 0
	for i, f := range files {
		isFull := group.files >= 2 && group.with(f).exceeds(crowd{limit.files / 4, limit.devices / 2})
		if isFull || keepsApart && f.Argument != files[first].Argument {
			groups = append(groups, files[first:i])
			first, group = i, crowd{}
		}
		group = group.with(f)
	}
	if groups == nil {
		return nil
	}
	return append(groups, files[first:])
}

// premerge puts one temporary file in the place of each group. The Reader's figures then have what that has dropped.
func (r *Reader) premerge(ctx context.Context, groups [][]*File) error {
	r.disk = &spill.Disk{Purpose: "merging very many files in groups"}
	merged, held := r.disk.NewScratch(0), r.disk.NewScratch(heldInMemory)
	r.files = nil
	for _, group := range groups {
		out := &groupWriter{rope: spill.Rope{In: merged}, held: held}
		f, err := r.mergeGroup(ctx, group, out)
		if err != nil {
			return err
		}
		r.files = append(r.files, f)
	}
	r.Progress = nil
	return nil
}

func (r *Reader) mergeGroup(ctx context.Context, group []*File, out *groupWriter) (*File, error) {
	inner := r.view.newReader(r.scope, group, ReadOptions{Within: r.Within, Part: r.Part, Selection: r.Selection, Progress: r.Progress})
	defer inner.Close()
	if err := inner.open(ctx); err != nil {
		return nil, err
	}
	out.begin(inner.Version)
	if err := inner.ReadAll(ctx, out); err != nil {
		return nil, err
	}
	if err := out.end(ctx, inner.Metadata); err != nil {
		return nil, err
	}
	inner.Figures.Kept = 0
	r.Figures.Add(inner.Figures)
	r.Warnings.Add(inner.Warnings.Faults()...)

	last := group[len(group)-1]
	name := fmt.Sprintf("the %d files up to %s", len(group), last.Input.Path)
	frozen := source.FrozenBytes(io.NewSectionReader(&out.rope, 0, out.rope.Size()))
	f := &File{
		Input:         source.Input{Path: name, Size: out.rope.Size(), Stamp: frozen.Stamp(), Frozen: frozen, IsOutput: true},
		TableDatabase: r.scope.Space.Database, Argument: last.Argument,
		described: &catalog.File{Path: name, TableDatabase: r.scope.Space.Database},
	}
	src, err := r.view.Cache.Get(ctx, f.Input)
	if err != nil {
		return nil, err
	}
	defer r.view.Cache.Put(src)
	f.memory = src.MemoryInUse()
	return f, nil
}

const heldInMemory = 1 << 20

// A groupWriter is the sink that writes the chunks of all partitions into one temporary file.
type groupWriter struct {
	rope     spill.Rope
	buffered *bufio.Writer
	file     *tsfile.Writer
	// waiting are the chunks of an aligned device, whose bytes are held. They come with their partitions mixed,
	// and a file needs each time chunk just before its columns.
	waiting []waitingChunk
	held    *spill.Scratch
}

type waitingChunk struct {
	sink.Chunk
	bytes spill.Extent
}

func (w *groupWriter) begin(v tsfile.Version) {
	w.buffered = bufio.NewWriterSize(&w.rope, spill.PageSize)
	w.file = tsfile.NewWriter(w.buffered, v)
}

// Add is part of sink.Sink.
func (w *groupWriter) Add(c *sink.Chunk) (err error) {
	if len(w.waiting) > 0 && w.waiting[0].Device != c.Device {
		if err := w.writeWaiting(); err != nil {
			return err
		}
	}
	if c.Role == tsfile.NonAligned {
		return w.write(c)
	}
	later := waitingChunk{Chunk: *c}
	later.Bytes, later.Stats = nil, c.Stats.Clone()
	later.bytes, err = w.held.Add(c.Bytes)
	w.waiting = append(w.waiting, later)
	return err
}

func (w *groupWriter) writeWaiting() (err error) {
	slices.SortStableFunc(w.waiting, func(a, b waitingChunk) int { return cmp.Compare(a.Partition.Start, b.Partition.Start) })
	for _, c := range w.waiting {
		c.Bytes, err = c.bytes.Load()
		if err == nil {
			err = w.write(&c.Chunk)
		}
		if err != nil {
			return err
		}
	}
	w.waiting = w.waiting[:0]
	w.held.Empty()
	return nil
}

func (w *groupWriter) write(c *sink.Chunk) error {
	if err := w.file.WriteChunk(c.Device, &c.EncodedChunk); err != nil || w.file.LogSize() < heldInMemory {
		return err
	}
	return w.file.SpillLog(w.rope.In.Save)
}

func (w *groupWriter) end(ctx context.Context, meta tsfile.Metadata) error {
	if err := w.writeWaiting(); err != nil {
		return err
	}
	err := cmp.Or(w.file.Seal(ctx, meta), w.buffered.Flush())
	*w = groupWriter{rope: w.rope}
	return err
}
