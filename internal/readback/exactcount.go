package readback

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
)

// A seriesTotal is how many points the server has in a series, and what the files share of them, both
// within the times that were live when it counted.
type seriesTotal struct {
	name    seriesName
	shared  sharedPoints
	counted int64
	// overcount is what was taken off the count, because reading the series did not bear it out.
	overcount int64
}

// count judges each series by the server's count.
func (s *extraSearch) count(ctx context.Context, counts *Counts) error {
	for part, err := range counts.parts() {
		if err == nil {
			err = s.countPart(ctx, part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *extraSearch) countPart(ctx context.Context, counts *Counts) error {
	byTTL, err := counts.byTTL(ctx, s.ttls)
	if err != nil {
		return err
	}
	for _, ms := range slices.Sorted(maps.Keys(byTTL)) {
		var answer serverCounts
		var totals []seriesTotal
		err := s.clock.whileLive(ctx, ms, timerange.All.Start, func(live timerange.Range) (err error) {
			answer, err = counts.askServer(ctx, s.catalog, byTTL[ms], live)
			if err != nil {
				return err
			}
			totals = s.totalsOf(counts, byTTL[ms], answer)
			s.leaveOutExpired(ctx, totals, live)
			return s.confirm(ctx, counts, totals, live)
		})
		if err != nil {
			return err
		}
		s.examples.Add(answer.problems...)
		for _, total := range totals {
			delete(s.uncounted, total.name)
			s.noteOvercount(total)
			s.judgeSeries(total)
		}
	}
	return ctx.Err()
}

func (s *extraSearch) totalsOf(counts *Counts, tallies []*tally, answer serverCounts) (totals []seriesTotal) {
	for _, t := range tallies {
		if answer.unreadable[t.id] {
			continue
		}
		for _, series := range t.series {
			name := seriesName{counts.nameOf(t.id), series.name}
			totals = append(totals, seriesTotal{name: name, shared: s.uncounted[name], counted: series.got})
		}
	}
	return totals
}

// leaveOutExpired takes off the shared points that have expired since they were read back. It finds them
// in the files, and so takes a lost point for a shared one, but the comparison has failed by that already.
func (s *extraSearch) leaveOutExpired(ctx context.Context, totals []seriesTotal, live timerange.Range) {
	cut := map[plainmerge.Name][]*seriesTotal{}
	passed := timerange.None
	for i := range totals {
		total := &totals[i]
		total.shared.forgetOutside(live)
		if total.shared.count > 0 && total.shared.times.Start < live.Start {
			cut[total.name.device] = append(cut[total.name.device], total)
			passed = passed.Union(timerange.Of(total.shared.times.Start, live.Start-1))
		}
	}
	if len(cut) == 0 {
		return
	}
	for window := range s.merge.Windows(ctx, passed) {
		for _, d := range window.Devices {
			if cut[d.Name] == nil {
				continue
			}
			parts := d.Parts()
			for _, total := range cut[d.Name] {
				files := s.reader.Open(ctx, parts, total.name.measurement, d.Times.Intersect(total.shared.times))
				for _, ok := files.NextWinner(); ok && total.shared.count > 0; _, ok = files.NextWinner() {
					total.shared.count--
				}
			}
		}
	}
}

// confirm reads the series whose count shows more than is shared, until there are examples enough.
// A server counts by statistics where it can, and does not always see that chunks overlap.
func (s *extraSearch) confirm(ctx context.Context, counts *Counts, totals []seriesTotal, live timerange.Range) error {
	examples := s.seriesWithExtras
	for i := 0; i < len(totals) && examples < problemsOfEachKind; i++ {
		total := &totals[i]
		if total.shared.count > 0 && total.counted > total.shared.count {
			name := total.name.device
			d := &device{Device: &plainmerge.Device{Name: name}, tags: counts.tags[name.ID.Table()]}
			returned, err := s.countByReading(ctx, d, total.name.measurement, live.Intersect(s.timesOf(name)))
			if err != nil {
				return err
			}
			total.overcount = total.counted - returned
			total.counted = returned
		}
		if total.counted > total.shared.count {
			examples++
		}
	}
	return nil
}

func (s *extraSearch) countByReading(ctx context.Context, d *device, measurement string, times timerange.Range) (n int64, err error) {
	measurements := []string{measurement}
	rows := newSlice(measurements)
	err = s.read(ctx, []*device{d}, measurements, times, func(r *reply) error {
		rows.reset()
		rows.add(r, 0, r.block.Rows)
		for _, present := range rows.columns[0].present {
			if present {
				n++
			}
		}
		return nil
	})
	return n, err
}

// noteOvercount warns, since the server takes its other aggregates from the same statistics.
func (s *extraSearch) noteOvercount(total seriesTotal) {
	if total.overcount <= 0 {
		return
	}
	what, in := total.name.describe()
	warning := fault.New(fault.Miscounted, "", "the server returns %s but counts %d, so its aggregates are wrong until it has merged its overlapping files",
		quantity(total.counted, what), total.counted+total.overcount)
	s.overcounts.Add(warning.In(in).Advise(mergeAdvice))
}

// MergeOverlaps has a server merge each file that overlaps another, and not only those that it has compacted before.
const MergeOverlaps = "set configuration 'min_cross_compaction_unseq_file_level'='0'"

const mergeAdvice = "run " + MergeOverlaps + " on it, and verify again in a few minutes"

// judgeUnlisted judges the series of the files that the server did not list. A table does not list a
// device of which everything has expired.
func (s *extraSearch) judgeUnlisted(ctx context.Context) error {
	for name, shared := range s.uncounted {
		ttl, err := s.ttls.of(ctx, name.device)
		if err != nil {
			return err
		}
		shared.forgetOutside(s.clock.live(ttl.MS))
		s.judgeSeries(seriesTotal{name: name, shared: shared})
	}
	return nil
}
