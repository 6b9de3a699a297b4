//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tsload/internal/apache"
)

// measureRecovery has tsload and the server turn the same log into TsFiles, by turns.
func (b *bench) measureRecovery(crash crashedServer) error {
	log.Printf("%s, recovered", crashedShape)
	var ours, theirs timing
	for range b.recoveryRuns {
		seconds, want, err := b.recoverByServer(crash)
		if err != nil {
			return fmt.Errorf("the server's recovery: %w", err)
		}
		theirs.add(usage{Seconds: seconds})
		log.Printf("  IoTDB: %.3f s", seconds)

		u, err := b.recoverByTsload(crash, want)
		if err != nil {
			return fmt.Errorf("split --merge: %w", err)
		}
		ours.add(u)
		log.Printf("  split --merge: %.3f s", u.Seconds)
	}
	detail := fmt.Sprintf("%s of log, %d million points", formatSize(crash.logBytes), crash.points/1e6)
	b.table.addTime(beatRecovery, crashedShape, detail, &ours, theirs.median())
	b.table.addMemory(peakMemory, crashedShape, "1 GB of log, split --merge", ours.peakBytes)
	return nil
}

// recoverByServer starts a server on a copy. It returns how long that took over the log, and what it made of it.
func (b *bench) recoverByServer(crash crashedServer) (seconds float64, recovered checksum, err error) {
	node, err := newCrashNode(filepath.Join(b.scratch, "node"), b.port)
	if err != nil {
		return 0, checksum{}, err
	}
	defer os.RemoveAll(node.Dir)
	if err := os.CopyFS(node.Dir, os.DirFS(crash.home)); err != nil {
		return 0, checksum{}, err
	}
	settleDisk()
	if err := loadLogIntoPageCache(node.Dir); err != nil {
		return 0, checksum{}, err
	}
	if err := errors.Join(node.Up(), node.Kill()); err != nil {
		return 0, checksum{}, err
	}
	serverLog, err := os.ReadFile(filepath.Join(node.Dir, "datanode.log"))
	if err != nil {
		return 0, checksum{}, err
	}
	start, startErr := timeOfLine(string(serverLog), "start recovering TsFiles in each wal node")
	end, endErr := timeOfLine(string(serverLog), "Successfully recover all wal nodes")
	if err := errors.Join(startErr, endErr); err != nil {
		return 0, checksum{}, err
	}

	// A corrected row is still in the sequence memtable, so that space has every point.
	recovered, err = b.checksumOf(filepath.Join(node.Dir, "data", "datanode", "data", "sequence", "root.plant"))
	if err == nil && recovered.Points != crash.points {
		err = fmt.Errorf("its files have %d points of %d", recovered.Points, crash.points)
	}
	return end.Sub(start).Seconds(), recovered, err
}

func loadLogIntoPageCache(home string) error {
	files, err := fs.Glob(os.DirFS(home), "data/datanode/wal/*/*.wal")
	for i, name := range files {
		files[i] = filepath.Join(home, name)
	}
	return errors.Join(err, input{files: files}.loadIntoPageCache())
}

// timeOfLine returns when a server logged a message.
func timeOfLine(serverLog, message string) (time.Time, error) {
	const layout = "2006-01-02 15:04:05,000"
	for line := range strings.Lines(serverLog) {
		if strings.Contains(line, message) {
			return time.Parse(layout, line[:len(layout)])
		}
	}
	return time.Time{}, fmt.Errorf("its log lacks %q", message)
}

func (b *bench) recoverByTsload(crash crashedServer, want checksum) (usage, error) {
	if err := os.RemoveAll(b.output); err != nil {
		return usage{}, err
	}
	if err := loadLogIntoPageCache(crash.home); err != nil {
		return usage{}, err
	}
	u, err := timeProcess(b.tsload.With("split", crash.home, "--merge", "-o", b.output, "--json").With(weekly.flags()...))
	if err != nil {
		return usage{}, err
	}
	var report apache.SplitReport
	if err := json.Unmarshal([]byte(u.Stdout), &report); err != nil {
		return usage{}, err
	}
	if report.Points != want.Points {
		return usage{}, fmt.Errorf("it reports %d points of %d", report.Points, want.Points)
	}
	got, err := b.checksumOf(b.output)
	if err == nil && got != want {
		err = fmt.Errorf("the Java reader finds %+v in its files, and %+v in the server's", got, want)
	}
	return u, err
}

func (b *bench) checksumOf(dir string) (checksum, error) {
	paths, err := apache.TsFilesUnder(dir)
	if err != nil {
		return checksum{}, err
	}
	return b.checker.ofFiles(allPoints, paths)
}
