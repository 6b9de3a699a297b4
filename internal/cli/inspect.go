package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/inspect"
	"tsload/internal/partition"
	"tsload/internal/wal"
)

func (a *app) inspectCommand() *cobra.Command {
	var o inspect.Options
	command := &cobra.Command{
		Use:   "inspect PATH...",
		Short: "Describe TsFiles, and what a split would do with them",
		Long: `Describe a TsFile, or all the TsFiles of a directory together: what they hold, how it is
encoded, how it falls into partitions, and what a split would copy and cut. Only the index and the
headers are read, so it is quick, and the points in a page across a boundary are estimated.

A server's write-ahead log is described with its data folder: its memtables, entries, rows and
deletions, and where it ends. A PATH may also be a wal folder, a folder in it, or one .wal file.
A log is read whole, and so is a file of CSV or Parquet, of which inspect shows how it is understood.

` + rowsHelp,
		Example: `  tsload inspect plant.tsfile
  tsload inspect data/datanode/data --interval 1d
  tsload inspect plant.tsfile --layout
  tsload inspect data/datanode/wal`,
		Args: needPaths,
		RunE: func(command *cobra.Command, paths []string) error {
			if _, err := o.Settings.Scheme(); err != nil {
				return err
			}
			a.inspect(command, paths, o)
			return nil
		},
	}
	addPartitionFlags(command, &o.Settings, "7d")
	addListingFlags(command, &o.Dataset)
	command.Flags().BoolVar(&o.Series, "series", false, "list every series")
	command.Flags().BoolVar(&o.Layout, "layout", false, "list chunk groups, chunks and pages, with their offsets")
	return command
}

type inspectReport struct {
	outcome
	Settings partition.Settings     `json:"settings"`
	Paths    []*inspect.Description `json:"paths"`
	Logs     []*wal.Description     `json:"logs,omitempty"`
	Inputs   dataset.Summary        `json:"inputs,omitzero"`
	fault.Findings
}

func (a *app) inspect(command *cobra.Command, paths []string, o inspect.Options) {
	ctx := command.Context()
	paths, logs := inspect.SetLogsApart(paths)
	// Each path is described by itself, but a pattern, a log or a server's settings are about them all.
	o.Dataset.Footprint.Listings = 2
	data := o.Dataset.List(paths)
	defer data.Close()
	settings := chooseSettings(command, o.Settings, data.ServerSettings(), nil)
	o.Settings = settings.Settings
	report := inspectReport{Settings: o.Settings, Paths: []*inspect.Description{}}
	pool := a.newPool()
	stopped := data.Recover(ctx, dataset.RecoverOptions{Pool: pool})
	if stopped == nil {
		stopped = report.convert(ctx, data, dataset.ConvertOptions{Precision: o.Settings.Precision, Pool: pool})
	}
	if stopped == nil {
		stopped = report.describe(ctx, paths, logs, data, o)
	}
	report.Inputs = data.Summary()
	// A precision that is known needs no guess.
	if data.ServerSettings().Precision != "" {
		report.Warnings = slices.DeleteFunc(report.Warnings, func(e *fault.Error) bool { return e.Code == fault.Precision })
	}
	report.Warnings = slices.Concat(data.Warnings, settings.warnings, report.Warnings)
	if !a.json {
		a.printReadings(report.Inputs.Converted)
		for i, d := range report.Paths {
			a.printDescription(d, o.Settings, i > 0)
		}
		for i, d := range report.Logs {
			a.printLog(d, o.Settings.Precision, i+len(report.Paths) > 0)
		}
	}
	a.finish(ctx, &report, &report.Findings, stopped, func(outcome) {
		rows := append(settings.rows(), datasetRows(report.Inputs)...)
		if len(rows) > 0 {
			a.stdout.printf("")
			a.stdout.printTable("  ", "ll", rows)
		}
	})
}

// convert reports the bad cells, which describing a path by itself would not meet.
func (r *inspectReport) convert(ctx context.Context, data *dataset.Dataset, o dataset.ConvertOptions) error {
	listed := len(data.Problems)
	err := data.Convert(ctx, o)
	r.Problems = slices.Clone(data.Problems[listed:])
	return err
}

func (r *inspectReport) describe(ctx context.Context, paths, logs []string, data *dataset.Dataset, o inspect.Options) error {
	if len(data.Files) == 0 {
		r.Problems, paths = data.Problems, nil
	}
	for i, path := range paths {
		description, found, err := inspect.Describe(ctx, path, data, i, o)
		if err != nil {
			return err
		}
		// One path may have nothing that counts, since another has.
		found.Problems = slices.DeleteFunc(found.Problems, func(e *fault.Error) bool { return e.Code == fault.NoInput && e.File == "" })
		r.Add(found)
		if description.Files > 0 {
			r.Paths = append(r.Paths, description)
		}
	}
	described, found, err := inspect.DescribeLogs(ctx, logs, data, o)
	r.Logs = described
	// The recovery has told of the damage that touches a file.
	told := slices.Concat(r.Problems, data.Warnings)
	found.Warnings = slices.DeleteFunc(found.Warnings, func(e *fault.Error) bool {
		return slices.ContainsFunc(told, func(other *fault.Error) bool { return other.File == e.File && other.Offset == e.Offset })
	})
	r.Add(found)
	return err
}
