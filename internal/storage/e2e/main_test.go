//go:build s3 && unix

// Package e2e runs tsload against a real MinIO.
package e2e

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/checksum"
	"tsload/internal/storage/s3test"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

var (
	server  *s3test.Server
	program apache.Program
	scratch string
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	scratch, err = os.MkdirTemp("", "tsload-s3-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	program, err = apache.BuildTsload(scratch)
	if err != nil {
		return err
	}
	server, err = s3test.Start()
	if err != nil {
		return err
	}
	defer server.Stop()
	m.Run()
	return nil
}

// A site is a bucket behind a proxy, and a machine that runs tsload.
type site struct {
	*testing.T
	bucket string
	proxy  *s3test.Proxy
	// dir is the working directory, and temp the folder for temporary files.
	dir, temp string
	env       []string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	bucket, err := server.NewBucket()
	require.NoError(t, err)
	s := &site{T: t, bucket: bucket, proxy: server.NewProxy(0), dir: t.TempDir(), temp: t.TempDir()}
	s.proxy.Start()
	t.Cleanup(s.proxy.Close)
	s.env = append(server.Env(s.proxy.URL), "TMPDIR="+s.temp, "HOME="+s.dir)
	return s
}

// with returns the site with more variables.
func (s *site) with(env ...string) *site {
	other := *s
	other.env = slices.Concat(s.env, env)
	return &other
}

// onAnotherMachine returns a site that knows nothing of this one's processes.
func (s *site) onAnotherMachine() *site { return s.with("TMPDIR=" + s.TempDir()) }

func (s *site) url(key string) string { return "s3://" + s.bucket + "/" + key }

// put uploads a local file or folder, and returns its URL.
func (s *site) put(key, local string) string {
	require.NoError(s, server.PutTree(s.bucket, key, local))
	return s.url(key)
}

func (s *site) putBytes(key string, data []byte) string {
	require.NoError(s, server.Put(s.bucket, key, data))
	return s.url(key)
}

func (s *site) remove(key string) {
	require.NoError(s, server.Remove(s.bucket, key))
}

func (s *site) objects(key string) map[string][]byte {
	tree, err := server.Tree(s.bucket, key)
	require.NoError(s, err)
	return tree
}

func (s *site) files(dir string) map[string][]byte {
	tree := map[string][]byte{}
	root := os.DirFS(filepath.Join(s.dir, dir))
	require.NoError(s, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			tree[name], err = fs.ReadFile(root, name)
		}
		return err
	}))
	return tree
}

// outputs returns the checksums of all but the manifests, which have the paths of the sources.
func outputs(tree map[string][]byte) map[string]checksum.Sum {
	sums := map[string]checksum.Sum{}
	for name, data := range tree {
		if !strings.Contains(filepath.Base(name), "manifest") {
			sums[name] = checksum.Of(data)
		}
	}
	return sums
}

// requireSame compares a prefix with a local folder.
func (s *site) requireSame(key, dir string) {
	s.Helper()
	local, stored := s.files(dir), s.objects(key)
	require.NotEmpty(s, outputs(local))
	require.Equal(s, outputs(local), outputs(stored))
	require.Len(s, stored, len(local))
}

// unfinishedUploads asks about each key that some requests began one for.
func (s *site) unfinishedUploads(requests []s3test.Request) (n int) {
	keys := map[string]bool{}
	for _, r := range requests {
		if r.Kind == s3test.Begin {
			keys[r.Key] = true
		}
	}
	require.NotEmpty(s, keys, "no multipart upload was begun")
	for key := range keys {
		begun, err := server.Client.ListMultipartUploads(context.Background(), s.bucket, key, "", "", "", 1000)
		require.NoError(s, err)
		n += len(begun.Uploads)
	}
	return n
}

// A process is a tsload that was started.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (s *site) start(args ...string) *process {
	// A hang fails the test, and leaves no process behind.
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	s.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program[0], args...), t: s.T}
	p.Dir, p.Env, p.Stdout, p.Stderr = s.dir, s.env, &p.stdout, &p.stderr
	require.NoError(s, p.Start())
	return p
}

// exits waits for the process. The code of one that is killed is -1.
func (p *process) exits(code int) *process {
	p.t.Helper()
	_ = p.Wait()
	require.Equal(p.t, code, p.ProcessState.ExitCode(), "%v\n%s%s", p.Args[1:], &p.stdout, &p.stderr)
	require.NotContains(p.t, p.stdout.String()+p.stderr.String(), server.SecretKey)
	return p
}

func (p *process) signal(signal os.Signal) *process {
	require.NoError(p.t, p.Process.Signal(signal))
	return p
}

// A report has some fields of what --json prints.
type report struct {
	Points         int64
	SourcesSplit   int `json:"sources_split"`
	SourcesSkipped int `json:"sources_skipped"`
	Problems       []struct{ Code, File, Message, Advice string }
}

func (p *process) report() (r report) {
	require.NoError(p.t, json.Unmarshal(p.stdout.Bytes(), &r))
	return r
}

func (s *site) run(args ...string) *process {
	s.Helper()
	return s.start(args...).exits(0)
}

// fails requires one problem, and returns its text.
func (s *site) fails(exit int, code string, args ...string) string {
	s.Helper()
	p := s.start(append(args, "--json")...).exits(exit)
	problems := p.report().Problems
	require.Len(s, problems, 1, "%s", &p.stderr)
	require.Equal(s, code, problems[0].Code, "%s", &p.stderr)
	return p.stderr.String()
}

// matches reports whether a request is of a kind, and its key ends in a suffix.
func matches(r s3test.Request, kind s3test.Kind, suffix string) bool {
	return r.Kind == kind && strings.HasSuffix(r.Key, suffix)
}

// always has all matching requests meet a fault. The channel is closed at the first.
func (s *site) always(kind s3test.Kind, suffix string, fault s3test.Fault) <-chan struct{} {
	met := make(chan struct{})
	note := sync.OnceFunc(func() { close(met) })
	s.proxy.Inject(func(r s3test.Request) s3test.Fault {
		if !matches(r, kind, suffix) {
			return nil
		}
		note()
		return fault
	})
	return met
}

// atFirst calls do before the first matching request goes on, and holds back the others until then.
func (s *site) atFirst(kind s3test.Kind, suffix string, do func()) {
	once := sync.OnceFunc(do)
	s.proxy.Inject(func(r s3test.Request) s3test.Fault {
		if matches(r, kind, suffix) {
			once()
		}
		return nil
	})
}

// onceEach has the first request of each kind, key and range meet the fault for its kind. It returns how many have.
func (s *site) onceEach(faults map[s3test.Kind]s3test.Fault) *atomic.Int64 {
	var seen sync.Map
	var met atomic.Int64
	s.proxy.Inject(func(r s3test.Request) s3test.Fault {
		_, rangeEnd, _ := strings.Cut(r.Header.Get("Range"), "-")
		_, isRepeated := seen.LoadOrStore(fmt.Sprint(r.Kind, r.Key, rangeEnd, r.URL.Query().Get("partNumber")), true)
		if isRepeated || faults[r.Kind] == nil {
			return nil
		}
		met.Add(1)
		return faults[r.Kind]
	})
	return &met
}

func (s *site) await(event <-chan struct{}) {
	s.Helper()
	select {
	case <-event:
	case <-time.After(time.Minute):
		s.Fatal("the request never came")
	}
}

const day = 86_400_000

// textFile has a chunk of 10 kB for each device on each day, and the devices of a day in no order.
func textFile(seed uint64, devices, days int) []byte {
	source := rand.NewChaCha8([32]byte{byte(seed)})
	var f tt.File
	for d := range days {
		for _, device := range rand.New(source).Perm(devices) {
			page := tt.Page{Times: tt.Times(1_700_000_000_000/day*day+int64(d)*day, 1000, 50)}
			for range page.Times {
				var value [100]byte
				_, _ = source.Read(value[:])
				page.Values = append(page.Values, hex.EncodeToString(value[:]))
			}
			chunk := tt.Chunk{Name: "note", Type: tsfile.Text, Pages: []tt.Page{page}}
			f.Groups = append(f.Groups, tt.Group{Device: tt.Device("root.db", fmt.Sprint("d", device)), Chunks: []tt.Chunk{chunk}})
		}
	}
	return f.Bytes()
}

// large returns the path of a file of 36 MB, whose two days each take a multipart upload.
var large = sync.OnceValue(func() string {
	name := filepath.Join(scratch, "large.tsfile")
	if err := os.WriteFile(name, textFile(1, 1700, 2), 0o666); err != nil {
		panic(err)
	}
	return name
})

var small = tt.Corpus("iotdb-2.0-tree")
