//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"tsload/internal/apache"
)

// backfillPart is chosen as a shape is, and has inputs of its own.
const backfillPart = "backfill"

var (
	beatDuckDBOnCSV = &target{"CSV to TsFiles against DuckDB turning it into Parquet", 1, false}
	beatImportData  = &target{"CSV into a server against IoTDB's `import-data`", 3, true}
	linearSort      = &target{"2 GB of shuffled rows against 200 MB", 13, false}
)

func (b *bench) measureBackfill() error {
	original, err := tenMillionPoints.cachedInput(1)
	if err != nil {
		return err
	}
	typed, untyped, err := b.writeAsCSV(original)
	if err != nil {
		return err
	}
	return errors.Join(b.measureConversion(original, typed, untyped), b.measureImport(typed), b.measureShuffled())
}

// writeAsCSV returns an input as one file in IoTDB's form, with types in the header and without. Neither has an export's manifest to help.
func (b *bench) writeAsCSV(original input) (typed, untyped input, err error) {
	if _, err := b.tsload.Run("export", original.path(), "--format", "csv", "--raw", "--force", "--out", filepath.Join(b.scratch, "export")); err != nil {
		return typed, untyped, err
	}
	text, err := os.ReadFile(filepath.Join(b.scratch, "export", "tree", "part-00000.csv"))
	if err != nil {
		return typed, untyped, err
	}
	save := func(name string, text []byte) (input, error) {
		path := filepath.Join(b.scratch, name)
		return input{files: []string{path}, bytes: int64(len(text)), points: original.points}, os.WriteFile(path, text, 0o644)
	}
	typed, err = save("typed.csv", text)
	if err != nil {
		return typed, untyped, err
	}
	headerEnd := bytes.IndexByte(text, '\n')
	header := regexp.MustCompile(`\(\w+\)`).ReplaceAll(text[:headerEnd], nil)
	untyped, err = save("untyped.csv", append(header, text[headerEnd:]...))
	return typed, untyped, err
}

// conversionJob is a split into weeks, which tsload then compares with the CSV.
func (b *bench) conversionJob(in input) *splitJob {
	j := b.splitJob(in, partitioning{interval: week})
	j.name = "split of " + filepath.Base(in.path())
	j.checkOutput = func() error {
		stdout, err := b.tsload.Run("verify", b.output, "--source", in.path(), "--json")
		return errors.Join(err, checkVerifyReport(stdout, in.points))
	}
	return j
}

func (b *bench) measureConversion(original, typed, untyped input) error {
	log.Print("CSV, to TsFiles")
	duckDB, err := apache.ExportReaders()
	if err != nil {
		return err
	}
	withTypes, withoutTypes := b.conversionJob(typed), b.conversionJob(untyped)
	verify := withTypes.checkOutput
	withTypes.checkOutput = func() error {
		outputs, err := apache.TsFilesUnder(b.output)
		return errors.Join(err, verify(), b.checker.check(allPoints, original, outputs))
	}
	copied := filepath.Join(b.scratch, "duckdb.parquet")
	defer os.Remove(copied)
	var theirs timing
	for run := 1; run <= b.runs; run++ {
		for _, ours := range []*splitJob{withTypes, withoutTypes} {
			if err := b.runOnce(&ours.job, run == b.runs); err != nil {
				return err
			}
		}
		u, err := timeDuckDB(duckDB, fmt.Sprintf("COPY (FROM '%s') TO '%s'", typed.path(), copied))
		if err != nil {
			return err
		}
		theirs.add(u)
	}
	log.Printf("  DuckDB: %.3f s of %.3f", theirs.median(), theirs.seconds)
	detail := formatSize(typed.bytes) + ", " + describePoints(typed)
	b.table.addTime(beatDuckDBOnCSV, mixed.name, detail+", types in the header", &withTypes.timing, theirs.median())
	b.table.addTime(beatDuckDBOnCSV, mixed.name, detail+", types from the values", &withoutTypes.timing, theirs.median())
	return nil
}

// timeDuckDB times the last of some statements.
func timeDuckDB(duckDB apache.Program, statements ...string) (usage, error) {
	settleDisk()
	stdout, err := duckDB.With("time").Run(statements...)
	if err != nil {
		return usage{}, err
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(stdout), 64)
	return usage{Seconds: seconds}, err
}

func (b *bench) measureImport(in input) error {
	if b.loadRuns == 0 {
		return nil
	}
	log.Print("CSV, into IoTDB")
	ours := b.tsloadJob(in)
	theirs := &loadJob{name: "import-data", load: func(node *apache.Node) (usage, error) {
		tool, err := node.DataTool("ImportData")
		if err != nil {
			return usage{}, err
		}
		return timeProcess(tool.With("-s", in.path()))
	}}
	if err := b.interleaveLoads(in, week, ours, theirs); err != nil {
		return err
	}
	b.table.addTime(beatImportData, mixed.name, describePoints(in)+", counted", &ours.timing, theirs.median())
	return nil
}

func (b *bench) measureShuffled() error {
	if b.skipLarge {
		return nil
	}
	small, err := cachedShuffledRows(200)
	if err != nil {
		return err
	}
	large, err := cachedShuffledRows(2000)
	if err != nil {
		return err
	}
	log.Print("shuffled rows, to TsFiles")
	ofSmall, ofLarge := b.conversionJob(small), b.conversionJob(large)
	if err := errors.Join(b.interleave(small, b.runs, &ofSmall.job), b.interleave(large, b.largeRuns, &ofLarge.job)); err != nil {
		return err
	}
	b.table.addTime(linearSort, shuffledShape, describePoints(large), &ofLarge.timing, ofSmall.median())
	b.table.addMemory(peakMemory, shuffledShape, "2 GB, split", ofLarge.peakBytes)
	return nil
}
