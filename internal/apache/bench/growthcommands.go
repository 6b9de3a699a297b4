//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tsload/internal/apache"
)

// A growthCommand is one of tsload's, on one input.
type growthCommand struct {
	name    string
	program apache.Program
	// prepare takes away what its last run left.
	prepare func() error
	// printsPoints says that its output is a line for each point. Otherwise check takes its report.
	printsPoints bool
	check        func(stdout string) error

	// processor has the processor's time of each run, and seconds is how long the last one took.
	processor timing
	seconds   float64
}

// commands returns them in an order in which each finds what it reads. Each must account for all the input's points.
func (g *growthBench) commands(s growthShape, in input, name string) []*growthCommand {
	split, merged, state := filepath.Join(g.output, name+".split"), filepath.Join(g.output, name+".merged"), filepath.Join(g.output, name+".state")
	removing := func(dir string) func() error { return func() error { return os.RemoveAll(dir) } }
	nothing := func() error { return nil }
	hasPoints := func(stdout string) error { return checkVerifyReport(stdout, in.points) }
	tsload := func(args ...string) apache.Program { return g.tsload.With(args...).With("--json") }

	load := &growthCommand{
		name:    "load",
		program: apache.Program{"env", "TSLOAD_PASSWORD=root"}.With(tsload("load", in.dir, "--to", g.node.URL(), "--state", state)...),
		prepare: func() error {
			_, _ = g.node.Client("sql", "delete database root.db\n") // it may not exist
			return os.RemoveAll(state)
		},
		check: func(stdout string) error { return checkLoadReport(stdout, in) },
	}
	if s.isTooWide {
		load.name, load.program = "load --dry-run", load.program.With("--dry-run")
		load.check = func(stdout string) error { return checkPlan(stdout, in.points) }
	}
	return []*growthCommand{
		{name: "split", program: tsload("split", in.dir, "--out", split), prepare: removing(split), check: hasPoints},
		{name: "verify --source", program: tsload("verify", split, "--source", in.dir), prepare: nothing, check: hasPoints},
		{name: "split --merge", program: tsload("split", "--merge", in.dir, "--out", merged), prepare: removing(merged), check: hasPoints},
		{name: "verify --source, merged", program: tsload("verify", merged, "--source", in.dir), prepare: nothing, check: hasPoints},
		{name: "inspect", program: tsload("inspect", in.dir), prepare: nothing, check: func(stdout string) error { return checkDescription(stdout, in.points) }},
		{name: "cat", program: tsload("cat", in.dir), prepare: nothing, printsPoints: true, check: func(stdout string) error { return checkLines(stdout, in.points) }},
		load,
	}
}

// measure runs it once, by way of another program if that is not nil.
func (c *growthCommand) measure(wrapper apache.Program) error {
	if err := c.prepare(); err != nil {
		return err
	}
	program := wrapper.With(c.program...)
	if c.printsPoints {
		program = apache.Program{"sh", "-c", `"$@" | wc -l`, "sh"}.With(program...)
	}
	u, err := timeProcess(program)
	if err != nil {
		return err
	}
	log.Printf("  %s: %.3f s, %.3f s of the processor, %s", c.name, u.Seconds, u.ProcessorSeconds, formatMemory(u.PeakBytes))
	c.seconds, u.Seconds = u.Seconds, u.ProcessorSeconds
	c.processor.add(u)
	return c.check(u.Stdout)
}

func checkLines(stdout string, points int64) error {
	if strings.TrimSpace(stdout) != strconv.FormatInt(points, 10) {
		return fmt.Errorf("it prints %s lines for %d points", strings.TrimSpace(stdout), points)
	}
	return nil
}

// checkDescription allows for the deleted points, which inspect only bounds.
func checkDescription(stdout string, points int64) error {
	var report struct {
		Paths []struct {
			Points    int64
			Deletions struct {
				AtMost int64 `json:"points_at_most"`
			}
		}
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		return err
	}
	if len(report.Paths) != 1 || report.Paths[0].Points < points || report.Paths[0].Points-report.Paths[0].Deletions.AtMost > points {
		return fmt.Errorf("it reports %+v for %d points", report, points)
	}
	return nil
}

func checkPlan(stdout string, points int64) error {
	var report struct {
		Destinations []struct{ Plan []struct{ Points int64 } }
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		return err
	}
	var planned int64
	for _, upload := range report.Destinations[0].Plan {
		planned += upload.Points
	}
	if planned != points {
		return fmt.Errorf("it plans %d points of %d", planned, points)
	}
	return nil
}
