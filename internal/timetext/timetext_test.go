package timetext

import (
	"errors"
	"math"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
)

func newParser(t require.TestingT, unit Unit, zone, format string) *Parser {
	p, err := New(unit, zone, format)
	require.NoError(t, err)
	return p
}

// assertReads also checks that success allocates nothing.
func assertReads(t *testing.T, p *Parser, text, want string) {
	t.Helper()
	instant, err := time.Parse(time.RFC3339Nano, want)
	require.NoError(t, err)
	bytes := []byte(text)
	got, err := p.Parse(bytes)
	if assert.NoError(t, err, text) {
		assert.Equal(t, instant.UTC(), p.unit.Time(got), text)
		assert.Zero(t, testing.AllocsPerRun(3, func() { _, _ = p.Parse(bytes) }), text)
	}
}

func refusal(t *testing.T, p *Parser, text string) *Error {
	t.Helper()
	_, err := p.Parse([]byte(text))
	refused, ok := errors.AsType[*Error](err)
	require.True(t, ok, "%q gave %v", text, err)
	return refused
}

func TestFormsThatNeedNoFormat(t *testing.T) {
	p := newParser(t, "ms", "+01:00", "")
	for want, texts := range map[string][]string{
		"2024-01-31T08:00:00+01:00": {
			"1706684400000", "+1706684400000", "1706684400000.0", "1706684400000,00", "000000001706684400000",
			"2024-01-31T08:00:00", "2024-01-31t08:00", "2024-01-31   8:00", "2024/1/31 8:00:00", "2024.01.31 08:00:00.000000000000",
			"20240131T080000", "20240131T0800", "20240131 08:00:00", "2024-01-31 8:00 AM", "2024-01-31 8am", "2024-01-31 8:00\u202fa.m.",
			"31-Jan-2024 08:00", "31 JANUARY 2024 08:00", "Jan 31, 2024 8:00 AM", "Jan. 31, 2024, 8:00:00 AM", "2024-Jan-31 08:00",
			"2024年1月31日 08:00", "2024年01月31日8:00:00", "2024/1/31 上午 8:00:00",
		},
		"2024-01-31T08:00:00Z": {
			"2024-01-31T08:00:00Z", "2024-01-31t08:00:00z", "2024-01-31 08:00 UTC", "2024-01-31 08:00:00GMT", "20240131T080000Z",
			"Wed, 31 Jan 2024 08:00:00 GMT", "Wednesday, January 31, 2024 8:00 AM -0000", "2024-01-31 08:00:00 +0000 UTC",
			"2024-01-31T16:00:00+08", "2024-01-31T16:00:00+0800", "2024-01-31T16:00 +08:00", "2024-01-31T16:05:43+08:05:43",
			"2024-01-31T16:00:00+08:00[Asia/Shanghai]", "2024-01-31 4:00 PM UTC+8", "2024-01-31T04:30:00-03:30", "2024-01-31 16:00:00 +0800 CST",
		},
		"2024-02-29T00:00:00+01:00":    {"2024-02-29", "2024/2/29", "29 Feb 2024", "2024年2月29日", "2024-02-28T24:00:00", "2024-02-29 12:00 AM"},
		"2024-09-01T12:00:00.25+01:00": {"2024-09-01T12:00:00.25", "2024-09-01T12:00:00,250000", "1 Sept 2024 12:00:00.25 PM", "20240901T120000.25"},
		"1969-12-31T23:59:59.999Z":     {"-1", "-1.0", "1969-12-31T23:59:59.999Z"},
		"0000-01-01T00:00:00Z":         {"0000-01-01T00:00:00Z"},
	} {
		for _, text := range texts {
			assertReads(t, p, text, want)
		}
	}
}

func TestRefusedTimes(t *testing.T) {
	p := newParser(t, "ms", "Europe/Berlin", "")
	for want, texts := range map[string][]string{
		"is empty":             {""},
		"spreadsheet":          {"1.69344E+12", "1e3", "1,69344E+12"},
		"--time-format s":      {"1693440000.5"},
		"does not fit 64 bits": {"9223372036854775808", "-9223372036854775809", "99999999999999999999999"},
		"never guessed":        {"01/02/2024", "31/01/2024 08:00", "24-01-31", "1.2.24 8:00"},
		"might be the day":     {"31-Jan-24"},
		"--precision us":       {"2024-01-31T08:00:00.0001Z"},
		"--precision ns":       {"2024-01-31T08:00:00.000000001Z"},
		"finer than ns":        {"2024-01-31T08:00:00.0000000001Z"},
		"leap second":          {"2016-12-31T23:59:60Z"},
		"a day that does not":  {"2023-02-29", "1900-02-29T00:00:00Z", "2024-13-01", "2024-04-31", "2024-00-10", "2024-01-00"},
		"a time of day":        {"2024-01-31T24:00:01", "2024-01-31T24:00:00.5", "2024-01-31T25:00", "2024-01-31T08:60", "2024-01-31 13:00 PM", "2024-01-31 0:00 PM"},
		"is a Wednesday":       {"Thu, 31 Jan 2024 08:00:00 GMT"},
		"+02:00 or +01:00":     {"2024-10-27 02:00:00", "2024-10-27 02:59:59.999"},
		"never happened":       {"2024-03-31 02:00:00", "2024-03-31 02:59:59.999"},
		"the zone CST":         {"2024-01-31 08:00:00 CST"},
		"neither an integer": {
			"now", "-", ".5", "1,000", "1 000", "0x10", "2024-01", "2024-01/31", "2024-01-31T", "2024-01-31T08", "2024-01-31T08:00:0",
			"2024-01-3108:00", "2024-01-31-08:00", "2024-01-31T08:00:00.", "2024-01-31T08:00.5", "2024-01-31T08:00:00+19:00",
			"2024-01-31T08:00:00+08:60", "2024-01-31T08:00:00+08:0", "2024-01-31T08:00:00[Asia/Shanghai]", "2024-01-31 08:00 Zone",
			"2024-01-31 08:00 +0100 PM", "08:00:00", "Jan 2024", "31 Foo 2024",
		},
	} {
		for _, text := range texts {
			assert.ErrorContains(t, refusal(t, p, text), want, text)
		}
	}
}

func TestTimeWithoutAnyZone(t *testing.T) {
	p := newParser(t, "ms", "", "")
	assert.ErrorIs(t, refusal(t, p, "2024-01-31 08:00:00"), ErrNoZone)
	assert.ErrorIs(t, refusal(t, p, "2024-01-31"), ErrNoZone)
	assert.NotErrorIs(t, refusal(t, p, "2024-02-31"), ErrNoZone)
	assertReads(t, p, "2024-01-31 08:00:00Z", "2024-01-31T08:00:00Z")
	_, err := p.FromLocal(0, "ms")
	assert.ErrorIs(t, err, ErrNoZone)
}

func TestSuggestedFormatsReadTheText(t *testing.T) {
	suggested := regexp.MustCompile(`--time-format '([^']*)'`)
	for text, readings := range map[string][]string{
		"01/02/2024":                     {"2024-02-01T00:00:00Z", "2024-01-02T00:00:00Z"},
		"1/2/2024 3:04 PM":               {"2024-02-01T15:04:00Z", "2024-01-02T15:04:00Z"},
		"01.02.2024, 03:04:05,25 +01:00": {"2024-02-01T02:04:05.25Z", "2024-01-02T02:04:05.25Z"},
		"01-02-03T04:05:06Z":             {"2003-02-01T04:05:06Z", "2003-01-02T04:05:06Z", "2001-02-03T04:05:06Z"},
		"01-Feb-03 04:05":                {"2003-02-01T04:05:00Z", "2001-02-03T04:05:00Z"},
	} {
		formats := suggested.FindAllStringSubmatch(refusal(t, newParser(t, "ms", "", ""), text).Advice, -1)
		require.Len(t, formats, len(readings), text)
		for i, format := range formats {
			assertReads(t, newParser(t, "ms", "UTC", format[1]), text, readings[i])
		}
	}
}

func TestEndsOfTheRange(t *testing.T) {
	for _, c := range []struct {
		format, text, beyond string
		want                 int64
	}{
		{"", "9223372036854775807", "9223372036854775808", math.MaxInt64},
		{"", "-9223372036854775808", "-9223372036854775809", math.MinInt64},
		{"s", "9223372036.854775807", "9223372036.854775808", math.MaxInt64},
		{"s", "-9223372036.854775808", "-9223372036.854775809", math.MinInt64},
		{"", "2262-04-11T23:47:16.854775807Z", "2262-04-11T23:47:16.854775808Z", math.MaxInt64},
		{"", "1677-09-21T00:12:43.145224192Z", "1677-09-21T00:12:43.145224191Z", math.MinInt64},
		{"", "1970-01-01T00:00:00Z", "2555-01-01T00:00:00Z", 0},
	} {
		p := newParser(t, "ns", "", c.format)
		got, err := p.Parse([]byte(c.text))
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
		assert.ErrorContains(t, refusal(t, p, c.beyond), "does not fit")
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][3]string{
		{"s", "1706688000.25", "2024-01-31T08:00:00.25Z"},
		{"s", "-0,5", "1969-12-31T23:59:59.5Z"},
		{"%s", "1706688000", "2024-01-31T08:00:00Z"},
		{"MS", "1706688000000.001", "2024-01-31T08:00:00.000001Z"},
		{"us", "1706688000000001", "2024-01-31T08:00:00.000001Z"},
		{"ns", "1706688000000001000", "2024-01-31T08:00:00.000001Z"},
		{"ns", "0", "1970-01-01T00:00:00Z"},
		{"ISO8601", "2024-01-31T08:00:00Z", "2024-01-31T08:00:00Z"},
		{"%d/%m/%Y %H:%M:%S.%f", "31/01/2024 08:00:00.5", "2024-01-31T08:00:00.5+01:00"},
		{"%d/%m/%Y %H:%M:%S.%f", "1/2/2024  8:00:00", "2024-02-01T08:00:00+01:00"},
		{"%-m/%-d/%y %r", "1/31/69 12:00:01.5 am", "1969-01-31T00:00:01.5+01:00"},
		{"%a %b %e %T %Z %Y", "Thu Feb  1 08:00:00 UTC 2024", "2024-02-01T08:00:00Z"},
		{"%Y%j", "2024366", "2024-12-31T00:00:00+01:00"},
		{"%F %T%.f%:z %Z", "2024-01-31 08:00:00.5+08:00 CST", "2024-01-31T00:00:00.5Z"},
		{"%F %T CST", "2024-01-31 08:00:00 CST", "2024-01-31T08:00:00+01:00"},
		{"%FT%TZ", "2024-01-31T08:00:00Z", "2024-01-31T08:00:00Z"},
		{"%F %R+08:00", "2024-01-31 08:00+08:00", "2024-01-31T00:00:00Z"},
		{"%%F%Y年%m月%d日%H时", "%F2024年1月31日8时", "2024-01-31T08:00:00+01:00"},
		{"yyyy-MM-dd HH:mm:ss.SSSXXX", "2024-01-31 08:00:00.123-02:00", "2024-01-31T10:00:00.123Z"},
		{"yyyy-MM-dd'T'HH:mm:ss'Z'", "2024-01-31T08:00:00Z", "2024-01-31T08:00:00Z"},
		{"yyyyMMddHHmmssSSS", "20240131080000123", "2024-01-31T08:00:00.123+01:00"},
		{"dd.MM.yy HH.mm.ss:SSS", "31.01.68 08.00.00:005", "2068-01-31T08:00:00.005+01:00"},
		{"EEE, d MMMM yyyy h 'o''clock' a", "Wed, 31 January 2024 8 o'clock PM", "2024-01-31T20:00:00+01:00"},
		{"2006.01.02 15:04:05.000", "2024.01.31 08:00:00.120", "2024-01-31T08:00:00.12+01:00"},
		{"1/2/2006 3:04PM", "1/31/2024 8:00PM", "2024-01-31T20:00:00+01:00"},
		{"02Jan_2006", "31Jan_2024", "2024-01-31T00:00:00+01:00"},
		{time.RFC3339Nano, "2024-01-31T08:00:00.5+08:00", "2024-01-31T00:00:00.5Z"},
		{time.UnixDate, "Thu Feb  1 08:00:00 GMT 2024", "2024-02-01T08:00:00Z"},
	} {
		assertReads(t, newParser(t, "us", "+01:00", c[0]), c[1], c[2])
	}
}

func TestTimesThatBreakTheirFormat(t *testing.T) {
	for _, c := range [][3]string{
		{"s", "1.0001", "--precision us"},
		{"ns", "1500", "--precision ns"},
		{"us", "1", "--precision us"},
		{"ms", "2024-01-31T08:00:00Z", "not a number"},
		{"%d/%m/%Y", "31/01/24", `at "24"`},
		{"%d/%m/%Y", "31/01/2024 08:00", `at " 08:00"`},
		{"%d/%m/%Y", "01/31/2024", "does not exist"},
		{"%F %R", "2024-01-31", "is shorter"},
		{"%Y%m%d", "2024131", "does not match"},
		{"%Y %j", "2023 366", "does not exist"},
		{"%Y %j", "2023 0", "does not exist"},
		{"%F %T %Z", "2024-01-31 08:00:00 CST", "the zone CST"},
		{"yyyy-MM-dd HH:mm:ss:SSS", "2024-01-31 08:00:00:5", "--time-format"},
	} {
		assert.ErrorContains(t, refusal(t, newParser(t, "ms", "UTC", c[0]), c[1]), c[2], c)
	}
}

func assertBadUsage(t *testing.T, err error, flag, want string) {
	t.Helper()
	require.Error(t, err, want)
	assert.Equal(t, fault.BadUsage, fault.Of(err).Code)
	assert.ErrorContains(t, err, flag)
	assert.ErrorContains(t, err, want)
}

func TestRefusedFormats(t *testing.T) {
	for format, want := range map[string]string{
		"yyyy-mm-dd":          "MM is the month",
		"yyyy-MM-dd HH:MM:ss": "mm is the minute",
		"yyyy-mm-dd HH:MM:ss": "MM is the month",
		"%Y-%M-%d":            "%m is the month",
		"%F %H:%m":            "%M is the minute",
		"YYYY-MM-dd":          "write yyyy",
		"yyyy-MM-DD":          "write dd",
		"yyyy-MM-dd HH:mm:SS": "ss is the second",
		"yyyy-MM-dd hh:mm":    "write HH",
		"2006-01-02 03:04":    "write 15",
		"%F %H:%M %p":         "write %I",
		"%F %H:%S":            "do not follow minutes",
		"%m/%d %T":            "has no year",
		"%Y-%d":               "has no month",
		"yyyy-MM":             "has no day",
		"%Y-%m-%D":            "month twice",
		"%F %j":               "twice",
		"%F %Q":               "unknown field %Q",
		"%F %":                "ends with a percent",
		"epoch":               "unknown field e",
		"yyyy-MM-dd'T":        "not closed",
	} {
		_, err := New("ms", "", format)
		assertBadUsage(t, err, "--time-format", want)
	}
}

func TestZones(t *testing.T) {
	for zone, offset := range map[string]string{
		"UTC": "Z", "utc": "Z", "Z": "Z", "GMT": "Z", "etc/utc": "Z", "+08:00": "+08:00", "+0800": "+08:00", "UTC+8": "+08:00",
		"gmt-3:30": "-03:30", "Asia/Kolkata": "+05:30", "america/new_york": "-05:00", "US/PACIFIC": "-08:00", "prc": "+08:00", "Egypt": "+02:00",
		"local": time.Date(2024, 1, 31, 8, 0, 0, 0, time.Local).Format("Z07:00"),
	} {
		assertReads(t, newParser(t, "ms", zone, "").Clone(), "2024-01-31 08:00", "2024-01-31T08:00:00"+offset)
	}
	for zone, want := range map[string]string{
		"CST": "ambiguous", "est": "ambiguous", "CEST": "ambiguous", "Mars/Olympus": "unknown", "+25:00": "unknown", "8": "unknown", "Asia": "unknown",
	} {
		_, err := New("ms", zone, "")
		assertBadUsage(t, err, "--timezone", want)
	}
	_, err := New("s", "", "")
	assertBadUsage(t, err, "--precision", "unknown unit")
}

func TestFromLocal(t *testing.T) {
	p := newParser(t, "ms", "Europe/Berlin", "")
	got, err := p.FromLocal(-1000, "us")
	require.NoError(t, err)
	assert.Equal(t, int64(-3_600_001), got)

	_, err = p.FromLocal(1, "ns")
	assert.ErrorContains(t, err, "--precision ns")
	_, err = p.FromLocal(math.MinInt64, "ms")
	assert.ErrorContains(t, err, "does not fit")
	_, err = p.FromLocal(time.Date(2024, 10, 27, 2, 30, 0, 0, time.UTC).UnixMilli(), "ms")
	assert.ErrorContains(t, err, "happened twice")
	_, err = p.FromLocal(0, "")
	assert.ErrorContains(t, err, "unknown unit")
}

func TestParseDate(t *testing.T) {
	for _, text := range []string{"2024-02-29", "2024/2/29", "2024.02.29"} {
		year, month, day, ok := ParseDate([]byte(text))
		assert.Equal(t, []any{2024, 2, 29, true}, []any{year, month, day, ok}, text)
	}
	for _, text := range []string{"", "2023-02-29", "29/02/2024", "24-02-29", "2024-02/29", "20240229", "2024-02-29 00:00", "2024-02-290"} {
		_, _, _, ok := ParseDate([]byte(text))
		assert.False(t, ok, text)
	}
}
