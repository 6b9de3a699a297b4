package live

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/receipt"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/timerange"
	"tsload/internal/vfs"
)

// The state has a folder for each destination, named by a checksum of the destination's name:
//
//	shelves/<checksum>/destination.json
//	shelves/<checksum>/<partition>_<checksum of the database>.json        a shelf's record
//	shelves/<checksum>/<partition>_<checksum of the database>.receipts    its book
const (
	stateFolder     = "shelves"
	destinationFile = "destination.json"
	recordSuffix    = ".json"
	bookSuffix      = ".receipts"
)

// FormatVersion is that of the records. A book has its own.
const FormatVersion = 1

type versioned struct {
	FormatVersion int `json:"format_version"`
}

type destinationRecord struct {
	versioned
	Destination string `json:"destination"`
	Cluster     string `json:"cluster"`
}

// A record is where a shelf stands with one destination. Its paths are real ones.
type record struct {
	versioned
	Shelf Shelf `json:"shelf"`
	// ReshapedDatabase is what the load's shape makes of the shelf's, which may be "". It is nil without a shape.
	ReshapedDatabase *string `json:"reshaped_database,omitempty"`
	// Sealed has the files as the last review found them.
	Sealed map[string]reviewedFile `json:"sealed,omitempty"`
	// Unflushed has the files of the memtables of which rows may have been sent.
	Unflushed []string `json:"unflushed,omitempty"`
	// Strays has other files of which points may have been sent, for as long as they may be strays. See isStray.
	Strays []string `json:"strays,omitempty"`
	// InReview says that a review has begun, and not succeeded.
	InReview bool         `json:"in_review,omitempty"`
	Failure  *fault.Error `json:"failure,omitempty"`

	// Unmirrored has what the source has deleted and the destination has not, and UnmirroredPoints counts it all.
	Unmirrored       []receipt.Deletion `json:"unmirrored,omitempty"`
	UnmirroredPoints int64              `json:"unmirrored_points,omitempty"`
	// Mirrored says that the last review has deleted what it could.
	Mirrored bool `json:"mirrored,omitempty"`
}

type reviewedFile struct {
	Stamp source.Stamp    `json:"stamp"`
	Times timerange.Range `json:"times"`
	// Journaled says that the journal has the file as delivered too.
	Journaled bool `json:"journaled,omitempty"`
}

// fileNameOf makes a name that any file system takes.
func fileNameOf(text string) string {
	_, digits, _ := strings.Cut(string(checksum.Of([]byte(text))), ":")
	return digits
}

// A folder is the state of one destination.
type folder struct {
	fs   vfs.FS
	path string
}

func (f folder) pathOf(s Shelf, suffix string) string {
	return filepath.Join(f.path, strconv.FormatInt(s.Partition, 10)+"_"+fileNameOf(s.Database)+suffix)
}

func (f folder) bookOf(s Shelf) *receipt.Book {
	return &receipt.Book{FS: f.fs, Path: f.pathOf(s, bookSuffix)}
}

func (f folder) save(r *record) error {
	r.FormatVersion = FormatVersion
	return f.write(f.pathOf(r.Shelf, recordSuffix), r)
}

func (f folder) write(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return vfs.Replace(f.fs, path, path+".part", append(data, '\n'))
}

func readJSON(path string, v any, version *versioned) error {
	data, err := storage.ReadFile(path)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, v)
	switch {
	case version.FormatVersion > FormatVersion:
		return fault.New(fault.State, path, "the file has format version %d", version.FormatVersion).Advise("use a newer tsload")
	case err != nil || version.FormatVersion < 1:
		return fault.New(fault.State, path, "the file is damaged").Advise("restore it from a copy, or start with another --state, which sends everything again")
	}
	return nil
}

// read returns a nil destination if the folder has never been used.
func (f folder) read() (*destinationRecord, []*record, error) {
	d := new(destinationRecord)
	err := readJSON(filepath.Join(f.path, destinationFile), d, &d.versioned)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return nil, nil, err
	}
	var records []*record
	for _, entry := range entries {
		if entry.Name() == destinationFile || !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		r := new(record)
		err := readJSON(filepath.Join(f.path, entry.Name()), r, &r.versioned)
		switch {
		case err == nil:
			records = append(records, r)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, nil, err
		}
	}
	return d, records, nil
}

// begin empties the folder, or makes it, for a cluster that has been sent nothing.
func (f folder) begin(d destinationRecord) error {
	made, err := vfs.MkdirAll(f.fs, f.path)
	for _, name := range made {
		err = errors.Join(err, f.fs.SyncDir(filepath.Dir(name)))
	}
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		if entry.Name() != destinationFile {
			err = errors.Join(err, f.fs.Remove(filepath.Join(f.path, entry.Name())))
		}
	}
	if err := errors.Join(err, f.fs.SyncDir(f.path)); err != nil {
		return err
	}
	return f.saveDestination(d)
}

func (f folder) saveDestination(d destinationRecord) error {
	d.FormatVersion = FormatVersion
	return f.write(filepath.Join(f.path, destinationFile), d)
}
