//go:build unix

package main

import (
	"encoding/json"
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

const benchPort = 36667

// measureLoad gets the input into daily partitions in three ways, by turns and each on a fresh server.
func (b *bench) measureLoad(s subject) error {
	log.Printf("%s, into IoTDB", s.name)
	in, scratch := s.small, filepath.Dir(b.output)
	node, err := apache.NewNode(filepath.Join(scratch, "node"), benchPort)
	if err != nil {
		return err
	}
	ready, state := filepath.Join(scratch, "ready"), filepath.Join(scratch, "state")
	if _, err := b.tsload.Run("split", in.path, "--interval", "1d", "-o", ready); err != nil {
		return err
	}
	cut, err := filepath.Glob(filepath.Join(ready, "*", "*.tsfile"))
	if err != nil {
		return err
	}

	var ours, statement, floor timing
	ways := []struct {
		name string
		into *timing
		run  func() (usage, error)
	}{
		{"tsload load", &ours, func() (usage, error) {
			u, err := timeProcess(apache.Program{"env", "TSLOAD_PASSWORD=root"}.With(b.tsload.With("load", in.path, "--to", node.URL(), "--state", state, "--json")...))
			return u, errors.Join(err, checkLoadReport(u.Stdout, in), os.RemoveAll(state))
		}},
		{"LOAD", &statement, func() (usage, error) {
			return printedSeconds(node.Client("sql", fmt.Sprintf("load '%s' onSuccess=none\n", in.path)))
		}},
		{"bare upload", &floor, func() (usage, error) {
			return printedSeconds(node.Client("upload", "", append([]string{"4"}, cut...)...))
		}},
	}
	for range b.loadRuns {
		for _, way := range ways {
			u, err := onFreshNode(node, in, way.run)
			if err != nil {
				return fmt.Errorf("%s: %w", way.name, err)
			}
			way.into.add(u)
			log.Printf("  %s: %.3f s", way.name, u.Seconds)
		}
	}
	detail := fmt.Sprintf("%d partitions", len(cut))
	b.table.addTime(beatLoad, s.name, detail, &ours, statement.median())
	b.table.addTime(nearUpload, s.name, detail, &ours, floor.median())
	b.table.addMemory(peakMemory, s.name, "200 MB, load", ours.peakBytes)
	return nil
}

// onFreshNode has IoTDB's own client count the points afterwards.
func onFreshNode(node *apache.Node, in input, run func() (usage, error)) (u usage, err error) {
	if err := errors.Join(node.Up(), loadIntoPageCache(in.path)); err != nil {
		return u, err
	}
	defer func() { err = errors.Join(err, node.Kill(), os.RemoveAll(node.Dir)) }()
	settleDisk()
	if u, err = run(); err != nil {
		return u, err
	}
	counts, err := node.Client("sql", "select count(*) from root.plant.**\n")
	var points int64
	for _, field := range strings.Fields(counts) {
		n, _ := strconv.ParseInt(field, 10, 64)
		points += n
	}
	if err == nil && points != in.points {
		err = fmt.Errorf("the server has %d points of %d", points, in.points)
	}
	return u, err
}

var secondsLine = regexp.MustCompile(`seconds (\S+)`)

func printedSeconds(stdout string, err error) (usage, error) {
	m := secondsLine.FindStringSubmatch(stdout)
	if err != nil || m == nil {
		return usage{}, errors.Join(err, fmt.Errorf("no time in %q", stdout))
	}
	seconds, err := strconv.ParseFloat(m[1], 64)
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
