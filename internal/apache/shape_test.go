//go:build interop

package apache

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/shape/shapetest"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

var shapeCases = flag.Int("shapes", 60, "how many random combinations of the shape flags Apache's readers judge")

// A reshaped is a merged split, and the digest that its outputs must have.
type reshaped struct {
	*split
	want []string
}

func TestApacheReadsRandomShapesAsTheModelHasThem(t *testing.T) {
	t.Parallel()
	byVersion := map[tsfile.Version][]reshaped{}
	for seed := range *shapeCases {
		drawn := shapetest.Cases().Example(seed)
		dir, source := t.TempDir(), tt.Model{}
		for i, file := range drawn.Files {
			file.Write(t, filepath.Join(dir, fmt.Sprintf("in%d.tsfile", i)))
			for s, points := range file.Model() {
				source.Add(s, points...)
			}
		}
		want, refusals := drawn.Apply(source)
		if len(want) == 0 || len(refusals)+len(drawn.NameRefusals()) > 0 {
			continue
		}
		// V3 is for the library 1.1, which only the flag promises to serve.
		if drawn.Files[0].Version == tsfile.V3 && len(drawn.Spec.ToTables)+int(drawn.Spec.FormatVersion) == 0 {
			drawn.Spec.FormatVersion = tsfile.V3
		}
		flags := append(drawn.Spec.Flags(), "--merge", "--precision", string(drawn.Precision))
		if seed%2 == 0 {
			flags = append(flags, "--compression", []string{"zstd", "lzma2", "gzip", "snappy", "uncompressed"}[seed%5])
		}
		s := runSplit(t, dir, drawn.IntervalMS, 0, flags...)
		require.NoError(t, s.err, "%q", flags)
		version := tsfile.V4
		if drawn.Spec.FormatVersion == tsfile.V3 {
			version = tsfile.V3
		}
		byVersion[version] = append(byVersion[version], reshaped{s, strings.Split(strings.TrimSpace(want.Merged().Digest()), "\n")})
	}
	requireRead(t, javaV4, byVersion[tsfile.V4])
	requireRead(t, javaV3, byVersion[tsfile.V3])
}

// requireRead compares what SQL could show.
func requireRead(t *testing.T, reader *implementation, all []reshaped) {
	t.Helper()
	require.NotEmpty(t, all)
	var outputs []string
	for _, r := range all {
		outputs = append(outputs, r.outputs...)
	}
	found := reader.read(t, outputs)
	for _, r := range all {
		var files []*contents
		for _, path := range r.outputs {
			dropRowsOfTreeDevices(found[path])
			files = append(files, found[path])
		}
		isTreeRows := func(line string) bool {
			return strings.HasPrefix(line, "root.") && strings.Contains(line, "\t"+rowsType+"\t")
		}
		require.NoError(t, reader.compare(slices.DeleteFunc(r.want, isTreeRows), files...), "%s by %s", r.source, reader.name)
	}
}

func TestCorpusKeepsItsPointsInTheOtherVersionAndCompression(t *testing.T) {
	t.Parallel()
	var toV3, toV4 []reshaped
	for _, c := range readCases(t, corpusDir) {
		if c.unsealed || refusedCases[c.name] != "" || slices.Contains(oldRLBECases, c.name) {
			continue
		}
		want := readLines(t, strings.TrimSuffix(c.source, ".tsfile")+".expect.tsv")
		isV3 := strings.HasPrefix(c.name, "v3-") || strings.HasPrefix(c.name, "iotdb-1.")
		if isV3 {
			toV4 = append(toV4, reshaped{runSplit(t, c.source, c.interval, c.origin, "--format-version", "4", "--compression", "zstd"), want})
			continue
		}
		s := runSplit(t, c.source, c.interval, c.origin, "--format-version", "3", "--compression", "snappy")
		if s.err != nil {
			s.requireRefused(t, "shape", "")
			continue
		}
		toV3 = append(toV3, reshaped{s, want})
	}
	requireRead(t, javaV4, toV4)
	requireRead(t, javaV3, toV3)
}
