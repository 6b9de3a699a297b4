//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tsload/internal/apache"
)

// A loadJob is one way of getting an input into a server.
type loadJob struct {
	timing
	name string
	load func(*apache.Node) (usage, error)
	// check, if set, looks at the server after each load. Its points are counted in any case.
	check func(*apache.Node) error
}

func (b *bench) measureLoadOfOneFile(s subject) error {
	log.Printf("%s, into IoTDB", s.name)
	in := s.small
	ready := filepath.Join(b.scratch, "ready")
	if _, err := b.tsload.Run("split", in.path(), "--interval", "1d", "-o", ready); err != nil {
		return err
	}
	cut, err := apache.TsFilesUnder(ready)
	if err != nil {
		return err
	}
	ours := b.tsloadJob(in)
	statement := b.statementJob(in)
	upload := uploadJob(cut)
	if err := b.interleaveLoads(in, day, ours, statement, upload); err != nil {
		return err
	}
	detail := fmt.Sprintf("%d partitions", len(cut))
	b.table.addTime(beatLoad, s.name, detail, &ours.timing, statement.median())
	b.table.addTime(nearUpload, s.name, detail, &ours.timing, upload.median())
	b.addCostsOfLoad(s, ours)
	return nil
}

func (b *bench) measureLoadWithOverlap(s subject) error {
	log.Printf("%s, into IoTDB", s.name)
	merged, err := b.checker.ofInput(mergedPoints, s.small)
	if err != nil {
		return err
	}
	// A server counts a point once, though both files have it.
	in := s.small
	in.points = merged.Points

	ours := b.tsloadJob(in)
	statement := b.statementJob(in)
	if err := b.interleaveLoads(in, day, ours, statement); err != nil {
		return err
	}
	detail := fmt.Sprintf("%d files, daily partitions", len(in.files))
	b.table.addTime(beatOverlapLoad, s.name, detail, &ours.timing, statement.median())
	b.addCostsOfLoad(s, ours)
	return nil
}

func (b *bench) measureLoadOfSmallFiles(s subject) error {
	log.Printf("%s, into IoTDB", s.name)
	in := s.small
	ours := b.tsloadJob(in)
	statement := b.statementJob(in)

	// This input is small enough to read back whole, and every load must leave the same values.
	digests := map[string]bool{}
	checkSameValues := func(node *apache.Node) error {
		digest, err := node.Client("digest", "")
		if err != nil {
			return err
		}
		digests[digest] = true
		if len(digests) > 1 {
			return errors.New("the server has other values than after an earlier load")
		}
		return nil
	}
	ours.check = checkSameValues
	statement.check = checkSameValues

	if err := b.interleaveLoads(in, week, ours, statement); err != nil {
		return err
	}
	detail := fmt.Sprintf("%d files, weekly partitions", len(in.files))
	b.table.addTime(beatFolderLoad, s.name, detail, &ours.timing, statement.median())
	b.addCostsOfLoad(s, ours)
	return nil
}

func (b *bench) addCostsOfLoad(s subject, ours *loadJob) {
	b.table.addMemory(peakMemory, s.name, fmt.Sprintf("%d MB, load", s.megabytes), ours.peakBytes)
	if ours.readBytes > 0 {
		b.table.addSize(bytesRead, s.name, "all reads of the process", ours.readBytes, s.small.bytes)
	}
}

func (b *bench) tsloadJob(in input) *loadJob {
	state := filepath.Join(b.scratch, "state")
	command := apache.Program{"env", "TSLOAD_PASSWORD=root"}.With(b.tsload...).With("load", in.path(), "--state", state, "--json")
	return &loadJob{name: "tsload load", load: func(node *apache.Node) (usage, error) {
		defer os.RemoveAll(state)
		u, err := timeProcess(command.With("--to", node.URL()))
		if err != nil {
			return usage{}, err
		}
		return u, checkLoadReport(u.Stdout, in)
	}}
}

// statementJob gives LOAD a copy of the input, because it may write .resource files beside it.
func (b *bench) statementJob(in input) *loadJob {
	dir := filepath.Join(b.scratch, "copy")
	return &loadJob{name: "LOAD", load: func(node *apache.Node) (usage, error) {
		defer os.RemoveAll(dir)
		if err := os.CopyFS(dir, os.DirFS(in.dir)); err != nil {
			return usage{}, err
		}
		return timeClient(node, "sql", fmt.Sprintf("load '%s' onSuccess=none\n", dir))
	}}
}

func uploadJob(files []string) *loadJob {
	const connections = "4"
	return &loadJob{name: "bare upload", load: func(node *apache.Node) (usage, error) {
		return timeClient(node, "upload", "", append([]string{connections}, files...)...)
	}}
}

// interleaveLoads runs the jobs by turns, each on a fresh server with partitions of that interval.
func (b *bench) interleaveLoads(in input, interval time.Duration, jobs ...*loadJob) error {
	for range b.loadRuns {
		for _, j := range jobs {
			if err := b.loadOnce(j, in, interval); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
	}
	return nil
}

func (b *bench) loadOnce(j *loadJob, in input, interval time.Duration) (err error) {
	node, err := b.startNode(interval)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Kill(), os.RemoveAll(node.Dir)) }()
	if err := in.loadIntoPageCache(); err != nil {
		return err
	}
	u, err := j.load(node)
	if err != nil {
		return err
	}
	j.add(u)
	log.Printf("  %s: %.3f s", j.name, u.Seconds)
	if err := checkServerCount(node, in.points); err != nil {
		return err
	}
	if j.check != nil {
		return j.check(node)
	}
	return nil
}

func checkServerCount(node *apache.Node, want int64) error {
	points, err := countPoints(node)
	if err == nil && points != want {
		return fmt.Errorf("the server has %d points of %d", points, want)
	}
	return err
}

// countPoints has IoTDB's own client count the points.
func countPoints(node *apache.Node) (points int64, err error) {
	counts, err := node.Client("sql", "select count(*) from root.plant.**\n")
	if err != nil {
		return 0, err
	}
	for field := range strings.FieldsSeq(counts) {
		count, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("the server's counts: %w", err)
		}
		points += count
	}
	return points, nil
}

// timeClient runs a command of IoTDB's client. It times itself, which leaves out the JVM's start.
func timeClient(node *apache.Node, command, stdin string, args ...string) (usage, error) {
	settleDisk()
	stdout, err := node.Client(command, stdin, args...)
	if err != nil {
		return usage{}, err
	}
	times := valuesOf("seconds", stdout)
	if len(times) != 1 {
		return usage{}, fmt.Errorf("want one time in %q", stdout)
	}
	seconds, err := strconv.ParseFloat(times[0], 64)
	return usage{Seconds: seconds}, err
}

func checkLoadReport(stdout string, in input) error {
	var report apache.LoadReport
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		return err
	}
	if !report.OK || report.Destinations[0].PointsCounted != in.points {
		return fmt.Errorf("load reports %+v for an input of %d points", report, in.points)
	}
	return nil
}

// startNode starts an empty server in the scratch folder.
func (b *bench) startNode(interval time.Duration) (*apache.Node, error) {
	node, err := apache.NewNode(filepath.Join(b.scratch, "node"), b.port)
	if err != nil {
		return nil, err
	}
	node.Interval = interval
	return node, node.Up()
}
