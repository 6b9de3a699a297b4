package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tsload/internal/cut"
	"tsload/internal/fault"
	"tsload/internal/load"
	"tsload/internal/partition"
	"tsload/internal/schema"
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// minuteOfRetries is how many retries, with their growing waits, take a minute.
const minuteOfRetries = 7

const defaultState = ".tsload-state"

// ErrTerminated is the cause with which a context ends when a service manager stops the process.
var ErrTerminated = errors.New("terminated")

type loadFlags struct {
	load.Options
	connection  connectionFlags
	urls        []string
	given       partition.Settings
	replayFrom  int64
	metricsAddr string
}

func (a *app) loadCommand() *cobra.Command {
	var f loadFlags
	command := &cobra.Command{
		Use:   "load PATH... --to URL",
		Short: "Load TsFiles, CSV or Parquet into IoTDB, and check that the data arrived",
		Long: `Load files, IoTDB data directories or split folders into a running IoTDB. The files are merged
one partition at a time, with their deletions applied and later files winning, and checked before they
are sent. What the server would misread is repaired or refused. Then the server's point counts are checked.

The databases that a data directory names are created first. With --schema-from, the whole schema is
copied from the old server, whose password comes from TSLOAD_SOURCE_PASSWORD, --source-password-file
or a prompt.

The state folder records what each destination has acknowledged, so the same command resumes
after any interruption. With --follow, load keeps running and picks up files as they are sealed.
Given a running server's folder, it also sends what the write-ahead log gains, and so keeps the
destination equal to that server. With --mirror, that includes its deletions.

` + rowsHelp + `
A series that the server has keeps its type, unless the file or --type names one.

` + shapeHelp + `
The schema follows them. With other such flags it is another load, which skips nothing that this one sent.

` + shardHelp + `
Shards can share a state folder. ` + "`tsload status`" + ` says whether all have finished.

A URL is [iotdb://][user@]host:port[/database], or iotdbs:// for TLS. It may list several DataNodes of
one cluster, separated by commas. The database is for table files. The password comes from
TSLOAD_PASSWORD, --password-file or a prompt.

` + exitCodes,
		Example: `  tsload load plant.tsfile --to iotdb://root@127.0.0.1:6667
  tsload load data/datanode/data --to iotdb://root@127.0.0.1:6667 --dry-run
  tsload load data/datanode/data --to iotdb://root@new:6667 --schema-from iotdb://root@old:6667
  tsload load tables.tsfile --to iotdb://root@127.0.0.1:6667/plant --rate 20MB
  tsload load history --include '*.csv.gz' --into 'root.plant.{machine}' --to iotdb://root@127.0.0.1:6667
  tsload load backup --to iotdb://root@127.0.0.1:6667 --device root.plant.press --from 2024-03-04 --until 2024-03-11
  tsload load north/data --to iotdb://root@127.0.0.1:6667 --rename root.plant=root.north
  tsload load backup --to iotdb://root@127.0.0.1:6667 --shard 0/3
  tsload load /opt/iotdb/data --follow --mirror --to iotdb://root@new:6667 --state migration
  tsload load incoming --follow --to iotdb://root@127.0.0.1:6667 --metrics-addr 9464`,
		Args: needPaths,
		RunE: func(command *cobra.Command, paths []string) error {
			if err := a.completeLoad(command, &f); err != nil {
				return err
			}
			a.load(command.Context(), paths, f.Options)
			return nil
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&f.urls, "to", nil, "`URL` of a destination; can be repeated")
	flags.StringVar(&f.State, "state", defaultState, "`DIR` that holds the journal")
	_ = command.MarkFlagDirname("state")
	flags.BoolVar(&f.DryRun, "dry-run", false, "check against the server and print the plan, but send nothing")
	flags.BoolVar(&f.Follow, "follow", false, "keep running, and load files as they arrive")
	flags.BoolVar(&f.Mirror, "mirror", false, "with --follow, also delete the points that it has delivered and the source deletes")
	flags.DurationVar(&f.Poll, "poll", 2*time.Second, "with --follow, how often to look for files and read the log, and how long one must be unchanged")
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve Prometheus metrics at `[HOST:]PORT`, on loopback unless a host is given")
	flags.Int64Var(&f.replayFrom, "replay-from", 0, "send the journal's entries again from this `ENTRY` on; 1 is the first")
	flags.BoolVar(&f.SkipCount, "skip-count", false, "do not check the server's point counts")
	flags.IntVar(&f.Connections, "connections", 4, "uploads at a time to each destination")
	flags.IntVar(&f.Retries, "retries", 15, "how often to try a call again, with growing waits (15 take five minutes); unless it is given, the first connection gets one minute; --follow never gives up")
	flags.Var(flagOf(&f.Rate, "SIZE", "", parseRate), "rate", "most bytes a second to send to each destination, such as 20MB")
	flags.IntVar(&f.MaxPartitions, "max-partitions", cut.DefaultMaxPartitions, "refuse a file with more partitions than this")
	addDatasetFlags(command, &f.Dataset)
	addShapeFlags(command, &f.Shape)
	addShardFlag(command, &f.Shard, "load")
	f.connection.add(command)
	f.connection.addSource(command)
	addPartitionFlags(command, &f.given, "")
	for _, name := range []string{"interval", "origin", "precision"} {
		flag := flags.Lookup(name)
		flag.Usage, flag.DefValue = flag.Usage+" (default: the server's)", ""
	}
	return command
}

// completeLoad checks the flags, and fills in the options that they stand for.
func (a *app) completeLoad(command *cobra.Command, f *loadFlags) (err error) {
	changed := command.Flags().Changed
	switch {
	case len(f.urls) == 0:
		return errors.New("name the server with --to")
	case f.State == "":
		return errors.New("--state is empty")
	case f.Follow && f.DryRun:
		return errors.New("--dry-run does not go with --follow")
	case f.Follow && !f.Shard.IsZero():
		return errors.New("--shard does not go with --follow: the shares come from the files, so each new file would move them")
	case f.Mirror && !f.Follow:
		return errors.New("--mirror goes only with --follow")
	case f.Dataset.Salvage && f.Follow:
		return errors.New("--salvage does not go with --follow")
	case f.Connections < 1 || f.Connections > 64:
		return errors.New("--connections must be from 1 to 64")
	case f.Retries < 0 || f.replayFrom < 0:
		return errors.New("--retries and --replay-from cannot be negative")
	case f.Poll <= 0 || f.MaxPartitions < 1:
		return errors.New("--poll and --max-partitions must be above zero")
	}
	if changed("interval") {
		f.Given.IntervalMS = &f.given.IntervalMS
	}
	if changed("origin") {
		f.Given.OriginMS = &f.given.OriginMS
	}
	if changed("precision") {
		f.Given.Precision = f.given.Precision
	}
	f.RetriesAtStart = minuteOfRetries
	if changed("retries") {
		f.RetriesAtStart = f.Retries
	}
	if changed("replay-from") {
		f.ReplayFrom = &f.replayFrom
	}
	f.Destinations, err = a.configure(command.Context(), &f.connection, "--to", f.urls)
	if err != nil {
		return err
	}
	f.SchemaFrom, err = a.configureSource(command.Context(), &f.connection)
	if err != nil {
		return err
	}
	var names []string
	for _, d := range f.Destinations {
		name := load.NameOf(d.URL)
		if slices.Contains(names, name) {
			return fmt.Errorf("--to names %s twice", name)
		}
		names = append(names, name)
	}
	// A service has no summary to look at, so it logs what it does.
	if f.Follow && !changed("log-level") && !a.quiet {
		a.logLevel = slog.LevelInfo
		a.startLog()
	}
	if f.metricsAddr != "" {
		f.Metrics, err = load.ListenForMetrics(f.metricsAddr)
		if err != nil {
			return fault.New(fault.Network, "", "cannot serve metrics: %v", err).Advise("name a free port with --metrics-addr")
		}
		slog.Info("serving metrics", "url", "http://"+f.Metrics.Addr().String()+"/metrics")
	}
	return nil
}

func (a *app) load(ctx context.Context, paths []string, o load.Options) {
	if o.Metrics != nil {
		defer o.Metrics.Close()
	}
	o.Pool, o.FS, o.Language = a.newPool(), vfs.OS{}, load.LanguageOf(os.Getenv)
	endBar := func() {}
	if !o.Follow {
		bar := a.startProgress("loading")
		o.Begin, o.Progress, endBar = bar.expect, bar.add, bar.end
	}
	report, err := load.Run(ctx, paths, o)
	endBar()
	if o.Follow && errors.Is(err, ErrTerminated) {
		err = nil
	}
	for _, to := range report.Destinations {
		if o.Follow && to.FilesFailed > 0 {
			report.Problems = append(report.Problems, fault.New(fault.Refused, to.Destination, "%s failed in this run", count(to.FilesFailed, "file")).
				Advise("`tsload status` lists those that still have"))
		}
	}
	a.finish(ctx, &struct {
		outcome
		*load.Report
	}{Report: report}, &report.Findings, err, func(result outcome) {
		if o.DryRun {
			a.printReadings(report.Inputs.Converted)
		}
		for _, to := range report.Destinations {
			a.summarizeLoad(to, report, &o, result)
		}
	})
}

func (a *app) summarizeLoad(r *load.DestinationReport, run *load.Report, o *load.Options, result outcome) {
	if r.Settings == nil {
		return
	}
	verb := "Loaded"
	if o.DryRun {
		verb = "Would load"
		a.printUploads(r)
	}
	a.stdout.printf("%s %s into %s (IoTDB %s, %v)", verb, count(r.FilesDelivered, "file"), r.Destination, r.Version, r.Settings)
	rows := append(shardRows(run.Shard), shapeRows(o.Shape, run.Inputs)...)
	add := func(when bool, label, format string, args ...any) {
		if when {
			rows = append(rows, []string{label, fmt.Sprintf(format, args...)})
		}
	}
	hasWork := r.FilesDelivered+r.FilesSkipped > 0 || run.Shard == nil
	add(o.SchemaFrom != nil && result.OK && hasWork || r.Schema != schema.Summary{}, "schema", "%s", describeSchema(r.Schema))
	add(r.FilesDelivered > 0 || r.PointsRead > 0, "points", "%s", describePoints(r.PointsDeleted, r.PointsOverwritten, r.Points, "delivered"))
	add(r.Queue.UploadsSent > 0, "uploads", "%s in %s", size(r.Queue.BytesSent), count(r.Queue.UploadsSent, "file"))
	add(r.PointsMirrored > 0, "mirrored", "%s deleted, as on the source", count(r.PointsMirrored, "point"))
	add(r.FilesAsIs > 0, "unchanged", "%s", count(r.FilesAsIs, "file"))
	add(r.PagesRewritten > 0, "re-encoded", "%s that the server would misread, without loss", count(r.PagesRewritten, "page"))
	add(r.FilesSkipped > 0, "skipped", "%s, delivered by an earlier run", count(r.FilesSkipped, "file"))
	allSkipped := r.FilesSkipped > 0 && r.FilesDelivered == 0
	add(allSkipped, "state", "%s says so; to send again, use --replay-from 1 or another --state", absolute(o.State))
	add(r.FilesFailed > 0, "failed", "%s", count(r.FilesFailed, "file"))
	add(r.FilesUnfinished > 0, "unfinished", "%s; run the same command again", count(r.FilesUnfinished, "file"))
	add(r.PointsCounted > 0, "counted", "%s", describeCount(r, o))
	add(r.PointsExpired > 0, "expired", "%s, which the server's TTL hides", count(r.PointsExpired, "point"))
	add(o.SkipCount && !o.DryRun, "counted", "nothing, because of --skip-count")
	rows = append(rows, datasetRows(run.Inputs)...)
	add(r.Queue.Retries > 0, "retried", "%s", count(r.Queue.Retries, "call"))
	add(true, "time", "%.2f s", result.Seconds)
	a.stdout.printTable("  ", "ll", rows)
}

func (a *app) printUploads(r *load.DestinationReport) {
	if len(r.Plan) == 0 {
		return
	}
	rows := [][]string{{"source", "partition", "first time", "last time", "points", "size", "how"}}
	for _, u := range r.Plan {
		how := "split"
		if u.AsIs {
			how = "as it is"
		}
		if u.Sources > 1 {
			how = "merged with " + count(u.Sources-1, "earlier file")
		}
		if u.Database != "" {
			how += ", into " + u.Database
		}
		p := r.Settings.Precision
		rows = append(rows, []string{u.Source, u.Partition.String(), date(p, u.MinTime), date(p, u.MaxTime), commas(u.Points), size(u.Size), how})
	}
	a.stdout.printTable("", "lrllrrl", rows)
	a.stdout.printf("")
}

func describeSchema(made schema.Summary) string {
	var parts []string
	add := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, count(n, noun))
		}
	}
	add(made.Databases, "database")
	add(made.Templates, "template")
	if made.Series > 0 {
		parts = append(parts, commas(int64(made.Series))+" series")
	}
	add(made.Tables, "table")
	add(made.AttributeRows, "attribute row")
	add(made.TTLs, "TTL")
	if len(parts) == 0 {
		return "the server has it already"
	}
	return strings.Join(parts, ", ")
}

func describeCount(r *load.DestinationReport, o *load.Options) string {
	points := count(r.PointsCounted, "point")
	switch {
	case r.FilesFailed > 0 || r.FilesUnfinished > 0:
		return "the server has " + points + ", which is not all that the files hold"
	case r.PointsExtra > 0 && !o.Follow:
		return fmt.Sprintf("the server has %s more than the %s in their series and times, so a count cannot rule out a loss", commas(r.PointsExtra), points)
	case r.PointsExpired > 0:
		return "the server has all " + points + " that have not expired"
	default:
		return "the server has all " + points
	}
}

func absolute(path string) string {
	abs, err := storage.Abs(path)
	if err == nil {
		return abs
	}
	return path
}
