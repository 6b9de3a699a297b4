//go:build e2e

package iotdb_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// bigFile takes several pieces to send, and several calls to read back. Its value at time t is t+1.
func bigFile(device string) (data []byte, rows int) {
	var pages [][]int64
	for ; rows < 300_000; rows += 10_000 {
		pages = append(pages, tsfiletest.Times(int64(rows), 1, 10_000))
	}
	group := tsfiletest.Group{Device: tsfiletest.Device(device), Chunks: []tsfiletest.Chunk{tsfiletest.SeriesChunk("s", pages...)}}
	return tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{group}}.Bytes(), rows
}

func rowsOf(t *testing.T, conn *iotdb.Conn, device string) (rows int) {
	require.NoError(t, conn.Query(t.Context(), iotdb.Tree, "select s from "+device, func(_ *iotdb.Header, b *iotdb.Block) error {
		for row := range b.Rows {
			time, _ := b.Time.At(row)
			value, _ := b.Columns[0].At(row)
			if rows++; time.Bits != int64(rows-1) || value.Bits != int64(rows) {
				return fmt.Errorf("row %d is %d at time %d", rows, value.Bits, time.Bits)
			}
		}
		return nil
	}))
	return rows
}

func TestNodeDescribesItself(t *testing.T) {
	node := iotdbtest.RealNode(t)
	assert.Regexp(t, `^\d+\.\d+\.\d+`, node.Version)
	assert.Len(t, node.ClusterID, 36)
	assert.NotNil(t, node.IntervalMS)
	assert.NotNil(t, node.OriginMS)
}

func TestNodeColumnsComeInTheOrderAsked(t *testing.T) {
	node := iotdbtest.RealNode(t)
	node.DropAtEnd(t, "root.client")
	node.Run(t, iotdb.Tree, "create aligned timeseries root.client.d(a int32, m text, z boolean)", "insert into root.client.d(time,a,m,z) aligned values (1,-5,'x',true)")
	var got []string
	require.NoError(t, node.Query(t.Context(), iotdb.Tree, "select z, a, m, a from root.client.d", func(h *iotdb.Header, b *iotdb.Block) error {
		for i := range b.Columns {
			v, _ := b.Columns[i].At(0)
			got = append(got, fmt.Sprintf("%s %s %d %s", h.Names[i], h.Types[i], v.Bits, v.Bytes))
		}
		return nil
	}))
	assert.Equal(t, []string{"root.client.d.z BOOLEAN 1 ", "root.client.d.a INT32 -5 ", "root.client.d.m TEXT 0 x", "root.client.d.a INT32 -5 "}, got)
}

func TestNodeTakesAFileAgainAfterACut(t *testing.T) {
	node := iotdbtest.RealNode(t)
	node.DropAtEnd(t, "root.client")
	proxy := iotdbtest.NewProxy(t, node.Port, true)
	for i, c := range []struct {
		kind   iotdbtest.Kind
		n      int
		when   iotdbtest.Moment
		loaded bool
	}{
		{iotdbtest.Piece, 2, iotdbtest.Midway, false},
		{iotdbtest.Seal, 1, iotdbtest.Before, false},
		{iotdbtest.Seal, 1, iotdbtest.After, true},
	} {
		device := fmt.Sprint("root.client.d", i)
		data, rows := bigFile(device)
		proxy.Cut(c.kind, c.n, c.when)
		err := upload(t.Context(), iotdbtest.Dial(t, proxy.Config()), "", data)
		require.Error(t, err)
		assert.Equal(t, iotdb.Retry, iotdb.Classify(err))
		assert.Equal(t, c.loaded, rowsOf(t, node.Conn, device) > 0)

		conn := iotdbtest.Dial(t, proxy.Config())
		require.NoError(t, upload(t.Context(), conn, "", data))
		assert.Equal(t, rows, rowsOf(t, conn, device))
	}
}

func TestNodeRefusesADamagedFileAndGoesOn(t *testing.T) {
	node := iotdbtest.RealNode(t)
	node.DropAtEnd(t, "root.client")
	data, rows := bigFile("root.client.d")
	err := upload(t.Context(), node.Conn, "", data[:len(data)-20])
	require.Error(t, err)
	assert.Equal(t, iotdb.Refused, iotdb.Classify(err), err)
	node.Load(t, "", data)
	assert.Equal(t, rows, rowsOf(t, node.Conn, "root.client.d"))
}

func TestNodeHoldsUsersToTheirPrivileges(t *testing.T) {
	node := iotdbtest.RealNode(t)
	node.DropAtEnd(t, "root.client")
	config := node.Config
	config.URL.User, config.Password = "visitor", "Visitor_pw_12345"
	node.Run(t, iotdb.Tree, "create user visitor '"+config.Password+"'")
	t.Cleanup(func() { node.Run(t, iotdb.Tree, "drop user visitor") })

	conn := iotdbtest.Dial(t, config)
	server, err := conn.Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, node.Precision, server.Precision)
	data, _ := bigFile("root.client.d")
	err = upload(t.Context(), conn, "", data)
	require.ErrorContains(t, err, "privilege")
	assert.Equal(t, iotdb.Refused, iotdb.Classify(err))

	config.Password = "wrong"
	_, err = iotdb.Dial(t.Context(), config, 0)
	require.ErrorContains(t, err, "801")
	assert.Equal(t, iotdb.Denied, iotdb.Classify(err))
}
