package cli

import (
	"context"
	"io"
	"time"

	"tsload/internal/dataset"
	"tsload/internal/fault"
)

// patience is how long a command has to end by itself after a signal.
const patience = 700 * time.Millisecond

// RunProcess is Run for a process that ends when it returns. It abandons a command that does not heed a signal at
// once, as when that lists, sorts or clears up a million files. That leaves what a kill does, which the next run heals.
func RunProcess(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := newApp(stdout, stderr)
	ended := make(chan int, 1)
	go func() { ended <- a.run(ctx, args) }()
	select {
	case exit := <-ended:
		return exit
	case <-ctx.Done():
	}
	select {
	case exit := <-ended:
		return exit
	case <-time.After(patience):
	}
	if a.mustEnd.Load() || !a.reporting.TryLock() {
		return <-ended
	}
	a.reportAbandoned()
	return exitInterrupted
}

// reportAbandoned does not wait for a reader of the output that has stopped.
func (a *app) reportAbandoned() {
	told := make(chan struct{})
	go func() {
		defer close(told)
		a.stderr.printf("tsload: interrupted")
		if a.printsJSON.Load() {
			a.stdout.printJSON(struct {
				outcome
				fault.Findings
			}{outcome: outcome{Interrupted: true, Seconds: a.seconds()}})
		}
	}()
	select {
	case <-told:
	case <-time.After(patience / 7):
	}
}

// clearUpIfFew lets a command that writes outputs publish the finished ones and remove the rest, unless they may be too many.
func (a *app) clearUpIfFew(data *dataset.Dataset) {
	const manyFiles = 2000
	if len(data.Files) < manyFiles {
		a.mustEnd.Store(true)
	}
}
