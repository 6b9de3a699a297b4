package readback

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/partition"
)

// Expired has how many of the files' points each TTL hides, or will within seconds. They are neither
// lost nor verified. A TTL that hides only rows without values has 0.
type Expired map[TTL]int64

func (e *Expired) add(ttl TTL, points int64) {
	if *e == nil {
		*e = Expired{}
	}
	(*e)[ttl] += points
}

// Points returns how many they are in all.
func (e Expired) Points() (total int64) {
	for _, points := range e {
		total += points
	}
	return total
}

// Warnings returns the one warning that there is to give, or none.
func (e Expired) Warnings() fault.List {
	if e.Points() == 0 {
		return nil
	}
	warning := fault.New(fault.Expired, "", "%d points have expired %s, or are about to, so they were not checked", e.Points(), e.describe())
	return fault.List{warning.Advise(expiredAdvice)}
}

const expiredAdvice = "the server hides such points, and in time removes them; to keep them, raise or unset the TTL, and load again with --replay-from 1"

// describe names the TTLs, from the one that hides most.
func (e Expired) describe() string {
	rules := slices.SortedFunc(maps.Keys(e), func(a, b TTL) int { return cmp.Or(cmp.Compare(e[b], e[a]), strings.Compare(a.On, b.On)) })
	var parts []string
	for _, rule := range rules {
		part := fmt.Sprintf("the TTL of %s on %s", partition.FormatInterval(rule.MS), rule.On)
		if len(rules) > 1 {
			part += fmt.Sprintf(" (%d)", e[rule])
		}
		parts = append(parts, part)
	}
	return "under " + listSome(parts)
}
