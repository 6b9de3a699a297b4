//go:build e2e && linux

package deploytest

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"tsload/internal/apache"
	"tsload/internal/conda"
	"tsload/internal/storage/s3test"
)

// A controlPlane is a real etcd, API server and controller manager, on 127.0.0.1.
type controlPlane struct {
	dir        string
	url, token string
	client     *http.Client
	kubectl    apache.Program
	processes  []*exec.Cmd
}

// packages names the one of conda-forge that has each program.
var packages = map[string]string{
	"etcd":                    "etcd",
	"kube-apiserver":          "kubernetes-server",
	"kube-controller-manager": "kubernetes-server",
	"kubectl":                 "kubernetes-client",
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`

func startControlPlane(dir string) (*controlPlane, error) {
	c := &controlPlane{dir: dir, token: rand.Text()}
	if err := c.start(); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *controlPlane) start() error {
	var addresses [3]string
	for i := range addresses {
		address, err := s3test.UnusedAddress()
		if err != nil {
			return err
		}
		addresses[i] = address
	}
	etcdURL, peerURL := "http://"+addresses[0], "http://"+addresses[1]
	c.url = "https://" + addresses[2]
	_, port, _ := net.SplitHostPort(addresses[2])

	kubectl, err := conda.Find("kubectl", packages["kubectl"])
	if err != nil {
		return err
	}
	c.kubectl = apache.Program{kubectl, "--kubeconfig", c.path("kubeconfig"), "--cache-dir", c.path("cache")}
	if err := c.writeCredentials(); err != nil {
		return err
	}
	err = c.spawn("etcd", "--data-dir="+c.path("etcd"),
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}
	err = c.spawn("kube-apiserver", "--etcd-servers="+etcdURL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--kubelet-preferred-address-types=InternalIP", "--service-cluster-ip-range=10.0.0.0/24",
		"--cert-dir="+c.dir, "--token-auth-file="+c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer="+c.url, "--service-account-key-file="+c.path("accounts.key"), "--service-account-signing-key-file="+c.path("accounts.key"))
	if err != nil {
		return err
	}
	if err := c.awaitReady(); err != nil {
		return err
	}
	// The controllers that are left out would take the stand-in's node for dead.
	return c.spawn("kube-controller-manager", "--kubeconfig="+c.path("kubeconfig"), "--secure-port=0", "--leader-elect=false",
		"--controllers=job,garbagecollector,serviceaccount,pvc-protection")
}

func (c *controlPlane) path(name string) string { return filepath.Join(c.dir, name) }

func (c *controlPlane) writeCredentials() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	keyText := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return errors.Join(
		os.Mkdir(c.dir, 0o700),
		os.WriteFile(c.path("accounts.key"), keyText, 0o600),
		os.WriteFile(c.path("tokens.csv"), []byte(c.token+",test,test,system:masters\n"), 0o600),
		os.WriteFile(c.path("kubeconfig"), fmt.Appendf(nil, kubeconfigFormat, c.url, c.path("apiserver.crt"), c.token), 0o600),
	)
}

func (c *controlPlane) spawn(name string, args ...string) error {
	program, err := conda.Find(name, packages[name])
	if err != nil {
		return err
	}
	log, err := os.Create(c.path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// No variable of the user's leads it to a proxy or to another cluster.
	cmd.Env = []string{"HOME=" + c.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.processes = append(c.processes, cmd)
	return nil
}

func (c *controlPlane) awaitReady() (err error) {
	for limit := time.Now().Add(2 * time.Minute); time.Now().Before(limit); time.Sleep(200 * time.Millisecond) {
		// The API server makes its certificate as it starts.
		certificates, _ := os.ReadFile(c.path("apiserver.crt"))
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM(certificates)
		c.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
		err = c.call(http.MethodGet, "/readyz", nil, nil)
		if err == nil {
			return nil
		}
	}
	etcdLog, _ := os.ReadFile(c.path("etcd.log"))
	serverLog, _ := os.ReadFile(c.path("kube-apiserver.log"))
	return fmt.Errorf("%s\n%s\nthe API server did not start: %w", etcdLog, serverLog, err)
}

func (c *controlPlane) stop() {
	for _, cmd := range slices.Backward(c.processes) {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

var errNotFound = errors.New("not found")

// call makes a request of the API. Either of body and answer may be nil.
func (c *controlPlane) call(method, path string, body, answer any) error {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s: %w", path, errNotFound)
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(text, answer)
}
