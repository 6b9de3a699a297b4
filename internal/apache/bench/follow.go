//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"tsload/internal/apache"
	"tsload/internal/apache/history"
	"tsload/internal/iotdb"
)

const (
	liveShape   = "live"
	liveDevices = 20
	defaultPoll = 2 * time.Second
)

// liveSettings have the source compact within seconds of a flush, and not within minutes.
var liveSettings = []string{
	"data_region_consensus_protocol_class=org.apache.iotdb.consensus.iot.IoTConsensus",
	"compaction_schedule_interval_in_ms=2000",
	"inner_compaction_candidate_file_num=3",
	"min_cross_compaction_unseq_file_level=0",
}

// compactedFile matches a name whose count of inner or of cross compactions is not 0.
var compactedFile = regexp.MustCompile(`-([1-9]\d*-\d+|\d+-[1-9]\d*)\.tsfile$`)

// A migration is a running source, a destination, and a tsload that follows the one into the other.
type migration struct {
	source, destination *apache.Node
	// admin is a connection to the source, and plant writes to it.
	admin *iotdb.Conn
	plant *plant

	tsload   apache.Program
	state    string
	poll     time.Duration
	follower *exec.Cmd
	report   bytes.Buffer
}

func (b *bench) measureFollowing() error {
	var failures error
	for _, mode := range []string{"ASYNC", "SYNC"} {
		log.Printf("%s, points sent with wal_mode=%s", liveShape, mode)
		failures = errors.Join(failures, b.migrate(mode, defaultPoll, func(m *migration) error { return b.measurePointsSent(m, mode) }))
	}
	// In this mode a row is in the log when it is acknowledged.
	for _, poll := range []time.Duration{defaultPoll, 300 * time.Millisecond} {
		log.Printf("%s, delay with --poll %v", liveShape, poll)
		failures = errors.Join(failures, b.migrate("SYNC", poll, b.measureDelay))
	}
	return failures
}

// migrate starts fresh servers and a follower for one measurement.
func (b *bench) migrate(walMode string, poll time.Duration, measure func(*migration) error) (err error) {
	dir := filepath.Join(b.scratch, liveShape)
	defer os.RemoveAll(dir)
	m := &migration{tsload: apache.Program{"env", "TSLOAD_PASSWORD=root"}.With(b.tsload...), state: filepath.Join(dir, "state"), poll: poll}
	m.source, err = apache.NewNode(filepath.Join(dir, "source"), b.port)
	if err != nil {
		return err
	}
	m.source.Settings = append(slices.Clone(liveSettings), "wal_mode="+walMode)
	m.destination, err = apache.NewNode(filepath.Join(dir, "destination"), b.port+10)
	if err != nil {
		return err
	}
	for _, node := range []*apache.Node{m.source, m.destination} {
		if err := node.Up(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, node.Kill()) }()
	}

	m.admin, err = dial(m.source)
	if err != nil {
		return err
	}
	defer m.admin.Close()
	m.plant, err = newPlant(m.source.Host(), liveDevices)
	if err != nil {
		return err
	}
	defer m.plant.session.Close()
	if err := m.plant.advance(history.InsertTablet, correctionRows); err != nil {
		return err
	}

	m.follower = m.tsload.Command("load", m.source.Dir, "--follow", "--to", m.destination.URL(), "--state", m.state, "--poll", poll.String(), "--json", "--quiet")
	m.follower.Stdout = &m.report
	m.follower.Stderr = os.Stderr
	if err := m.follower.Start(); err != nil {
		return err
	}
	defer m.killFollower()
	return measure(m)
}

func dial(node *apache.Node) (*iotdb.Conn, error) {
	url := iotdb.URL{User: "root", Hosts: []string{node.Host()}}
	return iotdb.Dial(context.Background(), iotdb.Config{URL: url, Password: "root", Timeout: time.Minute, LoadTimeout: time.Minute}, 0)
}

// killFollower does nothing to one that has ended.
func (m *migration) killFollower() {
	_ = m.follower.Process.Kill()
	_ = m.follower.Wait()
}

func (m *migration) flush() error { return m.admin.Exec(context.Background(), iotdb.Tree, "flush") }

// cutOver ends the migration as the manual says, checks the destination, and returns the points that were sent.
func (m *migration) cutOver() (sent int64, err error) {
	if err := m.flush(); err != nil {
		return 0, err
	}
	if output, err := m.tsload.Run("status", "--state", m.state, "--wait", "5m"); err != nil {
		return 0, fmt.Errorf("%w\n%s", err, output)
	}
	if err := errors.Join(m.follower.Process.Signal(syscall.SIGTERM), m.follower.Wait()); err != nil {
		return 0, fmt.Errorf("stopping the follower: %w\n%s", err, &m.report)
	}
	var report apache.LoadReport
	if err := json.Unmarshal(m.report.Bytes(), &report); err != nil {
		return 0, err
	}

	want, sourceErr := m.source.Client("digest", "")
	got, destinationErr := m.destination.Client("digest", "")
	if err := errors.Join(sourceErr, destinationErr, checkServerCount(m.destination, m.plant.points())); err != nil {
		return 0, err
	}
	if got != want {
		return 0, errors.New("the destination has other values than the source")
	}
	sent = report.Destinations[0].Points
	if sent < m.plant.points() {
		return 0, fmt.Errorf("load reports %d points sent, but the destination has %d", sent, m.plant.points())
	}
	return sent, nil
}

// measurePointsSent writes for a minute. One row in a hundred corrects an earlier one, of any age.
func (b *bench) measurePointsSent(m *migration, walMode string) error {
	const flushes, writesPerFlush, rowsPerWrite = 12, 10, 100
	pace := time.NewTicker(500 * time.Millisecond)
	defer pace.Stop()
	for range flushes {
		for range writesPerFlush {
			<-pace.C
			if err := errors.Join(m.plant.advance(history.InsertTablet, rowsPerWrite), m.plant.correct()); err != nil {
				return err
			}
		}
		if err := m.flush(); err != nil {
			return err
		}
	}
	// The last files are compacted too, while tsload still follows.
	time.Sleep(5 * defaultPoll)
	files, err := apache.TsFilesUnder(filepath.Join(m.source.Dir, "data", "datanode", "data"))
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(files, compactedFile.MatchString) {
		return errors.New("the source never compacted")
	}

	sent, err := m.cutOver()
	if err != nil {
		return err
	}
	b.table.addPoints(pointsSent, liveShape, fmt.Sprintf("%s, %d flushes, 1%% corrections", walMode, flushes), sent, m.plant.points())
	return nil
}
