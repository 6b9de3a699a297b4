package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"tsload/internal/dataset"
	"tsload/internal/export"
	"tsload/internal/manifest/exported"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

func (a *app) exportCommand() *cobra.Command {
	var (
		o               export.Options
		format, quoting string
		raw             bool
		precision       partition.Precision
		listing         dataset.Options
		spec            shape.Spec
	)
	command := &cobra.Command{
		Use:   "export PATH... --out DIR",
		Short: "Write Parquet or CSV for DuckDB, pandas and Spark",
		Long: `Write what IoTDB would return from the files, with one row for each device and time: the time, the
device or its tags, and a column for each measurement. A PATH is as for split --merge.

Each table gets a folder, OUT/[database/]<table>, and tree devices get OUT/[database/]tree. Those whose
columns are very different get tree-2 and so on. OUT/_manifest.json lists all, and appears last.

CSV has the headers and values that IoTDB's import-data reads. Text is quoted as other readers expect,
and gets a leading apostrophe if a spreadsheet would run it as a formula. For import-data, which has its
own way with commas and quotes in text, use --quoting iotdb.

` + shapeHelp + `

A bad file is reported and the rest go on.

` + exitCodes,
		Example: `  tsload export plant.tsfile --out plant
  tsload export data/datanode/data --from 2024-03-04 --until 2024-03-11 --out week
  tsload export plant.tsfile --format csv --device 'root.plant.line1.**' --out line1`,
		Args: needPaths,
		RunE: func(command *cobra.Command, paths []string) (err error) {
			o.Settings, err = exportSettings(command, exported.Format(format), exported.Quoting(quoting), raw)
			if err != nil {
				return err
			}
			if o.Out == "" {
				return errors.New("name the output folder with --out")
			}
			listing.Footprint = export.Footprint
			data := listing.List(paths, o.Out)
			a.clearUpIfFew(data)
			settings := exportPrecision(command, precision, spec.SourcePrecision, data.ServerSettings())
			o.Precision = settings.Precision
			o.Shape, err = shape.New(spec, o.Precision)
			if err != nil {
				return err
			}
			a.export(command.Context(), data, settings, o)
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVarP(&o.Out, "out", "o", "", "output `DIR`, which may be s3://BUCKET/PREFIX")
	flags.StringVar(&format, "format", string(exported.Parquet), "`FORMAT` of the outputs: parquet or csv")
	flags.StringVar(&quoting, "quoting", string(exported.StandardQuoting), "in CSV, the `STYLE` of text: standard, or iotdb for import-data, which has no guard")
	flags.BoolVar(&raw, "raw", false, "in CSV, do not guard text that looks like a formula")
	flags.BoolVar(&o.Force, "force", false, "replace the export that the folder's manifest lists")
	addPrecisionFlag(command, &precision)
	flags.Lookup("precision").Usage = "unit of the times written: ms, us or ns; that of --source-precision or of the server's properties comes before the default"
	_ = command.MarkFlagDirname("out")
	completeWith(command, "format", string(exported.Parquet), string(exported.CSV))
	completeWith(command, "quoting", string(exported.StandardQuoting), string(exported.IoTDBQuoting))
	addDatasetFlags(command, &listing)
	addShapeFlags(command, &spec)
	return command
}

func exportSettings(command *cobra.Command, format exported.Format, quoting exported.Quoting, raw bool) (exported.Settings, error) {
	switch {
	case format == exported.Parquet && (raw || command.Flags().Changed("quoting")):
		return exported.Settings{}, errors.New("--raw and --quoting go with --format csv")
	case format == exported.Parquet:
		return exported.Settings{Format: format}, nil
	case format != exported.CSV:
		return exported.Settings{}, errors.New("--format is parquet or csv")
	case quoting != exported.StandardQuoting && quoting != exported.IoTDBQuoting:
		return exported.Settings{}, errors.New("--quoting is standard or iotdb")
	default:
		// import-data would store the guard as part of the text.
		return exported.Settings{Format: format, Quoting: quoting, Guard: !raw && quoting == exported.StandardQuoting}, nil
	}
}

// exportPrecision chooses the unit of the times written. With a source precision they are rescaled to it, and
// otherwise only taken to be in it.
func exportPrecision(command *cobra.Command, flag, source partition.Precision, server dataset.ServerSettings) settingsChoice {
	switch {
	case source == "":
		return chooseSettings(command, partition.Settings{Precision: flag}, dataset.ServerSettings{Precision: server.Precision, File: server.File}, nil)
	case command.Flags().Changed("precision"):
		return settingsChoice{Settings: partition.Settings{Precision: flag}}
	default:
		return settingsChoice{Settings: partition.Settings{Precision: source}}
	}
}

func (a *app) export(ctx context.Context, data *dataset.Dataset, settings settingsChoice, o export.Options) {
	bar := a.startProgress("exporting")
	o.Pool = a.newPool()
	o.FS = vfs.OS{}
	o.Begin, o.Progress = bar.expect, bar.add
	report, err := export.Run(ctx, data, o)
	bar.end()
	report.Warnings = append(settings.warnings, report.Warnings...)
	a.finish(ctx, &struct {
		outcome
		*export.Report
	}{Report: report}, &report.Findings, err, func(o outcome) { a.summarizeExport(report, settings, o) })
}

func (a *app) summarizeExport(r *export.Report, settings settingsChoice, o outcome) {
	if r.SourcesExported == 0 {
		return
	}
	if r.Unchanged {
		a.stdout.printf("Nothing new to export into %s (%s, times in %s)", r.Out, r.Format, r.Precision)
	} else {
		a.stdout.printf("Exported %s into %s in %s (%s, times in %s)", count(r.SourcesExported, "file"), count(len(r.Folders), "folder"), r.Out, r.Format, r.Precision)
	}
	rows := append(folderRows(r.Folders), [][]string{
		{"points", describePoints(r.PointsDeleted, r.PointsOverwritten, r.Points, "written")},
		{"bytes", fmt.Sprintf("%s in, %s out in %s", size(r.SourceBytes), size(r.OutputBytes), count(r.Outputs, "file"))},
	}...)
	if r.SourcesFailed > 0 {
		rows = append(rows, []string{"failed", count(r.SourcesFailed, "file")})
	}
	rows = slices.Concat(rows, shapeRows(r.Shape, r.Inputs), datasetRows(r.Inputs), settings.rows())
	a.stdout.printTable("  ", "ll", append(rows, []string{"time", fmt.Sprintf("%.2f s", o.Seconds)}))
}

func folderRows(folders []exported.Folder) (rows [][]string) {
	const shown = 10
	for i, f := range folders {
		if i == shown {
			return append(rows, []string{"", fmt.Sprintf("and %s more, which %s lists", commas(len(folders)-shown), exported.ManifestName)})
		}
		var total tsfile.Extent
		for _, file := range f.Files {
			total.Add(file.Extent)
		}
		rows = append(rows, []string{"folder", fmt.Sprintf("%s: %s of %s", f.Path, count(total.Rows, "row"), count(len(f.Columns), "column"))})
	}
	return rows
}
