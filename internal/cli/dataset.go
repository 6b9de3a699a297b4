package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
)

// addListingFlags is for every command that takes a PATH. One that has its own --salvage must have added it before.
func addListingFlags(command *cobra.Command, o *dataset.Options) {
	flags := command.Flags()
	flags.StringArrayVar(&o.Exclude, "exclude", nil, "leave out the files and folders whose paths end in this `GLOB`; can be repeated")
	flags.StringArrayVar(&o.WAL, "wal", nil, "the `DIR` of a server's write-ahead log, if it is not beside its data; can be repeated")
	flags.BoolVar(&o.NoWAL, "no-wal", false, "go without the rows that a server had not flushed")
	flags.StringVar(&o.SpillDir, "spill-dir", "", "`DIR` for temporary files (default: the system's)")
	if flags.Lookup("salvage") == nil {
		flags.BoolVar(&o.Salvage, "salvage", false, "keep what comes before damage in a write-ahead log")
	}
	addRowFlags(command, o)
	_ = command.MarkFlagDirname("wal")
	_ = command.MarkFlagDirname("spill-dir")
}

// addDatasetFlags is for the commands that work on a view.
func addDatasetFlags(command *cobra.Command, o *dataset.Options) {
	addListingFlags(command, o)
	command.Flags().StringArrayVar(&o.Prefer, "prefer", nil, "the `DIR` that wins where replicas differ; can be repeated, and the earlier wins")
	_ = command.MarkFlagDirname("prefer")
}

// expect adds to the bar's total, as comparing replicas comes before a command's own work.
func (p *progress) expect(bytes int64) { p.total.Add(bytes) }

// datasetRows returns the rows of a summary that say which files counted.
func datasetRows(s dataset.Summary) (rows [][]string) {
	rows = append(conversionRows(s.Converted), recoveryRows(s.WAL)...)
	if len(s.Excluded) > 0 {
		rows = append(rows, []string{"excluded", fmt.Sprintf("%s, by --exclude %s", count(len(s.Excluded), "file"), strings.Join(s.Exclude, ", "))})
	}
	for _, folders := range s.Disks {
		const shown = 4
		if len(folders) > shown {
			folders = []string{folders[0], count(len(folders)-1, "other folder")}
		}
		rows = append(rows, []string{"disks", strings.Join(folders, " and ") + " are taken for disks of one DataNode"})
	}
	r := s.Replicas
	var outcomes []string
	if r.Same > 0 {
		outcomes = append(outcomes, "the same in "+commas(r.Same))
	}
	if len(r.Preferred) > 0 {
		outcomes = append(outcomes, "settled by --prefer in "+commas(len(r.Preferred)))
	}
	if r.Different > 0 {
		outcomes = append(outcomes, "different in "+commas(r.Different))
	}
	if len(outcomes) > 0 {
		compared := count(r.Same+len(r.Preferred)+r.Different, "region partition")
		rows = append(rows, []string{"replicas", fmt.Sprintf("%s compared: %s", compared, strings.Join(outcomes, ", "))})
	}
	if r.FilesSetAside > 0 {
		rows = append(rows, []string{"set aside", count(r.FilesSetAside, "file") + ", as another replica counts"})
	}
	if r.FilesHeldBack > 0 {
		rows = append(rows, []string{"held back", count(r.FilesHeldBack, "file") + ", until --prefer names the folder that wins"})
	}
	return rows
}

func recoveryRows(r manifest.Recovery) (rows [][]string) {
	if r.Files > 0 {
		var logs []string
		for _, dir := range r.Logs {
			logs = append(logs, dataset.ShortPath(dir))
		}
		rows = append(rows, []string{"recovered", fmt.Sprintf("%s of %s from %s", count(r.Rows, "row"), count(r.Files, "unflushed file"), strings.Join(logs, ", "))})
	}
	if len(r.LeftOut) > 0 {
		rows = append(rows, []string{"left out", describeLeftOut(r.LeftOut) + ", by --no-wal"})
	}
	for _, damage := range r.Salvaged {
		loss := "lost part of the log"
		if damage.Offset > 0 {
			loss = fmt.Sprintf("lost the log from offset %d on", damage.Offset)
		}
		rows = append(rows, []string{"salvaged", dataset.ShortPath(damage.File) + ": " + loss})
	}
	return rows
}

func describeLeftOut(files []manifest.Unflushed) string {
	var rows int64
	counted := 0
	for _, f := range files {
		if f.Rows != nil {
			rows += *f.Rows
			counted++
		}
	}
	amount := count(rows, "row")
	switch {
	case counted == 0:
		amount = "the rows"
	case counted < len(files):
		amount = "at least " + amount
	}
	return amount + " of " + count(len(files), "unflushed file")
}

// A settingsChoice is the partition settings of a command that reads a server's folders.
type settingsChoice struct {
	partition.Settings
	// taken has the names of those that the server's properties gave.
	taken []string
	from  string
	// warnings has one if the precision is not the server's.
	warnings fault.List
}

// chooseSettings puts the server's settings in place of the defaults of the flags that are absent. An output
// folder, whose manifest may be nil, keeps those that it was begun with.
func chooseSettings(command *cobra.Command, flags partition.Settings, server dataset.ServerSettings, out *manifest.Manifest) settingsChoice {
	c := settingsChoice{Settings: flags, from: dataset.ShortPath(server.File)}
	servers := server.Over(flags)
	defaults := servers
	if out != nil {
		defaults = out.Settings
	}
	isOpen := func(flag string, isKnown bool) bool { return isKnown && !command.Flags().Changed(flag) }
	note := func(flag string, isServers bool) {
		if isServers {
			c.taken = append(c.taken, flag)
		}
	}
	if isOpen("precision", server.Precision != "") {
		c.Precision = defaults.Precision
		note("precision", c.Precision == servers.Precision)
	}
	if isOpen("interval", server.IntervalMS != nil) {
		c.IntervalMS = defaults.IntervalMS
		note("interval", c.IntervalMS == servers.IntervalMS)
	}
	if isOpen("origin", server.OriginMS != nil) {
		c.OriginMS = defaults.OriginMS
		note("origin", c.OriginMS == servers.OriginMS)
	}
	if c.Precision != servers.Precision {
		advice := "leave out --precision, which converts nothing"
		if !command.Flags().Changed("precision") {
			advice = fmt.Sprintf("the output folder was begun that way; name another, or use --force with --precision %s", server.Precision)
		}
		c.warnings = fault.List{fault.New(fault.Precision, c.from, "the server's timestamps are in %s, but they are taken for %s", server.Precision, c.Precision).Advise("%s", advice)}
	}
	return c
}

func (c settingsChoice) rows() [][]string {
	if len(c.taken) == 0 {
		return nil
	}
	return [][]string{{"settings", strings.Join(c.taken, ", ") + " from " + c.from}}
}
