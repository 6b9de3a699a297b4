package load

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load/live"
	"tsload/internal/receipt"
	"tsload/internal/vfs"
)

// followingName is a file that says that the state's last load followed its paths, which may have gained
// anything since it stopped. It is empty, or has the problem that stopped it.
const followingName = "following"

func (r *run) noteFollowing() error {
	path := filepath.Join(r.State, followingName)
	if r.Follow {
		return vfs.Replace(r.FS, path, path+".part", nil)
	}
	return vfs.RemoveIfPresent(r.FS, path)
}

// noteStopped is for whoever awaits a load that has given up.
func (r *run) noteStopped(problem *fault.Error) {
	_ = os.WriteFile(filepath.Join(r.State, followingName), []byte(problem.Error()), 0o666)
}

// A Status is where a state folder stands.
type Status struct {
	// Live is nil unless a load is running.
	Live         *Live
	Destinations []DestinationStatus
}

// A DestinationStatus is one destination's part of it.
type DestinationStatus struct {
	journal.Summary
	// Unmirrored has the first runs of points that a running server has deleted, and that the destination still has.
	// UnmirroredPoints counts those of all runs.
	Unmirrored       []receipt.Deletion `json:"unmirrored"`
	UnmirroredPoints int64              `json:"unmirrored_points"`
	// Queue is nil unless a running load has this destination.
	Queue *QueueStats `json:"queue"`
	// Explanation says why the queue is stalled, if it is.
	Explanation string `json:"explanation,omitempty"`
}

// ReadStatus reads a state folder, which a load may be using.
func ReadStatus(dir string, listDelivered bool, l Language) (*Status, error) {
	s := &Status{Live: ReadLive(dir), Destinations: []DestinationStatus{}}
	files, err := journal.Summarize(dir, listDelivered)
	if err != nil {
		return nil, err
	}
	shelves, err := live.Summarize(dir, listDelivered)
	if err != nil {
		return nil, err
	}
	for _, summary := range files {
		s.destination(summary.Destination).Summary = summary
	}
	for _, summary := range shelves {
		s.destination(summary.Destination).add(summary)
	}
	if s.Live != nil {
		for _, q := range s.Live.Queues {
			s.destination(q.Destination).addQueue(&q, l)
		}
	}
	return s, nil
}

// destination adds one if need be.
func (s *Status) destination(name string) *DestinationStatus {
	i := slices.IndexFunc(s.Destinations, func(d DestinationStatus) bool { return d.Destination == name })
	if i < 0 {
		i = len(s.Destinations)
		s.Destinations = append(s.Destinations, DestinationStatus{
			Summary: journal.Summary{Destination: name, Cursor: 1, Files: []journal.FileSummary{}}, Unmirrored: []receipt.Deletion{},
		})
	}
	return &s.Destinations[i]
}

func (d *DestinationStatus) add(shelves live.Summary) {
	d.Delivered.Files += shelves.Delivered.Files
	d.Delivered.Bytes += shelves.Delivered.Bytes
	d.Failed.Files += shelves.Failed
	d.Files = append(d.Files, shelves.Files...)
	d.Unmirrored = append(d.Unmirrored, shelves.Unmirrored...)
	d.UnmirroredPoints = shelves.UnmirroredPoints
}

func (d *DestinationStatus) addQueue(q *QueueStats, l Language) {
	d.Queue = q
	d.Pending.Files += q.ToReview.Files
	d.Pending.Bytes += q.ToReview.Bytes
	if q.Stalled {
		d.Explanation = q.Explain(l)
	}
}

// Await returns once everything that a state's paths have now is delivered or has failed, and then returns nil. It
// also ends when that can no longer happen, or at the time-out, and then returns why.
func Await(ctx context.Context, dir string, timeout time.Duration, l Language) error {
	called := time.Now()
	deadline := time.After(timeout)
	for tick := time.Tick(liveInterval / 2); ; {
		obstacle, isFinal := whyNotCaughtUp(dir, called, l)
		switch {
		case obstacle == nil:
			return nil
		case isFinal:
			return obstacle
		}
		select {
		case <-tick:
		case <-deadline:
			obstacle.Message = "not everything was delivered within " + timeout.String() + ": " + obstacle.Message
			return obstacle
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func whyNotCaughtUp(dir string, to time.Time, l Language) (obstacle *fault.Error, isFinal bool) {
	const waitLonger = "see the load's log, or wait longer"
	running := ReadLive(dir)
	switch {
	case running == nil:
		return whyNotFinished(dir, to)
	case !running.Follows:
		return fault.New(fault.Unfinished, dir, "the load is still running").Advise(waitLonger), false
	}
	for _, q := range running.Queues {
		switch {
		case q.Stopped:
			return fault.New(fault.Unfinished, q.Destination, "its queue has stopped").Advise("the load's log says why"), true
		case !q.CaughtUp.Before(to):
		case q.Stalled:
			obstacle = fault.New(fault.Unfinished, "", "%s", q.Explain(l))
		case q.SourceProblem != "":
			obstacle = fault.New(fault.Unfinished, "", "%s", q.SourceProblem)
		case q.LagEntries == 0:
			obstacle = cmp.Or(obstacle, fault.New(fault.Unfinished, dir, "the load has not yet seen its paths at rest: a file is still being written, or cannot be taken").Advise(waitLonger))
		default:
			obstacle = fault.New(fault.Unfinished, q.Destination, "it has a backlog of %d", q.LagEntries).Advise(waitLonger)
		}
	}
	return obstacle, false
}

// whyNotFinished is for a state that no load is using. One may be about to start.
func whyNotFinished(dir string, since time.Time) (obstacle *fault.Error, isFinal bool) {
	const startIt = "start it with this --state"
	if info, err := os.Stat(filepath.Join(dir, followingName)); err == nil {
		problem, _ := vfs.ReadRegular(filepath.Join(dir, followingName))
		if len(problem) > 0 {
			return fault.New(fault.Unfinished, dir, "the load has stopped: %s", problem), info.ModTime().After(since)
		}
		return fault.New(fault.Unfinished, dir, "the load that followed its paths is not running").Advise(startIt), false
	}
	summaries, err := journal.Summarize(dir, false)
	if err != nil {
		return fault.Of(err), fault.Of(err).Code != fault.BadUsage
	}
	if !slices.ContainsFunc(summaries, func(s journal.Summary) bool { return s.Delivered.Files+s.Pending.Files+s.Failed.Files > 0 }) {
		return fault.New(fault.Unfinished, dir, "no load is running, and none has taken a file").Advise(startIt), false
	}
	for _, s := range summaries {
		if s.Pending.Files > 0 {
			return fault.New(fault.Unfinished, s.Destination, "the load has stopped with %d of its files pending", s.Pending.Files).Advise("run the same command again"), true
		}
	}
	return nil, true
}
