package source

import (
	"context"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/shape"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A Reshaping has a file read as a shape makes it. The zero value has it read as it is.
type Reshaping struct {
	Shape *shape.Shape
	// Database is the one that the file is in before that, or "".
	Database string
}

// A Fit is what a file's index shows of how its shape fits it.
type Fit struct {
	// IsKnown is false if the file cannot be read.
	IsKnown bool
	// IsEmpty says that the shape leaves nothing of it.
	IsEmpty bool
	// Refusal is why its series cannot be given their new names, or nil.
	Refusal error
}

// TryShape reads only the index, where that can be trusted.
func TryShape(ctx context.Context, in Input) Fit {
	s, err := Open(in)
	if err != nil {
		return Fit{}
	}
	defer s.Close()
	file, err := s.openForTrying(ctx)
	if err != nil {
		return Fit{}
	}
	leavesAnything, err := in.Reshaping.Shape.Try(ctx, file, in.Reshaping.Database)
	if shape.IsRefusal(err) {
		return Fit{Refusal: err}
	}
	return Fit{IsKnown: err == nil, IsEmpty: !leavesAnything}
}

func (s *Source) openForTrying(ctx context.Context) (*walk.File, error) {
	index, err := tsfile.OpenIndex(s.Input.Path, s.handle, s.handle.size())
	if err == nil && !s.mayHavePrefixes() && s.Input.Reshaping.Shape.CanTrustIndex(index, s.isInOrder()) {
		return &walk.File{File: index, Deletions: &s.deletions}, nil
	}
	err = s.parseStored(ctx)
	return s.stored, err
}

// mayHavePrefixes reports whether the deletions must be held against all of the file's devices; see checkPrefixes.
func (s *Source) mayHavePrefixes() bool { return s.textDeletions != "" && s.release == unknownRelease }

// openSelected is walk.Open without the devices that the shape rules out.
func (s *Source) openSelected(ctx context.Context) (*walk.File, error) {
	stored, err := tsfile.OpenIndex(s.Input.Path, s.handle, s.handle.size())
	if err != nil {
		return nil, err
	}
	if err := s.Input.Reshaping.Shape.Scan(ctx, stored, s.Input.Reshaping.Database, s.isInOrder()); err != nil {
		return nil, err
	}
	return walk.Examine(ctx, stored, s.isInOrder())
}

func (in Input) isSelected() bool {
	return in.Reshaping.Shape != nil && in.Reshaping.Shape.Selects()
}

// isPart is false for a file whose times are rescaled, since all of that is read anyway.
func (in Input) isPart() bool {
	return in.Part != nil && shape.SpecOf(in.Reshaping.Shape).SourcePrecision == ""
}

// selection returns what the file is identified by.
func (in Input) selection() *shape.Selection {
	selection := shape.Selection{Times: timerange.All}
	if in.Reshaping.Shape != nil {
		selection = in.Reshaping.Shape.Selection
	}
	if in.isPart() {
		selection.Times = selection.Times.Intersect(*in.Part)
	}
	return &selection
}

// selectedPrefix starts the checksum of just the bytes that a selection depends on.
const selectedPrefix = "selected-"

// IsOfSelection reports whether the checksum covers only some of the file.
func (c Content) IsOfSelection() bool { return strings.HasPrefix(string(c.Checksum), selectedPrefix) }

// selectedChecksum returns "" for a file whose index cannot be read.
func (s *Source) selectedChecksum(ctx context.Context) (checksum.Sum, error) {
	if s.stored == nil && s.parseStored(ctx) != nil {
		return "", context.Cause(ctx)
	}
	ranges, indexErr := s.Input.selection().SelectedBytes(s.stored)
	if indexErr != nil {
		return "", context.Cause(ctx)
	}
	var hash checksum.Hash
	buffer := make([]byte, hashBlock)
	for _, r := range ranges {
		for at := r.From; at < r.To; at += hashBlock {
			if ctx.Err() != nil {
				return "", context.Cause(ctx)
			}
			block := buffer[:min(hashBlock, r.To-at)]
			if err := s.stored.ReadFull(block, at); err != nil {
				return "", err
			}
			hash.Add(block)
		}
	}
	return selectedPrefix + hash.Sum(), nil
}
