package split_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestAnUnfinishedFileOfAServerSaysWhereItsRowsAre(t *testing.T) {
	unsealed := tt.ReadFile(t, tt.Corpus("v4-unsealed"))
	for size, cutCode := range map[int]fault.Code{0: fault.NotTsFile, 3: fault.NotTsFile, 7: fault.Unsealed, len(unsealed): fault.Unsealed} {
		for _, salvage := range []bool{false, true} {
			path, server := inServer(t, unsealed[:size])
			complaint := func(code fault.Code) string {
				c := newCommand(t.TempDir(), 1000, server)
				c.Salvage = salvage
				if !salvage || size < len(unsealed) {
					return new(c.fail(t, code, path)).Error()
				}
				report, _ := c.check(t)
				i := slices.Index(codesOf(report.Warnings), code)
				require.GreaterOrEqual(t, i, 0, "%v", report.Warnings)
				return report.Warnings[i].Error()
			}
			require.Contains(t, complaint(fault.NoLog), "its write-ahead log is missing")

			tt.WriteFile(t, path+".resource", []byte{1})
			require.Contains(t, complaint(cutCode), "the server had sealed it")
		}
	}
}

func TestAnEmptyFileElsewhereIsNotCalledHarmless(t *testing.T) {
	commandFor(t, nil).fail(t, fault.NotTsFile, "write-ahead log")
}
