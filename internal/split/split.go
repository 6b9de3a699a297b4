// Package split writes one TsFile for each time partition of a source, and decodes as little as it
// can: a page that lies in one partition is copied, and only one that does not is cut.
package split

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

// DefaultMaxPartitions is 27 years of days.
const DefaultMaxPartitions = 10_000

// Limits on open files. With the sources in hand they stay well under 256.
const (
	maxHeldOpen = 96
	maxSyncs    = 32
)

// Options say how to split.
type Options struct {
	Settings partition.Settings
	Out      string
	// MaxPartitions limits the outputs of one source.
	MaxPartitions int
	// DryRun does all the work but the writing.
	DryRun bool
	// Force replaces the outputs of an earlier run.
	Force bool
	// Salvage recovers crashed files, with these schemas for their tables.
	Salvage bool
	Schemas []tsfile.TableSchema

	Pool *pipeline.Pool
	FS   vfs.FS
	// Progress is told of each stretch of input bytes that is done, from any goroutine. It may be nil.
	Progress func(bytes int64)
}

// A session is what the jobs of one run share.
type session struct {
	settings               partition.Settings
	scheme                 partition.Scheme
	maxPartitions          int
	dryRun, force, salvage bool
	schemas                []tsfile.TableSchema
	pool                   *pipeline.Pool
	fs                     vfs.FS
	onProgress             func(int64)
	heldOpen, syncs        *semaphore.Weighted
	folder                 *folder

	publishing  sync.Mutex
	staged      []*job
	nextPublish time.Time
	broken      error // publishing has failed, and may not be tried again
}

// Run splits the inputs into one folder. A bad input is reported and the rest go on. The error is
// what stopped the run as a whole; the report is valid even then.
func Run(ctx context.Context, inputs []source.Input, o Options) (*Report, error) {
	s := &session{
		settings: o.Settings, maxPartitions: o.MaxPartitions, dryRun: o.DryRun, force: o.Force, salvage: o.Salvage,
		schemas: o.Schemas, pool: o.Pool, fs: o.FS, onProgress: o.Progress,
		heldOpen: semaphore.NewWeighted(maxHeldOpen), syncs: semaphore.NewWeighted(maxSyncs),
		folder: &folder{fs: o.FS, path: filepath.Clean(o.Out), settings: o.Settings},
	}
	if s.onProgress == nil {
		s.onProgress = func(int64) {}
	}
	jobs := make([]*job, len(inputs))
	for i, in := range inputs {
		jobs[i] = &job{session: s, number: i, input: in, status: Unfinished, indexWarnings: fault.Tally{Keep: 5}, pageWarnings: fault.Tally{Keep: 1}}
	}
	err := s.run(ctx, inputs, jobs)
	return s.report(jobs), err
}

func (s *session) run(ctx context.Context, inputs []source.Input, jobs []*job) (err error) {
	if s.scheme, err = s.settings.Scheme(); err != nil {
		return fault.New(fault.BadUsage, "", "%v", err)
	}
	if len(inputs) == 0 {
		return nil
	}
	f := s.folder
	defer f.release()
	if err := s.checkFolder(inputs); err != nil {
		return err
	}
	prepare := f.clearUp
	if s.dryRun {
		prepare = f.overlookLeftovers
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	if !s.dryRun {
		defer func() { err = cmp.Or(err, f.clearUp(context.WithoutCancel(ctx))) }()
		if err := f.fs.Mkdir(f.tempName("")); err != nil {
			return err
		}
	}
	if err := s.matchEarlier(ctx, jobs); err != nil {
		return err
	}
	s.nextPublish = time.Now().Add(publishInterval)
	err = s.eachJob(ctx, jobs, func(j *job, share float64) error { return s.do(ctx, j, share) })
	// What is finished is kept, also after an interrupt or on a full disk.
	return cmp.Or(err, s.publishStaged())
}

func (s *session) checkFolder(inputs []source.Input) error {
	f := s.folder
	if info, err := os.Stat(f.path); err == nil && !info.IsDir() {
		return fault.New(fault.BadUsage, f.path, "the output folder is a file").Advise("name another folder with --out")
	}
	if !s.dryRun {
		if err := f.take(); err != nil {
			return err
		}
	}
	if err := cmp.Or(f.checkWorkFolder(), f.readManifest()); err != nil {
		return err
	}
	if f.outdated && !s.force && len(f.manifest.Sources) > 0 {
		return fault.New(fault.Exists, f.path, "the folder holds a split at %v", f.manifest.Settings).
			Advise("name another folder with --out, or remove the outputs of all its %d sources with --force", len(f.manifest.Sources))
	}
	return f.refuseOwnFiles(inputs)
}

// A haltError is a failure of the output folder, with which no other job could succeed either.
type haltError struct{ error }

func (e haltError) Unwrap() error { return e.error }

// eachJob calls do for the jobs that have not failed. An error fails that job alone, unless it is a haltError.
func (s *session) eachJob(ctx context.Context, jobs []*job, do func(j *job, share float64) error) error {
	starting, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	return s.pool.EachFile(starting, len(jobs), func(i int) int64 { return jobs[i].input.Size }, func(i int, share float64) {
		if jobs[i].status == Failed {
			return
		}
		err := do(jobs[i], share)
		if _, halts := errors.AsType[haltError](err); halts {
			halt(err)
		} else if err != nil && ctx.Err() == nil {
			jobs[i].fail(err)
		}
	})
}

func (s *session) do(ctx context.Context, j *job, share float64) error {
	defer func() { s.onProgress(j.input.Size - j.reported) }()
	if done, err := j.isDone(ctx); done || err != nil {
		if done {
			j.status, j.entry = Skipped, j.replaces
		}
		return err
	}
	err := j.run(ctx, share)
	if err != nil && s.salvage && canSalvage(err) && !j.damaged && j.entry != nil && j.entry.Salvage == nil {
		j.damaged, j.work = true, Work{}
		j.indexWarnings, j.pageWarnings = fault.Tally{Keep: j.indexWarnings.Keep}, fault.Tally{Keep: j.pageWarnings.Keep}
		err = j.run(ctx, share)
	}
	if err != nil {
		if e := fault.Of(err); ctx.Err() == nil && e.Code == fault.IO && strings.HasPrefix(e.File, s.folder.tempName("")) {
			return haltError{err}
		}
		return err
	}

	s.publishing.Lock()
	defer s.publishing.Unlock()
	if s.staged = append(s.staged, j); time.Now().Before(s.nextPublish) {
		return nil
	}
	return s.publishStaged()
}

// publishInterval bounds the work that a kill can undo. The manifest is written whole each time, so
// the interval grows with it.
const publishInterval = 2 * time.Second

func (s *session) publishStaged() error {
	if s.broken != nil {
		return s.broken
	}
	start := time.Now()
	jobs, leaving := s.folder.admit(s.staged)
	s.staged = nil
	if len(jobs) > 0 && !s.dryRun {
		if err := s.folder.publish(jobs, leaving); err != nil {
			s.broken = haltError{err}
			return s.broken
		}
	}
	for _, j := range jobs {
		j.status, j.temps = Done, nil
	}
	s.nextPublish = time.Now().Add(max(publishInterval, 2*time.Since(start)))
	return nil
}
