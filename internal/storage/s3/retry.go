package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"tsload/internal/fault"
)

const (
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second
	// attemptsAtStart is for an endpoint that has never answered, and so is more likely wrong than down.
	attemptsAtStart = 3
)

// A partialError ended an attempt that got some of the work done, and so does not count.
type partialError struct{ error }

func (e partialError) Unwrap() error { return e.error }

// retry calls attempt until it succeeds, or is not worth calling again. The action is a verb for messages.
func (c *Client) retry(ctx context.Context, action string, name Name, attempt func() error) error {
	if err := s3utils.CheckValidBucketName(name.Bucket); err != nil {
		return failure{fault.New(fault.BadUsage, "", "%q is not the name of a bucket", name.Bucket).Advise("write s3://BUCKET/PREFIX"), ErrNoBucket}
	}
	if err := s3utils.CheckValidObjectNamePrefix(name.Key); err != nil {
		return fault.New(fault.BadUsage, name.String(), "a key must be UTF-8, and at most 1,024 bytes long")
	}
	for failures := 0; ctx.Err() == nil; {
		err := attempt()
		if err == nil || responseIn(err).StatusCode != 0 {
			c.hasAnswered.Store(true)
		}
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		failures++
		if _, isPartial := errors.AsType[partialError](err); isPartial {
			failures = 0
		}
		if !mayPass(err) || c.givesUpAfter(failures) {
			return c.explain(action, name, err)
		}
		level := slog.LevelInfo
		if failures >= c.attempts {
			level = slog.LevelWarn
		}
		slog.Log(ctx, level, "trying S3 again", "to", action, "path", name.String(), "cause", c.describe(err))
		pause := min(firstPause<<min(max(failures-1, 0), 10), longestPause)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (c *Client) givesUpAfter(failures int) bool {
	if !c.hasAnswered.Load() {
		return failures >= min(attemptsAtStart, c.attempts)
	}
	return failures >= c.attempts && !c.isPatient
}

// passingCodes come with a status that otherwise means that the request is wrong.
var passingCodes = []string{"RequestTimeout", "SlowDown", "InternalError", "BadDigest", "IncompleteBody", "ConditionalRequestConflict", "OperationAborted"}

// mayPass reports whether the same request could succeed later.
func mayPass(err error) bool {
	_, isExplained := errors.AsType[*fault.Error](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isOfKeys := errors.AsType[keyError](err)
	_, isOfNetwork := errors.AsType[net.Error](err)
	response := responseIn(err)
	switch {
	case isExplained || isUntrusted:
		return false
	case isOfKeys:
		return isOfNetwork
	case response.Code == "" || slices.Contains(passingCodes, response.Code):
		return true
	}
	return slices.Contains([]int{
		http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}, response.StatusCode)
}

// responseIn returns the zero value if the store did not answer.
func responseIn(err error) minio.ErrorResponse {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	return response
}
