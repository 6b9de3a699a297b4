//go:build unix

// Bench times tsload against a durable copy, IoTDB's splitter, LOAD and recovery, and Apache's Java reader,
// has it follow a live server, checks every output, and prints a Markdown table of the results and their targets.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"tsload/internal/apache"
)

type options struct {
	shapes []shape
	// crashed, live, export, backfill, s3 and growth are measured beside the shapes, and are chosen by the same flag.
	crashed, live, export, backfill     bool
	s3, growth, million                 bool
	port                                int
	runs, peerRuns, largeRuns, loadRuns int
	recoveryRuns                        int
	skipLarge, skipSplit, skipMerge     bool
	skipReshape                         bool
	inputsOnly                          bool
	// binary is the tsload to time. If it is empty, the checkout's is built.
	binary string
}

func main() {
	log.SetFlags(log.Ltime)
	var err error
	if len(os.Args) > 1 && os.Args[1] == launchCommand {
		err = launch(os.Args[2:])
	} else {
		err = run(parseFlags())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() options {
	o := options{shapes: shapes, crashed: true, live: true, export: true, backfill: true, s3: true, growth: true}
	flag.Func("shapes", "comma-separated `names` among mixed, wide, devices, long, old, overlap, year, crashed, live, export, backfill, s3, growth and million (default all but the last)", func(list string) error {
		o.shapes, o.crashed, o.live, o.export, o.backfill = nil, false, false, false, false
		o.s3, o.growth = false, false
		for name := range strings.SplitSeq(list, ",") {
			i := slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })
			switch {
			case i >= 0:
				o.shapes = append(o.shapes, shapes[i])
			case name == crashedShape:
				o.crashed = true
			case name == liveShape:
				o.live = true
			case name == exportPart:
				o.export = true
			case name == backfillPart:
				o.backfill = true
			case name == s3Part:
				o.s3 = true
			case name == growthPart:
				o.growth = true
			case name == millionPart:
				o.million = true
			default:
				return fmt.Errorf("no shape %q", name)
			}
		}
		return nil
	})
	flag.StringVar(&o.binary, "tsload", "", "time the binary at this `path`, instead of building the checkout")
	flag.IntVar(&o.runs, "runs", 5, "timed runs of tsload and of the copy at 200 MB")
	flag.IntVar(&o.peerRuns, "peer-runs", 1, "timed runs of each Java peer, after two to warm it up")
	flag.IntVar(&o.largeRuns, "large-runs", 1, "timed runs at 2 GB and with 5,000 partitions")
	flag.IntVar(&o.loadRuns, "load-runs", 3, "timed loads of the shapes mixed, overlap and year, each into a fresh IoTDB; 0 leaves them out")
	flag.IntVar(&o.recoveryRuns, "recovery-runs", 3, "timed recoveries of the shape crashed, by tsload and by IoTDB")
	flag.IntVar(&o.port, "port", 36667, "first of the twenty ports that the servers may use")
	flag.BoolVar(&o.skipSplit, "skip-split", false, "leave out plain split and verify")
	flag.BoolVar(&o.skipMerge, "skip-merge", false, "leave out split --merge, of the shapes mixed and overlap")
	flag.BoolVar(&o.skipReshape, "skip-reshape", false, "leave out split --rename and --format-version")
	flag.BoolVar(&o.skipLarge, "skip-large", false, "leave out the 2 GB inputs")
	flag.BoolVar(&o.inputsOnly, "inputs", false, "only write the inputs, and print their paths")
	flag.Parse()
	return o
}

func run(o options) error {
	if min(o.runs, o.peerRuns, o.largeRuns, o.recoveryRuns) < 1 {
		return errors.New("a number of runs must be at least 1")
	}
	// All inputs come first, so that writing one does not disturb a measurement.
	var subjects []subject
	for _, s := range o.shapes {
		withLarge := s.isOneFile() && !o.skipSplit && !o.skipLarge
		sub, err := newSubject(s, withLarge)
		if err != nil {
			return err
		}
		subjects = append(subjects, sub)
	}
	var crash crashedServer
	if o.crashed {
		var err error
		crash, err = cachedCrash(o.port)
		if err != nil {
			return err
		}
	}
	if o.inputsOnly {
		if o.crashed {
			fmt.Println(crashedShape, crash.home)
		}
		for _, sub := range subjects {
			fmt.Println(sub.name, sub.small.path(), sub.large.path())
		}
		return nil
	}

	// The system's temporary folder may be in memory, where a sync costs nothing.
	parent, err := apache.CacheDir("scratch")
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(parent, "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b, err := newBench(o, scratch)
	if err != nil {
		return err
	}

	// One shape's failure should not cost the others' results.
	var failures error
	note := func(name string, err error) {
		if err != nil {
			log.Printf("%s failed", name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, sub := range subjects {
		note(sub.name, b.measureShape(sub))
	}
	if o.crashed {
		note(crashedShape, b.measureRecovery(crash))
	}
	if o.live {
		note(liveShape, b.measureFollowing())
	}
	if o.export {
		note(exportPart, b.measureExport())
	}
	if o.backfill {
		note(backfillPart, b.measureBackfill())
	}
	if o.s3 {
		note(s3Part, b.measureS3())
	}
	if o.growth {
		note(growthPart, b.measureGrowth(growthShapes, (*growthBench).measureTenfold))
	}
	if o.million {
		note(millionPart, b.measureGrowth([]growthShape{manyFiles}, (*growthBench).measureMillion))
	}
	b.table.print(os.Stdout)
	printSetting(os.Stdout, o, subjects)
	return failures
}
