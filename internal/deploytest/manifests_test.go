//go:build e2e && linux

package deploytest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
)

// forceCompletions undoes what keeps the number of pods equal to SHARDS.
func (s *site) forceCompletions(n int) {
	for _, field := range []string{"completions", "maxFailedIndexes"} {
		s.edit("common/kustomization.yaml", `- spec\.`+field, "")
		s.edit("common/job.yaml", field+": -1", fmt.Sprint(field, ": ", n))
	}
}

func TestShardsAndResourcesAreStatedOnce(t *testing.T) {
	t.Parallel()
	s, _ := newSmallLoad(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	s.set("SHARDS", "5")
	for _, j := range []job{load, verifyLoad} {
		require.Equal(t, outcome{Condition: "Complete", CompletedIndexes: "0-4"}, s.run(j))
		require.Equal(t, "5", s.kubectl("get", "job", j.name(), "-o", "jsonpath={.spec.parallelism}"))
		require.Subset(t, s.attemptsAt(j.name(), 4)[0].process.Args, []string{"--shard=4/5", "--workers=4", "--memory=1024MiB"})
	}

	_, err := s.tryKubectl("patch", "job", load.name(), "--patch", `{"spec": {"completions": 4, "parallelism": 4}}`)
	require.ErrorContains(t, err, "must be less than or equal to completions")
	s.set("SHARDS", "6")
	_, err = s.tryKubectl("apply", "-k", string(load))
	require.ErrorContains(t, err, "field is immutable")

	s.kubectl("delete", "jobs,configmaps,secrets,persistentvolumeclaims", "-l", "app.kubernetes.io/name=tsload")
	require.Empty(t, s.kubectl("get", "jobs,pods,configmaps,secrets,persistentvolumeclaims", "-o", "name"))
}

func TestLoadWithTooFewPodsIsNotVerified(t *testing.T) {
	t.Parallel()
	s, _ := newSmallLoad(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	s.forceCompletions(2)
	require.Equal(t, outcome{Condition: "Complete", CompletedIndexes: "0,1"}, s.run(load))
	s.requireVerdict("shard 2 is missing")
}

func TestLoadWithTooManyPodsFails(t *testing.T) {
	t.Parallel()
	s, _ := newSmallLoad(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	s.forceCompletions(4)
	require.Equal(t, outcome{Condition: "Failed", CompletedIndexes: "0-2", FailedIndexes: "3", Failed: 1}, s.run(load))
}

// A Job of no pods is complete at once.
func TestNoShardsIsNotSuccess(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	for count, isValid := range map[string]bool{"1": true, "0": false, "": false, "three": false} {
		s.set("SHARDS", count)
		for _, j := range []job{load, verifyLoad, split, verifySplit} {
			_, err := s.tryKubectl("apply", "-k", string(j), "--dry-run=server")
			require.Equal(t, isValid, err == nil, "%s with SHARDS=%s: %v", j, count, err)
		}
	}
	_, err := s.tryKubectl("apply", "-f", "common/job.yaml")
	require.ErrorContains(t, err, "spec.completions")
}

func TestSettingsThatAreLeftEmptyFail(t *testing.T) {
	t.Parallel()
	s := newSite(t, upload(t, crashedTree)+"/backup/data")
	for _, j := range []job{load, verifyLoad, split, verifySplit} {
		require.Equal(t, "Failed", s.run(j).Condition)
		require.Equal(t, []int{2}, s.exitCodes(j)[0], j)
	}
}

func TestOnlyTheSecretHasTheKeys(t *testing.T) {
	t.Parallel()
	s, _ := newSmallLoad(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	require.Equal(t, complete, s.run(load))
	seen := s.logs(load, "tsload") + s.kubectl("get", "jobs,pods,configmaps", "-o", "yaml")
	seen += strings.Join(s.attemptsAt(load.name(), 0)[0].process.Args, " ")
	require.Contains(t, seen, store.URL)
	require.NotContains(t, seen, store.SecretKey)
}
