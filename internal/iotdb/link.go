package iotdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"tsload/internal/iotdb/wire"
)

// A link is one TCP connection. A server ties a session, with its dialect, to the connection.
type link struct {
	socket   net.Conn // without TLS, whose Close can wait
	stream   net.Conn // what calls use: the socket, or TLS over it
	sequence int32    // of the last call
	session  int64    // the id that the login returned
	// statement is the id under which the session runs SQL, or nil before its first statement.
	statement *int64
}

// connect opens another link to the Conn's host.
func (c *Conn) connect(ctx context.Context) (*link, error) {
	if c.broken != nil {
		return nil, c.broken
	}
	ctx, cancel := withTimeout(ctx, c.config.Timeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", c.host)
	if err != nil {
		return nil, withDialObstacle(c.fail(ctx, "cannot connect", err))
	}
	l := &link{socket: socket, stream: socket}
	c.links = append(c.links, l)
	if c.config.URL.TLS {
		if err := c.startTLS(ctx, l); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// withTimeout takes a timeout of 0 as none.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, timeout, noAnswer(timeout))
}

// noAnswer is the error of a time-out of that length.
type noAnswer time.Duration

func (d noAnswer) Error() string {
	return fmt.Sprintf("no answer within %v", time.Duration(d).Round(time.Millisecond))
}
func (noAnswer) Unwrap() error { return os.ErrDeadlineExceeded }

// fail ends the Conn after a transport error, since the state of the server's side is unknown.
func (c *Conn) fail(ctx context.Context, doing string, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the server closed the connection: %w", err)
	}
	c.Close()
	c.broken = fmt.Errorf("%s: %s: %w", c.host, doing, err)
	return c.broken
}

// call makes one call, and returns its result. A timeout of 0 is none.
func (c *Conn) call(ctx context.Context, l *link, timeout time.Duration, name string, arguments wire.Struct) (any, error) {
	if c.broken != nil {
		return nil, c.broken
	}
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	if ctx.Err() != nil {
		return nil, c.fail(ctx, name, ctx.Err())
	}
	// Closing the socket is what interrupts a read or a write.
	stop := context.AfterFunc(ctx, func() { l.socket.Close() })
	result, err := l.exchange(name, arguments)
	interrupted := !stop()
	if interrupted || err != nil {
		return nil, c.fail(ctx, name, err)
	}
	return result, nil
}

// exchange sends a call and reads its reply, which has the result in field 0, or is
//
//	TApplicationException{2: i32 type}
func (l *link) exchange(name string, arguments wire.Struct) (any, error) {
	l.sequence++
	call := wire.Message{Name: name, Kind: thrift.CALL, Sequence: l.sequence, Body: arguments}
	if err := wire.Write(l.stream, call); err != nil {
		return nil, err
	}
	reply, err := wire.Read(l.stream)
	if err != nil {
		return nil, err
	}
	if reply.Kind == thrift.EXCEPTION {
		exception := wire.Get[int32](reply.Body, 2)
		if exception == thrift.UNKNOWN_METHOD {
			return nil, errUnknownCall
		}
		return nil, fmt.Errorf("the server failed with Thrift exception %d; see its log", exception)
	}
	answersCall := reply.Kind == thrift.REPLY && reply.Name == call.Name && reply.Sequence == call.Sequence
	if !answersCall || reply.Body[0] == nil {
		return nil, errors.New("the reply does not belong to the call")
	}
	return reply.Body[0], nil
}

func (c *Conn) disconnect(l *link) {
	l.socket.Close()
	c.links = slices.DeleteFunc(c.links, func(other *link) bool { return other == l })
}
