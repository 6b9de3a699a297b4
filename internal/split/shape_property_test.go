package split_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/shape/shapetest"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestPropertyShapesGiveWhatTheSameStepsGiveOnAModel(t *testing.T) {
	root := t.TempDir()
	outcomes := map[string]int{}
	tt.Check(t, func(t *rapid.T) {
		for range 2 {
			dir := filepath.Join(root, "case")
			require.NoError(t, os.RemoveAll(dir))
			outcomes[checkShape(t, dir)]++
		}
	})
	t.Log(outcomes)
	require.Greater(t, outcomes["same"], 2*outcomes["refused"], "most cases must get as far as the comparison")
	require.NotZero(t, outcomes["refused"])
}

func checkShape(t *rapid.T, dir string) (outcome string) {
	drawn := shapetest.Cases().Draw(t, "case")
	c := newCommand(filepath.Join(dir, "out"), drawn.IntervalMS)
	c.Settings.Precision = drawn.Precision
	c.Merge = len(drawn.Files) > 1 || rapid.Bool().Draw(t, "merge")
	c.Shape = drawn.NewShape(t)
	if rapid.IntRange(0, 2).Draw(t, "compress") == 1 {
		c.Compression = new(rapid.SampledFrom([]compression.Method{compression.Zstd, compression.Uncompressed, compression.Snappy, compression.LZ4}).Draw(t, "method"))
	}
	source := tt.Model{}
	for i, file := range drawn.Files {
		path := file.Write(t, filepath.Join(dir, fmt.Sprintf("in%d.tsfile", i)))
		c.paths = append(c.paths, path)
		for s, points := range writeDeletions(t, path, file, drawn.Around, rapid.IntRange(0, 3).Draw(t, "deletions")) {
			source.Add(s, points...)
		}
	}

	want, refusals := drawn.Apply(source)
	report := c.try(t.Context())
	if len(report.Problems) > 0 || len(refusals) > 0 {
		// Statistics cannot always show that nothing is left of a series, which then still counts for its name.
		refusals = append(refusals, drawn.NameRefusals()...)
		if len(queried(want)) == 0 {
			refusals = append(refusals, fault.NoInput)
		}
		require.NotEmpty(t, report.Problems, "%v must be refused as %v", c.Shape.Spec, refusals)
		require.Contains(t, refusals, report.Problems[0].Code, "%v: %v", c.Shape.Spec, report.Problems)
		return "refused"
	}

	verified := c.verify(t)
	require.Empty(t, verified.Problems)
	got := c.model(t)
	require.Equal(t, got.Points(), report.Points)
	// A plain split keeps a file's own duplicates, unless it makes rows of them. The model has each row once.
	if !c.Merge && len(drawn.Spec.ToTables) == 0 {
		require.Equal(t, want.Points(), got.Points())
	}
	if !c.Merge {
		got = got.Merged()
	}
	requireModel(t, want.Merged(), queried(got))
	requireForm(t, c)
	return "same"
}

// requireForm checks the version, the compression and the schemas of all outputs.
func requireForm(t require.TestingT, c *command) {
	for name := range c.manifest(t).Paths() {
		f := tt.Open(t, tt.ReadFile(t, c.output(name)))
		if c.Shape != nil && c.Shape.Spec.FormatVersion != 0 {
			require.Equal(t, c.Shape.Spec.FormatVersion, f.Version)
		}
		for d, err := range f.Devices() {
			require.NoError(t, err)
			require.True(t, !d.Table || d.Schema() != nil && d.Schema().Fits(d), "the schema of %v", d.ID)
			for _, s := range d.Series {
				isOther := func(chunk tsfile.Chunk) bool { return c.Compression != nil && chunk.Compression != *c.Compression }
				require.False(t, slices.ContainsFunc(s.Chunks, isOther), "the compression of %s", d.NameOf(&s))
			}
		}
	}
}
