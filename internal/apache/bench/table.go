//go:build unix

package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

const mebibyte = 1 << 20

// A target is a bound on a ratio, or on memory in MiB. With a limit of 0 the figure is only reported.
type target struct {
	work  string
	limit float64
	// speedup makes the ratio the other's time over tsload's, and the limit a lower bound.
	speedup bool
}

var (
	nearCopy           = &target{"split, at most 1% cut, against a durable copy", 1.5, false}
	reshapeNearCopy    = &target{"rename or change of version, nothing cut, against a durable copy", 1.5, false}
	beatSplitterMixed  = &target{"split into days against IoTDB's splitter", 25, true}
	beatSplitterWeekly = &target{"split into weeks against IoTDB's splitter (this target or the next)", 15, true}
	weeklyNearCopy     = &target{"split into weeks against a durable copy", 1.1, false}
	beatSplitter       = &target{"split, most cut, against IoTDB's splitter", 10, true}
	beatReader         = &target{"verify against the Java reader", 8, true}
	secondWorker       = &target{"2 workers against 1", 1.8, true}
	secondCore         = &target{"2 workers against 1 that is held to one core", 0, true}
	peakMemory         = &target{"peak memory", 256, false}
	linearTime         = &target{"2 GB against 200 MB", 11, false}
	manyPartitions     = &target{"5,000 partitions under `ulimit -n 256`", 256, false}
	beatLoad           = &target{"load against the server's `LOAD`", 4.5, true}
	nearUpload         = &target{"load against a bare upload of ready-cut files", 0, false}
	beatFolderLoad     = &target{"load of small files against `LOAD` of their folder", 1.5, true}
	beatOverlapLoad    = &target{"load of overlapping files against `LOAD`, which does not merge them", 0, true}
	bytesRead          = &target{"bytes that load reads against the source", 2, false}
	mergeNoOverlap     = &target{"split --merge against plain split, nothing overlaps", 1.3, false}
	mergeAllOverlap    = &target{"split --merge against plain split, everything overlaps", 3, false}
	outputSize         = &target{"output size against the source", 1.03, false}
	beatRecovery       = &target{"recovery of a log against the server's own", 5, true}
	pointsSent         = &target{"points that a follower sends against the source's", 1.5, false}
	followerDelay      = &target{"from the log to the destination, against `--poll` plus 1 s", 1, false}

	targets = []*target{
		nearCopy, reshapeNearCopy, beatSplitterMixed, beatSplitterWeekly, weeklyNearCopy, beatSplitter, beatReader,
		secondWorker, secondCore, serialShare, peakMemory, linearTime, manyPartitions, outputSize,
		mergeNoOverlap, mergeAllOverlap, beatLoad, nearUpload, beatFolderLoad, beatOverlapLoad, bytesRead,
		beatRecovery, pointsSent, followerDelay,
		beatExportData, beatDuckDB, oneDeviceRead,
		beatDuckDBOnCSV, beatImportData, linearSort,
		nearTransfer, linearGrowth, heedSignal, millionFiles,
	}
)

type row struct {
	shape, detail, ours, theirs, ratio, peak string
	// value is what the target's limit applies to, in unit.
	value float64
	unit  string
}

type table map[*target][]row

func (t table) addTime(goal *target, shape, detail string, ours *timing, theirSeconds float64) {
	ratio := ours.median() / theirSeconds
	unit := "× as long"
	if goal.speedup {
		ratio = 1 / ratio
		unit = "× as fast"
	}
	t[goal] = append(t[goal], row{
		shape: shape, detail: detail, ours: formatSeconds(ours.median()), theirs: formatSeconds(theirSeconds),
		ratio: fmt.Sprintf("%.2f", ratio), peak: formatMemory(ours.peakBytes), value: ratio, unit: unit,
	})
}

func (t table) addMemory(goal *target, shape, detail string, peakBytes int64) {
	t[goal] = append(t[goal], row{
		shape: shape, detail: detail, peak: formatMemory(peakBytes), value: float64(peakBytes) / mebibyte, unit: " MiB",
	})
}

func (t table) addSize(goal *target, shape, detail string, bytes, sourceBytes int64) {
	ratio := float64(bytes) / float64(sourceBytes)
	format := "%.3f"
	if goal == bytesRead {
		// A third decimal would show the server's replies and the journal, which are counted too.
		format = "%.2f"
	}
	t[goal] = append(t[goal], row{
		shape: shape, detail: detail, ours: formatSize(bytes), theirs: formatSize(sourceBytes),
		ratio: fmt.Sprintf(format, ratio), value: ratio, unit: "× as large",
	})
}

func (t table) addPoints(goal *target, shape, detail string, points, sourcePoints int64) {
	ratio := float64(points) / float64(sourcePoints)
	t[goal] = append(t[goal], row{
		shape: shape, detail: detail, ours: strconv.FormatInt(points, 10), theirs: strconv.FormatInt(sourcePoints, 10),
		ratio: fmt.Sprintf("%.2f", ratio), value: ratio, unit: "× as many",
	})
}

func (t table) print(w io.Writer) {
	fmt.Fprintln(w, "| Work | Shape | Case | tsload | Against | Ratio | Peak RSS | Target | Result |")
	fmt.Fprintln(w, "|---|---|---|--:|--:|--:|--:|---|---|")
	for _, goal := range targets {
		for _, r := range t[goal] {
			cells := []string{goal.work, r.shape, r.detail, r.ours, r.theirs, r.ratio, r.peak, goal.bound(r.unit), goal.result(r.value)}
			fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
		}
	}
}

func (goal *target) bound(unit string) string {
	switch {
	case goal.limit == 0:
		return "none"
	case goal.speedup:
		return fmt.Sprintf("≥ %g%s", goal.limit, unit)
	default:
		return fmt.Sprintf("≤ %g%s", goal.limit, unit)
	}
}

func (goal *target) result(value float64) string {
	met := value <= goal.limit
	if goal.speedup {
		met = value >= goal.limit
	}
	switch {
	case goal.limit == 0:
		return ""
	case met:
		return "met"
	default:
		return "**missed**"
	}
}

func formatSeconds(seconds float64) string {
	return fmt.Sprintf("%.3f s", seconds)
}

// formatMemory returns nothing for a process whose memory was not measured.
func formatMemory(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f MiB", float64(bytes)/mebibyte)
}

func formatSize(bytes int64) string {
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
