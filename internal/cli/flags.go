package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/partition"
)

// A parsedFlag is a flag whose value a function reads.
type parsedFlag[T any] struct {
	value      *T
	kind, text string
	parse      func(string) (T, error)
}

func flagOf[T any](value *T, kind, shownDefault string, parse func(string) (T, error)) *parsedFlag[T] {
	return &parsedFlag[T]{value, kind, shownDefault, parse}
}

func (f *parsedFlag[T]) String() string { return f.text }
func (f *parsedFlag[T]) Type() string   { return f.kind }

func (f *parsedFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.value, err = f.parse(text)
	return err
}

func completeWith(command *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func addPrecisionFlag(command *cobra.Command, p *partition.Precision) {
	*p = partition.Default.Precision
	command.Flags().Var(flagOf(p, "UNIT", "ms", partition.ParsePrecision), "precision", "unit of the files' timestamps: ms, us or ns")
	completeWith(command, "precision", "ms", "us", "ns")
}

func addPartitionFlags(command *cobra.Command, s *partition.Settings, shownInterval string) {
	*s = partition.Default
	flags := command.Flags()
	flags.Var(flagOf(&s.IntervalMS, "DURATION", shownInterval, partition.ParseInterval), "interval", "length of a partition, such as 90m, 1d or 1w, or milliseconds")
	flags.Var(flagOf(&s.OriginMS, "TIME", "0", partition.Millisecond.ParseTime), "origin", "start of partition 0, in milliseconds or as a time, which is in UTC unless it has a zone")
	addPrecisionFlag(command, &s.Precision)
	completeWith(command, "interval", "1h", "1d", "7d")
}

// doubtfulFlags returns a warning for each of a command's values that is legal, but may not mean what it seems to.
func doubtfulFlags(command *cobra.Command) (warnings fault.List) {
	for _, f := range []struct {
		name  string
		doubt func(name, text string) *fault.Error
	}{{"interval", doubtInterval}, {"origin", doubtTime}, {"from", doubtTime}, {"until", doubtTime}} {
		flag := command.Flag(f.name)
		if flag == nil || !flag.Changed {
			continue
		}
		warning := f.doubt(f.name, strings.TrimSpace(flag.Value.String()))
		if warning != nil {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// doubtInterval suspects days or seconds, such as 7 or 86400, in a bare number that is not whole seconds.
func doubtInterval(name, text string) *fault.Error {
	ms, err := strconv.ParseInt(text, 10, 64)
	isBare := err == nil
	if !isBare || ms%1000 == 0 {
		return nil
	}
	likelyUnit := "d"
	if ms >= 1000 {
		likelyUnit = "s"
	}
	return fault.New(fault.BadUsage, "", "--%s %s is taken as %s", name, text, count(ms, "millisecond")).
		Advise("add a unit, as in %d%s, or %[1]dms if that is meant", ms, likelyUnit)
}

func doubtTime(name, text string) *fault.Error {
	if partition.LacksZone(text) {
		return fault.New(fault.BadUsage, "", "--%s '%s' is taken as UTC", name, text).
			Advise("end it with a zone such as +08:00 if another is meant, or with Z")
	}
	for digits, proper := range map[string]string{"20060102": time.DateOnly, "200601021504": time.RFC3339, "20060102150405": time.RFC3339} {
		date, err := time.Parse(digits, text)
		if err == nil && 1970 <= date.Year() && date.Year() < 2100 {
			return fault.New(fault.BadUsage, "", "--%s %s is taken as a timestamp, not as a date", name, text).
				Advise("write %s if the date is meant", date.Format(proper))
		}
	}
	return nil
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?b)?|b)?$`)

func parseMemory(text string) (int64, error) { return parseSize(text, memory.Least) }

func parseRate(text string) (int64, error) { return parseSize(strings.TrimSuffix(text, "/s"), 1e3) }

// parseSize reads 512MiB and 512M as powers of 1024, and 512MB as powers of 1000.
func parseSize(text string, least int64) (int64, error) {
	m := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return 0, errors.New("use a size such as 512MiB or 2GB")
	}
	bytes, _ := strconv.ParseFloat(m[1], 64)
	base := 1024.0
	if m[3] == "b" {
		base = 1000
	}
	if m[2] != "" {
		for range strings.Index("kmgt", m[2]) + 1 {
			bytes *= base
		}
	}
	if bytes < float64(least) || bytes > 1<<50 {
		return 0, fmt.Errorf("it must be from %s to 1024 TiB", size(least))
	}
	return int64(bytes), nil
}

func parseLogLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(text)) != nil {
		return 0, errors.New("use debug, info, warn or error")
	}
	return level, nil
}
