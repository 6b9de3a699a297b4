package plan

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"tsload/internal/journal"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/view"
)

// A Group is files of a running server whose view depends on no others. Its owner keeps track of what the
// destination has of it, and the journal does not. It is sent whole or fails whole, since without one of its
// files older values would show.
type Group struct {
	// Name is for messages.
	Name string
	// Files are in the order of overwrites.
	Files []*journal.Entry
	// Choose is called once the files have passed their checks.
	Choose func(context.Context, *GroupView) (Choice, error)
	// Done is told that the destination has what was chosen, or why not. Its error stops the queue.
	Done func(failure error) error
}

// A Choice is what to send of a group's view.
type Choice struct {
	Anything bool
	// Selection is nil for all.
	Selection view.Selection
	// Confirm, if not nil, must succeed before anything is sent. It waits until ConfirmAt, so others are chosen meanwhile.
	Confirm   func(context.Context) error
	ConfirmAt time.Time
}

// A GroupView is the view of a group's files.
type GroupView struct {
	batch *batch
	files []*view.File
}

// Times returns those of the points in the group's file at a position, before deletions unless it has a shape.
func (g *GroupView) Times(file int) timerange.Range { return g.files[file].Extent.Times() }

// Read reads each space in one pass, so that each device comes once.
func (g *GroupView) Read(ctx context.Context, selection view.Selection, out func(view.Space) sink.Sink) error {
	for _, scope := range view.Spaces(g.files) {
		if err := g.readScope(ctx, scope, selection, out(scope.Space)); err != nil {
			return err
		}
	}
	return nil
}

func (g *GroupView) readScope(ctx context.Context, scope *view.Scope, selection view.Selection, out sink.Sink) error {
	const stepSize = 16 << 20
	reader, err := g.batch.view.Open(ctx, scope, view.ReadOptions{Selection: selection})
	if err != nil {
		return err
	}
	defer reader.Close()
	for !reader.Unfinished().IsEmpty() {
		if err := reader.Step(ctx, out, stepSize); err != nil {
			return err
		}
		if err := g.batch.emit(Step{Compared: true}); err != nil {
			return err
		}
	}
	return reader.CheckUnchanged()
}

// GroupSteps is Steps for groups. It admits their files to a view, which may have had others, so that what has
// been checked once is not checked again.
func GroupSteps(ctx context.Context, groups []*Group, into *view.View, o Options) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		b := &batch{Options: o, view: into, yield: yield}
		defer b.forgetFiles()
		if err := b.runGroups(ctx, groups); err != nil && !errors.Is(err, errStopped) {
			yield(Step{}, err)
		}
	}
}

// forgetFiles is for frozen files, which no later batch can use.
func (b *batch) forgetFiles() {
	for _, f := range b.files {
		b.View.Cache.Forget(f.View.Input)
	}
}

func (b *batch) runGroups(ctx context.Context, groups []*Group) error {
	members := make([][]*File, len(groups))
	for i, g := range groups {
		members[i] = b.addFiles(g)
	}
	refusals, err := b.judgeTogether(ctx, b.files)
	if err != nil {
		return err
	}
	var admitted []*File
	failures := make([]error, len(groups))
	for i, files := range members {
		failures[i] = cmp.Or(refusals[:len(files)]...)
		refusals = refusals[len(files):]
		if failures[i] == nil {
			admitted = append(admitted, files...)
		}
	}
	if err := b.warn(b.view.Adaptations()); err != nil {
		return err
	}
	if err := b.Prepare(ctx, admitted); err != nil {
		return err
	}
	turns := make([]*turn, len(groups))
	for i, g := range groups {
		standIn := &File{Ticket: journal.Ticket{Entry: &journal.Entry{Seq: 1, Path: journal.Path(g.Name)}}, Group: g}
		turns[i] = &turn{standIn: standIn, points: b.viewOf(members[i]), failure: failures[i]}
	}
	choose := func(t *turn) error { return b.attempt(ctx, t, b.choose) }
	finish := func(t *turn) error { return b.finish(ctx, t) }
	return takeTurns(turns, choose, finish)
}

// attempt notes a failure of the group alone in its turn, and returns one that ends the batch.
func (b *batch) attempt(ctx context.Context, t *turn, do func(context.Context, *turn) error) error {
	if t.failure == nil {
		t.failure = do(ctx, t)
	}
	if t.failure != nil && (ctx.Err() != nil || errors.Is(t.failure, errStopped) || b.IsFatal(t.failure)) {
		return cmp.Or(context.Cause(ctx), t.failure)
	}
	return nil
}

func (b *batch) finish(ctx context.Context, t *turn) error {
	err := b.attempt(ctx, t, b.send)
	if err != nil || t.failure == nil {
		return err
	}
	return b.emit(Step{Refused: t.standIn, Err: t.failure})
}

func (b *batch) addFiles(g *Group) []*File {
	first := len(b.files)
	for _, e := range g.Files {
		viewed := &view.File{Order: len(b.files), Rank: e.Rank, TableDatabase: b.TableDatabase(e.Database)}
		b.files = append(b.files, &File{Ticket: journal.Ticket{Entry: e}, Offered: true, View: viewed})
	}
	return slices.Clip(b.files[first:])
}

func (b *batch) viewOf(files []*File) *GroupView {
	points := &GroupView{batch: b}
	for _, f := range files {
		points.files = append(points.files, f.View)
	}
	return points
}

func (b *batch) choose(ctx context.Context, t *turn) (err error) {
	for _, f := range t.points.files {
		if err := b.warn(f.Warnings); err != nil {
			return err
		}
	}
	if err := b.emit(Step{Reading: string(t.standIn.Path)}); err != nil {
		return err
	}
	t.Choice, err = t.standIn.Group.Choose(ctx, t.points)
	return err
}

// send has the queue wait for one file that stands in for the group.
func (b *batch) send(ctx context.Context, t *turn) error {
	if t.Confirm != nil {
		if err := t.Confirm(ctx); err != nil {
			return err
		}
	}
	standIn := t.standIn
	var units []*Unit
	if t.Anything {
		units = b.unitsOfGroup(standIn, t.points.files, t.Selection)
	}
	standIn.Units = len(units)
	if err := b.emit(Step{Planned: []*File{standIn}}); err != nil {
		return err
	}
	for len(units) > 0 {
		n := b.nextDelivery(units)
		d := &Delivery{view: b.view}
		err := b.deliver(ctx, d, units[:n])
		if errors.Is(err, errStopped) || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if err := cmp.Or(b.emit(Step{Ended: d}), err); err != nil {
			return err
		}
		units = units[n:]
	}
	return nil
}

func (b *batch) unitsOfGroup(standIn *File, files []*view.File, selection view.Selection) (units []*Unit) {
	for _, viewed := range view.Units(files) {
		u := &Unit{ID: idOf(viewed), Waiting: []*File{standIn}, space: viewed.Space, selection: selection}
		for _, f := range viewed.Files {
			u.Sent = append(u.Sent, b.files[f.Order])
		}
		u.counted = u.Sent
		units = append(units, u)
	}
	return units
}
