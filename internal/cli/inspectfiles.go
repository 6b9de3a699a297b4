package cli

import (
	"fmt"
	"slices"
	"strings"

	"tsload/internal/inspect"
	"tsload/internal/partition"
)

func (a *app) printDescription(d *inspect.Description, s partition.Settings, follows bool) {
	out := a.stdout
	if follows {
		out.printf("")
	}
	out.printf("%s", d.Path)
	out.printTable("  ", "ll", facts(d, s.Precision))
	if len(d.Codecs) > 0 {
		rows := [][]string{{"type", "encoding", "compression", "chunks", "points", "size", "bytes/point"}}
		for _, c := range d.Codecs {
			rows = append(rows, []string{c.Type, c.Encoding, c.Compression, commas(c.Chunks), commas(c.Points), size(c.Bytes),
				fmt.Sprintf("%.2f", float64(c.Bytes)/float64(max(c.Points, 1)))})
		}
		out.printf("")
		out.printTable("  ", "lllrrrr", rows)
	}
	if len(d.Partitions) > 0 {
		more := "About "
		if d.MorePartitions {
			more = "More than "
		} else if d.Plan.PagesCut == 0 {
			more = ""
		}
		out.printf("")
		out.printf("  %s%s at %v", more, count(len(d.Partitions), "partition"), s)
		out.printTable("  ", "rlrl", barChart(d.Partitions, s.Precision))
		p := d.Plan
		out.printf("")
		out.printf("  A split would copy %s (%s) and cut %s (%s, %s).", count(p.PagesCopied, "page"), size(p.BytesCopied),
			count(p.PagesCut, "page"), size(p.BytesCut), percent(p.BytesCut, p.BytesCut+p.BytesCopied))
	}
	if len(d.SeriesList) > 0 {
		rows := [][]string{{"device", "measurement", "type", "chunks", "points", "first time", "last time"}}
		for _, one := range d.SeriesList {
			row := []string{one.Device, one.Measurement, one.Type, commas(one.Chunks), commas(one.Points)}
			if one.Points > 0 {
				row = append(row, date(s.Precision, one.MinTime), date(s.Precision, one.MaxTime))
			}
			rows = append(rows, row)
		}
		out.printf("")
		out.printTable("  ", "lllrrll", rows)
	}
	for _, layout := range d.Layouts {
		out.printf("")
		out.printf("%12s %10s  layout of %s", "offset", "bytes", layout.File)
		for _, item := range layout.Items {
			out.printf("%12d %10d  %s", item.Offset, item.Size, describeItem(item))
		}
	}
}

func facts(d *inspect.Description, p partition.Precision) [][]string {
	var format []string
	for _, v := range d.Versions {
		format = append(format, fmt.Sprintf("V%d", v))
	}
	for _, model := range d.Models {
		format = append(format, model+" model")
	}
	rows := [][]string{
		{"format", strings.Join(format, ", ")},
		{"size", fmt.Sprintf("%s in %s, of which %s is index", size(d.Bytes), count(d.Files, "file"), size(d.Bytes-d.DataBytes))},
	}
	for _, table := range d.Tables {
		var tags []string
		fields := 0
		for _, c := range table.Columns {
			switch c.Category {
			case "TAG":
				tags = append(tags, c.Name)
			case "FIELD":
				fields++
			}
		}
		rows = append(rows, []string{"table", fmt.Sprintf("%s, with tags (%s) and %s", table.Name, strings.Join(tags, ", "), count(fields, "field"))})
	}
	devices := fmt.Sprintf("%s (%s aligned)", commas(d.Devices), commas(d.AlignedDevices))
	if d.Devices > 0 {
		devices += ": " + strings.Join(d.FirstDevices, ", ")
	}
	if d.Devices > len(d.FirstDevices) {
		devices += ", ..."
	}
	points := commas(d.Points)
	deletions := d.Deletions
	doubtful := deletions.PointsAtMost - deletions.PointsAtLeast
	if doubtful > 0 {
		points = commas(d.Points-doubtful) + " to " + points
	}
	rows = append(rows, []string{"devices", devices}, []string{"series", commas(d.Series)}, []string{"points", points})
	if deletions.Records > 0 {
		rows = append(rows, []string{"deletions", fmt.Sprintf("%s, which drop %s to %s points",
			count(deletions.Records, "record"), commas(deletions.PointsAtLeast), commas(deletions.PointsAtMost))})
	}
	if d.Points+d.Rows > 0 {
		rows = append(rows, []string{"time", describeTimes(p, d.MinTime, d.MaxTime)})
	}
	return rows
}

func describeTimes(p partition.Precision, first, last int64) string {
	return fmt.Sprintf("%s to %s (%d to %d)", date(p, first), date(p, last), first, last)
}

const (
	maxBars  = 60
	barWidth = 40
)

// barChart gives several partitions one bar when there are too many for a screen.
func barChart(partitions []inspect.Partition, p partition.Precision) [][]string {
	groups := slices.Collect(slices.Chunk(partitions, (len(partitions)+maxBars-1)/maxBars))
	points := make([]int64, len(groups))
	for i, group := range groups {
		for _, one := range group {
			points[i] += one.Points
		}
	}
	most := max(slices.Max(points), 1)
	rows := [][]string{{"partition", "starts", "points"}}
	for i, group := range groups {
		name := group[0].ID.String()
		if len(group) > 1 {
			name += ".." + group[len(group)-1].ID.String()
		}
		bar := strings.Repeat("#", int((points[i]*barWidth+most-1)/most))
		rows = append(rows, []string{name, date(p, group[0].FirstTime), commas(points[i]), bar})
	}
	return rows
}

func describeItem(item inspect.Item) string {
	var text string
	switch item.Kind {
	case inspect.GroupItem:
		return "group " + item.Device
	case inspect.OperationItem:
		return "operation index range"
	case inspect.EmptyPageItem:
		return "    empty page"
	case inspect.PageItem:
		text = "    page"
	case inspect.ChunkItem:
		text = fmt.Sprintf("  %s chunk %q, %s %s %s, %s", item.Role, item.Measurement, item.Type, item.Encoding, item.Compression, count(item.Pages, "page"))
		if !item.Indexed {
			text += ", not in the index"
		}
	}
	if item.Points != nil {
		text += fmt.Sprintf(", %s from %d to %d", count(item.Count, "point"), item.MinTime, item.MaxTime)
	}
	return text
}
