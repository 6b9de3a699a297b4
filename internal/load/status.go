package load

import (
	"cmp"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load/live"
	"tsload/internal/receipt"
	"tsload/internal/shape"
	"tsload/internal/shard"
)

// A Status is where some state folders stand, with the loads of all their shapes and shards.
type Status struct {
	Running      []Live
	Destinations []DestinationStatus
	Sharded      []ShardedLoad

	ofSeveralFolders bool
}

// A DestinationStatus is where one of those loads stands with one destination.
type DestinationStatus struct {
	journal.Summary
	// Shape and Shard are the load's. Dir is its folder, unless that is the one state folder itself.
	Shard shard.Shard `json:"shard,omitzero"`
	Shape shape.Spec  `json:"shape,omitzero"`
	Dir   string      `json:"state,omitempty"`
	// Unmirrored has the first runs of points that a running server has deleted, and that the destination still has.
	// UnmirroredPoints counts those of all runs.
	Unmirrored       []receipt.Deletion `json:"unmirrored"`
	UnmirroredPoints int64              `json:"unmirrored_points"`
	// Queue is nil unless a running load has this destination.
	Queue *QueueStats `json:"queue"`
	// Explanation says why the queue is stalled, if it is.
	Explanation string `json:"explanation,omitempty"`
}

// loadsIn passes over a folder that no load has used if there are shards, since those show what is missing.
func loadsIn(states []string) (all []journal.Load, err error) {
	var unused error
	for _, state := range states {
		loads, err := journal.Loads(state)
		switch {
		case err == nil:
			all = append(all, loads...)
		case fault.Of(err).Code == fault.BadUsage:
			unused = cmp.Or(unused, err)
		default:
			return nil, err
		}
	}
	if slices.ContainsFunc(all, isSharded) {
		return all, nil
	}
	return all, unused
}

func isSharded(load journal.Load) bool { return !load.Shard.IsZero() }

// ReadStatus reads state folders, which loads may be using.
func ReadStatus(states []string, listDelivered bool, l Language) (*Status, error) {
	loads, err := loadsIn(states)
	if err != nil {
		return nil, err
	}
	s := &Status{Destinations: []DestinationStatus{}, ofSeveralFolders: len(states) > 1}
	s.Sharded, err = gatherShards(loads)
	if err != nil {
		return nil, err
	}
	for _, load := range loads {
		if err := s.add(load, listDelivered, l); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Status) add(load journal.Load, listDelivered bool, l Language) error {
	running := ReadLive(load.Dir)
	files, err := journal.Summarize(load.Dir, listDelivered)
	if err != nil {
		return err
	}
	shelves, err := live.Summarize(load.Dir, listDelivered)
	if err != nil {
		return err
	}
	for _, summary := range files {
		s.destination(load, summary.Destination).Summary = summary
	}
	for _, summary := range shelves {
		s.destination(load, summary.Destination).add(summary)
	}
	if running != nil {
		s.Running = append(s.Running, *running)
		for _, q := range running.Queues {
			s.destination(load, q.Destination).addQueue(&q, l)
		}
	}
	return nil
}

// destination adds one if need be.
func (s *Status) destination(load journal.Load, name string) *DestinationStatus {
	d := DestinationStatus{Shape: load.Shape, Shard: load.Shard, Unmirrored: []receipt.Deletion{}}
	d.Summary = journal.Summary{Destination: name, Cursor: 1, Files: []journal.FileSummary{}}
	if !load.Shape.IsZero() || isSharded(load) || s.ofSeveralFolders {
		d.Dir = load.Dir
	}
	i := slices.IndexFunc(s.Destinations, func(other DestinationStatus) bool { return other.Destination == name && other.Dir == d.Dir })
	if i < 0 {
		i = len(s.Destinations)
		s.Destinations = append(s.Destinations, d)
	}
	return &s.Destinations[i]
}

// Memory adds up that of the running loads. It is nil if there is none.
func (s *Status) Memory() *MemoryStats {
	if len(s.Running) == 0 {
		return nil
	}
	sum := new(MemoryStats)
	for _, load := range s.Running {
		sum.UsedBytes += load.Memory.UsedBytes
		sum.LimitBytes += load.Memory.LimitBytes
		sum.OverLimitBytes += load.Memory.OverLimitBytes
		sum.OversizedAdmissions += load.Memory.OversizedAdmissions
		sum.OversizedBytes += load.Memory.OversizedBytes
	}
	return sum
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
