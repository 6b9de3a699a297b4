// Package exported records what an export produced, for a later export into the folder and for reading its files back.
package exported

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/publish"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

const (
	// ManifestName starts with an underscore, for which readers of folders skip it.
	ManifestName = "_manifest.json"
	// FormatVersion is that of the manifest and of a Parquet file's metadata. It rises when a reader of the
	// version before would misread them.
	FormatVersion = 1
)

// A Manifest says what an export was made of, and lists its files.
type Manifest struct {
	FormatVersion int `json:"format_version"`
	Settings
	Shape   shape.Spec      `json:"shape,omitzero"`
	Inputs  manifest.Inputs `json:"inputs,omitzero"`
	Sources []Source        `json:"sources"`
	// Problems say what the export lacks. It is complete if there are none.
	Problems fault.List `json:"problems,omitempty"`
	Folders  []Folder   `json:"folders"`
}

// Settings say how rows are written.
type Settings struct {
	Format Format `json:"format"`
	// Precision is the unit of the times.
	Precision partition.Precision `json:"precision"`
	// Quoting and Guard are for CSV. Guard puts an apostrophe before text that a spreadsheet would run as a formula.
	Quoting Quoting `json:"quoting,omitempty"`
	Guard   bool    `json:"guard,omitempty"`
}

// A Format is a kind of file, and the ending of its name.
type Format string

// The formats.
const (
	Parquet Format = "parquet"
	CSV     Format = "csv"
)

// A Quoting is a way to write the commas, quotes, backslashes and line ends in a text of CSV.
type Quoting string

const (
	// StandardQuoting is that of RFC 4180: all stands between quotes as it is, but a quote is doubled.
	StandardQuoting Quoting = "standard"
	// IoTDBQuoting is that of import-data, to which quotes mean nothing: a backslash comes before the others.
	IoTDBQuoting Quoting = "iotdb"
)

// A Source is an input whose data the export has. It was not read whole, and so has no checksum.
type Source struct {
	Path string `json:"path"`
	source.Stamp
}

// A Folder is files that have the same columns.
type Folder struct {
	// Path is relative to the output folder, with forward slashes, as that of a file is.
	Path string `json:"path"`
	Schema
	Files []File `json:"files"`
}

// A Schema says what some rows are in IoTDB.
type Schema struct {
	Model string `json:"model"`
	// Database is "" for the data of files that do not name theirs.
	Database string   `json:"database,omitempty"`
	Table    string   `json:"table,omitempty"`
	Columns  []Column `json:"columns"`
	// Aligned is "all", "none" or "some" of the devices. AlignedDevices has the paths of those some.
	Aligned        string   `json:"aligned"`
	AlignedDevices []string `json:"aligned_devices,omitempty"`
}

// A Column is one of a folder's.
type Column struct {
	// Name is what the files call it, and IoTDBName is there if IoTDB calls a tag or a field otherwise.
	Name      string `json:"name"`
	IoTDBName string `json:"iotdb_name,omitempty"`
	Role      Role   `json:"role"`
	Type      string `json:"type"`
	// StoredAs is there if the files have the values as those of a plainer type.
	StoredAs string `json:"stored_as,omitempty"`
}

// MetadataKey is the entry of a Parquet file's key-value metadata that has its Metadata.
const MetadataKey = "tsload"

// Metadata lets a Parquet file be understood without the manifest.
type Metadata struct {
	FormatVersion int                 `json:"format_version"`
	Precision     partition.Precision `json:"precision"`
	Schema
}

// A Role is the part that a column plays.
type Role string

// The roles, in the order of the columns.
const (
	TimeRole   Role = "time"
	DeviceRole Role = "device"
	TagRole    Role = "tag"
	FieldRole  Role = "field"
)

// A File is an output. Its extent counts all its rows.
type File struct {
	Path     string       `json:"path"`
	Size     int64        `json:"size"`
	Checksum checksum.Sum `json:"checksum"`
	tsfile.Extent
}

// Write writes the manifest.
func (m *Manifest) Write(to io.Writer) error {
	encoder := json.NewEncoder(to)
	encoder.SetIndent("", "  ")
	return encoder.Encode(m)
}

// ReadManifest returns that of an output folder, or nil if it has none.
func ReadManifest(dir string) (*Manifest, error) {
	name := storage.Join(dir, ManifestName)
	unreadable := func(format string, args ...any) error {
		return fault.New(fault.Manifest, name, format, args...).Advise("name another folder with --out")
	}
	data, err := storage.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, storage.ErrNotRegular):
		return nil, unreadable("not a regular file")
	case err != nil:
		return nil, err
	}
	m := new(Manifest)
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\xEF\xBB\xBF")), m)
	switch {
	case m.FormatVersion > FormatVersion:
		return nil, unreadable("the manifest has format version %d, which needs a newer tsload", m.FormatVersion)
	case err != nil:
		return nil, unreadable("cannot read the manifest: %v", err)
	case m.FormatVersion < 1 || m.Format != Parquet && m.Format != CSV:
		return nil, unreadable("this is not the manifest of an export")
	}
	for _, f := range m.Files() {
		if !IsOutput(f.Path) {
			return nil, unreadable("the manifest lists %q, which no export writes", f.Path)
		}
	}
	return m, nil
}

var outputName = regexp.MustCompile(`/part-\d+\.(parquet|csv)$`)

// IsOutput reports whether an export can have a file of that name.
func IsOutput(name string) bool {
	return filepath.IsLocal(filepath.FromSlash(name)) && path.Clean(name) == name && outputName.MatchString(name)
}

// Files returns those of all folders. The manifest may be nil.
func (m *Manifest) Files() (files []publish.File) {
	if m == nil {
		return nil
	}
	for _, folder := range m.Folders {
		for _, f := range folder.Files {
			files = append(files, publish.File{Path: f.Path, Checksum: f.Checksum})
		}
	}
	return files
}

// Paths returns the set of the files. The manifest may be nil.
func (m *Manifest) Paths() map[string]bool {
	paths := map[string]bool{}
	for _, f := range m.Files() {
		paths[f.Path] = true
	}
	return paths
}
