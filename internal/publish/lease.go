package publish

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/storage/s3"
)

// A lease stands in for a lock, which a store does not have. It is an object that its owner keeps rewriting, each time on
// the condition that it is still the last one written. Another run takes it over only if it knows the owner to be dead, or has
// watched it stay the same for a whole term. No clocks are compared.
//
// An owner that was only paused may so lose its lease. It therefore calls hold before each change, and confirm before it counts on one.
type lease struct {
	store *storage.Writer
	url   string
	// owner is kept as the object's checksum, by which any version of it is known.
	owner string
	stop  chan struct{}

	mu      sync.Mutex // guards the rest
	etag    string
	writes  int
	written time.Time // when the last write that succeeded began
	// ended is why it is no longer held.
	ended error
}

const (
	leaseName    = "lease.json"
	leaseVersion = 1
	// A term is the store's timeout. It has this many renewals, and another run looks twice as often.
	renewalsPerTerm = 8
)

// leaseText is for people. Writes makes each version differ.
type leaseText struct {
	FormatVersion int    `json:"format_version"`
	Host          string `json:"host"`
	PID           int    `json:"pid"`
	Owner         string `json:"owner"`
	Writes        int    `json:"writes"`
}

var errLeaseHeld = errors.New("another run has the lease")

// takeLease fails with errLeaseHeld if the owner is alive. Dead are owners that are known not to be.
func takeLease(store *storage.Writer, url, owner string, dead []string) (*lease, error) {
	l := &lease{store: store, url: url, owner: owner, stop: make(chan struct{})}
	err := l.write()
	if errors.Is(err, s3.ErrCondition) {
		l.etag, err = awaitLapse(store, url, dead)
		if err == nil {
			err = l.write()
		}
	}
	if errors.Is(err, s3.ErrCondition) {
		return nil, errLeaseHeld
	}
	if err != nil {
		return nil, err
	}
	go l.keepRenewing()
	return l, nil
}

// awaitLapse returns the ETag of a lease whose owner is gone, or "" if it is given up meanwhile.
func awaitLapse(store *storage.Writer, url string, dead []string) (string, error) {
	first, err := store.Head(url)
	if err == nil && !slices.Contains(dead, first.Checksum) {
		slog.Info("waiting to see whether another run is alive", "lease", url, "for", store.Timeout())
		err = watch(store, url, first)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return first.ETag, err
}

func watch(store *storage.Writer, url string, first s3.Head) error {
	for range 2 * renewalsPerTerm {
		if err := store.Pause(store.Timeout() / (2 * renewalsPerTerm)); err != nil {
			return err
		}
		now, err := store.Head(url)
		if err != nil {
			return err
		}
		if now != first {
			return errLeaseHeld
		}
	}
	return nil
}

func (l *lease) write() error {
	began := time.Now()
	l.writes++
	host, _ := os.Hostname()
	text, err := json.Marshal(leaseText{leaseVersion, host, os.Getpid(), l.owner, l.writes})
	if err != nil {
		return err
	}
	etag, err := l.store.Put(l.url, text, l.owner, l.etag)
	if err == nil {
		l.etag, l.written = etag, began
	}
	return err
}

func (l *lease) keepRenewing() {
	ticks := time.NewTicker(l.store.Timeout() / renewalsPerTerm)
	defer ticks.Stop()
	for {
		select {
		case <-l.stop:
			return
		case <-ticks.C:
			l.mu.Lock()
			_ = l.renew() // the next change meets the error
			l.mu.Unlock()
		}
	}
}

func (l *lease) isFresh() bool { return time.Since(l.written) < l.store.Timeout()/2 }

// renew looks first if the lease may have lapsed, since some stores meet any condition on an object that is gone.
func (l *lease) renew() error {
	if l.ended != nil || !l.isFresh() {
		if err := l.check(); err != nil {
			return err
		}
	}
	err := l.write()
	if !errors.Is(err, s3.ErrCondition) {
		return err
	}
	// The version there may be this run's own, from a write that it gave up on.
	if err := l.check(); err != nil {
		return err
	}
	return l.write()
}

func (l *lease) check() error {
	if l.ended != nil {
		return l.ended
	}
	head, err := l.store.Head(l.url)
	if errors.Is(err, fs.ErrNotExist) || err == nil && head.Checksum != l.owner {
		return l.lose()
	}
	if err == nil {
		l.etag = head.ETag
	}
	return err
}

func (l *lease) lose() error {
	l.ended = fault.New(fault.Locked, storage.Dir(storage.Dir(l.url)), "another run has taken over this folder, or this run's lease on it was removed").
		Advise("let one run at a time write to a folder, and run the command again")
	l.store.Stop(l.ended)
	return l.ended
}

// hold fails unless the lease will last for half a term more.
func (l *lease) hold() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended == nil && l.isFresh() {
		return nil
	}
	return l.renew()
}

// confirm fails unless the lease has been held all along.
func (l *lease) confirm() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.check()
}

// release reports whether this run's lease is gone from the store.
func (l *lease) release() bool {
	close(l.stop)
	err := l.hold()
	l.mu.Lock()
	defer l.mu.Unlock()
	wasLost := l.ended != nil
	l.ended = fault.Bug("a lease was used after its release")
	return wasLost || err == nil && l.store.Remove(l.url) == nil
}
