//go:build unix

package main

import (
	"errors"
	"os/exec"
	"path/filepath"

	"tsload/internal/apache"
)

type bench struct {
	options
	tsload  apache.Program
	peers   *peers
	checker *checker
	scratch string
	// output is the file or folder that each job writes.
	output string
	table  table
}

func newBench(o options, scratch string) (*bench, error) {
	tsload, err := findOrBuildTsload(o.binary, scratch)
	if err != nil {
		return nil, err
	}
	checker, err := newChecker()
	if err != nil {
		return nil, err
	}
	peers, err := newPeers(scratch, o.peerRuns, checker)
	if err != nil {
		return nil, err
	}
	return &bench{
		options: o,
		tsload:  tsload,
		peers:   peers,
		checker: checker,
		scratch: scratch,
		output:  filepath.Join(scratch, "output"),
		table:   table{},
	}, nil
}

func findOrBuildTsload(binary, scratch string) (apache.Program, error) {
	if binary == "" {
		return apache.BuildTsload(scratch)
	}
	path, err := exec.LookPath(binary)
	return apache.Program{path}, err
}

// measureShape adds the shape's rows to the table. One failure does not cost the other results.
func (b *bench) measureShape(s subject) error {
	withLoad := b.loadRuns > 0
	measurements := []struct {
		wanted  bool
		measure func(subject) error
	}{
		{withLoad && s.shape == mixed, b.measureLoadOfOneFile},
		{withLoad && s.shape == overlap, b.measureLoadWithOverlap},
		{withLoad && s.shape == year, b.measureLoadOfSmallFiles},
		{!b.skipSplit && s.isOneFile(), b.measureSplitAndVerify},
		{!b.skipReshape && s.isOneFile(), b.measureReshaping},
		{!b.skipMerge && s.shape == mixed, b.measureMergeWithoutOverlap},
		{!b.skipMerge && s.shape == overlap, b.measureMergeWithOverlap},
	}
	var failures error
	for _, m := range measurements {
		if m.wanted {
			failures = errors.Join(failures, m.measure(s))
		}
	}
	return failures
}
