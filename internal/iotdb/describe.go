package iotdb

import (
	"context"
	"errors"
	"strconv"

	"tsload/internal/partition"
)

// A Server is what a server says about itself.
type Server struct {
	Version string
	// ClusterID is "" if the server will not tell.
	ClusterID string
	Precision partition.Precision
	// IntervalMS and OriginMS are nil if the user lacks the privilege to see them.
	IntervalMS, OriginMS *int64
}

// Describe asks for the server's settings.
func (c *Conn) Describe(ctx context.Context) (Server, error) {
	s := Server{Version: c.version, Precision: c.precision}
	err := c.EachRow(ctx, Tree, "show variables", []string{"Variable", "Value"}, func(row []string) error {
		n, err := strconv.ParseInt(row[1], 10, 64)
		isNumber := err == nil
		switch {
		case isNumber && row[0] == "TimePartitionInterval":
			s.IntervalMS = &n
		case isNumber && row[0] == "TimePartitionOrigin":
			s.OriginMS = &n
		}
		return nil
	})
	if err != nil && !hasCode(err, codeNoPermission) {
		return Server{}, err
	}
	if s.IntervalMS != nil && s.OriginMS == nil {
		s.OriginMS = new(int64) // releases before 1.3.3 have no such setting
	}
	err = c.EachRow(ctx, Tree, "show clusterid", []string{"ClusterId"}, func(row []string) error {
		s.ClusterID = row[0]
		return nil
	})
	if err != nil && Classify(err) != Refused {
		return Server{}, err
	}
	return s, nil
}

func hasCode(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}
