package split_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

// problemsIn returns what verify finds in files alone, without a source to compare with.
func (c *command) problemsIn(t *testing.T, paths ...string) fault.List {
	report, err := verify.Run(t.Context(), paths, verify.Options{Pool: c.Pool})
	require.NoError(t, err)
	return report.Problems
}

func (c *command) problemsInOutputs(t *testing.T) fault.List {
	var paths []string
	for name := range c.manifest(t).Paths() {
		paths = append(paths, c.output(name))
	}
	return c.problemsIn(t, paths...)
}

// flipValue is stored as 8 bytes that are nowhere else in a file, but in its statistics.
func flipValue(time int64) int64 { return 0x0102030405060000 + time*7 }

// flipFile has a page that is copied, one that crosses a boundary, and one that a deletion can meet.
func flipFile(aligned bool) (f tt.File, times []int64) {
	pages := [][]int64{{1, 2, 3}, {998, 999, 1000, 1001}, {1500, 1501, 1502}}
	values := tt.SeriesChunk("s", pages...)
	for i := range values.Pages {
		for k, time := range pages[i] {
			values.Pages[i].Values[k] = flipValue(time)
		}
		if aligned {
			values.Pages[i].Times = nil
		}
	}
	if aligned {
		return tt.OneDevice(tt.TimeChunk(pages...), values), slices.Concat(pages...)
	}
	return tt.OneDevice(values), slices.Concat(pages...)
}

// valueOffset finds a value in the body of its page, which follows the page's statistics.
func valueOffset(t *testing.T, data []byte, time int64) int {
	at := bytes.LastIndex(data[:tt.Open(t, data).DataEnd()], binary.BigEndian.AppendUint64(nil, uint64(flipValue(time))))
	require.Positive(t, at)
	return at
}

func TestNewStatisticsNeverHideAFlippedValue(t *testing.T) {
	for _, aligned := range []bool{false, true} {
		for _, deletion := range []bool{false, true} {
			for _, merge := range []bool{false, true} {
				t.Run(fmt.Sprintf("aligned %v, deletion %v, merge %v", aligned, deletion, merge), func(t *testing.T) {
					f, times := flipFile(aligned)
					data := f.Bytes()
					c := commandFor(t, data)
					c.Merge = merge
					if deletion {
						tt.WriteFile(t, c.paths[0]+".mods", []byte("DELETION,root.db.d.s,9999,1501,1501\n"))
					}
					rejected := 0
					for _, time := range times {
						decoded := 998 <= time && time <= 1001 || deletion && time >= 1500
						first := valueOffset(t, data, time)
						for at := first; at < first+8; at++ {
							flipped := slices.Clone(data)
							flipped[at] ^= 0x40
							tt.WriteFile(t, c.paths[0], flipped)
							if len(c.problemsIn(t, c.paths[0])) > 0 {
								rejected++
								requireFlipShows(t, c, decoded)
							}
						}
					}
					// The sum of such large values is too coarse to show the last bytes of a middle one.
					require.Greater(t, rejected, 7*len(times))
				})
			}
		}
	}
}

func requireFlipShows(t *testing.T, c *command, decoded bool) {
	require.NoError(t, os.RemoveAll(c.Out))
	if decoded {
		e := c.fail(t, fault.Statistics, "--salvage")
		require.Equal(t, "root.db.d.s", e.Series)
		require.Positive(t, e.Offset)
		return
	}
	c.run(t)
	require.Contains(t, codesOf(c.problemsInOutputs(t)), fault.Statistics)
}

func TestARewrittenPageMustFitItsStatistics(t *testing.T) {
	chunk := tt.SeriesChunk("s", []int64{1, 2, 3})
	chunk.PlainTime = true
	chunk.Pages[0].Stated = &tt.Page{Times: []int64{1, 2, 3}, Values: []any{2, 3, 5}}
	commandFor(t, tt.OneDevice(chunk).Bytes()).fail(t, fault.Statistics, "5 as the last value")
}

func TestSalvageTakesAFlippedValueAsDecoded(t *testing.T) {
	for _, aligned := range []bool{false, true} {
		for _, merge := range []bool{false, true} {
			f, times := flipFile(aligned)
			for _, time := range times {
				data := f.Bytes()
				data[valueOffset(t, data, time)] ^= 0x40
				c := commandFor(t, data)
				c.Merge = merge
				c.Salvage = true
				report := c.run(t)
				require.Empty(t, c.problemsInOutputs(t))
				require.Empty(t, c.verify(t).Problems)
				require.EqualValues(t, len(times), report.Points)

				series := tt.Series{Device: "root.db.d", Measurement: "s", Type: tsfile.Int64}
				require.Contains(t, c.partitions(t)[fmt.Sprint(time/1000)][series], tt.Point{Time: time, Bits: flipValue(time) ^ 0x40<<56})
				require.Equal(t, "lost no points, and took 10 points in 1 chunk (root.db.d.s, times 1 to 1502) as decoded, against their statistics",
					c.manifest(t).Sources[0].Salvage.Summary())
				require.ErrorContains(t, report.Warnings[1], "some may be wrong")
			}
		}
	}
}

func TestUnknownIDsInASchemaAreRefused(t *testing.T) {
	for reason, spoil := range map[string]func(*tsfile.ColumnSchema){
		"category 5":      func(c *tsfile.ColumnSchema) { c.Category = 5 },
		"category -1":     func(c *tsfile.ColumnSchema) { c.Category = -1 },
		"data type 13":    func(c *tsfile.ColumnSchema) { c.Type = 13 },
		"encoding 15":     func(c *tsfile.ColumnSchema) { c.Encoding = 15 },
		"compression 128": func(c *tsfile.ColumnSchema) { c.Compression = 128 },
	} {
		f := samples()[1]
		spoil(&f.Schemas[0].Columns[1])
		c := commandFor(t, f.Bytes())
		reason = `the column "a" of table "t" has the unknown ` + reason
		c.fail(t, fault.Damaged, reason)
		require.ErrorContains(t, c.problemsIn(t, c.paths[0])[0], reason)

		c.Salvage = true
		c.Schemas = samples()[1].Schemas
		_, got := c.check(t)
		requireModel(t, f.Model(), got)
	}
}

func TestFlagsOfASeriesRecordAreChecked(t *testing.T) {
	sound := series(1, 2).Bytes()
	flagsAt := tt.Open(t, sound).DataEnd() + 1
	withFlags := func(flags byte) *command {
		data := slices.Clone(sound)
		data[flagsAt] = flags
		return commandFor(t, data)
	}
	withFlags(0x02).fail(t, fault.Damaged, "unknown flags 0x02")
	withFlags(0xC0).fail(t, fault.Damaged, "unknown flags 0xc0")

	c := withFlags(0x40)
	require.ErrorContains(t, c.problemsIn(t, c.paths[0])[0], "marks a non-aligned series as a value series")
	require.Equal(t, []fault.Code{fault.Index}, codesOf(c.run(t).Warnings))
	require.Empty(t, c.problemsInOutputs(t))
}
