//go:build s3 && unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"tsload/internal/storage/s3test"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestAServersFolderGoesFromS3ToS3AsItDoesLocally(t *testing.T) {
	for _, folder := range []string{"corpus/server/1.3-tree", "corpus/server/2.0-table", "crashed/2.0-tree"} {
		t.Run(folder, func(t *testing.T) {
			s := newSite(t)
			local := tt.Testdata(folder + "/data")
			source := s.put("back up/node", tt.Testdata(folder)) + "/data"
			for i, command := range [][]string{{"split", "--interval", "1d"}, {"split", "--merge"}, {"export"}, {"export", "--format", "csv"}} {
				out := fmt.Sprint("out", i)
				want := s.run(append(command, local, "--out", out, "--json")...).report()
				got := s.run(append(command, source+"/", "--out", s.url(out)+"/", "--json")...).report()
				assert.Equal(t, want, got)
				s.requireSame(out, out)
			}
			s.run("verify", s.url("out0"), "--source", source)
			s.run("verify", s.url("out1/manifest.json"), "--source", source)
			s.run("verify", s.url("out0"), "--source", local)
			assert.Contains(t, string(s.objects("out0")["manifest.json"]), `"`+source+`/sequence/`)
			assert.Equal(t, s.run("cat", local).stdout.String(), s.run("cat", source).stdout.String())
			assert.Equal(t, s.run("inspect", local).stdout.String(), strings.ReplaceAll(s.run("inspect", source).stdout.String(), s.url("back up/node"), tt.Testdata(folder)))

			// What tsload wrote is an input too.
			for _, out := range []string{"out0", "out2", "out3"} {
				s.run("split", out, "--merge", "--out", out+"-local")
				s.run("split", s.url(out), "--merge", "--out", s.url(out+"-again"))
				s.requireSame(out+"-again", out+"-local")
			}
			assert.Empty(t, entriesOf(t, s.temp))
		})
	}
}

func entriesOf(t *testing.T, dir string) []os.DirEntry {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	return entries
}

func TestALogElsewhereIsNamed(t *testing.T) {
	s := newSite(t)
	data := s.put("a/data", tt.Testdata("crashed/2.0-tree/data"))
	log := s.put("b/logs", tt.Testdata("crashed/2.0-tree/wal"))
	s.start("split", data, "--merge", "--out", "without").exits(1)
	s.run("split", tt.Testdata("crashed/2.0-tree/data"), "--merge", "--out", "local")
	s.run("split", data, "--wal", log, "--merge", "--out", s.url("out"))
	s.requireSame("out", "local")
	s.run("verify", s.url("out"), "--source", data)
	assert.Contains(t, s.run("inspect", log).stdout.String(), log)
}

func TestAServersSettingsAreFoundAboveItsData(t *testing.T) {
	s := newSite(t)
	s.put("home/data/datanode/data", tt.Testdata("corpus/server/2.0-tree/data"))
	s.putBytes("home/conf/iotdb-system.properties", []byte("time_partition_interval=86400000\n"))
	for _, path := range []string{"home", "home/data/datanode/data"} {
		assert.Contains(t, s.run("split", s.url(path), "--dry-run").stdout.String(), "interval from "+s.url("home/conf/iotdb-system.properties"))
	}
}

func TestReplicasAreComparedAndOneIsPreferred(t *testing.T) {
	s := newSite(t)
	for i, node := range []string{"node", "node2"} {
		s.putBytes(node+"/system/system.properties", fmt.Appendf(nil, "data_node_id=%d\n", i+1))
		s.putBytes(node+"/data/sequence/root.db/1/2810/1-1-0-0.tsfile", textFile(uint64(i), 2+i, 1))
	}
	s.fails(1, "replicas", "export", s.url("node"), s.url("node2"), "--out", "none")
	for i, node := range []string{"node", "node2"} {
		got := s.run("export", s.url("node"), s.url("node2"), "--prefer", s.url(node), "--out", node, "--json").report()
		assert.EqualValues(t, 50*(2+i), got.Points)
	}
}

func TestAnyKeyIsAPath(t *testing.T) {
	s := newSite(t)
	names := []string{"a b+c.tsfile", "100%25/Grüße 温度.tsfile", "q?x=1&y#z/[*].tsfile", "d/x.tsfile", "d-1/x.tsfile", "d.1/x.tsfile", "d0/x.tsfile"}
	for i, name := range names {
		tt.WriteFile(t, filepath.Join(s.dir, "in", name), textFile(uint64(i), 1, 2))
	}
	require.NoError(t, os.Mkdir(filepath.Join(s.dir, "in/empty"), 0o777))
	source := s.put("ü +%/in", filepath.Join(s.dir, "in"))
	s.putBytes("ü +%/in/", nil)
	s.putBytes("ü +%/in/d/", nil)
	s.putBytes("ü +%/in2/other.tsfile", textFile(9, 1, 1))
	s.putBytes("ü +%/in.tsfile", textFile(9, 1, 1))
	s.run("split", "in", "--interval", "1d", "--out", "local")
	s.run("split", source, "--interval", "1d", "--out", s.url("ü +%/in/o ut+"))
	s.requireSame("ü +%/in/o ut+", "local")
	again := s.run("split", source, "--interval", "1d", "--out", s.url("ü +%/in/o ut+"), "--json").report()
	assert.Equal(t, len(names), again.SourcesSkipped)
	for _, name := range names {
		assert.Equal(t, s.run("cat", "in/"+name).stdout.String(), s.run("cat", source+"/"+name).stdout.String())
	}
	// This leaves d0.
	assert.Equal(t, 100, strings.Count(s.run("cat", source, "--exclude", source+"/?[^0]*", "--exclude", "d", "--exclude", "100%25").stdout.String(), "\n")-1)
}

func TestABucketIsAFolder(t *testing.T) {
	s, other := newSite(t), new(site)
	*other = *s
	var err error
	other.bucket, err = server.NewBucket()
	require.NoError(t, err)
	s.put("x.tsfile", small)
	s.run("split", "s3://"+s.bucket, "--out", other.url(""))
	s.run("verify", "s3://"+other.bucket, "--source", s.url(""))
	s.run("split", s.url("x.tsfile"))
	// A folder on disk is of use without S3, wherever its sources were.
	s.proxy.Take()
	s.run("verify", "x.split", "--source", small)
	requests, _ := s.proxy.Take()
	assert.Empty(t, requests)
}

func TestFilesOfRowsAreRead(t *testing.T) {
	s := newSite(t)
	s.run("export", small, "--out", "parquet")
	csv := tt.WriteFile(t, filepath.Join(s.dir, "rows.csv"), []byte("Time,root.db.d.s\n1700000000000,1.5\n1700000001000,2.5\n"))
	for _, local := range []string{csv, filepath.Join(s.dir, "parquet/tree/part-00000.parquet")} {
		assert.Equal(t, s.run("cat", local).stdout.String(), s.run("cat", s.put("in/"+filepath.Base(local), local)).stdout.String())
	}
	assert.Equal(t, s.run("cat", csv).stdout.String(), s.run("cat", s.url("in"), "--include", "*.csv").stdout.String())
}

func TestVerifyFindsWhatWasDoneToAFolder(t *testing.T) {
	s := newSite(t)
	source := s.putBytes("x.tsfile", textFile(1, 2, 2))
	split := []string{"split", source, "--interval", "1d", "--out", s.url("out")}
	s.run(split...)
	s.remove("out/19675/x.tsfile")
	s.fails(1, "missing", "verify", s.url("out"))
	assert.Equal(t, 1, s.run(append(split, "--json")...).report().SourcesSplit)

	s.putBytes("out/19675/x.tsfile", textFile(2, 2, 1))
	s.start("verify", s.url("out")).exits(1)
	s.fails(1, "altered", split...)
	s.run(append(split, "--force")...)
	s.run("verify", s.url("out"), "--source", source)

	s.putBytes("out/19675/x.tsfile.mods", []byte("DELETION,root.db.**,9999999,0,1\n"))
	s.start("verify", s.url("out")).exits(1)
}

func TestALargeObjectIsReadOnceInFewRequests(t *testing.T) {
	s := newSite(t)
	source := s.put("in/large.tsfile", large())
	size := int64(len(tt.ReadFile(t, large())))
	for _, command := range [][]string{{"split", "--dry-run"}, {"split", "--merge", "--dry-run"}, {"verify"}, {"inspect"}, {"export", "--out", "all"}} {
		s.run(append(command, source)...)
		requests, downloaded := s.proxy.Take()
		assert.Equal(t, size, downloaded, command)
		assert.LessOrEqual(t, len(requests), 16, command)
		for _, r := range requests {
			assert.True(t, r.Kind == s3test.List || r.Header.Get("If-Match") != "" && r.Header.Get("Range") != "")
		}
	}
	for _, command := range [][]string{{"export", "--out", "one"}, {"cat"}} {
		s.run(append(command, source, "--device", "root.db.d777")...)
		requests, downloaded := s.proxy.Take()
		assert.Less(t, downloaded, size/20, command)
		assert.LessOrEqual(t, len(requests), 16, command)
	}
	assert.Equal(t, s.run("cat", large(), "--device", "root.db.d777").stdout.String(), s.run("cat", source, "--device", "root.db.d777").stdout.String())
}

func TestManySmallObjectsTakeOneRequestEach(t *testing.T) {
	s := newSite(t)
	const files = 1100
	data := tt.OneDevice(tt.SeriesChunk("s", []int64{1_700_000_000_000})).Bytes()
	var uploads errgroup.Group
	uploads.SetLimit(16)
	for i := range files {
		uploads.Go(func() error { return server.Put(s.bucket, fmt.Sprintf("in/%04d.tsfile", i), data) })
	}
	require.NoError(t, uploads.Wait())
	last := fmt.Sprintf("in/%04d.tsfile", files-1)
	s.putBytes(last+".mods", []byte("DELETION,root.db.d.s,9999999,0,1800000000000\n"))
	assert.Equal(t, files-1, strings.Count(s.run("cat", s.url("in")).stdout.String(), "root.db.d"))
	requests, _ := s.proxy.Take()
	assert.Equal(t, files+1, s3test.Count(requests, s3test.Get))
	assert.LessOrEqual(t, len(requests), files+10)
	// One that is named is beyond its folder's first page.
	assert.NotContains(t, s.run("cat", s.url(last)).stdout.String(), "root.db.d")
	s.fails(2, "usage", "verify", s.url("in/0"))
}

func TestWhatCannotBeInS3IsRefused(t *testing.T) {
	s := newSite(t)
	address, err := s3test.UnusedAddress()
	require.NoError(t, err)
	s = s.with("TSLOAD_PASSWORD=root")
	load := []string{"load", "--to", "iotdb://root@" + address}
	data := s.put("node", tt.Testdata("crashed/2.0-tree"))
	assert.Contains(t, s.fails(2, "usage", append(load, small, "--state", s.url("state"))...), "--state cannot be in S3")
	assert.Contains(t, s.fails(2, "usage", "status", "--state", s.url("state")), "--state cannot be in S3")
	assert.Contains(t, s.fails(2, "usage", "verify", small, "--spill-dir", s.url("x")), "--spill-dir cannot be in S3")
	assert.Contains(t, s.fails(2, "usage", append(load, data, "--follow", "--mirror")...), "--mirror needs")
	assert.Contains(t, s.fails(2, "usage", append(load, data, "--follow")...), data+"/wal: a write-ahead log cannot be followed")
	assert.Contains(t, s.fails(2, "usage", "split", small, "--out", data+"/expect.tsv"), "is a file")
	assert.Contains(t, s.fails(2, "usage", "split", data, "--out", data+"/"), "both an input and the output")
}
