package cli

import (
	"github.com/spf13/cobra"

	"tsload/internal/dataset"
)

// addDatasetFlags is for the commands that work on a view.
func addDatasetFlags(command *cobra.Command, o *dataset.Options) {
	command.Flags().StringArrayVar(&o.Exclude, "exclude", nil, "leave out the files and folders that match this `GLOB`; can be repeated")
	command.Flags().StringArrayVar(&o.Prefer, "prefer", nil, "the `DIR` that wins where replicas differ; can be repeated, and the earlier wins")
	_ = command.MarkFlagDirname("prefer")
}

// datasetRows returns the rows of a summary that say which files counted.
func datasetRows(dataset.Summary) [][]string { return nil }

// expect adds to the bar's total, as comparing replicas comes before a command's own work.
func (p *progress) expect(bytes int64) { p.total.Add(bytes) }
