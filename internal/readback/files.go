package readback

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

const (
	maxOpenFiles = 100
	// filesPerWindow leaves room for the files that reach in from earlier windows.
	filesPerWindow = maxOpenFiles / 2
)

// A member is one of the files being compared. It is opened and closed as needed.
type member struct {
	File
	times  timerange.Range
	failed bool

	src     *source.Source // nil while closed
	lastUse int
	// device is the one read last.
	device *walk.Device
}

// A shelf keeps the files that were used last open.
type shelf struct {
	open []*member
	uses int
}

func (s *shelf) take(ctx context.Context, m *member) (err error) {
	s.uses++
	if m.lastUse = s.uses; m.src != nil {
		return nil
	}
	if len(s.open) == maxOpenFiles {
		s.close(slices.MinFunc(s.open, func(a, b *member) int { return cmp.Compare(a.lastUse, b.lastUse) }))
	}
	if m.src, err = source.Read(ctx, m.Input); err == nil {
		s.open = append(s.open, m)
	}
	return err
}

// seek makes a device of a file its current one.
func (s *shelf) seek(ctx context.Context, m *member, id tsfile.DeviceID) (err error) {
	if err := s.take(ctx, m); err != nil || m.device != nil && m.device.ID == id {
		return err
	}
	if m.device, err = m.src.Device(id); err != nil {
		return err
	}
	if m.device == nil {
		return fault.New(fault.Changed, m.Input.Path, "the file changed while it was read").Advise("stop whatever writes to it, and run the command again")
	}
	return nil
}

func (s *shelf) close(m *member) {
	if m.src != nil {
		m.src.Close()
		m.src, m.device = nil, nil
		s.open = slices.DeleteFunc(s.open, func(other *member) bool { return other == m })
	}
}

func (s *shelf) closeAll() {
	for len(s.open) > 0 {
		s.close(s.open[0])
	}
}

// windows divides the times of the files so that few of them start in each part.
func windows(members []*member) (parts []timerange.Range) {
	all := timerange.None
	var starts []int64
	for _, m := range members {
		if !m.times.IsEmpty() {
			all, starts = all.Union(m.times), append(starts, m.times.Start)
		}
	}
	slices.Sort(starts)
	for i := filesPerWindow; i < len(starts); i += filesPerWindow {
		if starts[i] > all.Start {
			parts, all.Start = append(parts, timerange.Of(all.Start, starts[i]-1)), starts[i]
		}
	}
	if !all.IsEmpty() {
		parts = append(parts, all)
	}
	return parts
}
