// Package s3 makes single requests to an object store, and repeats those that fail. Its errors are faults.
package s3

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/semaphore"

	"tsload/internal/fault"
)

// Scheme starts the name of a bucket or an object.
const Scheme = "s3://"

// Transfers is how many downloads, and how many uploads, are worth running at once.
const Transfers = 16

// A Name is that of an object, or of a prefix.
type Name struct{ Bucket, Key string }

func (n Name) String() string {
	if n.Key == "" {
		return Scheme + n.Bucket
	}
	return Scheme + n.Bucket + "/" + n.Key
}

// A Client is safe for concurrent use.
type Client struct {
	settings
	keys *keySource
	core *minio.Core
	// isPatient says that a request is repeated for as long as the store is out of order.
	isPatient   bool
	hasAnswered atomic.Bool
	uploads     *semaphore.Weighted
}

// New reads the settings, and makes no connection. A patient client waits out any outage of a store that has once answered.
func New(isPatient bool) (*Client, error) {
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	c := &Client{settings: s, isPatient: isPatient, uploads: semaphore.NewWeighted(Transfers)}
	c.keys, err = chooseKeys(s)
	if err != nil {
		return nil, err
	}
	c.core, err = minio.NewCore(s.endpoint.Host, &minio.Options{
		Creds: credentials.New(c.keys), Secure: s.endpoint.Scheme == "https", Region: s.region, Transport: c.transport(),
		// The library cannot take up a body where it broke off, so all retries are ours.
		MaxRetries: 1,
	})
	if err != nil {
		return nil, fault.New(fault.BadUsage, "", "cannot use the S3 endpoint: %v", err).Advise("correct AWS_ENDPOINT_URL")
	}
	// Private networks mostly have a route only to the usual addresses.
	c.core.SetS3EnableDualstack(false)
	return c, nil
}

// Timeout returns how long a silence must last to count as a failure.
func (c *Client) Timeout() time.Duration { return c.timeout }

// transport speaks HTTP/1.1, in which each transfer has a connection and its bandwidth to itself.
func (c *Client) transport() *http.Transport {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: c.timeout}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, c.timeout}, nil
	}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSClientConfig:     &tls.Config{RootCAs: c.authorities},
		MaxIdleConnsPerHost: 4 * Transfers,
		IdleConnTimeout:     c.timeout / 2,
		DisableCompression:  true,
	}
}

// A watchedConn fails once nothing has moved in either direction for a while, however long the transfer takes.
type watchedConn struct {
	net.Conn
	timeout time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}
