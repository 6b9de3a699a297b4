package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tsload/internal/load"
	"tsload/internal/shard"
)

const shardHelp = `With --shard I/N, N runs of the same command share the work, on one machine or many. Each takes about
the same number of bytes, in whole partitions of databases, and needs no word from the others.`

func addShardFlag(command *cobra.Command, s *shard.Shard, verb string) {
	command.Flags().Var(flagOf(s, "I/N", "", shard.Parse), "shard", verb+" only share I of N, counted from 0")
}

// shardRows returns none for a nil share.
func shardRows(s *shard.Share) [][]string {
	if s == nil {
		return nil
	}
	return [][]string{{"shard", fmt.Sprintf("%v has %s of %s, about %s of %s", s.Shard, commas(s.Units), count(s.TotalUnits, "unit"), size(s.Bytes), size(s.TotalBytes))}}
}

func (a *app) printShards(loads []load.ShardedLoad) {
	for _, l := range loads {
		with := ""
		if !l.Shape.IsZero() {
			with = " with " + l.Shape.String()
		}
		a.stdout.printf("")
		a.stdout.printf("%d of %s finished%s", len(l.Shards.In(shard.Finished)), count(l.Count, "shard"), with)
		var rows [][]string
		for _, s := range l.Shards {
			detail := s.Folder
			if s.Reason != "" {
				detail += ": " + s.Reason
			}
			rows = append(rows, []string{shard.Shard{Index: s.Index, Count: l.Count}.String(), string(s.State), detail})
		}
		a.stdout.printTable("  ", "rll", rows)
	}
}
