package split_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestAnUnfinishedFileOfAServerPointsToItsLog(t *testing.T) {
	unsealed := tt.ReadFile(t, tt.Corpus("v4-unsealed"))
	for size, code := range map[int]fault.Code{0: fault.NotTsFile, 3: fault.NotTsFile, 7: fault.Unsealed, len(unsealed): fault.Unsealed} {
		for _, salvage := range []bool{false, true} {
			path, server := inServer(t, unsealed[:size])
			advice := func() string {
				c := newCommand(t.TempDir(), 1000, server)
				c.Salvage = salvage
				if !salvage || size < len(unsealed) {
					return c.fail(t, code, path).Advice
				}
				warnings := c.run(t).Warnings
				i := slices.Index(codesOf(warnings), fault.Unsealed)
				require.GreaterOrEqual(t, i, 0, "%v", warnings)
				return warnings[i].Advice
			}
			wal := filepath.Join(server, "wal")
			require.Contains(t, advice(), wal+" is missing")

			tt.WriteFile(t, filepath.Join(wal, "root.m-0", "_0-0-0.wal"), []byte("log"))
			require.Contains(t, advice(), "write-ahead log, "+wal+", which tsload does not read: run FLUSH")

			tt.WriteFile(t, path+".resource", []byte{1})
			require.Contains(t, advice(), "the server had sealed it")
		}
	}
}

func TestAnEmptyFileElsewhereIsNotCalledHarmless(t *testing.T) {
	commandFor(t, nil).fail(t, fault.NotTsFile, "write-ahead log")
}
