// Package split writes a dataset into a folder, one TsFile for each time partition: of each source by
// itself, or with Merge of their view. A run can be repeated, and then does only what is not done.
package split

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"tsload/internal/compression"
	"tsload/internal/cut"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/replica"
	"tsload/internal/salvage"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/shard/divide"
	"tsload/internal/sink"
	"tsload/internal/sink/folder"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

// Options say how to split.
type Options struct {
	Settings partition.Settings
	Out      string
	// Merge writes the view of all sources together.
	Merge bool
	// Shard, unless it is zero, writes only its share of the outputs.
	Shard shard.Shard
	// Shape may be nil.
	Shape *shape.Shape
	// Compression, if not nil, is given to every page.
	Compression *compression.Method
	// Target, if not nil, is what the reader of the outputs can read.
	Target *sink.Target
	// MaxPartitions limits the partitions of one source.
	MaxPartitions int
	// DryRun does all the work but the writing.
	DryRun bool
	// Force replaces the outputs of an earlier run.
	Force bool
	// Salvage recovers crashed and damaged files, with these schemas for their tables.
	Salvage bool
	Schemas []tsfile.TableSchema

	Pool *pipeline.Pool
	FS   vfs.FS
	// Begin is told how many more bytes there are to read, and Progress of each stretch that is done, from
	// any goroutine. Both may be nil.
	Begin, Progress func(bytes int64)
}

// Footprint returns what a split, or a merge, holds for each file.
func Footprint(merge bool) dataset.Footprint {
	if merge {
		return dataset.Footprint{PerFile: 1330}
	}
	return dataset.Footprint{PerFile: 980}
}

// A run is one call of Run.
type run struct {
	Options
	data *dataset.Dataset
	// inputs is what the manifest is to say of the paths.
	inputs manifest.Inputs
	// movedFolders has the new paths of the data folders that an earlier run met elsewhere.
	movedFolders map[string]string
	cutting      cut.Options
	folder       *folder.Folder
	// earlier is the folder's manifest at the start. outdated says that it was made with other settings,
	// so that none of it counts and all of its outputs must go.
	earlier  *manifest.Manifest
	outdated bool
	// outdatedOutputs are those that have not gone yet.
	outdatedOutputs []manifest.Output
	// jobs are in the order listed, and inOrder has them in the order of overwrites.
	jobs, inOrder []*job
	report        Report
	// These are nil without shards. withOutsiders is inOrder, with the jobs that only other shards take.
	division      *divide.Division
	withOutsiders []*job
	otherRows     []*manifest.Source

	// publishing guards the folder's manifest, the status and entry of each job, and the rest.
	publishing  sync.Mutex
	nextPublish time.Time
	broken      error // publishing has failed, and may not be tried again
	// arriving are the jobs of the last change, until that is known to be made.
	arriving []*job
}

// A job is one source.
type job struct {
	file *dataset.File
	// input is the file's, which the run gives its way of reading it.
	input *source.Input
	// name is the manifest's name for it, and replaces is the entry that it succeeds, if any.
	name     string
	replaces *manifest.Source
	// content is zero until it has been read.
	content source.Content
	// These two are for a shard. order is its place among the jobs of all shards, from 1.
	order      int
	isOutsider bool

	status Status
	// entry describes what this run made of it, and staged are those outputs until they are published.
	entry  *manifest.Source
	staged []*folder.Staged
	work   cut.Work
	fault.Findings
}

// Run recovers the dataset, splits it into one folder, and closes it. A bad input is reported and the rest go on.
// The error is what stopped the run as a whole; the report is valid even then.
func Run(ctx context.Context, data *dataset.Dataset, o Options) (*Report, error) {
	r := &run{Options: o, data: data, report: Report{Out: storage.Clean(o.Out), Settings: o.Settings, DryRun: o.DryRun, Merge: o.Merge}}
	r.Shape = o.Shape.To(o.Settings.Precision)
	r.report.Shape = shape.SpecOf(o.Shape)
	if o.Compression != nil {
		r.report.Compression = o.Compression.String()
	}
	if r.Progress == nil {
		r.Progress = func(int64) {}
	}
	if r.Begin == nil {
		r.Begin = func(int64) {}
	}
	defer data.Close()
	err := data.Recover(ctx, dataset.RecoverOptions{Pool: o.Pool, SalvagesFiles: o.Salvage, Begin: r.Begin, Progress: r.Progress})
	if err == nil {
		err = r.convert(ctx)
	}
	if err == nil {
		err = r.divide(ctx)
	}
	if err == nil {
		err = r.makeJobs(ctx)
	}
	if err == nil {
		err = r.run(ctx)
	}
	r.reportJobs()
	return &r.report, err
}

func (r *run) convert(ctx context.Context) error {
	settings := r.Settings
	settings.Precision = cmp.Or(r.report.Shape.SourcePrecision, settings.Precision)
	partitions, _ := settings.Scheme() // they only save work
	return r.data.Convert(ctx, dataset.ConvertOptions{Precision: settings.Precision, Partitions: partitions, Pool: r.Pool, Begin: r.Begin, Progress: r.Progress})
}

// chooseFiles returns those to split, in the order of overwrites.
func (r *run) chooseFiles(ctx context.Context, salvaging *salvage.Options) (files []*dataset.File, err error) {
	if r.Merge {
		choosing := replica.Options{Pool: r.Pool, Salvage: salvaging, Takes: r.division.Takes, AsOneRun: true, Begin: r.Begin, Progress: r.Progress}
		if err := replica.Choose(ctx, r.data, choosing); err != nil {
			return nil, err
		}
	}
	if err := r.data.Reshape(ctx, r.Shape, r.Pool); err != nil {
		return nil, err
	}
	if r.Merge {
		files, r.report.Findings = r.data.View()
		return files, nil
	}
	r.report.Findings.Add(fault.Findings{Problems: r.data.Problems, Warnings: r.data.Warnings})
	replicated := r.data.Replicated()
	if len(replicated) > 0 {
		first := replicated[0]
		r.report.Warnings = append(r.report.Warnings, fault.New(fault.Replicas, "", "%v and %v have replicas of one region, and each is split as it is", first.Replicas[0].Node, first.Replicas[1].Node).
			Advise("`tsload load` compares them and loads one; for any other tool, have one chosen with --merge"))
	}
	return r.data.InOrder(), r.data.CheckPrecision()
}

func (r *run) makeJobs(ctx context.Context) error {
	var salvaging *salvage.Options
	if r.Salvage {
		salvaging = &salvage.Options{Schemas: r.Schemas}
	}
	files, err := r.chooseFiles(ctx, salvaging)
	if err != nil {
		return err
	}
	jobs := map[*dataset.File]*job{}
	for _, f := range files {
		j := &job{file: f, input: &f.Input, status: Unfinished}
		j.input.Salvage = salvaging
		jobs[f] = j
		r.inOrder = append(r.inOrder, j)
	}
	for _, f := range r.data.Files {
		if jobs[f] != nil {
			r.jobs = append(r.jobs, jobs[f])
		}
	}
	r.keepShare()
	for _, j := range r.jobs {
		r.Begin(j.input.Size)
	}
	return nil
}

func (r *run) run(ctx context.Context) (err error) {
	r.cutting, err = cut.NewOptions(r.Settings, r.MaxPartitions)
	if err != nil || len(r.jobs)+len(r.withOutsiders) == 0 {
		return err
	}
	r.cutting.Compression = r.Compression
	r.cutting.Target = r.Target
	var inputs []*source.Input
	for _, f := range slices.Concat(r.data.Files, r.data.Excluded, r.data.Unselected) {
		inputs = append(inputs, &f.Input)
	}
	r.folder, err = folder.Open(folder.Options{Path: r.Out, Shard: r.Shard, DryRun: r.DryRun, FS: r.FS, Pool: r.Pool}, inputs)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.folder.Close(ctx)) }()
	if err := r.checkFingerprint(); err != nil {
		return err
	}
	if err := r.checkEarlier(); err != nil {
		return err
	}
	if err := r.describeInputs(); err != nil {
		return err
	}
	if err := r.folder.Begin(ctx); err != nil {
		return err
	}
	r.nextPublish = time.Now().Add(r.publishInterval())
	if r.Merge {
		return r.merge(ctx)
	}
	return r.splitEach(ctx)
}

func (r *run) checkEarlier() error {
	r.earlier = cmp.Or(r.folder.Manifest, &manifest.Manifest{Settings: r.Settings, Reshaping: r.report.Reshaping})
	merged := r.earlier.Merge != nil
	reshapedAlike := r.earlier.IsSameAs(r.report.Reshaping)
	r.outdated = r.earlier.Settings != r.Settings || merged != r.Merge || !reshapedAlike
	if r.outdated {
		r.outdatedOutputs = r.earlier.Outputs()
	}
	if !r.outdated || r.Force || len(r.earlier.Sources) == 0 {
		return nil
	}
	kind := "a split"
	if merged {
		kind = "a merged split"
	}
	made := r.earlier.Settings.String()
	if !reshapedAlike {
		made += ", with " + cmp.Or(r.earlier.Flags(), "nothing selected or changed")
	}
	return fault.New(fault.Exists, r.report.Out, "the folder holds %s at %s", kind, made).
		Advise("name another folder with --out, or remove the outputs of all its %d sources with --force", len(r.earlier.Sources))
}

// eachJob calls do for the jobs that have not failed. An error fails that job alone, unless it is the folder's.
func (r *run) eachJob(ctx context.Context, do func(j *job, share float64) error) error {
	starting, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	return r.Pool.EachFile(starting, len(r.jobs), func(i int) int64 { return r.jobs[i].input.Size }, func(i int, share float64) {
		j := r.jobs[i]
		if j.status == Failed {
			return
		}
		err := do(j, share)
		_, ofFolder := errors.AsType[folder.Error](err)
		switch {
		case ofFolder:
			halt(err)
		case err != nil && ctx.Err() == nil:
			r.publishing.Lock()
			defer r.publishing.Unlock()
			j.fail(err)
		}
	})
}

func (j *job) fail(err error) {
	j.status = Failed
	j.entry, j.staged = nil, nil
	j.Findings = fault.Findings{Problems: fault.List{fault.Of(err)}}
}

// newEntry describes the source, without its outputs.
func (j *job) newEntry(salvaged *salvage.Report) *manifest.Source {
	e := &manifest.Source{
		Name: j.name, Path: source.ValidName(j.input.Real), Content: j.content,
		Rank: j.file.Rank, IoTDB: j.file.Origin, Salvage: salvaged, Conversion: j.file.Conversion, Outputs: []manifest.Output{},
	}
	if e.IoTDB == nil {
		e.Database = j.file.Database
	}
	e.DataFolder = j.dataFolder()
	return e
}

// publishInterval bounds the work that a kill can undo. The manifest is written whole each time, so
// the interval grows with it, and that takes a few hundredths of the run.
func (r *run) publishInterval() time.Duration {
	const least, perSource = 2 * time.Second, 200 * time.Microsecond
	return max(least, perSource*time.Duration(len(r.jobs)+len(r.earlier.Sources)))
}

func (r *run) publishIsDue() bool { return r.folder.IsDue(r.nextPublish) }

// awaitPublishing returns once the last change is made. The caller holds the lock.
func (r *run) awaitPublishing() error {
	r.broken = cmp.Or(r.broken, r.folder.Wait())
	if r.broken != nil {
		return r.broken
	}
	for _, j := range r.arriving {
		j.status = Done
		j.staged = nil
	}
	r.arriving = nil
	return nil
}

// publish makes a change to the folder, unless it is none. The caller holds the lock.
func (r *run) publish(c folder.Change) error {
	if err := r.awaitPublishing(); err != nil {
		return err
	}
	if len(c.Arriving)+len(c.Leaving) == 0 && c.After.Equal(r.folder.Manifest) {
		return nil
	}
	start := time.Now()
	r.broken = r.folder.Publish(c)
	r.outdatedOutputs = nil
	r.nextPublish = time.Now().Add(max(r.publishInterval(), 2*time.Since(start)))
	return r.broken
}
