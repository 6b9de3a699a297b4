//go:build unix

package main

import (
	"fmt"
	"log"

	"tsload/internal/apache"
)

// uncut has one partition for all of any input.
var uncut = partitioning{interval: 3650 * day, origin: firstTime}

func (b *bench) measureReshaping(s subject) error {
	log.Printf("%s, reshaped", s.name)
	otherVersion := "3"
	if s.writer == apache.JavaV3 {
		otherVersion = "4"
	}
	durableCopy := b.copyJob(s.small)
	rename := b.splitJob(s.small, uncut, "--rename", "root.plant=root.north")
	rename.checkOutput = func() error { return b.checkSplit(renamedPoints, s.small, rename.report.Points) }
	version := b.splitJob(s.small, uncut, "--format-version", otherVersion)
	if err := b.interleave(s.small, b.runs, durableCopy, &rename.job, &version.job); err != nil {
		return err
	}
	if rename.shareCut()+version.shareCut() > 0 {
		return fmt.Errorf("want no page cut at %v", uncut)
	}
	b.table.addTime(reshapeNearCopy, s.name, "`--rename`", &rename.timing, durableCopy.median())
	b.table.addTime(reshapeNearCopy, s.name, "`--format-version "+otherVersion+"`", &version.timing, durableCopy.median())
	return nil
}
