package load

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/live"
	"tsload/internal/recovery"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// openJournal gives a dry run a copy, so that it skips what a real run would and records nothing. It does nothing the second time.
func (r *run) openJournal() (err error) {
	if r.journal != nil {
		return nil
	}
	load := journal.LoadOfShard(r.State, r.Shape, r.Shard)
	if r.DryRun {
		load.Dir, err = r.copyJournal(load.Dir)
		if err != nil {
			return err
		}
	}
	r.dir = load.Dir
	r.journal, err = journal.Open(r.FS, load)
	return err
}

// copyJournal makes a temporary folder the run's own.
func (r *run) copyJournal(from string) (dir string, err error) {
	data, err := storage.ReadFile(filepath.Join(from, journal.FileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	r.dir, err = os.MkdirTemp("", "tsload-")
	if err != nil || data == nil {
		return r.dir, err
	}
	return r.dir, os.WriteFile(filepath.Join(r.dir, journal.FileName), data, 0o600)
}

func (r *run) closeJournal() {
	if r.journal != nil {
		r.journal.Close()
	}
	if r.DryRun && r.dir != "" {
		_ = os.RemoveAll(r.dir)
	}
}

// makeQueues gives three eighths of the memory to prefetched uploads. Each queue also holds the chunks of
// those that are not yet whole, and the cache of indexes takes an eighth.
func (r *run) makeQueues() (err error) {
	r.budget = newBudget(r.Pool.Memory()/8*3, len(r.Destinations), r.Language)
	r.cache = source.NewCache(r.Pool.Memory() / 8)
	for i, config := range r.Destinations {
		name := NameOf(config.URL)
		s := &server{
			config: config, options: &r.Options, cache: r.cache, limiter: newLimiter(r.Rate),
			// An upload can pass its size by one step of the view, and must still fit.
			uploadSize: min(r.budget.maxUpload()/3*2, maxUploadSize),
			conns:      make([]*iotdb.Conn, r.Connections+1),
			calls:      make([]call, r.Connections+1),
		}
		q := &queue{
			name: name, cursor: r.journal.Cursor(name, r.Follow), account: r.budget.accounts[i],
			policy: policy{connections: r.Connections, retries: r.Retries, uploadOverhead: uploadOverhead, follow: r.Follow, retriesAtStart: r.RetriesAtStart, classify: iotdb.Classify, language: r.Language},
		}
		q.gauges.start, q.gauges.calls = time.Now(), s.calls
		m := &migration{server: s, run: r, queue: q}
		q.destination = m
		q.observer = r.newRecorder(m)
		r.queues = append(r.queues, q)
		if r.ReplayFrom != nil {
			if err := q.cursor.Replay(*r.ReplayFrom); err != nil {
				return err
			}
		}
		if r.Follow {
			q.offered = &r.offered
			q.live, err = r.source.Cursor(name, r.ReplayFrom != nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newSource gives a quarter of the memory to reading logs.
func (r *run) newSource(paths []string) *live.Source {
	memory := r.Pool.Memory() / 4 / int64(len(r.Destinations))
	return live.NewSource(live.Options{
		Paths: paths, Dataset: r.Dataset, Mirror: r.Mirror, State: r.dir, FS: r.FS, Report: r.note,
		Recovery: recovery.Options{Pool: r.Pool, Memory: memory},
	})
}
