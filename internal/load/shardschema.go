package load

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/schema"
)

// Every shard makes all of the schema before its first upload, since it cannot know whether another will. So they race. A server
// refuses what another shard has just made, and a reading of it can show half of a change.

const (
	firstRaceWait, longestRaceWait = 200 * time.Millisecond, 4 * time.Second
	// stillRounds is how often a shard finds nothing more made before it believes a refusal.
	stillRounds = 5
	// maxReadings ends the wait for a server whose schema never stands still.
	maxReadings = 10
)

// compareInRace believes a conflict or a warning only once two readings in a row agree.
func compareInRace(ctx context.Context, conn *iotdb.Conn, want *schema.Schema) (*schema.Changes, error) {
	var before fault.List
	for readings := 1; ; readings++ {
		changes, err := schema.Compare(ctx, conn, want)
		if err != nil {
			return nil, err
		}
		found := slices.Concat(changes.Conflicts, changes.Warnings)
		if len(found) == 0 || readings == maxReadings || slices.EqualFunc(found, before, func(a, b *fault.Error) bool { return a.Error() == b.Error() }) {
			return changes, nil
		}
		before = found
		if err := stagger(ctx, firstRaceWait); err != nil {
			return nil, err
		}
	}
}

// applyInRace takes up what is left after each refusal, for as long as any shard gets on.
func (m *migration) applyInRace(ctx context.Context, conn *iotdb.Conn, want *schema.Schema, changes *schema.Changes) error {
	still := 0
	for wait := firstRaceWait; ; wait = min(2*wait, longestRaceWait) {
		refusal := changes.Apply(ctx, conn)
		if !mayBeLostRace(refusal) || still == stillRounds {
			return refusal
		}
		slog.Info("another shard may be making the schema", "destination", m.queue.name, "error", refusal)
		if err := stagger(ctx, wait); err != nil {
			return err
		}
		left, err := m.compareSchema(ctx, conn, want)
		if err != nil {
			return err
		}
		still++
		if left.Summary != changes.Summary {
			still = 0
		}
		changes = left
	}
}

func mayBeLostRace(err error) bool {
	return err != nil && (iotdb.Threw(err) || isShortfall(err) || fault.Of(err).Code == fault.Schema)
}

// stagger waits for up to twice as long, so that shards fall out of step.
func stagger(ctx context.Context, least time.Duration) error {
	select {
	case <-time.After(least + rand.N(least)):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
