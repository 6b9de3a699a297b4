// Package dataset turns the paths that a user names into the inputs of a command: which files count,
// in which database, in what order, and what was left out and why. Plain files, directories, IoTDB's
// data directories and split folders all become a dataset by the same rules.
package dataset

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tsload/internal/backfill"
	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// A Dataset is the files that some paths hold.
type Dataset struct {
	// Files has each file once, in the order of the paths and then of names.
	Files []*File
	// Splits has the split folders that were named, or that lie in a directory that was.
	Splits []*SplitFolder
	// Problems are what could not be listed.
	Problems fault.List
	// Warnings are about what was left out, and what may be missing.
	Warnings fault.List

	// Excluded has the files that a pattern has left out.
	Excluded []*File
	// Dropped has the unflushed files from which Recover took nothing.
	Dropped []*File
	// Unselected has the files of which Reshape has left nothing.
	Unselected []*File
	// Compared is filled in by package replica.
	Compared ReplicaSummary

	options Options
	// seen has the real paths of the files and directories that were listed.
	seen                 map[string]bool
	folders              []*DataFolder
	doubtful             []DatabasePartition
	settings             []ServerSettings
	exclusion, inclusion patterns
	prefer               []string
	preferred            []manifest.Preference
	// reshapedDatabases is nil until Reshape has chosen and renamed them.
	reshapedDatabases *[]string

	recovered manifest.Recovery
	readings  []backfill.Reading
	// releases are for Close.
	releases []func()
}

// A File is one input of a dataset.
type File struct {
	source.Input
	// Argument is the position, among the paths named, of the one that it came from.
	Argument int
	// Folder is where the file is within the named directory, with forward slashes, or "".
	Folder string

	// Origin is nil unless the file, or the source that it was split from, lay in a data directory.
	Origin *source.Origin
	// DataFolder is nil if Origin is.
	DataFolder *DataFolder
	Standing   Standing
	// Displaces has the files of the other replicas, if its own was chosen over them.
	Displaces []*File
	// Database is "" unless a data directory or a manifest names it.
	Database string
	Rank     source.Rank

	// Split is the split folder that the file lies in, or nil. Output is nil unless its manifest lists the file.
	Split  *SplitFolder
	Output *manifest.Output
	// Conversion is nil until Convert has made a TsFile of it.
	Conversion *manifest.Conversion
	// rows is nil for a TsFile.
	rows *backfill.Input
	// position orders files of equal rank. The outputs of one split folder share its first part.
	position [2]int
	// serverName is its name in the data folder, which for a link may be another than its own.
	serverName string
	unflushed  bool
}

// Size adds up the sizes of files.
func Size(files []*File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// InOrder returns the files in the order of overwrites: of two points with one timestamp, the one in
// the later file wins.
func (d *Dataset) InOrder() []*File {
	return slices.SortedStableFunc(slices.Values(d.Files), func(a, b *File) int {
		return cmp.Or(a.Rank.Compare(b.Rank), slices.Compare(a.position[:], b.position[:]))
	})
}

// View returns the files that make up the dataset's view, in the order of overwrites. Its findings
// are the dataset's own, what its split folders lack, and what was left out. Package replica must have
// chosen among the replicas, or the view has them all.
func (d *Dataset) View() (files []*File, found fault.Findings) {
	found.Problems = slices.Clone(d.Problems)
	for _, split := range d.Splits {
		found.Problems = append(found.Problems, split.Problems()...)
	}
	if err := d.CheckPrecision(); err != nil {
		found.Problems = append(found.Problems, fault.Of(err))
		return nil, found
	}
	system := fault.Tally{Keep: 1}
	for _, f := range d.InOrder() {
		switch {
		case f.Standing != Counted:
		case f.isUnlisted() && f.Split.unreadable != nil:
		case f.isUnlisted():
			found.Problems = append(found.Problems, f.Split.Extra(f.Path))
		case f.IsSystemData():
			system.Add(fault.New(fault.Extra, f.Path, "left out, as %s is the old server's own database", f.Database).
				Advise("name that database's folder itself to include it"))
		default:
			files = append(files, f)
		}
	}
	found.Warnings = slices.Concat(d.Warnings, system.Faults())
	if len(files) == 0 && len(found.Problems) == 0 && len(system.Faults()) > 0 {
		found.Problems = append(found.Problems, fault.New(fault.NoInput, "", "the paths hold no data but a server's own databases, which are left out").
			Advise("check the paths, or name such a database's folder itself"))
	}
	if len(files) == 0 && len(found.Problems) == 0 {
		found.Problems = append(found.Problems, fault.New(fault.NoInput, "", "none of the files in these paths counts").Advise("check the paths and --prefer"))
	}
	return files, found
}

// CheckPrecision fails if the dataset's servers are known to differ in it.
func (d *Dataset) CheckPrecision() error {
	_, err := JoinSettings(d.settings...)
	return err
}

// isUnlisted reports whether the file came with a split folder whose manifest does not have it.
func (f *File) isUnlisted() bool { return f.Split != nil && f.Split.named && f.Output == nil }

// IsSystemData reports whether a search came upon a server's metrics or audit log, which another
// server would mix with its own or refuse.
func (f *File) IsSystemData() bool {
	return isServersOwn(f.Database) && slices.Contains(strings.Split(f.Folder, "/"), f.Database)
}

// CheckListed fails if the file is an output of a split, and does not have the content that its manifest lists.
func (f *File) CheckListed(ctx context.Context, found source.Content) (err error) {
	const advice = "keep the source, and split it again with --force"
	if f.Output == nil {
		return nil
	}
	// The manifest's checksum is all that shows a flipped bit, which is worth reading what is not selected.
	if found.IsOfSelection() {
		found.Checksum, err = checksum.File(ctx, f.Path)
	}
	switch {
	case err != nil:
		return err
	case found.Size != f.Output.Size:
		return fault.New(fault.Altered, f.Path, "the file has %d bytes, but the manifest says %d", found.Size, f.Output.Size).Advise(advice)
	case found.Checksum != f.Output.Checksum:
		return fault.New(fault.Altered, f.Path, "the checksum is %s, but the manifest says %s", found.Checksum, f.Output.Checksum).Advise(advice)
	}
	return nil
}

// TableDatabase returns the database of a file's tables, or "" if nothing names one. The database that the
// user named, unless that is "", comes before the file's own.
func TableDatabase(named, own string) string {
	if named != "" || strings.HasPrefix(own, "root.") {
		return named
	}
	return own
}
