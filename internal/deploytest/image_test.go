//go:build e2e && linux

package deploytest

import (
	"crypto/x509"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/tsfile/tsfiletest"
)

const imageVersion, imageCommit = "9.8.7", "0123456789ab"

func TestImageHasAStaticProgramCertificatesAndATemporaryFolder(t *testing.T) {
	require.Equal(t, "scratch", tsloadImage.base)
	program, err := elf.Open(tsloadImage.program()[0])
	require.NoError(t, err)
	defer program.Close()
	for _, segment := range program.Progs {
		require.NotContains(t, []elf.ProgType{elf.PT_INTERP, elf.PT_DYNAMIC}, segment.Type)
	}
	version, err := tsloadImage.program().Run("--version")
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintf("tsload %s (commit %s)\n", imageVersion, imageCommit), version)

	// This is the first place in which Go looks.
	certificates := tsfiletest.ReadFile(t, filepath.Join(tsloadImage.root, "etc/ssl/certs/ca-certificates.crt"))
	require.True(t, x509.NewCertPool().AppendCertsFromPEM(certificates))

	temporary, err := os.Stat(filepath.Join(tsloadImage.root, lookUp(tsloadImage.env, "TMPDIR")))
	require.NoError(t, err)
	require.Equal(t, fs.ModeDir|fs.ModeSticky|0o777, temporary.Mode())
}

// The base image does not fetch a later Go than its own.
func TestImageIsBuiltWithTheGoOfTheModule(t *testing.T) {
	release := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindSubmatch(tsfiletest.ReadFile(t, filepath.Join(repository, "go.mod")))
	dockerfile := tsfiletest.ReadFile(t, filepath.Join(repository, "deploy", "Dockerfile"))
	require.Contains(t, string(dockerfile), fmt.Sprintf("FROM golang:%s ", release[1]))
}

func TestImageWorksWithNoOtherFiles(t *testing.T) {
	var user, group int
	_, err := fmt.Sscanf(tsloadImage.user, "%d:%d", &user, &group)
	require.NoError(t, err)
	require.NotZero(t, user)
	confined := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), tsloadImage.programPath, args...)
		cmd.Dir = "/"
		cmd.Env = append(store.Env(store.URL), tsloadImage.env...)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Chroot:      tsloadImage.root,
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: group, HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	err = confined("--version").Run()
	if os.IsPermission(err) {
		t.Skipf("this system does not let a process have a root folder of its own: %v", err)
	}

	bucket := upload(t, crashedTree)
	_, err = apache.Output(confined("split", bucket+"/backup/data", "--merge", "--out", bucket+"/out"))
	require.NoError(t, err)
	_, err = apache.Output(confined("verify", bucket+"/out", "--source", bucket+"/backup/data"))
	require.NoError(t, err)
}
