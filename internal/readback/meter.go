package readback

// A meter reports fractions of bytes as whole ones.
type meter struct {
	report   func(int64)
	done     float64
	reported int64
}

func newMeter(report func(int64)) *meter {
	if report == nil {
		report = func(int64) {}
	}
	return &meter{report: report}
}

func (m *meter) add(bytes float64) {
	m.done += bytes
	m.finish(int64(m.done))
}

func (m *meter) finish(total int64) {
	if total > m.reported {
		m.report(total - m.reported)
		m.reported = total
	}
}
