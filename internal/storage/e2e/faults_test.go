//go:build s3 && unix

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/storage/s3test"
	tt "tsload/internal/tsfile/tsfiletest"
)

type faults = map[s3test.Kind]s3test.Fault

var unavailable = s3test.Refuse(http.StatusServiceUnavailable, "SlowDown")

func forAll(fault s3test.Fault) faults {
	all := faults{}
	for _, kind := range []s3test.Kind{s3test.List, s3test.Get, s3test.Head, s3test.Put, s3test.Delete, s3test.Begin, s3test.Part, s3test.Complete} {
		all[kind] = fault
	}
	return all
}

func TestAFaultThatPassesChangesNothing(t *testing.T) {
	for name, injected := range map[string]faults{
		"busy":        forAll(unavailable),
		"answer lost": forAll(s3test.LoseAnswer),
		"damaged":     {s3test.Get: s3test.CutBody(100_000), s3test.List: s3test.CutBody(50), s3test.Put: s3test.FlipBit, s3test.Part: s3test.FlipBit},
		"stalled":     {s3test.Get: s3test.StallBody, s3test.Part: s3test.Stall},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if name == "stalled" {
				s = s.with("TSLOAD_S3_TIMEOUT=2s")
			}
			s.run("split", large(), "--interval", "1d", "--out", "local")
			source := s.put("large.tsfile", large())
			met := s.onceEach(injected)
			s.run("split", source, "--interval", "1d", "--out", s.url("out"))
			s.requireSame("out", "local")
			assert.Greater(t, met.Load(), int64(5))
			requests, _ := s.proxy.Take()
			assert.Zero(t, s.unfinishedUploads(requests))
		})
	}
}

func TestAnOutageIsNotTakenForAMissingFile(t *testing.T) {
	s := newSite(t).with("AWS_MAX_ATTEMPTS=2")
	s.put("home/data/datanode", tt.Testdata("crashed/2.0-tree"))
	s.putBytes("home/conf/iotdb-system.properties", []byte("time_partition_interval=86400000\n"))
	for _, broken := range []s3test.Request{
		{Kind: s3test.Get, Key: ".properties"}, {Kind: s3test.Get, Key: ".tsfile"}, {Kind: s3test.Get, Key: ".mods2"},
		{Kind: s3test.Get, Key: ".wal"}, {Kind: s3test.List, Key: "wal/"}, {Kind: s3test.List, Key: "conf/"},
	} {
		s.always(broken.Kind, broken.Key, unavailable)
		assert.Contains(t, s.fails(3, "network", "split", s.url("home/data/datanode/data"), "--out", s.url("out")), "SlowDown")
		assert.Empty(t, s.objects("out"), broken.Key)
	}
}

func TestASilentStoreIsGivenUpOn(t *testing.T) {
	s := newSite(t).with("AWS_MAX_ATTEMPTS=1", "TSLOAD_S3_TIMEOUT=1s")
	s.always(s3test.List, "", s3test.Stall)
	assert.Contains(t, s.fails(3, "network", "verify", s.url("x")), "no answer for 1s")
}

func TestASignalEndsAnyWait(t *testing.T) {
	// No request would time out before the test does.
	s := newSite(t).with("TSLOAD_S3_TIMEOUT=1h")
	source := s.put("x.tsfile", small)
	for _, kind := range []s3test.Kind{s3test.List, s3test.Get, s3test.Put, s3test.Head, s3test.Delete} {
		met := s.always(kind, "", s3test.Stall)
		p := s.start("split", source, "--out", s.url(string(kind)), "--json")
		s.await(met)
		assert.Empty(t, p.signal(syscall.SIGTERM).exits(130).report().Problems, kind)
	}
}

func TestAnObjectThatChangesIsNeverMixed(t *testing.T) {
	const key = "in/x.tsfile"
	original := textFile(1, 150, 1)
	replace := func(s *site) { s.putBytes(key, textFile(2, 150, 1)) }
	addDeletions := func(s *site) { s.putBytes(key+".mods", []byte("DELETION,root.db.**,99999999,0,1\n")) }
	for name, change := range map[string]func(*site){"replaced": replace, "removed": func(s *site) { s.remove(key) }, "given deletions": addDeletions} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			for _, command := range [][]string{{"split", "--out", s.url("out")}, {"split", "--merge", "--out", s.url("out")}, {"export", "--out", s.url("out")}, {"verify"}, {"inspect"}} {
				s.putBytes(key, original)
				s.remove(key + ".mods")
				s.atFirst(s3test.Get, key, func() { change(s) })
				assert.Contains(t, s.fails(3, "changed", append(command, s.url("in"))...), s.url(key))
				assert.Empty(t, s.objects("out"), command)
			}
		})
	}

	t.Run("between two ranges, behind a cache that ignores conditions", func(t *testing.T) {
		s := newSite(t)
		s.putBytes(key, original)
		var gets atomic.Int64
		s.proxy.Inject(func(r s3test.Request) s3test.Fault {
			switch {
			case r.Kind != s3test.Get:
				return nil
			case gets.Add(1) == 1:
				return s3test.CutBody(100_000)
			}
			return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				w.Header().Set("ETag", `"another"`)
				w.Header().Set("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
				r.Header.Del("If-Match")
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(textFile(2, 150, 1)))
			}
		})
		s.fails(3, "changed", "verify", s.url(key))
	})

	t.Run("a small one, after it was read", func(t *testing.T) {
		s := newSite(t)
		for i, change := range []func(*site){replace, addDeletions} {
			s.put(key, small)
			s.atFirst(s3test.Put, "pending.json", func() { change(s) })
			s.fails(3, "changed", "split", s.url("in"), "--out", s.url(fmt.Sprint("out", i)))
		}
	})
}

func TestTheManifestAppearsLast(t *testing.T) {
	s := newSite(t)
	split := []string{"split", large(), small, "--interval", "1d", "--out", s.url("out"), "--json"}
	var early map[string][]byte
	s.atFirst(s3test.Put, "manifest.json", func() { early = s.objects("out") })
	s.run("split", large(), "--interval", "1d", "--out", s.url("out"))
	for name, data := range s.objects("out") {
		assert.True(t, name == "manifest.json" || bytes.Equal(data, early[name]), name)
	}
	requests, _ := s.proxy.Take()
	assert.Equal(t, 4, s3test.Count(requests, s3test.Part))

	// A second run downloads none of the outputs to check them.
	assert.Equal(t, 1, s.run(split...).report().SourcesSkipped)
	_, downloaded := s.proxy.Take()
	assert.Less(t, downloaded, int64(100_000))
}

func TestUploadsAreAborted(t *testing.T) {
	for name, stop := range map[string]func(s *site, split []string){
		"on a failure": func(s *site, split []string) {
			s.always(s3test.Complete, "", unavailable)
			p := s.with("AWS_MAX_ATTEMPTS=2").start(append(split, "--json")...).exits(3)
			assert.Zero(s, p.report().SourcesSplit)
		},
		"on a refusal": func(s *site, split []string) {
			s.always(s3test.Part, "", s3test.Refuse(http.StatusForbidden, "AccessDenied"))
			s.fails(3, "io", split...)
		},
		"on a signal": func(s *site, split []string) {
			met := s.always(s3test.Part, "", s3test.Stall)
			p := s.start(split...)
			s.await(met)
			p.signal(syscall.SIGTERM).exits(130)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			split := []string{"split", large(), "--interval", "1d", "--out", s.url("out")}
			stop(s, split)
			requests, _ := s.proxy.Take()
			assert.Zero(t, s.unfinishedUploads(requests))
			assert.NotContains(t, s.objects("out"), "manifest.json")
			s.proxy.Heal()
			s.run(split...)
			s.run("verify", s.url("out"), "--source", large())
		})
	}
}

func TestARunHealsWhatAKillLeft(t *testing.T) {
	s := newSite(t)
	split := []string{"split", large(), "--interval", "1d", "--out"}
	s.run(append(split, "local")...)
	met := s.always(s3test.Complete, "", s3test.Stall)
	p := s.start(append(split, s.url("out"))...)
	s.await(met)
	p.signal(syscall.SIGKILL).exits(-1)
	s.proxy.Heal()
	requests, _ := s.proxy.Take()
	require.Positive(t, s.unfinishedUploads(requests))
	s.start("verify", s.url("out")).exits(1)

	// The next run on this machine knows that the lease's owner is dead.
	s.with("TSLOAD_S3_TIMEOUT=1h").run(append(split, s.url("out"))...)
	s.requireSame("out", "local")
	assert.Zero(t, s.unfinishedUploads(requests))
	assert.Empty(t, entriesOf(t, s.temp))
}

// Each run replaces an earlier one's outputs, and is killed just after one more of its writes than the last.
func TestARunHealsAKillAfterAnyWrite(t *testing.T) {
	for _, command := range []string{"split --interval 1d", "split --merge --interval 1d", "export"} {
		t.Run(command, func(t *testing.T) {
			s := newSite(t)
			tt.WriteFile(t, s.dir+"/old/x.tsfile", textFile(1, 2, 3))
			tt.WriteFile(t, s.dir+"/new/x.tsfile", textFile(2, 2, 2))
			args := func(source, out string) []string {
				return append(strings.Fields(command), source, "--force", "--out", out)
			}
			s.run(args("new", "local")...)
			for step := int64(1); ; step++ {
				out := fmt.Sprint("out", step)
				s.run(args("old", s.url(out))...)
				s.putBytes(out+"/19675/theirs.txt", []byte("not tsload's"))
				if !s.killAfterWrite(step, args("new", s.url(out))) {
					require.Greater(t, step, int64(6))
					return
				}
				stored := s.objects(out)
				for _, listed := range listedPath.FindAllSubmatch(slices.Concat(stored["manifest.json"], stored["_manifest.json"]), -1) {
					require.Contains(t, stored, string(listed[1]), "step %d", step)
				}
				s.run(args("new", s.url(out))...)
				require.Contains(t, s.objects(out), "19675/theirs.txt")
				s.remove(out + "/19675/theirs.txt")
				s.requireSame(out, "local")
			}
		})
	}
}

var listedPath = regexp.MustCompile(`"path": *"([^/"][^"]*\.(?:tsfile|parquet))"`)

// killAfterWrite returns false if the run ends with fewer writes.
func (s *site) killAfterWrite(n int64, args []string) (wasKilled bool) {
	var writes int64
	var oneAtATime sync.Mutex
	started := make(chan *process, 1)
	s.proxy.Inject(func(r s3test.Request) s3test.Fault {
		if r.Kind != s3test.Put && r.Kind != s3test.Delete {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			writes++
			if writes < n {
				server.ServeHTTP(w, r)
			} else if writes == n {
				server.ServeHTTP(httptest.NewRecorder(), r)
				_ = (<-started).Process.Kill()
			}
		}
	})
	defer s.proxy.Heal()
	p := s.start(args...)
	started <- p
	_ = p.Wait()
	require.LessOrEqual(s, p.ProcessState.ExitCode(), 0, "%s", &p.stderr)
	return p.ProcessState.ExitCode() < 0
}

func TestWhatTsloadDidNotWriteStays(t *testing.T) {
	s := newSite(t)
	split := []string{"split", s.putBytes("x.tsfile", textFile(1, 2, 2)), "--interval", "1d", "--force", "--out"}
	theirs := []byte("theirs")
	s.putBytes("before/19675/x.tsfile", theirs)
	s.fails(2, "exists", append(split, s.url("before"))...)
	assert.Equal(t, map[string][]byte{"19675/x.tsfile": theirs}, s.objects("before"))

	s.atFirst(s3test.Put, "pending.json", func() { s.putBytes("during/19675/x.tsfile", theirs) })
	s.fails(3, "locked", append(split, s.url("during"))...)
	s.fails(2, "exists", append(split, s.url("during"))...)
	assert.Equal(t, map[string][]byte{"19675/x.tsfile": theirs}, s.objects("during"))

	s.atFirst(s3test.Begin, "", func() { s.putBytes("parts/2810/large.tsfile", theirs) })
	s.fails(3, "locked", "split", large(), "--out", s.url("parts"))
	assert.Equal(t, theirs, s.objects("parts")["2810/large.tsfile"])

	s.atFirst(s3test.Put, "pending.json", func() { s.putBytes("manifest/manifest.json", theirs) })
	s.fails(3, "locked", append(split, s.url("manifest"))...)
	assert.Equal(t, theirs, s.objects("manifest")["manifest.json"])
}

// hold keeps the first matching request back until the result is called.
func (s *site) hold(kind s3test.Kind, suffix string, start func()) (release func()) {
	met, released := make(chan struct{}), make(chan struct{})
	var isHeld atomic.Bool
	s.proxy.Inject(func(r s3test.Request) s3test.Fault {
		if matches(r, kind, suffix) && isHeld.CompareAndSwap(false, true) {
			close(met)
			<-released
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	s.Cleanup(release)
	start()
	s.await(met)
	return release
}

func TestASecondRunIsRefused(t *testing.T) {
	s := newSite(t).with("TSLOAD_S3_TIMEOUT=8s")
	split := []string{"split", small, "--out", s.url("out")}
	var first *process
	release := s.hold(s3test.Put, "manifest.json", func() { first = s.start(split...) })
	assert.Contains(t, s.onAnotherMachine().fails(3, "locked", split...), "another tsload is writing")
	release()
	first.exits(0)
	s.run("verify", s.url("out"), "--source", small)
}

func TestARunThatWasPausedCannotSucceedOverAnother(t *testing.T) {
	s := newSite(t)
	ours, theirs := s.putBytes("ours.tsfile", textFile(1, 2, 2)), s.putBytes("theirs.tsfile", textFile(2, 2, 2))
	var paused *process
	release := s.hold(s3test.Put, "manifest.json", func() { paused = s.start("split", ours, "--out", s.url("out"), "--json") })
	paused.signal(syscall.SIGSTOP)
	s.onAnotherMachine().with("TSLOAD_S3_TIMEOUT=2s").run("split", theirs, "--out", s.url("out"))
	release()
	assert.Equal(t, "locked", paused.signal(syscall.SIGCONT).exits(3).report().Problems[0].Code)
	s.run("verify", s.url("out"), "--source", theirs)
}

func TestARunThatLostItsLeaseDoesNotSucceed(t *testing.T) {
	s := newSite(t)
	s.atFirst(s3test.Put, "manifest.json", func() { s.putBytes("out/.tsload-work/lease.json", []byte("{}")) })
	assert.Contains(t, s.fails(3, "locked", "split", small, "--out", s.url("out")), "taken over")
	assert.Equal(t, "{}", string(s.objects("out")[".tsload-work/lease.json"]))
}

func TestLittleSpaceHasOutputsSentWhileTheRunGoesOn(t *testing.T) {
	s := newSite(t).with("TSLOAD_S3_SPACE=64MiB")
	s.run("export", large(), "--format", "csv", "--out", "local")
	export := []string{"export", large(), "--format", "csv", "--out", s.url("export")}
	met := s.always(s3test.Complete, "", s3test.Stall)
	p := s.start(export...)
	s.await(met)
	p.signal(syscall.SIGKILL).exits(-1)
	s.proxy.Heal()
	s.run(export...)
	s.requireSame("export", "local")
	requests, _ := s.proxy.Take()
	assert.Equal(t, 1, s3test.Count(requests, s3test.Copy))
	assert.Zero(t, s.unfinishedUploads(requests))

	// The upload of the first source ends only once the second is being read.
	first, second := s.put("in/1.tsfile", large()), s.put("in/2.tsfile", large())
	isReading := make(chan struct{})
	note := sync.OnceFunc(func() { close(isReading) })
	s.proxy.Inject(func(r s3test.Request) s3test.Fault {
		if matches(r, s3test.Get, "in/2.tsfile") {
			note()
		}
		if r.Kind == s3test.Complete {
			s.await(isReading)
		}
		return nil
	})
	s.run("split", first, second, "--out", s.url("split"))
	requests, _ = s.proxy.Take()
	requests = slices.DeleteFunc(requests, func(r s3test.Request) bool { return !matches(r, s3test.Put, "manifest.json") })
	assert.Len(t, requests, 2)
	s.run("verify", s.url("split"), "--source", s.url("in"))
}
