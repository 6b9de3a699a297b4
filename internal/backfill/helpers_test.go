package backfill

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/valuetext"
)

// write saves text, whose lines may be indented, under a name in a new folder.
func write(t *testing.T, name, text string) Input {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\n"), "\t", "")
	return inputAt(t, tt.WriteFile(t, filepath.Join(t.TempDir(), name), []byte(strings.ReplaceAll(text, "→", "\t"))))
}

func inputAt(t require.TestingT, path string) Input {
	return Input{Path: path, Format: Detect(path, true), Size: int64(len(tt.ReadFile(t, path)))}
}

func optionsWith(flags Flags) Options {
	return Options{Flags: flags, Precision: partition.Millisecond, Pool: pipeline.NewPool(2, 256<<20)}
}

// A converted is an output that has been read.
type converted struct {
	Output
	bytes []byte
	file  *tsfile.File
	model tt.Model
}

func convert(t require.TestingT, o Options, inputs ...Input) (all []converted) {
	result, err := Convert(context.Background(), inputs, o)
	require.NoError(t, err)
	defer result.Close()
	for _, out := range result.Outputs {
		c := converted{Output: out, model: tt.Model{}}
		if out.Data != nil {
			c.bytes = make([]byte, out.Data.Size())
			_, err := out.Data.ReadAt(c.bytes, 0)
			require.NoError(t, err)
			c.file = tt.Open(t, c.bytes)
			require.NoError(t, c.model.AddFile(c.file))
		}
		all = append(all, c)
	}
	return all
}

func convertText(t *testing.T, flags Flags, text string) converted {
	return convert(t, optionsWith(flags), write(t, "in.csv", text))[0]
}

// points returns a line for each series, such as: root.db.d.s INT32 1=5 2=6.
func (c converted) points(t require.TestingT) string {
	require.Empty(t, c.Problems)
	var lines []string
	for s := range maps.Keys(c.model) {
		line := fmt.Appendf(nil, "%s.%s %v", s.Device, s.Measurement, s.Type)
		for _, p := range c.model[s] {
			line = fmt.Appendf(line, " %d=", p.Time)
			if s.Type.Kind() == encoding.Bytes {
				line = fmt.Appendf(line, "%q", p.Text)
			} else {
				line, _ = valuetext.AppendScalar(line, s.Type, tsfile.Value{Bits: p.Bits})
			}
		}
		if s.Measurement != "" {
			lines = append(lines, string(line))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func unindented(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\t", "") }

func joined(faults fault.List) string {
	var lines []string
	for _, e := range faults {
		lines = append(lines, e.Error())
	}
	return strings.Join(lines, "\n")
}

// A fileCase is a file of CSV and what must come of it. warning is "" for none.
type fileCase struct {
	name          string
	flags         Flags
	text          string
	want, warning string
	problem       string
}

func runCases(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := convertText(t, c.flags, c.text)
			if c.problem != "" {
				require.Contains(t, joined(got.Problems), c.problem)
				require.Nil(t, got.Data)
				require.Equal(t, fault.Data, got.Problems.Worst())
				return
			}
			require.Equal(t, unindented(c.want), got.points(t))
			require.Contains(t, joined(got.Warnings), c.warning)
			require.Equal(t, c.warning == "", len(got.Warnings) == 0, joined(got.Warnings))
		})
	}
}

var intoD = Flags{Into: "root.db.d"}

func intoDWith(change func(*Flags)) Flags {
	flags := intoD
	change(&flags)
	return flags
}

func typed(rules ...string) Flags { return intoDWith(func(f *Flags) { f.Types = rules }) }
