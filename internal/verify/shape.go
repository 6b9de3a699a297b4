package verify

import (
	"cmp"
	"context"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/shape"
)

// reshapePaths has only what the flags select checked, under the names that they give it.
func (v *verifier) reshapePaths(ctx context.Context, data *dataset.Dataset) error {
	s, err := v.shapeOfFlags(data)
	if err != nil {
		return err
	}
	return v.reshape(ctx, data, s)
}

// reshapeSources gives the sources the shape that their split did. Without a manifest, the flags say which.
func (v *verifier) reshapeSources(ctx context.Context, data *dataset.Dataset) error {
	splits := v.foldersWithManifests()
	if len(splits) == 0 {
		return v.reshapePaths(ctx, data)
	}
	first := splits[0].Manifest
	for _, split := range splits {
		m := split.Manifest
		sameUnit := m.Shape.IsZero() || m.Settings.Precision == first.Settings.Precision
		switch {
		case !m.Shape.Equal(first.Shape) || !sameUnit:
			return fault.New(fault.BadUsage, split.Path, "it was given another shape than %s", splits[0].Path).Advise("verify them separately")
		case !v.Shape.IsZero() && !v.Shape.Equal(withoutVersion(m.Shape)):
			return fault.New(fault.BadUsage, split.Path, "it was split with %s, and not with these flags", cmp.Or(m.Shape.String(), "nothing selected or changed")).
				Advise("leave them out, as the manifest has those of the split")
		}
	}
	s, err := shape.New(first.Shape, first.Settings.Precision)
	if err != nil {
		return err
	}
	return v.reshape(ctx, data, s.To(first.Settings.Precision))
}

// withoutVersion leaves what verify has flags for.
func withoutVersion(spec shape.Spec) shape.Spec {
	spec.FormatVersion = 0
	return spec
}

func (v *verifier) shapeOfFlags(data *dataset.Dataset) (*shape.Shape, error) {
	if v.Shape.IsZero() {
		return nil, nil
	}
	s, err := v.NewShape(data)
	if err != nil {
		return nil, fault.New(fault.BadUsage, "", "%v", err)
	}
	return s, nil
}

// reshape takes none of the shortcuts that a split does, and so checks them.
func (v *verifier) reshape(ctx context.Context, data *dataset.Dataset, s *shape.Shape) error {
	v.report.Shape = shape.SpecOf(s)
	return data.Reshape(ctx, s.Plainly(), v.Pool)
}
