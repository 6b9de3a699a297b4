package publish

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"tsload/internal/spill"
	"tsload/internal/vfs"
)

// A stagingFolder has the temporary files of one run that writes to a bucket. Its name is that run's too:
//
//	tsload-staging-<digest of the lease's URL>-<random>
//
// The run keeps it locked. So one that can be locked proves that its run is dead.
type stagingFolder struct {
	path string
	lock io.Closer
}

const stagingPrefix = "tsload-staging-"

// newStagingFolder first clears up after runs that were killed, and returns the names of those that had the same lease.
func newStagingFolder(lease string) (s stagingFolder, dead []string, err error) {
	tempDir := spill.Folder()
	prefix := fmt.Sprintf("%s%016x-", stagingPrefix, xxh3.HashString(lease))
	entries, _ := os.ReadDir(tempDir)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), stagingPrefix) {
			continue
		}
		// The folder of a run with another lease stays, empty, as the proof for that run's successor.
		isOwn := strings.HasPrefix(entry.Name(), prefix)
		if emptyIfDead(filepath.Join(tempDir, entry.Name())) && isOwn {
			dead = append(dead, entry.Name())
			_ = os.Remove(filepath.Join(tempDir, entry.Name()))
		}
	}
	for {
		s.path = filepath.Join(tempDir, prefix+rand.Text())
		if err := os.Mkdir(s.path, 0o700); err != nil {
			return s, nil, (&spill.Disk{Purpose: "what is written to S3"}).Failure("make", err)
		}
		s.lock, err = vfs.Lock(s.path)
		// Another run that is starting may have taken the folder for a dead one's.
		if !errors.Is(err, vfs.ErrLocked) && !errors.Is(err, fs.ErrNotExist) {
			return s, dead, err
		}
		_ = os.Remove(s.path)
	}
}

func emptyIfDead(dir string) (isDead bool) {
	lock, err := vfs.Lock(dir)
	if err != nil {
		return false
	}
	defer lock.Close()
	removeFilesIn(dir)
	return true
}

func removeFilesIn(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = os.Remove(filepath.Join(dir, entry.Name()))
	}
}

func (s stagingFolder) owner() string { return filepath.Base(s.path) }

// close leaves the folder, empty, if the lease is still in the bucket.
func (s stagingFolder) close(isLeaseGone bool) {
	removeFilesIn(s.path)
	s.lock.Close()
	if isLeaseGone {
		_ = os.Remove(s.path)
	}
}
