package timetext

import (
	"math/big"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var units = rapid.SampledFrom([]Unit{"ms", "us", "ns"})

func TestEveryDayAgainstPackageTime(t *testing.T) {
	for day := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 10000; day = day.Add(24 * time.Hour) {
		year, month, dayOfMonth := day.Date()
		d := dateTime{year: year, month: int(month), day: dayOfMonth}
		after := dateTime{year: year, month: int(month), day: dayOfMonth + 1}
		monthGoesOn := day.Add(24*time.Hour).Day() > 1
		if !d.isRealDay() || after.isRealDay() != monthGoesOn || daysSinceEpoch(d.year, d.month, d.day)*secondsPerDay != day.Unix() {
			t.Fatalf("wrong about %v", day)
		}
	}
}

func TestReadsWhatPackageTimeWrites(t *testing.T) {
	formats := [][2]string{
		{time.RFC3339Nano, ""},
		{"2006/1/2 3:04:05,000000000 PM -0700", ""},
		{"20060102T150405.999999999Z0700", ""},
		{"Mon, 02 Jan 2006 15:04:05.999999999 -0700", ""},
		{"02/01/2006 15:04:05.000000000-07:00", "%d/%m/%Y %T.%f%z"},
		{"002 2006 03:04:05.999999999PM Z07:00", "DDD yyyy hh:mm:ss.SSSa XXX"},
		{"January _2 2006 15:04:05.999999999 -070000", "January _2 2006 15:04:05.999999999 -070000"},
	}
	rapid.Check(t, func(t *rapid.T) {
		unit := units.Draw(t, "unit")
		want := rapid.Int64().Draw(t, "timestamp")
		if unit != "ns" {
			want %= 60_000_000_000_000 * unit.TicksPerMillisecond() // keeps to years of four digits
		}
		zone := time.FixedZone("", 60*rapid.IntRange(-18*60, 18*60).Draw(t, "offset"))
		texts := map[string]string{strconv.FormatInt(want, 10): ""}
		for _, format := range formats {
			texts[unit.Time(want).In(zone).Format(format[0])] = format[1]
		}
		for text, format := range texts {
			got, err := newParser(t, unit, "", format).Parse([]byte(text))
			require.NoError(t, err, text)
			require.Equal(t, want, got, text)
		}
	})
}

// TestChangesOfClocks finds the instants of each wall time the plain way, by going through all the instants of a year.
func TestChangesOfClocks(t *testing.T) {
	const step = 15 * time.Minute
	for _, c := range []struct {
		zone string
		year int
	}{
		{"Europe/Berlin", 2024}, {"Europe/Berlin", 1947}, {"America/New_York", 2040}, {"America/St_Johns", 1988},
		{"Australia/Lord_Howe", 2024}, // by half an hour
		{"America/Sao_Paulo", 2017},   // at midnight
		{"Pacific/Apia", 2011},        // skips a day
		{"Pacific/Kwajalein", 1969},   // repeats 23 hours
	} {
		location, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		first := time.Date(c.year, 1, 1, 0, 0, 0, 0, time.UTC)
		last := first.AddDate(1, 0, 1)
		instants := map[int64][]int64{}
		for instant := first.AddDate(0, 0, -1); instant.Before(last.AddDate(0, 0, 1)); instant = instant.Add(step) {
			_, offset := instant.In(location).Zone()
			wall := instant.UnixMilli() + 1000*int64(offset)
			instants[wall] = append(instants[wall], instant.UnixMilli())
		}

		p := newParser(t, "ms", c.zone, "")
		refused := 0
		for wall := first; wall.Before(last); wall = wall.Add(step) {
			got, err := p.Parse([]byte(wall.Format(time.DateTime)))
			switch want := instants[wall.UnixMilli()]; {
			case len(want) == 0:
				require.ErrorContains(t, err, "never happened", "%v %v", c, wall)
				refused++
			case len(want) > 1:
				require.ErrorContains(t, err, "happened twice", "%v %v", c, wall)
				refused++
			case err != nil || got != want[0]:
				t.Fatalf("%v %v: got %d and %v, want %d", c, wall, got, err, want)
			}
		}
		assert.Positive(t, refused, c)
	}
}

func TestCachedDaysAgainstUncached(t *testing.T) {
	p := newParser(t, "ms", "Europe/London", "")
	rapid.Check(t, func(t *rapid.T) {
		// These days share one place in the cache, and fall in every season.
		day := cachedDays * rapid.Int64Range(-30, 30).Draw(t, "day")
		wall := day*secondsPerDay + rapid.Int64Range(0, secondsPerDay-1).Draw(t, "second")
		want, wantErr := p.zone.onlyOffset(wall)
		got, err := p.localOffset(wall)
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
	})
}

func TestScalingAgainstBigNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := units.Draw(t, "from"), units.Draw(t, "to")
		value := rapid.Int64().Draw(t, "value")
		value -= value % rapid.SampledFrom([]int64{1, 1e3, 1e6}).Draw(t, "round")
		want := new(big.Rat).Mul(big.NewRat(value, 1), big.NewRat(to.TicksPerMillisecond(), from.TicksPerMillisecond()))
		check := func(got int64, err error) {
			require.Equal(t, want.IsInt() && want.Num().IsInt64(), err == nil, "%v", err)
			if err == nil {
				require.Equal(t, want.Num().Int64(), got)
			}
		}
		check(Rescale(value, from, to))
		check(newParser(t, to, "UTC", "").FromLocal(value, from))
		check(newParser(t, to, "", string(from)).Parse(strconv.AppendInt(nil, value, 10)))
	})
}

func requireFastAgrees(t require.TestingT, p *Parser, text []byte) {
	got, err := p.Parse(text)
	want, wantErr := p.parseGeneral(text)
	require.Equal(t, wantErr, err, "%q", text)
	require.Equal(t, want, got, "%q", text)
}

var commonForms = []string{"2024-01-31T08:09:10.123+08:30", "1969-12-31 23:59:59", "2024-10-27T02:30:00Z", "1706688000000", "9223372036854775807"}

func TestFastPathsAgainstGeneral(t *testing.T) {
	p := newParser(t, "ms", "Europe/Berlin", "")
	for _, form := range commonForms {
		_, isInteger := readPlainInteger([]byte(form))
		require.True(t, isInteger || new(dateTime).readCommonISO([]byte(form)), form)
		for i := range len(form) {
			requireFastAgrees(t, p, []byte(form[:i]))
			for b := range 256 {
				text := []byte(form)
				text[i] = byte(b)
				requireFastAgrees(t, p, text)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range append([]string{"Wed, 31 Jan 2024 8:00 PM GMT+8", "2024年1月31日", "1/2/2024 8:00", "-1.50"}, commonForms...) {
		for _, format := range []string{"s", "%d/%m/%Y %H:%M", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", time.RFC1123} {
			f.Add([]byte(text), format)
		}
	}
	p := newParser(f, "ns", "Europe/Berlin", "")
	f.Fuzz(func(t *testing.T, text []byte, format string) {
		requireFastAgrees(t, p, text)
		got, err := p.Parse(text)
		instant, stdErr := time.Parse(time.RFC3339Nano, string(text))
		if err == nil && stdErr == nil {
			require.Equal(t, instant.UTC(), p.unit.Time(got))
		}

		formatted, err := New("us", "+01:00", format)
		if err != nil {
			assertBadUsage(t, err, "--time-format", "")
			return
		}
		if _, err := formatted.Parse(text); err != nil {
			require.IsType(t, &Error{}, err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, c := range []struct{ name, format, text string }{
		{"integer", "", "1706688000000"},
		{"seconds", "s", "1706688000.25"},
		{"offset", "", "2024-01-31T08:00:00.123+08:00"},
		{"zone", "", "2024-01-31 08:00:00"},
		{"general", "", "2024/1/31 8:00:00"},
		{"format", "%d/%m/%Y %T", "31/01/2024 08:00:00"},
	} {
		b.Run(c.name, func(b *testing.B) {
			p, text := newParser(b, "ms", "Europe/Berlin", c.format), []byte(c.text)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
