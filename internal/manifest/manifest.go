// Package manifest records what a split produced. TsFile has no checksums, so this is what later
// shows that an output is missing or has a flipped bit.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/partition"
	"tsload/internal/salvage"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

const (
	// FileName is the manifest's name in an output folder.
	FileName = "manifest.json"
	// WorkFolder exists in an output folder while a split runs, and after one was killed.
	WorkFolder = ".tsload-work"
	// FormatVersion rises when a reader of the version before would misread the manifest.
	FormatVersion = 2
)

// A Manifest lists the sources of an output folder, and the files that came of them.
type Manifest struct {
	FormatVersion int                `json:"format_version"`
	Settings      partition.Settings `json:"settings"`
	Reshaping
	Inputs  Inputs    `json:"inputs,omitzero"`
	Sources []*Source `json:"sources"`
	// Failed lists the inputs whose data the folder lacks.
	Failed []*Failure `json:"failed,omitempty"`
	// Merge is nil unless the outputs hold the view of all sources together. The sources then have none of their own.
	Merge *Merge `json:"merge,omitempty"`
	// Shard is nil unless the manifest has only one share. Shards is how many such were joined into this one, or 0.
	Shard  *Shard `json:"shard,omitempty"`
	Shards int    `json:"-"`
}

// A Reshaping is how a split changed the data on the way. The zero value is not at all.
type Reshaping struct {
	Shape shape.Spec `json:"shape,omitzero"`
	// Compression is that of every page, or "" if each kept its own.
	Compression string `json:"compression,omitempty"`
}

// IsSameAs reports whether two give the same outputs.
func (r Reshaping) IsSameAs(other Reshaping) bool {
	return r.Shape.Equal(other.Shape) && r.Compression == other.Compression
}

// Flags returns them as a shell takes them.
func (r Reshaping) Flags() string {
	if r.Compression == "" {
		return r.Shape.String()
	}
	return strings.TrimSpace(r.Shape.String() + " --compression " + r.Compression)
}

// A Source is an input whose outputs are all whole and synced.
type Source struct {
	// Name is its outputs' path without the partition. It is unique in a manifest.
	Name string `json:"name"`
	// Path is where it was when it was split.
	Path string `json:"path"`
	// Order is its place, from 1, among the sources and failures as they were listed. It decides between equal ranks.
	Order int         `json:"order"`
	Rank  source.Rank `json:"rank,omitzero"`
	// Database is set only if it is known and IoTDB is nil.
	Database string `json:"database,omitempty"`
	source.Content
	// Extent is what the outputs hold together.
	tsfile.Extent
	PointsDeleted int64          `json:"points_deleted"`
	IoTDB         *source.Origin `json:"iotdb,omitempty"`
	// DataFolder is the path of the one that it lay in, if IoTDB is not nil.
	DataFolder string          `json:"data_folder,omitempty"`
	Salvage    *salvage.Report `json:"salvage,omitempty"`
	// Conversion is nil for a TsFile.
	Conversion *Conversion `json:"conversion,omitempty"`
	// Part is nil unless other shards have some of the source.
	Part    *Part    `json:"part,omitempty"`
	Outputs []Output `json:"outputs"`
}

// A Failure is an input that could not be split, or whose turn had not come when the run ended.
type Failure struct {
	Path  string     `json:"path"`
	Order int        `json:"order"`
	Code  fault.Code `json:"code"`
	// Message says why.
	Message string `json:"message"`
}

// An Output is a file that lies in one partition.
type Output struct {
	// Path is relative to the output folder, with forward slashes.
	Path      string       `json:"path"`
	Partition *big.Int     `json:"partition"`
	Size      int64        `json:"size"`
	Checksum  checksum.Sum `json:"checksum"`
	tsfile.Extent
}

// OutputPath returns the path of the output that the source of this name has in a partition.
func OutputPath(name string, id *big.Int) string {
	return path.Join(path.Dir(name), id.String(), path.Base(name))
}

// Outputs returns those of all sources and units. The manifest may be nil.
func (m *Manifest) Outputs() (outputs []Output) {
	if m == nil {
		return nil
	}
	for _, s := range m.Sources {
		outputs = append(outputs, s.Outputs...)
	}
	for _, u := range m.Units() {
		outputs = append(outputs, u.Outputs...)
	}
	return outputs
}

// Paths returns the set of all outputs. The manifest may be nil.
func (m *Manifest) Paths() map[string]bool { return PathsOf(m.Outputs()) }

// PathsOf returns the set of some outputs.
func PathsOf(outputs []Output) map[string]bool {
	paths := map[string]bool{}
	for _, o := range outputs {
		paths[o.Path] = true
	}
	return paths
}

// Equal reports whether two manifests say the same. The other may be nil.
func (m *Manifest) Equal(other *Manifest) bool {
	if other == nil {
		return false
	}
	var own, others checksum.Hash
	return m.Write(&own) == nil && other.Write(&others) == nil && own.Sum() == others.Sum()
}

// ReadOwn returns the manifest that one run, which may be a shard, has in a folder. It returns nil if there is none.
func ReadOwn(folder string, s shard.Shard) (*Manifest, error) {
	name := storage.Join(folder, HomeOf(s), FileName)
	if err := reserveFor(name); err != nil {
		return nil, err
	}
	data, err := storage.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if errors.Is(err, storage.ErrNotRegular) {
		return nil, fault.New(fault.Manifest, name, "not a regular file").Advise("move it away, or put the folder's manifest here")
	}
	if err != nil {
		return nil, err
	}
	m, err := Decode(data)
	if err == nil {
		err = m.checkOwner(s)
	}
	if err != nil {
		return nil, fault.New(fault.Manifest, name, "%v", err).Advise("restore it from a copy, or split into a new folder")
	}
	return m, nil
}

// reserveFor makes room for a manifest, which takes five sixths of its size once it is decoded, and its own size more meanwhile.
func reserveFor(name string) error {
	const small = 1 << 20
	info, err := storage.Stat(name)
	if err != nil || info.Size() < small {
		return nil //nolint:nilerr // reading it reports that
	}
	purpose, _ := storage.Abs(name)
	if memory.Reserve(purpose, info.Size()/6*5) && memory.Allows(info.Size()) {
		return nil
	}
	// Its files are listed next, and each takes several times its entry.
	const withFiles = 5
	return memory.RefusalToReserve(purpose, withFiles*info.Size(), name, "it lists very many files")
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
	if _, err := m.Settings.Scheme(); err != nil {
		return nil, fmt.Errorf("the manifest's settings are wrong: %w", err)
	}
	if _, err := partition.ParsePrecision(string(m.Inputs.Server.Over(m.Settings).Precision)); err != nil {
		return nil, fmt.Errorf("the server's precision in the manifest is wrong: %w", err)
	}
	if _, err := shape.New(m.Shape, m.Settings.Precision); err != nil {
		return nil, fmt.Errorf("the manifest's shape is wrong: %w", err)
	}
	if err := m.checkOutputs(); err != nil {
		return nil, err
	}
	if m.FormatVersion == 1 {
		m.upgradeVersion1()
	}
	return &m, nil
}

func (m *Manifest) checkOutputs() error {
	scheme, err := m.Settings.Scheme()
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, s := range m.Sources {
		if s == nil || names[s.Name] || !IsLocal(s.Name) {
			return errors.New("the manifest has a source whose name is missing, repeated or outside the folder")
		}
		names[s.Name] = true
		if err := s.check(scheme); err != nil {
			return fmt.Errorf("the manifest contradicts itself about %q: %w", s.Name, err)
		}
	}
	if slices.Contains(m.Failed, nil) {
		return errors.New("the manifest has an empty failure")
	}
	if err := m.checkUnits(scheme); err != nil {
		return fmt.Errorf("the manifest contradicts itself: %w", err)
	}
	return nil
}

// IsLocal reports whether name can be an output's, and so may be removed from an output folder.
func IsLocal(name string) bool {
	return filepath.IsLocal(filepath.FromSlash(name)) && path.Clean(name) == name && strings.HasSuffix(name, ".tsfile")
}

func (s *Source) check(scheme partition.Scheme) error {
	var total tsfile.Extent
	for i, o := range s.Outputs {
		switch {
		case o.Partition == nil || o.Path != OutputPath(s.Name, o.Partition):
			return fmt.Errorf("%q is not the path of partition %v", o.Path, o.Partition)
		case !o.liesInItsPartition(scheme):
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

func (o *Output) liesInItsPartition(scheme partition.Scheme) bool {
	return o.Partition != nil && scheme.ID(o.MinTime).Cmp(o.Partition) == 0 && scheme.ID(o.MaxTime).Cmp(o.Partition) == 0
}

// upgradeVersion1 works out the order, which that version did not keep. Names are all that is left of
// it: of two sources with one name, the later was given a number, as in x-2.tsfile.
func (m *Manifest) upgradeVersion1() {
	ownName := func(s *Source) string { return path.Join(path.Dir(s.Name), filepath.Base(s.Path)) }
	sources := slices.Clone(m.Sources)
	slices.SortFunc(sources, func(a, b *Source) int {
		return cmp.Or(strings.Compare(ownName(a), ownName(b)), cmp.Compare(len(a.Name), len(b.Name)), strings.Compare(a.Name, b.Name))
	})
	for i, s := range sources {
		s.Order = i + 1
		s.Rank = source.RankOf(s.Path, s.IoTDB)
	}
}
