package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load"
	"tsload/internal/receipt"
)

// pendingListed is how many pending files, or deletions, the text shows without --all.
const pendingListed = 10

func (a *app) statusCommand() *cobra.Command {
	var states []string
	var all bool
	var wait time.Duration
	command := &cobra.Command{
		Use:   "status [DIR...]",
		Short: "Show what a load has delivered, what is pending, what failed, and why it has stalled",
		Long: `Show, for each destination in a state folder, which files are delivered, pending and failed, and
what a running source has deleted that the destination still has. While a load is running, also show
its queues, and say why one is stalled. It changes nothing, and exits 0 whenever it can read the state.
Each shape (--device, --rename and so on) is a load of its own, and all of the folder's are shown.

With --wait, it first waits until everything that the loads' paths have on disk now is delivered.
It then exits 0, and otherwise, on a failure or at the time-out, 1.

Name several state folders with --state, or as arguments. If they have loads with --shard, it exits 0 only
if every shard has finished with the same files and settings, and otherwise 1, naming the others.
With --wait, it waits for those that are missing, were killed, or failed with exit code 3.`,
		Example: `  tsload status
  tsload status --state /var/lib/tsload --all --json
  tsload status --state migration --wait 5m
  tsload status state-0 state-1 state-2 --wait 12h`,
		RunE: func(command *cobra.Command, named []string) error {
			states = append(states, named...)
			if len(states) == 0 {
				states = []string{defaultState}
			}
			if command.Flags().Changed("wait") && wait <= 0 {
				return errors.New("--wait must be above zero")
			}
			return a.status(command.Context(), states, all, wait)
		},
	}
	command.Flags().StringArrayVar(&states, "state", nil, "`DIR` that holds the journal; can be repeated (default \""+defaultState+"\")")
	_ = command.MarkFlagDirname("state")
	command.Flags().BoolVar(&all, "all", false, "list every file with its entry number, the delivered ones too")
	command.Flags().DurationVar(&wait, "wait", 0, "wait for up to this long, such as 5m, until all that is on disk now is delivered")
	return command
}

// status waits unless that is 0.
func (a *app) status(ctx context.Context, states []string, all bool, wait time.Duration) error {
	language := load.LanguageOf(os.Getenv)
	var waitErr error
	if wait > 0 {
		waitErr = load.Await(ctx, states, wait, language)
	}
	status, err := load.ReadStatus(states, all, language)
	if err != nil {
		return fault.Of(err)
	}
	report := struct {
		outcome
		Running      bool                     `json:"running"`
		Destinations []load.DestinationStatus `json:"destinations"`
		Memory       *load.MemoryStats        `json:"memory"`
		Sharded      []load.ShardedLoad       `json:"sharded,omitempty"`
		fault.Findings
	}{Sharded: status.Sharded, Running: len(status.Running) > 0, Destinations: status.Destinations, Memory: status.Memory()}
	if wait > 0 {
		report.Findings = findingsAfterWait(status)
	}
	if waitErr == nil {
		report.Problems = append(report.Problems, load.ShardProblems(status.Sharded)...)
	}
	if !a.json {
		a.printStatus(status, all)
		a.printShards(status.Sharded)
	}
	a.finish(ctx, &report, &report.Findings, waitErr, nil)
	return nil
}

func findingsAfterWait(status *load.Status) (found fault.Findings) {
	for _, d := range status.Destinations {
		name := d.Destination
		if !d.Shape.IsZero() {
			name += " with " + d.Shape.String()
		}
		// A shard's journal keeps the failures of files that have since been excluded, or are now another shard's.
		if d.Failed.Files > 0 && d.Shard.IsZero() {
			found.Problems = append(found.Problems, fault.New(fault.Refused, name, "%s failed", count(d.Failed.Files, "file")).Advise("the list says why"))
		}
		if d.UnmirroredPoints > 0 {
			found.Warnings = append(found.Warnings, fault.New(fault.Deletions, name, "it still has %s that the source has deleted", count(d.UnmirroredPoints, "point")).
				Advise("run the load with --mirror, or delete them there"))
		}
	}
	return found
}

func (a *app) printStatus(status *load.Status, all bool) {
	if len(status.Running) == 0 {
		a.stdout.printf("No load is running.")
	}
	for _, live := range status.Running {
		m := live.Memory
		a.stdout.printf("A load is running (process %d). Prefetched data takes %s of %s, with %s over the limit and %s.",
			live.PID, size(m.UsedBytes), size(m.LimitBytes), size(m.OverLimitBytes), count(m.OversizedAdmissions, "oversized admission"))
	}
	for _, d := range status.Destinations {
		a.stdout.printf("")
		a.stdout.printf("%s", d.Destination)
		total := func(t journal.Total) string { return count(t.Files, "file") + ", " + size(t.Bytes) }
		var rows [][]string
		if !d.Shard.IsZero() {
			rows = append(rows, []string{"shard", d.Shard.String()})
		}
		if !d.Shape.IsZero() {
			rows = append(rows, []string{"shape", d.Shape.String()})
		}
		if d.Dir != "" {
			rows = append(rows, []string{"state", d.Dir})
		}
		rows = append(rows, [][]string{{"delivered", total(d.Delivered)}, {"pending", total(d.Pending)}, {"failed", total(d.Failed)}}...)
		if d.UnmirroredPoints > 0 {
			rows = append(rows, []string{"unmirrored", count(d.UnmirroredPoints, "point") + " that the source has deleted"})
		}
		if d.Queue != nil {
			rows = append(rows, queueRows(d.Queue)...)
		}
		if d.Queue != nil && d.Queue.Outage != "" {
			rows = append(rows, []string{"outage", d.Queue.Outage})
		}
		if d.Explanation != "" {
			rows = append(rows, []string{"STALLED", d.Explanation})
		}
		a.stdout.printTable("  ", "ll", rows)
		a.printFiles(d.Files, all)
		a.printUnmirrored(d.Unmirrored, all)
	}
}

func queueRows(q *load.QueueStats) [][]string {
	if !q.Active {
		return [][]string{{"queue", "stopped; the load's log says why"}}
	}
	span := func(seconds float64) time.Duration {
		return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
	}
	buffered := map[bool]string{true: "is", false: "is not"}[q.NextBuffered]
	lag := count(q.LagEntries-q.LogLagEntries, "file") + ", " + size(q.LagBytes-q.LogLagBytes)
	if len(q.LogCursor) > 0 {
		lag += fmt.Sprintf("; in the log %s, %s", count(q.LogLagEntries, "write"), size(q.LogLagBytes))
	}
	return [][]string{
		{"queue", fmt.Sprintf("active, waiting for %s; holds %s; the next entry (%d) %s buffered", q.WaitingFor, size(q.MemoryBytes), q.Cursor, buffered)},
		{"lag", lag},
		{"deliveries", fmt.Sprintf("none for %v; last gap %v, longest %v", span(q.SinceDelivery), span(q.LastGap), span(q.LongestGap))},
		{"rounds", fmt.Sprintf("current %v, longest %v; the last ended %v ago", span(q.Round), span(q.LongestRound), span(q.SinceRound))},
	}
}

func (a *app) printFiles(files []journal.FileSummary, all bool) {
	rows, pending := [][]string{{"entry", "state", "file"}}, 0
	for _, f := range files {
		if f.State == journal.Pending {
			pending++
			if pending > pendingListed && !all {
				continue
			}
		}
		text := f.Path
		if f.PartsLoaded > 0 {
			text += " (" + count(f.PartsLoaded, "part") + " loaded)"
		}
		if f.Reason != "" {
			text += ": " + f.Reason
		}
		// A running server's files are not in the journal.
		entry := "-"
		if f.Entry > 0 {
			entry = fmt.Sprint(f.Entry)
		}
		rows = append(rows, []string{entry, string(f.State), text})
	}
	if len(rows) > 1 {
		a.stdout.printf("")
		a.stdout.printTable("  ", "rll", rows)
	}
	if pending > pendingListed && !all {
		a.stdout.printf("  and %s more pending; --all lists them", commas(pending-pendingListed))
	}
}

func (a *app) printUnmirrored(deletions []receipt.Deletion, all bool) {
	if len(deletions) == 0 {
		return
	}
	listed := deletions
	if !all {
		listed = deletions[:min(len(deletions), pendingListed)]
	}
	rows := [][]string{{"deleted at the source", "first time", "last time", "points"}}
	for _, d := range listed {
		rows = append(rows, []string{d.Series, fmt.Sprint(d.Start), fmt.Sprint(d.End), commas(d.Points)})
	}
	a.stdout.printf("")
	a.stdout.printTable("  ", "lrrr", rows)
	if len(listed) < len(deletions) {
		a.stdout.printf("  and %s more; --all lists them", commas(len(deletions)-len(listed)))
	}
}
