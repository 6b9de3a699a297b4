package cli

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load"
)

// pendingListed is how many pending files the text shows without --all.
const pendingListed = 10

type destinationStatus struct {
	journal.Summary
	// Queue is nil unless a running load has this destination.
	Queue *load.QueueStats `json:"queue"`
	// Explanation says why the queue is stalled, if it is.
	Explanation string `json:"explanation,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	var state string
	var all bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what a load has delivered, what is pending, what failed, and why it has stalled",
		Long: `Show, for each destination in a state folder, which files are delivered, pending and failed.
While a load is running, also show its queues, and say why one is stalled. It changes nothing, and
exits 0 whenever it can read the state.`,
		Example: `  tsload status
  tsload status --state /var/lib/tsload --all --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			summaries, err := journal.Summarize(state, all)
			if err != nil {
				return fault.Of(err)
			}
			report := struct {
				outcome
				Running      bool                `json:"running"`
				Destinations []destinationStatus `json:"destinations"`
				Memory       *load.MemoryStats   `json:"memory"`
				fault.Findings
			}{Destinations: []destinationStatus{}}
			live := load.ReadLive(state)
			report.Running = live != nil
			if live != nil {
				report.Memory = &live.Memory
			}
			report.Destinations = append(report.Destinations, withLive(summaries, live)...)
			if !a.json {
				a.printStatus(report.Destinations, live, all)
			}
			a.finish(command.Context(), &report, &report.Findings, nil, nil)
			return nil
		},
	}
	addStateFlag(command, &state)
	command.Flags().BoolVar(&all, "all", false, "list every file with its entry number, the delivered ones too")
	return command
}

func withLive(summaries []journal.Summary, live *load.Live) (list []destinationStatus) {
	for _, s := range summaries {
		list = append(list, destinationStatus{Summary: s})
	}
	if live == nil {
		return list
	}
	for _, q := range live.Queues {
		i := slices.IndexFunc(list, func(s destinationStatus) bool { return s.Destination == q.Destination })
		if i < 0 {
			i, list = len(list), append(list, destinationStatus{Summary: journal.Summary{Destination: q.Destination, Cursor: q.Cursor, Files: []journal.FileSummary{}}})
		}
		list[i].Queue = &q
		if q.Stalled {
			list[i].Explanation = q.Explain(load.LanguageOf(os.Getenv))
		}
	}
	return list
}

func (a *app) printStatus(destinations []destinationStatus, live *load.Live, all bool) {
	if live == nil {
		a.stdout.printf("No load is running.")
	} else {
		m := live.Memory
		a.stdout.printf("A load is running (process %d). Prefetched data takes %s of %s, with %s over the limit and %s.",
			live.PID, size(m.UsedBytes), size(m.LimitBytes), size(m.OverLimitBytes), count(m.OversizedAdmissions, "oversized admission"))
	}
	for _, d := range destinations {
		a.stdout.printf("")
		a.stdout.printf("%s", d.Destination)
		total := func(t journal.Total) string { return count(t.Files, "file") + ", " + size(t.Bytes) }
		rows := [][]string{{"delivered", total(d.Delivered)}, {"pending", total(d.Pending)}, {"failed", total(d.Failed)}}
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
	return [][]string{
		{"queue", fmt.Sprintf("active, waiting for %s; holds %s; the next entry (%d) %s buffered", q.WaitingFor, size(q.MemoryBytes), q.Cursor, buffered)},
		{"lag", count(q.LagEntries, "file") + ", " + size(q.LagBytes)},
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
		rows = append(rows, []string{fmt.Sprint(f.Entry), string(f.State), text})
	}
	if len(rows) > 1 {
		a.stdout.printf("")
		a.stdout.printTable("  ", "rll", rows)
	}
	if pending > pendingListed && !all {
		a.stdout.printf("  and %s more pending; --all lists them", commas(pending-pendingListed))
	}
}
