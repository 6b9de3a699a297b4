package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"tsload/internal/dataset"
	"tsload/internal/iotdb"
	"tsload/internal/load"
	"tsload/internal/partition"
	"tsload/internal/readback"
	"tsload/internal/shape"
	"tsload/internal/shard/divide"
	"tsload/internal/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	var o verify.Options
	var given partition.Settings
	var server string
	var exact bool
	var connection connectionFlags
	command := &cobra.Command{
		Use:   "verify PATH...",
		Short: "Check TsFiles and split folders, and compare them with their source",
		Long: `Decode every page of each file, and check its structure, statistics, time order, index and
bloom filter. For a split folder, also check that nothing in its manifest is missing or altered
and that nothing is extra. Every problem is reported, and the next file is still checked.

With --source, check that the files together hold exactly the source's points, less its deletions.
For a folder of split --merge, name all its sources; it must hold the points that win among them.
The manifest has what --exclude, --prefer, --wal and --no-wal did in the split, so they need not be repeated.
With --interval, check that each file lies in one partition.
With --server, read every point back from IoTDB and compare it, later files overwriting earlier ones.
With --exact too, fail on points that only the server has, in the databases that the files have data in.

Of a folder that shards have written, check that every shard has finished. With --shard I/N, check only
one share: what that shard of the split has written, or with --server what that shard of a load sends.

` + shapeHelp + `
They apply to --source if it is given, and else to the paths. A manifest has those of its split.

` + rowsHelp + `

` + exitCodes,
		Example: `  tsload verify plant.tsfile
  tsload verify plant.split --source plant.tsfile
  tsload verify plant.split --quick
  tsload verify exports --interval 7d --json
  tsload verify plant.tsfile --server iotdb://root@127.0.0.1:6667`,
		Args: needPaths,
		RunE: func(command *cobra.Command, paths []string) error {
			if _, err := given.Scheme(); err != nil {
				return err
			}
			o.Partition = overridingSettings(command, given, !o.Shape.IsZero())
			if _, err := shape.New(o.Shape, given.Precision); err != nil {
				return err
			}
			o.NewShape = func(data *dataset.Dataset) (*shape.Shape, error) {
				s, err := newShape(command, o.Shape, given.Precision, data.ServerSettings())
				if len(o.Sources) > 0 {
					s = s.To(given.Precision)
				}
				return s, err
			}
			if exact && !command.Flags().Changed("server") {
				return errors.New("--exact needs --server")
			}
			if !o.Shard.IsZero() && len(o.Sources) > 0 && command.Flags().Changed("server") {
				return errors.New("--shard goes with --source or with --server, since a split and a load have other shares; verify them one after the other")
			}
			var servers []iotdb.Config
			if command.Flags().Changed("server") {
				if o.Quick {
					return errors.New("--quick does not go with --server")
				}
				var err error
				servers, err = a.configure(command.Context(), &connection, "--server", []string{server})
				if err != nil {
					return err
				}
				if !command.Flags().Changed("precision") && len(o.Sources) == 0 {
					given.Precision, err = load.AssumePrecision(command.Context(), o.Shape, servers[0])
				}
				if err != nil {
					return err
				}
				// Defects that load repairs say nothing about what the server has.
				o.Lenient = true
				o.View = true
			}
			o.Convert = converterFor(command, given.Precision, o, servers)
			bar := a.startProgress("verifying")
			o.Pool = a.newPool()
			o.Divide = dividerFor(command, given, o, servers)
			o.Begin = bar.expect
			o.Progress = bar.add
			report, err := verify.Run(command.Context(), paths, o)
			bar.end()
			var check *serverCheck
			if err == nil && len(servers) > 0 {
				check, err = a.compareWithServer(command.Context(), servers[0], readback.Options{Exact: exact, Memory: o.Pool.Memory()}, report)
			}
			report.Close()
			a.finish(command.Context(), &struct {
				outcome
				*verify.Report
				Server *serverCheck `json:"server,omitempty"`
			}{Report: report, Server: check}, &report.Findings, err, func(o outcome) { a.summarizeVerify(report, check, o) })
			return nil
		},
	}
	addPartitionFlags(command, &given, "")
	command.Flags().StringArrayVar(&o.Sources, "source", nil, "`PATH` of the file or directory that was split; can be repeated")
	command.Flags().BoolVar(&o.Quick, "quick", false, "check checksums and structure, without decoding")
	command.Flags().StringVar(&server, "server", "", "`URL` of an IoTDB to compare with")
	command.Flags().BoolVar(&exact, "exact", false, "with --server, also fail on points that only the server has")
	addDatasetFlags(command, &o.Dataset)
	addShapeFlags(command, &o.Shape)
	addShardFlag(command, &o.Shard, "check")
	connection.add(command)
	return command
}

// dividerFor returns what divides as a load into the server does. --interval and --origin are for one that does not tell its own.
func dividerFor(command *cobra.Command, flags partition.Settings, o verify.Options, servers []iotdb.Config) verify.Divider {
	return func(ctx context.Context, data *dataset.Dataset, s *shape.Shape) (*divide.Division, error) {
		var given load.Given
		if command.Flags().Changed("interval") {
			given.IntervalMS = &flags.IntervalMS
		}
		if command.Flags().Changed("origin") {
			given.OriginMS = &flags.OriginMS
		}
		layout, err := load.AskLayout(ctx, servers, given, 0)
		if err != nil {
			return nil, err
		}
		return layout.Divide(ctx, data, divide.Options{Shard: o.Shard, Pool: o.Pool}, s)
	}
}

// converterFor returns what reads CSV and Parquet as a load into the server would, or if there is none as a split would.
func converterFor(command *cobra.Command, flag partition.Precision, o verify.Options, servers []iotdb.Config) verify.Converter {
	return func(ctx context.Context, data *dataset.Dataset, converting dataset.ConvertOptions) error {
		if command.Flags().Changed("precision") {
			converting.Precision = flag
		}
		if len(servers) > 0 && len(o.Sources) == 0 {
			c := load.Converter{Server: servers[0], Shape: o.Shape}
			return c.Convert(ctx, data, converting)
		}
		converting.Precision = cmp.Or(o.Shape.SourcePrecision, converting.Precision, data.ServerSettings().Precision, flag)
		return data.Convert(ctx, converting)
	}
}

// overridingSettings returns what puts the partition flags in place of a manifest's settings, or nil if none was given.
// A shape needs --precision for its own times, so that alone then asks for no partitions.
func overridingSettings(command *cobra.Command, given partition.Settings, hasShape bool) func(partition.Settings) partition.Settings {
	changed := command.Flags().Changed
	if !changed("interval") && !changed("origin") && (!changed("precision") || hasShape) {
		return nil
	}
	return func(s partition.Settings) partition.Settings {
		if changed("interval") {
			s.IntervalMS = given.IntervalMS
		}
		if changed("origin") {
			s.OriginMS = given.OriginMS
		}
		if changed("precision") {
			s.Precision = given.Precision
		}
		return s
	}
}

func (a *app) summarizeVerify(r *verify.Report, server *serverCheck, o outcome) {
	checked := fmt.Sprintf("%s, %s, %s", count(r.Files, "file"), count(r.Points, "point"), size(r.Bytes))
	if o.Interrupted {
		return
	}
	if r.Shard != nil {
		checked = fmt.Sprintf("only shard %v, with %s", r.Shard.Shard, checked)
	}
	if !o.OK {
		a.stdout.printf("FAILED: %s (checked %s, in %.2f s)", count(len(r.Problems), "problem"), checked, o.Seconds)
		return
	}
	a.stdout.printf("OK: %s, in %.2f s", checked, o.Seconds)
	pages := "all decoded, and sound"
	if r.Quick {
		pages = "headers are sound; not decoded"
	} else if server != nil {
		pages = "all decoded"
	}
	manifest := "none, so no checksums were compared"
	if r.Manifests > 0 {
		manifest = "nothing missing, extra or altered"
	}
	if r.Manifests > 0 && r.Shard != nil {
		manifest = "nothing of this share missing or altered"
	}
	rows := append(shardRows(r.Shard), []string{"pages", pages}, []string{"manifest", manifest})
	if r.ShardsFinished > 0 {
		rows = append(rows, []string{"shards", fmt.Sprintf("all %s have finished, with the same files and settings", commas(r.ShardsFinished))})
	}
	if r.SourcesCompared > 0 || r.Manifests > 0 {
		rows = append(rows, []string{"source", describeSources(r)})
	}
	for _, s := range r.Salvaged {
		rows = append(rows, []string{"salvaged", s.Path + ": " + s.Summary})
	}
	rows = slices.Concat(rows, shapeRows(r.Shape, r.Inputs), datasetRows(r.Inputs))
	if server != nil {
		rows = append(rows, []string{"server", server.describe(r.Shard != nil)})
	}
	a.stdout.printTable("  ", "ll", rows)
}

// describeSources says what a comparison that passed has shown.
func describeSources(r *verify.Report) string {
	files := count(r.SourcesCompared, "file")
	if r.Shard != nil {
		files = "this share of " + files
	}
	if !r.Shape.IsZero() {
		files += ", given the shape below"
	}
	switch {
	case r.SourcesCompared == 0 && r.Shard != nil && r.Files == 0:
		return "none in this share"
	case r.SourcesCompared == 0:
		return "not compared; name it with --source"
	case r.Quick:
		return "same checksum as when split, in " + files
	case len(r.Salvaged) > 0:
		return fmt.Sprintf("compared with %s, but with only what --salvage made of %d", files, len(r.Salvaged))
	case r.Merged:
		return "the same points as in " + files + ", less those that are overwritten"
	default:
		return "exactly the same points as in " + files
	}
}
