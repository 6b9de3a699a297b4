package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tsload/internal/iotdb"
	"tsload/internal/partition"
	"tsload/internal/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	var o verify.Options
	var given partition.Settings
	var server string
	var connection connectionFlags
	command := &cobra.Command{
		Use:   "verify PATH...",
		Short: "Check TsFiles and split folders, and compare them with their source",
		Long: `Decode every page of each file, and check its structure, statistics, time order, index and
bloom filter. For a split folder, also check that nothing in its manifest is missing or altered
and that nothing is extra. Every problem is reported, and the next file is still checked.

With --source, check that the files together hold exactly the source's points, less its deletions.
With --interval, check that each file lies in one partition.
With --server, read every point back from IoTDB and compare it, later files overwriting earlier ones.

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
			if changed := command.Flags().Changed; changed("interval") || changed("origin") || changed("precision") {
				o.Partition = func(s partition.Settings) partition.Settings {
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
			var servers []iotdb.Config
			if command.Flags().Changed("server") {
				if o.Quick {
					return errors.New("--quick does not go with --server")
				}
				var err error
				if servers, err = a.configure(command.Context(), &connection, "--server", []string{server}); err != nil {
					return err
				}
				// Defects that load repairs say nothing about what the server has.
				o.Lenient = true
			}
			bar := a.startProgress("verifying")
			o.Pool, o.Begin, o.Progress = a.newPool(), bar.total.Store, bar.add
			report, err := verify.Run(command.Context(), paths, o)
			bar.end()
			var check *serverCheck
			if err == nil && len(servers) > 0 {
				check, err = a.compareWithServer(command.Context(), paths, servers[0], report)
			}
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
	connection.add(command)
	return command
}

func (a *app) summarizeVerify(r *verify.Report, server *serverCheck, o outcome) {
	checked := fmt.Sprintf("%s, %s, %s", count(r.Files, "file"), count(r.Points, "point"), size(r.Bytes))
	if o.Interrupted {
		return
	}
	if !o.OK {
		a.stdout.printf("FAILED: %s (checked %s, in %.2f s)", count(len(r.Problems), "problem"), checked, o.Seconds)
		return
	}
	a.stdout.printf("OK: %s, in %.2f s", checked, o.Seconds)
	rows := [][]string{{"pages", "all decoded, and sound"}, {"manifest", "none, so no checksums were compared"}, {"source", "not compared; name it with --source"}}
	if r.Quick {
		rows[0][1] = "headers are sound; not decoded"
	}
	if r.Manifests > 0 {
		rows[1][1] = "nothing missing, extra or altered"
	}
	switch {
	case r.SourcesCompared > 0 && r.Quick:
		rows[2][1] = "same checksum as when split, in " + count(r.SourcesCompared, "file")
	case r.SourcesCompared > 0:
		rows[2][1] = "exactly the same points as in " + count(r.SourcesCompared, "file")
	case r.Manifests == 0:
		rows = rows[:2]
	}
	if server != nil {
		rows[0][1] = "all decoded"
		rows = append(rows, []string{"server", fmt.Sprintf("%s has all %s, with the same values", server.Server, count(server.PointsCompared, "point"))})
	}
	a.stdout.printTable("  ", "ll", rows)
}
