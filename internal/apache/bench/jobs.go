//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"tsload/internal/apache"
)

// A job is one configuration of a process that is timed as a whole.
type job struct {
	timing
	name    string
	program apache.Program
	// inspect checks the standard output of every run.
	inspect func(stdout string) error
	// checkOutput checks the files that the last run left.
	checkOutput func() error
}

// interleave runs the jobs by turns, so that a slow spell of the machine affects them alike.
func (b *bench) interleave(in input, runs int, jobs ...*job) error {
	if err := loadIntoPageCache(in.path); err != nil {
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
	if j.inspect != nil {
		if err := j.inspect(u.Stdout); err != nil {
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

func loadIntoPageCache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}

func (b *bench) copyJob(in input) *job {
	return &job{
		name:    "durable copy",
		program: apache.Program{"dd", "if=" + in.path, "of=" + b.output, "bs=1M", "conv=fsync"},
		checkOutput: func() error {
			_, err := apache.Program{"cmp"}.Run(in.path, b.output)
			return err
		},
	}
}

func (b *bench) verifyJob(in input) *job {
	return &job{
		name:    "verify",
		program: b.tsload.With("verify", in.path, "--json"),
		inspect: func(stdout string) error { return checkVerifyReport(stdout, in) },
	}
}

func checkVerifyReport(stdout string, in input) error {
	var report apache.VerifyReport
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		return err
	}
	if !report.OK || report.Points != in.points {
		return fmt.Errorf("verify reports %+v for an input of %d points", report, in.points)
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
	j.program = b.tsload.With("split", in.path, "-o", b.output, "--json").With(p.flags()...).With(flags...)
	j.inspect = func(stdout string) error {
		if err := json.Unmarshal([]byte(stdout), &j.report); err != nil {
			return err
		}
		if j.report.Points != in.points {
			return fmt.Errorf("split reports %d points of %d", j.report.Points, in.points)
		}
		return nil
	}
	j.checkOutput = func() error { return b.checkSplit(in) }
	return j
}

func (j *splitJob) shareCut() float64 {
	r := j.report
	return float64(r.PagesCut) / float64(r.PagesCopied+r.PagesCut+r.PagesRewritten)
}

func (j *splitJob) String() string {
	return fmt.Sprintf("%v: %d partitions, %.1f%% cut", j.partitioning, j.report.Partitions, 100*j.shareCut())
}

// checkSplit has tsload compare the output with its source and, at 200 MB, Apache's reader too.
func (b *bench) checkSplit(in input) error {
	stdout, err := b.tsload.Run("verify", b.output, "--source", in.path, "--json")
	if err != nil {
		return fmt.Errorf("%w\n%s", err, stdout)
	}
	if err := checkVerifyReport(stdout, in); err != nil {
		return err
	}
	if in.scale > 1 {
		return nil
	}
	// Several configurations differ only in their workers, and should write the same bytes.
	// Hashing them takes a small part of the time that Java needs to read them again.
	outputs, err := filepath.Glob(filepath.Join(b.output, "*", "*.tsfile"))
	if err != nil {
		return err
	}
	digest, err := hashFiles(outputs)
	if err != nil || b.acceptedByJava[digest] {
		return err
	}
	if err := b.peers.checkSamePoints(in, b.output); err != nil {
		return err
	}
	b.acceptedByJava[digest] = true
	return nil
}

func hashFiles(paths []string) (string, error) {
	hash := sha256.New()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, path, len(data))
		hash.Write(data)
	}
	return string(hash.Sum(nil)), nil
}
