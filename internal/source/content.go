package source

import (
	"slices"
	"strings"

	"tsload/internal/checksum"
)

// Content identifies a source, whatever its name: its bytes, and its deletions.
type Content struct {
	Size          int64          `json:"size"`
	Checksum      checksum.Sum   `json:"checksum"`
	DeletionFiles []DeletionFile `json:"deletion_files,omitempty"`
}

// Equal reports whether the bytes and the deletions are the same.
func (c Content) Equal(other Content) bool {
	return c.Size == other.Size && c.Checksum == other.Checksum && slices.Equal(c.DeletionFiles, other.DeletionFiles)
}

// rowsPrefix starts the checksum of a file of CSV or Parquet, which also covers how that was read.
const rowsPrefix = "rows-"

// ContentOfRows returns that of such a file.
func ContentOfRows(size int64, sum checksum.Sum) Content {
	return Content{Size: size, Checksum: rowsPrefix + sum}
}

// IsOfRows reports whether it came from ContentOfRows.
func (c Content) IsOfRows() bool { return strings.HasPrefix(string(c.Checksum), rowsPrefix) }

// A DeletionFile lay beside the source, and was applied.
type DeletionFile struct {
	Suffix   string       `json:"suffix"`
	Size     int64        `json:"size"`
	Checksum checksum.Sum `json:"checksum"`
}

// Key returns one checksum for all of the content.
func (c Content) Key() checksum.Sum {
	if len(c.DeletionFiles) == 0 {
		return c.Checksum
	}
	text := string(c.Checksum)
	for _, file := range c.DeletionFiles {
		text += file.Suffix + string(file.Checksum)
	}
	return checksum.Of([]byte(text))
}
