package plan

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/compat"
	"tsload/internal/fault"
)

// admitOffered works out the schema of all the offered files together, and returns those that can be sent.
func (b *batch) admitOffered(ctx context.Context) (admitted []*File, err error) {
	judged := slices.DeleteFunc(slices.Clone(b.files), func(f *File) bool { return !f.Offered && !f.isOutsider })
	refusals, err := b.judgeTogether(ctx, judged)
	if err != nil {
		return nil, err
	}
	for i, f := range judged {
		if f.isOutsider {
			continue
		}
		if refusals[i] == nil {
			admitted = append(admitted, f)
		} else if err := b.leaveOut(f, refusals[i]); err != nil {
			return nil, err
		}
	}
	if err := b.warn(b.view.Adaptations()); err != nil {
		return nil, err
	}
	if len(admitted) == 0 {
		return nil, nil
	}
	return admitted, b.Prepare(ctx, admitted)
}

// judgeTogether returns the refusal of each file, or nil.
func (b *batch) judgeTogether(ctx context.Context, files []*File) (refusals []error, err error) {
	refusals = make([]error, len(files))
	for again := true; again; again = b.view.Reconsider() {
		for i, f := range files {
			refusals[i], err = b.judge(ctx, f)
			if err != nil {
				return nil, err
			}
		}
	}
	return refusals, nil
}

func (b *batch) warn(warnings fault.List) error {
	for _, warning := range warnings {
		if err := b.emit(Step{Warning: warning}); err != nil {
			return err
		}
	}
	return nil
}

// admitEarlier takes in a file that was delivered earlier and must be read again, or leaves it out.
func (b *batch) admitEarlier(ctx context.Context, f *File) error {
	refusal, err := b.judge(ctx, f)
	if err != nil || refusal == nil {
		return err
	}
	return b.leaveOut(f, refusal)
}

// judge surveys a file and has it checked, and admits it to the view unless there is a refusal.
func (b *batch) judge(ctx context.Context, f *File) (refusal, err error) {
	f.surveyed = true
	if err := b.emit(Step{Reading: string(f.Path)}); err != nil {
		return nil, err
	}
	if f.isOutsider {
		return nil, b.surveyOutsider(ctx, f)
	}
	refusal = b.surveyAndCheck(ctx, f)
	if refusal != nil && (ctx.Err() != nil || b.IsFatal(refusal)) {
		return nil, cmp.Or(context.Cause(ctx), refusal)
	}
	return refusal, nil
}

// surveyOutsider leaves it to a file's own shards to say what is wrong with it. It fails only if they could read what this one cannot.
func (b *batch) surveyOutsider(ctx context.Context, f *File) error {
	f.View.Input = f.Input(b.Shape)
	f.View.Input.IndexOnly = true
	survey, err := b.view.Survey(ctx, f.View)
	b.View.Cache.Forget(f.View.Input)
	switch {
	case err == nil:
		survey.Admit()
	case ctx.Err() != nil || b.IsFatal(err) || fault.Of(err).Code.Class() == fault.Environment:
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (b *batch) surveyAndCheck(ctx context.Context, f *File) error {
	if f.Fault != nil {
		return new(*f.Fault)
	}
	f.View.Input = f.Input(b.Shape)
	src, err := b.View.Cache.Get(ctx, f.View.Input)
	if err != nil {
		return err
	}
	defer b.View.Cache.Put(src)
	survey, surveyErr := b.view.Survey(ctx, f.View)
	if survey == nil {
		return surveyErr
	}
	// The checks list every conflict, and know the likelier cause of too many partitions.
	checkErr := b.Check(ctx, compat.Input{Source: src, Planned: survey.Entry, Database: f.View.TableDatabase})
	if err := cmp.Or(checkErr, surveyErr); err != nil {
		return err
	}
	survey.Admit()
	return nil
}

func (b *batch) leaveOut(f *File, why error) error {
	f.bad = true
	b.leftOut++
	if f.Offered {
		for _, key := range append(slices.Clone(f.Replaces), f.key) {
			b.bad[key] = true
		}
	}
	switch {
	case f.Offered:
		return b.emit(Step{Refused: f, Err: why})
	case fault.Of(why).Code == fault.Changed:
		return nil // a file that has been delivered may be removed
	default:
		return b.emit(Step{Warning: fault.Of(why)})
	}
}
