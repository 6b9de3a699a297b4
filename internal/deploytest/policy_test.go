//go:build e2e && linux

package deploytest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs"
)

// weekFile is all that one shard of newSmallLoad has: a file in a partition of its own.
func weekFile(t *testing.T, index int) []byte {
	const week, start = 7 * 86_400_000, 2800
	file := tsfiletest.OneDevice(tsfiletest.SeriesChunk("s", tsfiletest.Times(int64(start+index)*week, 1000, 100)))
	name := filepath.Join(t.TempDir(), "week.tsfile")
	file.Write(t, name)
	return tsfiletest.ReadFile(t, name)
}

func newSmallLoad(t *testing.T, server *iotdbtest.Fake) (s *site, bucket string) {
	bucket, err := store.NewBucket()
	require.NoError(t, err)
	for index := range shards {
		require.NoError(t, store.Put(bucket, fmt.Sprintf("weeks/%d.tsfile", index), weekFile(t, index)))
	}
	s = newSite(t, "s3://"+bucket+"/weeks")
	s.set("DESTINATION", server.URL())
	return s, bucket
}

// requireVerdict runs the Job that verifies a load, and has it fail on what status says.
func (s *site) requireVerdict(complaint string) {
	s.t.Helper()
	require.Equal(s.t, "Failed", s.run(verifyLoad).Condition)
	require.Contains(s.t, s.logs(verifyLoad, "status"), complaint)
}

// requireSecondRunFinishes does what the manual says to do once a cause is removed.
func (s *site) requireSecondRunFinishes() {
	s.t.Helper()
	for _, j := range []job{load, verifyLoad} {
		s.remove(j)
		require.Equal(s.t, complete, s.run(j))
	}
}

func TestBadDataIsNotRetriedAndStopsNoOtherShard(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	server := iotdbtest.NewFake(t, holdingUploads(t, released))
	s, bucket := newSmallLoad(t, server)
	damaged := weekFile(t, 1)
	chunk := tsfiletest.Chunks(t, damaged)[0]
	damaged[chunk.End()-1] ^= 0x7F
	require.NoError(t, store.Put(bucket, "weeks/1.tsfile", damaged))

	// The others are still at work when the controller gives up on the one.
	s.apply(load)
	s.kubectl("wait", "job/"+load.name(), "--for=jsonpath={.status.failedIndexes}=1", "--timeout="+patience.String())
	close(released)
	require.Equal(t, outcome{Condition: "Failed", CompletedIndexes: "0,2", FailedIndexes: "1", Failed: 1}, s.await(load))
	require.Equal(t, [shards][]int{{0}, {1}, {0}}, s.exitCodes(load))
	require.Equal(t, "1", s.kubectl("get", "job", load.name(), "-o", "jsonpath={.status.failedIndexes}"))
	require.Contains(t, s.kubectl("logs", "-l", "job-name="+load.name()+",batch.kubernetes.io/job-completion-index=1", "--tail=-1"), "weeks/1.tsfile")
	s.requireVerdict("shard 1 has failed")

	require.NoError(t, store.Put(bucket, "weeks/1.tsfile", weekFile(t, 1)))
	s.requireSecondRunFinishes()
	require.Len(t, server.Uploads(), shards, "nothing was sent twice")
}

func TestWrongUsageIsNotRetried(t *testing.T) {
	t.Parallel()
	s, bucket := newSmallLoad(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	s.set("SOURCE", "s3://"+bucket+"/misspelt")
	require.Equal(t, outcome{Condition: "Failed", FailedIndexes: "0-2", Failed: shards}, s.run(load))
	require.Equal(t, [shards][]int{{2}, {2}, {2}}, s.exitCodes(load))
	s.requireVerdict("shards 0-2 have failed")
}

func TestAProblemOfTheEnvironmentIsRetriedUpToTheLimit(t *testing.T) {
	t.Parallel()
	s, _ := newSmallLoad(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	journalFolder := filepath.Join(s.state(), "shards", "1-of-3")
	require.NoError(t, os.MkdirAll(journalFolder, 0o755))
	lock, err := vfs.Lock(journalFolder)
	require.NoError(t, err)
	require.Equal(t, outcome{Condition: "Failed", CompletedIndexes: "0,2", FailedIndexes: "1", Failed: 5}, s.run(load))
	require.Equal(t, [shards][]int{{0}, {3, 3, 3, 3, 3}, {0}}, s.exitCodes(load))
	s.requireVerdict("shard 1 is missing")

	require.NoError(t, lock.Close())
	s.requireSecondRunFinishes()
}

func TestARetryHasTheCorrectedSecret(t *testing.T) {
	t.Parallel()
	s, _ := newSmallLoad(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	s.setSecret("AWS_SECRET_ACCESS_KEY", "mistyped")
	s.apply(load)
	s.eventually(func(t *assert.CollectT) {
		for _, codes := range s.exitCodes(load) {
			require.Contains(t, codes, 3)
		}
	})
	s.setSecret("AWS_SECRET_ACCESS_KEY", store.SecretKey)
	require.Equal(t, "Complete", s.run(load).Condition)
}

func TestInterruptedShardsAreRetriedAndAnEvictionIsNotCounted(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	server := iotdbtest.NewFake(t, holdingUploads(t, released))
	s, _ := newSmallLoad(t, server)
	s.apply(load)
	s.eventually(func(t *assert.CollectT) { require.Equal(t, shards, server.Seen(iotdbtest.Seal)) })

	evicted := s.attemptsAt(load.name(), 0)[0].pod.Metadata.Name
	eviction := object{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"name": evicted}}
	require.NoError(t, s.call(http.MethodPost, "pods/"+evicted+"/eviction", eviction, nil))
	s.kubectl("delete", "pod", s.attemptsAt(load.name(), 1)[0].pod.Metadata.Name, "--wait=false")
	s.eventually(func(t *assert.CollectT) { require.Equal(t, [shards][]int{{130}, {130}, nil}, s.exitCodes(load)) })
	close(released)

	require.Equal(t, outcome{Condition: "Complete", CompletedIndexes: "0-2", Failed: 1}, s.await(load))
	require.Equal(t, [shards][]int{{130, 0}, {130, 0}, {0}}, s.exitCodes(load))
	require.Equal(t, complete, s.run(verifyLoad))
}

// holdingUploads is for a server that answers none until they are released.
func holdingUploads(t *testing.T, released <-chan struct{}) iotdbtest.Options {
	return iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.Kind == iotdbtest.Seal {
			select {
			case <-released:
			case <-t.Context().Done():
			}
		}
		return iotdbtest.Answer{}
	}}
}
