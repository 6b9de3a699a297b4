package schema

import (
	"maps"
	"slices"
	"strings"

	"tsload/internal/treepath"
)

// ruleFor returns the rule of the tree that decides a device's TTL: its own, or else the nearest above it.
func ruleFor(rules map[string]TTL, device string) (pattern string, ttl TTL) {
	if ttl, found := rules[device]; found {
		return device, ttl
	}
	parent, _ := treepath.Cut(device)
	return ruleBelow(rules, parent)
}

// ruleBelow returns the rule for the devices below a path that have no nearer one.
func ruleBelow(rules map[string]TTL, path string) (pattern string, ttl TTL) {
	for ancestor := range upwards(path) {
		if ttl, found := rules[ancestor+allBelow]; found {
			return ancestor + allBelow, ttl
		}
	}
	return wholeTree, Forever
}

// compareTTLs comes before the databases are made, because a rule for a database that exists also
// replaces the rule for everything below it.
func (c *comparison) compareTTLs() {
	want, have := c.want.TTLs, c.have.TTLs
	if want == nil || len(want)+len(have) == 0 {
		return
	}
	if !c.have.release.hasDeviceTTLs() {
		for _, pattern := range sortedKeys(want) {
			c.cannotHold(pattern, "TTLs of devices and paths")
		}
		return
	}
	after := maps.Clone(want)
	maps.Copy(after, have)
	c.checkOtherRules(after)
	c.checkOtherData(after)

	// Deeper rules go first, so that no point is for a moment under a rule that it is exempt from.
	patterns := sortedKeys(want)
	depth := func(pattern string) int { return len(treepath.Split(strings.TrimSuffix(pattern, allBelow))) }
	slices.SortStableFunc(patterns, func(a, b string) int { return depth(b) - depth(a) })
	for _, pattern := range patterns {
		has, exists := have[pattern]
		switch {
		case !exists:
			c.addTTL(pattern, after)
		case has != want[pattern]:
			c.differs(pattern, "the TTL", want[pattern], has).advise("if the source is right, run there: %s", setTTLSQL(pattern, want[pattern]).SQL)
		}
	}
}

func (c *comparison) addTTL(pattern string, after map[string]TTL) {
	ttl := after[pattern]
	if _, isDatabase := c.have.database(pattern); isDatabase {
		if _, below := ruleBelow(after, pattern); below != ttl {
			c.conflict(pattern, "the source has a TTL of %v for this path and of %v below it, but on a database that exists, as at %s, SET TTL sets both", ttl, below, c.have.name).
				advise("run there: %s, and at once: %s", setTTLSQL(pattern, ttl).SQL, setTTLSQL(pattern+allBelow, below).SQL)
			return
		}
	}
	c.add(setTTLSQL(pattern, ttl))
	c.Summary.TTLs++
}

// checkOtherRules finds rules that only the destination has, and that would give the source's devices another TTL.
func (c *comparison) checkOtherRules(after map[string]TTL) {
	reported := map[string]bool{}
	for _, device := range sortedKeys(c.want.Devices) {
		_, wanted := ruleFor(c.want.TTLs, device)
		pattern, gets := ruleFor(after, device)
		_, isSourceRule := c.want.TTLs[pattern]
		if gets == wanted || isSourceRule || reported[pattern] {
			continue
		}
		reported[pattern] = true
		c.conflict(pattern, "only %s has this TTL, so %s would have a TTL of %v there, and has %v at the source", c.have.name, device, gets, wanted).
			advise("run there: unset ttl from %s", quotePattern(pattern))
	}
}

// checkOtherData finds new rules that would expire points which are not the source's.
func (c *comparison) checkOtherData(after map[string]TTL) {
	reported := map[string]bool{}
	check := func(thing, path string, rule func(map[string]TTL, string) (string, TTL)) {
		_, before := rule(c.have.TTLs, path)
		pattern, ttl := rule(after, path)
		if ttl >= before || reported[pattern] {
			return
		}
		reported[pattern] = true
		c.conflict(pattern, "the source's TTL of %v would also expire the points of %s, which only %s has, with a TTL of %v", ttl, thing, c.have.name, before).
			advise("if that is meant, run there: %s; if not, first give %s a TTL of its own", setTTLSQL(pattern, ttl).SQL, thing)
	}
	for _, device := range sortedKeys(c.have.Devices) {
		if c.want.Devices[device] == nil {
			check(device, device, ruleFor)
		}
	}
	for _, database := range c.have.Databases {
		if !database.IsTree() || c.have.read[database.Name] {
			continue
		}
		// Its devices are unknown, so any rule above it or in it counts.
		check(database.Name, database.Name, ruleBelow)
		for _, pattern := range sortedKeys(c.want.TTLs) {
			if treepath.Covers(database.Name, pattern) {
				check(database.Name, pattern, ruleFor)
			}
		}
	}
}

// compareTableTTL handles the TTL of a table or of its database. alter starts the statement that changes it.
func (c *comparison) compareTableTTL(thing, alter string, want, have *TTL) {
	if want == nil || have == nil || *want == *have {
		return
	}
	set := tableSQL(alter + " set properties " + ttlProperty(*want))
	if *have != Forever {
		c.differs(thing, "the TTL", *want, *have).advise("if the source is right, run there: %s", set.SQL)
		return
	}
	c.add(set)
	c.Summary.TTLs++
}
