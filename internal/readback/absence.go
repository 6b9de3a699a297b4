package readback

import (
	"fmt"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
)

// An amount is some of the files' data.
type amount struct {
	points, rows int64
	times        timerange.Range
}

func noAmount() amount { return amount{times: timerange.None} }

// amountOf returns n points of a measurement, or n rows if that is "".
func amountOf(measurement string, n int64, times timerange.Range) amount {
	if measurement == "" {
		return amount{rows: n, times: times}
	}
	return amount{points: n, times: times}
}

func (a *amount) add(more amount) {
	a.points += more.points
	a.rows += more.rows
	a.times = a.times.Union(more.times)
}

func (a amount) String() string {
	if a.points == 0 {
		return quantity(a.rows, "row")
	}
	return quantity(a.points, "point")
}

// quantity writes a number of things, such as "1 point" or "2 rows".
func quantity(n int64, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// A presence is what was looked for somewhere, and whether the server may have any of it.
type presence struct {
	sought amount
	found  bool
}

// A census has the presence of each device. It tells where the server has nothing at all, which is then
// one problem and not one for each series.
type census map[plainmerge.Name]*presence

func (c census) add(device plainmerge.Name, sought amount, found bool) {
	p := c[device]
	if p == nil {
		p = &presence{sought: noAmount()}
		c[device] = p
	}
	p.sought.add(sought)
	p.found = p.found || found
}

// A seriesProblem is what is wrong with one series.
type seriesProblem struct {
	name seriesName
	// To save memory there may be only a code, and no problem.
	problem *fault.Error
	code    fault.Code
}

func (p seriesProblem) describe() *fault.Error {
	if p.problem != nil {
		return p.problem
	}
	what, in := describeSeries(p.name.device.ID, p.name.measurement)
	return fault.New(p.code, "", "the server does not have all the %ss as the files have them", what).In(in).Advise("mend the other problems, and run the command again")
}

// An absence is some places of which the server has none of the points that were looked for.
type absence struct {
	places []string
	sought amount
	// problem reports it.
	problem *fault.Error
}

// placesOf returns the places that a device lies in, from the widest.
func placesOf(device plainmerge.Name) []string {
	if device.Table {
		return []string{"database " + device.Database, "table " + device.Database + "." + device.ID.Table()}
	}
	path := device.ID.String()
	places := []string{path}
	for path, _ = treepath.Cut(path); path != "root" && path != ""; path, _ = treepath.Cut(path) {
		places = append(places, path)
	}
	slices.Reverse(places)
	return places
}

// byPlace adds the devices up for each place that they lie in.
func (c census) byPlace() map[string]*presence {
	places := map[string]*presence{}
	for device, p := range c {
		for _, place := range placesOf(device) {
			if places[place] == nil {
				places[place] = &presence{sought: noAmount()}
			}
			places[place].sought.add(p.sought)
			places[place].found = places[place].found || p.found
		}
	}
	return places
}

func (c census) anyFound() bool {
	for _, p := range c {
		if p.found {
			return true
		}
	}
	return false
}

// condense returns the absences, and the problems of the series that lie in none. A place with only one
// series keeps that one's problem, which says more.
func (c census) condense(problems []seriesProblem, advice string) (absences []absence, others fault.List) {
	if len(problems) == 0 {
		return nil, nil
	}
	presences := c.byPlace()
	inPlace := map[string][]seriesProblem{}
	for _, p := range problems {
		places := placesOf(p.name.device)
		widest := slices.IndexFunc(places, func(place string) bool { return !presences[place].found })
		if widest < 0 {
			others = append(others, p.describe())
		} else {
			inPlace[places[widest]] = append(inPlace[places[widest]], p)
		}
	}
	for _, place := range slices.Sorted(maps.Keys(inPlace)) {
		a := absence{places: []string{place}, sought: presences[place].sought, problem: inPlace[place][0].describe()}
		if len(inPlace[place]) > 1 {
			a.problem = a.describe(advice)
		}
		absences = append(absences, a)
	}
	if len(absences) > 1 && !c.anyFound() {
		all := join(absences)
		all.problem = all.describe(advice)
		absences = []absence{all}
	}
	return absences, others
}

// join adds absences up. The result has no problem yet.
func join(absences []absence) absence {
	all := absence{sought: noAmount()}
	for _, a := range absences {
		all.places = append(all.places, a.places...)
		all.sought.add(a.sought)
	}
	slices.Sort(all.places)
	all.places = slices.Compact(all.places)
	return all
}

func (a absence) describe(advice string) *fault.Error {
	return fault.New(fault.NotArrived, "", "the server has none of the %v that the files have in %s from time %d to %d",
		a.sought, listSome(a.places), a.sought.times.Start, a.sought.times.End).
		Advise("%s", advice)
}

// tallyProblems adds those of the absences first, so that they are among the ones that are kept.
func tallyProblems(kept *fault.Tally, absences []absence, others ...fault.List) {
	for _, a := range absences {
		kept.Add(a.problem)
	}
	kept.Add(slices.Concat(others...)...)
}
