// Package live keeps destinations equal to a running server, whose folders it only reads.
//
// It works shelf by shelf. A shelf is one time partition of one of the source's databases, and each
// destination has a book of receipts for it. There are two kinds of batch:
//
//	tail     what the write-ahead log has gained is sent, and receipts are added for it
//	review   a shelf's view, of its sealed files and its memtables, is held against the receipts, and the
//	         differences are sent or deleted
//
// Reviews alone would converge, and the tail only makes that quick. So whatever is unusual, such as a gap
// in the log, a deletion, a file that comes or goes, a failure or a restart, just makes a review due.
package live

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/recovery"
	"tsload/internal/storage"
	"tsload/internal/vfs"
	"tsload/internal/wal"
)

// Options say what to follow, and how.
type Options struct {
	Paths   []string
	Dataset dataset.Options
	// Mirror deletes at the destinations what the source deletes.
	Mirror bool
	// State is the folder of the load's state.
	State    string
	FS       vfs.FS
	Recovery recovery.Options
	// Report is told of each thing once.
	Report func(fault.Findings)
}

// A Source is the running servers among a load's paths.
type Source struct {
	Options
	cursors []*Cursor
	// Only Look uses these three. The followers are by the folder of their WAL node, and reported is the last problem with one.
	reported  string
	followers map[string]*wal.Follower
	lastLook  time.Time

	// mu makes listings follow each other, so that latest never goes back in time.
	mu     sync.Mutex
	lister dataset.Lister
	// running has the data folders that are taken for a running server's. One stays so for the whole run.
	running map[string]bool
	// takesAll says that every data folder is, even without a log.
	takesAll bool
	latest   atomic.Pointer[listing]
}

// NewSource reads nothing yet.
func NewSource(o Options) *Source {
	s := &Source{
		Options: o, followers: map[string]*wal.Follower{},
		lister: dataset.Lister{Options: o.Dataset}, running: map[string]bool{}, takesAll: o.Mirror || o.Dataset.NoWAL,
	}
	s.latest.Store(new(listing))
	return s
}

// Close comes after the last Look and the last batch.
func (s *Source) Close() {
	for _, c := range s.cursors {
		c.close()
	}
	for _, f := range s.followers {
		f.Close()
	}
}

// recoveryOptions has floats rounded as the server will. If that is guessed wrong, the review after the flush mends them.
func (s *Source) recoveryOptions() recovery.Options {
	o := s.Recovery
	o.FloatPrecision = s.latest.Load().floatPrecision
	return o
}

// A look is what the source had on disk at some moment after it began.
type look struct {
	// began is that of the look before, if the log has entries that must wait for the rest of their request.
	began  time.Time
	pieces []*piece
	*listing
	// problem, if not nil, is why the source may have had more.
	problem *fault.Error
}

// A piece is some of a node's log, which each cursor reads for itself.
type piece struct {
	*wal.Piece
	users atomic.Int64
}

func (p *piece) release() {
	if p.users.Add(-1) == 0 {
		p.Close()
	}
}

// Look offers every cursor what the running servers have now. It returns the dataset without their files.
func (s *Source) Look(ctx context.Context) *dataset.Dataset {
	began := time.Now()
	storage.Forget()
	l := &look{began: began}
	// The files are listed after the logs are read, so that those of all memtables are there. A log that
	// only this listing shows takes another turn.
	var others *dataset.Dataset
	for logs, polled := s.latest.Load().logs, false; !polled; logs = l.logs {
		s.readLogs(ctx, logs, l)
		l.listing, others = s.list()
		polled = slices.Equal(logs, l.logs)
	}
	s.lastLook = began
	if l.problem == nil {
		l.problem = l.listing.problem
	} else if ctx.Err() == nil && l.problem.Error() != s.reported {
		s.Report(fault.Findings{Problems: fault.List{l.problem}})
		s.reported = l.problem.Error()
	}
	for _, p := range l.pieces {
		p.users.Store(int64(len(s.cursors)))
	}
	for _, c := range s.cursors {
		c.offer(l)
	}
	return others
}

func (s *Source) readLogs(ctx context.Context, logs []string, l *look) {
	note := func(err error) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.problem = fault.Of(err)
		}
	}
	for _, folder := range logs {
		nodes, err := wal.Nodes(folder)
		note(err)
		for _, node := range nodes {
			if s.followers[node] == nil {
				s.followers[node] = wal.Follow(node)
			}
		}
	}
	for _, node := range slices.Sorted(maps.Keys(s.followers)) {
		pieces, err := s.followers[node].Poll(ctx)
		note(err)
		if s.followers[node].HoldsBack() {
			l.began = s.lastLook
		}
		for _, p := range pieces {
			l.pieces = append(l.pieces, &piece{Piece: p})
		}
	}
}

// Check says what stands in the way of following the servers of a dataset.
func Check(data *dataset.Dataset, o dataset.Options) (found fault.Findings) {
	if o.NoWAL {
		found.Warnings = fault.List{fault.New(fault.NoLog, "", "--no-wal leaves out the rows that a server has not flushed, until it does").
			Advise("run FLUSH on it before relying on `tsload status --wait`")}
		return found
	}
	for _, n := range data.DataNodes() {
		if isInStore(n) && len(n.Logs()) > 0 {
			found.Problems = append(found.Problems, fault.New(fault.BadUsage, n.Logs()[0], "a write-ahead log cannot be followed in S3, where it is only a copy").
				Advise("load the copy without --follow, or follow just its sealed files with --no-wal"))
			continue
		}
		if err := n.CheckKeepsLog(); err != nil && n.IsOnDisk() {
			found.Problems = append(found.Problems, fault.Of(err))
		}
	}
	return found
}
