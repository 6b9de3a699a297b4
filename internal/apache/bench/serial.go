//go:build unix

package main

import (
	"fmt"
	"os"
	"regexp"
	"time"

	"tsload/internal/apache"
)

var serialShare = &target{"share of a split with one worker that more workers cannot shorten", 0, false}

// stagesLine is what a split logs of each source.
var stagesLine = regexp.MustCompile(`msg=stages .*opening=(\S+) cutting=(\S+) planning=(\S+) committing=(\S+)`)

// measureSerialShare has one worker do everything, so that no part is hidden behind another.
func (b *bench) measureSerialShare(s subject) error {
	var total, opening, planning, committing, closing timing
	for range b.runs {
		if err := os.RemoveAll(b.output); err != nil {
			return err
		}
		split := b.splitJob(s.small, s.mostCut, "--workers", "1", "--log-level", "debug")
		u, err := timeProcess(apache.Program{"sh", "-c", `exec "$@" 2>&1 >/dev/null`, "sh"}.With(split.program...))
		if err != nil {
			return err
		}
		stages, err := parseStages(u.Stdout)
		if err != nil {
			return err
		}
		total.add(u)
		opening.add(usage{Seconds: stages[0]})
		planning.add(usage{Seconds: stages[2]})
		committing.add(usage{Seconds: stages[3]})
		closing.add(usage{Seconds: u.Seconds - stages[0] - stages[1]})
	}
	detail := fmt.Sprintf("%v: opening %.0f ms, planning %.0f ms, committing %.0f ms, start, sealing and syncs %.0f ms",
		s.mostCut, 1000*opening.median(), 1000*planning.median(), 1000*committing.median(), 1000*closing.median())
	// Planning and committing are each done by one worker at a time, but beside each other.
	serial := opening.median() + max(planning.median(), committing.median()) + closing.median()
	b.table.addTime(serialShare, s.name, detail, &timing{seconds: []float64{serial}}, total.median())
	return nil
}

// parseStages returns the seconds of each, in the order of stagesLine.
func parseStages(log string) (seconds []float64, err error) {
	match := stagesLine.FindStringSubmatch(log)
	if match == nil {
		return nil, fmt.Errorf("want the times of the stages in %q", log)
	}
	for _, text := range match[1:] {
		d, err := time.ParseDuration(text)
		if err != nil {
			return nil, err
		}
		seconds = append(seconds, d.Seconds())
	}
	return seconds, nil
}
