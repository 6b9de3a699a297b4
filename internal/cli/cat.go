package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"tsload/internal/cat"
	"tsload/internal/partition"
	"tsload/internal/timerange"
)

func (a *app) catCommand() *cobra.Command {
	var (
		o                   cat.Options
		format, from, until string
		raw                 bool
		precision           partition.Precision
	)
	command := &cobra.Command{
		Use:   "cat PATH...",
		Short: "Print points as CSV or NDJSON",
		Long: `Print one point a line, with deletions applied: file by file, series by series, and each
series in time order. Floats read back to the same bits.

In a pattern, * stands for anything within one node or tag of a device, and ** for anything at all.
In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.`,
		Example: `  tsload cat plant.tsfile --device 'root.plant.*' --measurement speed
  tsload cat plant.tsfile --from 2024-01-01T00:00:00Z --until 2024-01-02T00:00:00Z
  tsload cat plant.tsfile --format ndjson --nulls`,
		Args: needPaths,
		RunE: func(command *cobra.Command, paths []string) (err error) {
			switch {
			case format == "ndjson" || a.json && !command.Flags().Changed("format"):
				o.Format = cat.NDJSON{}
			case format == "csv" && !a.json:
				o.Format = cat.CSV{Raw: raw}
			default:
				return errors.New("--format is csv or ndjson, and --json means ndjson")
			}
			if from != "" || until != "" {
				precision = chooseSettings(command, partition.Settings{Precision: precision}, o.Dataset.List(paths).ServerSettings(), nil).Precision
			}
			o.Times, err = timeRange(precision, from, until)
			if err != nil {
				return err
			}
			var out io.Writer = a.stdout
			if a.stdout.terminal {
				out = &escapingWriter{to: a.stdout}
			}
			o.Pool = a.newPool()
			found, err := cat.Run(command.Context(), out, paths, o)
			if a.stdout.err != nil {
				err = nil // Run reports it, unless the pipe was closed
			}
			a.finish(command.Context(), nil, &found, err, nil)
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&format, "format", "csv", "`FORMAT` of the output: csv or ndjson")
	flags.StringArrayVar(&o.Devices, "device", nil, "only devices that match this `PATTERN`; can be repeated")
	flags.StringArrayVar(&o.Measurements, "measurement", nil, "only measurements that match this `PATTERN`; can be repeated")
	flags.StringVar(&from, "from", "", "only this `TIME` and later: a timestamp, or RFC 3339")
	flags.StringVar(&until, "until", "", "only before this `TIME`")
	flags.BoolVar(&o.Nulls, "nulls", false, "print the null cells of aligned rows too")
	flags.BoolVar(&raw, "raw", false, "in CSV, do not guard text that looks like a formula")
	addPrecisionFlag(command, &precision)
	addListingFlags(command, &o.Dataset)
	completeWith(command, "format", "csv", "ndjson")
	return command
}

// timeRange returns the times that the flags allow.
func timeRange(p partition.Precision, from, until string) (times timerange.Range, err error) {
	times = timerange.All
	if from != "" {
		times.Start, err = p.ParseTime(from)
		if err != nil {
			return times, fmt.Errorf("--from %q: %w", from, err)
		}
	}
	if until == "" {
		return times, nil
	}
	end, err := p.ParseTime(until)
	if err != nil {
		return times, fmt.Errorf("--until %q: %w", until, err)
	}
	if end <= times.Start {
		return times, errors.New("--until is not included, so it must be later than --from")
	}
	times.End = end - 1
	return times, nil
}
