package split

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/sink/folder"
	"tsload/internal/view"
)

const (
	// mergeScopeSize is about how much is merged between two chances to publish.
	mergeScopeSize = 256 << 20
	// mergeFileSize is where a unit goes on in another file.
	mergeFileSize = 2 << 30
)

// A merge writes the view of the run's sources.
type merge struct {
	*run
	view  *view.View
	files []*view.File // in order; those that failed the survey are left out
	jobOf map[*view.File]*job

	// published has the units that the folder holds, and staged those that wait to replace them. Both are
	// by the path of a unit's first output.
	published map[string]*manifest.Unit
	staged    map[string]stagedUnit
	// written has the scopes that this run has merged, and intact the units of earlier runs that it has checked.
	written []writtenScope
	intact  map[*manifest.Unit]bool
	// dropsData says that Force was needed, to let go of a source that has changed or is gone. It then
	// leaves the other sources' units alone, where otherwise it has everything written again.
	dropsData bool
}

type stagedUnit struct {
	*manifest.Unit
	outputs []*folder.Staged
}

type writtenScope struct {
	files    []*view.File
	units    []*manifest.Unit
	figures  view.Figures
	warnings fault.List
}

func (r *run) merge(ctx context.Context) error {
	m := &merge{
		run: r, jobOf: map[*view.File]*job{},
		published: map[string]*manifest.Unit{}, staged: map[string]stagedUnit{}, intact: map[*manifest.Unit]bool{},
	}
	for _, u := range r.current().Units() {
		m.published[u.OutputPath(0)] = u
	}
	if err := m.admitSources(ctx); err != nil {
		return err
	}
	if err := m.checkNothingIsLost(); err != nil {
		return err
	}
	units, err := m.writeUnits(ctx)
	if err != nil {
		// What is finished is kept, also after an interrupt or on a full disk.
		return cmp.Or(err, m.publishSoFar())
	}
	if m.division == nil && !slices.ContainsFunc(m.jobs, func(j *job) bool { return j.status != Failed }) {
		return nil
	}
	if err := m.checkFigures(units); err != nil {
		return err
	}
	if err := m.publishAll(ctx, units); err != nil {
		return err
	}
	if err := m.awaitPublishing(); err != nil {
		return err
	}
	m.reportMerge()
	return nil
}

// writeUnits stages every unit that the folder does not hold as it now is, and returns all units. When
// a file turns out to be bad, it starts again without that one.
func (m *merge) writeUnits(ctx context.Context) ([]view.Unit, error) {
	for {
		units := m.unitsOfShare(view.Units(m.files))
		err := m.writeMissing(ctx, units)
		bad, ok := errors.AsType[*view.FileError](err)
		if !ok || ctx.Err() != nil {
			return units, err
		}
		if err := m.jobOf[bad.File].failInMerge(bad.Err); err != nil {
			return nil, err
		}
		if err := m.checkNothingIsLost(); err != nil {
			clear(m.staged)
			return nil, err
		}
		m.forget(bad.File)
	}
}

// forget takes a file out of the view, and with it every scope that it was read for.
func (m *merge) forget(bad *view.File) {
	m.files = slices.DeleteFunc(m.files, func(f *view.File) bool { return f == bad })
	m.written = slices.DeleteFunc(m.written, func(w writtenScope) bool {
		if !slices.Contains(w.files, bad) {
			return false
		}
		for _, u := range w.units {
			delete(m.staged, u.OutputPath(0))
			m.intact[u] = false
		}
		return true
	})
}

func (m *merge) writeMissing(ctx context.Context, units []view.Unit) error {
	var missing []view.Unit
	for _, u := range units {
		done, err := m.isWritten(ctx, m.describe(u))
		if err != nil {
			return err
		}
		if !done {
			missing = append(missing, u)
		}
	}
	for _, p := range m.partsFor(missing) {
		if err := m.writePart(ctx, p); err != nil {
			return err
		}
		if m.publishIsDue() {
			if err := m.publishSoFar(); err != nil {
				return err
			}
		}
	}
	return nil
}

// describe returns a unit as the manifest has it, without outputs.
func (m *merge) describe(u view.Unit) *manifest.Unit {
	var inputs checksum.Hash
	for _, f := range u.Files {
		inputs.Add([]byte(m.jobOf[f].content.Key()))
		// Other sources can name a database, and so move some of this one's devices to another unit.
		inputs.Add(fmt.Appendf(nil, "%q", f.TreeDatabases()))
		// They can also show that one of its series was given another type.
		inputs.Add([]byte(f.AdaptationKey))
		if f.Salvaged != nil {
			inputs.Add(fmt.Appendf(nil, "salvaged %d", f.Salvaged.Chunks))
		}
	}
	return &manifest.Unit{
		Database: u.Space.Database, Model: u.Space.Model(), Partition: m.cutting.Scheme.ID(u.Partition.Start),
		Inputs: inputs.Sum(), Outputs: []manifest.Output{},
	}
}

func (m *merge) isWritten(ctx context.Context, want *manifest.Unit) (done bool, err error) {
	have := cmp.Or(m.staged[want.OutputPath(0)].Unit, m.published[want.OutputPath(0)])
	if have == nil || have.Inputs != want.Inputs {
		return false, nil
	}
	done, known := m.intact[have]
	redoAll := m.Force && !m.dropsData
	if known || redoAll {
		return done, nil
	}
	done, err = m.folder.Holds(ctx, have.Outputs)
	m.intact[have] = done
	if err != nil && m.Force && fault.Of(err).Code == fault.Altered {
		return false, nil
	}
	return done, err
}

func (m *merge) writePart(ctx context.Context, p part) error {
	reader, err := m.view.Open(ctx, p.scope, view.ReadOptions{Part: new(p.times()), Progress: m.Progress})
	if err != nil {
		return err
	}
	defer reader.Close()
	stage := m.folder.NewStage(folder.StageOptions{Version: reader.Version, Scheme: m.cutting.Scheme, Share: 1, FileSize: mergeFileSize})
	if err := reader.ReadAll(ctx, stage); err != nil {
		stage.Discard()
		return err
	}
	outputs, err := stage.Seal(ctx, reader.Metadata)
	if err != nil {
		return err
	}

	written := writtenScope{files: p.scope.Files(), figures: reader.Figures, warnings: reader.Warnings.Faults()}
	for _, u := range p.units {
		unit := stagedUnit{Unit: m.describe(u)}
		for ; len(outputs) > 0 && outputs[0].Partition.Cmp(unit.Partition) == 0; outputs = outputs[1:] {
			outputs[0].Path = unit.OutputPath(len(unit.outputs))
			unit.outputs = append(unit.outputs, outputs[0])
			unit.Outputs = append(unit.Outputs, outputs[0].Output)
		}
		m.staged[unit.OutputPath(0)] = unit
		m.intact[unit.Unit] = true
		written.units = append(written.units, unit.Unit)
	}
	if len(outputs) > 0 {
		return fault.Bug("partition %v has data, though no index showed any", outputs[0].Partition)
	}
	m.written = append(m.written, written)
	return nil
}

// checkFigures fails unless a merge of everything accounts for each point that the indexes list.
func (m *merge) checkFigures(units []view.Unit) error {
	var listed, read int64
	written := 0
	for _, f := range m.files {
		listed += f.Extent.Points
	}
	for _, w := range m.written {
		read += w.figures.Read()
		written += len(w.units)
	}
	if m.division == nil && written == len(units) && read != listed {
		return fault.Bug("the sources have %d points, but the merge accounts for %d", listed, read)
	}
	return nil
}

// reportMerge takes a source for split if this run read it or listed it for the first time.
func (m *merge) reportMerge() {
	listedBefore := map[checksum.Sum]bool{}
	for _, e := range m.current().Sources {
		listedBefore[e.Key()] = true
	}
	for _, f := range m.files {
		j := m.jobOf[f]
		j.status = Done
		if listedBefore[j.content.Key()] {
			j.status = Skipped
		}
	}
	var figures view.Figures
	for _, w := range m.written {
		for _, f := range w.files {
			m.jobOf[f].status = Done
		}
		for _, u := range w.units {
			m.report.MergedOutputs = append(m.report.MergedOutputs, u.Outputs...)
		}
		figures.Add(w.figures)
		m.report.Warnings = append(m.report.Warnings, w.warnings...)
	}
	for _, f := range m.files {
		if m.jobOf[f].status == Done && m.division.Leads(m.jobOf[f].file) {
			figures.Deleted += f.PointsDeleted
		}
	}
	m.report.PointsDeleted = figures.Deleted
	m.report.PointsOverwritten = figures.Overwritten
	m.report.PointsConflicting = figures.Conflicts
	m.report.Work = figures.Work
	if figures.Conflicts > 0 {
		m.report.Warnings = append(m.report.Warnings, figures.ConflictWarning())
	}
}
