//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"tsload/internal/apache"
)

// A pointSet says which of the points in some files are meant. Its values are Checksum.java's modes.
type pointSet string

const (
	// allPoints is what plain split keeps.
	allPoints pointSet = "all"
	// renamedPoints is all the points, with root.north in place of root.plant.
	renamedPoints pointSet = "renamed"
	// mergedPoints is the last value for each series and time.
	mergedPoints pointSet = "merged"
)

// A checksum is what Checksum.java prints.
type checksum struct {
	Sum, Points, Overwritten int64
}

// A checker has Apache's reader compare outputs with their sources.
type checker struct {
	program apache.Program
	// known is keyed by the set of points and a hash of the files. Several configurations differ
	// only in their workers and write the same bytes, which are much faster to hash than to decode.
	known map[string]checksum
}

func newChecker() (*checker, error) {
	java, err := apache.JavaV4.Compile(javaSources, "java/Checksum.java", "java/Decode.java")
	if err != nil {
		return nil, err
	}
	return &checker{program: java.With("Checksum"), known: map[string]checksum{}}, nil
}

// check returns an error unless the outputs hold exactly that set of the input's points.
func (c *checker) check(set pointSet, in input, outputs []string) error {
	want, err := c.ofInput(set, in)
	if err != nil {
		return err
	}
	if set == renamedPoints {
		set = allPoints
	}
	got, err := c.ofFiles(set, outputs)
	switch {
	case err != nil:
		return err
	case got.Overwritten > 0:
		return fmt.Errorf("the Java reader finds %d repeated timestamps in the output", got.Overwritten)
	case got.Points != want.Points:
		return fmt.Errorf("the Java reader finds %d points of %d", got.Points, want.Points)
	case got.Sum != want.Sum:
		return errors.New("the Java reader finds other points in the output than in its source")
	}
	return nil
}

func (c *checker) ofInput(set pointSet, in input) (checksum, error) {
	sum, err := c.ofFiles(set, in.files)
	if err != nil {
		return checksum{}, err
	}
	read := sum.Points + sum.Overwritten
	if read != in.points {
		return checksum{}, fmt.Errorf("the Java reader finds %d points in an input of %d", read, in.points)
	}
	return sum, nil
}

func (c *checker) ofFiles(set pointSet, paths []string) (checksum, error) {
	hash, err := hashFiles(paths)
	if err != nil {
		return checksum{}, err
	}
	key := string(set) + hash
	if sum, ok := c.known[key]; ok {
		return sum, nil
	}
	stdout, err := c.program.With(string(set)).Run(paths...)
	if err != nil {
		return checksum{}, err
	}
	var sum checksum
	if err := json.Unmarshal([]byte(stdout), &sum); err != nil {
		return checksum{}, err
	}
	c.known[key] = sum
	return sum, nil
}

func hashFiles(paths []string) (string, error) {
	hash := sha256.New()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, len(data))
		hash.Write(data)
	}
	return string(hash.Sum(nil)), nil
}
