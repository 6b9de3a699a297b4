// Package iotdb is a client for the part of Apache IoTDB's Thrift service that loading needs: login,
// SQL in both dialects, and the upload of TsFiles. Every call has a time-out, and none is repeated.
package iotdb

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"tsload/internal/iotdb/wire"
	"tsload/internal/partition"
)

// Config says how to reach a server. A time-out of 0 is none.
type Config struct {
	URL      URL
	Password string
	// Trusted is for an iotdbs URL, and has authorities or servers' own certificates. If it is empty, the
	// system's authorities are trusted.
	Trusted []*x509.Certificate
	// Timeout limits connecting, and each call that LoadTimeout does not.
	Timeout time.Duration
	// LoadTimeout limits a seal, and each call of a statement.
	LoadTimeout time.Duration
}

// A Conn is a login to one DataNode, for one goroutine at a time. After a transport error or a
// cancellation every call fails.
type Conn struct {
	config Config
	host   string
	broken error // why every call fails, once it does

	// Each dialect has a TCP connection of its own, and so have uploads. Each is made on first use.
	links    []*link // all that are open
	sessions map[Dialect]*link
	uploads  *link

	// What the server said when it was greeted:
	version    string
	precision  partition.Precision
	frameLimit int // the most bytes in a request, or 0 if it did not say

	piece []byte // the buffer for the pieces of an upload
}

// Dial connects and logs in to URL.Hosts[first % n], or failing that to the next that answers.
func Dial(ctx context.Context, config Config, first int) (*Conn, error) {
	hosts := config.URL.Hosts
	failure := errors.New("the URL has no host")
	for i := range hosts {
		c := &Conn{config: config, host: hosts[(first+i)%len(hosts)], sessions: map[Dialect]*link{}}
		err := c.open(ctx)
		if err == nil {
			return c, nil
		}
		c.Close()
		// Trying a bad password on every node would lock the account.
		if ctx.Err() != nil || Classify(err) != Retry {
			return nil, err
		}
		// A node that answered says more than one that is not there.
		if i == 0 || !MayBeWrongAddress(err) {
			failure = err
		}
	}
	return nil, failure
}

func (c *Conn) open(ctx context.Context) error {
	l, err := c.greet(ctx)
	if err != nil {
		return err
	}
	return c.logIn(ctx, l, Tree)
}

// session returns the link for a dialect, and logs in on its first use.
func (c *Conn) session(ctx context.Context, dialect Dialect) (*link, error) {
	if l, ok := c.sessions[dialect]; ok {
		return l, nil
	}
	l, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return l, c.logIn(ctx, l, dialect)
}

// logIn makes a link that of a dialect:
//
//	TSOpenSessionReq{1: i32 protocol, 2: zone, 3: user, 4: password, 5: options}
//	TSOpenSessionResp{1: status, 3: i64 session}
func (c *Conn) logIn(ctx context.Context, l *link, dialect Dialect) error {
	const protocolV3 = int32(2)
	reply, err := c.request(ctx, l, stepLogin, "openSession", wire.Struct{1: wire.Struct{
		1: protocolV3, 2: "UTC", 3: c.config.URL.User, 4: c.config.Password,
		5: wire.Map{"version": "V_1_0", "sql_dialect": string(dialect)},
	}})
	if err != nil {
		c.disconnect(l)
		return err
	}
	l.session = wire.Get[int64](reply, 3)
	c.sessions[dialect] = l
	return nil
}

// request makes a call whose result has a status as its first field, and checks that.
func (c *Conn) request(ctx context.Context, l *link, during step, name string, arguments wire.Struct) (wire.Struct, error) {
	timeout := c.config.Timeout
	if during == stepSeal || during == stepStatement {
		timeout = c.config.LoadTimeout
	}
	result, err := c.call(ctx, l, timeout, name, arguments)
	if err != nil {
		return nil, err
	}
	reply, _ := result.(wire.Struct)
	status, ok := reply[1].(wire.Struct)
	if !ok {
		return nil, c.fail(ctx, name, errors.New("the reply has no status"))
	}
	// Only these calls carry the password. Elsewhere a password such as "root" is part of a path.
	var secret string
	if during == stepLogin || during == stepHandshake {
		secret = c.config.Password
	}
	if err := checkStatus(c.host, during, status, secret); err != nil {
		return nil, err
	}
	return reply, nil
}

// Host returns the host:port that the Conn reached.
func (c *Conn) Host() string { return c.host }

// Close ends the connection at once. The server then closes the sessions and drops a partial upload.
func (c *Conn) Close() {
	for _, l := range c.links {
		l.socket.Close()
	}
	c.links = nil
	if c.broken == nil {
		c.broken = net.ErrClosed
	}
}
