package recovery

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
)

// A moment orders the entries of a log: the number of their sortJob in the high half, and their number in it
// in the low. The first is 1.
type moment = int64

// An output is a File that is being made.
type output struct {
	*File
	Unsealed Unsealed
	number   int
	version  tsfile.Version
	// ofTables says that its database is of the table model.
	ofTables bool
	// memtables is mostly one. Old servers can be set to flush several to one file.
	memtables []*memtable
	deletions mods.History
	// kept is nil if the unsealed file has no whole chunk group.
	kept *keptGroups
}

func (out *output) hasFailed() bool { return out.Fault != nil }

func (out *output) fail(e *fault.Error) {
	if out.Fault == nil {
		out.Fault = e
	}
}

// A memtable is one whose rows are wanted.
type memtable struct {
	wal.Memtable
	// slot is its place among the recovery's memtables.
	slot   int
	output *output
	// Its records count from the moment from to before the moment until, but for those of ignored snapshots.
	from, until moment
	ignored     map[moment]bool
	// seen says that one of its entries has been committed. If a snapshot stands in for those before, base is
	// the version that has it, and otherwise -1.
	seen bool
	base int64
}

func (m *memtable) counts(at moment) bool {
	return m.from <= at && at < m.until && (m.ignored == nil || !m.ignored[at])
}

// A node is a log with the memtables that are wanted of it.
type node struct {
	log       *wal.Log
	versions  []int64
	memtables map[int64]*memtable
	// newestIsClosed says that the newest file was found to have a footer. The server would have begun another at once.
	newestIsClosed bool
}

func (r *recovery) addOutputs(files []Unsealed) {
	for _, f := range files {
		out := &output{File: &File{Name: f.Name}, Unsealed: f, number: len(r.outputs), version: tsfile.V3}
		_, fromDatabase, _ := strings.Cut(f.Name, "/")
		out.ofTables = !strings.HasPrefix(fromDatabase, "root.")
		if out.ofTables || f.Version == tsfile.V4 {
			out.version = tsfile.V4
		}
		r.outputs = append(r.outputs, out)
		r.result.Files = append(r.result.Files, out.File)
		other := r.byName[f.Name]
		if other == nil {
			r.byName[f.Name] = out
			continue
		}
		twice := fault.New(fault.Replicas, f.Path, "%s has the same name, so the log does not say which of the two it stands for", other.Unsealed.Path).
			Advise("recover each DataNode by itself")
		out.fail(twice)
		other.fail(twice)
	}
}

func (r *recovery) addMemtable(m wal.Memtable, out *output, node string) *memtable {
	added := &memtable{Memtable: m, slot: len(r.memtables), output: out, until: math.MaxInt64, base: -1}
	r.memtables = append(r.memtables, added)
	out.memtables = append(out.memtables, added)
	out.Logged = true
	out.Node = node
	return added
}

// addNode finds the wanted memtables of a log, and adds a job for each file that can have their entries.
func (r *recovery) addNode(ctx context.Context, path string, until *wal.Position) error {
	log, err := wal.OpenLog(ctx, path)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.running && errors.Is(err, fs.ErrNotExist):
		r.noteUnreadable(logChanged(path, "the log was removed"))
		return nil
	case err != nil:
		r.noteUnreadable(fault.Of(err))
		return nil
	}
	n := &node{log: log, versions: log.Versions(), memtables: map[int64]*memtable{}}
	// The server never deletes its newest file.
	if until != nil && *until != (wal.Position{}) && (len(n.versions) == 0 || slices.Max(n.versions) < until.Version) {
		r.noteUnreadable(logChanged(path, "the log was begun anew"))
		return nil
	}
	r.nodes = append(r.nodes, n)
	first := int64(math.MaxInt64)
	for _, m := range log.Checkpoint.Live() {
		out := r.byName[m.File]
		switch {
		case out == nil:
		case out.Logged && out.Node != path:
			out.fail(fault.New(fault.Replicas, path, "this log and %s both have a memtable for %s", out.Node, m.File).
				Advise("name only the wal folders of one DataNode, each once"))
		default:
			n.memtables[m.Number] = r.addMemtable(m, out, path)
			first = min(first, m.FirstVersion)
		}
	}
	if damage := log.Checkpoint.Damage; damage != nil {
		r.checkpointDamaged(n, damage)
	}
	for _, version := range n.versions {
		if version >= first && (until == nil || version <= until.Version) {
			r.jobs = append(r.jobs, n.job(version, until))
		}
	}
	return nil
}

func (n *node) job(version int64, until *wal.Position) *sortJob {
	find := func(number int64) *memtable {
		m := n.memtables[number]
		if m == nil || version < m.FirstVersion {
			return nil
		}
		return m
	}
	read := func(ctx context.Context, visit func(*wal.Entry) error) error {
		sel := wal.Selection{Memtable: func(number int64) bool { return find(number) != nil }, Until: until}
		end, err := n.log.Read(ctx, version, sel, visit)
		if version == n.versions[len(n.versions)-1] {
			n.newestIsClosed = end.Ending == wal.Closed
		}
		return err
	}
	return &sortJob{node: n, version: version, size: n.log.Size(version), find: find, read: read}
}

func (r *recovery) noteUnreadable(e *fault.Error) {
	if r.unreadable == nil {
		r.unreadable = e
	}
}

// blameUnreadable fails the files whose memtables can be in a log that could not be read.
func (r *recovery) blameUnreadable() {
	for _, out := range r.outputs {
		if !out.Logged && r.unreadable != nil {
			out.fail(r.unreadable)
		}
	}
}

func (r *recovery) checkpointDamaged(n *node, damage *fault.Error) {
	if r.Salvage {
		r.warnOfSalvage(damage, "the rows of memtables that it names from here on are lost")
		return
	}
	r.noteUnreadable(damage)
	for _, m := range n.memtables {
		m.output.fail(damage)
	}
}

func (r *recovery) warnOfSalvage(damage *fault.Error, loss string) {
	r.warn(fault.New(fault.Salvaged, damage.File, "%s; %s", damage.Message, loss).At(damage.Offset).In(damage.Series))
}

// addPieces adds a job for each piece that has wanted entries.
func (r *recovery) addPieces(pieces []*wal.Piece, wanted func(name string) bool) {
	nodes := map[string]string{}
	for _, p := range pieces {
		for _, m := range p.Memtables {
			if m.File != "" && wanted(m.File) {
				nodes[m.File] = p.Node
			}
		}
	}
	var files []Unsealed
	for _, name := range sortedKeys(nodes) {
		files = append(files, Unsealed{Name: name})
	}
	r.addOutputs(files)
	for _, out := range r.outputs {
		r.addMemtable(wal.Memtable{File: out.Name}, out, nodes[out.Name])
	}
	for _, p := range pieces {
		memtables := map[int64]*memtable{}
		for number, m := range p.Memtables {
			if out := r.byName[m.File]; out != nil {
				memtables[number] = out.memtables[0]
			}
		}
		if len(memtables) > 0 {
			r.jobs = append(r.jobs, &sortJob{node: &node{memtables: memtables}, find: func(number int64) *memtable { return memtables[number] }, read: p.Read})
		}
	}
}

// hasAll reports whether the log has every version from one to another.
func (n *node) hasAll(from, to int64) bool {
	i, found := slices.BinarySearch(n.versions, from)
	j, foundLast := slices.BinarySearch(n.versions, to)
	return found && foundLast && int64(j-i) == to-from
}
