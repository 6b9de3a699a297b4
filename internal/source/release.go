package source

import (
	"encoding/binary"
	"path/filepath"
	"regexp"

	"tsload/internal/storage"
)

// A release is what is known of the server that last had a file, and so gave its deletions their meaning.
type release int

const (
	unknownRelease release = iota
	release012
	laterRelease
)

var (
	// A server writes its own version here when it upgrades a folder.
	versionProperty = regexp.MustCompile(`(?m)^iotdb_version *= *(\d+\.\d+)`)
	// A server that was built from source may have no version, but from 1.0 on it has an id.
	nodeProperty = regexp.MustCompile(`(?m)^data_node_id *=`)
)

// release goes by the server's properties, and without those by the resource file.
func (in Input) release() release {
	if in.Frozen != nil {
		return in.Frozen.release
	}
	server := in.serverFolder()
	if server != "" {
		for _, name := range []string{"system/system.properties", "system/schema/system.properties"} {
			properties := readHint(storage.Join(server, filepath.FromSlash(name)))
			version := versionProperty.FindSubmatch(properties)
			switch {
			case version != nil && string(version[1]) == "0.12":
				return release012
			case version != nil || nodeProperty.Match(properties):
				return laterRelease
			}
		}
	}
	if hasLaterBlocks(readHint(in.Path+resourceSuffix)) || hasLaterBlocks(readHint(in.Real+resourceSuffix)) {
		return laterRelease
	}
	return unknownRelease
}

// hasLaterBlocks reports whether a resource file goes on where one of 0.12 ends.
//
//	u8 1,  u8 1
//	i32 n,  n times { i64 start, i64 end },  n times { istr device, i32 position }
//	i64, i64       plan indexes
//	istr           the name of the deletion file; may be absent or null
//	blocks         from 1.2 on
func hasLaterBlocks(resource []byte) bool {
	if len(resource) < 2 || resource[0] != 1 || resource[1] != 1 {
		return false
	}
	rest := resource[2:]
	skip := func(n int64) { rest = rest[min(n, int64(len(rest))):] }
	length := func() (n int64) {
		if len(rest) >= 4 {
			n = int64(int32(binary.BigEndian.Uint32(rest)))
		}
		skip(4)
		return max(n, 0)
	}
	devices := length()
	skip(16 * devices)
	for ; devices > 0 && len(rest) > 0; devices-- {
		skip(length() + 4)
	}
	skip(16)
	skip(length())
	return len(rest) > 0
}
