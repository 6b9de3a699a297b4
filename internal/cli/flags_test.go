package cli

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"tsload/internal/partition"
)

func TestParseMemory(t *testing.T) {
	for text, want := range map[string]int64{"512MiB": 512 << 20, "512m": 512 << 20, "2 GB": 2e9, "1.5G": 3 << 29, "64000000": 64e6} {
		got, err := parseMemory(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "512", "-1G", "1X", "63MB", "9999T"} {
		_, err := parseMemory(text)
		require.Error(t, err, text)
	}
}

func TestDoubtfulFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"split --interval=7":               "--interval 7 is taken as 7 milliseconds; add a unit, as in 7d, or 7ms if that is meant",
		"load --interval=86400":            "as in 86400s",
		"verify --origin=20240131":         "--origin 20240131 is taken as a timestamp, not as a date; write 2024-01-31 if the date is meant",
		"cat --from=20240131":              "write 2024-01-31 if",
		"cat --until=20240131080000":       "write 2024-01-31T08:00:00Z if",
		"cat --from=2024-01-31 08:00:00":   "--from '2024-01-31 08:00:00' is taken as UTC",
		"inspect --interval=7ms":           "",
		"split --interval=604800000":       "",
		"cat --from=1706688000000":         "",
		"cat --from=10000101":              "",
		"cat --from=2024-01-31":            "",
		"cat --until=2024-01-31 08:00:00Z": "",
	} {
		name, argument, _ := strings.Cut(flag, " ")
		command, _, err := new(app).rootCommand().Find([]string{name})
		require.NoError(t, err)
		require.NoError(t, command.ParseFlags([]string{argument}))
		warnings := doubtfulFlags(command)
		if want == "" {
			require.Empty(t, warnings, flag)
		} else {
			require.Len(t, warnings, 1, flag)
			require.ErrorContains(t, warnings[0], want)
		}
	}
}

func TestDefaultOut(t *testing.T) {
	for path, want := range map[string]string{"x/a.tsfile": "a.split", "data/": "data.split", "a.split": "a.split.split", ".tsfile": ".tsfile.split"} {
		require.Equal(t, want, defaultOut(path))
	}
}

func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"1d12h", "1.5s", "-9223372036854775808", "2024-01-01T00:00:00.5+08:00", "2024-01-01", "512MiB", "\x1b\xff\u202e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ms, err := partition.ParseInterval(text); err == nil {
			again, err := partition.ParseInterval(partition.FormatInterval(ms))
			require.NoError(t, err)
			require.Equal(t, ms, again)
		}
		for _, p := range []partition.Precision{partition.Millisecond, partition.Microsecond, partition.Nanosecond} {
			if at, err := p.ParseTime(text); err == nil {
				again, err := p.ParseTime(date(p, at))
				require.NoError(t, err)
				require.Equal(t, at, again)
			}
		}
		if bytes, err := parseMemory(text); err == nil {
			require.GreaterOrEqual(t, bytes, int64(64e6))
		}
		require.False(t, strings.ContainsFunc(escape(text), unicode.IsControl))
		require.True(t, utf8.ValidString(escape(text)))
	})
}
