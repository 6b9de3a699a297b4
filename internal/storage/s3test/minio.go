//go:build unix

// Package s3test runs a real MinIO on 127.0.0.1 for tests and benchmarks, and a proxy that counts, delays and breaks requests.
package s3test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sys/unix"

	"tsload/internal/conda"
)

const region = "us-east-1"

// A Server is a running MinIO.
type Server struct {
	// URL is its endpoint.
	URL                  string
	AccessKey, SecretKey string
	// Client reaches it without tsload's code.
	Client *minio.Core

	dir     string
	process *exec.Cmd
	exited  chan struct{}
	log     bytes.Buffer
}

// Start runs the minio on PATH, or else the one that it installs in the user's cache folder. The data is in a temporary folder.
func Start() (*Server, error) {
	program, err := conda.Find("minio", "minio-server")
	if err != nil {
		return nil, err
	}
	address, err := UnusedAddress()
	if err != nil {
		return nil, err
	}
	defer blockOnIPv6(address)()
	s := &Server{URL: "http://" + address, AccessKey: "tsload", SecretKey: rand.Text(), exited: make(chan struct{})}
	s.Client, err = s.ClientAt(s.URL)
	if err != nil {
		return nil, err
	}
	s.dir, err = os.MkdirTemp("", "tsload-minio-")
	if err != nil {
		return nil, err
	}
	s.process = exec.Command(program, "server", "--quiet", "--address", address, "--certs-dir", filepath.Join(s.dir, "certs"), filepath.Join(s.dir, "data"))
	s.process.Env = []string{
		"HOME=" + s.dir, "MINIO_ROOT_USER=" + s.AccessKey, "MINIO_ROOT_PASSWORD=" + s.SecretKey, "MINIO_SITE_REGION=" + region,
		// It then listens on no second port, and contacts nothing.
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off",
		// It would otherwise refuse a folder on the system's disk.
		"MINIO_CI_CD=on",
	}
	s.process.Stdout, s.process.Stderr = &s.log, &s.log
	if err := s.process.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	go func() {
		_ = s.process.Wait()
		close(s.exited)
	}()
	if !s.becomesReady() {
		s.Stop()
		return nil, fmt.Errorf("MinIO did not start:\n%s", &s.log)
	}
	return s, nil
}

// UnusedAddress returns one on 127.0.0.1 that it has just listened on.
func UnusedAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// blockOnIPv6 binds an address's port on ::1 without listening, since MinIO would listen there too, whatever it is told.
func blockOnIPv6(address string) (unblock func()) {
	socket, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM, 0)
	if err != nil {
		return func() {}
	}
	unix.CloseOnExec(socket)
	_ = unix.Bind(socket, &unix.SockaddrInet6{Port: int(netip.MustParseAddrPort(address).Port()), Addr: netip.IPv6Loopback().As16()})
	return func() { _ = unix.Close(socket) }
}

func (s *Server) becomesReady() bool {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Second}
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); {
		response, err := client.Get(s.URL + "/minio/health/cluster")
		if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return true
		}
		select {
		case <-s.exited:
			return false
		case <-time.After(50 * time.Millisecond):
		}
	}
	return false
}

// Stop ends the server, and removes its data.
func (s *Server) Stop() {
	_ = s.process.Process.Kill()
	<-s.exited
	_ = os.RemoveAll(s.dir)
}

// ClientAt returns a client with the server's keys, for its URL or a proxy's.
func (s *Server) ClientAt(endpoint string) (*minio.Core, error) {
	return minio.NewCore(strings.TrimPrefix(endpoint, "http://"), &minio.Options{
		Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Region: region, Transport: &http.Transport{MaxIdleConnsPerHost: 64},
	})
}

// Env returns the variables that lead tsload to the server's URL or a proxy's, and nowhere else. They override any before them.
func (s *Server) Env(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=", "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey, "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_CA_BUNDLE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
	}
}

// NewBucket returns the name of an empty one.
func (s *Server) NewBucket() (string, error) {
	name := "b-" + strings.ToLower(rand.Text()[:8])
	return name, s.Client.MakeBucket(context.Background(), name, minio.MakeBucketOptions{})
}

// Put writes an object.
func (s *Server) Put(bucket, key string, data []byte) error {
	_, err := s.Client.PutObject(context.Background(), bucket, key, bytes.NewReader(data), int64(len(data)), "", "", minio.PutObjectOptions{DisableContentSha256: true})
	return err
}

// PutTree copies a local file to a key, or a local folder to below it. An empty folder becomes a marker: an empty object
// whose key ends in a slash.
func (s *Server) PutTree(bucket, key, local string) error {
	return filepath.WalkDir(local, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		own := key + filepath.ToSlash(strings.TrimPrefix(name, local))
		if entry.IsDir() {
			entries, err := os.ReadDir(name)
			if err != nil || len(entries) > 0 {
				return err
			}
			return s.Put(bucket, own+"/", nil)
		}
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return s.Put(bucket, own, data)
	})
}

// Tree returns the contents of the objects below a key, by the rest of their keys.
func (s *Server) Tree(bucket, key string) (map[string][]byte, error) {
	ctx := context.Background()
	tree := map[string][]byte{}
	for object := range s.Client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: key + "/", Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		body, _, _, err := s.Client.GetObject(ctx, bucket, object.Key, minio.GetObjectOptions{})
		if err != nil {
			return nil, err
		}
		tree[strings.TrimPrefix(object.Key, key+"/")], err = io.ReadAll(body)
		if err := errors.Join(err, body.Close()); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// Remove removes an object.
func (s *Server) Remove(bucket, key string) error {
	return s.Client.RemoveObject(context.Background(), bucket, key, minio.RemoveObjectOptions{})
}
