package iotdb_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
)

func upload(ctx context.Context, conn *iotdb.Conn, database string, data []byte) error {
	return conn.Upload(ctx, database, bytes.NewReader(data), int64(len(data)), nil)
}

// answering returns a Fake that gives this answer to the first request of a kind.
func answering(t *testing.T, kind iotdbtest.Kind, answer iotdbtest.Answer) *iotdbtest.Fake {
	return iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.Kind == kind && r.N == 1 {
			return answer
		}
		return iotdbtest.Answer{}
	}})
}

func TestDescribe(t *testing.T) {
	settings := partition.Settings{IntervalMS: 1000, OriginMS: 7, Precision: partition.Nanosecond}
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Version: "1.3.5", ClusterID: "c", Settings: settings})
	server, err := iotdbtest.Dial(t, fake.Config()).Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, iotdb.Server{Version: "1.3.5", ClusterID: "c", Precision: "ns", IntervalMS: new(int64(1000)), OriginMS: new(int64(7))}, server)

	fake = iotdbtest.NewFake(t, iotdbtest.Options{HideSettings: true})
	server, err = iotdbtest.Dial(t, fake.Config()).Describe(t.Context())
	require.NoError(t, err)
	assert.Nil(t, server.IntervalMS)
	assert.Nil(t, server.OriginMS)
}

func TestUploadKeepsToTheFrameLimit(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{FrameLimit: 4096})
	conn := iotdbtest.Dial(t, fake.Config())
	data, throttled := make([]byte, 10_000), 0
	rand.Read(data)
	require.NoError(t, conn.Upload(t.Context(), "", bytes.NewReader(data), int64(len(data)), func(_ context.Context, n int) error {
		throttled += n
		return nil
	}))
	assert.Equal(t, len(data), throttled)
	assert.Equal(t, 3, fake.Seen(iotdbtest.Piece))
	require.NoError(t, upload(t.Context(), conn, "Plant", data[:5]))
	assert.Equal(t, []iotdbtest.Upload{{Bytes: data}, {Database: "plant", Bytes: data[:5]}}, fake.Uploads())
	assert.Equal(t, 1, fake.Seen(iotdbtest.Handshake))
}

func TestUploadSealsNothingOfAShortFile(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	err := iotdbtest.Dial(t, fake.Config()).Upload(t.Context(), "", bytes.NewReader([]byte("abc")), 4, nil)
	_, isFault := errors.AsType[*fault.Error](err)
	assert.True(t, isFault, err)
	assert.Zero(t, fake.Seen(iotdbtest.Seal))
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		kind    iotdbtest.Kind
		code    int
		message string
		want    iotdb.Verdict
	}{
		{iotdbtest.Handshake, 1802, "timestamp precision does not match", iotdb.Denied},
		{iotdbtest.Handshake, 1802, "not enough memory", iotdb.Retry},
		{iotdbtest.Handshake, 1802, "Receiver can not get clusterId from config node", iotdb.Retry},
		{iotdbtest.Handshake, 1801, "unknown type", iotdb.Denied},
		{iotdbtest.Handshake, 822, "locked", iotdb.Denied},
		{iotdbtest.Piece, 1803, "offset reset", iotdb.Retry},
		{iotdbtest.Piece, 1809, "already applied", iotdb.Refused},
		{iotdbtest.Seal, 1808, "busy", iotdb.Retry},
		{iotdbtest.Seal, 305, "internal", iotdb.Retry},
		{iotdbtest.Seal, 1100, "failed to allocate memory", iotdb.Retry},
		{iotdbtest.Seal, 1100, "Path [root.host.memory] already exist", iotdb.Refused},
		{iotdbtest.Seal, 803, "The database is read-only", iotdb.Refused},
		{iotdbtest.Seal, 1100, "All replicas for region[SchemaRegion[0]] are not available in these DataNodes", iotdb.Retry},
		{iotdbtest.Seal, 1100, "There are no available SchemaRegionGroups for databases: [root.a] currently", iotdb.Retry},
		{iotdbtest.Seal, 1003, "too few DataNodes", iotdb.Retry},
		{iotdbtest.Seal, 2206, "no such region", iotdb.Retry},
		{iotdbtest.Seal, 4242, "new in a later release", iotdb.Refused},
	} {
		t.Run(c.message, func(t *testing.T) {
			fake := answering(t, c.kind, iotdbtest.Answer{Code: c.code, Message: c.message})
			conn := iotdbtest.Dial(t, fake.Config())
			err := upload(t.Context(), conn, "", []byte("abc"))
			require.ErrorContains(t, err, "status "+strconv.Itoa(c.code)+": "+c.message)
			assert.Equal(t, c.want, iotdb.Classify(err))
			assert.Empty(t, fake.Uploads(), "nothing is sent again unasked")
			require.NoError(t, upload(t.Context(), conn, "", []byte("de")))
			assert.Equal(t, []iotdbtest.Upload{{Bytes: []byte("de")}}, fake.Uploads())
		})
	}
}

func TestServersOwnAdviceToRetryCountsOnlyForUploads(t *testing.T) {
	advice := iotdbtest.Answer{Code: 701, NeedRetry: true}
	err := upload(t.Context(), iotdbtest.Dial(t, answering(t, iotdbtest.Seal, advice).Config()), "", []byte("abc"))
	require.Error(t, err)
	assert.Equal(t, iotdb.Retry, iotdb.Classify(err))
	err = iotdbtest.Dial(t, answering(t, iotdbtest.Statement, advice).Config()).Exec(t.Context(), iotdb.Tree, "select")
	assert.Equal(t, iotdb.Refused, iotdb.Classify(err))
}

func TestSealAlreadyAppliedSucceeds(t *testing.T) {
	fake := answering(t, iotdbtest.Seal, iotdbtest.Answer{Code: 1809})
	assert.NoError(t, upload(t.Context(), iotdbtest.Dial(t, fake.Config()), "", []byte("abc")))
}

func TestReasonIsOneSafeLine(t *testing.T) {
	fake := answering(t, iotdbtest.Seal, iotdbtest.Answer{Code: 1100, Message: "Loading /data/x failed. Detail: bad\n\x1b[2Jroot.a.."})
	err := upload(t.Context(), iotdbtest.Dial(t, fake.Config()), "", []byte("abc"))
	assert.EqualError(t, err, fake.Addr+" answered the load with status 1100: bad [2Jroot.a")
}

func TestThrew(t *testing.T) {
	for code, want := range map[int]bool{301: true, 305: true, 803: false, 719: false, 802: false} {
		fake := answering(t, iotdbtest.Statement, iotdbtest.Answer{Code: code})
		assert.Equal(t, want, iotdb.Threw(iotdbtest.Dial(t, fake.Config()).Exec(t.Context(), iotdb.Tree, "select")), code)
	}
}

func TestBadPasswordIsTriedOnceAndNeverShown(t *testing.T) {
	first := answering(t, iotdbtest.Login, iotdbtest.Answer{Code: 801, Message: "hunter2 is wrong"})
	second := iotdbtest.NewFake(t, iotdbtest.Options{})
	config := first.Config()
	config.Password, config.URL.Hosts = "hunter2", []string{first.Addr, second.Addr}
	_, err := iotdb.Dial(t.Context(), config, 0)
	require.ErrorContains(t, err, "801: *** is wrong")
	assert.Equal(t, iotdb.Denied, iotdb.Classify(err))
	assert.Zero(t, second.Seen(iotdbtest.Login))
}

func TestDialSpreadsAndFailsOver(t *testing.T) {
	good, bad := iotdbtest.NewFake(t, iotdbtest.Options{}), answering(t, iotdbtest.Login, iotdbtest.Answer{Drop: true})
	config := good.Config()
	config.URL.Hosts = []string{good.Addr, bad.Addr}
	for _, want := range []string{good.Addr, bad.Addr} {
		conn, err := iotdb.Dial(t.Context(), config, 3)
		require.NoError(t, err)
		assert.Equal(t, want, conn.Host())
		conn.Close()
	}
}

func TestTransportErrorsEndTheConn(t *testing.T) {
	for name, c := range map[string]struct {
		kind   iotdbtest.Kind
		answer iotdbtest.Answer
		want   string
		loaded int
	}{
		"stalled seal": {iotdbtest.Seal, iotdbtest.Answer{Stall: true}, "no answer within 50ms", 0},
		"lost piece":   {iotdbtest.Piece, iotdbtest.Answer{Drop: true}, "closed the connection", 0},
		"lost reply":   {iotdbtest.Seal, iotdbtest.Answer{DropAfter: true}, "closed the connection", 1},
	} {
		t.Run(name, func(t *testing.T) {
			fake := answering(t, c.kind, c.answer)
			config := fake.Config()
			if c.answer.Stall {
				config.LoadTimeout = 50 * time.Millisecond
			}
			conn := iotdbtest.Dial(t, config)
			err := upload(t.Context(), conn, "", []byte("abc"))
			require.ErrorContains(t, err, c.want)
			assert.Equal(t, iotdb.Retry, iotdb.Classify(err))
			assert.ErrorIs(t, upload(t.Context(), conn, "", []byte("abc")), err)
			assert.Len(t, fake.Uploads(), c.loaded)
		})
	}
}

func TestLoginTimesOut(t *testing.T) {
	config := answering(t, iotdbtest.Login, iotdbtest.Answer{Stall: true}).Config()
	config.Timeout = 50 * time.Millisecond
	_, err := iotdb.Dial(t.Context(), config, 0)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestTLS(t *testing.T) {
	secure, other := iotdbtest.NewFake(t, iotdbtest.Options{TLS: true}), iotdbtest.NewFake(t, iotdbtest.Options{TLS: true})
	require.NoError(t, upload(t.Context(), iotdbtest.Dial(t, secure.Config()), "", []byte("abc")))
	assert.Len(t, secure.Uploads(), 1)

	config := other.Config()
	config.Trusted = secure.Config().Trusted
	_, err := iotdb.Dial(t.Context(), config, 0)
	require.ErrorContains(t, err, "certificate")
	assert.Equal(t, iotdb.Denied, iotdb.Classify(err))
	assert.Zero(t, other.Seen(iotdbtest.Login))
}

func proxyFor(t *testing.T, fake *iotdbtest.Fake) *iotdbtest.Proxy {
	_, text, _ := net.SplitHostPort(fake.Addr)
	port, _ := strconv.Atoi(text)
	return iotdbtest.NewProxy(t, port, false)
}

func TestStalledCallIsResumedOrCancelled(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	proxy := proxyFor(t, fake)
	conn := iotdbtest.Dial(t, proxy.Config())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stalledUntil := func(then func()) error {
		reached := proxy.Stall(iotdbtest.Seal, 1)
		go func() {
			<-reached
			then()
		}()
		return upload(ctx, conn, "", []byte("abc"))
	}
	require.NoError(t, stalledUntil(proxy.Resume))
	assert.ErrorIs(t, stalledUntil(cancel), context.Canceled)
	assert.Len(t, fake.Uploads(), 1)
}
