package source

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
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

// Origin returns where an IoTDB data directory has the input, or nil if it is not in one.
func (in Input) Origin() *Origin {
	named, _ := filepath.Abs(in.Path)
	for _, name := range []string{named, in.Real} {
		m := serverPath.FindStringSubmatch(filepath.ToSlash(name))
		if m == nil {
			continue
		}
		number := func(i int) *int64 {
			n, err := strconv.ParseInt(m[i], 10, 64)
			if err != nil {
				return nil
			}
			return &n
		}
		return &Origin{
			Space: m[1], Database: ValidName(m[2]), Region: *number(3), Partition: *number(4), CreatedMS: number(5), Version: number(6),
		}
	}
	return nil
}

// A Rank is a file's place in the order of overwrites: of two points with one timestamp, the one in
// the file of higher rank wins. Files of equal rank go in the order in which they were listed.
//
//	0, 0, 0, 0                          any file
//	1, created, version, 0              one that has a server's name, in the order that LOAD takes them
//	2, partition, version, created      a sequence file of a data directory
//	3, partition, version, created      an unsequence file
type Rank [4]int64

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
