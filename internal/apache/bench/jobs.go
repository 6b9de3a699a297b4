//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"tsload/internal/apache"
)

// A job is one configuration of a process that is timed as a whole.
type job struct {
	timing
	name    string
	program apache.Program
	// checkReport checks the standard output of every run.
	checkReport func(stdout string) error
	// checkOutput checks the files that the last run left.
	checkOutput func() error
}

// interleave runs the jobs by turns, so that a slow spell of the machine affects them alike.
func (b *bench) interleave(in input, runs int, jobs ...*job) error {
	if err := in.loadIntoPageCache(); err != nil {
		return err
	}
	for run := 1; run <= runs; run++ {
		for _, j := range jobs {
			if err := b.runOnce(j, run == runs); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
	}
	return nil
}

func (b *bench) runOnce(j *job, last bool) error {
	if err := os.RemoveAll(b.output); err != nil {
		return err
	}
	u, err := timeProcess(j.program)
	if err != nil {
		return err
	}
	j.add(u)
	if j.checkReport != nil {
		if err := j.checkReport(u.Stdout); err != nil {
			return err
		}
	}
	if !last {
		return nil
	}
	log.Printf("  %s: %.3f s of %.3f", j.name, j.median(), j.seconds)
	if j.checkOutput != nil {
		return j.checkOutput()
	}
	return nil
}

func (b *bench) copyJob(in input) *job {
	return &job{
		name:    "durable copy",
		program: apache.Program{"dd", "if=" + in.path(), "of=" + b.output, "bs=1M", "conv=fsync"},
		checkOutput: func() error {
			_, err := apache.Program{"cmp"}.Run(in.path(), b.output)
			return err
		},
	}
}

func (b *bench) verifyJob(in input) *job {
	return &job{
		name:        "verify",
		program:     b.tsload.With("verify", in.path(), "--json"),
		checkReport: func(stdout string) error { return checkVerifyReport(stdout, in.points) },
	}
}

func checkVerifyReport(stdout string, points int64) error {
	var report apache.VerifyReport
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		return err
	}
	if !report.OK || report.Points != points {
		return fmt.Errorf("verify reports %+v for files of %d points", report, points)
	}
	return nil
}

type splitJob struct {
	job
	partitioning partitioning
	report       apache.SplitReport
}

func (b *bench) splitJob(in input, p partitioning, flags ...string) *splitJob {
	j := &splitJob{partitioning: p}
	j.name = strings.Join(append([]string{"split at", p.String()}, flags...), " ")
	j.program = b.tsload.With("split").With(in.files...).With("-o", b.output, "--json").With(p.flags()...).With(flags...)
	j.checkReport = func(stdout string) error {
		if err := json.Unmarshal([]byte(stdout), &j.report); err != nil {
			return err
		}
		if j.report.Points != in.points {
			return fmt.Errorf("split reports %d points of %d", j.report.Points, in.points)
		}
		return nil
	}
	j.checkOutput = func() error { return b.checkSplit(allPoints, in, j.report.Points) }
	return j
}

// mergeJob is split --merge, whose figures must be those of the input as Java merges it.
func (b *bench) mergeJob(in input, p partitioning) (*splitJob, error) {
	want, err := b.checker.ofInput(mergedPoints, in)
	if err != nil {
		return nil, err
	}
	j := b.splitJob(in, p, "--merge")
	j.checkReport = func(stdout string) error {
		if err := json.Unmarshal([]byte(stdout), &j.report); err != nil {
			return err
		}
		const figures = "%d points read, %d overwritten and %d written"
		reported := fmt.Sprintf(figures, j.report.PointsRead, j.report.PointsOverwritten, j.report.Points)
		expected := fmt.Sprintf(figures, in.points, want.Overwritten, want.Points)
		if reported != expected {
			return fmt.Errorf("split reports %s, not %s", reported, expected)
		}
		return nil
	}
	j.checkOutput = func() error { return b.checkSplit(mergedPoints, in, j.report.Points) }
	return j, nil
}

func (j *splitJob) shareCut() float64 {
	r := j.report
	return float64(r.PagesCut) / float64(r.PagesCopied+r.PagesCut+r.PagesRewritten)
}

func (j *splitJob) String() string {
	return fmt.Sprintf("%v: %d partitions, %.1f%% cut", j.partitioning, j.report.Partitions, 100*j.shareCut())
}

// checkSplit has tsload compare the output with its sources and, at 200 MB, Apache's reader too.
func (b *bench) checkSplit(set pointSet, in input, pointsWritten int64) error {
	verify := b.tsload.With("verify", b.output, "--json")
	for _, source := range in.files {
		verify = verify.With("--source", source)
	}
	stdout, err := verify.Run()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, stdout)
	}
	if err := checkVerifyReport(stdout, pointsWritten); err != nil {
		return err
	}
	if in.large {
		return nil
	}
	outputs, err := apache.TsFilesUnder(b.output)
	if err != nil {
		return err
	}
	return b.checker.check(set, in, outputs)
}
