package export

import (
	"path"
	"path/filepath"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/shape"
	"tsload/internal/storage"
	"tsload/internal/view"
)

// A Report is the result of a run. Its totals are 0 unless the export was published.
type Report struct {
	Out string `json:"out"`
	exported.Settings
	Shape shape.Spec `json:"shape,omitzero"`
	// Unchanged says that the folder held this very export already.
	Unchanged bool `json:"unchanged"`

	SourcesExported int `json:"sources_exported"`
	SourcesFailed   int `json:"sources_failed"`

	Outputs int   `json:"outputs"`
	Rows    int64 `json:"rows"`
	// PointsRead is the sum of PointsDeleted, PointsOverwritten and Points, which is what the outputs hold.
	PointsRead        int64 `json:"points_read"`
	Points            int64 `json:"points"`
	PointsDeleted     int64 `json:"points_deleted"`
	PointsOverwritten int64 `json:"points_overwritten"`
	// PointsConflicting is how many were overwritten with another value by an input that was named separately.
	PointsConflicting int64 `json:"points_conflicting"`
	SourceBytes       int64 `json:"source_bytes"`
	OutputBytes       int64 `json:"output_bytes"`

	Inputs  dataset.Summary   `json:"inputs,omitzero"`
	Folders []exported.Folder `json:"folders"`
	fault.Findings
}

// fail notes an input that is left out.
func (r *Report) fail(err error) {
	r.SourcesFailed++
	r.Problems = append(r.Problems, fault.Of(err))
}

// reportExport takes the folders in the manifest's order.
func (e *exporter) reportExport(m *exported.Manifest, folders []*folder, figures view.Figures) {
	r := e.report
	r.Folders = m.Folders
	r.SourcesExported = len(e.files)
	r.PointsRead = figures.Read()
	r.PointsDeleted = figures.Deleted
	r.PointsOverwritten = figures.Overwritten
	r.PointsConflicting = figures.Conflicts
	e.reportSources()
	if figures.Conflicts > 0 {
		r.Warnings = append(r.Warnings, figures.ConflictWarning())
	}

	ofReading, ofColumns := fault.Tally{Keep: 1}, fault.Tally{Keep: 20}
	for i, listed := range m.Folders {
		for _, f := range listed.Files {
			r.Outputs++
			r.OutputBytes += f.Size
			r.Rows += f.Rows
			r.Points += f.Points
		}
		ofReading.Add(folders[i].warnings.Faults()...)
		ofReading.Add(e.strayFiles(listed)...)
		ofColumns.Add(folders[i].adaptations...)
		ofColumns.Add(e.renamedColumns(listed)...)
	}
	r.Warnings = append(append(r.Warnings, ofReading.Faults()...), ofColumns.Faults()...)
	if r.Rows == 0 {
		r.Warnings = append(r.Warnings, fault.New(fault.NoInput, r.Out, "the export has no rows").Advise("check the paths, and what their deletion files leave"))
	}
}

func (e *exporter) reportSources() {
	r := e.report
	unitIsKnown := e.data.ServerSettings().Precision != "" || r.Shape.SourcePrecision != ""
	doubts := fault.Tally{Keep: 1}
	for _, f := range e.files {
		r.SourceBytes += f.Input.Size
		r.Warnings = append(r.Warnings, f.Warnings...)
		doubt := e.Precision.Doubt(f.Input.Path, f.Extent.MaxTime)
		if doubt != nil && !unitIsKnown {
			doubts.Add(doubt)
		}
	}
	r.Warnings = append(append(r.Warnings, doubts.Faults()...), e.view.Adaptations()...)
}

func (e *exporter) renamedColumns(f exported.Folder) (warnings fault.List) {
	for _, c := range f.Columns {
		// In CSV a field of the tree has its type after its name, which so clashes with no other.
		hasType := e.Format == exported.CSV && f.Table == ""
		if c.IoTDBName != "" && !hasType {
			warnings = append(warnings, fault.New(fault.Adapted, e.pathOf(f.Path), "%q is the column %q, since readers would take it for another", c.IoTDBName, c.Name))
		}
	}
	return warnings
}

// strayFiles warns of the files in a folder that are not tsload's, and that a reader would take for data.
func (e *exporter) strayFiles(f exported.Folder) (warnings fault.List) {
	listed := map[string]bool{}
	for _, file := range f.Files {
		listed[path.Base(file.Path)] = true
	}
	entries, _ := storage.ReadDir(e.pathOf(f.Path))
	for _, entry := range entries {
		isSkipped := strings.HasPrefix(entry.Name(), "_") || strings.HasPrefix(entry.Name(), ".")
		if !listed[entry.Name()] && !isSkipped {
			warnings = append(warnings, fault.New(fault.Extra, e.pathOf(path.Join(f.Path, entry.Name())), "this is not part of the export, but readers of the folder will take it in").
				Advise("move it away"))
		}
	}
	return warnings
}

func (e *exporter) pathOf(relative string) string {
	return storage.Join(e.report.Out, filepath.FromSlash(relative))
}
