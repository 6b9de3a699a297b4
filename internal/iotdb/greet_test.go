package iotdb_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/iotdb/wire"
)

const password = "hunter2"

// serving returns the address of a service that is no IoTDB, and checks that it never gets the password.
func serving(t *testing.T, serve func(from io.Reader, to net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer client.Close()
				var got bytes.Buffer
				from := io.TeeReader(client, &got)
				serve(from, client)
				_, _ = io.Copy(io.Discard, from)
				assert.NotContains(t, got.String(), password)
			})
		}
	})
	return listener.Addr().String()
}

func saying(t *testing.T, banner string) string {
	return serving(t, func(_ io.Reader, to net.Conn) { _, _ = io.WriteString(to, banner) })
}

// otherThriftService knows no call, and waits for the rest of what looks like a large one.
func otherThriftService(from io.Reader, to net.Conn) {
	call, err := wire.Read(from)
	if err == nil {
		_ = wire.Write(to, wire.Message{Name: call.Name, Kind: thrift.EXCEPTION, Sequence: call.Sequence, Body: wire.Struct{2: int32(thrift.UNKNOWN_METHOD)}})
	}
}

func TestEachWrongPortHasItsOwnAdvice(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer closed.Close()
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	fake := func(o iotdbtest.Options) string { return iotdbtest.NewFake(t, o).Addr }
	cases := map[string]struct {
		address string
		secure  bool
		code    fault.Code
		verdict iotdb.Verdict
		advice  string
	}{
		"closed":                {closed.Addr().String(), false, fault.Network, iotdb.Retry, "nothing listens"},
		"silent":                {saying(t, ""), false, fault.Network, iotdb.Retry, "stays silent"},
		"silent, with TLS":      {saying(t, ""), true, fault.Network, iotdb.Retry, "stays silent"},
		"HTTP":                  {web.Listener.Addr().String(), false, fault.Network, iotdb.Denied, "speaks HTTP"},
		"HTTP, with TLS":        {web.Listener.Addr().String(), true, fault.Network, iotdb.Denied, "speaks HTTP"},
		"gRPC":                  {saying(t, "\x00\x00\x12\x04\x00\x00\x00\x00\x00"), false, fault.Network, iotdb.Denied, "speaks HTTP"},
		"SSH":                   {saying(t, "SSH-2.0-OpenSSH\r\n"), false, fault.Network, iotdb.Denied, "another service"},
		"ConfigNode":            {serving(t, otherThriftService), false, fault.Login, iotdb.Denied, "ConfigNode"},
		"ConfigNode, with TLS":  {serving(t, otherThriftService), true, fault.Login, iotdb.Denied, "ConfigNode"},
		"old":                   {fake(iotdbtest.Options{Version: "1.3.1"}), false, fault.Login, iotdb.Denied, "1.3.2 or later"},
		"older":                 {fake(iotdbtest.Options{Version: "0.13.4-SNAPSHOT"}), false, fault.Login, iotdb.Denied, "1.3.2 or later"},
		"plain":                 {fake(iotdbtest.Options{}), true, fault.Login, iotdb.Denied, "write iotdb:// in place"},
		"TLS, with an alert":    {saying(t, "\x15\x03\x03\x00\x02\x02\x50"), false, fault.Login, iotdb.Denied, "write iotdbs:// in place"},
		"TLS, which hangs up":   {fake(iotdbtest.Options{TLS: true}), false, fault.Network, iotdb.Retry, "if it uses TLS, write iotdbs://"},
		"TLS, which is refused": {saying(t, "\x15\x03\x03\x00\x02\x02\x46"), true, fault.Login, iotdb.Denied, "TLS 1.2 or later"},
	}
	require.NoError(t, closed.Close()) // only now, so that none of the others has got its port
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			config := iotdb.Config{URL: iotdb.URL{TLS: c.secure, User: "root", Hosts: []string{c.address}}, Password: password}
			if c.advice == "stays silent" {
				config.Timeout = time.Second
			}
			_, err := iotdb.Dial(t.Context(), config, 0)
			require.True(t, iotdb.MayBeWrongAddress(err), err)
			explained := iotdb.Explain("server", err)
			assert.Contains(t, explained.Advice, c.advice, err)
			assert.Equal(t, []any{c.code, c.verdict}, []any{explained.Code, iotdb.Classify(err)})
		})
	}
}

func TestVersionsThatAreNewEnough(t *testing.T) {
	for _, version := range []string{"1.3.2", "1.3.2-SNAPSHOT", "1.3.10", "1.4.0", "2.0.1-beta", "2.0.0.1", "UNKNOWN"} {
		iotdbtest.Dial(t, iotdbtest.NewFake(t, iotdbtest.Options{Version: version}).Config())
	}
}

func TestExplainOtherErrors(t *testing.T) {
	config := iotdbtest.NewFake(t, iotdbtest.Options{}).Config()
	config.Password = password
	_, err := iotdb.Dial(t.Context(), config, 0)
	assert.False(t, iotdb.MayBeWrongAddress(err))
	assert.Equal(t, fault.Login, iotdb.Explain("server", err).Code)
	assert.Equal(t, fault.Network, iotdb.Explain("server", errors.New("broken pipe")).Code)
	own := fault.New(fault.IO, "file", "cannot read")
	assert.Same(t, own, iotdb.Explain("server", own))
}
