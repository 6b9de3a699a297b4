//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/apache"
)

// exportPart is chosen as a shape is, and has inputs of its own choice.
const exportPart = "export"

var (
	beatExportData = &target{"export to CSV against IoTDB's `export-data`", 10, true}
	beatDuckDB     = &target{"export to Parquet against DuckDB writing its own table", 1, false}
	oneDeviceRead  = &target{"bytes that an export of one device reads against the source", 0.05, false}

	// tenMillionPoints is the start of the mixed shape.
	tenMillionPoints = shape{name: mixed.name, writer: mixed.writer, groups: 34, megabytes: 20}
)

func shapeNamed(name string) shape {
	return shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })]
}

type exportBench struct {
	*bench
	duckDB apache.Program
}

func (b *bench) measureExport() error {
	readers, err := apache.ExportReaders()
	if err != nil {
		return err
	}
	e := exportBench{b, readers}
	measurements := []struct {
		shape   shape
		measure func(name string, in input) error
	}{
		{tenMillionPoints, e.measureCSV},
		{tenMillionPoints, e.measureParquet},
		{mixed, e.measureParquet},
		{shapeNamed("devices"), e.measureParquet},
		{shapeNamed("long"), e.measureParquet},
		{shapeNamed("devices"), e.measureOneDevice},
	}
	var failures error
	for _, m := range measurements {
		in, err := m.shape.cachedInput(1)
		if err == nil {
			err = m.measure(m.shape.name, in)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// exportJob is an export that must report that many points.
func (e exportBench) exportJob(in input, points int64, flags ...string) *job {
	return &job{
		name:    strings.Join(append([]string{"export"}, flags...), " "),
		program: e.tsload.With("export", in.path(), "--out", e.output, "--json").With(flags...),
		checkReport: func(stdout string) error {
			var report struct{ Points int64 }
			if err := json.Unmarshal([]byte(stdout), &report); err != nil {
				return err
			}
			if report.Points != points {
				return fmt.Errorf("export reports %d points of %d", report.Points, points)
			}
			return nil
		},
	}
}

// exported returns the files of the last export, as DuckDB's queries name them.
func (e exportBench) exported(format string) string {
	return "'" + filepath.Join(e.output, "tree", "*."+format) + "'"
}

func describePoints(in input) string {
	return fmt.Sprintf("%.0f million points", float64(in.points)/1e6)
}

// measureCSV has both write the same rows: export-data from a server into which the input was loaded.
func (e exportBench) measureCSV(name string, in input) (err error) {
	log.Printf("%s, exported to CSV", name)
	node, err := e.startNode(week)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Kill(), os.RemoveAll(node.Dir)) }()
	if _, err := e.tsloadJob(in).load(node); err != nil {
		return err
	}
	dump := filepath.Join(e.scratch, "dump")
	defer os.RemoveAll(dump)
	theirs, err := e.timeExportData(node, dump)
	if err != nil {
		return err
	}
	ours := e.exportJob(in, in.points, "--format", "csv")
	ours.checkOutput = func() error { return e.checkSameRows(e.exported("csv"), "'"+filepath.Join(dump, "*.csv")+"'") }
	if err := e.interleave(in, e.runs, ours); err != nil {
		return err
	}
	e.table.addTime(beatExportData, name, describePoints(in), &ours.timing, theirs.median())
	return nil
}

func (e exportBench) timeExportData(node *apache.Node, dir string) (t timing, err error) {
	tool, err := node.DataTool("ExportData")
	if err != nil {
		return t, err
	}
	tool = tool.With("-q", "select * from root.plant.** align by device", "-t", dir, "-dt", "true", "-tf", "timestamp", "-lpf", "100000000")
	const warmUps = 2
	for run := range warmUps + e.peerRuns {
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
			return t, err
		}
		u, err := timeProcess(tool)
		if err != nil {
			return t, err
		}
		log.Printf("  export-data: %.3f s", u.Seconds)
		if run >= warmUps {
			t.add(u)
		}
	}
	return t, nil
}

// checkSameRows has DuckDB compare two sets of CSV files, whatever the order of their rows and columns.
func (e exportBench) checkSameRows(ours, theirs string) error {
	differences, err := e.duckDB.Run("sql",
		"CREATE TABLE ours AS FROM "+ours,
		"CREATE TABLE theirs AS FROM ours LIMIT 0",
		"INSERT INTO theirs BY NAME FROM "+theirs,
		"SELECT count(*) FROM ((FROM ours EXCEPT ALL FROM theirs) UNION ALL (FROM theirs EXCEPT ALL FROM ours))")
	if err == nil && differences != "0\n" {
		return fmt.Errorf("%s rows are not in both exports", strings.TrimSpace(differences))
	}
	return err
}

// measureParquet runs the two by turns. DuckDB fills its table from the export, which is not timed.
func (e exportBench) measureParquet(name string, in input) error {
	log.Printf("%s, exported to Parquet", name)
	ours := e.exportJob(in, in.points)
	copied := filepath.Join(e.scratch, "duckdb.parquet")
	defer os.Remove(copied)
	var theirs timing
	for range e.runs {
		if err := e.interleave(in, 1, ours); err != nil {
			return err
		}
		u, err := timeDuckDB(e.duckDB, "CREATE TABLE own AS FROM "+e.exported("parquet"), "COPY own TO '"+copied+"' (FORMAT parquet, COMPRESSION zstd)")
		if err != nil {
			return err
		}
		theirs.add(u)
	}
	log.Printf("  DuckDB: %.3f s of %.3f", theirs.median(), theirs.seconds)
	if err := e.checkPoints(in.points); err != nil {
		return err
	}
	e.table.addTime(beatDuckDB, name, describePoints(in), &ours.timing, theirs.median())
	e.table.addMemory(peakMemory, name, describePoints(in)+", export to Parquet", ours.peakBytes)
	return nil
}

// checkPoints has DuckDB count the values of the last export.
func (e exportBench) checkPoints(want int64) error {
	counted, err := e.duckDB.Run("sql", "SELECT list_sum([*COLUMNS(*)]) FROM (SELECT count(COLUMNS(* EXCLUDE (time, device))) FROM "+e.exported("parquet")+")")
	if err == nil && counted != fmt.Sprintln(want) {
		return fmt.Errorf("DuckDB finds %s points of %d", strings.TrimSpace(counted), want)
	}
	return err
}

func (e exportBench) measureOneDevice(name string, in input) error {
	log.Printf("%s, one exported", name)
	const devices = 10_000
	ours := e.exportJob(in, in.points/devices, "--device", "root.plant.l3.d5003")
	ours.checkOutput = func() error { return e.checkPoints(in.points / devices) }
	if err := e.interleave(in, e.runs, ours); err != nil {
		return err
	}
	if ours.readBytes > 0 {
		e.table.addSize(oneDeviceRead, name, "one of 10,000, all reads of the process", ours.readBytes, in.bytes)
	}
	return nil
}
