package load

import (
	"cmp"
	"context"

	"tsload/internal/compat"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/partition"
	"tsload/internal/shape"
)

// A Converter converts files of CSV and Parquet for one server, which gives them its unit of time and the types of the series it has.
type Converter struct {
	Server iotdb.Config
	// Shape is the one that the files will be given.
	Shape   shape.Spec
	Retries int
}

// Convert takes a precision of "" for the server's.
func (c *Converter) Convert(ctx context.Context, data *dataset.Dataset, o dataset.ConvertOptions) error {
	if !data.HasRows() {
		return nil
	}
	server := caller{server: c.Server, retries: c.Retries}
	defer server.disconnect()
	about, err := server.describe(ctx)
	if err != nil {
		return err
	}
	o.Precision = cmp.Or(c.Shape.SourcePrecision, o.Precision, data.ServerSettings().Precision, about.Precision)
	if about.IntervalMS != nil {
		settings := partition.Settings{IntervalMS: *about.IntervalMS, OriginMS: *cmp.Or(about.OriginMS, new(int64)), Precision: o.Precision}
		o.Partitions, _ = settings.Scheme() // they only save work
	}
	// A shape remembers what it has seen, so this is not the load's own.
	names, err := shape.New(c.Shape, o.Precision)
	if err != nil {
		return fault.New(fault.BadUsage, "", "%v", err)
	}
	o.Server = &compat.Existing{Do: server.do, Profile: compat.For(about), Database: c.Server.URL.Database, Shape: names}
	return data.Convert(ctx, o)
}

// convert goes by the first destination. The others are held against the result as against any file.
func (r *run) convert(ctx context.Context, data *dataset.Dataset) error {
	if r.Follow && (data.HasRows() || len(r.Dataset.Include) > 0 || !r.Dataset.Rows.IsZero()) {
		return fault.New(fault.BadUsage, "", "--follow takes only TsFiles, since nothing shows when a file of CSV is finished").
			Advise("run the command without it whenever files have been added; it sends only what is new")
	}
	c := Converter{Server: r.Destinations[0], Shape: r.Shape, Retries: r.RetriesAtStart}
	return c.Convert(ctx, data, dataset.ConvertOptions{Precision: r.Given.Precision, Pool: r.Pool, Begin: r.Begin, Progress: r.Progress})
}
