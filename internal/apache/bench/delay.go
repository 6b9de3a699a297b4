//go:build unix

package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tsload/internal/apache/history"
	"tsload/internal/iotdb"
)

// measureDelay writes a row to every device at a steady pace, and notes when the destination first returns
// each row of the device that is written last.
func (b *bench) measureDelay(m *migration) error {
	const (
		rows = 200
		// pace shares no large factor with a poll, so that rows fall in every part of one.
		pace          = 230 * time.Millisecond
		queryInterval = 20 * time.Millisecond
		patience      = time.Minute
	)
	destination, err := dial(m.destination)
	if err != nil {
		return err
	}
	defer destination.Close()

	firstRow := m.plant.rows
	var logged []time.Time
	var delays timing
	nextWrite := time.Now()
	for len(delays.seconds) < rows {
		if len(logged) < rows && time.Now().After(nextWrite) {
			if err := m.plant.advance(history.InsertRecords, 1); err != nil {
				return err
			}
			logged = append(logged, time.Now())
			nextWrite = nextWrite.Add(pace)
		}
		arrived, err := countRows(destination, liveDevices-1)
		if err != nil {
			return err
		}
		for row := len(delays.seconds); row < arrived-firstRow; row++ {
			delays.add(usage{Seconds: time.Since(logged[row]).Seconds()})
		}
		if time.Since(nextWrite) > patience {
			return fmt.Errorf("only %d rows of %d have arrived", len(delays.seconds), rows)
		}
		time.Sleep(queryInterval)
	}

	if _, err := m.cutOver(); err != nil {
		return err
	}
	detail := fmt.Sprintf("`--poll %v`: %d rows, the slowest %s", m.poll, rows, formatSeconds(slices.Max(delays.seconds)))
	b.table.addTime(followerDelay, liveShape, detail, &delays, (m.poll + time.Second).Seconds())
	return nil
}

func countRows(conn *iotdb.Conn, device int) (rows int, err error) {
	statement := fmt.Sprintf("select count(s0) from root.plant.d%d", device)
	err = conn.Query(context.Background(), iotdb.Tree, statement, func(_ *iotdb.Header, block *iotdb.Block) error {
		// There is no column until the series has arrived.
		if len(block.Columns) > 0 {
			count, _ := block.Columns[0].At(0)
			rows = int(count.Bits)
		}
		return nil
	})
	return rows, err
}
