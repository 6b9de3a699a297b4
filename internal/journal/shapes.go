package journal

import (
	"bufio"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/storage"
)

// What a destination has of a file in one shape says nothing of the same file in another. So each shape is a load
// of its own, with a folder that has all that a state folder has:
//
//	STATE/journal                  the load without a shape
//	STATE/shapes/<key>/journal     one with a shape, which is in the journal's header
//	STATE/shards/0-of-3/...        the same two for a shard, which is in the header too
const shapesFolder, shardsFolder = "shapes", "shards"

// A Load is one of a state folder's.
type Load struct {
	// Dir has its journal.
	Dir   string
	Shape shape.Spec
	Shard shard.Shard
}

// LoadOfShard is LoadOf for a shard, which may be none.
func LoadOfShard(state string, spec shape.Spec, s shard.Shard) Load {
	if !s.IsZero() {
		state = filepath.Join(state, shardsFolder, s.FolderName())
	}
	load := LoadOf(state, spec)
	load.Shard = s
	return load
}

// LoadOf returns the one that has a shape, whether or not it has begun.
func LoadOf(state string, spec shape.Spec) Load {
	if spec.IsZero() {
		return Load{Dir: state}
	}
	_, digits, _ := strings.Cut(string(spec.Key()), ":")
	return Load{Dir: filepath.Join(state, shapesFolder, digits), Shape: spec}
}

// HasBegun reports whether it has a journal.
func (l Load) HasBegun() bool {
	_, err := os.Stat(filepath.Join(l.Dir, FileName))
	return err == nil
}

// Loads returns those that have begun in a state folder, in the order of their shapes and shards. It fails if there is none.
func Loads(state string) (loads []Load, err error) {
	shards, err := foldersIn(filepath.Join(state, shardsFolder))
	if err != nil {
		return nil, err
	}
	for _, top := range append(shards, state) {
		shapes, err := foldersIn(filepath.Join(top, shapesFolder))
		if err != nil {
			return nil, err
		}
		for _, dir := range append(shapes, top) {
			h, err := readHeaderAt(filepath.Join(dir, FileName))
			switch {
			case err == nil:
				loads = append(loads, Load{dir, h.Shape, h.Shard})
			case !errors.Is(err, fs.ErrNotExist):
				return nil, err
			}
		}
	}
	if len(loads) == 0 {
		return nil, unused(state)
	}
	slices.SortFunc(loads, func(a, b Load) int {
		return cmp.Or(strings.Compare(a.Shape.String(), b.Shape.String()), a.Shard.Compare(b.Shard))
	})
	return loads, nil
}

// foldersIn returns none if dir is not there.
func foldersIn(dir string) (folders []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	return folders, nil
}

func unused(state string) error {
	return fault.New(fault.BadUsage, state, "no load has used this state folder").Advise("name the load's folder with --state")
}

func readHeaderAt(path string) (header, error) {
	in, err := storage.Open(path)
	if err != nil {
		return header{}, err
	}
	defer in.Close()
	h, _, err := readHeader(bufio.NewReader(in), path)
	return h, err
}

// checkOwner keeps a load from skipping files that were delivered in another shape, or in part.
func (l *ledger) checkOwner(load Load) error {
	if l.shard != load.Shard {
		owner := "shard " + l.shard.String()
		if l.shard.IsZero() {
			owner = "a load without shards"
		}
		return fault.New(fault.State, load.Dir, "the journal here is that of %s", owner).Advise("give --state the folder that has %q in it, or another", shardsFolder)
	}
	if l.shape.Equal(load.Shape) {
		return nil
	}
	return fault.New(fault.State, load.Dir, "the journal here is that of a load with %s", cmp.Or(l.shape.String(), "no shape")).
		Advise("give --state the folder that has %q in it, or another", shapesFolder)
}
