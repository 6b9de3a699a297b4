// Command tsload splits Apache TsFiles by time partition and verifies the result.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"tsload/internal/cli"
)

func main() { os.Exit(run()) }

func run() int {
	// A closed pipe is then a write error, and cannot end a split between two steps.
	signal.Ignore(syscall.SIGPIPE)
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		first := <-signals
		// A second signal ends the process at once.
		signal.Stop(signals)
		if first == syscall.SIGTERM {
			cancel(cli.ErrTerminated)
		}
		cancel(nil)
	}()
	return cli.RunProcess(ctx, os.Args[1:], os.Stdout, os.Stderr)
}
