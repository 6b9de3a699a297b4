package readback

import (
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// Counts are how many points a view has in each series, and how many rows in each table device. They are a
// sink for its chunks, which must all be of the tree, or all of one table database.
type Counts struct {
	database string
	schemas  map[string]*tsfile.TableSchema
	// tallies are by device. A tree device goes by its path, which V3 and V4 share.
	tallies map[string]*tally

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
}

type seriesCount struct {
	name      string
	want, got int64
}

// NewCounts returns the counts of nothing. The database is "" for the tree model.
func NewCounts(database string) *Counts {
	return &Counts{database: database, schemas: map[string]*tsfile.TableSchema{}, tallies: map[string]*tally{}}
}

// AddSchemas says what the tags of tables are. Of two schemas for a table, the one with more tags counts.
func (c *Counts) AddSchemas(schemas []tsfile.TableSchema) {
	for i, schema := range schemas {
		known := c.schemas[schema.Name]
		if known == nil || len(known.Tags()) < len(schema.Tags()) {
			c.schemas[schema.Name] = &schemas[i]
		}
	}
}

// Add counts a chunk, which must share no time with another of its series.
func (c *Counts) Add(chunk *sink.Chunk) error {
	// Nothing can read a tree device's rows apart from its values.
	if chunk.Stats.Count == 0 || chunk.Role == tsfile.TimeColumn && c.database == "" {
		return nil
	}
	c.add(chunk.Device, chunk.Measurement, chunk.Stats.Count, chunk.Stats.Times())
	return nil
}

func (c *Counts) add(device tsfile.DeviceID, measurement string, points int64, times timerange.Range) {
	if device != c.current {
		c.seek(device)
	}
	t := c.tally
	i, known := c.positions[measurement]
	if !known {
		i = len(t.series)
		c.positions[measurement] = i
		t.series = append(t.series, seriesCount{name: measurement})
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

func (c *Counts) seek(id tsfile.DeviceID) {
	key := string(id)
	if c.database == "" {
		key = id.String()
	}
	if c.tallies[key] == nil {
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
