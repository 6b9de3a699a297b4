//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"tsload/internal/apache"
)

// peers runs Apache's Java programs. They time themselves, which leaves out the JVM's start.
type peers struct {
	splitter, reader apache.Program
	scratch          string
	runs             int
	checker          *checker
}

func newPeers(scratch string, runs int, checker *checker) (*peers, error) {
	iotdb, err := apache.IoTDB.Compile(javaSources, "java/Baseline.java")
	if err != nil {
		return nil, err
	}
	library, err := apache.JavaV4.Compile(javaSources, "java/Decode.java")
	if err != nil {
		return nil, err
	}
	// By default IoTDB logs at debug level, which a server does not pay for.
	logging := filepath.Join(scratch, "logback.xml")
	if err := os.WriteFile(logging, []byte(`<configuration><root level="OFF"/></configuration>`), 0o644); err != nil {
		return nil, err
	}
	return &peers{
		splitter: iotdb.With("-Dlogback.configurationFile="+logging, "Baseline"),
		reader:   library.With("Decode"),
		scratch:  scratch,
		runs:     runs,
		checker:  checker,
	}, nil
}

// A peerSplit is the time of IoTDB's splitter, and what is wrong with its output, if anything.
type peerSplit struct {
	seconds float64
	problem error
}

func (p *peers) timeSplitter(in input, interval time.Duration) (peerSplit, error) {
	dir := filepath.Join(p.scratch, "iotdb")
	defer os.RemoveAll(dir)
	settleDisk()
	cmd := p.splitter.Command(in.path(), milliseconds(interval), dir, strconv.Itoa(warmUps+p.runs))
	cmd.Dir = p.scratch
	output, err := apache.Output(cmd)
	if err != nil {
		return peerSplit{}, err
	}
	seconds, err := p.warmMedian("IoTDB's splitter", output)
	if err != nil {
		return peerSplit{}, err
	}
	lastRun := strconv.Itoa(warmUps + p.runs - 1)
	outputs, err := apache.TsFilesUnder(filepath.Join(dir, lastRun))
	if err != nil {
		return peerSplit{}, err
	}
	problem := p.checker.check(allPoints, in, outputs)
	if problem != nil {
		log.Printf("  IoTDB's output is wrong: %v", problem)
	}
	return peerSplit{seconds, problem}, nil
}

func (p *peers) timeReader(in input) (seconds float64, err error) {
	output, err := p.reader.Run(in.path(), strconv.Itoa(warmUps+p.runs))
	if err != nil {
		return 0, err
	}
	if err := checkPointCount(output, in); err != nil {
		return 0, err
	}
	return p.warmMedian("Java reader", output)
}

// warmUps is the runs during which the JVM compiles the code.
const warmUps = 2

func (p *peers) warmMedian(name, output string) (float64, error) {
	var runs []float64
	for _, text := range valuesOf("seconds", output) {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, err
		}
		runs = append(runs, seconds)
	}
	if len(runs) != warmUps+p.runs {
		return 0, fmt.Errorf("%s printed %d times for %d runs", name, len(runs), warmUps+p.runs)
	}
	warm := timing{seconds: runs[warmUps:]}
	log.Printf("  %s: %.3f s of %.3f, after %.3f", name, warm.median(), warm.seconds, runs[:warmUps])
	return warm.median(), nil
}

func checkPointCount(output string, in input) error {
	counts := slices.Compact(valuesOf("points", output))
	if !slices.Equal(counts, []string{strconv.FormatInt(in.points, 10)}) {
		return fmt.Errorf("the Java reader finds %v points of %d", counts, in.points)
	}
	return nil
}

// valuesOf returns the values of the lines of the form "name value".
func valuesOf(name, output string) []string {
	var values []string
	for line := range strings.Lines(output) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}
