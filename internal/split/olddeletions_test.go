package split_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// inServer returns the path of a file in the data directory of a new server's folder, and that folder.
func inServer(t *testing.T, data []byte) (path, server string) {
	server = t.TempDir()
	return tt.WriteFile(t, filepath.Join(server, "data/sequence/root.m/0/0/1650000000000-1-0-0.tsfile"), data), server
}

func TestPrefixDeletionsGoByTheServersRelease(t *testing.T) {
	resources, err := filepath.Glob(tt.Testdata("corpus/server/1.3-tree/data/*/*/*/*/*.resource"))
	require.NoError(t, err)
	resource13 := tt.ReadFile(t, resources[0])
	// The same up to its plan indexes, and then the name of a deletion file.
	resource012 := slices.Concat(resource13[:bytes.LastIndex(resource13, []byte("\xff\xff\xff\xff\x01"))], []byte("\x00\x00\x00\x06a.mods"))

	for _, name := range []string{"device-prefix", "database-star"} {
		sample := tt.Testdata("reported/mods-0.12-prefix/" + name + ".tsfile")
		place := func() (path, server string) {
			path, server = inServer(t, tt.ReadFile(t, sample))
			tt.WriteFile(t, path+".mods", tt.ReadFile(t, sample+".mods"))
			return path, server
		}
		undeleted := tt.Read(t, sample)

		path, server := place()
		tt.WriteFile(t, path+".resource", resource012)
		newCommand(t.TempDir(), day, path).fail(t, fault.Deletions, "the release is unknown")
		tt.WriteFile(t, filepath.Join(server, "system/schema/system.properties"), []byte("#System properties:\r\niotdb_version=0.12.6\r\n"))
		require.Equal(t, tt.Expected(t, sample), readPath(t, path).Digest())
		requireEveryWay(t, path, readPath(t, path))

		for properties, text := range map[string]string{
			"system/schema/system.properties": "iotdb_version=0.13.4\n",
			"system/system.properties":        "iotdb_version=UNKNOWN\ndata_node_id=1\n",
		} {
			path, server = place()
			tt.WriteFile(t, filepath.Join(server, properties), []byte(text))
			requireModel(t, undeleted, readPath(t, path))
		}

		path, _ = place()
		tt.WriteFile(t, path+".resource", resource13)
		requireModel(t, undeleted, readPath(t, path))
	}
}

func TestDeletionsOfAnUnknownRelease(t *testing.T) {
	nested := tt.File{Version: tsfile.V3, Groups: []tt.Group{
		{Device: tt.Device("root.m.d"), Chunks: []tt.Chunk{tt.SeriesChunk("s", []int64{1, 2, 3})}},
		{Device: tt.Device("root.m.d.sub"), Chunks: []tt.Chunk{tt.SeriesChunk("s", []int64{1, 2, 3})}},
	}}
	aligned := nested
	aligned.Groups = append(slices.Clone(nested.Groups), tt.Group{Device: tt.Device("root.m.z"), Chunks: []tt.Chunk{
		tt.TimeChunk([]int64{1}), tt.ValueChunk("v", tsfile.Int32, []any{1}),
	}})
	for name, c := range map[string]struct {
		file    tt.File
		records string
		deleted int64
		warns   bool
	}{
		"a whole series":          {nested, "DELETION,root.m.d.s,999,1,2\n", 2, false},
		"a series of other files": {nested, "DELETION,root.m.d.t,999,1,2\n", 0, false},
		"all below":               {nested, "DELETION,root.m.**,999,1,2\n", 4, false},
		"other times":             {nested, "DELETION,root.m.*,999,4,9\n", 0, false},
		"before the chunks":       {nested, "DELETION,root.m.*,7,1,2\n", 0, false},
		"no file of 0.12":         {aligned, "DELETION,root.m.*,999,1,2\n", 0, false},
		"a series and a prefix":   {nested, "DELETION,root.m.d.*,999,1,2\n", 2, true},
		"repeated as advised":     {nested, "DELETION,root.m.d.*,999,1,2\nDELETION,root.m.d.*.**,999,1,2\n", 4, false},
	} {
		split := commandFor(t, c.file.Bytes())
		tt.WriteFile(t, split.paths[0]+".mods", []byte(c.records))
		report, got := split.check(t)
		require.Equal(t, c.file.Model().Points()-c.deleted, got.Points(), name)
		require.Equal(t, c.warns, slices.Contains(codesOf(report.Warnings), fault.Deletions), name)
	}

	split := commandFor(t, nested.Bytes())
	tt.WriteFile(t, split.paths[0]+".mods", []byte("DELETION,root.m.d.**,999,1,1\nDELETION,root.m.d.*,999,2,2\nDELETION,root.m.d.sub,999,3,3\n"))
	split.fail(t, fault.Deletions, "line 3: root.m.d.sub is no series")
}

func TestAConvertedDeletionFileApplies(t *testing.T) {
	sample := tt.Testdata("reported/mods-old-names/gbk.tsfile")
	path := tt.WriteFile(t, filepath.Join(t.TempDir(), "gbk.tsfile"), tt.ReadFile(t, sample))
	tt.WriteFile(t, path+".mods", bytes.Replace(tt.ReadFile(t, sample+".mods"), []byte("\xce\xc2\xb6\xc8"), []byte("温度"), 1))
	require.Equal(t, tt.Expected(t, sample), readPath(t, path).Digest())
}
