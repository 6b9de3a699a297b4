package load

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"tsload/internal/storage"
)

const (
	liveName    = "live.json"
	liveVersion = 1
	// A running load writes its figures this often, for a cut-over waits on them. Older ones are from a load that was killed.
	liveInterval, liveFor = 200 * time.Millisecond, 10 * time.Second

	logInterval = 30 * time.Second
)

// Live is the diagnostics of a running load.
type Live struct {
	FormatVersion int `json:"format_version"`
	PID           int `json:"pid"`
	// Follows says that it does not end by itself.
	Follows bool         `json:"follows,omitempty"`
	Queues  []QueueStats `json:"queues"`
	Memory  MemoryStats  `json:"memory"`
}

func (r *run) live() Live {
	l := Live{FormatVersion: liveVersion, PID: os.Getpid(), Follows: r.Follow, Memory: r.budget.stats()}
	for _, q := range r.queues {
		l.Queues = append(l.Queues, q.stats())
	}
	return l
}

// ReadLive returns the diagnostics of the load in a folder, or nil if it is not running.
func ReadLive(dir string) *Live {
	path := filepath.Join(dir, liveName)
	info, err := os.Stat(path)
	if err != nil || time.Since(info.ModTime()) > liveFor {
		return nil
	}
	var l Live
	data, err := storage.ReadFile(path)
	if err != nil || json.Unmarshal(data, &l) != nil || l.FormatVersion != liveVersion {
		return nil
	}
	return &l
}

// publishLive keeps the figures where `tsload status` finds them. They are of no use after a
// crash, so they are not synced, and a failure to write them stops nothing.
func (r *run) publishLive(ctx context.Context) {
	path := filepath.Join(r.dir, liveName)
	defer os.Remove(path)
	for tick := time.Tick(liveInterval); ; {
		data, err := json.Marshal(r.live())
		if err == nil && os.WriteFile(path+".part", data, 0o666) == nil {
			_ = os.Rename(path+".part", path)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// watchQueues logs the figures now and then, and warns of a stall or a slow round while it lasts.
func (r *run) watchQueues(ctx context.Context) {
	type warned struct {
		stall, round time.Time
		ofOutage     bool
	}
	last := make([]warned, len(r.queues))
	due := func(at *time.Time, happening bool) bool {
		if !happening || !at.IsZero() && time.Since(*at) < logInterval {
			return false
		}
		*at = time.Now()
		return true
	}
	for tick, logged := time.Tick(time.Second), time.Now(); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		l, periodic := r.live(), due(&logged, true)
		for i, s := range l.Queues {
			// A cluster may admit to an outage only after the first warning, and recover before the next.
			if s.Outage != "" && !last[i].ofOutage {
				last[i].stall = time.Time{}
			}
			if due(&last[i].stall, s.Stalled) {
				last[i].ofOutage = s.Outage != ""
				slog.Warn(s.Explain(r.Language))
			}
			if due(&last[i].round, s.Round >= slowRoundTime.Seconds()) {
				r.Language.warn(slowRound, s.Destination, time.Duration(s.Round)*time.Second)
			}
			if periodic {
				slog.Info("queue", logFields(s, l.Memory)...)
			}
		}
	}
}

func logFields(s QueueStats, m MemoryStats) []any {
	fields := []any{"destination", s.Destination, "waiting_for", s.WaitingFor}
	for _, g := range queueMetrics {
		fields = append(fields, g.name, math.Round(g.of(&s)*1000)/1000)
	}
	for _, g := range memoryMetrics {
		fields = append(fields, "all_"+g.name, int64(g.of(&m)))
	}
	return fields
}
