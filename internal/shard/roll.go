package shard

import (
	"fmt"
	"strings"

	"tsload/internal/fault"
)

// A State is how far a shard has come.
type State string

// The states, as scripts see them.
const (
	Finished   State = "finished"
	Missing    State = "missing"    // it has left no trace
	Unfinished State = "unfinished" // it is running, or was stopped
	Failed     State = "failed"
	Different  State = "different" // it saw another dataset or other settings than most shards
)

// A Standing is what is known of one shard.
type Standing struct {
	Index int   `json:"index"`
	State State `json:"state"`
	// Fingerprint is zero until the shard has divided the dataset.
	Fingerprint Fingerprint `json:"fingerprint,omitzero"`
	// Folder has its manifest or its journal.
	Folder string `json:"folder,omitempty"`
	// Reason says why it failed, or how it differs.
	Reason string `json:"reason,omitempty"`
}

// A Roll has the standing of every shard of a count, by index.
type Roll []Standing

// NewRoll takes those that have left a trace. Of two with one index, the later counts.
func NewRoll(count int, found []Standing) Roll {
	roll := make(Roll, count)
	for i := range roll {
		roll[i] = Standing{Index: i, State: Missing}
	}
	for _, s := range found {
		roll[s.Index] = s
	}
	usual := roll.usual()
	for i, s := range roll {
		if s.Fingerprint != (Fingerprint{}) && s.Fingerprint != usual.Fingerprint {
			roll[i].State = Different
			roll[i].Reason = fmt.Sprintf("it %s than shard %d", s.Fingerprint.Contrast(usual.Fingerprint), usual.Index)
		}
	}
	return roll
}

// Contrast says what a shard with this fingerprint did otherwise than one with another, up to "than".
func (f Fingerprint) Contrast(other Fingerprint) string {
	if f.Dataset != other.Dataset {
		return "saw other files or deletions"
	}
	return "had other settings"
}

// usual returns the first shard with the fingerprint that most have.
func (r Roll) usual() (usual Standing) {
	counts := map[Fingerprint]int{}
	for _, s := range r {
		if s.Fingerprint != (Fingerprint{}) {
			counts[s.Fingerprint]++
		}
	}
	for _, s := range r {
		if counts[s.Fingerprint] > counts[usual.Fingerprint] {
			usual = s
		}
	}
	return usual
}

// In returns the shards that are in a state.
func (r Roll) In(state State) (shards []Standing) {
	for _, s := range r {
		if s.State == state {
			shards = append(shards, s)
		}
	}
	return shards
}

// Problem names the shards that have not finished, or returns nil if all have. It has no advice.
func (r Roll) Problem(file string) *fault.Error {
	var parts []string
	for _, kind := range []struct {
		state     State
		one, many string
	}{
		{Missing, "is missing", "are missing"},
		{Unfinished, "is running or was interrupted", "are running or were interrupted"},
		{Failed, "has failed", "have failed"},
		{Different, "does not belong with the others", "do not belong with the others"},
	} {
		shards := r.In(kind.state)
		if len(shards) == 0 {
			continue
		}
		part := fmt.Sprintf("shard %d %s", shards[0].Index, kind.one)
		if len(shards) > 1 {
			part = fmt.Sprintf("shards %s %s", ListIndexes(shards), kind.many)
		}
		if shards[0].Reason != "" {
			part += fmt.Sprintf(" (%d: %s)", shards[0].Index, shards[0].Reason)
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil
	}
	return fault.New(fault.Shards, file, "not all %d shards have finished: %s", len(r), strings.Join(parts, ", and "))
}

// ListIndexes names shards that are in order, with a run of three or more as in "0, 2-5".
func ListIndexes(shards []Standing) string {
	var parts []string
	for len(shards) > 0 {
		run := 1
		for run < len(shards) && shards[run].Index == shards[0].Index+run {
			run++
		}
		if run < 3 {
			parts = append(parts, fmt.Sprint(shards[0].Index))
			shards = shards[1:]
			continue
		}
		parts = append(parts, fmt.Sprintf("%d-%d", shards[0].Index, shards[run-1].Index))
		shards = shards[run:]
	}
	return strings.Join(parts, ", ")
}
