package dataset

import (
	"context"
	"slices"
	"sync/atomic"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/shape"
	"tsload/internal/source"
)

// Reshape has the files read as a shape makes them, and gives their databases its names. It comes after Recover, and after
// replicas have been chosen. A shape that is nil changes nothing.
//
// It reads the index of every file first. That leaves out the files of which nothing is selected, and
// refuses a shape that does not fit the dataset before any of it is written or sent.
func (d *Dataset) Reshape(ctx context.Context, s *shape.Shape, pool *pipeline.Pool) error {
	if s == nil {
		return nil
	}
	if err := d.CheckSourcePrecision(s); err != nil {
		return err
	}
	s.UseWorkers(pool)
	for _, f := range d.Files {
		f.Reshaping = source.Reshaping{Shape: s, Database: f.Database}
	}
	if s.Selects() || s.ChangesNames() {
		if err := d.tryShape(ctx, s, pool); err != nil {
			return err
		}
	}
	d.renameDatabases(s)
	return nil
}

// CheckSourcePrecision fails if the shape rescales from another unit than the servers' properties name.
func (d *Dataset) CheckSourcePrecision(s *shape.Shape) error {
	server, given := d.ServerSettings(), shape.SpecOf(s).SourcePrecision
	if given == "" || server.Precision == "" || server.Precision == given {
		return nil
	}
	return fault.New(fault.BadUsage, ShortPath(server.File), "--source-precision is %s, but the files' timestamps are in %s", given, server.Precision).
		Advise("give --source-precision %s", server.Precision)
}

// tryShape passes over a file that cannot be read, which fails in its turn.
func (d *Dataset) tryShape(ctx context.Context, s *shape.Shape, pool *pipeline.Pool) error {
	trying, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var read atomic.Int64
	unselected := make([]bool, len(d.Files))
	size := func(i int) int64 { return d.Files[i].Size }
	err := pool.EachFile(trying, len(d.Files), size, func(i int, _ float64) {
		f := d.Files[i]
		if f.Standing != Counted || f.IsSystemData() || f.isUnlisted() {
			return
		}
		var fit source.Fit
		pool.Do(func() { fit = source.TryShape(trying, f.Input) })
		switch {
		case fit.Refusal != nil:
			stop(fit.Refusal)
		case fit.IsKnown:
			read.Add(1)
			unselected[i] = s.Selects() && fit.IsEmpty
		}
	})
	if err != nil || read.Load() == 0 {
		return err
	}
	if err := s.CheckRenamesMatched(); err != nil {
		return err
	}
	return d.leaveOutUnselected(unselected)
}

func (d *Dataset) leaveOutUnselected(unselected []bool) error {
	var selected []*File
	for i, f := range d.Files {
		if unselected[i] {
			d.Unselected = append(d.Unselected, f)
		} else {
			selected = append(selected, f)
		}
	}
	d.Files = selected
	counts := func(f *File) bool { return f.Standing != SetAside && !f.IsSystemData() }
	if len(d.Unselected) > 0 && !slices.ContainsFunc(selected, counts) {
		return fault.New(fault.NoInput, "", "nothing in the files matches --device, --measurement, --from and --until").
			Advise("`tsload inspect --series` lists the names and their times")
	}
	return nil
}

// ReshapedDatabase returns the name that Reshape gives a database. s may be nil.
func ReshapedDatabase(s *shape.Shape, database string) string {
	if isServersOwn(database) {
		return database
	}
	return s.Database(database)
}

func (d *Dataset) renameDatabases(s *shape.Shape) {
	rename := func(database string) string { return ReshapedDatabase(s, database) }
	var named []string
	for _, name := range d.ownDatabaseNames() {
		hasFile := func(f *File) bool { return f.Database == name }
		if !s.SelectsNames() || slices.ContainsFunc(d.Files, hasFile) {
			named = append(named, rename(name))
		}
	}
	d.reshapedDatabases = &named

	for _, f := range d.Files {
		f.Database = rename(f.Database)
		if f.Origin != nil {
			f.Origin = new(*f.Origin)
			f.Origin.Database = rename(f.Origin.Database)
		}
	}
	for _, folder := range d.folders {
		folder.Regions = slices.Clone(folder.Regions)
		for i := range folder.Regions {
			folder.Regions[i].Database = rename(folder.Regions[i].Database)
		}
	}
}
