package dataset_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	tt "tsload/internal/tsfile/tsfiletest"
)

const (
	first  = "sequence/root.db/1/0/100-1-0-0.tsfile"
	second = "unsequence/root.db/1/0/200-2-0-0.tsfile"

	homeData      = "home/data/datanode/data/"
	nodeFile      = "home/data/datanode/system/system.properties"
	recordedFile  = "home/data/confignode/system/confignode-system.properties"
	configuration = "home/conf/iotdb-system.properties"
)

func writeText(t *testing.T, name, text string) { tt.WriteFile(t, name, []byte(text)) }

func makeFolders(t *testing.T, names ...string) {
	for _, name := range names {
		require.NoError(t, os.MkdirAll(name, 0o777))
	}
}

func filesOf(list fault.List) (names []string) {
	for _, e := range list {
		names = append(names, filepath.ToSlash(e.File))
	}
	return names
}

func TestSnapshotThatIsNamedIsADataFolder(t *testing.T) {
	t.Chdir(tt.Testdata("reported/snapshot-folder"))
	for _, path := range []string{"data/snapshot", "data/snapshot/root.piped-48/1"} {
		files, found := dataset.List([]string{path}).View()
		require.Empty(t, found)
		require.Len(t, files, 2)
		require.Equal(t, "root.piped", files[0].Database)
	}
	both := dataset.List([]string{"data", "data/snapshot"})
	require.Empty(t, both.Warnings)
	require.Len(t, both.Replicated(), 1, "the snapshot is compared, and not mixed in")
}

func TestEveryLevelOfAHomeGivesTheSameFiles(t *testing.T) {
	for _, hasProperties := range []bool{true, false} {
		inFolderWith(t, homeData+first, homeData+second,
			homeData+"pipe/tsfile/a.tsfile", homeData+"load/1/a.tsfile", homeData+"snapshot/root.db-1/1/"+first, homeData+"a.tsfile",
			"home/data/datanode/consensus/data_region/1_1/snapshot_1/"+first, "home/data/datanode/system/pipe/receiver/1/a.tsfile",
			"home/data/confignode/system/pipe/receiver/a.tsfile", "home/ext/load/failed/"+first, "home/tools/a.tsfile")
		if hasProperties {
			writeText(t, nodeFile, "data_node_id=1\n")
		}
		for path, leftOut := range map[string]int{homeData: 4, "home/data/datanode": 6, "home/data": 7, "home": 9, ".": 9} {
			files, found := dataset.List([]string{path}).View()
			require.Empty(t, found.Problems)
			require.Len(t, found.Warnings, leftOut, path)
			require.Len(t, files, 2, path)
			require.True(t, strings.HasSuffix(pathsOf(files)[1], homeData+second), path)
		}
		named := dataset.List([]string{"home", "home/ext/load/failed", homeData + "a.tsfile"})
		require.Len(t, named.Files, 4, "what is named itself counts")
		require.Len(t, named.Warnings, 7)
	}
}

func TestUsersDirectoriesWithAServersNamesCountWhole(t *testing.T) {
	for _, names := range [][]string{
		{"sequence/a.tsfile", "unsequence/a.tsfile", "load/a.tsfile", "pipe/a.tsfile", "snapshot/a.tsfile"},
		{"sequence/run/2024/01/a.tsfile", "load/a.tsfile"},
		{"conf/a.tsfile", "data/a.tsfile", "ext/load/a.tsfile", "system/a.tsfile", "datanode/data/a.tsfile", "consensus/a.tsfile"},
		{"a/" + first, "load/a.tsfile", "system/a.tsfile"},
		{first, "beside.tsfile"},
	} {
		inFolderWith(t, names...)
		data := dataset.List([]string{"."})
		require.Len(t, data.Files, len(names), names)
		require.Empty(t, data.Warnings)
	}
}

func TestDiskThatIsNotMountedInAHomeIsAProblem(t *testing.T) {
	inFolderWith(t, homeData+first, nodeFile, configuration)
	link(t, "/nowhere", "home/data/datanode/data2")
	require.Equal(t, []fault.Code{fault.IO}, codesOf(dataset.List([]string{"home"}).Problems))
	require.Empty(t, dataset.Options{Exclude: []string{"data2"}}.List([]string{"home"}).Problems)
}

func TestDisksThatTheSettingsNameAreOneDataNodes(t *testing.T) {
	inFolderWith(t, homeData+first, "disk2/sequence/root.db/2/0/100-1-0-0.tsfile", nodeFile)
	makeFolders(t, "home/disk3/sequence")
	writeText(t, configuration, "dn_data_dirs=data/datanode/data, ../disk2;disk3\n")

	alone := dataset.List([]string{"home/data"})
	require.Equal(t, []fault.Code{fault.Missing}, codesOf(alone.Warnings))
	require.Contains(t, alone.Warnings[0].Message, "disk2")

	for _, paths := range [][]string{{"home", "disk2"}, {"disk2", homeData, "home/disk3"}, {"."}} {
		data := dataset.List(paths)
		require.Empty(t, data.Problems, paths)
		require.Empty(t, data.Warnings, paths)
		require.Len(t, data.Summary().Disks, 1, paths)
		require.Len(t, data.Files, 2)
	}
}

func TestResourceWithoutItsFileIsWarnedOf(t *testing.T) {
	inFolderWith(t, "data/"+first, "data/"+first+".resource", "data/"+second+".resource", "data/pipe/gone.tsfile.resource", "data/sequence/notes.resource")
	require.Equal(t, []string{"data/" + second}, filesOf(dataset.List([]string{"data"}).Warnings))
	require.Empty(t, dataset.Options{Exclude: []string{"200-*.tsfile"}}.List([]string{"data"}).Warnings)
}

func TestInterruptedCompactionEndsAsTheServerWouldEndIt(t *testing.T) {
	const (
		target  = "sequence/root.db/1/0/100-1-0-1.tsfile"
		working = "sequence/root.db/1/0/100-1-0-1.cross"
		log     = "source sequence root.db 1 0 100-1-0-0.tsfile\nsource unsequence root.db 1 0 200-2-0-0.tsfile\ntarget sequence root.db 1 0 100-1-0-1.cross\n"
		other   = "sequence/root.db/1/0/300-3-0-0.tsfile"
	)
	for name, test := range map[string]struct {
		log              string
		disk1, disk2     []string
		want             []string
		warning, cutName string
	}{
		"writing":                 {log: log, disk1: []string{first, second, working}, want: []string{first, second}, warning: "all its source files"},
		"renamed":                 {log: log, disk1: []string{first, second, target}, want: []string{first, second}, warning: "all its source files"},
		"renamed, on Windows":     {log: strings.ReplaceAll(log, "\n", "\r\n"), disk1: []string{first, second, target}, want: []string{first, second}, warning: "all its source files"},
		"renamed, on two disks":   {log: log, disk1: []string{first}, disk2: []string{second, target}, want: []string{first, second}, warning: "all its source files"},
		"removing":                {log: log, disk1: []string{first + ".resource", second, target}, want: []string{target}, warning: "begun to remove"},
		"removing, on two disks":  {log: log, disk1: []string{second}, disk2: []string{target}, want: []string{target}, warning: "begun to remove"},
		"removing, nothing left":  {log: log + "empty sequence root.db 1 0 100-1-0-1.tsfile\n", disk1: []string{second}, warning: "begun to remove"},
		"a source lost":           {log: log, disk1: []string{second, working}, want: []string{second}, warning: "may be missing"},
		"a target cut off":        {log: log, disk1: []string{second, target}, cutName: target, want: []string{target, second}, warning: "may be missing"},
		"the log cut off":         {log: strings.TrimSuffix(log, "oss\n"), disk1: []string{first, second}, want: []string{first, second}, warning: "does not say"},
		"removing a deleted file": {log: "source unsequence root.db 1 0 200-2-0-0.tsfile\nempty unsequence root.db 1 0 200-2-0-0.tsfile\n", disk1: []string{first, second}, want: []string{first}, warning: "all its source files"},
	} {
		inFolderWith(t)
		sealed := tt.OneDevice(tt.SeriesChunk("s", []int64{1}))
		for disk, names := range map[string][]string{"disk1/": append(test.disk1, other), "disk2/": test.disk2} {
			for _, file := range names {
				sealed.Write(t, disk+file)
			}
		}
		if test.cutName != "" {
			require.NoError(t, os.Truncate("disk1/"+test.cutName, 30))
		}
		writeText(t, "disk1/"+working+".cross-compaction.log", test.log)

		data := dataset.List([]string{"."})
		var got []string
		for _, path := range pathsOf(data.Files) {
			got = append(got, path[len("./disk1/"):])
		}
		require.ElementsMatch(t, append(test.want, other), got, name)
		require.Empty(t, data.Replicated(), name)
		require.Equal(t, []fault.Code{fault.Compaction}, codesOf(data.Warnings), name)
		require.Contains(t, data.Warnings[0].Message, test.warning, name)
	}
}

func TestFileWhoseDeletionsWereNotRenamedIsRefused(t *testing.T) {
	inFolderWith(t, first, first+".mods.settle", second, second+".mods2", second+".mods2.settle")
	data := dataset.List([]string{"."})
	require.Equal(t, []string{"./" + second}, pathsOf(data.Files))
	require.Equal(t, []fault.Code{fault.Compaction}, codesOf(data.Problems))
}

func TestExcludeMatchesTheEndOfAPath(t *testing.T) {
	const other, odd = "sequence/root.other/2/0/100-1-0-0.tsfile", "in/[odd].tsfile"
	inFolderWith(t, "in/a/"+first, "in/a/"+second, "in/a/"+other, odd)
	here, err := os.Getwd()
	require.NoError(t, err)
	for pattern, want := range map[string][]string{
		"200-*.tsfile":                {"in/a/" + second},
		"unsequence/":                 {"in/a/" + second},
		"in/a/" + second:              {"in/a/" + second},
		"./in/a/" + second:            {"in/a/" + second},
		here + "/in/a/unsequence":     {"in/a/" + second},
		"root.db":                     {"in/a/" + first, "in/a/" + second},
		"root.*/[2-9]":                {"in/a/" + other},
		"a/**/100-*":                  {"in/a/" + first, "in/a/" + other},
		"a/**":                        {"in/a/" + first, "in/a/" + other, "in/a/" + second},
		"[odd].tsfile":                {odd},
		"./a":                         nil,
		"quence":                      nil,
		"a/*.tsfile":                  nil,
		filepath.Base(here) + "/none": nil,
		filepath.Base(here):           nil,
	} {
		data := dataset.Options{Exclude: []string{pattern}}.List([]string{"in"})
		require.Empty(t, data.Problems, pattern)
		require.Equal(t, want, pathsOf(data.Excluded), pattern)
		require.Len(t, data.Files, 4-len(want), pattern)
		require.Len(t, data.Summary().Excluded, len(want), pattern)
		require.Equal(t, want == nil, len(data.Warnings) == 1, pattern)
	}
	named := dataset.Options{Exclude: []string{"a"}}.List([]string{"in/a/" + first, "in/a/unsequence", odd})
	require.Empty(t, named.Problems)
	require.Equal(t, []string{odd}, pathsOf(named.Files))
}

func TestWrongOptionsLeaveNoFile(t *testing.T) {
	inFolderWith(t, "a/"+first, "other/notes.txt")
	for want, all := range map[fault.Code][]dataset.Options{
		fault.BadUsage: {{Exclude: []string{"[a"}}, {Exclude: []string{""}}, {Prefer: []string{"typo", "a"}}, {Prefer: []string{"a/typo"}}, {Prefer: []string{"other"}}, {Prefer: []string{""}}},
		fault.NoInput:  {{Exclude: []string{"*.tsfile"}}},
	} {
		for _, o := range all {
			files, found := o.List([]string{"a"}).View()
			require.Empty(t, files, o)
			require.Equal(t, []fault.Code{want}, codesOf(found.Problems), o)
		}
	}
}

func TestSettingsComeFromTheServersProperties(t *testing.T) {
	const daily = "timestamp_precision=us\ntime_partition_interval=86400000\ntime_partition_origin=-5\n"
	wantDaily := partition.Settings{IntervalMS: 86400000, OriginMS: -5, Precision: partition.Microsecond}
	for name, test := range map[string]struct {
		files    map[string]string
		want     partition.Settings
		from     string
		warnings int
	}{
		"recorded":         {files: map[string]string{recordedFile: daily, configuration: "timestamp_precision=ns\n"}, want: wantDaily, from: recordedFile},
		"configured":       {files: map[string]string{configuration: daily}, want: wantDaily, from: configuration},
		"partly recorded":  {files: map[string]string{recordedFile: "time_partition_origin=-5\n", configuration: daily + "time_partition_origin=9\n"}, want: wantDaily, from: configuration},
		"before 1.3.3":     {files: map[string]string{"home/conf/iotdb-common.properties": daily}, want: wantDaily, from: "home/conf/iotdb-common.properties"},
		"before 1.0":       {files: map[string]string{"home/conf/iotdb-engine.properties": "timestamp_precision=ns\npartition_interval=604800\n"}, want: partition.Settings{Precision: "ns"}, from: "home/conf/iotdb-engine.properties"},
		"upgraded":         {files: map[string]string{configuration: "", "home/conf/iotdb-common.properties": daily}},
		"commented out":    {files: map[string]string{configuration: "# timestamp_precision=us\n! timestamp_precision=ns\n"}},
		"not a precision":  {files: map[string]string{configuration: "timestamp_precision=s\ntime_partition_interval=7d\n"}, warnings: 2},
		"not properties":   {files: map[string]string{configuration: `path=C:\users`}, warnings: 1},
		"in Java's syntax": {files: map[string]string{configuration: "timestamp_precision=ns\r\n  timestamp_precision : \\u0075s \r\ntime_partition_interval 864\\\r\n  00000\rx=${y\ntime_partition_origin=-5"}, want: wantDaily, from: configuration},
	} {
		inFolderWith(t, homeData+first)
		for file, text := range test.files {
			writeText(t, file, text)
		}
		for _, path := range []string{"home", "home/data", homeData, homeData + first} {
			data := dataset.List([]string{path})
			settings := data.ServerSettings()
			require.Equal(t, test.want, settings.Over(partition.Settings{}), name)
			require.Equal(t, test.from, filepath.ToSlash(dataset.ShortPath(settings.File)), name)
			require.Len(t, data.Warnings, test.warnings, name)
		}
	}
}

func TestSettingsOfAHomeThatTheDataWasOnlyCopiedIntoAreNotUsed(t *testing.T) {
	inFolderWith(t, "home/import/"+first, "home/data/import/old/"+first, nodeFile)
	writeText(t, recordedFile, "timestamp_precision=us\n")
	writeText(t, configuration, "timestamp_precision=us\n")
	require.Zero(t, dataset.List([]string{"home/import", "home/data/import"}).ServerSettings())
}

func TestServersMustAgreeOnPrecisionOnly(t *testing.T) {
	inFolderWith(t, "a/"+homeData+first, "b/"+homeData+"sequence/root.other/1/0/1-1-0-0.tsfile")
	writeText(t, "a/"+recordedFile, "timestamp_precision=us\ntime_partition_interval=1000\n")
	writeText(t, "b/"+recordedFile, "timestamp_precision=us\ntime_partition_interval=2000\n")
	settings := dataset.List([]string{"."}).ServerSettings()
	require.Equal(t, partition.Microsecond, settings.Precision)
	require.Nil(t, settings.IntervalMS)

	writeText(t, "b/"+recordedFile, "timestamp_precision=ns\n")
	files, found := dataset.List([]string{"."}).View()
	require.Empty(t, files)
	require.Equal(t, []fault.Code{fault.Precision}, codesOf(found.Problems))

	files, found = dataset.Options{Exclude: []string{"b"}}.List([]string{"."}).View()
	require.Len(t, files, 1)
	require.Empty(t, found)
}

func TestDatabasesAreThoseOfTheFolders(t *testing.T) {
	inFolderWith(t, homeData+first, homeData+"sequence/root.__system/0/0/1-1-0-0.tsfile", homeData+"sequence/root.unwanted/4/0/1-1-0-0.tsfile", "own/sequence/run/2024/01/a.tsfile")
	makeFolders(t, homeData+"unsequence/root.site.north/2", homeData+"sequence/plant/3", homeData+"sequence/__audit/5", homeData+"sequence/lost+found")
	plant, db, north := dataset.Database{Name: "plant", Table: true}, dataset.Database{Name: "root.db"}, dataset.Database{Name: "root.site.north"}
	without := dataset.Options{Exclude: []string{"root.unwanted"}}
	require.Equal(t, []dataset.Database{plant, db, north}, without.List([]string{"."}).Databases())
	require.Equal(t, []dataset.Database{db}, dataset.List([]string{homeData + "sequence/root.db"}).Databases())

	// The DataNode's own list has one that was never flushed, lacks one that was dropped, and still has another.
	require.NoError(t, os.RemoveAll(homeData+"sequence/root.unwanted"))
	writeText(t, nodeFile, "")
	const list = "home/data/datanode/system/databases/"
	makeFolders(t, list+"root.db/1", list+"plant/3", list+"root.unflushed/6", list+"root.lingering/7", "home/data/datanode/consensus/data_region/1_6")
	require.Equal(t, []dataset.Database{plant, db, {Name: "root.unflushed"}}, dataset.List([]string{homeData}).Databases())
}
