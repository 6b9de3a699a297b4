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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	return cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}
