package split_test

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/split"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// parcelsOf returns what a file's parcels hold, and in how many steps they came. It requires that
// each is of one model and partition with its chunks in time order, and that each such pair ends with exactly one that is Last.
func parcelsOf(t require.TestingT, path string, settings partition.Settings, limit int64) (model tt.Model, steps int) {
	ctx := context.Background()
	src, err := source.Read(ctx, source.Input{Path: path, Real: path})
	require.NoError(t, err)
	defer src.Close()
	p, err := split.NewParceler(src, split.ParcelOptions{
		Settings: settings, MaxPartitions: split.DefaultMaxPartitions, Limit: limit, Pool: pipeline.NewPool(2, 64<<20),
		Target: split.Target{
			Reads: func(tsfile.Format) bool { return true },
			Adapt: func(m tsfile.Metadata) (tsfile.Metadata, []string) { return m, nil },
		},
	})
	require.NoError(t, err)
	defer p.Close()
	type lane struct {
		table bool
		slot  partition.Slot
	}
	model, ended := tt.Model{}, map[lane]bool{}
	for ; ; steps++ {
		parcels, err := p.Next(ctx)
		require.NoError(t, err)
		if len(parcels) == 0 {
			break
		}
		for _, one := range parcels {
			require.False(t, ended[lane{one.Table, one.Slot}])
			if ended[lane{one.Table, one.Slot}] = one.Last; one.Size == 0 {
				continue
			}
			require.True(t, one.Slot.Holds(one.MinTime, one.MaxTime))
			data, err := io.ReadAll(io.NewSectionReader(one.Data, 0, one.Size+1))
			require.NoError(t, err)
			file := tt.Open(t, data)
			for d, err := range file.Devices() {
				require.NoError(t, err)
				require.Equal(t, one.Table, d.Table)
				for _, s := range d.Series {
					for k := 1; k < len(s.Chunks) && s.Role != tsfile.ValueColumn; k++ {
						require.Greater(t, s.Chunks[k].Stats.Start, s.Chunks[k-1].Stats.End)
					}
				}
			}
			require.NoError(t, model.AddFile(file))
		}
	}
	for _, isEnded := range ended {
		require.True(t, isEnded)
	}
	return model, steps
}

func TestPropertyParcelsHoldExactlyThePointsUnderAnyLimit(t *testing.T) {
	forScenarios(t, func(t *rapid.T, s *scenario) {
		path := s.source()
		got, _ := parcelsOf(t, path, s.command("unused", path).Settings, 1<<rapid.IntRange(4, 16).Draw(t, "limit"))
		requireModel(t, s.file.Model(), got)
	})
}

func TestCorpusComesOutOfManyWindowsWhole(t *testing.T) {
	inSeveralSteps := 0
	for _, c := range tt.Cases(t, "corpus") {
		if c.Is("unsealed") || c.Is("encrypted") {
			continue
		}
		got, steps := parcelsOf(t, c.Path, c.Settings, 200)
		require.Equal(t, tt.Expected(t, c.Path), got.Digest(), c.Name)
		if steps > 2 {
			inSeveralSteps++
		}
	}
	require.Greater(t, inSeveralSteps, 20)
}
