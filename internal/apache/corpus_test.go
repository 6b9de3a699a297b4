//go:build interop

package apache

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const corpusDir = "../../testdata/corpus"

var (
	// These hold float RLBE in its old meaning, which only releases before 2.1 read as written.
	oldRLBECases = []string{
		"v3-encodings-plain", "v3-encodings-aligned", "v3-encodings-extreme", "v3-encodings-garbled",
		"v4-encodings-plain", "v4-encodings-aligned", "v4-encodings-extreme", "v4-encodings-garbled",
	}
	// V3 sorts these devices as whole strings, but 2.x searches the index segment by segment.
	v3OrderCases = []string{"v3-device-depths"}
	// The codes with which split must refuse what it cannot read.
	refusedCases = map[string]string{
		"v4-encrypted": "encrypted",
		// Its writer dropped values, and cannot read them back itself.
		"py-2.3.0-float-ts2diff": "lost-values",
	}
)

type corpusCase struct {
	name             string
	source           string
	interval, origin int64
	unsealed         bool
}

func (c corpusCase) readers() []*implementation {
	v3 := strings.HasPrefix(c.name, "v3-") || strings.HasPrefix(c.name, "iotdb-1.")
	switch oldRLBE := slices.Contains(oldRLBECases, c.name); {
	case v3 && (oldRLBE || slices.Contains(v3OrderCases, c.name)):
		return onlyJavaV3
	case v3:
		return v3Readers
	case oldRLBE:
		return []*implementation{javaEarlyV4}
	default:
		return onlyJavaV4
	}
}

func TestCorpus(t *testing.T) {
	t.Parallel()
	cases := slices.Concat(readCases(t, corpusDir), readCases(t, filepath.Join(corpusDir, "faulty")))
	splits := make([]*split, len(cases))
	outputs := map[*implementation][]string{}
	for i, c := range cases {
		var flags []string
		if c.unsealed {
			flags = append(flags, "--salvage")
		}
		splits[i] = runSplit(t, c.source, c.interval, c.origin, flags...)
		for _, reader := range c.readers() {
			outputs[reader] = append(outputs[reader], splits[i].outputs...)
		}
	}
	found := readings{}
	for reader, paths := range outputs {
		found[reader] = reader.read(t, paths)
	}

	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if code, refused := refusedCases[c.name]; refused {
				splits[i].requireRefused(t, code, "")
				return
			}
			want := readLines(t, strings.TrimSuffix(c.source, ".tsfile")+".expect.tsv")
			for _, reader := range c.readers() {
				t.Run(reader.name, func(t *testing.T) {
					if c.unsealed {
						for _, path := range splits[i].outputs {
							dropPointsAfter(t, want, found[reader][path])
						}
					}
					splits[i].requireReadBack(t, reader, found[reader], want)
				})
			}
		})
	}
}

// dropPointsAfter cuts each series off at its last time in the digest. Salvage keeps whole chunks
// of a damaged last group, while the digest ends where Apache's recovery does, before that group.
func dropPointsAfter(t *testing.T, digest []string, file *contents) {
	for _, line := range digest {
		fields := strings.Split(line, "\t")
		last, err := strconv.ParseInt(fields[5], 10, 64)
		require.NoError(t, err)
		key := seriesKey{fields[0], fields[1], fields[2]}
		file.series[key] = slices.DeleteFunc(file.series[key], func(p point) bool { return p.time > last })
		if len(file.series[key]) == 0 {
			delete(file.series, key)
		}
	}
}

func readCases(t *testing.T, dir string) []corpusCase {
	var cases []corpusCase
	for _, line := range readLines(t, filepath.Join(dir, "cases.tsv"))[1:] {
		fields := strings.Split(line, "\t")
		interval, err := strconv.ParseInt(fields[1], 10, 64)
		require.NoError(t, err)
		origin, err := strconv.ParseInt(fields[2], 10, 64)
		require.NoError(t, err)
		name := strings.TrimSuffix(fields[0], ".tsfile")
		cases = append(cases, corpusCase{name, filepath.Join(dir, fields[0]), interval, origin, strings.HasPrefix(fields[3], "[unsealed]")})
	}
	require.NotEmpty(t, cases)
	return cases
}

func readLines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}
