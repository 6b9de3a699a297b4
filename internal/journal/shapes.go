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
	"tsload/internal/storage"
)

// What a destination has of a file in one shape says nothing of the same file in another. So each shape is a load
// of its own, with a folder that has all that a state folder has:
//
//	STATE/journal                  the load without a shape
//	STATE/shapes/<key>/journal     one with a shape, which is in the journal's header
const shapesFolder = "shapes"

// A Load is one of a state folder's.
type Load struct {
	// Dir has its journal.
	Dir   string
	Shape shape.Spec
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

// Loads returns those that have begun in a state folder, in the order of their shapes. It fails if there is none.
func Loads(state string) (loads []Load, err error) {
	entries, err := os.ReadDir(filepath.Join(state, shapesFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dirs := []string{state}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			dirs = append(dirs, filepath.Join(state, shapesFolder, entry.Name()))
		}
	}
	for _, dir := range dirs {
		spec, err := readShape(filepath.Join(dir, FileName))
		switch {
		case err == nil:
			loads = append(loads, Load{dir, spec})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	if len(loads) == 0 {
		return nil, unused(state)
	}
	slices.SortFunc(loads, func(a, b Load) int { return strings.Compare(a.Shape.String(), b.Shape.String()) })
	return loads, nil
}

func unused(state string) error {
	return fault.New(fault.BadUsage, state, "no load has used this state folder").Advise("name the load's folder with --state")
}

func readShape(path string) (shape.Spec, error) {
	in, err := storage.Open(path)
	if err != nil {
		return shape.Spec{}, err
	}
	defer in.Close()
	h, _, err := readHeader(bufio.NewReader(in), path)
	return h.Shape, err
}

// checkShape keeps a load from skipping files that were delivered in another shape.
func (l *ledger) checkShape(load Load) error {
	if l.shape.Equal(load.Shape) {
		return nil
	}
	return fault.New(fault.State, load.Dir, "the journal here is that of a load with %s", cmp.Or(l.shape.String(), "no shape")).
		Advise("give --state the folder that has %q in it, or another", shapesFolder)
}
