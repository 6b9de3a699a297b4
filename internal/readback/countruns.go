package readback

import (
	"bufio"
	"encoding/gob"
	"io"
	"iter"
	"maps"
	"runtime"
	"slices"

	"tsload/internal/spill"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// Counts that outgrow their room are set aside in a temporary file, as a run that is sorted by device.
// A device can be in several runs, since a view comes to it once for each window of time.
const memoryPerTally, memoryPerSeriesCount = 300, 60

// A storedTally is a tally in a run.
type storedTally struct {
	Key   string
	ID    tsfile.DeviceID
	Times timerange.Range
	Names []string
	Wants []int64
}

type countRun struct {
	extent  spill.Extent
	tallies int
}

// setAside moves all tallies to a new run.
func (c *Counts) setAside() error {
	if c.scratch == nil {
		disk := &spill.Disk{Purpose: "the counts of very many series"}
		c.scratch = disk.NewScratch(0)
		// Counts may be checked again and again, or never.
		runtime.AddCleanup(c, (*spill.Disk).Close, disk)
	}
	run := countRun{extent: c.scratch.Reserve(0), tallies: len(c.tallies)}
	buffer := bufio.NewWriter(c.scratch)
	encoder := gob.NewEncoder(buffer)
	for _, key := range slices.Sorted(maps.Keys(c.tallies)) {
		t := c.tallies[key]
		stored := storedTally{Key: key, ID: t.id, Times: t.times}
		for _, s := range t.series {
			stored.Names = append(stored.Names, s.name)
			stored.Wants = append(stored.Wants, s.want)
		}
		if err := encoder.Encode(&stored); err != nil {
			return err
		}
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	run.extent.Size = c.scratch.Reserve(0).At - run.extent.At
	c.runs = append(c.runs, run)
	clear(c.tallies)
	c.held, c.tally = 0, nil
	return nil
}

// A runReader has the next tally of a run, until that has ended.
type runReader struct {
	decoder *gob.Decoder
	left    int
	next    *storedTally
}

func (r *runReader) advance() error {
	r.next = nil
	if r.left == 0 {
		return nil
	}
	r.left--
	r.next = new(storedTally)
	return r.decoder.Decode(r.next)
}

// parts yields counts that are all in memory, and that together are c. Each device is whole in one of them.
func (c *Counts) parts() iter.Seq2[*Counts, error] {
	return func(yield func(*Counts, error) bool) {
		if c.err != nil || len(c.runs) == 0 {
			yield(c, c.err)
			return
		}
		readers, err := c.openRuns()
		for err == nil && len(readers) > 0 {
			part := c.empty()
			for err == nil && len(readers) > 0 && part.held < c.room {
				readers, err = part.takeDevice(readers)
			}
			if err == nil && !yield(part, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// empty returns counts of nothing with the same tables, which set nothing aside.
func (c *Counts) empty() *Counts {
	return &Counts{database: c.database, tags: maps.Clone(c.tags), tallies: map[string]*tally{}}
}

func (c *Counts) openRuns() (readers []*runReader, err error) {
	if len(c.tallies) > 0 {
		c.err = c.setAside()
		if c.err != nil {
			return nil, c.err
		}
	}
	for _, run := range c.runs {
		r := &runReader{decoder: gob.NewDecoder(io.NewSectionReader(c.scratch, run.extent.At, run.extent.Size)), left: run.tallies}
		if err := r.advance(); err != nil {
			return nil, err
		}
		readers = append(readers, r)
	}
	return readers, nil
}

// takeDevice adds what the runs have of the first device that is left, and returns those that have not ended.
func (c *Counts) takeDevice(readers []*runReader) ([]*runReader, error) {
	first := readers[0].next.Key
	for _, r := range readers {
		first = min(first, r.next.Key)
	}
	for _, r := range readers {
		if r.next.Key != first {
			continue
		}
		for i, name := range r.next.Names {
			c.add(r.next.ID, name, r.next.Wants[i], r.next.Times)
		}
		if err := r.advance(); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(readers, func(r *runReader) bool { return r.next == nil }), nil
}
