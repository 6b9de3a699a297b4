package iotdbtest

import (
	"bytes"
	"context"
	"io"
	"net"
	"strconv"
	"sync"
	"testing"

	"tsload/internal/iotdb/wire"
)

// A Moment is when a Proxy cuts a connection.
type Moment int

// The moments of a request.
const (
	Before Moment = iota // the server gets none of it
	Midway               // the server gets half of its bytes
	During               // the server gets it, and loses the connection as it works
	After                // the server finishes, and the client never hears
)

// A Proxy passes requests to a server on 127.0.0.1, and can cut or stall them.
type Proxy struct {
	*listener
	// StallsOneKind, if set before Stall, lets requests of the other kinds through.
	StallsOneKind bool

	target string

	mu      sync.Mutex
	cuts    map[occurrence]Moment
	stall   *occurrence
	reached chan struct{}
	resumed chan struct{} // nil unless stalled
}

type occurrence struct {
	kind Kind
	n    int
}

// NewProxy starts a Proxy for the server at this port, which stops when the test ends. If secure, it
// takes TLS and passes on plain text.
func NewProxy(t testing.TB, port int, secure bool) *Proxy {
	p := &Proxy{listener: listen(t, secure), target: "127.0.0.1:" + strconv.Itoa(port), cuts: map[occurrence]Moment{}}
	p.accept(p.serve)
	return p
}

// Cut closes the connection that carries the nth request of a kind from now, counted from 1.
func (p *Proxy) Cut(kind Kind, n int, when Moment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts[occurrence{kind, p.Seen(kind) + n}] = when
}

// Stall holds the nth request of a kind from now, and all requests after it, until Resume. The channel
// is closed when that request arrives.
func (p *Proxy) Stall(kind Kind, n int) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stall, p.reached = &occurrence{kind, p.Seen(kind) + n}, make(chan struct{})
	return p.reached
}

// Resume lets held requests go on.
func (p *Proxy) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed != nil {
		close(p.resumed)
	}
	p.stall, p.resumed = nil, nil
}

// admit waits out a stall, and returns the cut that is due.
func (p *Proxy) admit(kind Kind) (when Moment, cut bool) {
	p.mu.Lock()
	this := occurrence{kind, p.count(kind)}
	if p.stall != nil && *p.stall == this {
		p.resumed = make(chan struct{})
		close(p.reached)
	}
	when, cut = p.cuts[this]
	resumed := p.resumed
	if resumed != nil && p.StallsOneKind && kind != p.stall.kind {
		resumed = nil
	}
	p.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-p.ctx.Done():
			return Before, true
		}
	}
	return when, cut
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(p.ctx, func() { server.Close() })()
	for {
		var request, reply bytes.Buffer
		call, err := wire.Read(io.TeeReader(client, &request))
		if err != nil {
			return
		}
		kind, _ := kindOf(call)
		when, cut := p.admit(kind)
		if cut && when == Before {
			return
		}
		if cut && when == Midway {
			request.Truncate(request.Len() / 2)
		}
		if _, err := request.WriteTo(server); err != nil || cut && when != After {
			return
		}
		if _, err := wire.Read(io.TeeReader(server, &reply)); err != nil || cut {
			return
		}
		if _, err := reply.WriteTo(client); err != nil {
			return
		}
	}
}
