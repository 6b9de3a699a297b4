package iotdb

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"tsload/internal/iotdb/wire"
	"tsload/internal/partition"
)

// greet finds out what is at the Conn's host, and returns the link on which it asked. It needs no login,
// so the password goes to nothing but IoTDB's client port. Since the question costs a server nothing, it
// gets only a third of the time-out.
func (c *Conn) greet(ctx context.Context) (*link, error) {
	ctx, cancel := withTimeout(ctx, c.config.Timeout/3)
	defer cancel()
	l, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	properties, err := c.properties(ctx, l)
	if err != nil {
		return nil, withObstacle(err)
	}
	c.version = oneLine(properties.Text(1))
	// No earlier release takes uploads.
	if !Release(c.version).Since(1, 3, 2) {
		return nil, oldServer.because(fmt.Errorf("%s is IoTDB %s", c.host, c.version))
	}
	c.frameLimit = int(wire.Get[int32](properties, 5))
	c.precision, err = partition.ParsePrecision(properties.Text(3))
	if err != nil {
		return nil, c.fail(ctx, "it states no known timestamp precision", errUnsupported)
	}
	return l, nil
}

// properties asks for
//
//	ServerProperties{1: version, 3: precision, 5: i32 frame limit, 6: bool read-only}
//
// The call takes no arguments, so IoTDB skips the line ends. They make a service that reads lines answer at once.
func (c *Conn) properties(ctx context.Context, l *link) (wire.Struct, error) {
	result, err := c.call(ctx, l, c.config.Timeout, "getProperties", wire.Struct{1: "\r\n\r\n"})
	properties, _ := result.(wire.Struct)
	return properties, err
}

// wsaConnectionRefused is what Windows has for ECONNREFUSED.
const wsaConnectionRefused = syscall.Errno(10061)

// withDialObstacle says why no TCP connection came about.
func withDialObstacle(err error) error {
	_, isLookUp := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case isLookUp:
		return unknownHost.because(err)
	case errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, wsaConnectionRefused):
		return closedPort.because(err)
	default:
		return noRoute.because(err)
	}
}

// withObstacle says what a failure of the first exchange on a TCP connection shows of the other end.
func withObstacle(err error) error {
	foreign, isForeign := errors.AsType[wire.ForeignError](err)
	record, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	if isNotTLS {
		foreign, isForeign = wire.ForeignError{Start: record.RecordHeader[:]}, true
	}
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case MayBeWrongAddress(err) || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, errUnknownCall):
		return internalPort.because(err)
	case errors.Is(err, wire.ErrTLS):
		return expectsTLS.because(err)
	case isForeign && foreign.IsHTTP():
		return httpPort.because(err)
	case isForeign:
		return otherService.because(err)
	case op != nil && op.Op == "remote error":
		return refusesTLS.because(err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return silentPort.because(err)
	default:
		return hangsUp.because(err)
	}
}

// plainAfter is how long a TLS handshake goes unanswered before the port is tried without TLS.
const plainAfter = time.Second

// startTLS secures a new link. A plain IoTDB takes the start of TLS for the size of a large request, and
// either hangs up or waits for the rest. So after either, the port is greeted in plain text.
func (c *Conn) startTLS(ctx context.Context, l *link) error {
	host, _, _ := net.SplitHostPort(c.host)
	secure := tls.Client(l.socket, tlsSettings(host, c.config.Trusted))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	giveUpIfPlain := func() {
		err := c.greetInPlainText(ctx)
		if err == nil {
			cancel(expectsPlain.because(errors.New("the server does not use TLS on this port")))
		} else if errors.Is(err, errUnknownCall) {
			cancel(errUnknownCall)
		}
	}
	timer := time.AfterFunc(plainAfter, giveUpIfPlain)
	defer timer.Stop()
	err := secure.HandshakeContext(ctx)
	if err == nil {
		l.stream = secure
		return nil
	}
	if !MayBeWrongAddress(err) {
		giveUpIfPlain()
	}
	return withObstacle(c.fail(ctx, "cannot start TLS", err))
}

// greetInPlainText asks on a connection of its own, and sends nothing secret.
func (c *Conn) greetInPlainText(ctx context.Context) error {
	plain := &Conn{host: c.host}
	defer plain.Close()
	l, err := plain.connect(ctx)
	if err != nil {
		return err
	}
	_, err = plain.properties(ctx, l)
	return err
}
