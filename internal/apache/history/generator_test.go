package history

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var allFeatures = Features{Tables: true, AlterType: true, Comments: true, PartialWildcards: true}

func TestSeedDecidesHistory(t *testing.T) {
	require.Equal(t, Generate(1, allFeatures), Generate(1, allFeatures))
	require.NotEqual(t, len(Generate(1, allFeatures).Script()), len(Generate(2, allFeatures).Script()))
}

func TestEveryKindOfStepOccursWhereTheServersHaveIt(t *testing.T) {
	tree := []Kind{
		CreateDatabase, DropDatabase, Flush, Compact, StoppedPipe, SetTTL, Expire,
		InsertRow, InsertRows, InsertRecords, InsertTablet,
		CreateSeries, DescribeSeries, DeletePoints, DropSeries, DropDevice, UseTemplate,
	}
	tables := []Kind{CreateTable, AddColumn, SetAttribute, DeleteRows, DeleteDevices, DropColumn, DropTable}
	alters := []Kind{RetypeSeries, RetypeColumn}
	for _, c := range []struct {
		source, destination string
		want                []Kind
	}{
		{"1.3.7", "2.0.7", tree},
		{"2.0.1-beta", "2.0.7", slices.Concat(tree, tables)},
		{"2.0.7", "2.0.1-beta", slices.Concat(tree, tables, alters)},
		{"2.0.7", "2.0.7", slices.Concat(tree, tables, alters, []Kind{Comment})},
	} {
		seen := map[Kind]bool{}
		for seed := range uint64(30) {
			h := Generate(seed, FeaturesFor(c.source, c.destination))
			for _, step := range slices.Concat(h.Steps, h.Epilogue) {
				seen[step.Kind] = true
			}
		}
		require.ElementsMatch(t, c.want, slices.Collect(maps.Keys(seen)), "from %s to %s", c.source, c.destination)
	}
}

func TestKilledHistoriesLeaveRowsAndDeletionsInTheLog(t *testing.T) {
	unflushed := map[Kind]bool{}
	for seed := range uint64(30) {
		for _, step := range slices.Backward(GenerateKilled(seed, FeaturesFor("2.0.7", "2.0.7")).Steps) {
			if step.Kind == Flush {
				break
			}
			unflushed[step.Kind] = true
		}
	}
	require.Subset(t, slices.Collect(maps.Keys(unflushed)), []Kind{
		InsertRow, InsertRows, InsertRecords, InsertTablet, FlushOneSpace, Snapshot,
		DeletePoints, DropSeries, DropDevice, DeleteRows, DeleteDevices, DropColumn, DropTable,
	})
}

func TestWorkloadDoesOnlyWhatCanBeMirrored(t *testing.T) {
	seen := map[Kind]bool{}
	workload := NewWorkload(1, allFeatures)
	for range 2000 {
		for _, step := range workload.Next() {
			seen[step.Kind] = true
		}
	}
	require.ElementsMatch(t, []Kind{
		CreateDatabase, CreateSeries, CreateTable, AddColumn, Flush,
		InsertRow, InsertRows, InsertRecords, InsertTablet, DeletePoints, DropSeries, DeleteRows,
	}, slices.Collect(maps.Keys(seen)))
}

func TestScriptReadsBack(t *testing.T) {
	for seed := range uint64(200) {
		h := Generate(seed, allFeatures)
		if seed%2 == 1 {
			h = GenerateKilled(seed, allFeatures)
		}
		for i := range h.Steps {
			h.Steps[i].Rows = nil
		}
		require.Equal(t, h, ParseScript(h.Script()), "seed %d", seed)
	}
}
