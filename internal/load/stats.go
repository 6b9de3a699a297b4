package load

import (
	"cmp"
	"sync/atomic"
	"time"

	"tsload/internal/journal"
	"tsload/internal/wal"
)

// QueueStats are one queue's diagnostics at one moment. Times are in seconds.
type QueueStats struct {
	Destination string `json:"destination"`
	Active      bool   `json:"active"`
	// Stopped says that it will not be active again.
	Stopped bool  `json:"stopped,omitempty"`
	Cursor  int64 `json:"cursor"`
	// The lag is of files, and of a running server's log, whose part is the next two.
	LagEntries    int64 `json:"lag_entries"`
	LagBytes      int64 `json:"lag_bytes"`
	LogLagEntries int64 `json:"log_lag_entries"`
	LogLagBytes   int64 `json:"log_lag_bytes"`
	// ToReview is the part that is a running server's files, which the journal does not list.
	ToReview journal.Total `json:"to_review"`
	// LogCursor has how far each node of the log has been delivered, by its folder.
	LogCursor map[string]wal.Position `json:"log_cursor,omitempty"`
	// CaughtUp is a moment at which the paths of a load that follows them had nothing that is neither delivered nor failed.
	CaughtUp time.Time `json:"caught_up,omitzero"`
	// SourceProblem says why that cannot be known.
	SourceProblem string `json:"source_problem,omitempty"`

	Stalled    bool `json:"stalled"`
	WaitingFor Wait `json:"waiting_for"`
	// Detail is the file, the call or the last error that goes with WaitingFor.
	Detail string `json:"detail"`
	// Outage says what keeps the server from taking data, if that is known.
	Outage string `json:"outage,omitempty"`
	// Quiet is how long the current backlog has gone without any progress.
	Quiet float64 `json:"quiet_seconds"`

	SinceDelivery float64 `json:"seconds_since_delivery"`
	LastGap       float64 `json:"last_gap_seconds"`
	LongestGap    float64 `json:"longest_gap_seconds"`
	Round         float64 `json:"round_seconds"`
	LongestRound  float64 `json:"longest_round_seconds"`
	SinceRound    float64 `json:"seconds_since_round"`

	NextBuffered  bool  `json:"next_buffered"`
	MemoryRefused bool  `json:"memory_refused"`
	MemoryBytes   int64 `json:"memory_bytes"`
	UploadsQueued int64 `json:"parcels_queued"`

	Rounds             int64 `json:"rounds"`
	EntriesFromMemory  int64 `json:"entries_from_memory"`
	EntriesFromJournal int64 `json:"entries_from_journal"`
	UploadsSent        int64 `json:"parcels_sent"`
	BytesSent          int64 `json:"bytes_sent"`
	FilesDelivered     int64 `json:"files_delivered"`
	FilesFailed        int64 `json:"files_failed"`
	Retries            int64 `json:"retries"`
}

func (q *queue) stats() QueueStats {
	g := &q.gauges
	uptime := time.Since(g.start)
	sinceDelivery := g.since(&g.lastDelivery, uptime)
	seconds := func(d *atomic.Int64) float64 { return time.Duration(d.Load()).Seconds() }
	s := QueueStats{
		Destination: q.name, Active: g.active.Load(), Stopped: g.stopped.Load(), Cursor: q.cursor.Position.Load(),
		LagEntries: q.cursor.LagEntries.Load(), LagBytes: q.cursor.LagBytes.Load(),
		SinceDelivery: sinceDelivery.Seconds(), LastGap: seconds(&g.lastGap), LongestGap: seconds(&g.longestGap),
		Round: g.since(&g.roundBegan, 0).Seconds(), LongestRound: seconds(&g.longestRound), SinceRound: g.since(&g.lastRoundEnded, uptime).Seconds(),
		NextBuffered: g.buffered.Load(), MemoryRefused: g.refusedMemory.Load(), MemoryBytes: q.account.held.Load(), UploadsQueued: g.queued.Load(),
		Rounds: g.rounds.Load(), EntriesFromMemory: q.cursor.FromMemory.Load(), EntriesFromJournal: q.cursor.FromJournal.Load(),
		UploadsSent: g.uploads.Load(), BytesSent: g.bytes.Load(), FilesDelivered: g.delivered.Load(), FilesFailed: g.failed.Load(), Retries: g.retries.Load(),
	}
	s.WaitingFor, s.Detail = g.waitingFor()
	s.Outage = g.outage()
	var lagging time.Duration
	if s.LagEntries > 0 {
		lagging = time.Since(*q.cursor.LagSince.Load())
	}
	if q.live != nil {
		lagging = max(lagging, q.addLiveStats(&s))
	}
	if s.LagEntries > 0 {
		quiet := min(sinceDelivery, g.since(&g.lastSettled, uptime), lagging)
		s.Quiet, s.Stalled = quiet.Seconds(), s.Active && quiet >= stallTime
	}
	return s
}

// addLiveStats returns how long the running servers have had a lag.
func (q *queue) addLiveStats(s *QueueStats) time.Duration {
	s.CaughtUp = q.offered.Time()
	if q.cursor.LagEntries.Load() > 0 {
		s.CaughtUp = *cmp.Or(q.gauges.settledTo.Load(), new(time.Time))
	}
	f := q.live.Figures()
	if f.CaughtUp.Before(s.CaughtUp) {
		s.CaughtUp = f.CaughtUp
	}
	if f.Problem != nil {
		s.SourceProblem = f.Problem.Error()
	}
	s.LogLagEntries, s.LogLagBytes, s.LogCursor = f.Log.Count, f.Log.Bytes, f.Positions
	s.ToReview = journal.Total{Files: int(f.Files.Count), Bytes: f.Files.Bytes}
	s.LagEntries += f.Files.Count + f.Log.Count
	s.LagBytes += f.Files.Bytes + f.Log.Bytes
	s.FilesDelivered += f.Done.Files
	s.FilesFailed += f.Done.Failures
	if f.Files.Count+f.Log.Count == 0 {
		return 0
	}
	return time.Since(f.LagSince)
}

// Explain says in a sentence why a queue is stalled.
func (s *QueueStats) Explain(l Language) string {
	m := map[Wait]message{ForSource: stalledOnSource, ForMemory: stalledOnMemory, ForServer: stalledOnServer, ForBackOff: stalledInBackOff}[s.WaitingFor]
	detail := s.Detail
	if s.Outage != "" {
		m, detail = stalledOnOutage, s.Outage
	}
	return l.say(m, s.Destination, time.Duration(s.Quiet)*time.Second, s.LagEntries, detail)
}

// MemoryStats are the process's budget for prefetched data.
type MemoryStats struct {
	UsedBytes      int64 `json:"used_bytes"`
	LimitBytes     int64 `json:"limit_bytes"`
	OverLimitBytes int64 `json:"over_limit_bytes"`
	// OversizedAdmissions counts uploads above a queue's maximum, and OversizedBytes what they put over the limit.
	OversizedAdmissions int64 `json:"oversized_admissions"`
	OversizedBytes      int64 `json:"oversized_bytes"`
}

func (b *budget) stats() MemoryStats {
	return MemoryStats{b.used.Load(), b.limit, b.overLimit(), b.oversized.Load(), b.oversizedBytes.Load()}
}
