package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
	tt "tsload/internal/tsfile/tsfiletest"
)

// unitSettings returns the values in the systemd unit by their keys.
func unitSettings(t *testing.T) map[string]string {
	text := strings.ReplaceAll(string(tt.ReadFile(t, "../../deploy/tsload.service")), "\\\n", " ")
	settings := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, found := strings.Cut(strings.TrimSpace(line), "=")
		if found && !strings.HasPrefix(key, "#") {
			settings[key] = value
		}
	}
	return settings
}

// Restart=on-abnormal restarts a process that SIGABRT has ended, and none that has exited with a code.
func TestUnitRestartsAfterAPanic(t *testing.T) {
	const inChild = "TSLOAD_TEST_PANIC"
	if os.Getenv(inChild) != "" {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_CORE, new(syscall.Rlimit)))
		os.Args = []string{"tsload", "--version"}
		run() // for its handling of signals
		go panic("a bug")
		select {}
	}
	unit := unitSettings(t)
	require.Equal(t, "on-abnormal", unit["Restart"])
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), inChild+"=1", unit["Environment"])
	output, _ := child.CombinedOutput()
	require.Contains(t, string(output), "panic: a bug")
	require.Equal(t, syscall.SIGABRT, child.ProcessState.Sys().(syscall.WaitStatus).Signal())
}

func TestUnitsCommandRunsAndStopsCleanly(t *testing.T) {
	command := unitSettings(t)["ExecStart"]
	require.NotContains(t, command, "%", "systemd 249 lacks some specifiers, such as that of the credentials")
	dir := t.TempDir()
	tt.WriteFile(t, dir+"/password", []byte("root\n"))
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	tt.OneDevice(tt.SeriesChunk("s", tt.Times(0, 1, 10))).Write(t, dir+"/incoming/a.tsfile")
	command = strings.NewReplacer("/srv/", dir+"/", "${STATE_DIRECTORY}", dir+"/state", "${CREDENTIALS_DIRECTORY}", dir,
		"127.0.0.1:6667", fake.Addr, "9464", "0").Replace(command)

	service := tsload(append(strings.Fields(command)[1:], "--poll", "10ms")...)
	require.NoError(t, service.Start())
	defer func() { _ = service.Process.Kill() }()
	require.Eventually(t, func() bool { return len(fake.Uploads()) == 1 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, service.Process.Signal(syscall.SIGTERM))
	require.NoError(t, service.Wait())
}
