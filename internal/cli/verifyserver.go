package cli

import (
	"context"
	"fmt"

	"tsload/internal/dataset"
	"tsload/internal/iotdb"
	"tsload/internal/load"
	"tsload/internal/readback"
	"tsload/internal/shape"
	"tsload/internal/verify"
)

// A serverCheck is what `verify --server` adds to the report.
type serverCheck struct {
	Server         string `json:"server"`
	FilesCompared  int    `json:"files_compared"`
	PointsCompared int64  `json:"points_compared"`
	// PointsExpired is how many were not compared, as a TTL of the server hides them.
	PointsExpired int64 `json:"points_expired"`
	// PointsExtra is how many only the server has. It is nil without --exact.
	PointsExtra *int64 `json:"points_extra,omitempty"`
}

// describe is for a check that passed.
func (c *serverCheck) describe(isShare bool) string {
	points := count(c.PointsCompared, "point")
	if c.PointsExpired > 0 {
		points += " that have not expired"
	}
	if isShare {
		points += " of this share"
	}
	text := fmt.Sprintf("%s has all %s, with the same values", c.Server, points)
	switch {
	case c.PointsExtra == nil:
	case isShare:
		text += ", and no others in its units"
	default:
		text += ", and no others in their databases"
	}
	return text
}

// compareWithServer reads the view of the report's dataset back, and adds what differs to the report.
func (a *app) compareWithServer(ctx context.Context, config iotdb.Config, o readback.Options, report *verify.Report) (*serverCheck, error) {
	check := &serverCheck{Server: load.NameOf(config.URL)}
	inputs, found := report.Dataset.View()
	report.AddNew(found)
	if len(inputs) == 0 {
		return check, nil
	}
	bar := a.startProgress("reading back")
	defer bar.end()
	o.Share = report.Division.Share()
	o.Progress = bar.add
	o.User = config.URL.User

	conn, err := iotdb.Dial(ctx, config, 0)
	if err != nil {
		return check, check.explain(ctx, err)
	}
	defer conn.Close()
	// All the files of a dataset have one shape.
	plain, err := check.shapeFor(ctx, conn, inputs[0].Reshaping.Shape)
	if err != nil {
		return check, err
	}
	files := make([]readback.File, len(inputs))
	for i, in := range inputs {
		files[i] = readback.File{Input: in.Input, Database: dataset.TableDatabase(config.URL.Database, in.Database), Rank: in.Rank}
		files[i].Input.Reshaping.Shape = plain
		files[i].Input.IndexOnly = !report.Division.Takes(in)
		if report.Division.Takes(in) {
			bar.expect(in.Size)
		}
	}
	result, err := readback.Compare(ctx, conn, files, o)
	check.FilesCompared = result.Files
	check.PointsCompared = result.Points
	check.PointsExpired = result.Expired.Points()
	report.AddNew(result.Findings)
	if err == nil && config.URL.Database != "" && !result.HasTables && o.Share == nil {
		report.Warnings = append(report.Warnings, config.URL.UnusedDatabase())
	}
	if err != nil {
		return check, check.explain(ctx, err)
	}
	if o.Exact {
		check.PointsExtra = &result.Extra
	}
	return check, nil
}

// shapeFor returns the shape in which a load gives the server the files, without a load's shortcuts. s may be nil.
func (c *serverCheck) shapeFor(ctx context.Context, conn *iotdb.Conn, s *shape.Shape) (*shape.Shape, error) {
	if s == nil {
		return nil, nil
	}
	about, err := conn.Describe(ctx)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	return s.To(about.Precision).Plainly(), load.CheckDates(s, c.Server, about.Precision)
}

// explain gives an error of the connection a code and advice.
func (c *serverCheck) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return iotdb.Explain(c.Server, err)
}
