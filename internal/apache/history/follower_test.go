//go:build e2e && unix

package history

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

// A follower is `tsload load --follow` from the rig's source to its destination. It keeps its state between starts.
type follower struct {
	*rig
	t *testing.T
	// dir has the state and what every start has logged.
	dir string
	cmd *exec.Cmd
	// report is the standard output of the latest start.
	report bytes.Buffer
}

// newFollower empties both servers. It starts nothing.
func (r *rig) newFollower(t *testing.T) (f *follower, source, destination *client) {
	source, destination = r.source.connect(t), r.destination.connect(t)
	source.empty()
	source.awaitDroppedFiles()
	destination.empty()
	f = &follower{rig: r, t: t, dir: evidenceDir(t)}
	t.Cleanup(func() {
		if f.cmd != nil {
			_ = f.cmd.Process.Kill()
			_ = f.cmd.Wait()
		}
		if t.Failed() {
			f.leaveEvidence()
		}
	})
	return f, source, destination
}

func (f *follower) leaveEvidence() {
	const mostShown = 4000
	log := f.log()
	f.t.Logf("the follower's log ends with:\n%s", log[max(0, len(log)-mostShown):])
	if *keep == "" {
		return
	}
	for _, s := range []*server{f.source, f.destination} {
		// The server still runs, so a file may go meanwhile.
		target := filepath.Join(f.dir, filepath.Base(s.dir))
		f.t.Logf("kept %s (errors: %v)", target, os.CopyFS(target, os.DirFS(s.dir)))
	}
}

func (f *follower) state() string   { return filepath.Join(f.dir, "state") }
func (f *follower) logPath() string { return filepath.Join(f.dir, "follower.log") }

func (f *follower) log() string {
	text, _ := os.ReadFile(f.logPath())
	return string(text)
}

func (f *follower) start(flags ...string) {
	log, err := os.OpenFile(f.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	require.NoError(f.t, err)
	defer log.Close()
	load := f.tsload.With("load", f.source.dir, "--follow", "--to", f.destination.url(), "--state", f.state(), "--poll", "300ms", "--json")
	f.report.Reset()
	f.cmd = load.Command(flags...)
	f.cmd.Stdout = &f.report
	f.cmd.Stderr = log
	require.NoError(f.t, f.cmd.Start())
}

// awaitState returns once a first start has made the state, without which status has nothing to wait for.
func (f *follower) awaitState() {
	require.Eventually(f.t, func() bool {
		_, err := os.Stat(filepath.Join(f.state(), "live.json"))
		return err == nil
	}, patience, 20*time.Millisecond)
}

func (f *follower) signal(signal syscall.Signal) { require.NoError(f.t, f.cmd.Process.Signal(signal)) }

// kill fails the test if the follower had ended by itself.
func (f *follower) kill() {
	f.signal(syscall.SIGKILL)
	err := f.cmd.Wait()
	f.cmd = nil
	require.EqualError(f.t, err, "signal: killed", "%s", &f.report)
}

// stop is a clean one.
func (f *follower) stop() (report apache.LoadReport) {
	f.signal(syscall.SIGTERM)
	err := f.cmd.Wait()
	f.cmd = nil
	require.NoError(f.t, err, "%s", &f.report)
	require.NoError(f.t, json.Unmarshal(f.report.Bytes(), &report))
	return report
}

func (f *follower) status(flags ...string) (string, error) {
	return f.tsload.With("status", "--state", f.state()).Run(flags...)
}

// awaitDelivery returns once all that the source has on disk is at the destination.
func (f *follower) awaitDelivery() {
	f.t.Helper()
	output, err := f.status("--wait", patience.String())
	require.NoError(f.t, err, "status --wait\n%s", output)
}

// cutOver is the end of a live migration, once the writers have stopped.
func (f *follower) cutOver(source *client) {
	f.t.Helper()
	source.exec(iotdb.Tree, "flush")
	f.awaitDelivery()
}

// verifyInPlace compares the running source's folder with the destination. Verify refuses a file that changes
// under it, so compaction pauses meanwhile.
func (r *rig) verifyInPlace(source *client) (warnings fault.List) {
	source.exec(iotdb.Tree, Compaction(false))
	source.awaitQuiet()
	warnings = r.verify(source.t, source.dir, false)
	source.exec(iotdb.Tree, Compaction(true))
	return warnings
}

// An unmirrored is a deletion that status says the destination has not had.
type unmirrored struct {
	Series     string
	Start, End int64
	Points     int64
}

func (f *follower) unmirrored() []unmirrored {
	output, err := f.status("--json")
	require.NoError(f.t, err, output)
	var report struct {
		Destinations []struct{ Unmirrored []unmirrored }
	}
	require.NoError(f.t, json.Unmarshal([]byte(output), &report))
	require.Len(f.t, report.Destinations, 1)
	return report.Destinations[0].Unmirrored
}
