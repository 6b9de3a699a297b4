package source

import (
	"context"
	"errors"
	"io"

	"tsload/internal/checksum"
	"tsload/internal/shape"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// parseIndex is Parse for Input.IndexOnly. It returns false if the index alone does not tell which series the file has and when.
func (s *Source) parseIndex(ctx context.Context) (suffices bool, err error) {
	h := s.handle
	indexOffset, err := tsfile.IndexOffset(h.path, tailKeeper{h}, h.size())
	if err == nil {
		err = h.keepTail(indexOffset)
	}
	if err != nil {
		return false, s.explainCutCopy(err)
	}
	index, err := tsfile.OpenIndex(h.path, h, h.size())
	if err != nil {
		return false, err
	}
	suffices, err = index.IndexSuffices(ctx, s.isInOrder())
	if !suffices {
		return false, err
	}
	if err := s.takeStored(&walk.File{File: index}); err != nil {
		return false, err
	}
	err = s.giveShape(ctx)
	if errors.Is(err, shape.ErrNeedsPages) {
		return false, nil
	}
	return err == nil, err
}

// Stored returns a parsed file as it is before its shape.
func (s *Source) Stored() *walk.File { return s.stored }

// IndexKey is a checksum over the index and the deletions of a parsed file. Since an index has the place, the count
// and sums of every chunk, it tells files apart, though it proves nothing of their pages.
func (s *Source) IndexKey(ctx context.Context) (checksum.Sum, error) {
	if s.Input.Frozen.IsConversion() {
		return s.Input.Frozen.content.Key(), nil
	}
	start := s.stored.DataEnd()
	sum, err := checksum.Read(ctx, io.NewSectionReader(s.handle, start, s.handle.size()-start))
	return s.contentWith(sum).Key(), err
}
