package readback

import (
	"context"
	"errors"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/plainmerge"
	"tsload/internal/shard"
	"tsload/internal/source"
)

const (
	// maxDifferences is how many of each kind are reported.
	maxDifferences = 1000
	// maxDescribed is how many are kept in full until it is known which those are.
	maxDescribed = 20 * maxDifferences
)

// A File is an input, and the database that has its tables.
type File struct {
	Input    source.Input
	Database string
	// Rank tells whether it is from a data directory, whose series may have had their types altered.
	Rank source.Rank
}

// Options say how to compare.
type Options struct {
	// User is who is logged in. Unless it is "", that user's privileges are checked first.
	User string
	// Exact also fails on points that only the server has, in the databases that the files have data in.
	Exact bool
	// Share, unless it is nil, has the only units to compare. A file that has none of them may be IndexOnly.
	Share *shard.Share
	// Memory is the budget of the process.
	Memory int64
	// Progress, if not nil, is called with amounts that add up to the size of the files.
	Progress func(bytes int64)
}

// A Result says how many files could be read, and how many of their points the server has as they are.
type Result struct {
	Files  int
	Points int64
	// Extra is how many points only the server has. It is counted only for Options.Exact.
	Extra int64
	// Expired are not among the Points.
	Expired Expired
	// HasTables says that some file has data in a table.
	HasTables bool
	fault.Findings
}

// A device is one whose index has been read from each file that has it.
type device struct {
	*plainmerge.Device
	parts []plainmerge.Part
	// measurements are sorted. The name "" stands for a table's rows.
	measurements []string
	// tags are the names that the files have for the first tags of a table's device.
	tags []string
	ttl  TTL
}

type seriesName struct {
	device      plainmerge.Name
	measurement string
}

type comparison struct {
	conn    *iotdb.Conn
	catalog *catalog
	ttls    *ttls
	clock   *clock
	merge   *plainmerge.Merge
	reader  plainmerge.Reader
	share   *shard.Share
	// places has where the files have data. It is filled only if the comparison is exact.
	places placeSet
	// maxDevices and maxColumns bound one query. They fall when the server finds one too large.
	maxDevices, maxColumns int

	hasTables   bool
	points      int64
	differing   map[seriesName]bool
	differences []seriesProblem
	// altered has the series that the server has in a type which no file has, and alterations warns of them.
	altered     map[seriesName]bool
	alterations fault.Tally
	census      census
	expired     Expired
	// extra counts the points that only the server has, of those that it returned.
	extra      int64
	firstExtra string
	// shared is nil unless the comparison is exact.
	shared map[seriesName]sharedPoints
}

// Compare reads every point of the files back from the server. The files are in the order of overwrites:
// at equal timestamps the later file wins, and within a file the later chunk.
func Compare(ctx context.Context, conn *iotdb.Conn, files []File, o Options) (Result, error) {
	c := comparison{
		conn: conn, catalog: newCatalog(conn), ttls: newTTLs(conn), clock: &clock{conn: conn}, reader: plainmerge.Reader{Memory: o.Memory / 8},
		maxDevices: devicesPerQuery, maxColumns: columnsPerQuery,
		differing: map[seriesName]bool{}, census: census{}, share: o.Share, places: newPlaceSet(),
		altered: map[seriesName]bool{}, alterations: fault.Tally{Keep: problemsOfEachKind},
	}
	if o.Exact {
		c.shared = map[seriesName]sharedPoints{}
	}
	inputs := make([]*plainmerge.File, len(files))
	var size int64
	for i, f := range files {
		inputs[i] = &plainmerge.File{Input: f.Input, TableDatabase: strings.ToLower(f.Database), Rank: f.Rank}
		if !f.Input.IndexOnly {
			size += f.Input.Size
		}
		// A shard must also search the databases of which only other shards have data.
		if o.Exact && o.Share != nil {
			inputs[i].Note = c.places.add
		}
	}
	meter := newMeter(o.Progress)
	c.merge = plainmerge.New(ctx, inputs, source.NewCache(o.Memory/8))
	c.merge.TimesOf = c.timesOf
	privileges, err := c.checkPrivileges(ctx, o)
	if err != nil || len(privileges.Problems) > 0 {
		return Result{Findings: privileges}, err
	}
	err = c.compareWindows(ctx, meter)
	if errors.Is(err, errNoRoom) {
		err = c.refuse(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	meter.finish(size)

	result := c.result(inputs)
	result.Add(privileges)
	result.Warnings = append(result.Warnings, c.alterations.Faults()...)
	if o.Exact {
		err := c.findExtras(ctx, &result)
		return result, err
	}
	if c.extra > 0 {
		result.Warnings = append(result.Warnings, fault.New(fault.Extra, "", "the server has %s in these series and times, the first in %s", quantity(c.extra, "more point"), c.firstExtra).
			Advise("that is as expected if other data was loaded too"))
	}
	return result, nil
}

func (c *comparison) result(inputs []*plainmerge.File) Result {
	result := Result{Points: c.points, Expired: c.expired, HasTables: c.hasTables}
	for _, f := range inputs {
		failure := f.Failure()
		switch {
		case failure != nil:
			result.Problems = append(result.Problems, failure)
		case f.Input.IndexOnly:
		default:
			result.Files++
		}
	}
	absences, others := c.census.condense(c.differences, emptyAdvice)
	kept := fault.Tally{Keep: maxDifferences}
	tallyProblems(&kept, absences, others)
	result.Problems = append(result.Problems, kept.Faults()...)
	// Rows without values are all that some files have, but they do not make up for expired points.
	nothingLive := len(c.census) == 0 || c.points == 0 && c.expired.Points() > 0
	othersHaveData := c.share != nil && c.share.Units < c.share.TotalUnits
	switch {
	case !nothingLive || len(result.Problems) > 0 || othersHaveData:
		result.Warnings = c.expired.Warnings()
	case len(c.expired) > 0:
		result.Problems = append(result.Problems, fault.New(fault.Expired, "", "nothing was compared with the server, as all the files' points (%d) have expired %s", c.expired.Points(), c.expired.describe()).
			Advise(expiredAdvice))
	default:
		result.Problems = append(result.Problems, fault.New(fault.NoInput, "", "nothing was compared with the server, as the files have no points, or only deleted ones").
			Advise("check the paths"))
	}
	return result
}

func (c *comparison) compareWindows(ctx context.Context, meter *meter) error {
	for window := range c.merge.Windows(ctx, c.share.Span()) {
		if err := c.compareWindow(ctx, window, meter); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *comparison) compareWindow(ctx context.Context, window plainmerge.Window, meter *meter) error {
	for rest := window.Devices; len(rest) > 0; {
		batch := c.nextBatch(rest)
		c.hasTables = c.hasTables || batch[0].Table
		err := c.compareBatch(ctx, batch)
		if errors.Is(err, errTooManyDevices) {
			c.maxDevices = len(batch) / 2
			continue
		}
		if err != nil {
			return err
		}
		if err := c.reserve(); err != nil {
			return err
		}
		meter.add(float64(window.Size) * float64(len(batch)) / float64(len(window.Devices)))
		rest = rest[len(batch):]
	}
	return nil
}

// readDevice fails the files that have a table in no database, and leaves nothing of it to compare.
func readDevice(listed *plainmerge.Device) *device {
	d := &device{Device: listed, parts: listed.Parts()}
	if d.Table && d.Database == "" {
		for _, part := range d.parts {
			part.Owner.Fail(fault.New(fault.Schema, part.File.Path, "the file has tables, and does not say which database they belong to").Advise("end the URL with /DATABASE"))
		}
		return d
	}
	for _, part := range d.parts {
		if d.Table && len(part.Tags()) > len(d.tags) {
			d.tags = part.Tags()
		}
	}
	d.measurements = plainmerge.Measurements(d.parts)
	if !d.Table {
		// Nothing can read a tree device's rows apart from its values.
		d.measurements = slices.DeleteFunc(d.measurements, func(name string) bool { return name == "" })
	}
	return d
}
