package split

import (
	"context"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/view"
)

// admitSources identifies and surveys the sources, and makes the view of those that do not fail.
func (m *merge) admitSources(ctx context.Context) error {
	cache := source.NewCache(m.Pool.Memory() / 8)
	err := m.eachJob(ctx, func(j *job, _ float64) (err error) {
		j.content, j.input.Stamp, err = cache.Identify(ctx, *j.input)
		if err != nil {
			return err
		}
		return j.file.CheckListed(ctx, j.content)
	})
	if err != nil {
		return err
	}
	nameNew(m.jobs, map[string]bool{})
	m.view = view.New(view.Options{Options: m.cutting, Pool: m.Pool, Cache: cache, TreeDatabase: m.treeDatabases(), ExactUnits: true})
	if err := m.surveySources(ctx); err != nil {
		return err
	}
	return m.checkNoneIsMissed()
}

// sources returns the jobs that make up the view, in the order of overwrites. A shard has those of the others too.
func (m *merge) sources() []*job {
	if m.division != nil {
		return m.withOutsiders
	}
	return m.inOrder
}

// failInMerge returns the error if the job is an outsider that its own shards may well be able to read. What is wrong with the file itself is theirs to report.
func (j *job) failInMerge(err error) error {
	if j.isOutsider && fault.Of(err).Code.Class() == fault.Environment {
		return err
	}
	j.fail(err)
	return nil
}

func (m *merge) surveySources(ctx context.Context) error {
	var files []*view.File
	for i, j := range m.sources() {
		if j.status != Failed {
			f := &view.File{Input: *j.input, Order: i, Argument: j.file.Argument, Rank: j.file.Rank, TableDatabase: dataset.TableDatabase("", j.file.Database)}
			f.Input.IndexOnly = j.isOutsider
			files = append(files, f)
			m.jobOf[f] = j
		}
	}
	refusals, err := m.view.SurveyAll(ctx, files)
	if err != nil {
		return err
	}
	for i, f := range files {
		j := m.jobOf[f]
		if refusals[i] != nil {
			if err := j.failInMerge(refusals[i]); err != nil {
				return err
			}
			continue
		}
		j.entry = j.newEntry(f.Salvaged)
		j.entry.Part = m.partOf(j)
		j.Findings = m.sourceFindings(j, f.Salvaged, f.Extent)
		j.Warnings = append(j.Warnings, f.Warnings...)
		m.files = append(m.files, f)
	}
	m.report.Warnings = append(m.report.Warnings, m.view.Adaptations()...)
	return nil
}

func (m *merge) treeDatabases() func(device string) string {
	var files []*dataset.File
	for _, j := range m.sources() {
		files = append(files, j.file)
	}
	return dataset.TreeDatabases(files)
}

// checkNothingIsLost fails unless the sources can give all that the folder holds. An output has the data
// of many sources, which may have been deleted since.
func (m *merge) checkNothingIsLost() error {
	sound := map[checksum.Sum]bool{}
	failed := map[string]*job{}
	for _, j := range m.jobs {
		if j.status == Failed {
			failed[source.ValidName(j.input.Real)] = j
		} else {
			sound[j.content.Key()] = true
		}
	}
	wasComplete := m.earlier.Merge == nil || m.earlier.Merge.Complete
	for _, e := range m.earlier.Sources {
		bad := failed[e.Path]
		switch {
		case sound[e.Key()]:
		case bad != nil && !wasComplete && bad.content.Equal(e.Content):
			// It was bad all along, and the earlier run ended before it found out.
		case bad != nil:
			return fault.New(fault.Exists, m.report.Out, "the folder holds the data of %s, which can no longer be read", e.Path).
				Advise("mend that source, or name another folder with --out; to drop its data, leave it out and use --force")
		case m.Force:
			m.dropsData = true
		default:
			return fault.New(fault.Exists, m.report.Out, "the folder holds the data of %s, which has changed or is not among the sources", e.Path).
				Advise("name it too, or another folder with --out; to drop what only the folder has, use --force")
		}
	}
	return nil
}
