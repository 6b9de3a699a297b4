//go:build e2e && linux

package deploytest

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A kubelet stands in for the scheduler and for one node, in one namespace. It binds each pod, runs its containers one after
// another as processes, and reports how they end. What becomes of a Job is up to the real controller.
type kubelet struct {
	t *testing.T
	// namespace is the name of its node too.
	namespace string
	dir       string
	// rootFolder is where processes start. It must stay empty, since a container's is read-only.
	rootFolder string
	running    sync.WaitGroup

	mu       sync.Mutex
	attempts []*attempt
}

// An attempt is one pod of an index of a Job.
type attempt struct {
	pod *pod
	// deleted gets the grace period.
	deleted chan time.Duration

	// These are guarded by the kubelet's mu. The process is that of the latest container, and ending is nil until the last has ended.
	process *exec.Cmd
	ending  *ending
}

func startKubelet(t *testing.T, namespace string) *kubelet {
	k := &kubelet{t: t, namespace: namespace, dir: t.TempDir(), rootFolder: t.TempDir()}
	k.registerNode()
	k.running.Go(func() {
		for t.Context().Err() == nil {
			assert.NoError(t, k.poll(t.Context()))
			time.Sleep(200 * time.Millisecond)
		}
	})
	t.Cleanup(func() {
		k.running.Wait()
		written, err := os.ReadDir(k.rootFolder)
		require.NoError(t, err)
		require.Empty(t, written, "a container wrote outside its volumes")
	})
	return k
}

// registerNode tells the API server where to get what `kubectl logs` asks for.
func (k *kubelet) registerNode() {
	routes := http.NewServeMux()
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		log, _ := os.ReadFile(k.logFile(r.PathValue("pod"), r.PathValue("container")))
		_, _ = w.Write(log)
	})
	server := httptest.NewTLSServer(routes)
	k.t.Cleanup(server.Close)
	address := server.Listener.Addr().(*net.TCPAddr)
	require.NoError(k.t, kubernetes.call(http.MethodPost, "/api/v1/nodes", object{
		"metadata": object{"name": k.namespace},
		"status": object{
			"addresses":       []object{{"type": "InternalIP", "address": address.IP}},
			"daemonEndpoints": object{"kubeletEndpoint": object{"Port": address.Port}},
		},
	}, nil))
}

func (k *kubelet) logFile(pod, container string) string {
	return filepath.Join(k.dir, pod+"."+container+".log")
}

// call takes a path within the namespace.
func (k *kubelet) call(method, path string, body, answer any) error {
	return kubernetes.call(method, "/api/v1/namespaces/"+k.namespace+"/"+path, body, answer)
}

func (k *kubelet) poll(ctx context.Context) error {
	var list struct{ Items []*pod }
	if err := k.call(http.MethodGet, "pods", nil, &list); err != nil {
		return err
	}
	for _, p := range list.Items {
		a := k.admit(ctx, p)
		grace := p.Metadata.DeletionGracePeriodSeconds
		switch {
		case grace == nil:
		case p.hasEnded():
			err := k.call(http.MethodDelete, "pods/"+p.Metadata.Name+"?gracePeriodSeconds=0", nil, nil)
			if err != nil && !errors.Is(err, errNotFound) {
				return err
			}
		case len(a.deleted) == 0:
			a.deleted <- time.Duration(*grace) * time.Second
		}
	}
	return nil
}

// admit starts a pod that it has not seen before.
func (k *kubelet) admit(ctx context.Context, p *pod) *attempt {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.attempts {
		if a.pod.Metadata.Name == p.Metadata.Name {
			return a
		}
	}
	a := &attempt{pod: p, deleted: make(chan time.Duration, 1)}
	k.attempts = append(k.attempts, a)
	k.running.Go(func() { assert.NoError(k.t, k.runPod(ctx, a), p.Metadata.Name) })
	return a
}

func (k *kubelet) runPod(ctx context.Context, a *attempt) error {
	name, spec := a.pod.Metadata.Name, a.pod.Spec
	binding := object{"metadata": object{"name": name}, "target": object{"name": k.namespace}}
	if err := k.call(http.MethodPost, "pods/"+name+"/binding", binding, nil); err != nil {
		return err
	}
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	var statuses []object
	for _, c := range containers {
		statuses = append(statuses, object{"name": c.Name, "image": c.Image, "state": object{"waiting": object{"reason": "PodInitializing"}}})
	}
	inits := len(spec.InitContainers)
	report := func(phase string) error {
		status := object{"phase": phase, "initContainerStatuses": statuses[:inits], "containerStatuses": statuses[inits:]}
		return k.call(http.MethodPatch, "pods/"+name+"/status", object{"status": status}, nil)
	}

	var last ending
	for i, c := range containers {
		statuses[i]["state"] = object{"running": object{"startedAt": time.Now()}}
		phase := "Running"
		if i < inits {
			phase = "Pending"
		}
		err := report(phase)
		if err == nil {
			last, err = k.runContainer(ctx, a, &c)
		}
		if err != nil {
			return err
		}
		statuses[i]["state"] = object{"terminated": last}
		if last.ExitCode != 0 {
			break
		}
	}
	k.mu.Lock()
	a.ending = &last
	k.mu.Unlock()
	if last.ExitCode != 0 {
		return report("Failed")
	}
	return report("Succeeded")
}

func (k *kubelet) runContainer(ctx context.Context, a *attempt, c *container) (ending, error) {
	cmd, err := k.command(a.pod, c)
	if err != nil {
		return ending{}, err
	}
	name := k.logFile(a.pod.Metadata.Name, c.Name)
	log, err := os.Create(name)
	if err != nil {
		return ending{}, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return ending{}, err
	}
	k.mu.Lock()
	a.process = cmd
	k.mu.Unlock()
	e := supervise(ctx, cmd, c.resource("limits.memory"), a.deleted)
	text, err := os.ReadFile(name)
	k.t.Logf("%s, %s: exit %d, %s\n%s", a.pod.Metadata.Name, c.Name, e.ExitCode, e.Reason, text)
	return e, err
}

// attemptsAt returns what the pods of an index have come to so far, the oldest first.
func (k *kubelet) attemptsAt(job string, index int) (attempts []attempt) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.attempts {
		if a.pod.job() == job && a.pod.index() == index {
			attempts = append(attempts, *a)
		}
	}
	return attempts
}
