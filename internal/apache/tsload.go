package apache

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// BuildTsload builds the checkout's tsload into dir, without cgo as it is released.
func BuildTsload(dir string) (Program, error) {
	binary := filepath.Join(dir, "tsload")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := exec.Command("go", "build", "-o", binary, "tsload/cmd/tsload")
	// With cgo each thread has a stack of 8 MB, which counts against `ulimit -d`.
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := Output(build); err != nil {
		return nil, err
	}
	return Program{binary}, nil
}

// SplitReport is the part of split's JSON output that the tests and the benchmark use.
type SplitReport struct {
	Partitions     int   `json:"partitions"`
	Points         int64 `json:"points"`
	SourceBytes    int64 `json:"source_bytes"`
	OutputBytes    int64 `json:"output_bytes"`
	PagesCopied    int64 `json:"pages_copied"`
	PagesCut       int64 `json:"pages_cut"`
	PagesRewritten int64 `json:"pages_rewritten"`

	// With --merge, Points is what is written of these.
	PointsRead        int64 `json:"points_read"`
	PointsOverwritten int64 `json:"points_overwritten"`

	Problems []Finding `json:"problems"`
	Warnings []Finding `json:"warnings"`
}

// VerifyReport is the part of verify's JSON output that they use.
type VerifyReport struct {
	OK       bool      `json:"ok"`
	Points   int64     `json:"points"`
	Problems []Finding `json:"problems"`
	Warnings []Finding `json:"warnings"`
}

// LoadReport is the part of load's JSON output that they use.
type LoadReport struct {
	OK           bool `json:"ok"`
	Destinations []struct {
		FilesDelivered int   `json:"files_delivered"`
		Points         int64 `json:"points"`
		PointsCounted  int64 `json:"points_counted"`
		Queue          struct {
			ParcelsSent int `json:"parcels_sent"`
			Retries     int `json:"retries"`
		} `json:"queue"`
	} `json:"destinations"`
	Problems []Finding `json:"problems"`
	Warnings []Finding `json:"warnings"`
}

// Finding is a problem or a warning in a report.
type Finding struct {
	Code    string `json:"code"`
	Series  string `json:"series"`
	Message string `json:"message"`
}
