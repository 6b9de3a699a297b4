package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tsload/internal/backfill"
	"tsload/internal/compat"
	"tsload/internal/compression"
	"tsload/internal/cut"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/manifest"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/sink"
	"tsload/internal/source"
	"tsload/internal/split"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

func (a *app) splitCommand() *cobra.Command {
	var o split.Options
	var schemaFiles []string
	var listing dataset.Options
	var spec shape.Spec
	command := &cobra.Command{
		Use:   "split PATH...",
		Short: "Write one TsFile for each time partition that has data",
		Long: `Write one TsFile for each time partition that has data, as OUT/<partition>/<source name>,
and list them in OUT/manifest.json. A PATH is a file, or a directory searched for *.tsfile.

With --merge, write what IoTDB would return from all the files together instead: one value for each
series and time, as OUT/[database/]<partition>/tree.tsfile or table.tsfile. Later files win.

A PATH may be a server's home or any folder down to its data. The server's own properties, where they
are there, then give the defaults of --interval, --origin and --precision. A merge has each region once,
however many DataNodes have a replica; where those differ, --prefer names the one that wins.
Rows that a server had not flushed are recovered from its write-ahead log.

` + rowsHelp + `

` + shapeHelp + `

` + shardHelp + `
They write to one folder, the same files as a single run would. ` + "`tsload verify`" + ` says whether all have finished.

Deletions in .mods and .mods2 files are applied. A bad file is reported and the rest go on.
Running the same command again skips what is done and finishes the rest.

` + exitCodes,
		Example: `  tsload split plant.tsfile --interval 7d
  tsload split plant.tsfile --interval 1d --precision us --dry-run
  tsload split data/datanode/data --interval 1d --out prepared
  tsload split data/datanode/data --merge --out merged
  tsload split data/datanode/data --merge --from 2024-01-01 --until 2025-01-01 --compression zstd --out 2024
  tsload split plant.tsfile --rename root.plant=root.north --source-precision ms --precision ns
  tsload split history.csv --table sensors --tags line,machine --timezone Europe/Berlin
  tsload split data/datanode/data --merge --out merged --shard 0/3
  tsload split crashed.tsfile --salvage --schema-from sealed.tsfile`,
		Args: needPaths,
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if _, err := o.Settings.Scheme(); err != nil {
				return err
			}
			switch {
			case o.MaxPartitions < 1:
				return errors.New("--max-partitions must be at least 1")
			case len(schemaFiles) > 0 && !o.Salvage:
				return errors.New("--schema-from goes with --salvage")
			case o.Out == "" && command.Flags().Changed("out"):
				return errors.New("--out is empty")
			case o.Out == "" && len(paths) > 1:
				return errors.New("with several paths, name the output folder with --out")
			case o.Out == "":
				o.Out = defaultOut(paths[0])
			}
			o.Schemas, err = readSchemas(command.Context(), schemaFiles)
			if err != nil {
				return err
			}
			listing.Footprint = split.Footprint(o.Merge)
			data := listing.List(paths, o.Out)
			a.clearUpIfFew(data)
			// The split reports a manifest that cannot be read.
			begun, _ := manifest.ReadOwn(o.Out, shard.Shard{})
			settings := chooseSettings(command, o.Settings, data.ServerSettings(), begun)
			if spec.SourcePrecision != "" {
				settings.warnings = nil // times are rescaled, and not merely taken for another unit
			}
			if spec.FormatVersion == tsfile.V3 {
				o.Target = readersOfV3()
			}
			o.Shape, err = shape.New(spec, settings.Precision)
			if err != nil {
				return err
			}
			return a.split(command.Context(), data, settings, o)
		},
	}
	addPartitionFlags(command, &o.Settings, "7d")
	flags := command.Flags()
	flags.StringVarP(&o.Out, "out", "o", "", "output `DIR`, which may be s3://BUCKET/PREFIX (default <source name>.split)")
	flags.BoolVar(&o.Merge, "merge", false, "write the view of all files together, with no timestamp twice")
	flags.BoolVar(&o.DryRun, "dry-run", false, "print the plan and write nothing")
	flags.BoolVar(&o.Force, "force", false, "replace outputs that the folder's manifest lists")
	flags.BoolVar(&o.Salvage, "salvage", false, "recover the whole chunks of unsealed, cut-off and damaged files, and what comes before damage in a write-ahead log")
	flags.StringArrayVar(&schemaFiles, "schema-from", nil, "with --salvage, a sealed `FILE` to take table schemas from; can be repeated")
	flags.IntVar(&o.MaxPartitions, "max-partitions", cut.DefaultMaxPartitions, "refuse a source with more partitions than this")
	_ = command.MarkFlagDirname("out")
	addDatasetFlags(command, &listing)
	addShapeFlags(command, &spec)
	addShardFlag(command, &o.Shard, "write")
	flags.Var(flagOf(&spec.FormatVersion, "VERSION", "", parseFormatVersion), "format-version", "write format version 3 or 4 (default: the source's)")
	flags.Var(flagOf(&o.Compression, "NAME", "", parseCompression), "compression", "compress every page with zstd, lzma2, gzip, lz4 or snappy, or leave it uncompressed (default: its own)")
	completeWith(command, "format-version", "3", "4")
	completeWith(command, "compression", "zstd", "lzma2", "gzip", "lz4", "snappy", "uncompressed")
	return command
}

func parseFormatVersion(text string) (tsfile.Version, error) {
	switch strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "v") {
	case "3":
		return tsfile.V3, nil
	case "4":
		return tsfile.V4, nil
	}
	return 0, errors.New("use 3, as IoTDB 1.x writes, or 4, as 2.x does")
}

func parseCompression(text string) (*compression.Method, error) {
	method, err := compression.Parse(text)
	return &method, err
}

// readersOfV3 returns what is read by those who need that version: the library 1.1, which came with IoTDB 1.3.3.
func readersOfV3() *sink.Target {
	target := compat.For(iotdb.Server{Version: "1.3.3"}).Target()
	target.Name = "TsFile 1.1"
	return target
}

func defaultOut(path string) string {
	name := strings.Trim(filepath.Base(absolute(path)), `/\`)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	if backfill.Stem(name) != name {
		stem = backfill.Stem(name)
	}
	if stem != "" && filepath.Ext(name) != ".split" {
		name = stem
	}
	return name + ".split"
}

func readSchemas(ctx context.Context, paths []string) (all []tsfile.TableSchema, err error) {
	for _, name := range paths {
		sealed := dataset.List([]string{name})
		if len(sealed.Problems) > 0 {
			return nil, sealed.Problems[0]
		}
		for _, file := range sealed.Files {
			schemas, err := source.ReadSchemas(ctx, file.Path)
			if err != nil {
				return nil, fault.Of(err)
			}
			all = append(all, schemas...)
		}
	}
	return all, nil
}

func (a *app) split(ctx context.Context, data *dataset.Dataset, settings settingsChoice, o split.Options) error {
	o.Settings = settings.Settings
	if _, err := o.Settings.Scheme(); err != nil {
		return err
	}
	bar := a.startProgress("splitting")
	o.Pool = a.newPool()
	o.FS = vfs.OS{}
	o.Begin, o.Progress = bar.expect, bar.add
	report, err := split.Run(ctx, data, o)
	bar.end()
	report.Warnings = append(settings.warnings, report.Warnings...)
	a.finish(ctx, &struct {
		outcome
		*split.Report
	}{Report: report}, &report.Findings, err, func(o outcome) { a.summarizeSplit(report, settings, o) })
	return nil
}

func (a *app) summarizeSplit(r *split.Report, settings settingsChoice, o outcome) {
	if r.SourcesSplit+r.SourcesSkipped == 0 && (r.Shard == nil || !o.OK) {
		return
	}
	var rows [][]string
	if r.SourcesSplit == 0 {
		a.stdout.printf("Nothing new to split into %s (%v)", r.Out, r.Settings)
	} else {
		verb := splitVerb(r)
		if r.DryRun {
			a.printReadings(r.Inputs.Converted)
			a.printPlan(r)
		}
		a.stdout.printf("%s %s into %s in %s (%v)", verb, count(r.SourcesSplit, "file"), count(r.Partitions, "partition"), r.Out, r.Settings)
		pages := r.BytesCopied + r.BytesReencoded + r.BytesRecompressed
		rows = [][]string{
			{"points", describePoints(r.PointsDeleted, r.PointsOverwritten, r.Points, "written")},
			{"bytes", fmt.Sprintf("%s in, %s out in %s", size(r.SourceBytes), size(r.OutputBytes), count(r.Outputs, "file"))},
			{"copied", fmt.Sprintf("%s (%s), %s", size(r.BytesCopied), percent(r.BytesCopied, pages), count(r.PagesCopied, "page"))},
			{"re-encoded", fmt.Sprintf("%s (%s), %s", size(r.BytesReencoded), percent(r.BytesReencoded, pages), count(r.PagesCut+r.PagesRewritten, "page"))},
		}
		if r.Compression != "" {
			rows = append(rows, []string{"recompressed", fmt.Sprintf("%s (%s), %s, with %s", size(r.BytesRecompressed), percent(r.BytesRecompressed, pages), count(r.PagesRecompressed, "page"), r.Compression)})
		}
	}
	for _, s := range r.Sources {
		if s.Salvage != nil {
			rows = append(rows, []string{"salvaged", s.Path + ": " + s.Salvage.Summary()})
		}
	}
	for _, other := range []struct {
		n           int
		label, note string
	}{
		{r.SourcesSkipped, "skipped", ", done by an earlier run; --force does them again"},
		{r.SourcesFailed, "failed", ""},
		{r.SourcesUnfinished, "unfinished", "; run the same command again"},
	} {
		if other.n > 0 {
			rows = append(rows, []string{other.label, count(other.n, "file") + other.note})
		}
	}
	rows = slices.Concat(shardRows(r.Shard), rows, shapeRows(r.Shape, r.Inputs), datasetRows(r.Inputs), settings.rows())
	a.stdout.printTable("  ", "ll", append(rows, []string{"time", fmt.Sprintf("%.2f s", o.Seconds)}))
}

func (a *app) printPlan(r *split.Report) {
	rows := [][]string{{"output", "first time", "last time", "points", "size"}}
	p := r.Settings.Precision
	for _, o := range r.Written() {
		rows = append(rows, []string{o.Path, date(p, o.MinTime), date(p, o.MaxTime), commas(o.Points), size(o.Size)})
	}
	a.stdout.printTable("", "lllrr", rows)
	a.stdout.printf("")
}

func splitVerb(r *split.Report) string {
	switch {
	case r.DryRun && r.Merge:
		return "Would merge"
	case r.DryRun:
		return "Would split"
	case r.Merge:
		return "Merged"
	default:
		return "Split"
	}
}
