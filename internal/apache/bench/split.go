//go:build unix

package main

import (
	"fmt"
	"log"
	"runtime"

	"tsload/internal/apache"
)

func (b *bench) measureSplitAndVerify(s subject) error {
	log.Printf("%s, 200 MB", s.name)
	fewCut, err := b.measureFewCut(s)
	if err != nil {
		return err
	}
	mostCut, err := b.measureMostCut(s)
	if err != nil {
		return err
	}
	if err := b.measureSerialShare(s); err != nil {
		return err
	}
	byWeek, err := b.measureWeekly(s)
	if err != nil {
		return err
	}
	verify, err := b.measureVerify(s)
	if err != nil {
		return err
	}
	b.table.addMemory(peakMemory, s.name, "200 MB, split and verify",
		max(fewCut.peakBytes, mostCut.peakBytes, byWeek.peakBytes, verify.peakBytes))
	if s.shape == mixed {
		if err := b.measureManyPartitions(s); err != nil {
			return err
		}
	}
	if b.skipLarge {
		return nil
	}
	log.Printf("%s, 2 GB", s.name)
	return b.measureLarge(s, mostCut, verify)
}

func (b *bench) measureFewCut(s subject) (*splitJob, error) {
	durableCopy := b.copyJob(s.small)
	split := b.splitJob(s.small, s.fewCut)
	if err := b.interleave(s.small, b.runs, durableCopy, &split.job); err != nil {
		return nil, err
	}
	if split.shareCut() > 0.01 || split.report.Partitions < 2 {
		return nil, fmt.Errorf("want several partitions and at most 1%% of pages cut at %v", split)
	}
	b.table.addTime(nearCopy, s.name, split.String(), &split.timing, durableCopy.median())
	return split, nil
}

func (b *bench) measureMostCut(s subject) (*splitJob, error) {
	split := b.splitJob(s.small, s.mostCut)
	oneWorker := b.splitJob(s.small, s.mostCut, "--workers", "1")
	twoWorkers := b.splitJob(s.small, s.mostCut, "--workers", "2")
	jobs := []*job{&split.job, &oneWorker.job, &twoWorkers.job}
	// One worker alone still has the kernel write its outputs on another core.
	oneCore := b.splitJob(s.small, s.mostCut, "--workers", "1")
	oneCore.program = apache.Program{"taskset", "-c", "0"}.With(oneCore.program...)
	if runtime.GOOS == "linux" {
		jobs = append(jobs, &oneCore.job)
	}
	if err := b.interleave(s.small, b.runs, jobs...); err != nil {
		return nil, err
	}
	if split.shareCut() <= 0.5 {
		return nil, fmt.Errorf("want most pages cut at %v", split)
	}
	b.table.addTime(secondWorker, s.name, twoWorkers.String(), &twoWorkers.timing, oneWorker.median())
	if len(oneCore.seconds) > 0 {
		b.table.addTime(secondCore, s.name, twoWorkers.String(), &twoWorkers.timing, oneCore.median())
	}
	goal := beatSplitter
	if s.shape == mixed {
		goal = beatSplitterMixed
	}
	return split, b.compareWithSplitter(goal, s, split)
}

func (b *bench) measureWeekly(s subject) (*splitJob, error) {
	split := b.splitJob(s.small, weekly)
	durableCopy := b.copyJob(s.small)
	// Only the mixed shape has a target for this time.
	runs, jobs := 1, []*job{&split.job}
	if s.shape == mixed {
		runs, jobs = b.runs, []*job{durableCopy, &split.job}
	}
	if err := b.interleave(s.small, runs, jobs...); err != nil {
		return nil, err
	}
	b.table.addSize(outputSize, s.name, split.String(), split.report.OutputBytes, s.small.bytes)
	if s.shape != mixed {
		return split, nil
	}
	b.table.addTime(weeklyNearCopy, s.name, split.String(), &split.timing, durableCopy.median())
	return split, b.compareWithSplitter(beatSplitterWeekly, s, split)
}

func (b *bench) compareWithSplitter(goal *target, s subject, split *splitJob) error {
	peer, err := b.peers.timeSplitter(s.small, split.partitioning.interval)
	if err != nil {
		return err
	}
	detail := split.String()
	if peer.problem != nil {
		detail += "; IoTDB's output is wrong"
	}
	b.table.addTime(goal, s.name, detail, &split.timing, peer.seconds)
	return nil
}

func (b *bench) measureVerify(s subject) (*job, error) {
	verify := b.verifyJob(s.small)
	if err := b.interleave(s.small, b.runs, verify); err != nil {
		return nil, err
	}
	seconds, err := b.peers.timeReader(s.small)
	if err != nil {
		return nil, err
	}
	b.table.addTime(beatReader, s.name, fmt.Sprintf("%d million points", s.small.points/1e6), &verify.timing, seconds)
	return verify, nil
}

func (b *bench) measureManyPartitions(s subject) error {
	split := b.splitJob(s.small, fiveThousand)
	// The shell lowers the hard limit too; Go would raise a soft one again.
	split.program = apache.Program{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}.With(split.program...)
	if err := b.interleave(s.small, b.largeRuns, &split.job); err != nil {
		return err
	}
	if split.report.Partitions < 5000 {
		return fmt.Errorf("want 5,000 partitions at %v", split)
	}
	b.table.addMemory(manyPartitions, s.name, fmt.Sprintf("%v, %s", split, formatSeconds(split.median())), split.peakBytes)
	return nil
}

func (b *bench) measureLarge(s subject, smallSplit *splitJob, smallVerify *job) error {
	split := b.splitJob(s.large, s.mostCut)
	verify := b.verifyJob(s.large)
	if err := b.interleave(s.large, b.largeRuns, &split.job, verify); err != nil {
		return err
	}
	b.table.addMemory(peakMemory, s.name, "2 GB, split and verify", max(split.peakBytes, verify.peakBytes))
	b.table.addTime(linearTime, s.name, "split at "+split.String(), &split.timing, smallSplit.median())
	b.table.addTime(linearTime, s.name, "verify", &verify.timing, smallVerify.median())
	return nil
}
