//go:build unix

package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"tsload/internal/apache"
	"tsload/internal/tsfile/growthtest"
)

// These are chosen as shapes are. The second is left out unless it is named.
const growthPart, millionPart = "growth", "million"

var (
	linearGrowth = &target{"processor time at ten times the size", 12, false}
	heedSignal   = &target{"from SIGTERM to the exit", 1, false}
	millionFiles = &target{"a million files, with the default memory", 0, false}
)

// A growthShape is measured at its size, and at ten times that.
type growthShape struct {
	name  string
	write growthtest.Shape
	size  int
	// isTooWide says that a server of two cores cannot take so many series, so that load makes its uploads and sends none.
	isTooWide bool
}

var (
	manyFiles    = growthShape{name: "files", write: growthtest.Files, size: 6_000}
	growthShapes = []growthShape{
		{name: "chunks", write: growthtest.Chunks, size: 100_000},
		{name: "devices", write: growthtest.Devices, size: 50_000, isTooWide: true},
		{name: "texts", write: growthtest.Texts, size: 15},
		manyFiles,
		{name: "deletions", write: growthtest.Deletions, size: 3_000},
	}
)

// withinLimit has the kernel refuse more than 384 MiB of data. That counts untouched pages too, and is the
// limit under which tsload's default is 256 MiB.
var withinLimit = apache.Program{"sh", "-c", `ulimit -d 393216 && exec "$@" --memory 256MiB`, "sh"}

func (s growthShape) cachedInput(size int) (input, error) {
	const generation = "1" // rises when growthtest writes other data
	name := fmt.Sprintf("inputs/%d-%s", size, s.name)
	dir, err := apache.Cached(name, []string{generation}, func(dir string) error {
		log.Printf("writing %s", name)
		data := filepath.Join(dir, dataFolder)
		if err := errors.Join(removeSiblings(dir), os.Mkdir(data, 0o755)); err != nil {
			return err
		}
		points, err := s.write(data, size)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, pointsFile), []byte(strconv.FormatInt(points, 10)), 0o644)
	})
	if err != nil {
		return input{}, err
	}
	return openInput(dir)
}

func (b *bench) measureGrowth(shapes []growthShape, measure func(*growthBench, growthShape) error) (err error) {
	node, err := b.startNode(week)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Kill(), os.RemoveAll(node.Dir)) }()
	g := &growthBench{bench: b, node: node}
	for _, s := range shapes {
		err = errors.Join(err, measure(g, s))
	}
	return err
}

type growthBench struct {
	*bench
	node *apache.Node
}

func (g *growthBench) measureTenfold(s growthShape) error {
	log.Printf("%d and %d %s", s.size, 10*s.size, s.name)
	small, err := s.cachedInput(s.size)
	if err != nil {
		return err
	}
	large, err := s.cachedInput(10 * s.size)
	if err != nil {
		return err
	}
	ofSmall, ofLarge := g.commands(s, small, "small"), g.commands(s, large, "large")
	for i, command := range ofLarge {
		// The small input runs before and after the large, since the machine's speed drifts.
		for _, c := range []*growthCommand{ofSmall[i], ofSmall[i], command, ofSmall[i]} {
			if err := c.measure(withinLimit); err != nil {
				return fmt.Errorf("%s of %s: %w", c.name, s.name, err)
			}
		}
		detail := fmt.Sprintf("%s, %d and %d", command.name, s.size, 10*s.size)
		g.table.addTime(linearGrowth, s.name, detail, &command.processor, ofSmall[i].processor.median())
		g.table.addMemory(peakMemory, s.name, fmt.Sprintf("%s, %d", command.name, 10*s.size), command.processor.peakBytes)
	}
	// These come last, and from the last, since they spoil the outputs that the verifications read.
	for i := len(ofLarge) - 1; i >= 0; i-- {
		if err := g.measureSignal(s, ofLarge[i]); err != nil {
			return fmt.Errorf("%s of %s: %w", ofLarge[i].name, s.name, err)
		}
	}
	return os.RemoveAll(g.output)
}

func (g *growthBench) measureMillion(s growthShape) error {
	in, err := s.cachedInput(1_000_000)
	if err != nil {
		return err
	}
	for _, c := range g.commands(s, in, "million") {
		if err := c.measure(nil); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		g.table.addMemory(millionFiles, s.name, fmt.Sprintf("%s, %.0f s", c.name, c.seconds), c.processor.peakBytes)
	}
	return os.RemoveAll(g.output)
}

// measureSignal sends one early and one late in a run, and takes the longer wait.
func (g *growthBench) measureSignal(s growthShape, c *growthCommand) error {
	var longest time.Duration
	for _, share := range []float64{0.1, 0.6} {
		if err := c.prepare(); err != nil {
			return err
		}
		cmd := withinLimit.With(c.program...).Command()
		if err := cmd.Start(); err != nil {
			return err
		}
		time.Sleep(time.Duration(share * c.seconds * float64(time.Second)))
		sent := time.Now()
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = cmd.Wait()
		longest = max(longest, time.Since(sent))
		// A signal that comes before the program has started ends it with no code.
		const interrupted, killed = 130, -1
		if exit := cmd.ProcessState.ExitCode(); exit != 0 && exit != interrupted && exit != killed {
			return fmt.Errorf("after SIGTERM it ends with %d", exit)
		}
	}
	g.table.addTime(heedSignal, s.name, c.name, &timing{seconds: []float64{longest.Seconds()}}, 1)
	return nil
}
