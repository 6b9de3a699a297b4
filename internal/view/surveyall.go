package view

import "context"

// SurveyAll surveys and admits files, in the order of overwrites, and returns for each the fault that kept it
// out of the view, or nil. A file is refused only after the last pass, since a later one may explain its types.
// The view then takes no more files.
func (v *View) SurveyAll(ctx context.Context, files []*File) (refusals []error, err error) {
	refusals = make([]error, len(files))
	for again := true; again; again = v.Reconsider() {
		for i, f := range files {
			survey, err := v.Survey(ctx, f)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			refusals[i] = err
			if err == nil {
				survey.Admit()
			}
		}
	}
	v.catalog.Complete()
	return refusals, nil
}
