package iotdb

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/iotdb/wire"
)

// Health is what a server shows of its state. A cluster notices only after some seconds that a DataNode has
// gone, or come back.
type Health struct {
	// Outage says what keeps it from taking data, such as "the server is read-only", or is "".
	Outage string
	// Alone says that it has only one DataNode.
	Alone bool
	// Hidden says that it may have other DataNodes, which this user may not see.
	Hidden bool
}

// Health asks for the server's state, within the Config's Timeout.
func (c *Conn) Health(ctx context.Context) (Health, error) {
	ctx, cancel := withTimeout(ctx, c.config.Timeout)
	defer cancel()
	properties, err := c.properties(ctx, c.sessions[Tree])
	if err != nil {
		return Health{}, err
	}
	health, err := c.clusterHealth(ctx)
	if err != nil && Classify(err) == Refused {
		health, err = c.hiddenHealth(ctx)
	}
	readOnly := wire.Get[bool](properties, 6)
	if readOnly && health.Outage == "" {
		health.Outage = "the server is read-only"
	}
	return health, err
}

// clusterHealth needs the privilege MAINTAIN, or on early releases of 2.0 the user root.
func (c *Conn) clusterHealth(ctx context.Context) (Health, error) {
	var outages []string
	nodes := 0
	err := c.Query(ctx, Tree, "show datanodes", func(h *Header, b *Block) error {
		for row := range b.Rows {
			nodes++
			cell := func(column string) string { return textOf(h, b, row, column) }
			state := describeState(cell("Status"))
			if state != "" {
				outages = append(outages, fmt.Sprintf("DataNode %s (%s) %s", cell("NodeID"), net.JoinHostPort(cell("RpcAddress"), cell("RpcPort")), state))
			}
		}
		return nil
	})
	return Health{Outage: oneLine(strings.Join(outages, ", ")), Alone: nodes == 1}, err
}

// hiddenHealth counts the DataNodes, which later releases let every user do.
func (c *Conn) hiddenHealth(ctx context.Context) (Health, error) {
	nodes := 0
	err := c.Query(ctx, Tree, "show available urls", func(_ *Header, b *Block) error {
		nodes += b.Rows
		return nil
	})
	if err != nil && Classify(err) != Refused {
		return Health{}, err
	}
	return Health{Alone: nodes == 1, Hidden: nodes != 1}, nil
}

// describeState words a DataNode's status, or returns "" for one that is well.
func describeState(status string) string {
	name, reason, hasReason := strings.Cut(status, "(") // as in ReadOnly(DiskFull)
	switch {
	case name == "Running":
		return ""
	case name == "Unknown":
		return "is down"
	case name == "ReadOnly" && hasReason:
		return "is read-only (" + reason
	case name == "ReadOnly":
		return "is read-only"
	default:
		return "has the status " + status
	}
}

// textOf returns a cell of text or INT32, or "" if there is no such column.
func textOf(h *Header, b *Block, row int, column string) string {
	i := slices.Index(h.Names, column)
	if i < 0 {
		return ""
	}
	value, _ := b.Columns[i].At(row)
	if h.Types[i] == "INT32" {
		return strconv.FormatInt(value.Bits, 10)
	}
	return string(value.Bytes)
}
