package load

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/cut"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/journal"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/split"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs/vfstest"
)

var seconds = partition.Settings{IntervalMS: 1000, Precision: partition.Millisecond}

// options load into fakes.
func options(t *testing.T, fakes ...*iotdbtest.Fake) Options {
	captureLog(t)
	o := Options{
		State: t.TempDir(), Connections: 3, MaxPartitions: cut.DefaultMaxPartitions,
		Poll: 10 * time.Millisecond, Pool: pipeline.NewPool(2, 256<<20), FS: &vfstest.FS{},
	}
	for _, f := range fakes {
		o.Destinations = append(o.Destinations, f.Config())
	}
	return o
}

func load(t *testing.T, o Options, paths ...string) *Report {
	t.Helper()
	report, err := Run(t.Context(), paths, o)
	require.NoError(t, err)
	require.Zero(t, report.Memory.UsedBytes)
	return report
}

// received decodes the uploads in order, each of which must be of one model and one partition.
func received(t *testing.T, f *iotdbtest.Fake, settings partition.Settings) tsfiletest.Model {
	t.Helper()
	scheme, err := settings.Scheme()
	require.NoError(t, err)
	model := tsfiletest.Model{}
	for _, u := range f.Uploads() {
		file, slots := tsfiletest.Open(t, u.Bytes), map[timerange.Range]bool{}
		require.Equal(t, u.Database != "", len(file.Schemas) > 0)
		for d, err := range file.Devices() {
			require.NoError(t, err)
			require.Equal(t, u.Database != "", d.Table)
			s := d.Series[0].Stats
			slots[scheme.Of(s.Start)], slots[scheme.Of(s.End)] = true, true
		}
		require.Len(t, slots, 1)
		require.NoError(t, model.AddFile(file))
	}
	return model
}

func codes(list fault.List) (all []string) {
	for _, e := range list {
		all = append(all, fmt.Sprint(filepath.Base(e.File), " ", e.Code))
	}
	return all
}

// oneSeries writes a file whose value at each time is the given one.
func oneSeries(t *testing.T, path, device string, value any, times ...int64) string {
	t.Helper()
	chunk := tsfiletest.Chunk{Name: "s", Type: tsfile.Int64, Pages: []tsfiletest.Page{{Times: times}}}
	if _, text := value.(string); text {
		chunk.Type = tsfile.Text
	}
	for range times {
		chunk.Pages[0].Values = append(chunk.Pages[0].Values, value)
	}
	file := tsfiletest.File{Groups: []tsfiletest.Group{{Device: tsfiletest.Device("root.db", device), Chunks: []tsfiletest.Chunk{chunk}}}}
	return file.Write(t, path)
}

func following(t *testing.T, o Options, dir string) (stop func() *Report) {
	o.Follow = true
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan *Report, 1)
	go func() {
		report, err := Run(ctx, []string{dir}, o)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("the load ended with %v", err)
		}
		ended <- report
	}()
	return func() *Report {
		cancel()
		return <-ended
	}
}

// waitFor waits until the first destination has that many files delivered and failed, and none pending.
func waitFor(t *testing.T, o Options, delivered, failed int) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		summaries, err := journal.Summarize(o.State, false)
		require.NoError(t, err)
		require.NotEmpty(t, summaries)
		s := summaries[0]
		require.Equal(t, []int{delivered, failed, 0}, []int{s.Delivered.Files, s.Failed.Files, s.Pending.Files}, s.Files)
	}, time.Minute, 5*time.Millisecond)
}

func waitForLog(t *testing.T, log *logBuffer, text string) {
	t.Helper()
	require.Eventually(t, func() bool { return log.count(text) == 1 }, time.Minute, time.Millisecond, text)
}

// valuesOf returns, by time, what a server would answer for the series that oneSeries writes.
func valuesOf(t *testing.T, f *iotdbtest.Fake, device string) map[int64]int64 {
	values := map[int64]int64{}
	for _, p := range received(t, f, seconds).Merged()[tsfiletest.SeriesOf(tsfiletest.Device("root.db", device), "s", tsfile.Int64)] {
		values[p.Time] = p.Bits
	}
	return values
}

func newFake(t *testing.T) *iotdbtest.Fake {
	return iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds})
}

func splitInto(t *testing.T, out string, settings partition.Settings, paths ...string) *split.Report {
	t.Helper()
	o := split.Options{Settings: settings, Out: out, MaxPartitions: 99, Pool: pipeline.NewPool(1, 64<<20), FS: &vfstest.FS{}}
	report, err := split.Run(t.Context(), dataset.List(paths), o)
	require.NoError(t, err)
	return report
}
