package shard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/shard"
)

func TestParse(t *testing.T) {
	s, err := shard.Parse("2/3")
	require.NoError(t, err)
	require.Equal(t, shard.Shard{Index: 2, Count: 3}, s)
	for _, bad := range []string{"3/3", "0/0", "-1/2", "1", "a/b", "", "/3", "1/", "1/2/3", "+1/2", "0.5/2", "0/100001", "0/99999999999999999999"} {
		_, err := shard.Parse(bad)
		require.Error(t, err, bad)
	}
}

func TestOnlyAShardsOwnFolderNameIsTakenForIt(t *testing.T) {
	s, ok := shard.OfFolder("1-of-3")
	require.True(t, ok)
	require.Equal(t, "1/3", s.String())
	for _, other := range []string{"01-of-3", "3-of-3", "1-of-3.bak", "lost+found"} {
		_, ok := shard.OfFolder(other)
		require.False(t, ok, other)
	}
}

func TestRollHoldsEachShardAgainstWhatMostSaw(t *testing.T) {
	usual := shard.Fingerprint{Dataset: "a", Division: "x"}
	roll := shard.NewRoll(9, []shard.Standing{
		{Index: 0, State: shard.Finished, Fingerprint: shard.Fingerprint{Dataset: "a", Division: "y"}},
		{Index: 1, State: shard.Finished, Fingerprint: usual},
		{Index: 2, State: shard.Failed, Fingerprint: usual, Reason: "the disk is full"},
		{Index: 7, State: shard.Unfinished},
	})
	require.EqualError(t, roll.Problem(""), "not all 9 shards have finished: shards 3-6, 8 are missing, and shard 7 is running or was interrupted, "+
		"and shard 2 has failed (2: the disk is full), and shard 0 does not belong with the others (0: it had other settings than shard 1)")
	require.Nil(t, shard.NewRoll(1, []shard.Standing{{State: shard.Failed}, {State: shard.Finished}}).Problem(""))
}
