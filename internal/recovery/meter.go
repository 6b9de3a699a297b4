package recovery

import "tsload/internal/spill"

// A meter reports the progress of both steps in bytes of the log files, of which sorting gets a third.
type meter struct {
	progress func(bytes int64)
	// left is what is not yet reported, and perByte how much of it goes to a byte of the runs.
	left    int64
	perByte float64
}

func (r *recovery) beginMeter() {
	r.meter.progress = r.Progress
	for _, job := range r.jobs {
		r.meter.left += job.size
	}
	if r.Begin != nil {
		r.Begin(r.meter.left)
	}
}

func (m *meter) advance(bytes int64) {
	bytes = min(bytes, m.left)
	m.left -= bytes
	if m.progress != nil && bytes > 0 {
		m.progress(bytes)
	}
}

func (m *meter) sorted(fileSize int64) { m.advance(fileSize / 3) }

func (m *meter) beginBuilding(runs []spill.Extent) {
	m.perByte = float64(m.left) / float64(max(totalSize(runs), 1))
}

func (m *meter) built(ofRuns []spill.Extent) {
	m.advance(int64(m.perByte * float64(totalSize(ofRuns))))
}

func totalSize(extents []spill.Extent) (size int64) {
	for _, e := range extents {
		size += e.Size
	}
	return size
}
