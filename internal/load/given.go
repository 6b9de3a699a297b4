package load

import (
	"cmp"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/partition"
)

// Given are the partition settings that the user stated, if any.
type Given struct {
	IntervalMS, OriginMS *int64
	Precision            partition.Precision
}

// agreeWith returns the server's settings, with the given ones for those it would not tell.
func (g Given) agreeWith(about iotdb.Server, url string) (partition.Settings, error) {
	contradiction := func(flag string, given, actual any) (partition.Settings, error) {
		return partition.Settings{}, fault.New(fault.BadUsage, url, "--%s is %v, but the server has %v", flag, given, actual).
			Advise("leave the flag out; if the files' timestamps are in another unit than the server's, name that with --source-precision")
	}
	differ := func(a, b *int64) bool { return a != nil && b != nil && *a != *b }
	switch {
	case g.Precision != "" && g.Precision != about.Precision:
		return contradiction("precision", g.Precision, about.Precision)
	case differ(g.IntervalMS, about.IntervalMS):
		return contradiction("interval", partition.FormatInterval(*g.IntervalMS), partition.FormatInterval(*about.IntervalMS))
	case differ(g.OriginMS, about.OriginMS):
		return contradiction("origin", *g.OriginMS, *about.OriginMS)
	case g.IntervalMS == nil && about.IntervalMS == nil:
		return partition.Settings{}, fault.New(fault.BadUsage, url, "this user may not ask the server for its partition interval").
			Advise("give its time_partition_interval with --interval, and its time_partition_origin, if not 0, with --origin; or GRANT the user MAINTAIN, which is SYSTEM from 2.0.7 on")
	}
	return partition.Settings{
		IntervalMS: *cmp.Or(about.IntervalMS, g.IntervalMS), OriginMS: *cmp.Or(about.OriginMS, g.OriginMS, new(int64)), Precision: about.Precision,
	}, nil
}
