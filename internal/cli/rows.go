package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tsload/internal/backfill"
	"tsload/internal/dataset"
)

const rowsHelp = `A named file may be CSV (plain, gzip or zstd) or Parquet; --include finds those in a directory. IoTDB's own
forms, and what export and cat write, need no flag. Any other takes --table with --tags, or --into.`

// addRowFlags is for every command that takes a PATH. One that has its own --quoting must have added it before.
func addRowFlags(command *cobra.Command, o *dataset.Options) {
	flags, rows := command.Flags(), &o.Rows
	flags.StringArrayVar(&o.Include, "include", nil, "also take the files of CSV and Parquet whose paths end in this `GLOB`; can be repeated")
	flags.StringVar(&rows.TimeColumn, "time-column", "", "the `COLUMN` of CSV or Parquet that has the time (default: time, timestamp or datetime)")
	flags.StringVar(&rows.Timezone, "timezone", "", "the `ZONE` of times that have no offset: UTC, +08:00 or Europe/Berlin")
	flags.StringVar(&rows.TimeFormat, "time-format", "", "the `FORMAT` of times, such as '%d/%m/%Y %H:%M' or 'dd.MM.yyyy HH:mm', or s for seconds since 1970")
	flags.StringVar(&rows.Table, "table", "", "put the rows in this `TABLE`")
	flags.Var(listFlag{&rows.Tags}, "tags", "with --table, the `COLUMNS` that tell devices apart, as in line,machine")
	flags.StringVar(&rows.Into, "into", "", "put the rows in this `DEVICE`, which can have columns in it: 'root.plant.{line}'")
	flags.BoolVar(&rows.Aligned, "aligned", false, "store the tree devices of CSV and Parquet as aligned (default: as the server has them, else not)")
	flags.StringArrayVar(&rows.Types, "type", nil, "give a column a type, or SKIP it, as `COLUMN=TYPE`; * is all that have none; can be repeated")
	flags.StringArrayVar(&rows.Nulls, "null", nil, "take this `TEXT` for no value, such as N/A; can be repeated")
	flags.StringVar(&rows.Encoding, "encoding", "", "the `CHARSET` of CSV that is neither UTF-8 nor UTF-16, such as gbk or windows-1252")
	flags.StringVar(&rows.Decimal, "decimal", "", "the decimal `MARK` of CSV, point or comma (default: what the numbers show)")
	completeWith(command, "decimal", "point", "comma")
	if flags.Lookup("quoting") == nil {
		flags.StringVar(&rows.Quoting, "quoting", "", "the `STYLE` of text in CSV: standard, guarded or iotdb (default: what the file shows)")
		completeWith(command, "quoting", backfill.StandardQuoting, backfill.GuardedQuoting, backfill.IoTDBQuoting)
	}
}

// A listFlag takes names with commas between them, and can be repeated.
type listFlag struct{ names *[]string }

func (f listFlag) String() string { return strings.Join(*f.names, ",") }
func (f listFlag) Type() string   { return "list" }

func (f listFlag) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		*f.names = append(*f.names, strings.TrimSpace(name))
	}
	return nil
}

// conversionRows returns the row of a summary that says what came of CSV and Parquet.
func conversionRows(readings []backfill.Reading) [][]string {
	if len(readings) == 0 {
		return nil
	}
	var rows, points, overwritten int64
	for _, r := range readings {
		rows += r.Rows
		points += r.Points
		overwritten += r.PointsOverwritten
	}
	text := fmt.Sprintf("%s of %s, with %s", count(rows, "row"), count(len(readings), "file"), count(points, "point"))
	if overwritten > 0 {
		text += fmt.Sprintf(" and %s that later rows overwrite", commas(overwritten))
	}
	return [][]string{{"converted", text}}
}

// printReadings shows how files were understood. Those that were read alike are shown once.
func (a *app) printReadings(readings []backfill.Reading) {
	if a.quiet || a.json {
		return
	}
	var order []string
	alike := map[string][]backfill.Reading{}
	for _, r := range readings {
		key := fmt.Sprint(describeFormat(r), describeDestination(r), r.Columns)
		if alike[key] == nil {
			order = append(order, key)
		}
		alike[key] = append(alike[key], r)
	}
	for _, key := range order {
		r := alike[key][0]
		name := r.Path
		if others := len(alike[key]) - 1; others > 0 {
			name += " and " + count(others, "other file")
		}
		a.stdout.printf("%s: %s", name, describeFormat(r))
		a.stdout.printf("  %s", describeDestination(r))
		a.printColumns(r)
		a.stdout.printf("")
	}
}

var characterNames = map[string]string{",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", ".": "point"}

func describeFormat(r backfill.Reading) string {
	parts := []string{map[backfill.Format]string{backfill.CSV: "CSV", backfill.Parquet: "Parquet", backfill.NDJSON: "NDJSON"}[r.Format]}
	add := func(when bool, part string) {
		if when {
			parts = append(parts, part)
		}
	}
	add(r.Exported, "exported by tsload")
	add(r.Compression != "", r.Compression)
	if r.Format == backfill.CSV {
		parts = append(parts, r.Encoding, characterNames[r.Delimiter]+"s between cells", "decimal "+characterNames[r.Decimal])
	}
	add(r.Quoting != "" && r.Quoting != backfill.StandardQuoting, r.Quoting+" quoting")
	add(r.HeaderLine > 1, fmt.Sprintf("header on line %d", r.HeaderLine))
	return strings.Join(parts, ", ")
}

func describeDestination(r backfill.Reading) string {
	switch r.Form {
	case backfill.TableForm:
		return "Each row goes to the table " + r.Table + "."
	case backfill.IntoForm:
		return "Each row goes to " + r.Into + "."
	case backfill.DevicesForm:
		return "Each row names its device."
	case backfill.PathsForm:
		return "Each column names its series."
	default:
		return "Each row is one point, as cat prints it."
	}
}

var typeSources = map[backfill.TypeSource]string{
	backfill.FromFlag: "--type", backfill.FromFile: "the file", backfill.FromServer: "the server", backfill.FromValues: "its values",
}

func (a *app) printColumns(r backfill.Reading) {
	const shown = 50
	if r.Form == backfill.PointsForm {
		return
	}
	rows := [][]string{{"column", "becomes", "type"}}
	for _, c := range r.Columns[:min(shown, len(r.Columns))] {
		becomes, kind := strings.TrimSpace(string(c.Role)+" "+c.Series), ""
		switch {
		case c.Role == backfill.TimeRole && r.Timezone != "":
			kind = fmt.Sprintf("%s; in %s unless it has an offset", r.Precision, r.Timezone)
		case c.Role == backfill.TimeRole:
			kind = string(r.Precision)
		case c.Role == backfill.SkippedRole:
			becomes = "nothing"
		case c.Role == backfill.FieldRole && c.Type == "":
			becomes, kind = "nothing", "it has no values"
		case c.Role == backfill.FieldRole:
			kind = c.Type + ", from " + typeSources[c.TypeFrom]
		}
		rows = append(rows, []string{c.Name, becomes, kind})
	}
	a.stdout.printTable("  ", "lll", rows)
	if len(r.Columns) > shown {
		a.stdout.printf("  and %s, which --json lists", count(len(r.Columns)-shown, "other column"))
	}
}
