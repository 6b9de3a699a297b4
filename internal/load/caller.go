package load

import (
	"context"
	"log/slog"
	"time"

	"tsload/internal/iotdb"
)

// A caller asks a server what must be known before the files are. That cannot be left to a queue, since those start only afterwards.
type caller struct {
	server  iotdb.Config
	retries int
	conn    *iotdb.Conn
}

func (c *caller) describe(ctx context.Context) (about iotdb.Server, err error) {
	err = c.do(ctx, func(conn *iotdb.Conn) (err error) {
		about, err = conn.Describe(ctx)
		return err
	})
	return about, err
}

// do connects anew for each try.
func (c *caller) do(ctx context.Context, call func(*iotdb.Conn) error) (err error) {
	name := NameOf(c.server.URL)
	for tries, wait := 1, firstBackOff; ; tries, wait = tries+1, min(2*wait, longestBackOff) {
		if c.conn == nil {
			c.conn, err = iotdb.Dial(ctx, c.server, tries-1)
		}
		if c.conn != nil {
			err = call(c.conn)
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case iotdb.Classify(err) != iotdb.Retry || tries > c.retries:
			return iotdb.Explain(name, err)
		}
		c.disconnect()
		slog.Warn("trying again", "destination", name, "while", "asking for its settings and series", "in", wait, "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func (c *caller) disconnect() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}
