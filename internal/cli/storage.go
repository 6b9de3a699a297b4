package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/storage"
)

// localFlags name what cannot be in an object store.
var localFlags = []string{"state", "spill-dir", "password-file", "source-password-file", "ca-file"}

// beginStorage prepares for the s3:// paths among a command's arguments and flags.
func (a *app) beginStorage(command *cobra.Command, args []string) (err error) {
	o := storage.Options{NamesStore: slices.ContainsFunc(args, storage.IsURL)}
	given := map[string][]string{}
	command.Flags().Visit(func(flag *pflag.Flag) {
		given[flag.Name] = []string{flag.Value.String()}
		if repeated, ok := flag.Value.(pflag.SliceValue); ok {
			given[flag.Name] = repeated.GetSlice()
		}
		o.NamesStore = o.NamesStore || slices.ContainsFunc(given[flag.Name], storage.IsURL)
	})
	for _, flag := range localFlags {
		if slices.ContainsFunc(given[flag], storage.IsURL) {
			return fault.New(fault.BadUsage, "", "--%s cannot be in S3", flag).Advise("name a path on this machine, or on a volume that is mounted here")
		}
	}
	if o.NamesStore && slices.Contains(given["mirror"], "true") {
		return errors.New("--mirror needs the folders of a running server, which cannot be in S3")
	}
	o.Follows = slices.Contains(given["follow"], "true")
	space := os.Getenv("TSLOAD_S3_SPACE")
	if o.NamesStore && space != "" {
		o.Space, err = parseSize(space, storage.LeastSpace)
		if err != nil {
			return fmt.Errorf("TSLOAD_S3_SPACE: %w", err)
		}
	}
	ctx, session := storage.Begin(command.Context(), o)
	a.store = session
	// Uploads must be aborted, and a service ends with its own exit code.
	a.mustEnd.Store(o.NamesStore && (command.Name() == "split" || command.Name() == "export") || o.Follows)
	command.SetContext(ctx)
	return nil
}

// endStorage adds to a command's findings what it could not know of the store, and returns what has stopped it.
func (a *app) endStorage(found *fault.Findings, stopped error) error {
	if a.store == nil || !a.store.NamesStore {
		return stopped
	}
	if stopped == nil && a.store.Ended() == nil && !a.store.Follows {
		reported := map[string]bool{}
		for _, e := range found.Problems {
			reported[e.File] = true
		}
		changes := fault.Tally{Keep: 20}
		for _, e := range a.store.Changes(mods.TextSuffix, mods.BinarySuffix) {
			if !reported[e.File] {
				changes.Add(e)
			}
		}
		found.Problems = append(found.Problems, changes.Faults()...)
	}
	// Once requests fail, files look missing or damaged that are not.
	switch {
	case a.store.Failure() != nil:
		*found = fault.Findings{Problems: fault.List{a.store.Failure()}}
		return nil //nolint:nilerr // it is among the problems, and no interrupt
	case a.store.Ended() != nil && !a.store.Follows:
		*found = fault.Findings{}
		return context.Canceled
	}
	return stopped
}
