package load

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	"tsload/internal/tsfile/tsfiletest"
)

// site writes a data directory with the databases root.site.north and root.site.south, and returns its home.
func site(t *testing.T, time int64) string {
	home := t.TempDir()
	for i, database := range []string{"root.site.north", "root.site.south"} {
		group := tsfiletest.Group{Device: tsfiletest.Device(database, "d"), Chunks: []tsfiletest.Chunk{tsfiletest.SeriesChunk("s", []int64{time})}}
		tsfiletest.File{Groups: []tsfiletest.Group{group}}.Write(t, fmt.Sprintf("%s/data/datanode/data/sequence/%s/%d/0/1-1-0-0.tsfile", home, database, i))
	}
	return home
}

func databasesOf(t *testing.T, f *iotdbtest.Fake) []string {
	names, err := iotdbtest.Dial(t, f.Config()).Databases(t.Context(), iotdb.Tree)
	require.NoError(t, err)
	return names
}

func withCode(list fault.List, code fault.Code) (kept fault.List) {
	for _, e := range list {
		if e.Code == code {
			kept = append(kept, e)
		}
	}
	return kept
}

func TestDatabasesThatFoldersNameAreCreatedFirstButNotInADryRun(t *testing.T) {
	home, fake := site(t, 1), newFake(t)
	o := options(t, fake)
	for _, o.DryRun = range []bool{true, false} {
		require.Empty(t, databasesOf(t, fake))
		report := load(t, o, home)
		require.Empty(t, report.Problems)
		require.Equal(t, 2, report.Destinations[0].Schema.Databases)
		notCarried := withCode(report.Warnings, fault.NotCarried)
		require.Len(t, notCarried, 1)
		require.ErrorContains(t, notCarried[0], "--schema-from")
	}
	require.Equal(t, []string{"root.site.north", "root.site.south"}, databasesOf(t, fake))
	require.Zero(t, load(t, o, home).Destinations[0].Schema)
}

func TestDatabaseThatTheServerHasAboveTheFoldersIsUsedWithAWarning(t *testing.T) {
	fake := newFake(t)
	require.NoError(t, iotdbtest.Dial(t, fake.Config()).Exec(t.Context(), iotdb.Tree, "create database root.site"))
	report := load(t, options(t, fake), site(t, 1))
	require.Empty(t, report.Problems)
	require.Contains(t, fmt.Sprint(report.Warnings), "root.site.north was a database on the old server, and cannot be one where root.site is")
	require.Len(t, fake.Uploads(), 1)
}

func TestFollowingCreatesTheDatabasesOfLaterFiles(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	o := options(t, fake)
	stop := following(t, o, dir)
	require.NoError(t, os.Rename(site(t, 1), filepath.Join(dir, "home")))
	waitFor(t, o, 2, 0)
	stop()
	require.Equal(t, []string{"root.site.north", "root.site.south"}, databasesOf(t, fake))
}

func TestPrecisionIsGuessedOnlyIfNothingStatesIt(t *testing.T) {
	const lateInMS = 1_700_000_000_000
	for name, c := range map[string]struct {
		properties, flag partition.Precision
		refusal          string
	}{
		"a guess":            {refusal: "or say with --precision ns"},
		"the flag":           {flag: partition.Nanosecond},
		"properties":         {properties: partition.Nanosecond},
		"another precision":  {properties: partition.Microsecond, refusal: "the old server counts time in us"},
		"flag against proof": {properties: partition.Millisecond, flag: partition.Nanosecond, refusal: "the old server counts time in ms"},
	} {
		t.Run(name, func(t *testing.T) {
			home := site(t, lateInMS)
			if c.properties != "" {
				tsfiletest.WriteFile(t, home+"/data/confignode/system/confignode-system.properties", []byte("timestamp_precision="+c.properties+"\n"))
			}
			fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: partition.Settings{IntervalMS: 1000, Precision: partition.Nanosecond}})
			o := options(t, fake)
			o.Given.Precision = c.flag
			report := load(t, o, home)
			if c.refusal == "" {
				require.Empty(t, report.Problems)
				return
			}
			require.Equal(t, fault.Precision, report.Problems[0].Code)
			require.ErrorContains(t, report.Problems[0], c.refusal)
			require.Empty(t, fake.Uploads())
			require.Empty(t, databasesOf(t, fake))
		})
	}
}

func TestDatabaseInTheURLThatNothingUsesIsWarnedOf(t *testing.T) {
	for name, warnings := range map[string]int{"v4-tree-plain": 1, "v4-table-tags": 0} {
		o := options(t, newFake(t))
		o.Destinations[0].URL.Database = "plant"
		require.Len(t, withCode(load(t, o, tsfiletest.Corpus(name)).Warnings, fault.BadUsage), warnings)
	}
}

func TestFloatsThatACompactionWouldRoundAreWarnedOf(t *testing.T) {
	for name, warnings := range map[string]int{"v4-float-precision": 1, "v3-float-precision": 1, "v4-encodings-plain": 0, "faulty/py-2.4.0-float-ts2diff": 0} {
		o := options(t, newFake(t))
		o.Destinations[0].URL.Database = "db"
		require.Len(t, withCode(load(t, o, tsfiletest.Corpus(name)).Warnings, fault.NotCarried), warnings, name)
	}
}
