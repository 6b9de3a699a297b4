// Package cli is the commands, their flags and their output. It knows nothing of the file format.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/pipeline"
	"tsload/internal/spill"
	"tsload/internal/storage"
)

const exitInterrupted = 130

const exitCodes = `Exit codes:
  0    everything asked for was done, or holds
  1    a problem with the data: damaged, unsupported, refused by the server, or different from its source
  2    wrong usage
  3    a problem with the environment: disk, permission, network, login, another run
  130  interrupted`

// An app is one invocation.
type app struct {
	stdout, stderr *stream
	started        time.Time

	json, quiet bool
	logLevel    slog.Level
	workers     int
	memory      int64
	// flagWarnings are shown before the command runs, and are also in its JSON.
	flagWarnings fault.List
	// store is nil until the command runs.
	store *storage.Session

	// These are for RunProcess. mustEnd says that the command may not be abandoned, and reporting is held while it prints its result.
	mustEnd, printsJSON atomic.Bool
	reporting           sync.Mutex

	exit int
}

// Run runs the command that args name, and returns the exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return newApp(stdout, stderr).run(ctx, args)
}

func newApp(stdout, stderr io.Writer) *app {
	return &app{stdout: newStream(stdout), stderr: newStream(stderr), started: time.Now(), logLevel: slog.LevelWarn}
}

func (a *app) seconds() float64 { return time.Since(a.started).Round(time.Millisecond).Seconds() }

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	command, err := root.ExecuteContextC(ctx)
	if err != nil {
		e, ok := errors.AsType[*fault.Error](err)
		if !ok {
			e = fault.New(fault.BadUsage, "", "%s", oneLine(err.Error())).Advise("see `%s --help`", command.CommandPath())
		}
		// Flags are read in order, so a bad one can hide --json.
		a.json = a.json || slices.Contains(args, "--json")
		var report struct {
			outcome
			fault.Findings
		}
		a.finish(ctx, &report, &report.Findings, e, nil)
	}
	if a.store != nil {
		a.store.Close()
	}
	if err := a.stdout.err; err != nil && !isClosedPipe(err) {
		a.complain("error", fault.New(fault.IO, "", "cannot write the result: %v", err))
		a.exit = max(a.exit, int(fault.Environment))
	}
	return a.exit
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tsload",
		Short: "Split Apache TsFiles by time partition, verify them, and load them into IoTDB",
		Long: `tsload splits Apache TsFiles by IoTDB's time partitions, proves that nothing changed, and loads
them into a running IoTDB. It never modifies an input. A path may be s3://BUCKET/KEY, with the
usual AWS_* variables.

` + exitCodes,
		Example: `  tsload inspect plant.tsfile
  tsload split plant.tsfile --interval 7d
  tsload verify plant.split --source plant.tsfile
  tsload load plant.tsfile --to iotdb://root@127.0.0.1:6667`,
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, args []string) error {
			if a.workers < 1 || a.workers > maxWorkers {
				return fmt.Errorf("--workers must be from 1 to %d", maxWorkers)
			}
			a.startLog()
			a.printsJSON.Store(a.json && command.Name() != "cat")
			a.flagWarnings = doubtfulFlags(command)
			a.limitMemory()
			spillDir, _ := command.Flags().GetString("spill-dir")
			spill.SetFolder(spillDir)
			a.warn(a.flagWarnings)
			return a.beginStorage(command, args)
		},
	}
	root.SetVersionTemplate("tsload {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no summary, progress or warnings")
	flags.IntVar(&a.workers, "workers", runtime.GOMAXPROCS(0), "cores to use")
	flags.Var(flagOf(&a.memory, "SIZE", "", parseMemory), "memory", "memory to stay within, such as 512MiB (default 256MiB, or 32MiB a worker if that is more, but within the limit of a container)")
	flags.Var(flagOf(&a.logLevel, "LEVEL", "warn", parseLogLevel), "log-level", "debug, info, warn or error")
	completeWith(root, "log-level", "debug", "info", "warn", "error")
	root.AddCommand(a.splitCommand(), a.verifyCommand(), a.inspectCommand(), a.catCommand(), a.exportCommand(), a.loadCommand(), a.schemaCommand(), a.statusCommand())
	return root
}

func (a *app) startLog() {
	level := a.logLevel
	if a.quiet {
		level = max(level, slog.LevelError)
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level})))
}

const maxWorkers = 1024

// limitMemory settles --memory for the whole process.
func (a *app) limitMemory() {
	allowed := memory.Allowed()
	ceiling := a.memory
	if a.memory == 0 {
		a.memory, ceiling = memory.Default(a.workers, allowed)
	}
	if a.memory > allowed {
		a.flagWarnings = append(a.flagWarnings, fault.New(fault.Memory, "", "the system lets this process have %s of memory, and it may take %s", size(allowed), size(a.memory)).
			Advise("lower --memory, or raise the limit of the container"))
	}
	memory.SetLimit(a.memory, ceiling)
}

// memoryWarnings tell if the default did not suffice.
func memoryWarnings() fault.List {
	limit, raised := memory.Raised()
	if !raised {
		return nil
	}
	return fault.List{fault.New(fault.Memory, "", "the inputs do not fit in the default memory, so the limit rose to %d MiB", limit>>20).
		Advise("to have a limit that never rises, name one with --memory")}
}

func (a *app) newPool() *pipeline.Pool {
	workers := int(min(int64(a.workers), a.memory/(memory.PerWorker/2)))
	slog.Debug("starting", "workers", workers, "memory", a.memory)
	return pipeline.NewPool(workers, a.memory)
}

func needPaths(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name at least one file or directory")
	}
	return nil
}

// An outcome starts every JSON result.
type outcome struct {
	OK          bool    `json:"ok"`
	Interrupted bool    `json:"interrupted"`
	Seconds     float64 `json:"seconds"`
}

func (o *outcome) set(to outcome) { *o = to }

// finish prints a command's findings and its result, as JSON or through summarize, and sets the exit
// code. stopped is what ended the command early, if anything did.
func (a *app) finish(ctx context.Context, result interface{ set(outcome) }, found *fault.Findings, stopped error, summarize func(outcome)) {
	a.reporting.Lock()
	defer a.reporting.Unlock()
	a.printsJSON.Store(false)
	stopped = a.endStorage(found, stopped)
	o := outcome{Interrupted: stopped != nil && ctx.Err() != nil, Seconds: a.seconds()}
	if stopped != nil && !o.Interrupted {
		found.Problems = append(found.Problems, fault.Of(stopped))
	}
	found.Warnings = slices.Concat(found.Warnings, memoryWarnings())
	a.warn(found.Warnings)
	found.Warnings = slices.Concat(a.flagWarnings, found.Warnings)
	for _, e := range found.Problems {
		a.complain("error", e)
	}
	a.exit = int(found.Problems.Worst())
	if o.Interrupted {
		a.stderr.printf("tsload: interrupted")
		a.exit = exitInterrupted
	}
	o.OK = a.exit == 0
	switch {
	case a.json && result != nil:
		result.set(o)
		a.stdout.printJSON(result)
	case summarize != nil && !a.quiet:
		summarize(o)
	}
}

func (a *app) warn(warnings fault.List) {
	if a.quiet || a.logLevel > slog.LevelWarn {
		return
	}
	for _, e := range warnings {
		a.complain("warning", e)
	}
}

func (a *app) complain(severity string, e *fault.Error) {
	a.stderr.printf("tsload: %s: %v", severity, e)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
