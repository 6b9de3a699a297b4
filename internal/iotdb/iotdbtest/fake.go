// Package iotdbtest has stand-ins for a server and for a bad network, with which tests inject faults.
// They listen on 127.0.0.1 only.
package iotdbtest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/wire"
	"tsload/internal/partition"
)

// Options describe a Fake. The zero value is an empty 2.0.8 server with default settings, whose user
// and password are root.
type Options struct {
	Version, ClusterID string
	Password           string
	Settings           partition.Settings
	// HideSettings refuses `show variables` and `show datanodes`, as for a user without the privilege.
	HideSettings bool
	FrameLimit   int
	TLS          bool
	// Forget acknowledges and records uploads, but keeps none of their data for queries.
	Forget bool
	// MaxCountColumns, if not 0, refuses a select of more result columns with status 719, as a server
	// does that is short of memory.
	MaxCountColumns int
	// Hook, if not nil, decides the answer to each login, handshake, piece, seal and statement. It is
	// called on the connection's goroutine, so calls can overlap and blocking stalls that connection.
	Hook func(Request) Answer
}

// A Request is a call that a Fake received.
type Request struct {
	Kind Kind
	// N counts the requests of this kind over all connections, from 1.
	N int
	// Upload is the file that a seal would load.
	Upload
	SQL string
}

// An Answer replaces what a Fake would do. The zero value changes nothing.
type Answer struct {
	// Code, if not 0, is the status to answer with. The request then has no effect.
	Code    int
	Message string
	// NeedRetry is the flag by which a server says that the cause will pass.
	NeedRetry bool
	// Stall holds the request until the client leaves or the test ends.
	Stall bool
	// Drop closes the connection before the request has an effect, and DropAfter once it has had it.
	Drop, DropAfter bool
	// Columns and Rows are the result of a statement, all text.
	Columns []string
	Rows    [][]string
}

// DataNodes answers `show datanodes` with one of each status, such as Running, Unknown or ReadOnly.
func DataNodes(statuses ...string) Answer {
	answer := Answer{Columns: []string{"NodeID", "Status", "RpcAddress", "RpcPort"}}
	for i, status := range statuses {
		answer.Rows = append(answer.Rows, []string{strconv.Itoa(i + 1), status, "127.0.0.1", strconv.Itoa(6667 + i)})
	}
	return answer
}

// An Upload is a file that a Fake loaded.
type Upload struct {
	Database string
	Bytes    []byte
}

// A Fake is a server that records uploads, and answers queries from what they hold. It takes every
// upload, whatever is in it. parse.go has the SQL that it knows; any other statement gets an error.
type Fake struct {
	*listener
	options Options
	// ReadOnly is what the Fake says of itself. It takes uploads all the same, unless its Hook refuses them.
	ReadOnly atomic.Bool

	mu      sync.Mutex
	uploads []Upload
	// store holds the first `stored` uploads. The others are decoded when their data is needed.
	store  *store
	stored int
}

// NewFake starts a Fake, which stops when the test ends.
func NewFake(t testing.TB, o Options) *Fake {
	o.Version = cmp.Or(o.Version, "2.0.8")
	o.ClusterID = cmp.Or(o.ClusterID, "fake-cluster")
	o.Password = cmp.Or(o.Password, "root")
	o.Settings.IntervalMS = cmp.Or(o.Settings.IntervalMS, partition.Default.IntervalMS)
	o.Settings.Precision = cmp.Or(o.Settings.Precision, partition.Default.Precision)
	o.FrameLimit = cmp.Or(o.FrameLimit, 64<<20)
	f := &Fake{options: o, listener: listen(t, o.TLS), store: newStore()}
	f.accept(f.serve)
	return f
}

// Uploads returns the files loaded so far, in the order of their seals.
func (f *Fake) Uploads() []Upload {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.uploads)
}

// Delete removes the points uploaded so far for which matches is true, and keeps their series, as DELETE
// does. The device is as DeviceID.String writes it. The database is in lower case, and "" for the tree.
// A table's row is offered too, as the measurement "", and goes if it matches and has no value left.
// matches must not use the Fake.
func (f *Fake) Delete(matches func(database, device, measurement string, time int64) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.currentStore().delete(matches)
}

// currentStore returns the store with every upload in it. The caller holds mu.
func (f *Fake) currentStore() *store {
	if !f.options.Forget {
		for _, upload := range f.uploads[f.stored:] {
			f.store.add(upload)
		}
		f.stored = len(f.uploads)
	}
	return f.store
}

// A fakeSession is the state of one connection.
type fakeSession struct {
	*Fake
	dialect iotdb.Dialect
	// unfetched is what remains of the last statement's result.
	unfetched result

	shaken bool
	name   string
	data   []byte
}

func (f *Fake) serve(client net.Conn) {
	s := fakeSession{Fake: f}
	for {
		call, err := wire.Read(client)
		if err != nil {
			return
		}
		kind, body := kindOf(call)
		if len(body) > f.options.FrameLimit {
			return
		}
		request := Request{Kind: kind, N: f.count(kind), SQL: wire.Get[wire.Struct](call.Body, 1).Text(2)}
		if kind != Statement {
			request.SQL = ""
		}
		if kind == Seal {
			request.Upload = Upload{Database: sealedDatabase(call), Bytes: s.data}
		}
		var answer Answer
		if f.options.Hook != nil && kind != other {
			answer = f.options.Hook(request)
		}
		if answer.Stall {
			_, _ = client.Read(make([]byte, 1))
		}
		if answer.Stall || answer.Drop {
			return
		}
		var reply any = wire.Struct{1: wire.Struct{1: int32(answer.Code), 2: answer.Message, 5: answer.NeedRetry}}
		if answer.Code == 0 {
			reply = s.handle(call, request, answer, &fields{body})
		}
		if answer.DropAfter {
			return
		}
		message := wire.Message{Name: call.Name, Kind: thrift.REPLY, Sequence: call.Sequence, Body: wire.Struct{0: reply}}
		if err := wire.Write(client, message); err != nil {
			return
		}
	}
}

func statusReply(code int, message string) wire.Struct {
	return wire.Struct{1: wire.Struct{1: int32(code), 2: message}}
}

func (s *fakeSession) handle(call wire.Message, request Request, answer Answer, body *fields) any {
	o := &s.options
	arguments := wire.Get[wire.Struct](call.Body, 1)
	switch {
	case call.Name == "getProperties":
		return wire.Struct{1: o.Version, 3: string(o.Settings.Precision), 5: int32(o.FrameLimit), 6: s.ReadOnly.Load()}
	case call.Name == "requestStatementId":
		return int64(1)
	case request.Kind == Login:
		if arguments.Text(4) != o.Password {
			return statusReply(801, "Authentication failed.")
		}
		dialect, _ := wire.Get[wire.Map](arguments, 5)["sql_dialect"].([]byte)
		s.dialect = iotdb.Dialect(dialect)
	case request.SQL == "show datanodes" && answer.Columns == nil && !o.HideSettings:
		return s.execute(request.SQL, DataNodes("Running"), int(wire.Get[int32](arguments, 4)))
	case request.Kind == Statement:
		return s.execute(request.SQL, answer, int(wire.Get[int32](arguments, 4)))
	case call.Name == "fetchResultsV2":
		return s.fetch(int(wire.Get[int32](arguments, 3)))
	case request.Kind == Handshake:
		settings := body.pairs()
		s.shaken = settings["password"] == o.Password && settings["timestampPrecision"] == string(o.Settings.Precision)
		if !s.shaken {
			return statusReply(1802, "wrong password or timestamp precision")
		}
	case request.Kind == Piece:
		name := body.str()
		if name != s.name {
			s.name = name
			s.data = nil
		}
		if !s.shaken || body.i64() != int64(len(s.data)) {
			return statusReply(1803, "wrong offset, or no handshake")
		}
		s.data = append(s.data, body.str()...)
	case request.Kind == Seal:
		if !bytes.Contains(body.data, []byte(s.name)) || !bytes.Contains(body.data, binary.BigEndian.AppendUint64(nil, uint64(len(s.data)))) {
			return statusReply(1804, "wrong name or length")
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.uploads = append(s.uploads, request.Upload)
		s.name = ""
		s.data = nil
	}
	return statusReply(codeSuccess, "")
}
