//go:build e2e && linux

package deploytest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/tsfile/tsfiletest"
)

// The folders of two killed servers. Both have deletions, overwrites, and rows that are only in the log.
const crashedTree, crashedTable = "crashed/2.0-tree", "crashed/2.0-table"

// shards is what settings.env is shipped with.
const shards = 3

// patience bounds each wait. The Job controller's own waits before four retries add up to 150 seconds.
const patience = 6 * time.Minute

// upload copies a folder of testdata to s3://BUCKET/backup, and returns the URL of the new bucket.
func upload(t *testing.T, folder string) string {
	bucket, err := store.NewBucket()
	require.NoError(t, err)
	require.NoError(t, store.PutTree(bucket, "backup", tsfiletest.Testdata(folder)))
	return "s3://" + bucket
}

// expected returns the digest of what SQL returned on the server that wrote a folder.
func expected(t *testing.T, folder string) string {
	return string(tsfiletest.ReadFile(t, tsfiletest.Testdata(folder+"/expect.tsv")))
}

// runOutside runs tsload in no pod.
func runOutside(t *testing.T, args ...string) {
	cmd := tsloadImage.program().Command(args...)
	cmd.Env = append(store.Env(store.URL), "TSLOAD_PASSWORD=root")
	_, err := apache.Output(cmd)
	require.NoError(t, err)
}

// A site is what one user has: a namespace with a node, and a copy of deploy/kubernetes. Its methods run the commands of
// docs/large-jobs.md.
type site struct {
	*kubelet
	manifests string
}

// newSite fills in the image and the store. The API server lets into its namespace only pods that meet the restricted standard.
func newSite(t *testing.T, source string) *site {
	namespace := "test-" + strings.ToLower(rand.Text()[:8])
	labels := object{"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"}
	require.NoError(t, kubernetes.call(http.MethodPost, "/api/v1/namespaces", object{"metadata": object{"name": namespace, "labels": labels}}, nil))
	s := &site{kubelet: startKubelet(t, namespace), manifests: t.TempDir()}
	s.eventually(func(t *assert.CollectT) {
		require.NoError(t, s.call(http.MethodGet, "serviceaccounts/default", nil, nil))
	})

	require.NoError(t, os.CopyFS(s.manifests, os.DirFS(filepath.Join(repository, "deploy", "kubernetes"))))
	s.set("IMAGE", imageName)
	s.set("SOURCE", source)
	s.set("AWS_ENDPOINT_URL", store.URL)
	s.set("AWS_REGION", lookUp(store.Env(store.URL), "AWS_REGION"))
	s.setSecret("AWS_ACCESS_KEY_ID", store.AccessKey)
	s.setSecret("AWS_SECRET_ACCESS_KEY", store.SecretKey)
	s.setSecret("TSLOAD_PASSWORD", "root")
	return s
}

func (s *site) set(name, value string) {
	s.edit("common/settings.env", "^"+name+"=.*", name+"="+value)
}

func (s *site) setSecret(name, value string) {
	s.edit("common/secret.env", "^"+name+"=.*", name+"="+value)
}

// edit replaces the one match of a pattern.
func (s *site) edit(file, pattern, replacement string) {
	name := filepath.Join(s.manifests, file)
	text := tsfiletest.ReadFile(s.t, name)
	expression := regexp.MustCompile("(?m)" + pattern)
	require.Len(s.t, expression.FindAll(text, -1), 1, "%s in %s", pattern, file)
	tsfiletest.WriteFile(s.t, name, expression.ReplaceAllLiteral(text, []byte(replacement)))
}

func (s *site) tryKubectl(args ...string) (string, error) {
	cmd := kubernetes.kubectl.With("--namespace", s.namespace, "--warnings-as-errors").Command(args...)
	cmd.Dir = s.manifests
	output, err := apache.Output(cmd)
	s.t.Logf("$ kubectl %s\n%s", strings.Join(args, " "), output)
	return output, err
}

func (s *site) kubectl(args ...string) string {
	s.t.Helper()
	output, err := s.tryKubectl(args...)
	require.NoError(s.t, err)
	return output
}

func (s *site) eventually(condition func(*assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, condition, patience, 200*time.Millisecond)
}

// A job has the name of its folder.
type job string

const load, verifyLoad, split, verifySplit job = "load", "verify-load", "split", "verify-split"

func (j job) name() string { return "tsload-" + string(j) }

func (s *site) apply(j job) { s.kubectl("apply", "-k", string(j)) }

func (s *site) remove(j job) { s.kubectl("delete", "job", j.name(), "--cascade=foreground") }

// An outcome is what the Job controller has made of a Job.
type outcome struct {
	CompletedIndexes, FailedIndexes string
	// Failed counts the pods whose failure was held against their index.
	Failed int
	// Condition is Complete or Failed.
	Condition string
}

var complete = outcome{Condition: "Complete", CompletedIndexes: "0-2"}

// await waits for a Job to end, in either way.
func (s *site) await(j job) outcome {
	s.t.Helper()
	s.kubectl("wait", "job/"+j.name(), "--for=jsonpath={.status.conditions[0].type}", "--timeout="+patience.String())
	_, scriptErr := s.tryKubectl("wait", "job/"+j.name(), "--for=condition=SuccessCriteriaMet", "--timeout=0")

	var answer struct {
		Status struct {
			outcome
			Conditions []struct{ Type string }
		}
	}
	// The first condition announces the end, and the second follows once all pods are accounted for.
	s.eventually(func(t *assert.CollectT) {
		require.NoError(t, kubernetes.call(http.MethodGet, "/apis/batch/v1/namespaces/"+s.namespace+"/jobs/"+j.name(), nil, &answer))
		require.Len(t, answer.Status.Conditions, 2)
	})
	result := answer.Status.outcome
	result.Condition = answer.Status.Conditions[1].Type
	require.Equal(s.t, result.Condition == "Complete", scriptErr == nil, "what a script sees: %v", scriptErr)
	return result
}

func (s *site) run(j job) outcome {
	s.t.Helper()
	s.apply(j)
	return s.await(j)
}

// kill sends SIGKILL to the first pod of an index, and waits for its end.
func (s *site) kill(j job, index int) {
	require.NoError(s.t, s.attemptsAt(j.name(), index)[0].process.Process.Kill())
	s.eventually(func(t *assert.CollectT) { require.NotEmpty(t, s.exitCodes(j)[index]) })
}

// exitCodes returns, for each index, those of its pods that have ended.
func (s *site) exitCodes(j job) (codes [shards][]int) {
	for index := range shards {
		for _, a := range s.attemptsAt(j.name(), index) {
			if a.ending != nil {
				codes[index] = append(codes[index], a.ending.ExitCode)
			}
		}
	}
	return codes
}

// logs returns what one container has printed in all pods of a Job.
func (s *site) logs(j job, container string) string {
	return s.kubectl("logs", "-l", "job-name="+j.name(), "-c", container, "--tail=-1", "--prefix")
}

// state returns the folder that the load's pods have as --state.
func (s *site) state() string {
	return filepath.Join(s.claimFolder("tsload-state"), fmt.Sprintf("%d-shards", shards))
}
