package split

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// matchEarlier pairs inputs with the entries of an earlier run, and names the others. The names
// depend only on the order of the inputs, so the same command always gives the same ones.
func (s *session) matchEarlier(ctx context.Context, jobs []*job) error {
	earlier := s.folder.current()
	sizes, bySum := map[int64]bool{}, map[checksum.Sum][]*manifest.Source{}
	byPath, byName := map[string]*manifest.Source{}, map[string]*manifest.Source{}
	for _, e := range earlier {
		sizes[e.Size], bySum[e.Checksum] = true, append(bySum[e.Checksum], e)
		byPath[e.Path], byName[foldName(e.Name)] = e, e
	}
	err := s.eachJob(ctx, jobs, func(j *job, _ float64) error {
		if !sizes[j.input.Size] {
			return nil
		}
		return j.readContent(ctx)
	})
	if err != nil {
		return err
	}

	claimed := map[*manifest.Source]bool{}
	samePath := func(j *job) *manifest.Source { return byPath[manifest.ValidName(j.input.Real)] }
	sameName := func(j *job) *manifest.Source { return byName[foldName(outputName(j.input))] }
	ifSame := func(find func(*job) *manifest.Source) func(*job) *manifest.Source {
		return func(j *job) *manifest.Source {
			if e := find(j); e != nil && j.isSameAs(e) {
				return e
			}
			return nil
		}
	}
	renamed := func(j *job) *manifest.Source {
		for _, e := range bySum[j.content.Checksum] {
			if !claimed[e] && j.isSameAs(e) {
				return e
			}
		}
		return nil
	}
	// From the surest match to the least.
	for _, find := range []func(*job) *manifest.Source{ifSame(samePath), ifSame(sameName), renamed, samePath, sameName} {
		for _, j := range jobs {
			if j.replaces != nil {
				continue
			}
			if e := find(j); e != nil && !claimed[e] {
				j.replaces, j.name, claimed[e] = e, e.Name, true
			}
		}
	}
	nameNew(jobs, byName)
	return nil
}

// nameNew gives an input whose name is taken a number, as in x-2.tsfile. A name that an input has
// of itself is never given to another.
func nameNew(jobs []*job, taken map[string]*manifest.Source) {
	free := func(name string) bool {
		_, used := taken[foldName(name)]
		taken[foldName(name)] = nil
		return !used
	}
	for _, j := range jobs {
		if name := outputName(j.input); j.name == "" && free(name) {
			j.name = name
		}
	}
	last := map[string]int{}
	for _, j := range jobs {
		for stem := strings.TrimSuffix(outputName(j.input), source.Suffix); j.name == ""; {
			last[stem]++
			if name := fmt.Sprintf("%s-%d%s", stem, last[stem]+1, source.Suffix); free(name) {
				j.name = name
			}
		}
	}
}

// foldName keeps names apart also on file systems that ignore case.
func foldName(name string) string { return strings.ToLower(name) }

// maxStem leaves room for a number and the suffix within the 255 bytes that file systems allow.
const maxStem = 240

func outputName(in source.Input) string {
	name := filepath.Base(in.Path)
	if source.HasSuffix(name) {
		name = name[:len(name)-len(source.Suffix)]
	}
	if name = manifest.ValidName(name); len(name) > maxStem {
		name = strings.ToValidUTF8(name[:maxStem], "")
	}
	folder := manifest.ValidName(in.Folder)
	if top, _, _ := strings.Cut(foldName(folder), "/"); top == manifest.WorkFolder || top == manifest.FileName {
		folder = "_" + folder
	}
	return path.Join(folder, name+source.Suffix)
}

func (j *job) readContent(ctx context.Context) error {
	src, err := source.Open(j.input)
	if err != nil {
		return err
	}
	defer src.Close()
	j.content, err = src.Content(ctx)
	return err
}

// isSameAs takes the same bytes in two databases, or two versions, as two sources.
func (j *job) isSameAs(e *manifest.Source) bool {
	origin := j.input.Origin()
	return j.content.Equal(e.Content) && (origin == nil || e.IoTDB == nil || reflect.DeepEqual(origin, e.IoTDB))
}

// isDone reports whether an earlier run left all outputs of this source, intact. It fails if doing
// the source now would overwrite something else.
func (j *job) isDone(ctx context.Context) (bool, error) {
	e := j.replaces
	if e == nil || j.force {
		return false, nil
	}
	if !j.isSameAs(e) {
		return false, fault.New(fault.Exists, j.input.Path, "%s already has outputs named %q, from other contents or deletions", j.folder.path, e.Name).
			Advise("replace them with --force, or name another folder with --out")
	}
	done := e.Salvage == nil || j.salvage && len(e.Salvage.MissingSchemas) == 0
	for _, o := range e.Outputs {
		name := j.folder.nameOf(o.Path)
		switch sum, err := checksum.File(ctx, name); {
		case errors.Is(err, fs.ErrNotExist):
			done = false
		case err != nil:
			return false, err
		case sum != o.Checksum:
			return false, fault.New(fault.Altered, name, "this output of an earlier run has changed since").Advise("write it again with --force")
		}
	}
	return done, nil
}
