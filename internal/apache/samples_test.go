//go:build interop

package apache

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	sampleInterval = 1000
	// With these, a sample lies in one partition, where copying it whole would pass a fault on.
	wholeInterval, wholeOrigin = math.MaxInt32, -1_000_000
)

// A trial is a sample once it has been written and split.
type trial struct {
	sample
	source  string
	written []string
	splits  map[string]*split
}

// readings holds what each implementation found, by path.
type readings map[*implementation]map[string]*contents

func TestSamples(t *testing.T) {
	for writer, samples := range samplesByWriter {
		t.Run(writer.name, func(t *testing.T) {
			t.Parallel()
			trials := writeAndSplit(t, writer, samples)
			found := readings{}
			for _, reader := range allReaders {
				found[reader] = reader.read(t, filesFor(reader, trials))
			}
			for _, trial := range trials {
				t.Run(trial.name, func(t *testing.T) { trial.check(t, found) })
			}
		})
	}
}

func writeAndSplit(t *testing.T, writer *implementation, samples []sample) []trial {
	dir := t.TempDir()
	var names []string
	for _, s := range samples {
		names = append(names, s.name)
	}
	written := writer.write(t, dir, names)
	require.Len(t, written, len(samples), "every file that is written needs a row in the matrix")

	var trials []trial
	for _, s := range samples {
		source := filepath.Join(dir, s.name+".tsfile")
		require.NotNil(t, written[source], source)
		require.NotEmpty(t, written[source].series, source)
		splits := map[string]*split{"cut": runSplit(t, source, sampleInterval, 0)}
		if !s.sound() {
			splits["whole"] = runSplit(t, source, wholeInterval, wholeOrigin)
		}
		trials = append(trials, trial{s, source, union(written[source]).digest(), splits})
	}
	return trials
}

func (s sample) sound() bool {
	return s.problem == "" && s.warning == ""
}

func (s sample) outputReaders() []*implementation {
	return slices.Concat(s.readers, s.repairedFor)
}

func filesFor(reader *implementation, trials []trial) []string {
	var paths []string
	for _, trial := range trials {
		paths = append(paths, trial.source)
		if slices.Contains(trial.outputReaders(), reader) {
			for _, s := range trial.splits {
				paths = append(paths, s.outputs...)
			}
		}
	}
	return paths
}

func (tr trial) check(t *testing.T, found readings) {
	t.Run("source", func(t *testing.T) { tr.checkSourceReaders(t, found) })
	t.Run("verify", tr.checkVerdict)
	for name, s := range tr.splits {
		t.Run(name, func(t *testing.T) {
			if tr.refusedSeries != "" {
				s.requireRefused(t, tr.problem, tr.refusedSeries)
			} else {
				tr.checkSplit(t, s, found)
			}
		})
	}
}

func (tr trial) checkSourceReaders(t *testing.T, found readings) {
	for _, reader := range allReaders {
		source := found[reader][tr.source]
		err := reader.compare(tr.written, source)
		if !slices.Contains(tr.readers, reader) {
			assert.Error(t, err, "%s reads the source, so it belongs in the matrix", reader.name)
			continue
		}
		assert.NoError(t, err, reader.name)
		if tr.property != "" {
			assert.Contains(t, source.customProperties(), tr.property, reader.name)
		}
		if tr.column != "" {
			assert.Contains(t, source.tables["t"], tr.column, reader.name)
		}
	}
}

func (tr trial) checkVerdict(t *testing.T) {
	report := runVerify(t, tr.source)
	assert.Equal(t, tr.problem == "", report.OK, "%+v", report.Problems)
	if tr.sound() {
		assert.Empty(t, report.Warnings)
	}
	if tr.warning != "" {
		findCode(t, report.Warnings, tr.warning)
	}
	if tr.problem != "" {
		problem := findCode(t, report.Problems, tr.problem)
		assert.NotEmpty(t, problem.Series)
		assert.Contains(t, problem.Series, tr.refusedSeries)
	}
}

func (tr trial) checkSplit(t *testing.T, s *split, found readings) {
	require.NoError(t, s.err)
	// Split says what it repairs, but never reads the source's bloom filter.
	if tr.problem != "" && tr.problem != "bloom-filter" {
		findCode(t, s.report.Warnings, tr.problem)
	}
	if s.interval == wholeInterval {
		assert.Equal(t, 1, s.report.Partitions)
	} else if tr.sound() {
		assert.Positive(t, s.report.PagesCut, "the sample must exercise cutting")
		assert.Positive(t, s.report.PagesCopied, "the sample must exercise copying")
	}

	require.NotEmpty(t, tr.outputReaders())
	for _, reader := range tr.outputReaders() {
		t.Run(reader.name, func(t *testing.T) {
			s.requireReadBack(t, reader, found[reader], tr.written)
			source := found[reader][tr.source]
			for _, path := range s.outputs {
				output := found[reader][path]
				assert.Equal(t, source.tables, output.tables, path)
				assert.Equal(t, source.customProperties(), output.customProperties(), path)
			}
		})
	}

	report := runVerify(t, s.dir, "--source", tr.source)
	assert.True(t, report.OK, "%+v", report.Problems)
}
