package verify

import (
	"context"

	"tsload/internal/pipeline"
	"tsload/internal/walk"
)

// IsSound decodes every page of an open file, and reports whether there is nothing at all to say
// against it. The error is from ctx or from reading.
func IsSound(ctx context.Context, pool *pipeline.Pool, f *walk.File) (bool, error) {
	s := &scan{source: f, strictness: everything}
	found, err := s.run(ctx, pool, func(int64) {})
	return err == nil && len(found.Problems)+len(found.Warnings) == 0, err
}
