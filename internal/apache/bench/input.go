//go:build unix

package main

import (
	"embed"
	"fmt"
	"io"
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
	generatorSource = "java/Generate.java"

	// What an input's folder in the cache holds.
	dataFolder = "data"
	pointsFile = "points"
)

// An input is a folder of generated files.
type input struct {
	dir string
	// files go from the oldest to the newest.
	files []string
	bytes int64
	// points is how many the writer was given, overwritten ones included.
	points int64
	large  bool
}

// path names the whole input in one argument: its only file, or else its folder.
func (in input) path() string {
	if len(in.files) == 1 {
		return in.files[0]
	}
	return in.dir
}

func (in input) loadIntoPageCache() error {
	for _, path := range in.files {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		file.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// cachedInput returns the shape at scale times its usual size, which it writes on first use.
func (s shape) cachedInput(scale int) (input, error) {
	generator, err := javaSources.ReadFile(generatorSource)
	if err != nil {
		return input{}, err
	}
	megabytes := scale * s.megabytes
	groups := scale * s.groups
	name := fmt.Sprintf("inputs/%s-%dMB", s.name, megabytes)
	key := []string{s.writer.String(), string(generator), s.name, milliseconds(firstTime), strconv.Itoa(groups)}
	dir, err := apache.Cached(name, key, func(dir string) error {
		log.Printf("writing %s", name)
		if err := removeSiblings(dir); err != nil {
			return err
		}
		return s.generate(dir, groups)
	})
	if err != nil {
		return input{}, err
	}

	in, err := openInput(dir)
	if err != nil {
		return input{}, err
	}
	in.large = scale > 1
	want := int64(megabytes) * 1e6
	withinFivePercent := want*95/100 <= in.bytes && in.bytes <= want*105/100
	if !withinFivePercent {
		return input{}, fmt.Errorf("%s has %d bytes, not about %d: adjust the shape's groups", name, in.bytes, want)
	}
	return in, nil
}

// generate writes an input of that many chunk groups, for openInput to find in dir.
func (s shape) generate(dir string, groups int) error {
	java, err := s.writer.Compile(javaSources, generatorSource)
	if err != nil {
		return err
	}
	data := filepath.Join(dir, dataFolder)
	if err := os.Mkdir(data, 0o755); err != nil {
		return err
	}
	points, err := java.Run("Generate", s.name, milliseconds(firstTime), strconv.Itoa(groups), data)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, pointsFile), []byte(points), 0o644)
}

func openInput(dir string) (input, error) {
	in := input{dir: filepath.Join(dir, dataFolder)}
	entries, err := os.ReadDir(in.dir)
	if err != nil {
		return input{}, err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return input{}, err
		}
		in.files = append(in.files, filepath.Join(in.dir, entry.Name()))
		in.bytes += info.Size()
	}
	in.points, err = readPoints(dir)
	return in, err
}

func readPoints(dir string) (int64, error) {
	text, err := os.ReadFile(filepath.Join(dir, pointsFile))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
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

// largeScale makes 2 GB of 200 MB.
const largeScale = 10

func newSubject(s shape, withLarge bool) (subject, error) {
	small, err := s.cachedInput(1)
	if err != nil || !withLarge {
		return subject{shape: s, small: small}, err
	}
	large, err := s.cachedInput(largeScale)
	return subject{s, small, large}, err
}
