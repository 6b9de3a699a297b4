// Package source opens an input file together with its deletion files, so that every command sees
// the same points, and says what identifies the file. It never writes.
package source

import (
	"context"
	"errors"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/salvage"
	"tsload/internal/storage"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// An Input is a file to read.
type Input struct {
	Path string
	// Real is absolute and has no symbolic links.
	Real string
	Size int64
	// Stamp, unless it is zero, is how the file must still look when a Cache opens it.
	Stamp Stamp
	// Salvage, if not nil, has a damaged file read for what can be recovered of it.
	Salvage *salvage.Options
	// IsOutput says that tsload wrote the file, which so has no fault of an old writer to look for.
	IsOutput bool
	// Frozen, if not nil, is read in place of the file, and Path is only its name.
	Frozen    *Frozen
	Reshaping Reshaping
	// IndexOnly says that no page will be read, so that the data area is left alone unless the index needs it.
	IndexOnly bool
	// Part, if not nil, has the file identified by its index and its chunks of those times, which are in the shape's unit.
	Part *timerange.Range
}

// A Source is an open input. File is nil until Parse has succeeded.
type Source struct {
	*walk.File
	Input         Input
	DeletionFiles []DeletionFile
	// Salvaged is nil unless Parse had to salvage the file.
	Salvaged *salvage.Report

	// stored is File before it is given a shape.
	stored    *walk.File
	handle    *handle
	deletions mods.Set
	// textDeletions is the path of the .mods file. Only with one is the release looked for.
	textDeletions string
	release       release
	// wantsDevice is nil if all are wanted.
	wantsDevice func(tsfile.DeviceID) bool
}

// Open opens an input and reads its deletion files.
func Open(in Input) (*Source, error) {
	h, err := openHandle(in)
	if err != nil {
		return nil, err
	}
	s := &Source{Input: in, handle: h}
	if err := s.readDeletions(); err != nil {
		h.release()
		return nil, err
	}
	return s, nil
}

// Read opens and parses an input.
func Read(ctx context.Context, in Input) (*Source, error) { return ReadDevices(ctx, in, nil) }

// ReadDevices is Read for a caller that will ask only for some devices. Of an object in a store, it looks at no others.
// wants may be nil for all.
func ReadDevices(ctx context.Context, in Input, wants func(tsfile.DeviceID) bool) (*Source, error) {
	s, err := Open(in)
	if err != nil {
		return nil, err
	}
	if storage.IsURL(in.Path) {
		s.wantsDevice = wants
	}
	if err := s.Parse(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the file.
func (s *Source) Close() { s.handle.release() }

// Parse reads the outline of the file: its footer, its list of devices and its chunk headers. It then gives the file its shape.
func (s *Source) Parse(ctx context.Context) (err error) {
	if s.Input.IndexOnly {
		suffices, err := s.parseIndex(ctx)
		if suffices || err != nil {
			return err
		}
	}
	if err := s.parseStored(ctx); err != nil {
		return err
	}
	return s.giveShape(ctx)
}

func (s *Source) giveShape(ctx context.Context) (err error) {
	if s.Input.Reshaping.Shape == nil {
		s.File = s.stored
		return nil
	}
	s.File, err = s.Input.Reshaping.Shape.Wrap(ctx, s.stored, s.Input.Reshaping.Database)
	return err
}

// isInOrder reports whether the file is known to be from tsload or a server. Neither writes times out of order.
func (s *Source) isInOrder() bool {
	return s.Input.IsOutput || s.Input.Frozen.IsConversion() || IsCompacted(s.Input.Path)
}

func (s *Source) parseStored(ctx context.Context) (err error) {
	var file *walk.File
	switch {
	case s.Input.Salvage != nil:
		s.handle.expectWhole()
		file, s.Salvaged, err = salvage.Open(ctx, s.Input.Path, s.handle, s.handle.size(), *s.Input.Salvage)
	case s.Input.isSelected() && !s.mayHavePrefixes():
		file, err = s.openSelected(ctx)
	case s.wantsDevice != nil && !s.mayHavePrefixes():
		file, err = s.openWanted(ctx)
	default:
		s.handle.expectWhole()
		file, err = walk.Open(ctx, s.Input.Path, s.handle, s.handle.size(), s.isInOrder())
	}
	if err != nil {
		return s.explainCutCopy(err)
	}
	return s.takeStored(file)
}

func (s *Source) openWanted(ctx context.Context) (*walk.File, error) {
	stored, err := tsfile.OpenIndex(s.Input.Path, s.handle, s.handle.size())
	if err != nil {
		return nil, err
	}
	if err := stored.Narrow(ctx, s.wantsDevice, func(*tsfile.Device) bool { return true }); err != nil {
		return nil, err
	}
	return walk.Examine(ctx, stored, s.isInOrder())
}

func (s *Source) takeStored(file *walk.File) error {
	file.Deletions = &s.deletions
	if s.release == unknownRelease {
		if err := s.checkPrefixes(file); err != nil {
			return err
		}
	}
	s.stored = file
	s.warnOfPartialWildcard()
	if s.Salvaged != nil {
		s.warnOfCutCopy()
	}
	return nil
}

// Content returns what identifies the file. It reads all of it, or under a selection or a Part the index and what is selected.
func (s *Source) Content(ctx context.Context) (Content, error) {
	if s.Input.Frozen.IsConversion() {
		return *s.Input.Frozen.content, nil
	}
	if s.Input.isSelected() && s.Input.Salvage != nil {
		// What identifies a file must not depend on how it is read.
		unsalvaged := s.Input
		unsalvaged.Salvage = nil
		return ContentOf(ctx, unsalvaged)
	}
	if s.Input.isSelected() || s.Input.isPart() {
		sum, err := s.selectedChecksum(ctx)
		if sum != "" || err != nil {
			return s.contentWith(sum), err
		}
	}
	s.handle.expectWhole()
	sum, err := checksum.Read(ctx, s.handle)
	return s.contentWith(sum), err
}

func (s *Source) contentWith(sum checksum.Sum) Content {
	return Content{Size: s.handle.size(), Checksum: sum, DeletionFiles: s.DeletionFiles}
}

// ContentOf is Content for a file that is not open.
func ContentOf(ctx context.Context, in Input) (Content, error) {
	s, err := Open(in)
	if err != nil {
		return Content{}, err
	}
	defer s.Close()
	return s.Content(ctx)
}

// Bytes reads all of a parsed file as it is stored, whatever its shape.
func (s *Source) Bytes() ([]byte, error) {
	data := make([]byte, s.Size)
	return data, s.CheckUnchanged(s.ReadFull(data, 0))
}

// CheckUnchanged fails if the file or its deletions have changed since Open. What was read from a
// file that changed means nothing, so that fault replaces err, which it otherwise returns.
func (s *Source) CheckUnchanged(err error) error {
	if s.Input.Frozen != nil {
		return err
	}
	storage.Recheck(s.Input.Path)
	now, statErr := storage.Stat(s.Input.Path)
	if statErr != nil || !s.handle.isStill(now) {
		return ChangedWhileRead(s.Input.Path, "the file")
	}
	companions, readErr := s.Input.companions()
	if readErr == nil && !slices.Equal(deletionFilesOf(companions), s.DeletionFiles) {
		return ChangedWhileRead(s.Input.Path, "its deletion file")
	}
	return errors.Join(err, readErr)
}

// ChangedWhileRead returns the fault of an input that was written to. What is "the file", or one beside it.
func ChangedWhileRead(path, what string) error {
	return fault.New(fault.Changed, path, "%s changed while it was read", what).
		Advise("stop whatever writes to it, or work on a copy, and run the command again")
}

// ReadSchemas returns the table schemas of a sealed file.
func ReadSchemas(ctx context.Context, path string) ([]tsfile.TableSchema, error) {
	s, err := Read(ctx, Input{Path: path, Real: path})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Schemas, nil
}
