package cli

import (
	"fmt"
	"strconv"

	"tsload/internal/partition"
)

func commas[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count writes a number with its noun.
func count[N int | int64](n N, noun string) string {
	if n != 1 && noun != "series" {
		noun += "s"
	}
	return commas(n) + " " + noun
}

func size(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	value, units := float64(bytes)/1000, "kMGTPE"
	for value >= 999.95 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", value, units[0])
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

// date writes a timestamp as a time in UTC, or as a number if no calendar reaches it.
func date(p partition.Precision, t int64) string {
	instant := p.Time(t)
	if 0 < instant.Year() && instant.Year() < 10000 {
		return instant.Format("2006-01-02T15:04:05.999999999Z")
	}
	return strconv.FormatInt(t, 10)
}

// describePoints accounts for every point that was read. verb is what became of those kept.
func describePoints(deleted, overwritten, kept int64, verb string) string {
	if deleted+overwritten == 0 {
		return commas(kept)
	}
	text := commas(deleted+overwritten+kept) + " read, "
	if deleted > 0 {
		text += commas(deleted) + " deleted, "
	}
	if overwritten > 0 {
		text += commas(overwritten) + " overwritten, "
	}
	return text + commas(kept) + " " + verb
}
