package load

import (
	"cmp"

	"tsload/internal/fault"
	"tsload/internal/readback"
)

// A countSummary joins the counts of a destination's deliveries, so that a TTL or an emptied server is
// reported once.
type countSummary struct {
	readback.Summary
	// firstShort is the first entry of the journal whose count fell short, or 0.
	firstShort int64
}

// addCount comes for every delivery, also one that has failed. With Follow there is no end to wait for.
func (r *recorder) addCount(d *delivery) {
	if r.Follow {
		r.note(fault.Findings{Warnings: d.counted.Expired.Warnings()})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.PointsExpired += d.counted.Expired.Points()
	if r.Follow {
		return
	}
	r.counts.Add(d.counted.Counted)
	if len(d.counted.Problems) > 0 {
		first := waitingFor(d.Units)[0].Seq
		r.counts.firstShort = min(cmp.Or(r.counts.firstShort, first), first)
	}
}

func (r *recorder) finishCounts() {
	destination := r.report.Destination
	for _, warning := range r.counts.Expired.Warnings() {
		warning.File = destination
		r.warn(warning)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	all := &r.run.report.Findings
	all.Problems = r.counts.JoinAbsences(all.Problems, destination, replayAdvice(r.counts.firstShort))
}
