//go:build unix

package main

import (
	"fmt"
	"log"
)

func (b *bench) measureMergeWithoutOverlap(s subject) error {
	log.Printf("%s, merged", s.name)
	for _, p := range []partitioning{daily, weekly} {
		merge, plain, err := b.timeMergeAndSplit(s.small, p)
		if err != nil {
			return err
		}
		b.table.addTime(mergeNoOverlap, s.name, plain.String(), &merge.timing, plain.median())
	}
	return nil
}

func (b *bench) measureMergeWithOverlap(s subject) error {
	log.Printf("%s, merged", s.name)
	merge, plain, err := b.timeMergeAndSplit(s.small, daily)
	if err != nil {
		return err
	}
	report := merge.report
	if report.PointsOverwritten == 0 {
		return fmt.Errorf("want points overwritten at %v", daily)
	}
	percent := 100 * float64(report.PointsOverwritten) / float64(report.PointsRead)
	detail := fmt.Sprintf("%v: %d partitions, %.1f%% of points overwritten", daily, report.Partitions, percent)
	b.table.addTime(mergeAllOverlap, s.name, detail, &merge.timing, plain.median())
	b.table.addMemory(peakMemory, s.name, "200 MB, split --merge", merge.peakBytes)
	return nil
}

func (b *bench) timeMergeAndSplit(in input, p partitioning) (merge, plain *splitJob, err error) {
	merge, err = b.mergeJob(in, p)
	if err != nil {
		return nil, nil, err
	}
	plain = b.splitJob(in, p)
	return merge, plain, b.interleave(in, b.runs, &plain.job, &merge.job)
}
