//go:build e2e && linux

// Package deploytest tests what is in deploy. `make job` runs it.
//
// The API server, the Job controller, etcd, MinIO and IoTDB are real. No container engine is needed, because two parts are
// stood in for: the image's builder, and the scheduler with its kubelets.
package deploytest

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"testing"

	"tsload/internal/storage/s3test"
	"tsload/internal/tsfile/tsfiletest"
)

var firstPort = flag.Int("port", 27400, "the first of 30 ports for the IoTDB cluster")

var (
	repository = filepath.Dir(tsfiletest.Testdata(""))

	tsloadImage *image
	kubernetes  *controlPlane
	store       *s3test.Server
)

func TestMain(m *testing.M) {
	if err := runWithServers(m); err != nil {
		log.Fatal(err)
	}
}

func runWithServers(m *testing.M) error {
	dir, err := os.MkdirTemp("", "tsload-deploy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tsloadImage, err = buildImage(filepath.Join(dir, "image"), map[string]string{"VERSION": imageVersion, "COMMIT": imageCommit})
	if err != nil {
		return err
	}
	store, err = s3test.Start()
	if err != nil {
		return err
	}
	defer store.Stop()
	kubernetes, err = startControlPlane(filepath.Join(dir, "kubernetes"))
	if err != nil {
		return err
	}
	defer kubernetes.stop()
	m.Run()
	return nil
}
