package shape

import (
	"slices"

	"tsload/internal/fault"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// noteMatches notes the rules of --rename that match a device, whether or not it is selected. series is nil if its index was not read.
func (s *Shape) noteMatches(d Device, series []tsfile.Series) {
	r := s.seen
	r.lock.Lock()
	defer r.lock.Unlock()
	if d.Table {
		s.noteNameMatches(d)
		return
	}
	var nodes []string
	for _, rule := range s.renames.paths {
		if r.matches[rule.text].other {
			continue
		}
		if nodes == nil {
			nodes = storedNodes(splitOldPath(d.ID.Table()))
		}
		isNamed := func(s tsfile.Series) bool { return treepath.Stored(s.Name) == rule.old[len(rule.old)-1] }
		if rule.covers(nodes) || rule.namesSeriesOf(nodes) && (series == nil || slices.ContainsFunc(series, isNamed)) {
			r.matches[rule.text] = match{other: true}
		}
	}
}

func (s *Shape) noteNameMatches(d Device) {
	matches := s.seen.matches
	if rule := s.renames.databaseRule(d.Database); rule != nil {
		matches[rule.text] = match{database: true, other: matches[rule.text].other}
	}
	if rule := s.renames.tableRule(d.Database, d.ID.Table()); rule != nil {
		matches[rule.text] = match{database: matches[rule.text].database, other: true}
	}
}

// CheckRenamesMatched fails if a rule of --rename has matched nothing in the files seen so far, or may mean two
// things. Data that keeps its name through a slip of the keyboard could overwrite other data.
func (s *Shape) CheckRenamesMatched() error {
	r := s.seen
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, rule := range s.renames.names {
		if m := r.matches[rule.text]; m.database && m.other {
			return fault.New(fault.BadUsage, "", "--rename %s: both a database and a table are called %s", rule.text, rule.old).
				Advise("write '%s.*=%s.*' for the database, and '*.%[1]s=*.%[2]s' for the table", rule.old, rule.new)
		}
	}
	for _, text := range s.Spec.Renames {
		if r.matches[text] == (match{}) {
			return fault.New(fault.BadUsage, "", "--rename %s matches nothing in the files", text).
				Advise("`tsload inspect --series` lists the names; a file outside a server's folders has no database to rename, and goes to that of the URL")
		}
	}
	return nil
}
