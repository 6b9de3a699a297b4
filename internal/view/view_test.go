package view_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/view"
)

var treeDevice = tt.Device("root.db", "d")

// filled returns an INT64 chunk with one value at all the times of its pages.
func filled(name string, value int, pages ...[]int64) tt.Chunk {
	c := tt.SeriesChunk(name, pages...)
	for _, p := range c.Pages {
		for i := range p.Values {
			p.Values[i] = value
		}
	}
	return c
}

func fileOf(chunks ...tt.Chunk) input { return input{File: tt.OneDevice(chunks...)} }

func (in input) deleting(column string, times timerange.Range) input {
	in.deletions = append(in.deletions, deletion{in.Groups[0].Device, column, times})
	return in
}

func (s *scenario) checkBothWays(t *testing.T) *outcome {
	s.check(t, cramped)
	return s.check(t, roomy)
}

func TestOnlyPagesThatOverlapAreDecoded(t *testing.T) {
	first := fileOf(filled("s", 1, []int64{1, 2}, []int64{3, 4}, []int64{5, 7}), filled("s", 1, []int64{20, 21}, []int64{22}))
	second := fileOf(filled("s", 2, []int64{6, 7}, []int64{8, 9}))
	got := newScenario(t, t.TempDir(), 1000, first, second).checkBothWays(t)
	require.EqualValues(t, 5, got.figures.Work.PagesCopied)
	require.EqualValues(t, 2, got.figures.Work.PagesCut)
}

func TestNullOverwritesNothingAndADeletionReachesOnlyItsFile(t *testing.T) {
	times := tt.TimeChunk([]int64{1, 2, 3, 4})
	older := fileOf(times, tt.ValueChunk("a", tsfile.Int64, []any{10, 20, 30, nil}))
	newer := fileOf(times, tt.ValueChunk("a", tsfile.Int64, []any{11, nil, 31, nil})).deleting("a", timerange.Of(3, 3))
	got := newScenario(t, t.TempDir(), 1000, older, newer).checkBothWays(t)
	want := tt.Model{tt.SeriesOf(treeDevice, "a", tsfile.Int64): {{Time: 1, Bits: 11}, {Time: 2, Bits: 20}, {Time: 3, Bits: 30}}}
	require.Equal(t, want, got.model(t))
	require.Equal(t, counts{deleted: 1, overwritten: 1, kept: 3}, countsOf(got.figures))
}

func TestTimesAtBothEndsOfTheRange(t *testing.T) {
	ends := []int64{math.MinInt64, math.MinInt64 + 1, -1, 0, math.MaxInt64 - 1, math.MaxInt64}
	for _, intervalMS := range []int64{1, 1000, math.MaxInt64} {
		s := newScenario(t, t.TempDir(), intervalMS,
			fileOf(filled("s", 1, ends)),
			fileOf(filled("s", 2, ends[:1], ends[5:])),
			fileOf(filled("s", 3, ends[:3], ends[3:])).deleting("s", timerange.Of(math.MinInt64, -1)))
		require.EqualValues(t, len(ends), s.checkBothWays(t).figures.Kept)
	}
}

func TestRowsWithNoValuesAreMergedOnce(t *testing.T) {
	for _, first := range []int64{0, math.MinInt64} {
		var inputs []input
		for range 10 {
			in := tableOf([]string{"tag"}, tsfile.Int64)
			in.Groups[0].Chunks = []tt.Chunk{tt.TimeChunk(tt.Times(first, 1, 9)), tt.ValueChunk("v", tsfile.Int64, make([]any, 9))}
			inputs = append(inputs, in)
		}
		newScenario(t, t.TempDir(), 1000, inputs...).checkBothWays(t)
	}
}

func TestHundredsOfFilesThatAllOverlap(t *testing.T) {
	var inputs []input
	for i := range 200 {
		times := tt.Times(int64(i%11), int64(1+i%7), 40)
		values := make([]any, len(times))
		for row := i % 3; row < len(values); row += 3 {
			values[row] = fmt.Sprint("text of ", i)
		}
		in := fileOf(filled("s", i, times[:25], times[25:]))
		in.Groups = append(in.Groups, tt.Group{Device: tt.Device("root.db", "aligned"), Chunks: []tt.Chunk{
			tt.TimeChunk(times), tt.ValueChunk(fmt.Sprint("c", i%5), tsfile.Text, values),
		}})
		in.argument = i / 70
		if i%50 == 49 {
			in = in.deleting("s", timerange.Of(10, 100))
		}
		inputs = append(inputs, in)
	}
	s := newScenario(t, t.TempDir(), 200, inputs...)
	tune := cramped
	tune.jobRows = 100
	s.check(t, tune)
}

func TestLargeOverlapWithTheRealLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("it has half a million points")
	}
	var pages [2][][]int64
	for i := range int64(28) {
		pages[0] = append(pages[0], tt.Times(i*20_000, 2, 10_000))
		pages[1] = append(pages[1], tt.Times(i*30_000, 3, 10_000))
	}
	s := newScenario(t, t.TempDir(), 1e9, fileOf(filled("s", 1, pages[0]...)), fileOf(filled("s", 2, pages[1]...)))
	var want []tt.Point
	for time := range int64(840_000) {
		switch {
		case time%3 == 0:
			want = append(want, tt.Point{Time: time, Bits: 2})
		case time%2 == 0 && time < 560_000:
			want = append(want, tt.Point{Time: time, Bits: 1})
		}
	}
	require.Equal(t, tt.Model{tt.SeriesOf(treeDevice, "s", tsfile.Int64): want}.Digest(), s.read(t, roomy).model(t).Digest())
}

func TestLongTextsShortenTheSlice(t *testing.T) {
	var inputs []input
	for i := range 3 {
		c := tt.SeriesChunk("s", tt.Times(int64(i), 2, 30))
		c.Type = tsfile.Blob
		for row := range c.Pages[0].Values {
			c.Pages[0].Values[row] = strings.Repeat(fmt.Sprint(i, row), 50)
		}
		inputs = append(inputs, fileOf(c))
	}
	newScenario(t, t.TempDir(), 1000, inputs...).checkBothWays(t)
}

func TestConflictNamesBothFiles(t *testing.T) {
	older, newer := fileOf(filled("s", 1, []int64{1, 2}), filled("same", 5, []int64{1})), fileOf(filled("s", 2, []int64{2, 3}), filled("same", 5, []int64{1}))
	newer.argument = 1
	s := newScenario(t, t.TempDir(), 1000, older, newer)
	figures := s.checkBothWays(t).figures
	require.Equal(t, &view.Conflict{Series: "root.db.d.s", Time: 2, Loser: s.path(0), Winner: s.path(1)}, figures.FirstConflict)
}

// tableOf returns a file of one row, in a table with those tags and the field v.
func tableOf(tags []string, field tsfile.DataType) input {
	schema := tsfile.TableSchema{Name: "t"}
	for _, tag := range tags {
		schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: tag, Type: tsfile.String})
	}
	schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: "v", Type: field, Category: tsfile.Field})
	in := fileOf(tt.TimeChunk([]int64{1}), tt.ValueChunk("v", field, []any{1}))
	in.Groups[0].Device = tt.Device("t", "x")
	in.Schemas = []tsfile.TableSchema{schema}
	return in
}

func ofType(t tsfile.DataType, c tt.Chunk) tt.Chunk {
	c.Type = t
	return c
}

func TestSurveyRefusesAFileThatDisagreesWithAnEarlierOne(t *testing.T) {
	plain := fileOf(filled("s", 1, []int64{1}))
	for reason, inputs := range map[string][]input{
		"the series is DOUBLE here, and INT64 in": {plain, fileOf(ofType(tsfile.Double, filled("s", 1, []int64{5000})))},
		"the device is aligned here":              {plain, fileOf(tt.TimeChunk([]int64{1}), tt.ValueChunk("other", tsfile.Int64, []any{1}))},
		"the series is FLOAT here":                {tableOf([]string{"a"}, tsfile.Int64), tableOf([]string{"a"}, tsfile.Float)},
		"the table's tags are":                    {tableOf([]string{"a", "b"}, tsfile.Int64), tableOf([]string{"b", "a"}, tsfile.Int64)},
	} {
		s := newScenario(t, t.TempDir(), 1000, inputs...)
		v := s.newView(t, roomy)
		survey, err := v.Survey(t.Context(), s.file(0))
		require.NoError(t, err)
		survey.Admit()
		_, err = v.Survey(t.Context(), s.file(1))
		require.ErrorContains(t, err, reason)
		require.Equal(t, fault.Schema, fault.Of(err).Code)
		require.Equal(t, s.path(1), fault.Of(err).File)
	}
}

func TestWhatIsErasedMayComeBackInAnotherForm(t *testing.T) {
	plain := fileOf(filled("s", 1, []int64{1, 2, 1500}), filled("stays", 1, []int64{1}))
	for name, inputs := range map[string][]input{
		"type":      {plain.deleting("s", timerange.All), fileOf(ofType(tsfile.Double, filled("s", 2, []int64{2, 3})))},
		"alignment": {plain.deleting("", timerange.All), fileOf(tt.TimeChunk([]int64{2}), tt.ValueChunk("s", tsfile.Text, []any{"x"}))},
		"field":     {tableOf([]string{"a"}, tsfile.Int64).deleting("v", timerange.All), tableOf([]string{"a"}, tsfile.Float)},
	} {
		t.Run(name, func(t *testing.T) { newScenario(t, t.TempDir(), 1000, inputs...).checkBothWays(t) })
	}
}

func TestTableGainsATag(t *testing.T) {
	s := newScenario(t, t.TempDir(), 1000, tableOf([]string{"a"}, tsfile.Int64), tableOf([]string{"a", "b"}, tsfile.Int64))
	got := s.checkBothWays(t)
	require.Equal(t, []string{"a", "b"}, tt.Open(t, got.files[0].Bytes).Schema("t").Tags())
}

func TestUnitsAreOnePartitionOfOneModelInOneDatabase(t *testing.T) {
	twoDatabases := fileOf(filled("s", 1, []int64{1}), filled("far", 1, []int64{1, 5e9}))
	twoDatabases.Groups = append(twoDatabases.Groups, tt.Group{Device: tt.Device("root.other", "d"), Chunks: []tt.Chunk{filled("s", 1, []int64{1})}})
	s := newScenario(t, t.TempDir(), 1000, twoDatabases, tableOf([]string{"a"}, tsfile.Int64),
		fileOf(filled("s", 2, []int64{2})), fileOf(filled("s", 2, []int64{3000, 3001})).deleting("s", timerange.Of(3000, 3000)))
	_, units := s.admit(t, roomy)
	var got []string
	for _, u := range units {
		got = append(got, fmt.Sprint(u.Space.Database, " ", u.Space.Model(), " ", u.Partition.Start, " ", len(u.Files), " ", u.IsOneFile()))
	}
	require.Equal(t, []string{
		"db table 0 1 true", "root.db tree 0 2 false", "root.db tree 3000 1 false", "root.db tree 5000000000 1 false", "root.other tree 0 1 false",
	}, got)
	s.checkBothWays(t)
}

func TestFaultOfAPageIsBlamedOnItsFile(t *testing.T) {
	misstated, repeated, undecodable := filled("s", 2, []int64{1, 2, 3}), filled("s", 2, []int64{1, 2, 2, 3}), filled("s", 2, []int64{1, 2, 3})
	misstated.Pages[0].Stated = &filled("s", 9, []int64{1, 2, 3}).Pages[0]
	undecodable.Pages[0].Body = []byte{0xFF, 0xFF, 0xFF}
	good := fileOf(filled("s", 1, []int64{0, 4}))
	for name, bad := range map[string]tt.Chunk{
		"misstated": misstated, "undecodable": undecodable, "a time twice in a page": repeated,
		"a time in two pages": filled("s", 2, []int64{1, 2}, []int64{2, 3}),
	} {
		for _, tune := range []tuning{roomy, cramped} {
			s := newScenario(t, t.TempDir(), 1000, good, fileOf(bad), good)
			v, units := s.admit(t, tune)
			err := new(outcome).addScope(v, view.Scopes(units, 1)[0], tune)
			blamed, ok := errors.AsType[*view.FileError](err)
			require.True(t, ok, "%s: %v", name, err)
			require.Equal(t, s.path(1), blamed.File.Input.Path, name)
		}
	}
}

func TestFileThatChangesAfterItsSurveyIsBlamed(t *testing.T) {
	for name, change := range map[string]func(path string){
		"replaced":        func(path string) { fileOf(filled("s", 7, []int64{1, 2, 9000})).write(t, path) },
		"removed":         func(path string) { require.NoError(t, os.Remove(path)) },
		"deletions added": func(path string) { tt.WriteFile(t, path+".mods", []byte("DELETION,root.db.d.s,9999,1,1\n")) },
	} {
		s := newScenario(t, t.TempDir(), 1000, fileOf(filled("s", 1, []int64{1})), fileOf(filled("s", 2, []int64{1})))
		v, units := s.admit(t, roomy)
		change(s.path(1))
		err := new(outcome).addScope(v, view.Scopes(units, 1)[0], roomy)
		blamed, ok := errors.AsType[*view.FileError](err)
		require.True(t, ok, "%s: %v", name, err)
		require.Equal(t, s.path(1), blamed.File.Input.Path, name)
	}
}

func TestInterruptBlamesNoFile(t *testing.T) {
	in := fileOf(filled("s", 1, tt.Times(0, 1, 100)))
	s := newScenario(t, t.TempDir(), 1000, in, in)
	for _, tune := range []tuning{roomy, cramped} {
		v, units := s.admit(t, tune)
		ctx, interrupt := context.WithCancel(t.Context())
		r, err := v.Open(ctx, view.Scopes(units, 1)[0], view.ReadOptions{})
		require.NoError(t, err)
		interrupt()
		require.Equal(t, context.Canceled, r.ReadAll(ctx, pointCounter{}))
		r.Close()
	}
}

func TestMergedPagesAreInAFormatThatTheTargetReads(t *testing.T) {
	unreadable := filled("s", 1, []int64{1, 3}, []int64{5})
	unreadable.Compression = compression.Zstd
	s := newScenario(t, t.TempDir(), 1000, fileOf(filled("s", 2, []int64{2, 3})), fileOf(unreadable))
	v, units := s.admit(t, roomy)
	v.Target = &sink.Target{Reads: func(f tsfile.Format) bool { return f.Compression != compression.Zstd }}
	got := new(outcome)
	require.NoError(t, got.addScope(v, view.Scopes(units, 1)[0], roomy))
	want, _ := expect(s.inputs)
	require.Equal(t, want, got.model(t))
	d, err := tt.Open(t, got.files[0].Bytes).Device(treeDevice)
	require.NoError(t, err)
	for _, chunk := range d.Series[0].Chunks {
		require.True(t, v.Target.Reads(chunk.Format))
	}
}
