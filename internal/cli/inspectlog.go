package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/partition"
	"tsload/internal/timerange"
	"tsload/internal/wal"
)

func (a *app) printLog(d *wal.Description, p partition.Precision, follows bool) {
	out := a.stdout
	if follows {
		out.printf("")
	}
	out.printf("%s", d.Path)
	out.printTable("  ", "ll", logFacts(d, p))
	rows := [][]string{{"memtable", "state", "entries", "rows", "deletions", "first time", "last time", "file"}}
	for _, m := range d.Memtables {
		if m.Number == wal.NoMemtable {
			continue
		}
		first, last := "", ""
		if m.Times != nil {
			first, last = date(p, m.Times.Start), date(p, m.Times.End)
		}
		rows = append(rows, []string{fmt.Sprint(m.Number), stateOf(m.Memtable, d), commas(m.Entries), commas(m.Rows), commas(m.Deletions), first, last, m.File})
	}
	if len(rows) > 1 {
		out.printf("")
		out.printTable("  ", "rlrrrlll", rows)
	}
}

func stateOf(m wal.Memtable, d *wal.Description) string {
	switch {
	case m.Live:
		return "live"
	case m.File == "" && (d.Checkpoint == "" || len(d.Damage) > 0):
		return "unknown"
	}
	return "flushed"
}

func logFacts(d *wal.Description, p partition.Precision) [][]string {
	var bytes int64
	var formats []string
	for _, f := range d.Files {
		bytes += f.Size
		format := fmt.Sprintf("V%d", f.Format)
		if f.Format != 0 && !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	var all, live wal.MemtableDescription
	liveMemtables := 0
	times := timerange.None
	for _, m := range d.Memtables {
		addCounts(&all, m)
		if m.Live {
			addCounts(&live, m)
			liveMemtables++
		}
		if m.Times != nil {
			times = times.Union(*m.Times)
		}
	}
	unflushed := fmt.Sprintf("%s and %s in %s", count(live.Rows, "row"), count(live.Deletions, "deletion"), count(liveMemtables, "live memtable"))
	if d.Checkpoint == "" {
		unflushed = "unknown, as there is no checkpoint file"
	}
	rows := [][]string{
		{"format", strings.Join(append([]string{"write-ahead log"}, formats...), ", ")},
		{"size", fmt.Sprintf("%s in %s", size(bytes), count(len(d.Files), "file"))},
		{"entries", fmt.Sprintf("%s, with %s and %s", commas(all.Entries), count(all.Rows, "row"), count(all.Deletions, "deletion"))},
		{"unflushed", unflushed},
	}
	if !times.IsEmpty() {
		rows = append(rows, []string{"time", describeTimes(p, times.Start, times.End)})
	}
	if len(d.Files) > 0 {
		rows = append(rows, []string{"ends", describeEnd(d.Files[len(d.Files)-1].End)})
	}
	for _, damage := range d.Damage {
		rows = append(rows, []string{"damaged", fmt.Sprintf("at offset %d of %s", damage.Offset, filepath.Base(damage.File))})
	}
	return rows
}

func addCounts(sum *wal.MemtableDescription, m wal.MemtableDescription) {
	sum.Entries += m.Entries
	sum.Rows += m.Rows
	sum.Deletions += m.Deletions
}

func describeEnd(end wal.End) string {
	place := fmt.Sprintf("at offset %d of %s", end.Offset, filepath.Base(end.Path))
	switch end.Ending {
	case wal.Closed:
		return place + ", which the server has closed"
	case wal.Torn:
		return place + ", before a write that was never finished"
	case wal.Damaged:
		return place + ", where it is damaged"
	default:
		return place + ", after a whole entry"
	}
}
