//go:build e2e && unix

package recovery

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
)

var serverPort = flag.Int("port", 27100, "the client port of the server that the tests start; the six above it are used too")

// A watchedServer is a real one, with a follower for each of its logs.
type watchedServer struct {
	*testing.T
	node      *apache.Node
	conn      *iotdbtest.Node
	followers map[string]*wal.Follower
	ends      map[string]wal.Position
	// replayed has the times that Replay has given for root.db.d.n, and written those that were inserted.
	replayed, written []int64
	nextTime          int64
	gaps              int
}

func TestFollowingARealServer(t *testing.T) {
	for _, consensus := range []string{"simple.SimpleConsensus", "iot.IoTConsensus"} {
		for _, mode := range []string{"SYNC", "ASYNC"} {
			t.Run(consensus+"-"+mode, func(t *testing.T) {
				s := startWatched(t, "data_region_consensus_protocol_class=org.apache.iotdb.consensus."+consensus, "wal_mode="+mode,
					"wal_async_mode_fsync_delay_in_ms=20", "wal_file_size_threshold_in_byte=30000", "wal_buffer_size_in_byte=150000", "delete_wal_files_period_in_ms=500")
				s.requireEveryRowOnce()
				s.requireWhatIsFlushed()
				s.gaps = 0
				s.while(func() error { return cmp.Or(s.node.Kill(), s.node.Up()) })
				s.conn = iotdbtest.RealNode(t)
				s.requireEveryRowOnce()
				assert.Positive(t, s.gaps)
			})
		}
	}
}

func startWatched(t *testing.T, settings ...string) *watchedServer {
	node, err := apache.NewNode(t.TempDir(), *serverPort)
	require.NoError(t, err)
	node.Settings = settings
	t.Cleanup(func() { assert.NoError(t, node.Kill()) })
	require.NoError(t, node.Up())
	t.Setenv("TSLOAD_E2E_PORT", fmt.Sprint(node.Port))
	return &watchedServer{T: t, node: node, conn: iotdbtest.RealNode(t), followers: map[string]*wal.Follower{}, ends: map[string]wal.Position{}}
}

func (s *watchedServer) folder(name string) string {
	return filepath.Join(s.node.Dir, "data", "datanode", name)
}

func (s *watchedServer) poll() {
	nodes, err := wal.Nodes(s.folder("wal"))
	require.NoError(s, err)
	for _, node := range nodes {
		if s.followers[node] == nil {
			s.followers[node] = wal.Follow(node)
			s.Cleanup(s.followers[node].Close)
		}
	}
	for node, follower := range s.followers {
		pieces := poll(s, follower)
		result, err := Replay(s.Context(), pieces, func(name string) bool { return strings.Contains(name, "/root.db/") }, Options{})
		require.NoError(s, err)
		for _, f := range result.Files {
			for series, points := range modelOf(s, f) {
				for _, p := range points {
					if series.Measurement == "n" {
						s.replayed = append(s.replayed, p.Time)
					}
				}
			}
		}
		result.Close()
		for _, p := range pieces {
			s.ends[node] = p.End
			if p.Gap {
				s.gaps++
			}
			p.Close()
		}
	}
}

// while polls until do has returned.
func (s *watchedServer) while(do func() error) {
	done := make(chan error)
	go func() { done <- do() }()
	for {
		select {
		case err := <-done:
			require.NoError(s, err)
			return
		case <-time.After(5 * time.Millisecond):
			s.poll()
		}
	}
}

// insert writes rows with new times, in two partitions, so that a request has fragments.
func (s *watchedServer) insert(rows int) error {
	var values []string
	for range rows {
		n := int64(len(s.written))
		t := n%2*s.node.Interval.Milliseconds() + s.nextTime
		s.nextTime++
		s.written = append(s.written, t)
		values = append(values, fmt.Sprintf("(%d, 1, '%s')", t, strings.Repeat("x", int(n%90))))
	}
	return s.conn.Exec(s.Context(), iotdb.Tree, "insert into root.db.d(time, n, t) values "+strings.Join(values, ","))
}

// settle returns once the follower has seen all that was written so far.
func (s *watchedServer) settle() {
	for deadline := time.Now().Add(time.Minute); ; {
		require.True(s, time.Now().Before(deadline), "the follower does not get the latest row")
		require.NoError(s, s.insert(1))
		s.while(func() error { time.Sleep(300 * time.Millisecond); return nil })
		if slices.Contains(s.replayed, s.written[len(s.written)-1]) {
			return
		}
	}
}

func (s *watchedServer) requireEveryRowOnce() {
	s.settle()
	s.replayed, s.written = nil, nil
	gaps := s.gaps
	s.while(func() (err error) {
		for i := 0; i < 150 && err == nil; i++ {
			// The largest spans segments.
			err = s.insert([]int{1, 1, 7, 40, 1, 1500}[i%6])
			if i%40 == 39 && err == nil {
				err = s.conn.Exec(s.Context(), iotdb.Tree, "flush")
			}
		}
		return err
	})
	s.settle()
	require.Equal(s, gaps, s.gaps)
	require.Equal(s, slices.Sorted(slices.Values(s.written)), slices.Sorted(slices.Values(s.replayed)))
}

// requireWhatIsFlushed compares rebuilt files with those that the server then flushes, bit for bit.
func (s *watchedServer) requireWhatIsFlushed() {
	s.writeFloats()
	s.settle()
	var files []Unsealed
	for node := range s.followers {
		checkpoint, err := wal.ReadCheckpoint(s.Context(), node)
		require.NoError(s, err)
		for _, m := range checkpoint.Live() {
			if !strings.Contains(m.File, "__") {
				files = append(files, Unsealed{Name: m.File, Path: filepath.Join(s.folder("data"), m.File)})
			}
		}
	}
	require.GreaterOrEqual(s, len(files), 2)
	result := closing(s)(RebuildUntil(s.Context(), s.ends, files, Options{}))
	s.conn.Run(s, iotdb.Tree, "flush")
	for i, f := range result.Files {
		want, got := tsfiletest.Read(s, files[i].Path).Merged(), modelOf(s, f).Merged()
		require.Len(s, got, len(want))
		for series, points := range want {
			assert.Equal(s, points, got[series], "%v", series)
		}
	}
	s.settle()
}

func (s *watchedServer) writeFloats() {
	var plain, aligned []string
	for _, dataType := range []string{"FLOAT", "DOUBLE"} {
		for _, encoding := range []string{"RLE", "TS_2DIFF", "GORILLA", "PLAIN"} {
			name := dataType + "_" + encoding
			for suffix, digits := range map[string]string{"": "", "_4": ", 'max_point_number'='4'"} {
				s.conn.Run(s, iotdb.Tree, fmt.Sprintf("create timeseries root.floats.p.%s with datatype=%s, encoding=%s%s", name+suffix, dataType, encoding, digits))
				plain = append(plain, name+suffix)
			}
			aligned = append(aligned, fmt.Sprintf("%s %s encoding=%s", name, dataType, encoding))
		}
	}
	s.conn.Run(s, iotdb.Tree, "create aligned timeseries root.floats.a("+strings.Join(aligned, ",")+")")
	for i := range aligned {
		aligned[i], _, _ = strings.Cut(aligned[i], " ")
	}
	values := []float64{0, -0.001, 0.005, -0.005, 1.005, 2.675, -2.5, 0.125, -0.125, 1.23456, 16777217, 21474836.47, 21474837, -2e9}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		values = append(values, (random.Float64()-0.5)*math.Pow10(random.IntN(12)-3))
	}
	// 2.0.1 flushes the nearest integer that it has for these, which is not what it held.
	if !strings.Contains(s.conn.Version, "2.0.1") {
		values = append(values, 3e9, -1e17-16, 1e30)
	}
	for i, v := range values {
		for device, names := range map[string][]string{"p": plain, "a": aligned} {
			row := strings.Repeat(","+strconv.FormatFloat(v, 'E', -1, 64), len(names))
			s.conn.Run(s, iotdb.Tree, fmt.Sprintf("insert into root.floats.%s(time,%s) values (%d%s)", device, strings.Join(names, ","), len(values)-i, row))
		}
	}
}
