package readback

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/timerange"
)

// Counted is what a server showed.
type Counted struct {
	// Points is how many were looked for, and Extra how many more the server has in those series and about those times.
	Points, Extra int64
	// Expired are not among the Points.
	Expired Expired
	// Problems are the series of which it has fewer, or the places of which it has nothing. They name no file.
	Problems fault.List

	absences []absence
	// anyFound says that the server may have some of what was looked for.
	anyFound bool
}

// A countCheck holds some Counts against a server's, one part after another.
type countCheck struct {
	*Counts
	recount func(ctx context.Context, times timerange.Range, to *Counts) error
	catalog *catalog
	ttls    *ttls
	clock   *clock

	counted  Counted
	problems fault.Tally
	// These are of the part in hand.
	census     census
	shortfalls []seriesProblem
	unreadable fault.List
}

// Check asks the server for its counts. More is no problem, since it may have had other data.
func (c *Counts) Check(ctx context.Context, conn *iotdb.Conn) (Counted, error) {
	k := &countCheck{recount: c.Recount, catalog: newCatalog(conn), ttls: newTTLs(conn), clock: &clock{conn: conn}}
	k.problems.Keep = problemsOfEachKind
	for part, err := range c.parts() {
		if err == nil {
			err = k.checkPart(ctx, part)
		}
		if err != nil {
			return Counted{}, err
		}
	}
	k.counted.Problems = k.problems.Faults()
	return k.counted, nil
}

func (k *countCheck) checkPart(ctx context.Context, part *Counts) error {
	k.Counts, k.census, k.shortfalls, k.unreadable = part, census{}, nil, nil
	byTTL, err := part.byTTL(ctx, k.ttls)
	if err != nil {
		return err
	}
	for _, ms := range slices.Sorted(maps.Keys(byTTL)) {
		if err := k.checkUnder(ctx, ms, byTTL[ms]); err != nil {
			return err
		}
	}
	absences, others := k.census.condense(k.shortfalls, emptyAdvice)
	tallyProblems(&k.problems, absences, k.unreadable, others)
	k.counted.absences = append(k.counted.absences, absences...)
	k.counted.anyFound = k.counted.anyFound || k.census.anyFound()
	return nil
}

// checkUnder checks the devices whose TTL is ms.
func (k *countCheck) checkUnder(ctx context.Context, ms int64, tallies []*tally) error {
	var live timerange.Range
	var answer serverCounts
	err := k.clock.whileLive(ctx, ms, earliestOf(tallies), func(times timerange.Range) (err error) {
		live = times
		answer, err = k.askServer(ctx, k.catalog, tallies, live)
		return err
	})
	if err != nil {
		return err
	}
	k.unreadable = append(k.unreadable, answer.problems...)

	// Statistics cannot tell how much of a chunk lies after the boundary, so the files must.
	var recounted *Counts
	isCut := func(t *tally) bool { return t.times.Overlaps(live) && !live.Covers(t.times) }
	if k.recount != nil && slices.ContainsFunc(tallies, isCut) {
		recounted = k.empty()
		recounted.only = k.tallies
		if err := k.recount(ctx, live, recounted); err != nil {
			return err
		}
	}
	for _, t := range tallies {
		wanted := t
		switch {
		case !t.times.Overlaps(live):
			wanted = &tally{}
		case isCut(t) && recounted != nil:
			wanted = recounted.tallyOf(t.id)
		}
		if answer.unreadable[t.id] {
			k.census.add(k.nameOf(t.id), noAmount(), true)
		} else {
			k.judge(t, wanted, live)
		}
	}
	return nil
}

// judge compares the server's counts in t with those of what is live of it.
func (k *countCheck) judge(t, wanted *tally, live timerange.Range) {
	device := k.nameOf(t.id)
	times := t.times.Intersect(live)
	positions := wanted.positions()
	for _, s := range t.series {
		var want int64
		if i, ok := positions[s.name]; ok {
			want = wanted.series[i].want
		}
		if s.name != "" {
			k.counted.Points += want
			k.counted.Extra += max(s.got-want, 0)
		}
		if s.name != "" && want < s.want {
			k.counted.Expired.add(t.ttl, s.want-want)
		}
		if want > 0 {
			k.census.add(device, amountOf(s.name, want, times), s.got > 0)
		}
		if s.got < want {
			what, in := describeSeries(t.id, s.name)
			problem := fault.New(fault.NotArrived, "", "the files have %s from time %d to %d, and the server only %d", quantity(want, what), times.Start, times.End, s.got)
			k.shortfalls = append(k.shortfalls, seriesProblem{name: seriesName{device, s.name}, problem: problem.In(in).Advise(missingAdvice)})
		}
	}
}
