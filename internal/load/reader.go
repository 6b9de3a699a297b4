package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/source"
	"tsload/internal/split"
	"tsload/internal/tsfile"
	"tsload/internal/verify"
)

const (
	// A file up to this size that is sent as it is waits in memory. A larger one is read as it is
	// uploaded, and costs only the pieces under way.
	streamedCost = 4 << 20
	// parcelOverhead stands for what goes with a parcel, and so bounds how many tiny ones can wait.
	parcelOverhead = 16 << 10
)

// A fileReader splits and checks one source for one destination.
type fileReader struct {
	delivery *delivery
	source   *source.Source
	options  split.ParcelOptions
	// levels has the source's parceler, and above it one for each parcel that is being divided.
	levels []*level
	// whole is the source as its own parcel, until that has been read.
	whole *parcel
	// chains has, for each lane in pieces, a checksum over its pieces so far.
	chains map[lane]checksum.Sum
	points int64
}

type level struct {
	parceler *split.Parceler
	ready    []split.Parcel
	// last says that this level's last parcel of a partition is the source's last too.
	last bool
}

// checkStamp fails unless the file is still the one whose checksum the journal has.
func checkStamp(e *journal.Entry) error {
	stamp, err := source.StampOf(string(e.Path))
	switch {
	case os.IsNotExist(err):
		return fault.New(fault.Changed, string(e.Path), "the file went away before it was delivered").Advise("put it back, and run the same command again")
	case err != nil:
		return fault.Of(err)
	case stamp != e.Stamp:
		return fault.New(fault.Changed, string(e.Path), "the file or its deletions changed before it was delivered").
			Advise("run the same command again when nothing writes to it")
	}
	return nil
}

func readEntry(ctx context.Context, e *journal.Entry) (*source.Source, error) {
	if e.Fault != nil {
		return nil, new(*e.Fault)
	}
	if err := checkStamp(e); err != nil {
		return nil, err
	}
	real, err := source.RealPath(string(e.Path))
	if err != nil {
		return nil, fault.Of(err)
	}
	src, err := source.Read(ctx, source.Input{Path: string(e.Path), Real: real, Size: e.Size})
	if err != nil {
		return nil, fault.Of(err)
	}
	return src, nil
}

// newFileReader decides between sending the source as it is and cutting it.
func newFileReader(ctx context.Context, d *delivery, src *source.Source, o split.ParcelOptions) (*fileReader, error) {
	flaws, err := verify.Open(ctx, o.Pool, src, verify.Headers)
	if err != nil {
		return nil, err
	}
	// Find out now whether its flaws can be repaired, and not after a part has been sent.
	if len(flaws.Problems) > 0 {
		if err := refuseUnless(verify.Open(ctx, o.Pool, src, verify.Readable)); err != nil {
			return nil, err
		}
	}
	parceler, err := split.NewParceler(src, o)
	if err != nil {
		return nil, err
	}
	r := &fileReader{delivery: d, source: src, options: o, chains: map[lane]checksum.Sum{}, levels: []*level{{parceler: parceler, last: true}}}
	for _, flaw := range slices.Concat(flaws.Problems, flaws.Warnings) {
		if flaw.Code == fault.StrayChunk || flaw.Code == fault.MissingChunk {
			parceler.Warnings.Add(flaw.Advise("it is repaired for sending"))
		}
	}
	whole, unchanged := parceler.Whole()
	if !unchanged || len(flaws.Problems)+len(flaws.Warnings) > 0 {
		return r, nil
	}
	if err := refuseUnless(verify.Open(ctx, o.Pool, src, verify.Sound)); err != nil {
		return nil, err
	}
	r.levels, r.whole, r.points, d.outcome.asIs = nil, r.describe(whole, true), whole.Points, true
	return r, r.attachSource(r.whole)
}

func refuseUnless(found fault.Findings, err error) error {
	if err == nil && len(found.Problems) > 0 {
		return problemList(found.Problems[:min(len(found.Problems), 10)])
	}
	return err
}

func (r *fileReader) attachSource(p *parcel) error {
	entry := r.delivery.Entry
	if p.size > streamedCost {
		p.cost, p.indivisible = streamedCost, true
		p.data = func() (io.ReaderAt, func(), error) {
			f, err := os.Open(string(entry.Path))
			if err != nil {
				return nil, nil, fault.Of(err)
			}
			return &guardedFile{f, entry}, func() { f.Close() }, nil
		}
		return nil
	}
	data, err := os.ReadFile(string(entry.Path))
	p.data = inMemory(bytes.NewReader(data))
	return r.source.CheckUnchanged(err)
}

// A guardedFile stops an upload before its seal if the file is no longer the one that was checked.
type guardedFile struct {
	*os.File
	entry *journal.Entry
}

func (f *guardedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if changed := checkStamp(f.entry); changed != nil {
		return 0, changed
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fault.Of(err)
	}
	return n, err
}

func inMemory(data io.ReaderAt) func() (io.ReaderAt, func(), error) {
	return func() (io.ReaderAt, func(), error) { return data, func() {}, nil }
}

func (r *fileReader) describe(from split.Parcel, last bool) *parcel {
	p := &parcel{lane: lane{slot: from.Slot}, size: from.Size, extent: from.Extent, cost: from.Size + parcelOverhead}
	model := "tree"
	if from.Table {
		model, p.lane.database = "table", r.delivery.database
	}
	if p.wholePart = fmt.Sprintf("%s %d..%d", model, from.Slot.First, from.Slot.Last); last {
		p.part = p.wholePart
	}
	return p
}

func (r *fileReader) next(ctx context.Context) (*parcel, error) {
	if p := r.whole; p != nil {
		r.whole = nil
		r.delivery.outcome.points = r.points
		return p, nil
	}
	for len(r.levels) > 0 {
		top := r.levels[len(r.levels)-1]
		if len(top.ready) == 0 {
			if err := r.refill(ctx, top); err != nil {
				return nil, r.source.CheckUnchanged(err)
			}
			continue
		}
		from := top.ready[0]
		top.ready[0], top.ready = split.Parcel{}, top.ready[1:]
		return r.wrap(ctx, from, from.Last && top.last)
	}
	return nil, nil
}

// refill cuts a level's next parcels and checks all of them, or takes the level away at its end.
func (r *fileReader) refill(ctx context.Context, top *level) (err error) {
	if top.ready, err = top.parceler.Next(ctx); err != nil {
		return err
	}
	warnings := top.parceler.Warnings.Faults()
	// The new pages have new statistics, so the check below would not see that the old ones were wrong.
	if i := slices.IndexFunc(warnings, func(e *fault.Error) bool { return e.Code == fault.Statistics }); i >= 0 {
		return warnings[i].Advise("compare the file with another copy")
	}
	for _, p := range top.ready {
		if err := r.check(ctx, p); err != nil {
			return err
		}
	}
	if len(top.ready) > 0 {
		return r.source.CheckUnchanged(nil)
	}
	if r.levels = r.levels[:len(r.levels)-1]; len(r.levels) == 0 {
		o := &r.delivery.outcome
		o.work, o.warnings, o.points, o.pointsDeleted = top.parceler.Work, warnings, r.points, top.parceler.Points()-r.points
		if o.pointsDeleted < 0 || o.pointsDeleted > 0 && r.source.DeletionRecords() == 0 {
			return fmt.Errorf("internal error: %s has %d points, but its parcels %d", r.source.Path, top.parceler.Points(), r.points)
		}
	}
	return nil
}

func (r *fileReader) openParcel(ctx context.Context, data io.ReaderAt, size int64) (*source.Source, error) {
	file, err := tsfile.Open(ctx, r.source.Path, data, size)
	return &source.Source{File: file}, err
}

// check decodes every page that is to be sent, the copied ones too.
func (r *fileReader) check(ctx context.Context, p split.Parcel) error {
	if p.Size == 0 {
		return nil
	}
	src, err := r.openParcel(ctx, p.Data, p.Size)
	if err != nil {
		return err
	}
	found, err := verify.Open(ctx, r.options.Pool, src, verify.Sound)
	for _, e := range found.Problems {
		e.Offset, e.Advice = 0, "`tsload verify` on the file gives the offset; restore it from a copy"
	}
	return refuseUnless(found, err)
}

func (r *fileReader) wrap(ctx context.Context, from split.Parcel, last bool) (*parcel, error) {
	p := r.describe(from, last)
	if r.points += from.Points; from.Size > 0 {
		p.data = inMemory(from.Data)
	}
	if last {
		delete(r.chains, p.lane)
		return p, nil
	}
	// A piece counts as loaded only after the same pieces, or a later one could end up underneath.
	var sum checksum.Sum
	if from.Size > 0 {
		var err error
		if sum, err = checksum.Read(ctx, from.Data); err != nil {
			return nil, err
		}
	}
	r.chains[p.lane] = checksum.Of([]byte(r.chains[p.lane] + sum))
	p.part = p.wholePart + " " + string(r.chains[p.lane])
	return p, nil
}

// divide cuts a parcel again, in the smallest steps there are.
func (r *fileReader) divide(ctx context.Context, p *parcel) (bool, error) {
	if len(r.levels) != 1 {
		return false, nil
	}
	data, _, _ := p.data()
	src, err := r.openParcel(ctx, data, p.size)
	if err != nil {
		return false, err
	}
	options := r.options
	options.Limit = min(options.Limit, p.size) / 4
	parceler, err := split.NewParceler(src, options)
	if err != nil {
		return false, err
	}
	pieces := &level{parceler: parceler, last: p.part == p.wholePart}
	if pieces.ready, err = parceler.Next(ctx); err != nil || pieces.ready[0].Last {
		parceler.Close()
		return false, err
	}
	r.levels, r.points = append(r.levels, pieces), r.points-p.extent.Points
	return true, r.check(ctx, pieces.ready[0])
}

func (r *fileReader) close() {
	for _, l := range r.levels {
		l.parceler.Close()
	}
	r.source.Close()
}
