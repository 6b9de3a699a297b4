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
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// followingName is a file that says that a load's last run followed its paths, which may have gained
// anything since it stopped. It is empty, or has the problem that stopped it.
const followingName = "following"

func (r *run) noteFollowing() error {
	path := filepath.Join(r.dir, followingName)
	if r.Follow {
		return vfs.Replace(r.FS, path, path+".part", nil)
	}
	return vfs.RemoveIfPresent(r.FS, path)
}

// noteStopped is for whoever awaits a load that has given up.
func (r *run) noteStopped(problem *fault.Error) {
	_ = os.WriteFile(filepath.Join(r.dir, followingName), []byte(problem.Error()), 0o666)
}

// Await returns once everything that the paths of the states' loads have now is delivered or has failed, and then returns nil. It
// also ends when that can no longer happen, or at the time-out, and then returns why. Shards must all have finished, and since
// those are retried, it waits for one that was killed or that failed because of its environment.
func Await(ctx context.Context, states []string, timeout time.Duration, l Language) error {
	called := time.Now()
	deadline := time.After(timeout)
	for tick := time.Tick(liveInterval / 2); ; {
		obstacle, prospect := whyNotAllCaughtUp(states, called, l)
		switch {
		case obstacle == nil:
			return nil
		case prospect == final:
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

// An outlook says whether an obstacle may go.
type outlook int

const (
	mayPass outlook = iota
	final
	// notBegun is for a load that has taken no file, and is not running. It may be about to start.
	notBegun
)

// outlookOf takes an error of reading a state. A folder that no load has used may be about to be.
func outlookOf(err error) (*fault.Error, outlook) {
	if fault.Of(err).Code == fault.BadUsage {
		return fault.Of(err), notBegun
	}
	return fault.Of(err), final
}

// whyNotAllCaughtUp passes over a load that never took a file, unless that is true of all or several folders are named.
func whyNotAllCaughtUp(states []string, to time.Time, l Language) (obstacle *fault.Error, _ outlook) {
	loads, err := loadsIn(states)
	if err != nil {
		return outlookOf(err)
	}
	sharded, err := gatherShards(loads)
	if err != nil {
		return outlookOf(err)
	}
	obstacle = cmp.Or(ShardProblems(sharded)...)
	if slices.ContainsFunc(sharded, func(l ShardedLoad) bool { return l.isHopeless }) {
		return obstacle, final
	}
	idle := 0
	for _, load := range loads {
		if isSharded(load) {
			continue
		}
		found, prospect := whyNotCaughtUp(load.Dir, to, l)
		if found != nil && !load.Shape.IsZero() {
			found.Message = "with " + load.Shape.String() + ": " + found.Message
		}
		if prospect == notBegun {
			idle++
		}
		switch {
		case found == nil:
		case prospect == final || idle == len(loads):
			return found, prospect
		case prospect == mayPass || len(states) > 1:
			obstacle = cmp.Or(obstacle, found)
		}
	}
	return obstacle, mayPass
}

func whyNotCaughtUp(dir string, to time.Time, l Language) (obstacle *fault.Error, _ outlook) {
	const waitLonger = "see the load's log, or wait longer"
	running := ReadLive(dir)
	switch {
	case running == nil:
		return whyNotFinished(dir, to)
	case !running.Follows:
		return fault.New(fault.Unfinished, dir, "the load is still running").Advise(waitLonger), mayPass
	}
	for _, q := range running.Queues {
		switch {
		case q.Stopped:
			return fault.New(fault.Unfinished, q.Destination, "its queue has stopped").Advise("the load's log says why"), final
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
	return obstacle, mayPass
}

// whyNotFinished is for a load that is not running. It may be about to start.
func whyNotFinished(dir string, since time.Time) (obstacle *fault.Error, _ outlook) {
	const startIt = "start it with this --state"
	if info, err := os.Stat(filepath.Join(dir, followingName)); err == nil {
		problem, _ := storage.ReadFile(filepath.Join(dir, followingName))
		stopped := fault.New(fault.Unfinished, dir, "the load has stopped: %s", problem)
		switch {
		case len(problem) == 0:
			return fault.New(fault.Unfinished, dir, "the load that followed its paths is not running").Advise(startIt), mayPass
		case info.ModTime().After(since):
			return stopped, final
		default:
			return stopped, mayPass
		}
	}
	summaries, err := journal.Summarize(dir, false)
	if err != nil {
		return outlookOf(err)
	}
	if !slices.ContainsFunc(summaries, func(s journal.Summary) bool { return s.Delivered.Files+s.Pending.Files+s.Failed.Files > 0 }) {
		return fault.New(fault.Unfinished, dir, "no load is running, and none has taken a file").Advise(startIt), notBegun
	}
	for _, s := range summaries {
		if s.Pending.Files > 0 {
			return fault.New(fault.Unfinished, s.Destination, "the load has stopped with %d of its files pending", s.Pending.Files).Advise("run the same command again"), final
		}
	}
	return nil, final
}
