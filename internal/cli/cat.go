package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"tsload/internal/cat"
	"tsload/internal/dataset"
	"tsload/internal/partition"
	"tsload/internal/shape"
)

func (a *app) catCommand() *cobra.Command {
	var (
		o         cat.Options
		format    string
		listing   dataset.Options
		selection shape.Spec
		raw       bool
		precision partition.Precision
	)
	command := &cobra.Command{
		Use:   "cat PATH...",
		Short: "Print points as CSV or NDJSON",
		Long: `Print one point a line, with deletions applied: file by file, series by series, and each
series in time order. Floats read back to the same bits.

In a pattern, * stands for anything within one node or tag of a device, and ** for anything at all.
In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.

` + rowsHelp,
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
			data := listing.List(paths)
			o.Precision = chooseSettings(command, partition.Settings{Precision: precision}, data.ServerSettings(), nil).Precision
			o.Selection, err = shape.NewSelection(selection, o.Precision)
			if err != nil {
				return err
			}
			var out io.Writer = a.stdout
			if a.stdout.terminal {
				out = &escapingWriter{to: a.stdout}
			}
			o.Pool = a.newPool()
			found, err := cat.Run(command.Context(), out, data, o)
			if a.stdout.err != nil {
				err = nil // Run reports it, unless the pipe was closed
			}
			a.finish(command.Context(), nil, &found, err, nil)
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&format, "format", "csv", "`FORMAT` of the output: csv or ndjson")
	addSelectionFlags(command, &selection)
	flags.BoolVar(&o.Nulls, "nulls", false, "print the null cells of aligned rows too")
	flags.BoolVar(&raw, "raw", false, "in CSV, do not guard text that looks like a formula")
	addPrecisionFlag(command, &precision)
	addListingFlags(command, &listing)
	completeWith(command, "format", "csv", "ndjson")
	return command
}
