package split

import (
	"context"
	"fmt"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// current returns the earlier manifest, or an empty one if it is outdated.
func (r *run) current() *manifest.Manifest {
	if r.outdated {
		return new(manifest.Manifest)
	}
	return r.earlier
}

func (j *job) candidate() dataset.Candidate {
	return dataset.Candidate{File: j.file, Content: j.content}
}

// matchEarlier pairs inputs with the entries of an earlier run, and names the others. The names
// depend only on the order of the inputs, so the same command always gives the same ones.
func (r *run) matchEarlier(ctx context.Context) error {
	earlier := r.current().Sources
	sizes, taken := map[int64]bool{}, map[string]bool{}
	for _, e := range earlier {
		sizes[e.Size] = true
		taken[dataset.FoldName(e.Name)] = true
	}
	err := r.eachJob(ctx, func(j *job, _ float64) (err error) {
		if sizes[j.input.Size] {
			j.content, err = source.ContentOf(ctx, *j.input)
		}
		return err
	})
	if err != nil {
		return err
	}
	candidates := make([]dataset.Candidate, len(r.jobs))
	for i, j := range r.jobs {
		candidates[i] = j.candidate()
	}
	failedBefore := map[string]bool{}
	for _, f := range r.current().Failed {
		failedBefore[f.Path] = true
	}
	for i, e := range dataset.Match(candidates, earlier) {
		j := r.jobs[i]
		// A source that failed has no entry, so one that has only its name is another source's.
		if e == nil || failedBefore[source.ValidName(j.input.Real)] && !j.candidate().IsSameAs(e) {
			continue
		}
		j.replaces = e
		j.name = e.Name
	}
	nameNew(r.jobs, taken)
	return nil
}

// nameNew gives an input whose name is taken a number, as in x-2.tsfile. A name that an input has
// of itself is never given to another.
func nameNew(jobs []*job, taken map[string]bool) {
	claim := func(j *job, name string) {
		if j.name == "" && !taken[dataset.FoldName(name)] {
			taken[dataset.FoldName(name)] = true
			j.name = name
		}
	}
	for _, j := range jobs {
		claim(j, j.file.OutputName())
	}
	tried := map[string]int{}
	for _, j := range jobs {
		stem := strings.TrimSuffix(j.file.OutputName(), dataset.Suffix)
		for j.name == "" {
			tried[stem]++
			claim(j, fmt.Sprintf("%s-%d%s", stem, tried[stem]+1, dataset.Suffix))
		}
	}
}

// isDone reports whether an earlier run left all outputs of this source, intact. It fails if doing
// the source now would overwrite something else.
func (r *run) isDone(ctx context.Context, j *job) (bool, error) {
	e := j.replaces
	if e == nil || r.Force {
		return false, nil
	}
	if !j.candidate().IsSameAs(e) {
		return false, fault.New(fault.Exists, j.input.Path, "%s already has outputs named %q, from other contents or deletions", r.report.Out, e.Name).
			Advise("replace them with --force, or name another folder with --out")
	}
	intact, err := r.folder.Holds(ctx, e.Outputs)
	salvagedAsAsked := e.Salvage == nil || r.Salvage && len(e.Salvage.MissingSchemas) == 0
	return intact && salvagedAsAsked, err
}
