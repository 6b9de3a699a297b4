package walk

import (
	"context"
	"io"
	"iter"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/repair"
	"tsload/internal/tsfile"
)

// A File is an open TsFile with its deletions.
type File struct {
	*tsfile.File
	// Deletions may be nil.
	Deletions *mods.Set
	// TakenAsDecoded has the offsets of the chunks that a salvage kept although their statistics do
	// not fit their values. A repair gives them statistics that do.
	TakenAsDecoded map[int64]bool
	// Warnings are about the file as a whole, for whoever reads its points.
	Warnings fault.List
	// DoubtTimes has each non-aligned chunk examined for the encoding of its times.
	DoubtTimes bool
	// These are for a file that has been given a shape, which applies its deletions beforehand.
	PointsDeleted int64
	IsRescaled    bool
	// IsRough says that it was not scanned, and that its chunks may be listed with more times than the shape leaves them.
	IsRough bool
}

// Open is tsfile.Open, and finds the faults of old writers that must be known before the index is used.
// inOrder says that the file's writer is known to have kept the times of each chunk in order.
func Open(ctx context.Context, path string, r io.ReaderAt, size int64, inOrder bool) (*File, error) {
	stored, err := tsfile.Open(ctx, path, r, size)
	if err != nil {
		return nil, err
	}
	return Examine(ctx, stored, inOrder)
}

// Examine is the second half of Open, for a file that has been scanned.
func Examine(ctx context.Context, stored *tsfile.File, inOrder bool) (f *File, err error) {
	f = &File{File: stored}
	f.DoubtTimes, err = repair.HasOtherTimes(stored)
	if err == nil && !inOrder && stored.MayBeFromLibrary012() {
		err = repair.SortChunks(ctx, stored)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Devices yields the devices in index order. After an error it can go on with the next.
func (f *File) Devices() iter.Seq2[*Device, error] {
	return func(yield func(*Device, error) bool) {
		for d, err := range f.File.Devices() {
			if !yield(f.withDeletions(d), err) {
				return
			}
		}
	}
}

// Device returns one device, or nil if the file does not have it.
func (f *File) Device(id tsfile.DeviceID) (*Device, error) {
	d, err := f.File.Device(id)
	return f.withDeletions(d), err
}

// DeviceAt returns the device at a position in index order.
func (f *File) DeviceAt(position int) (*Device, error) {
	d, err := f.File.DeviceAt(position)
	return f.withDeletions(d), err
}

// ObjectWarnings returns one warning if the device has an OBJECT column, and otherwise none.
func (d *Device) ObjectWarnings() fault.List {
	i := slices.IndexFunc(d.Series, func(s tsfile.Series) bool { return s.Type == tsfile.Object })
	if i < 0 {
		return nil
	}
	return fault.List{fault.New(fault.ObjectColumn, d.File.Path, "an OBJECT column holds only references; their content lives outside the TsFile").
		In(d.NameOf(&d.Series[i])).Advise("keep the server's object folder too")}
}

// OrderWarnings returns a warning for each series that is read sorted, and not as it is stored.
func (d *Device) OrderWarnings() (warnings fault.List) {
	for _, defect := range d.Defects {
		if defect.Code == fault.TimeOrder {
			warning := *defect
			warnings = append(warnings, warning.Advise("they are read in time order"))
		}
	}
	return warnings
}

// DevicesWarning is Devices for those who write the file anew. It tells warn of the defects in the
// index, which that repairs, of OBJECT columns, and of the file's Warnings.
func (f *File) DevicesWarning(warn func(...*fault.Error)) iter.Seq2[*Device, error] {
	repaired := func(defects []*fault.Error) {
		for _, defect := range defects {
			warning := *defect
			warn(warning.Advise("it is repaired in what is written or sent"))
		}
	}
	return func(yield func(*Device, error) bool) {
		warn(f.Warnings...)
		repaired(f.Defects)
		for d, err := range f.Devices() {
			if err == nil {
				repaired(d.Defects)
				warn(d.ObjectWarnings()...)
			}
			if !yield(d, err) {
				return
			}
		}
	}
}
