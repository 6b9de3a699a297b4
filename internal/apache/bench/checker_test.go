//go:build interop && unix

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckerOfMergedOutputs(t *testing.T) {
	c, err := newChecker()
	require.NoError(t, err)
	// Each file gets one aligned device and one that is not.
	pair := generateInput(t, overlap, 4)
	older := pair.files[0]
	newer := pair.files[1]
	merged := func(files ...string) checksum {
		sum, err := c.ofFiles(mergedPoints, files)
		require.NoError(t, err)
		return sum
	}

	t.Run("the last value wins", func(t *testing.T) {
		assert.Equal(t, merged(newer, older).Points, merged(older, newer).Points)
		assert.NotEqual(t, merged(newer, older).Sum, merged(older, newer).Sum)
		assert.Equal(t, merged(newer, older).Sum, merged(older, newer, older).Sum)
	})
	t.Run("an eighth of the times are in both files", func(t *testing.T) {
		assert.InEpsilon(t, merged(older).Points/8, merged(older, newer).Overwritten, 0.05)
	})
	t.Run("a right output", func(t *testing.T) {
		twice := input{files: []string{older, older}, points: 2 * merged(older).Points}
		assert.NoError(t, c.check(mergedPoints, twice, []string{older}))
	})
	t.Run("an output that is not merged", func(t *testing.T) {
		assert.NoError(t, c.check(allPoints, pair, []string{newer, older}))
		assert.ErrorContains(t, c.check(mergedPoints, pair, pair.files), "repeated timestamps")
	})
	t.Run("an output that lacks a source", func(t *testing.T) {
		assert.ErrorContains(t, c.check(mergedPoints, pair, []string{newer}), "points of")
	})
	t.Run("an output with as many points, but others", func(t *testing.T) {
		// This shape has no nulls, so its files have equal counts.
		files := generateInput(t, year, 10).files
		first := input{files: files[:1], points: merged(files[0]).Points}
		assert.ErrorContains(t, c.check(mergedPoints, first, files[1:]), "other points")
	})
}

func generateInput(t *testing.T, s shape, groups int) input {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, s.generate(dir, groups))
	in, err := openInput(dir)
	require.NoError(t, err)
	return in
}
