package verify_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/split"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

// The split re-encodes the page, as it crosses partitions, and so gives a flipped value statistics that fit.
// The outputs are forged as a split that checks nothing would write them.
func TestFlippedValueOfASourceDoesNotPass(t *testing.T) {
	splitSample(t)
	times, values := []int64{1, 1001, 1002, 1003}, []any{1.0, 2.5, -7.0, 3.0}
	sound := tt.OneDevice(rows(times, values...)...).Bytes()
	var stored []byte
	for _, v := range values {
		stored = binary.BigEndian.AppendUint64(stored, math.Float64bits(v.(float64)))
	}
	start := bytes.Index(sound, stored)
	require.Positive(t, start)

	rejected := 0
	for at := range stored {
		flipped := bytes.Clone(sound)
		flipped[start+at] ^= 0x10
		tt.WriteFile(t, "in/a.tsfile", flipped)
		read := make([]any, len(values))
		for i := range read {
			read[i] = tt.Bits(binary.BigEndian.Uint64(flipped[start+8*i:]))
		}
		content, err := source.ContentOf(t.Context(), source.Input{Path: "in/a.tsfile", Real: "in/a.tsfile"})
		require.NoError(t, err)
		editManifest(t, func(m *manifest.Manifest) {
			m.Sources[0].Content = content
			replaceOutput(t, &m.Sources[0].Outputs[0], tt.OneDevice(rows(times[:1], read[:1]...)...))
		})
		forge(t, tt.OneDevice(rows(times[1:], read[1:]...)...))

		alone, gate := run(t, verify.Options{}, "in"), run(t, withSource, "out")
		require.Equal(t, alone.Problems, gate.Problems, at)
		if len(alone.Problems) > 0 {
			requireOnly(t, gate, fault.Statistics, "a.tsfile")
			rejected++
		}
	}
	require.Greater(t, rejected, len(stored)*3/4)
}

func TestFileIsNotComparedWithItself(t *testing.T) {
	splitSample(t)
	require.NoError(t, os.Link("in/a.tsfile", "linked.tsfile"))
	tt.File{}.Write(t, "empty.tsfile")
	cases := []struct{ paths, sources []string }{
		{[]string{"in/a.tsfile"}, []string{"in/a.tsfile"}},
		{[]string{"in"}, []string{"./in/../in/a.tsfile"}},
		{[]string{"linked.tsfile"}, []string{"in"}},
		{[]string{"in", "empty.tsfile"}, []string{"in"}},
		{[]string{"out"}, []string{"in", "out/1/a.tsfile"}},
	}
	// Windows lets only some users make these.
	if err := os.Symlink("in/a.tsfile", "symbolic.tsfile"); err == nil {
		cases = append(cases, struct{ paths, sources []string }{[]string{"symbolic.tsfile"}, []string{"in"}})
	}
	for _, c := range cases {
		report := run(t, verify.Options{Sources: c.sources}, c.paths...)
		requireOnly(t, report, fault.BadUsage, "comparing a file with itself proves nothing")
		require.Zero(t, report.SourcesCompared)
	}
	requireOnly(t, run(t, verify.Options{Sources: []string{"out"}}, "out"), fault.BadUsage, "both an input and the output folder")
}

func TestSalvagedSourceIsComparedAsSalvagedAndNamed(t *testing.T) {
	for _, merged := range []bool{false, true} {
		t.Chdir(t.TempDir())
		tt.WriteFile(t, "in/a.tsfile", tt.ReadFile(t, tt.Corpus("v4-unsealed")))
		require.Empty(t, runSplit(t, split.Options{Salvage: true, Merge: merged}, "in").Problems)
		report := run(t, withSource, "out")
		require.Empty(t, report.Problems)
		require.Equal(t, 1, report.SourcesCompared)
		require.Len(t, report.Salvaged, 1)
		require.Contains(t, report.Salvaged[0].Summary, "110 bytes")
	}
}

func TestSplitOfAnEmptySourcePasses(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.File{}.Write(t, "in/a.tsfile")
	require.Empty(t, runSplit(t, split.Options{}, "in").Problems)
	for _, path := range []string{"out", "out/manifest.json"} {
		report := run(t, withSource, path)
		require.Empty(t, report.Problems)
		require.Equal(t, []int{0, 1, 1}, []int{report.Files, report.Manifests, report.SourcesCompared})
	}
}

func TestOutputsNamedOneByOneAreComparedWithoutTheirManifest(t *testing.T) {
	splitSample(t)
	require.Empty(t, run(t, withSource, "out/0/a.tsfile", "out/1").Problems)
	requireOnly(t, run(t, withSource, "out/1"), fault.Different, "at time 1 the source has")
}
