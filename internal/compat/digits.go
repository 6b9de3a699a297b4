package compat

import (
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

const (
	// usualDigits is the default of a server's float_precision.
	usualDigits = 2
	// seriesSampled is enough, since a server has one float_precision for all its series.
	seriesSampled = 8
)

// DigitsWarning returns a warning if a file keeps more decimals of its RLE or TS_2DIFF floats than servers
// do by default, and otherwise nil. They arrive whole, but a compaction encodes them again with the server's
// own number. It passes over damage, which reading the file will find.
func DigitsWarning(f *walk.File) *fault.Error {
	sampled := 0
	for d, err := range f.Devices() {
		if err != nil {
			return nil
		}
		for _, s := range d.LiveColumns() {
			if !s.Chunks[0].ScalesFloats() {
				continue
			}
			digits := digitsOf(d.Whole(s, &s.Chunks[0]))
			if digits > usualDigits {
				return fault.New(fault.NotCarried, f.Path, "its floats have %d decimals, and a server's compaction rounds such floats to its float_precision, %d by default", digits, usualDigits).
					In(d.NameOf(s)).Advise("set float_precision on the destination to the old server's")
			}
			sampled++
			if sampled == seriesSampled {
				return nil
			}
		}
	}
	return nil
}

// digitsOf goes by the first page that has values, and returns 0 if none can be read.
func digitsOf(span tsfile.Span) int {
	var r tsfile.Reader
	if r.Load(func(yield func(*tsfile.Span) bool) { yield(&span) }) != nil {
		return 0
	}
	c, err := r.UncheckedColumn(span)
	for i := 0; err == nil && i < len(c.Pages); i++ {
		if c.Pages[i].Stats.Count == 0 {
			continue
		}
		body, err := r.Body(c, &c.Pages[i])
		if err != nil {
			return 0
		}
		return encoding.ScaledDigits(body.Values)
	}
	return 0
}
