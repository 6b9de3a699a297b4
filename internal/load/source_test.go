package load

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/plainmerge"
	"tsload/internal/readback"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal/waltest"
)

// points are the values of root.db.d.s by time.
type points map[int64]int64

// every returns one value at each step'th time of a range.
func every(step, from, to, value int64) points {
	p := points{}
	for time := from; time <= to; time += step {
		p[time] = value
	}
	return p
}

func (p points) without(from, to int64) points {
	kept := maps.Clone(p)
	maps.DeleteFunc(kept, func(time, _ int64) bool { return from <= time && time <= to })
	return kept
}

// A sourceServer does to a folder what a running server does, for one series in one partition. It takes
// each step in the server's order, so that a follower can look between any two.
type sourceServer struct {
	*testing.T
	dir string
	log *waltest.Node
	// holds is what it would answer.
	holds   points
	version int
	sealed  []string

	// file is "" unless there is a memtable, which has these points.
	file     string
	memtable int64
	inMemory points
}

func newSourceServer(t *testing.T) *sourceServer {
	s := &sourceServer{T: t, dir: filepath.Join(t.TempDir(), "datanode"), holds: points{}}
	s.log = waltest.NewNode(t, filepath.Join(s.dir, "wal", "root.db-1"), waltest.Options{Consensus: true})
	require.NoError(t, os.MkdirAll(s.partition(), 0o777))
	return s
}

func (s *sourceServer) partition() string {
	return filepath.Join(s.dir, "data", "unsequence", "root.db", "1", "0")
}

func (s *sourceServer) newFile() string {
	s.version++
	return filepath.Join(s.partition(), fmt.Sprintf("%d-%d-0-0.tsfile", 1_700_000_000_000+s.version, s.version))
}

func (s *sourceServer) insert(p points) {
	if s.file == "" {
		s.file, s.inMemory = s.newFile(), points{}
		tsfiletest.WriteFile(s, s.file, nil)
		s.memtable = s.log.Memtable("unsequence/root.db/1/0/" + filepath.Base(s.file))
	}
	var timesAndValues []int64
	for time, value := range p {
		timesAndValues = append(timesAndValues, time, value)
	}
	s.log.Write(waltest.Tablet(s.memtable, waltest.Points("root.db.d", timesAndValues...)))
	maps.Copy(s.inMemory, p)
	maps.Copy(s.holds, p)
}

func (s *sourceServer) delete(from, to int64) {
	for _, path := range s.sealed {
		out, err := os.OpenFile(path+".mods", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		require.NoError(s, err)
		_, err = fmt.Fprintf(out, "DELETION,root.db.d.s,9223372036854775807,%d,%d\n", from, to)
		require.NoError(s, err)
		require.NoError(s, out.Close())
	}
	if s.file != "" {
		s.log.Write(waltest.DeleteTree(s.memtable, "root.db.d.s", from, to))
		s.inMemory = s.inMemory.without(from, to)
	}
	s.holds = s.holds.without(from, to)
}

func fileOf(p points) []byte {
	page := tsfiletest.Page{Times: slices.Sorted(maps.Keys(p))}
	for _, time := range page.Times {
		page.Values = append(page.Values, p[time])
	}
	return tsfiletest.OneDevice(tsfiletest.Chunk{Name: "s", Type: tsfile.Int64, Pages: []tsfiletest.Page{page}}).Bytes()
}

// seal has a file appear whole.
func (s *sourceServer) seal(path string, p points) {
	if len(p) == 0 {
		_ = os.Remove(path)
		return
	}
	require.NoError(s, os.Rename(tsfiletest.WriteFile(s, path+".inner", fileOf(p)), path))
	tsfiletest.WriteFile(s, path+".resource", []byte{1})
	s.sealed = append(s.sealed, path)
}

// flush also removes the log's files at once, as FLUSH does.
func (s *sourceServer) flush() {
	if s.file == "" {
		return
	}
	s.seal(s.file, s.inMemory)
	s.file = ""
	s.log.Flush(s.memtable)
	s.log.Roll()
	s.log.Delete(s.log.Version - 1)
}

// load is a LOAD statement, of which the log has nothing.
func (s *sourceServer) load(p points) {
	s.flush()
	s.seal(s.newFile(), p)
	maps.Copy(s.holds, p)
}

// compact puts one file in the place of all.
func (s *sourceServer) compact() {
	s.flush()
	sources := s.sealed
	if len(sources) == 0 {
		return
	}
	s.sealed = nil
	s.seal(s.newFile(), s.holds)
	for _, path := range sources {
		for _, suffix := range []string{"", ".resource", ".mods"} {
			_ = os.Remove(path + suffix)
		}
	}
}

// An outcome is where the points of root.db.d.s should be at a destination.
type outcome struct {
	device plainmerge.Name
	// The selected times are multiplied by the factor.
	selected timerange.Range
	factor   int64
}

var unchanged = outcome{plainmerge.TreeName("root.db.d"), timerange.All, 1}

func (o outcome) of(p points) points {
	moved := points{}
	for time, value := range p {
		if o.selected.Contains(time) {
			moved[time*o.factor] = value
		}
	}
	return moved
}

// A migrating is a source, a destination, and a load between them that can be stopped and started.
type migrating struct {
	*sourceServer
	fake *iotdbtest.Fake
	Options
	logged *logBuffer
	// outcome is what the load's shape should make of the series.
	outcome outcome
	// stop is nil unless the load is running. sent counts the points of the runs that have stopped.
	stopRun func() *Report
	sent    int64
}

func newMigrating(t *testing.T, fakeOptions iotdbtest.Options) *migrating {
	fakeOptions.Settings.IntervalMS = seconds.IntervalMS
	m := &migrating{sourceServer: newSourceServer(t), fake: iotdbtest.NewFake(t, fakeOptions), outcome: unchanged}
	m.Options = options(t, m.fake)
	m.logged = captureLog(t)
	m.Mirror = true
	t.Cleanup(func() { m.stop() })
	return m
}

func (m *migrating) start() { m.stopRun = following(m.T, m.Options, m.dir) }

func (m *migrating) stop() *DestinationReport {
	if m.stopRun == nil {
		return nil
	}
	report := m.stopRun()
	m.stopRun = nil
	// It may have been stopped while it held its shape against the files.
	if len(report.Destinations) == 0 {
		return new(DestinationReport)
	}
	m.sent += report.Destinations[0].Points
	return report.Destinations[0]
}

func (m *migrating) await(timeout time.Duration) error {
	return Await(m.Context(), []string{m.State}, timeout, Language{})
}

// catchUp waits as `status --wait` does, and only then looks at the destination.
func (m *migrating) catchUp() {
	m.Helper()
	require.NoError(m, m.await(time.Minute))
	require.Equal(m, m.outcome.of(m.holds), m.destination())
}

func (m *migrating) status() DestinationStatus {
	status, err := ReadStatus([]string{m.State}, false, Language{})
	require.NoError(m, err)
	return status.Destinations[0]
}

func (m *migrating) destination() points { return pointsOf(m.T, m.fake, m.outcome.device) }

func pointsOf(t *testing.T, f *iotdbtest.Fake, device plainmerge.Name) points {
	conn, err := iotdb.Dial(context.Background(), f.Config(), 0)
	require.NoError(t, err)
	defer conn.Close()
	found := points{}
	err = readback.ReadDevice(context.Background(), conn, device, []string{"s"}, timerange.Of(0, 1<<40),
		// A table's row comes first, with no value. One that is left without any stays as 0.
		func(_, _ string, time int64, v tsfile.Value) { found[time] = v.Bits })
	require.NoError(t, err)
	return found
}

// uploaded returns how many points the destination has been sent.
func (m *migrating) uploaded() int64 { return received(m.T, m.fake, seconds).Points() }
