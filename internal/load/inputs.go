package load

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// An Input is a file to load, with what decides its turn.
type Input struct {
	source.Input
	Origin *manifest.Origin
	// listed is the checksum that a split's manifest has for it, or "".
	listed checksum.Sum
	turn   [4]int64
}

// FindInputs lists files, data directories and split folders in the order in which they must be
// loaded: of two points with one timestamp, the one loaded later wins.
func FindInputs(paths []string) ([]Input, fault.Findings) {
	return new(lister).list(paths)
}

// A lister reads each manifest once, for as long as it does not change.
type lister struct {
	splits   map[string]*splitFolder
	problems fault.List
}

type splitFolder struct {
	stamp   source.Stamp
	outputs map[string]listedOutput // by real path
	err     error
}

type listedOutput struct {
	source *manifest.Source
	sum    checksum.Sum
}

func (l *lister) list(paths []string) ([]Input, fault.Findings) {
	found, problems := source.Find(paths)
	l.problems = problems
	named := map[string]bool{}
	for _, path := range paths {
		if real, err := source.RealPath(path); err == nil {
			named[real] = true
		}
	}
	// The split folder, if any, that each folder is in, and whether the user named all of it.
	type home struct {
		dir   string
		split *splitFolder
		whole bool
	}
	homes := map[string]home{}
	splits := map[string]*splitFolder{}
	var homeOf func(dir string) home
	homeOf = func(dir string) home {
		h, ok := homes[dir]
		if ok {
			return h
		}
		if parent := filepath.Dir(dir); parent != dir {
			h = homeOf(parent)
		}
		if split := l.splitAt(dir); split != nil {
			splits[dir], h = split, home{dir, split, within(dir, named)}
			if h.whole {
				l.checkWhole(dir, split)
			}
		}
		homes[dir] = h
		return h
	}
	for dir := range named {
		homeOf(dir)
	}

	var inputs []Input
	system := fault.Tally{Keep: 1}
	for _, in := range found {
		one := Input{Input: in, Origin: in.Origin()}
		switch h := homeOf(filepath.Dir(in.Real)); {
		case h.split != nil && h.split.outputs[in.Real].source != nil:
			output := h.split.outputs[in.Real]
			one.Origin, one.listed = output.source.IoTDB, output.sum
		case h.whole && h.split.err == nil:
			l.problems = append(l.problems, fault.New(fault.Extra, in.Path, "the manifest of %s does not list this file, so it is not sent", h.dir).
				Advise("load it by its own name, or move it away"))
			continue
		case h.whole:
			continue
		}
		if one.isSystemData() {
			system.Add(fault.New(fault.Extra, in.Path, "left out, as %s is the old server's own database", one.Origin.Database).
				Advise("name that database's folder itself to load it"))
			continue
		}
		one.turn = turnOf(&one)
		inputs = append(inputs, one)
	}
	l.splits = splits
	slices.SortStableFunc(inputs, compareTurns)
	return inputs, fault.Findings{Problems: l.problems, Warnings: system.Faults()}
}

// isSystemData reports whether a search came upon a server's metrics or audit log, which another
// server would mix with its own or refuse.
func (in *Input) isSystemData() bool {
	return in.Origin != nil && strings.HasPrefix(strings.TrimPrefix(in.Origin.Database, "root."), "__") &&
		slices.Contains(strings.Split(in.Folder, "/"), in.Origin.Database)
}

func within(dir string, named map[string]bool) bool {
	for !named[dir] && filepath.Dir(dir) != dir {
		dir = filepath.Dir(dir)
	}
	return named[dir]
}

func (l *lister) splitAt(dir string) *splitFolder {
	stamp, err := source.StampOf(filepath.Join(dir, manifest.FileName))
	if err != nil {
		if _, err := os.Stat(filepath.Join(dir, manifest.WorkFolder)); err != nil {
			return nil
		}
		return &splitFolder{}
	}
	if known := l.splits[dir]; known != nil && known.stamp == stamp {
		return known
	}
	split := &splitFolder{stamp: stamp, outputs: map[string]listedOutput{}}
	m, err := manifest.Read(dir)
	if split.err = err; m != nil {
		for _, s := range m.Sources {
			for _, o := range s.Outputs {
				split.outputs[filepath.Join(dir, filepath.FromSlash(o.Path))] = listedOutput{s, o.Checksum}
			}
		}
	}
	return split
}

func (l *lister) checkWhole(dir string, split *splitFolder) {
	if split.err != nil {
		l.problems = append(l.problems, fault.Of(split.err))
	}
	if _, err := os.Stat(filepath.Join(dir, manifest.WorkFolder)); err == nil {
		l.problems = append(l.problems, fault.New(fault.Unfinished, dir, "a split into this folder is running or was interrupted").
			Advise("wait for it, or run the same split command again"))
	}
	var missing []string
	for path := range split.outputs {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, path)
		}
	}
	slices.Sort(missing)
	for _, path := range missing {
		l.problems = append(l.problems, fault.New(fault.Missing, path, "the manifest lists this output, but it is not there").Advise("run the split again"))
	}
}

func compareTurns(a, b Input) int { return slices.Compare(a.turn[:], b.turn[:]) }

// serverName is the name that IoTDB gives a file: its time of creation, its version and two counts.
var serverName = regexp.MustCompile(`^(\d{1,18})-(\d{1,18})(?:-\d+){1,2}\.tsfile$`)

// turnOf puts the files of data directories in the server's order: sequence files, and then
// unsequence files by version. Before them come other files that have a server's name, in the
// order that its LOAD takes them, and before those all the rest, as they were listed.
func turnOf(in *Input) [4]int64 {
	if o := in.Origin; o != nil {
		space := int64(2)
		if o.Space == "unsequence" {
			space = 3
		}
		return [4]int64{space, o.Partition, *cmp.Or(o.Version, new(int64)), *cmp.Or(o.CreatedMS, new(int64))}
	}
	if m := serverName.FindStringSubmatch(filepath.Base(in.Path)); m != nil {
		created, _ := strconv.ParseInt(m[1], 10, 64)
		version, _ := strconv.ParseInt(m[2], 10, 64)
		return [4]int64{1, created, version}
	}
	return [4]int64{}
}
