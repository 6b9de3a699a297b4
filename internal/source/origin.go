package source

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/storage"
)

// An Origin is a source's place in an IoTDB data directory. At equal timestamps, unsequence files
// win over sequence files, and then the higher version wins.
type Origin struct {
	Database  string `json:"database"`
	Space     string `json:"space"` // "sequence" or "unsequence"
	Region    int64  `json:"region"`
	Partition int64  `json:"partition"`
	// These two are absent if the file no longer has the name that the server gave it.
	CreatedMS *int64 `json:"created_ms,omitempty"`
	Version   *int64 `json:"version,omitempty"`
}

// ValidName returns a file name as JSON can hold it.
func ValidName(name string) string { return strings.ToValidUTF8(name, "_") }

// serverPath is where IoTDB keeps a file:
//
//	{sequence|unsequence}/<database>/<region>/<partition>/<created ms>-<version>-<inner>-<cross>.tsfile
var serverPath = regexp.MustCompile(`(?:^|/)(sequence|unsequence)/([^/]+)/(\d{1,18})/(-?\d{1,18})/(?:` + serverNamePattern + `|[^/]+)$`)

const serverNamePattern = `(\d{1,18})-(\d{1,18})(?:-\d+){1,2}\.tsfile`

// OriginOf returns where an IoTDB data folder has the file at a path, and the absolute path of that
// folder. It goes by the path alone, and returns nil if that is not in one.
func OriginOf(path string) (origin *Origin, dataFolder string) {
	path, _ = storage.Abs(path)
	m := serverPath.FindStringSubmatch(filepath.ToSlash(path))
	if m == nil {
		return nil, ""
	}
	number := func(i int) *int64 {
		n, err := strconv.ParseInt(m[i], 10, 64)
		if err != nil {
			return nil
		}
		return &n
	}
	origin = &Origin{Space: m[1], Database: ValidName(m[2]), Region: *number(3), Partition: *number(4), CreatedMS: number(5), Version: number(6)}
	return origin, storage.Clean(path[:len(path)-len(m[0])+1])
}

// A Rank is a file's place in the order of overwrites: of two points with one timestamp, the one in
// the file of higher rank wins. Files of equal rank go in the order in which they were listed.
//
//	0, 0, 0, 0                          any file
//	1, created, version, 0              one that has a server's name, in the order that LOAD takes them
//	2, partition, version, created      a sequence file of a data directory
//	3, partition, version, created      an unsequence file
//	4 and 5, 6 and 7, ...               the same two, of each further cluster that has the database
type Rank [4]int64

// OfCluster returns the rank of a data directory's file, above those of that many other clusters.
func (r Rank) OfCluster(below int) Rank {
	r[0] = 2 + r[0]%2 + 2*int64(below)
	return r
}

// Compare orders ranks from low to high.
func (r Rank) Compare(other Rank) int { return slices.Compare(r[:], other[:]) }

var serverName = regexp.MustCompile(`^` + serverNamePattern + `$`)

// RankOf returns the rank of the file at a path. origin may be nil.
func RankOf(path string, origin *Origin) Rank {
	if origin != nil {
		space := int64(2)
		if origin.Space == "unsequence" {
			space = 3
		}
		return Rank{space, origin.Partition, *cmp.Or(origin.Version, new(int64)), *cmp.Or(origin.CreatedMS, new(int64))}
	}
	name := serverName.FindStringSubmatch(filepath.Base(path))
	if name == nil {
		return Rank{}
	}
	created, _ := strconv.ParseInt(name[1], 10, 64)
	version, _ := strconv.ParseInt(name[2], 10, 64)
	return Rank{1, created, version}
}
