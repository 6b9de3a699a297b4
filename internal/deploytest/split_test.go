//go:build e2e && linux

package deploytest

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/storage/s3test"
	"tsload/internal/tsfile/tsfiletest"
)

func newSplit(t *testing.T) (s *site, bucket string) {
	bucket = upload(t, crashedTree)
	s = newSite(t, bucket+"/backup/data")
	s.set("OUT", bucket+"/out")
	s.set("INTERVAL", "1d")
	return s, strings.TrimPrefix(bucket, "s3://")
}

var completeInOnePod = outcome{Condition: "Complete", CompletedIndexes: "0"}

// objects returns those of a split whose names have an ending, by their paths in it.
func objects(t require.TestingT, bucket, ending string) map[string][]byte {
	tree, err := store.Tree(bucket, "out")
	require.NoError(t, err)
	maps.DeleteFunc(tree, func(name string, _ []byte) bool { return !strings.HasSuffix(name, ending) })
	return tree
}

// splitWithKills kills every shard's first pod, when each holds its lease in the store and some outputs are there.
// A retry has none of the temporary files of the pod before it.
func (s *site) splitWithKills(bucket string) {
	// This is fewer than any shard has.
	const outputsLetThrough = 3
	var outputsSeen atomic.Int32
	proxy := store.NewProxy(0)
	proxy.Inject(func(r s3test.Request) s3test.Fault {
		isOutput := r.Kind == s3test.Put && strings.HasSuffix(r.Key, ".tsfile")
		if isOutput && outputsSeen.Add(1) > outputsLetThrough {
			return s3test.Stall
		}
		return nil
	})
	proxy.Start()
	s.t.Cleanup(proxy.Close)
	s.set("AWS_ENDPOINT_URL", proxy.URL)
	s.apply(split)
	s.eventually(func(t *assert.CollectT) {
		require.Len(t, objects(t, bucket, ".tsfile"), outputsLetThrough)
		require.Len(t, objects(t, bucket, "/lease.json"), shards)
	})
	for index := range shards {
		s.kill(split, index)
	}
	proxy.Heal()
	require.Equal(s.t, outcome{Condition: "Complete", CompletedIndexes: "0-2", Failed: shards}, s.await(split))
	require.Equal(s.t, [shards][]int{{137, 0}, {137, 0}, {137, 0}}, s.exitCodes(split))
}

func TestMergeFromS3ToS3SurvivesKilledShards(t *testing.T) {
	t.Parallel()
	s, bucket := newSplit(t)
	s.splitWithKills(bucket)
	require.Equal(t, completeInOnePod, s.run(verifySplit))
	require.Contains(t, s.logs(verifySplit, "tsload"), "all 3 have finished")

	files := objects(t, bucket, ".tsfile")
	model := tsfiletest.Model{}
	for _, data := range files {
		require.NoError(t, model.AddFile(tsfiletest.Open(t, data)))
	}
	require.Equal(t, expected(t, crashedTree), model.Merged().Digest())
	require.Equal(t, model.Points(), model.Merged().Points(), "no point is there twice")

	names := slices.Sorted(maps.Keys(files))
	require.NoError(t, store.Put(bucket, "out/"+names[0], files[names[1]]))
	s.remove(verifySplit)
	require.Equal(t, "Failed", s.run(verifySplit).Condition)
	require.Contains(t, s.logs(verifySplit, "tsload"), names[0])
}

func TestPlainSplitFromS3ToS3(t *testing.T) {
	t.Parallel()
	s, bucket := newSplit(t)
	s.set("MERGE", "false")
	require.Equal(t, complete, s.run(split))
	require.Equal(t, completeInOnePod, s.run(verifySplit))

	whole := strings.TrimPrefix(upload(t, crashedTree), "s3://")
	runOutside(t, "split", "s3://"+whole+"/backup/data", "--interval", "1d", "--out", "s3://"+whole+"/out")
	require.NotEmpty(t, objects(t, whole, ".tsfile"))
	require.Equal(t, objects(t, whole, ".tsfile"), objects(t, bucket, ".tsfile"))
}

func TestSplitWithTooFewPodsIsNotVerified(t *testing.T) {
	t.Parallel()
	s, _ := newSplit(t)
	s.forceCompletions(2)
	require.Equal(t, outcome{Condition: "Complete", CompletedIndexes: "0,1"}, s.run(split))
	require.Equal(t, "Failed", s.run(verifySplit).Condition)
	require.Contains(t, s.logs(verifySplit, "tsload"), "shard 2 is missing")
}
