//go:build unix

package main

import (
	"embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tsload/internal/apache"
)

//go:embed java/*.java
var javaSources embed.FS

const (
	smallBytes = 200_000_000
	largeScale = 10
)

// An input is a generated file, with the number of points that its writer was given.
type input struct {
	path          string
	scale         int
	bytes, points int64
}

// input returns the shape's file of scale times 200 MB, which it writes on first use.
func (s shape) input(scale int) (input, error) {
	const source, dataFile, pointsFile = "java/Generate.java", "input.tsfile", "points"
	java, err := s.writer.Compile(javaSources, source)
	if err != nil {
		return input{}, err
	}
	generator, err := javaSources.ReadFile(source)
	if err != nil {
		return input{}, err
	}
	name := fmt.Sprintf("inputs/%s-%dMB", s.name, scale*smallBytes/1e6)
	args := []string{s.name, milliseconds(firstTime), strconv.Itoa(scale * s.groups)}
	key := append([]string{s.writer.String(), string(generator)}, args...)

	dir, err := apache.Cached(name, key, func(dir string) error {
		log.Printf("writing %s", name)
		if err := removeSiblings(dir); err != nil {
			return err
		}
		points, err := java.With("Generate").With(args...).Run(filepath.Join(dir, dataFile))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, pointsFile), []byte(points), 0o644)
	})
	if err != nil {
		return input{}, err
	}

	in := input{path: filepath.Join(dir, dataFile), scale: scale}
	info, err := os.Stat(in.path)
	if err != nil {
		return input{}, err
	}
	in.bytes = info.Size()
	if want := int64(scale) * smallBytes; in.bytes < want*95/100 || in.bytes > want*105/100 {
		return input{}, fmt.Errorf("%s has %d bytes, not about %d: adjust the shape's groups", name, in.bytes, want)
	}
	points, err := os.ReadFile(filepath.Join(dir, pointsFile))
	if err != nil {
		return input{}, err
	}
	in.points, err = strconv.ParseInt(strings.TrimSpace(string(points)), 10, 64)
	return in, err
}

// removeSiblings drops the outdated versions of an input, which are too large to keep.
func removeSiblings(dir string) error {
	parent := filepath.Dir(dir)
	entries, err := os.ReadDir(parent)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == filepath.Base(dir) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(parent, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// A subject is a shape with its inputs. The large one is zero if it is skipped.
type subject struct {
	shape
	small, large input
}

func newSubject(s shape, skipLarge bool) (sub subject, err error) {
	sub.shape = s
	if sub.small, err = s.input(1); err != nil || skipLarge {
		return sub, err
	}
	sub.large, err = s.input(largeScale)
	return sub, err
}
