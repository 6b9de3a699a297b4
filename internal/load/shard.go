package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/shard/divide"
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// A shard's journal has only its own files, and none if its share is empty. So a file beside it says how its last run went.
const (
	shardRecordName    = "shard.json"
	shardRecordVersion = 1
)

type shardRecord struct {
	FormatVersion int `json:"format_version"`
	// Share has only the index and the count until the dataset has been divided.
	shard.Share
	Began time.Time   `json:"began"`
	State shard.State `json:"state"`
	// Problem is the most urgent one of a run that failed.
	Problem *fault.Error `json:"problem,omitempty"`
}

// readShardRecord takes a load that has none for one that was stopped at its very start.
func readShardRecord(dir string) (shardRecord, error) {
	name := filepath.Join(dir, shardRecordName)
	data, err := storage.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return shardRecord{State: shard.Unfinished}, nil
	}
	if err != nil {
		return shardRecord{}, err
	}
	var record shardRecord
	err = json.Unmarshal(data, &record)
	isKnown := slices.Contains([]shard.State{shard.Unfinished, shard.Failed, shard.Finished}, record.State)
	if err != nil || record.FormatVersion != shardRecordVersion || !isKnown {
		return shardRecord{}, fault.New(fault.State, name, "cannot read this record of a shard").Advise("use the tsload that wrote it, or run that shard again")
	}
	return record, nil
}

func (r *run) recordShard(state shard.State, problem *fault.Error) error {
	record := shardRecord{FormatVersion: shardRecordVersion, Share: *r.report.Shard, Began: r.began, State: state, Problem: problem}
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	name := filepath.Join(r.dir, shardRecordName)
	return vfs.Replace(r.FS, name, name+".part", append(data, '\n'))
}

// runShard takes back what an earlier run has recorded before it does anything that can fail.
func (r *run) runShard(ctx context.Context, paths []string) error {
	r.began = time.Now().UTC()
	r.report.Shard = &shard.Share{Shard: r.Shard}
	if err := r.openJournal(); err != nil {
		return err
	}
	if err := r.recordShard(shard.Unfinished, nil); err != nil {
		return err
	}
	err := r.load(ctx, paths)
	if err == nil {
		err = r.division.CheckUnchanged()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	problems := slices.Clone(r.report.Problems)
	if err != nil {
		problems = append(problems, fault.Of(err))
	}
	if len(problems) == 0 {
		return r.recordShard(shard.Finished, nil)
	}
	worst := slices.IndexFunc(problems, func(e *fault.Error) bool { return e.Code.Class() == problems.Worst() })
	return cmp.Or(err, r.recordShard(shard.Failed, problems[worst]))
}

// A Layout is what the division of a dataset needs to know of its destinations.
type Layout struct {
	Settings partition.Settings
	// Database is the one that the URLs name for tables.
	Database string
	// clusters has the identity of each destination, which is its name if it tells no other.
	clusters []string
}

// AskLayout fails unless the destinations agree on it.
func AskLayout(ctx context.Context, destinations []iotdb.Config, given Given, retries int) (l Layout, err error) {
	for i, config := range destinations {
		name := NameOf(config.URL)
		c := caller{server: config, retries: retries}
		about, err := c.describe(ctx)
		c.disconnect()
		if err != nil {
			return l, err
		}
		settings, err := given.agreeWith(about, config.URL.String())
		if err != nil {
			return l, err
		}
		if i > 0 && (settings != l.Settings || config.URL.Database != l.Database) {
			return l, fault.New(fault.BadUsage, name, "its partitions or its database are not those of %s, so no one division into shards suits both", NameOf(destinations[0].URL)).
				Advise("give each destination a load and a --state of its own")
		}
		l.Settings, l.Database = settings, config.URL.Database
		l.clusters = append(l.clusters, cmp.Or(about.ClusterID, name))
	}
	slices.Sort(l.clusters)
	return l, nil
}

// Divide returns the division that a load into those destinations has. The shape, which may be nil, has yet to be told their unit of time.
func (l Layout) Divide(ctx context.Context, data *dataset.Dataset, o divide.Options, s *shape.Shape) (*divide.Division, error) {
	o.Settings = l.Settings
	o.Shape = s.To(l.Settings.Precision)
	o.Grouping = divide.AsLoaded(l.Database, o.Shape)
	o.Terms = strings.Join(append([]string{l.Database}, l.clusters...), " ")
	return divide.Divide(ctx, data, o)
}

// divide does nothing without shards.
func (r *run) divide(ctx context.Context, data *dataset.Dataset) (err error) {
	if r.Shard.IsZero() {
		return nil
	}
	r.layout, err = AskLayout(ctx, r.Destinations, r.Given, r.RetriesAtStart)
	if err == nil {
		r.division, err = r.layout.Divide(ctx, data, divide.Options{Shard: r.Shard, Pool: r.Pool}, r.shape)
	}
	if err != nil {
		r.report.Problems = data.Problems
		return err
	}
	r.report.Shard = r.division.Share()
	if err := r.recordShard(shard.Unfinished, nil); err != nil {
		return err
	}
	return r.journal.KeepOnly(r.division.Share())
}

// checkLayout keeps a shard from finishing on another server than the one that its fingerprint stands for.
func (m *migration) checkLayout(cluster string) error {
	l := m.run.layout
	if m.run.division == nil || m.settings == l.Settings && slices.Contains(l.clusters, cmp.Or(cluster, m.queue.name)) {
		return nil
	}
	return fault.New(fault.Changed, m.queue.name, "another cluster answers at this address than when the shard began").Advise("run every shard again")
}
