// Package manifest records what a split produced. TsFile has no checksums, so this is what later
// shows that an output is missing or has a flipped bit.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
)

const (
	// FileName is the manifest's name in an output folder.
	FileName = "manifest.json"
	// WorkFolder exists in an output folder while a split runs, and after one was killed.
	WorkFolder = ".tsload-work"
	// FormatVersion rises when a reader of the version before would misread the manifest.
	FormatVersion = 1
)

// A Manifest lists every finished source of an output folder.
type Manifest struct {
	FormatVersion int                `json:"format_version"`
	Settings      partition.Settings `json:"settings"`
	Sources       []*Source          `json:"sources"`
}

// A Source is an input whose outputs are all whole and synced.
type Source struct {
	// Name is its outputs' path without the partition. It is unique in a manifest.
	Name string `json:"name"`
	// Path is where it was when it was split.
	Path string `json:"path"`
	Content
	// Extent is what the outputs hold together.
	Extent
	PointsDeleted int64    `json:"points_deleted"`
	IoTDB         *Origin  `json:"iotdb,omitempty"`
	Salvage       *Salvage `json:"salvage,omitempty"`
	Outputs       []Output `json:"outputs"`
}

// Content identifies a source, whatever its name.
type Content struct {
	Size          int64          `json:"size"`
	Checksum      checksum.Sum   `json:"checksum"`
	DeletionFiles []DeletionFile `json:"deletion_files,omitempty"`
}

// Equal reports whether the bytes and the deletions are the same.
func (c Content) Equal(other Content) bool {
	return c.Size == other.Size && c.Checksum == other.Checksum && slices.Equal(c.DeletionFiles, other.DeletionFiles)
}

// A DeletionFile lay beside the source, and was applied.
type DeletionFile struct {
	Suffix   string       `json:"suffix"`
	Size     int64        `json:"size"`
	Checksum checksum.Sum `json:"checksum"`
}

// An Extent is how much data there is. With no data the times are 0.
type Extent struct {
	// Points counts non-null values.
	Points int64 `json:"points"`
	// Rows counts the timestamps of aligned devices, those with only nulls too.
	Rows    int64 `json:"rows"`
	MinTime int64 `json:"min_time"`
	MaxTime int64 `json:"max_time"`
}

// Add takes in more data.
func (e *Extent) Add(more Extent) {
	switch {
	case more.Points+more.Rows == 0:
	case e.Points+e.Rows == 0:
		*e = more
	default:
		*e = Extent{e.Points + more.Points, e.Rows + more.Rows, min(e.MinTime, more.MinTime), max(e.MaxTime, more.MaxTime)}
	}
}

// ExtentOf returns the extent of a chunk or series.
func ExtentOf(role tsfile.Role, s tsfile.Statistics) Extent {
	if role == tsfile.TimeColumn {
		return Extent{Rows: s.Count, MinTime: s.Start, MaxTime: s.End}
	}
	return Extent{Points: s.Count, MinTime: s.Start, MaxTime: s.End}
}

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

// Salvage says how much of a crashed file was recovered.
type Salvage struct {
	Chunks    int   `json:"chunks"`
	LostFrom  int64 `json:"lost_from"`
	LostBytes int64 `json:"lost_bytes"`
	// MissingSchemas names the tables whose devices were left out for lack of a schema.
	MissingSchemas []string `json:"missing_schemas,omitempty"`
}

// An Output is the part of a source that lies in one partition.
type Output struct {
	// Path is relative to the output folder, with forward slashes.
	Path      string       `json:"path"`
	Partition *big.Int     `json:"partition"`
	Size      int64        `json:"size"`
	Checksum  checksum.Sum `json:"checksum"`
	Extent
}

// OutputPath returns the path of the output that the source of this name has in a partition.
func OutputPath(name string, id *big.Int) string {
	return path.Join(path.Dir(name), id.String(), path.Base(name))
}

// ValidName returns a file name as JSON can hold it.
func ValidName(name string) string { return strings.ToValidUTF8(name, "_") }

// Paths returns the set of all outputs.
func (m *Manifest) Paths() map[string]bool {
	paths := map[string]bool{}
	for _, s := range m.Sources {
		for _, o := range s.Outputs {
			paths[o.Path] = true
		}
	}
	return paths
}

// Encode returns the manifest's bytes, with the sources sorted by name.
func (m *Manifest) Encode() ([]byte, error) {
	sorted := Manifest{FormatVersion, m.Settings, append([]*Source{}, m.Sources...)}
	slices.SortFunc(sorted.Sources, func(a, b *Source) int { return strings.Compare(a.Name, b.Name) })
	data, err := json.MarshalIndent(sorted, "", "  ")
	return append(data, '\n'), err
}

// Read returns the manifest of a folder, or nil if it has none.
func Read(folder string) (*Manifest, error) {
	name := filepath.Join(folder, FileName)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m, err := Decode(data)
	if err != nil {
		return nil, fault.New(fault.Manifest, name, "%v", err).Advise("restore it from a copy, or split into a new folder")
	}
	return m, nil
}

// Decode reads a manifest, and checks that it is consistent and lists nothing outside its folder.
func Decode(data []byte) (*Manifest, error) {
	data = bytes.TrimPrefix(data, []byte("\xEF\xBB\xBF"))
	var m Manifest
	err := json.Unmarshal(data, &m)
	switch {
	case m.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("the manifest has format version %d, which needs a newer tsload", m.FormatVersion)
	case err != nil:
		return nil, fmt.Errorf("cannot read the manifest: %w", err)
	case m.FormatVersion < 1:
		return nil, errors.New("this is not a manifest of tsload: it has no format_version")
	}
	scheme, err := m.Settings.Scheme()
	if err != nil {
		return nil, fmt.Errorf("the manifest's settings are wrong: %w", err)
	}
	names := map[string]bool{}
	for _, s := range m.Sources {
		if s == nil || names[s.Name] || !IsLocal(s.Name) {
			return nil, errors.New("the manifest has a source whose name is missing, repeated or outside the folder")
		}
		names[s.Name] = true
		if err := s.check(scheme); err != nil {
			return nil, fmt.Errorf("the manifest contradicts itself about %q: %w", s.Name, err)
		}
	}
	return &m, nil
}

// IsLocal reports whether name can be an output's, and so may be removed from an output folder.
func IsLocal(name string) bool {
	return filepath.IsLocal(filepath.FromSlash(name)) && path.Clean(name) == name && strings.HasSuffix(name, ".tsfile")
}

func (s *Source) check(scheme partition.Scheme) error {
	var total Extent
	for i, o := range s.Outputs {
		switch {
		case o.Partition == nil || o.Path != OutputPath(s.Name, o.Partition):
			return fmt.Errorf("%q is not the path of partition %v", o.Path, o.Partition)
		case scheme.ID(o.MinTime).Cmp(o.Partition) != 0 || scheme.ID(o.MaxTime).Cmp(o.Partition) != 0:
			return fmt.Errorf("the times of %q are not in partition %v", o.Path, o.Partition)
		case i > 0 && s.Outputs[i-1].Partition.Cmp(o.Partition) >= 0:
			return fmt.Errorf("%q is repeated or out of order", o.Path)
		}
		total.Add(o.Extent)
	}
	if total != s.Extent {
		return fmt.Errorf("its outputs add up to %+v, not %+v", total, s.Extent)
	}
	return nil
}
