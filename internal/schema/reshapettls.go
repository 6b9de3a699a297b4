package schema

import (
	"maps"
	"strings"

	"tsload/internal/treepath"
)

// moveTTLs gives each new device of the tree the TTL that it had. The rules move with their paths, but a device
// that moves can leave a rule behind, or come under another.
func (r *reshaping) moveTTLs() {
	if r.old.TTLs == nil {
		r.new.TTLs = nil
		return
	}
	rules := r.new.TTLs
	for pattern, ttl := range r.old.TTLs {
		path, isWildcard := strings.CutSuffix(pattern, allBelow)
		moved := r.shape.Path(path)
		if isWildcard {
			moved += allBelow
		}
		rules[moved] = max(rules[moved], ttl)
	}
	devices := sortedKeys(r.new.Devices)
	// A server has room for only so many rules, so one for the subtree that has moved comes first.
	for _, device := range devices {
		if _, ttl := ruleFor(rules, device); ttl != r.ttlOf(device) {
			r.addSubtreeRule(r.origins[device][0].Path, device)
		}
	}
	deciding := map[string]bool{}
	for _, device := range devices {
		if _, ttl := ruleFor(rules, device); ttl != r.ttlOf(device) {
			rules[device] = r.ttlOf(device)
		}
		pattern, _ := ruleFor(rules, device)
		deciding[pattern] = true
	}
	if r.shape.SelectsNames() {
		maps.DeleteFunc(rules, func(pattern string, _ TTL) bool { return !deciding[pattern] })
	}
}

// ttlOf returns the TTL that a new device should have.
func (r *reshaping) ttlOf(device string) TTL {
	origins := r.origins[device]
	_, ttl := ruleFor(r.old.TTLs, origins[0].Path)
	for _, origin := range origins[1:] {
		_, other := ruleFor(r.old.TTLs, origin.Path)
		ttl = r.longerTTL(device, ttl, other)
	}
	return ttl
}

// longerTTL is for things that become one. No point may expire earlier than it would have.
func (r *reshaping) longerTTL(thing string, a, b TTL) TTL {
	if a != b {
		r.new.omit(joinedTTLs, thing)
	}
	return max(a, b)
}

// addSubtreeRule gives the highest path that has moved with a device the TTL that it had from above, unless it has a rule.
func (r *reshaping) addSubtreeRule(old, moved string) {
	device := moved
	for {
		oldParent, _ := treepath.Cut(old)
		parent, _ := treepath.Cut(moved)
		if oldParent == "" || oldParent == parent || r.shape.Path(oldParent) != parent {
			break
		}
		old, moved = oldParent, parent
	}
	if _, hasRule := r.new.TTLs[moved+allBelow]; !hasRule && moved != device {
		_, r.new.TTLs[moved+allBelow] = ruleBelow(r.old.TTLs, old)
	}
}
