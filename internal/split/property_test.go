package split_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// A scenario is a generated file on disk, and settings that cut it into a few partitions.
type scenario struct {
	dir      string
	shape    tt.Shape
	file     tt.File
	settings partition.Settings
}

func forScenarios(t *testing.T, property func(*rapid.T, *scenario)) {
	root := t.TempDir()
	tt.Check(t, func(t *rapid.T) {
		s := &scenario{dir: filepath.Join(root, "case")}
		require.NoError(t, os.RemoveAll(s.dir))
		precision := rapid.SampledFrom([]partition.Precision{"ms", "us", "ns"}).Draw(t, "precision")
		scale := map[partition.Precision]int64{"ms": 1, "us": 1e3, "ns": 1e6}[precision]
		s.shape = tt.Shape{Step: 3 * scale, Base: rapid.SampledFrom([]int64{0, -5000, 1.7e12, math.MinInt64 + 1e9, math.MaxInt64 - 1e11}).Draw(t, "base")}
		s.settings = partition.Settings{Precision: precision, IntervalMS: rapid.Int64Range(0, 900).Draw(t, "interval") + 100}
		s.settings.OriginMS = rapid.Int64Range(math.MinInt64/scale, math.MaxInt64/scale).Draw(t, "origin")
		s.file = tt.Files(s.shape).Draw(t, "file")
		s.file.Write(t, s.source())
		property(t, s)
	})
}

func (s *scenario) source() string { return filepath.Join(s.dir, "in.tsfile") }

func (s *scenario) command(out string, paths ...string) *command {
	c := newCommand(filepath.Join(s.dir, out), 0, paths...)
	c.Settings = s.settings
	return c
}

func requireSamePartitions(t require.TestingT, a, b *command) {
	want, got := a.partitions(t), b.partitions(t)
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
	for id := range want {
		requireModel(t, want[id], got[id])
	}
}

func TestPropertyOutputsHoldExactlyThePointsInTheirPartitions(t *testing.T) {
	forScenarios(t, func(t *rapid.T, s *scenario) {
		report, got := s.command("out", s.source()).check(t)
		requireModel(t, s.file.Model(), got)
		require.Equal(t, got.Points(), report.Points)
		require.Zero(t, report.PagesRewritten)
	})
}

func TestPropertyBytesDoNotDependOnWorkersOrMemory(t *testing.T) {
	forScenarios(t, func(t *rapid.T, s *scenario) {
		plenty, other, dry := s.command("plenty", s.source()), s.command("other", s.source()), s.command("dry", s.source())
		other.Pool = pipeline.NewPool(rapid.IntRange(1, 8).Draw(t, "workers"), 1<<rapid.IntRange(8, 18).Draw(t, "memory"))
		dry.Pool, dry.DryRun = other.Pool, true
		plenty.run(t)
		require.Equal(t, other.run(t).Sources, dry.run(t).Sources)
		require.Equal(t, snapshot(t, plenty.Out), snapshot(t, other.Out))
	})
}

// withEveryPageDecoded gives the same points defects that make split rewrite them: PLAIN times, and in
// each value chunk a further page of no rows, which puts it out of step.
func withEveryPageDecoded(f tt.File) tt.File {
	f.Groups = slices.Clone(f.Groups)
	for i := range f.Groups {
		chunks := slices.Clone(f.Groups[i].Chunks)
		for k := range chunks {
			switch c := &chunks[k]; {
			case c.Type == tsfile.Vector:
				c.Encoding = 0
			case chunks[0].Type != tsfile.Vector:
				c.PlainTime = true
			case len(c.Pages) > 0:
				c.Pages = append(slices.Clone(c.Pages), tt.Page{InFull: true})
			}
		}
		f.Groups[i].Chunks = chunks
	}
	return f
}

func TestPropertyCopyingGivesThePointsThatDecodingDoes(t *testing.T) {
	forScenarios(t, func(t *rapid.T, s *scenario) {
		copied := s.command("copied", s.source())
		decoded := s.command("decoded", withEveryPageDecoded(s.file).Write(t, filepath.Join(s.dir, "defective.tsfile")))
		copied.run(t)
		report, _ := decoded.check(t)
		require.Zero(t, report.PagesCopied+report.PagesCut)
		requireSamePartitions(t, copied, decoded)
	})
}

func TestPropertyWeeksThenDaysEqualsDays(t *testing.T) {
	forScenarios(t, func(t *rapid.T, s *scenario) {
		weeks, days := s.command("weeks", s.source()), s.command("days", s.source())
		weeks.Settings.IntervalMS *= 7
		both := s.command("both", weeks.Out)
		for _, c := range []*command{weeks, days, both} {
			c.run(t)
		}
		requireSamePartitions(t, days, both)
	})
}

// A deletion takes one column of a device, or with no column all of them, and in a table the rows too.
type deletion struct {
	device     tsfile.DeviceID
	column     string
	start, end int64
}

func (d deletion) isTable() bool { return d.device.Table()[0] == 't' }

func (d deletion) takes(s tt.Series, p tt.Point) bool {
	return s.Device == tt.SeriesOf(d.device, "", 0).Device && d.start <= p.Time && p.Time <= d.end && (d.column == s.Measurement || d.column == "")
}

// appendTo writes a record of a .mods2 file.
func (d deletion) appendTo(dst []byte) []byte {
	vstr := func(s string) { dst = append(binary.AppendVarint(dst, int64(len(s))), s...) }
	dst = append(dst, map[bool]byte{true: 0, false: 1}[d.isTable()])
	dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(d.start)), uint64(d.end))
	if !d.isTable() {
		vstr(fmt.Sprintf("%v.%s", d.device, map[bool]string{true: "*", false: d.column}[d.column == ""]))
		return dst
	}
	vstr(d.device.Table())
	if dst = append(dst, 0); d.column == "" {
		return binary.AppendVarint(dst, 0)
	}
	dst = binary.AppendVarint(dst, 1)
	vstr(d.column)
	return dst
}

// writeDeletions gives a file some, and returns what they leave of it.
func writeDeletions(t *rapid.T, path string, file tt.File, around tt.Shape, count int) tt.Model {
	left, records := file.Model(), []byte(nil)
	for range count {
		d := deletion{device: rapid.SampledFrom(file.Groups).Draw(t, "group").Device, column: rapid.SampledFrom([]string{"", "s4", "s3"}).Draw(t, "column")}
		d.start = around.Base + around.Step*rapid.Int64Range(-50, 200).Draw(t, "start")
		d.end = d.start + around.Step*rapid.Int64Range(0, 300).Draw(t, "length")
		if rapid.IntRange(0, 9).Draw(t, "all") == 6 {
			d.start, d.end = math.MinInt64, math.MaxInt64
		}
		records = d.appendTo(records)
		left = left.Filter(func(s tt.Series, p tt.Point) bool { return !d.takes(s, p) })
	}
	tt.WriteFile(t, path+".mods2", records)
	return left
}

// queried leaves out a tree device's rows, which nothing can read apart from its values.
func queried(m tt.Model) tt.Model {
	return m.Filter(func(s tt.Series, _ tt.Point) bool {
		return s.Type != tsfile.Vector || !strings.HasPrefix(s.Device, "root.")
	})
}

func TestPropertyDeletionsTakeExactlyTheirPoints(t *testing.T) {
	forScenarios(t, func(t *rapid.T, s *scenario) {
		want := writeDeletions(t, s.source(), s.file, s.shape, rapid.IntRange(1, 6).Draw(t, "deletions"))
		report, got := s.command("out", s.source()).check(t)
		requireModel(t, queried(want), queried(got))
		require.Equal(t, s.file.Model().Points()-want.Points(), report.PointsDeleted)
	})
}
