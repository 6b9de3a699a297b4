//go:build e2e && unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// The tests here and in oldserver_test.go run the recipes of docs/reshaping.md.

const hour = int64(time.Hour / time.Millisecond)

func date(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMilli()
}

// loadAndVerify loads a path in a shape, and has the server compared with it exactly.
func loadAndVerify(t *testing.T, path, url string, shape ...string) {
	t.Helper()
	mustRun(t, loadCommand(t, url, path).With(shape...))
	requireExact(t, path, url, shape...)
}

func requireExact(t *testing.T, path, url string, shape ...string) {
	t.Helper()
	_, err := tsload.With("verify", path, "--server", url, "--exact").Run(shape...)
	require.NoError(t, err)
}

// sql returns what IoTDB's own client prints for some statements. A database means the table dialect.
func sql(t *testing.T, server *apache.Node, database string, statements ...string) string {
	t.Helper()
	answer, err := server.Client("sql", strings.Join(statements, "\n"), strings.Fields(database)...)
	require.NoError(t, err)
	return answer
}

// lines takes rows that are indented, and whose cells are divided by " | ".
func lines(text string) string {
	return strings.NewReplacer("\t", "", " | ", "\t").Replace(strings.TrimSpace(text)) + "\n"
}

// machine returns a device that is not aligned. Its speed at each time is that time plus one.
func machine(path string, times ...[]int64) tsfiletest.Group {
	return tsfiletest.Group{Device: tsfiletest.Device(path), Chunks: []tsfiletest.Chunk{tsfiletest.SeriesChunk("speed", times...)}}
}

// writeServerFile writes a V3 file of root.plant where a server would have it.
func writeServerFile(t *testing.T, data, space string, version int, groups ...tsfiletest.Group) string {
	name := fmt.Sprintf("%s/%s/root.plant/1/0/%d-%d-0-0.tsfile", data, space, 1_700_000_000_000+version, version)
	return tsfiletest.File{Version: tsfile.V3, Groups: groups}.Write(t, name)
}

// correction returns a device whose speed at one time is -1.
func correction(path string, time int64) tsfiletest.Group {
	group := machine(path, []int64{time})
	group.Chunks[0].Pages[0].Values = []any{-1}
	return group
}

// speeds returns the model of a machine, with -1 at the corrected time.
func speeds(path string, times []int64, corrected int64) tsfiletest.Model {
	groups := []tsfiletest.Group{machine(path, times), correction(path, corrected)}
	return tsfiletest.File{Groups: groups}.Model().Merged()
}

func TestRecipeRestoreOneDeviceForOneWeek(t *testing.T) {
	emptied(t)
	const press = "root.plant.line1.press"
	backup, monday := t.TempDir(), date(2024, time.March, 4)
	threeWeeks := tsfiletest.Times(monday-7*24*hour, 6*hour, 3*7*4)
	first := writeServerFile(t, backup, "sequence", 1, machine("root.plant.line1.lathe", threeWeeks), machine(press, threeWeeks[:40], threeWeeks[40:]))
	writeServerFile(t, backup, "sequence", 2, machine(press, []int64{date(2024, time.May, 1)}))
	writeServerFile(t, backup, "unsequence", 3, correction(press, monday+12*hour))
	tsfiletest.WriteFile(t, first+".mods", fmt.Appendf(nil, "DELETION,%s.speed,999999,%d,%[2]d\n", press, monday+18*hour))

	week := []string{"--device", press, "--from", "2024-03-04", "--until", "2024-03-11"}
	report := mustRun(t, loadCommand(t, node.URL(), backup).With(week...))
	require.Len(t, report.Warnings, 1, "only that TsFiles do not carry the whole schema")
	requireExact(t, backup, node.URL(), week...)
	want := speeds(press, tsfiletest.Times(monday, 6*hour, 7*4), monday+12*hour)
	requireServerHolds(t, want.Filter(func(_ tsfiletest.Series, p tsfiletest.Point) bool { return p.Time != monday+18*hour }))

	for missing, until := range map[string]string{"at time 1710115200000 the file has": "2024-03-12", "that the files lack": "2024-03-10"} {
		_, err := tsload.With("verify", backup, "--server", node.URL(), "--exact").With(week...).Run("--until", until)
		require.ErrorContains(t, err, missing)
	}
}

func TestRecipeTwoPlantsOnOneServer(t *testing.T) {
	emptied(t)
	state, start := t.TempDir(), date(2024, time.March, 4)
	folders, want := map[string]string{}, tsfiletest.File{}
	for i, plant := range []string{"north", "south"} {
		times := tsfiletest.Times(start, 12*hour, 3+i)
		folders[plant] = t.TempDir()
		writeServerFile(t, folders[plant], "sequence", 1, machine("root.plant.line1.press", times))
		want.Groups = append(want.Groups, machine("root."+plant+".line1.press", times))
	}
	for _, delivered := range []int{1, 0} {
		for plant, folder := range folders {
			report := mustRun(t, tsload.With("load", folder, "--to", node.URL(), "--rename", "root.plant=root."+plant, "--state", state, "--json"))
			require.Equal(t, delivered, report.Destinations[0].FilesDelivered)
		}
	}
	requireServerHolds(t, want.Model())
	for plant, folder := range folders {
		requireExact(t, folder, node.URL(), "--rename", "root.plant=root."+plant)
	}
	status, err := tsload.Run("status", "--state", state, "--wait", "1m")
	require.NoError(t, err)
	require.Regexp(t, `(?s)shape +--rename root.plant=root.north\n.*delivered +1 file.*shape +--rename root.plant=root.south\n.*delivered +1 file`, status)
}

func TestRecipeTreeDataIntoTables(t *testing.T) {
	if !emptied(t) {
		t.Skip("the node has no tables")
	}
	data, start := t.TempDir(), date(2024, time.March, 4)
	at := func(hours ...int64) (times []int64) {
		for _, h := range hours {
			times = append(times, start+h*hour)
		}
		return times
	}
	series := func(name string, t tsfile.DataType, times []int64, values ...any) tsfiletest.Chunk {
		return tsfiletest.Chunk{Name: name, Type: t, Pages: []tsfiletest.Page{{Times: times, Values: values}}}
	}
	writeServerFile(t, data, "sequence", 1,
		tsfiletest.Group{Device: tsfiletest.Device("root.plant.line1.press"), Chunks: []tsfiletest.Chunk{
			series("Heat", tsfile.Double, at(1, 2, 25), 20.5, 21.5, 22.5), series("speed", tsfile.Int64, at(0, 2, 26), 10, 12, 14),
		}},
		tsfiletest.Group{Device: tsfiletest.Device("root.plant.line2.`lathe 7`"), Chunks: []tsfiletest.Chunk{
			tsfiletest.TimeChunk(at(0, 1, 25)),
			tsfiletest.ValueChunk("note", tsfile.Text, []any{nil, "oil", nil}), tsfiletest.ValueChunk("speed", tsfile.Int64, []any{1, nil, 3}),
		}},
		machine("root.plant.office", at(0)))
	writeServerFile(t, data, "unsequence", 2, correction("root.plant.line1.press", at(1)[0]))

	url, rule := node.URL()+"/factory", []string{"--to-table", "root.plant.{line}.{machine}=sensors"}
	report, _ := run(t, loadCommand(t, url, data).With(rule...))
	require.Contains(t, report.Problems[0].Message, "no pattern of --to-table matches root.plant.office")

	loadAndVerify(t, data, url, append(rule, "--device", "root.plant.*.*")...)
	hours := fmt.Sprintf("(cast(time as int64) - %d) / %d", start, hour)
	require.Equal(t, lines(`
		line1 | press | 0 | 10 | null | null
		line1 | press | 1 | -1 | 20.5 | null
		line1 | press | 2 | 12 | 21.5 | null
		line1 | press | 25 | null | 22.5 | null
		line1 | press | 26 | 14 | null | null
		line2 | lathe 7 | 0 | 1 | null | null
		line2 | lathe 7 | 1 | null | null | oil
		line2 | lathe 7 | 25 | 3 | null | null`),
		sql(t, node, "factory", "select line, machine, "+hours+", speed, heat, note from sensors order by line, time"))
}

func TestRecipeArchiveAYearAndLoadItBack(t *testing.T) {
	emptied(t)
	const press = "root.plant.line1.press"
	data, archive := t.TempDir(), filepath.Join(t.TempDir(), "2023")
	var year []int64
	// The first and the last of these are in other years.
	for i, month := range []time.Month{0, time.January, time.April, time.August, time.December, 13} {
		times := tsfiletest.Times(date(2023, month, 1), 10_000, 2000)
		writeServerFile(t, data, "sequence", 1+i, machine(press, times))
		if time.January <= month && month <= time.December {
			year = append(year, times...)
		}
	}
	writeServerFile(t, data, "unsequence", 9, correction(press, year[2500]))

	selection := []string{"--from", "2023-01-01", "--until", "2024-01-01"}
	_, err := tsload.With("split", data, "--merge", "--compression", "zstd", "--interval", "365d", "--origin", "2023-01-01T00:00:00Z", "--out", archive).Run(selection...)
	require.NoError(t, err)
	_, err = tsload.Run("verify", archive, "--source", data)
	require.NoError(t, err)
	outputs, err := filepath.Glob(archive + "/*/*/*.tsfile")
	require.NoError(t, err)
	require.Len(t, outputs, 1)
	require.Less(t, len(tsfiletest.ReadFile(t, outputs[0])), 4*len(year), "the sources take 8 bytes for each value")

	loadAndVerify(t, archive, node.URL())
	requireServerHolds(t, speeds(press, year, year[2500]))
	requireExact(t, data, node.URL(), selection...)
}

func TestRecipeOldNamesGetTheirBackquotes(t *testing.T) {
	emptied(t)
	files := tsfiletest.Testdata("reported/old-names")
	_, err := loadCommand(t, node.URL(), files).Run()
	require.ErrorContains(t, err, "load it under that name with --quote-names")
	require.Empty(t, sql(t, node, "", "show devices root.num.**", "show devices root.sg.**"))

	loadAndVerify(t, files, node.URL(), "--quote-names")
	expected := tsfiletest.Expected(t, files+"/number.tsfile") + tsfiletest.Expected(t, files+"/hyphen.tsfile")
	require.Equal(t, strings.NewReplacer("a-b", "`a-b`", "10000009", "`10000009`").Replace(expected), digest(t))
}
