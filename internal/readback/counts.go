package readback

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tsload/internal/memory"
	"tsload/internal/plainmerge"
	"tsload/internal/sink"
	"tsload/internal/spill"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// Counts are how many points a view has in each series, and how many rows in each table device. They are a
// sink for its chunks, which must all be of the tree, or all of one table database.
type Counts struct {
	// Recount adds the same view within some times to other counts. Check needs it where a TTL hides a
	// part of a series. If it is nil, that part counts as lost.
	Recount func(ctx context.Context, times timerange.Range, to *Counts) error

	database string
	// tags are by table.
	tags map[string][]string
	// tallies are by device. A tree device goes by its path, which V3 and V4 share.
	tallies map[string]*tally
	// only, if not nil, has the devices that count.
	only map[string]*tally

	// held is about what the tallies take. Past room, unless that is 0, they go to one more of the runs.
	held, room int64
	runs       []countRun
	scratch    *spill.Scratch
	err        error

	// current is the device of the last chunk, and positions has where its series are in its tally.
	current   tsfile.DeviceID
	tally     *tally
	positions map[string]int
}

// A tally is the counts of some series of one device. A table's rows are under the name "".
type tally struct {
	id     tsfile.DeviceID
	times  timerange.Range
	series []seriesCount
	// ttl is set by byTTL.
	ttl TTL
}

type seriesCount struct {
	name      string
	want, got int64
}

// NewCounts returns the counts of nothing. The database is "" for the tree model.
func NewCounts(database string) *Counts {
	return &Counts{database: database, tags: map[string][]string{}, tallies: map[string]*tally{}, room: memory.Available() / 32}
}

// AddSchemas says what the tags of tables are. Of two schemas for a table, the one with more tags counts.
func (c *Counts) AddSchemas(schemas []tsfile.TableSchema) {
	for _, schema := range schemas {
		tags := schema.Tags()
		if len(tags) > len(c.tags[schema.Name]) {
			c.tags[schema.Name] = tags
		}
	}
}

// Add counts a chunk, which must share no time with another of its series.
func (c *Counts) Add(chunk *sink.Chunk) error {
	// Nothing can read a tree device's rows apart from its values.
	if chunk.Stats.Count == 0 || chunk.Role == tsfile.TimeColumn && c.database == "" {
		return nil
	}
	if c.only == nil || c.only[c.keyOf(chunk.Device)] != nil {
		c.add(chunk.Device, chunk.Measurement, chunk.Stats.Count, chunk.Stats.Times())
	}
	return c.err
}

func (c *Counts) add(device tsfile.DeviceID, measurement string, points int64, times timerange.Range) {
	if c.tally == nil || device != c.current {
		c.seek(device)
	}
	t := c.tally
	i, known := c.positions[measurement]
	if !known {
		i = len(t.series)
		c.positions[measurement] = i
		t.series = append(t.series, seriesCount{name: measurement})
		c.held += memoryPerSeriesCount
	}
	t.series[i].want += points
	t.times = t.times.Union(times)
}

// AddFile counts a file that has no deletions, and no time twice in a series.
func (c *Counts) AddFile(f *tsfile.File) error {
	c.AddSchemas(f.Schemas)
	for d, err := range f.Devices() {
		if err != nil {
			return err
		}
		for _, s := range d.Series {
			for _, chunk := range s.Chunks {
				stated := tsfile.EncodedChunk{Measurement: s.Name, Role: s.Role, Stats: chunk.Stats}
				if err := c.Add(&sink.Chunk{EncodedChunk: stated, Device: d.ID}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *Counts) keyOf(id tsfile.DeviceID) string {
	if c.database == "" {
		return id.String()
	}
	return string(id)
}

func (c *Counts) nameOf(id tsfile.DeviceID) plainmerge.Name {
	if c.database == "" {
		return plainmerge.TreeName(id.String())
	}
	return plainmerge.Name{Table: true, Database: c.database, ID: id}
}

// tallyOf returns an empty tally for a device that has none.
func (c *Counts) tallyOf(id tsfile.DeviceID) *tally { return cmp.Or(c.tallies[c.keyOf(id)], &tally{}) }

// byTTL returns the tallies in order, by the milliseconds of their TTL.
func (c *Counts) byTTL(ctx context.Context, rules *ttls) (map[int64][]*tally, error) {
	groups := map[int64][]*tally{}
	for _, t := range slices.SortedFunc(maps.Values(c.tallies), func(a, b *tally) int { return a.id.Compare(b.id) }) {
		ttl, err := rules.of(ctx, c.nameOf(t.id))
		if err != nil {
			return nil, err
		}
		t.ttl = ttl
		groups[ttl.MS] = append(groups[ttl.MS], t)
	}
	return groups, nil
}

func earliestOf(tallies []*tally) int64 {
	times := timerange.None
	for _, t := range tallies {
		times = times.Union(t.times)
	}
	return times.Start
}

func (c *Counts) seek(id tsfile.DeviceID) {
	if c.room > 0 && c.held > c.room && c.err == nil {
		c.err = c.setAside()
	}
	key := c.keyOf(id)
	if c.tallies[key] == nil {
		c.held += memoryPerTally
		c.tallies[key] = &tally{id: id, times: timerange.None}
	}
	c.current = id
	c.tally = c.tallies[key]
	c.positions = c.tally.positions()
}

func (t *tally) positions() map[string]int {
	positions := make(map[string]int, len(t.series))
	for i, s := range t.series {
		positions[s.name] = i
	}
	return positions
}
