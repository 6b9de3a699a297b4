package recovery

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/wal"
)

// checkVersions looks for missing log files that had rows of a wanted memtable.
//
// The server deletes any file in which no live memtable has an entry, so most gaps are normal and prove nothing.
// Little can be known. A memtable's first entry nearly always lands in its first version. And while no
// memtable has been flushed, the server can have deleted only files that had no entries at all.
func (r *recovery) checkVersions() {
	for _, n := range r.nodes {
		deletableFrom := n.deletableFrom()
		for _, number := range slices.Sorted(maps.Keys(n.memtables)) {
			m := n.memtables[number]
			if !m.output.hasFailed() {
				r.checkVersionsOf(n, m, deletableFrom)
			}
		}
	}
}

// deletableFrom returns the first version that can have had entries of a memtable that is flushed.
func (n *node) deletableFrom() int64 {
	if !n.log.Checkpoint.Complete {
		return 0
	}
	first := int64(math.MaxInt64)
	for _, m := range n.log.Checkpoint.Memtables {
		if !m.Live {
			first = min(first, m.FirstVersion)
		}
	}
	return first
}

func (r *recovery) checkVersionsOf(n *node, m *memtable, deletableFrom int64) {
	const advice = "if this folder is a copy, copy the server's wal folder again, whole"
	needed := max(m.FirstVersion, m.base)
	i, found := slices.BinarySearch(n.versions, needed)
	if !found && (i == len(n.versions) || needed < deletableFrom) {
		if r.running {
			m.output.fail(logChanged(n.log.Node, "a file of the log was removed"))
			return
		}
		lost := fault.New(fault.NoLog, n.log.Node, "the log file of version %d is missing, which had the first rows of %s", needed, m.File).
			Advise(advice + "; or keep the later rows with --salvage")
		r.lose(m, lost)
		return
	}
	for found && i+1 < len(n.versions) && needed+1 < deletableFrom {
		i++
		needed++
		found = n.versions[i] == needed
	}
	doubt := "the server deleted it"
	if found && n.newestIsClosed {
		found, needed, doubt = false, slices.Max(n.versions)+1, "the server stopped just before it made that file"
	}
	// A running server's own folder lacks nothing.
	if !found && !r.running {
		r.warn(fault.New(fault.NoLog, n.log.Node, "the log file of version %d is missing, and may have had rows of %s, unless %s", needed, m.File, doubt).Advise(advice))
	}
}

// lose is for rows that are known to be lost, without which the later ones are still sound.
func (r *recovery) lose(m *memtable, cause *fault.Error) {
	if !r.Salvage {
		m.output.fail(cause)
		return
	}
	m.output.Salvaged = cause
	r.warnOfSalvage(cause, "they are lost")
}

func logChanged(path, what string) *fault.Error {
	return fault.New(fault.Changed, path, "%s while it was read", what).Advise("run the command again")
}

// checkStillLive makes sure that a running server has deleted nothing that was needed. It keeps every entry
// of a memtable until it has noted the flush in the checkpoint.
func (r *recovery) checkStillLive(ctx context.Context) error {
	flushed := map[string]bool{}
	for _, n := range r.nodes {
		for _, m := range n.log.Checkpoint.Memtables {
			flushed[m.File] = flushed[m.File] || !m.Live
		}
		if len(n.memtables) == 0 {
			continue
		}
		now, err := wal.ReadCheckpoint(ctx, n.log.Node)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for _, m := range n.memtables {
			// These replace any other fault, which a restart that rewrites the log can cause.
			switch {
			case errors.Is(err, fs.ErrNotExist):
				m.output.Fault = logChanged(n.log.Node, "the log was removed")
			case err != nil:
				m.output.Fault = fault.Of(err)
			case !now.Memtables[m.Number].Live || now.Memtables[m.Number].File != m.File:
				m.output.Fault = m.output.flushedMeanwhile()
			}
		}
	}
	for _, out := range r.outputs {
		if flushed[out.Name] || !out.Logged && out.hasBeenWritten() {
			out.fail(out.flushedMeanwhile())
		}
	}
	return nil
}

func (out *output) flushedMeanwhile() *fault.Error {
	return logChanged(out.path(), "the server flushed the file")
}

// hasBeenWritten reports whether the server has done anything to the file since it made it.
func (out *output) hasBeenWritten() bool {
	if out.Unsealed.Path == "" {
		return false
	}
	info, err := storage.Stat(out.Unsealed.Path)
	return err != nil || info.Size() > 0
}

// path names the file for a message.
func (out *output) path() string {
	if out.Unsealed.Path == "" {
		return out.Name
	}
	return out.Unsealed.Path
}
