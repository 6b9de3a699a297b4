package verify

import (
	"context"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/source"
)

// Depth says how closely Open looks at a file.
type Depth uint8

// The depths.
const (
	// Headers checks the structure, and decodes nothing.
	Headers Depth = iota
	// Readable decodes every page, and reports only what hides points.
	Readable
	// Sound decodes every page, and reports everything.
	Sound
)

// Open checks a file that is already open. The error is from ctx or from reading.
func Open(ctx context.Context, pool *pipeline.Pool, src *source.Source, depth Depth) (fault.Findings, error) {
	s := &scan{source: src, quick: depth == Headers, lenient: depth == Readable}
	return s.run(ctx, pool, func(int64) {})
}
