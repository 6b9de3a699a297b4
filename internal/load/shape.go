package load

import (
	"cmp"
	"context"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/partition"
	"tsload/internal/shape"
)

// makeShape comes before any file is read, so that a mistyped flag is told at once.
func (r *run) makeShape(ctx context.Context, data *dataset.Dataset) (err error) {
	precision := cmp.Or(r.Given.Precision, data.ServerSettings().Precision)
	if precision == "" {
		precision, err = AssumePrecision(ctx, r.Shape, r.Destinations[0])
	}
	if err != nil {
		return err
	}
	r.shape, err = shape.New(r.Shape, precision)
	if err != nil {
		return fault.New(fault.BadUsage, "", "%v", err)
	}
	return nil
}

// reshape holds the shape against the files. A follower does so too, with those that are there at its start, so
// that it knows their names when a later file would be given one of them.
func (r *run) reshape(ctx context.Context, data *dataset.Dataset) error {
	if err := data.CheckSourcePrecision(r.shape); err != nil {
		return err
	}
	err := data.Reshape(ctx, r.shape, r.Pool)
	if err == nil || !r.Follow {
		return err
	}
	// What is selected may be yet to come. What a rule renames may have been cleared away since the first
	// run, but in that run a rule that matches nothing is more likely mistyped.
	unmatched := fault.Of(err)
	if unmatched.Code == fault.NoInput || unmatched.Code == fault.BadUsage && journal.LoadOf(r.State, r.Shape).HasBegun() {
		r.warn(unmatched)
		return nil
	}
	return err
}

// AssumePrecision returns the unit for a spec's dates, if neither a flag nor the files name one. Times that are not
// rescaled are in the server's. If that does not answer, it returns the usual one, and CheckDates has the last word.
func AssumePrecision(ctx context.Context, spec shape.Spec, server iotdb.Config) (partition.Precision, error) {
	usual := partition.Default.Precision
	if !spec.HasDates() || spec.SourcePrecision != "" {
		return usual, nil
	}
	about, err := describeServer(ctx, server)
	switch {
	case err == nil:
		return about.Precision, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case iotdb.Classify(err) == iotdb.Retry:
		return usual, nil
	default:
		return "", iotdb.Explain(NameOf(server.URL), err)
	}
}

func describeServer(ctx context.Context, config iotdb.Config) (iotdb.Server, error) {
	conn, err := iotdb.Dial(ctx, config, 0)
	if err != nil {
		return iotdb.Server{}, err
	}
	defer conn.Close()
	return conn.Describe(ctx)
}

// CheckDates fails if a shape has taken its dates in another unit than the times that it selects from are in. s may be nil.
func CheckDates(s *shape.Shape, server string, precision partition.Precision) error {
	if s == nil || !s.Spec.HasDates() || s.Spec.SourcePrecision != "" || s.Precision == precision {
		return nil
	}
	return fault.New(fault.Precision, server, "it counts time in %s, and the dates of --from and --until were taken in %s", precision, s.Precision).
		Advise("give --precision %s if the files count in that too, and else --source-precision with their unit", precision)
}
