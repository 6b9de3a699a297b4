package view_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/view"
)

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func forScenarios(t *testing.T, isAltered bool, property func(*rapid.T, *scenario)) {
	dir := filepath.Join(t.TempDir(), "case")
	tt.Check(t, func(t *rapid.T) {
		require.NoError(t, os.RemoveAll(dir))
		base := pick[int64](t, "base", 0, -5000, 1.7e12, math.MinInt64+1000, math.MaxInt64-1e5)
		inputs := make([]input, pick(t, "files", 3, 2, 4, 1, 7))
		for i := range inputs {
			// Files overlap fully, partly or not at all.
			inputs[i] = drawInput(t, base+pick[int64](t, "shift", 0, 0, 1, 150, 600, 4000), isAltered)
		}
		s := newScenario(t, dir, pick[int64](t, "interval", 400, 97, 2000, 1e6), inputs...)
		s.settings.OriginMS = rapid.Int64().Draw(t, "origin")
		property(t, s)
	})
}

func drawInput(t *rapid.T, base int64, isAltered bool) input {
	in := input{File: tt.Files(tt.Shape{Base: base, Step: 3}).Draw(t, "file"), argument: pick(t, "argument", 0, 1, 2), isAltered: isAltered}
	nameByForm(&in.File, isAltered)
	if pick(t, "late column", false, true) {
		dropFirstColumn(&in.File)
	}
	for range pick(t, "deletions", 0, 1, 0, 2, 5) {
		group := pick(t, "group", in.Groups...)
		d := deletion{device: group.Device, column: pick(t, "chunk", group.Chunks...).Name, times: timerange.All}
		if pick(t, "every column", false, false, true) {
			d.column = ""
		}
		if pick(t, "some times", true, true, true, false) {
			d.times.Start = base + rapid.Int64Range(-150, 600).Draw(t, "start")
			d.times.End = d.times.Start + pick[int64](t, "length", 200, 0, 10, 50, 900)
		}
		in.deletions = append(in.deletions, d)
	}
	return in
}

// nameByForm names each column after its type and each tree device after its alignment, so that files
// which were generated apart agree on both.
func nameByForm(f *tt.File, isAltered bool) {
	for i := range f.Groups {
		g := &f.Groups[i]
		names := map[string]string{"": ""}
		ofType := map[tsfile.DataType]int{}
		for k := range g.Chunks {
			c := &g.Chunks[k]
			if _, ok := names[c.Name]; !ok {
				last := c.Type
				if to, ok := altered[last]; ok && isAltered {
					last = to
				}
				ofType[last]++
				names[c.Name] = strings.ToLower(fmt.Sprintf("%v_%d", last, ofType[last]))
			}
			c.Name = names[c.Name]
		}
		for _, schema := range f.Schemas {
			for k, column := range schema.Columns {
				name, ok := names[column.Name]
				if ok && schema.Name == g.Device.Table() {
					schema.Columns[k].Name = name
				}
			}
		}
		if !isTable(g.Device.String()) && g.Chunks[0].Type == tsfile.Vector {
			g.Device = tsfile.TreeDeviceID(g.Device.String()+"_aligned", f.Version)
		}
	}
}

// dropFirstColumn makes a column begin only in its device's second chunk group, if there is one.
func dropFirstColumn(f *tt.File) {
	g := &f.Groups[0]
	name := g.Chunks[len(g.Chunks)-1].Name
	rest := slices.DeleteFunc(slices.Clone(g.Chunks), func(c tt.Chunk) bool { return c.Name == name })
	if len(rest) > 0 {
		g.Chunks = rest
	}
}

func drawTuning(t *rapid.T) tuning {
	return tuning{
		workers:    pick(t, "workers", 2, 1, 5),
		memory:     pick[int64](t, "memory", 1<<10, 1<<14, 256<<20),
		jobRows:    pick[int64](t, "job", 16, 0, 3, 100),
		scopeSize:  pick[int64](t, "scope", 1, 1<<30),
		windowSize: pick[int64](t, "window", 1, 0, 2000),
		stepSize:   pick[int64](t, "step", 1, math.MaxInt64, 3000),
		fileSize:   pick[int64](t, "file size", 1<<30, 20<<10),
	}
}

func TestPropertyViewIsWhatAPlainMapGives(t *testing.T) {
	forScenarios(t, false, func(t *rapid.T, s *scenario) {
		tune := drawTuning(t)
		got := s.check(t, tune)

		scheme, err := s.settings.Scheme()
		require.NoError(t, err)
		require.GreaterOrEqual(t, got.figures.Work.PagesCopied, countLonePages(s.inputs, scheme), "pages that need no decoding")

		tune.workers = pick(t, "other workers", 4, 1)
		require.Equal(t, got, s.read(t, tune), "the bytes depend on the workers")

		apart := s.readInTwoRounds(t, tune)
		require.Equal(t, got.model(t), apart.model(t), "a unit depends on those read with it")
		require.Equal(t, countsOf(got.figures), countsOf(apart.figures))
	})
}

// readInTwoRounds leaves some units for later, as a load or a merge does with those that are done.
func (s *scenario) readInTwoRounds(t *rapid.T, tune tuning) *outcome {
	v, units := s.admit(t, tune)
	var rounds [2][]view.Unit
	for _, u := range units {
		round := pick(t, "round", 0, 1)
		rounds[round] = append(rounds[round], u)
	}
	got := new(outcome)
	for _, round := range rounds {
		for _, scope := range view.Scopes(round, tune.scopeSize) {
			require.NoError(t, got.addScope(v, scope, tune))
		}
	}
	return got
}
