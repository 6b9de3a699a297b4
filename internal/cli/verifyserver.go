package cli

import (
	"context"
	"errors"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/load"
	"tsload/internal/readback"
	"tsload/internal/verify"
)

// A serverCheck is what `verify --server` adds to the report.
type serverCheck struct {
	Server         string `json:"server"`
	FilesCompared  int    `json:"files_compared"`
	PointsCompared int64  `json:"points_compared"`
}

// compareWithServer reads the paths' points back, and adds what differs to the report.
func (a *app) compareWithServer(ctx context.Context, paths []string, config iotdb.Config, report *verify.Report) (*serverCheck, error) {
	check := &serverCheck{Server: load.NameOf(config.URL)}
	// What cannot be listed has been reported already.
	inputs, _ := dataset.List(paths).View()
	bar := a.startProgress("reading back")
	defer bar.end()
	files := make([]readback.File, len(inputs))
	for i, in := range inputs {
		files[i] = readback.File{Input: in.Input, Database: dataset.TableDatabase(config.URL.Database, in.Database)}
		bar.total.Add(in.Size)
	}
	conn, err := iotdb.Dial(ctx, config, 0)
	var result readback.Result
	if err == nil {
		defer conn.Close()
		result, err = readback.Compare(ctx, conn, files, bar.add)
	}
	check.FilesCompared, check.PointsCompared = result.Files, result.Points
	report.Add(result.Findings)
	if _, known := errors.AsType[*fault.Error](err); err == nil || known || ctx.Err() != nil {
		return check, err
	}
	code := fault.Network
	if iotdb.Classify(err) == iotdb.Denied {
		code = fault.Login
	}
	return check, fault.New(code, check.Server, "%v", err).Advise("check the address, the user and the password, and run the command again")
}
