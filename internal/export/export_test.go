package export

import (
	"context"

	"tsload/internal/dataset"
	"tsload/internal/view"
)

type shrunken struct {
	format
	size view.StretchSize
}

func (s shrunken) stretchSize(*folder) view.StretchSize { return s.size }

// RunInStretches is Run with stretches of another size, so that small files are divided as large ones are.
func RunInStretches(ctx context.Context, data *dataset.Dataset, o Options, size view.StretchSize) (*Report, error) {
	return runWith(ctx, data, o, shrunken{newFormat(o.Settings), size})
}
