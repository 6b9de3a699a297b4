//go:build e2e && unix

package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tsload/internal/iotdb"
)

// A watchedPoint is corrected again and again, each time to a higher value.
type watchedPoint struct {
	dialect iotdb.Dialect
	// insert has a %d for the value, and query returns that value alone.
	insert, query string
}

var watchedPoints = []watchedPoint{
	{iotdb.Tree, "insert into root.watched.plain(time, s) values (1000, %d)", "select s from root.watched.plain where time = 1000"},
	{iotdb.Tree, "insert into root.watched.aligned(time, s) aligned values (1000, %d)", "select s from root.watched.aligned where time = 1000"},
	{iotdb.Table, "insert into watchedrows.t(time, id, s) values (1000, 'a', %d)", "select s from watchedrows.t where time = 1000"},
}

// A watch keeps asking the destination for the watched points, none of which may ever go back or vanish.
type watch struct {
	t      *testing.T
	points []watchedPoint
	// value is the latest that the source was given.
	value int64

	cancel   context.CancelFunc
	watching sync.WaitGroup

	mutex sync.Mutex
	// highest has for each point the highest value seen.
	highest  map[watchedPoint]int64
	relapses []string
}

func startWatch(source *client, destination *server, withTables bool) *watch {
	w := &watch{t: source.t, highest: map[watchedPoint]int64{}}
	w.points = filter(watchedPoints, func(p watchedPoint) bool { return withTables || p.dialect == iotdb.Tree })
	source.exec(iotdb.Tree, "create timeseries root.watched.plain.s INT64", "create aligned timeseries root.watched.aligned(s INT64)")
	if withTables {
		source.exec(iotdb.Table, "create database watchedrows", "create table watchedrows.t(id string tag, s int64 field)")
	}

	var ctx context.Context
	ctx, w.cancel = context.WithCancel(w.t.Context())
	w.watching.Go(func() {
		// The destination may be restarting.
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			if conn, err := iotdb.Dial(ctx, destination.config(), 0); err == nil {
				w.look(ctx, conn)
				conn.Close()
			}
		}
	})
	return w
}

func (w *watch) end() {
	w.cancel()
	w.watching.Wait()
}

// correct returns the inserts of the next value.
func (w *watch) correct() (steps []Step) {
	w.value++
	for _, p := range w.points {
		steps = append(steps, Step{Dialect: p.dialect, SQL: fmt.Sprintf(p.insert, w.value)})
	}
	return steps
}

// look returns when the connection fails. A query that the server refuses, as for a table not yet there, tells nothing.
func (w *watch) look(ctx context.Context, conn *iotdb.Conn) {
	for {
		for _, p := range w.points {
			var value int64
			err := conn.Query(ctx, p.dialect, p.query, func(_ *iotdb.Header, block *iotdb.Block) error {
				if block.Rows > 0 {
					cell, _ := block.Columns[0].At(0)
					value = cell.Bits
				}
				return nil
			})
			_, isRefused := errors.AsType[*iotdb.StatusError](err)
			switch {
			case err == nil:
				w.saw(p, value)
			case !isRefused:
				return
			}
		}
		time.Sleep(30 * time.Millisecond)
	}
}

// saw takes 0 for no point.
func (w *watch) saw(p watchedPoint, value int64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch highest := w.highest[p]; {
	case value > highest:
		w.highest[p] = value
	case value < highest:
		w.relapses = append(w.relapses, fmt.Sprintf("%s %s: %d after %d", time.Now().Format("15:04:05.000"), p.query, value, highest))
	}
}

// hasSeen reports whether every point has reached a value.
func (w *watch) hasSeen(value int64) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return !slices.ContainsFunc(w.points, func(p watchedPoint) bool { return w.highest[p] < value })
}

func (w *watch) check() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	const mostShown = 8
	assert.Empty(w.t, w.relapses[:min(len(w.relapses), mostShown)], "%d times the destination showed an old value again", len(w.relapses))
}
