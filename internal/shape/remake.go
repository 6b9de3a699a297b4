package shape

import (
	"tsload/internal/encoding"
	"tsload/internal/repair"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// remakeColumn writes what is left of each page. Values stay encoded as they are wherever all of a page's are left.
func (m *maker) remakeColumn(t *timeline, c *walk.Column, pages []rowsLeft, name string) (tsfile.EncodedChunk, error) {
	// A chunk has one format, so a page that must be encoded can take all the others with it.
	format := c.Format
	for i, left := range pages {
		if !left.isNone() && hasValues(c, i) && !m.keepsValues(c, i, left) {
			format = repair.ExactFormat(c.Format)
		}
	}
	m.writer.Reset(format, name)
	for i, left := range pages {
		var err error
		switch {
		case left.isNone():
		case !hasValues(c, i):
			m.writer.AddEmptyPage()
			m.copiedPages++
		case format != c.Format || !m.keepsValues(c, i, left):
			err = m.encodePage(t, c, i, left)
		case c.Role == tsfile.ValueColumn || !m.scale.changes():
			err = m.copyPage(t, c, i)
		default:
			err = m.retimePage(t, c, i)
		}
		if err != nil {
			return tsfile.EncodedChunk{}, err
		}
	}
	return m.finish(), nil
}

// hasValues is false for a value page in which all is null or deleted.
func hasValues(c *walk.Column, i int) bool {
	return i < len(c.Pages) && c.Pages[i].Stats.Count > 0 && !c.Deleted.Covers(c.Pages[i].Stats.Times())
}

// keepsValues reports whether all values of a page stay as they are.
func (m *maker) keepsValues(c *walk.Column, i int, left rowsLeft) bool {
	rescalesValues := m.scale.changes() && c.Type == tsfile.Timestamp
	return !m.plain && left.isAll && !rescalesValues && !c.Deleted.Overlaps(c.Pages[i].Stats.Times())
}

// copyPage is for a page whose body stays as it is. Only its header has times that may change.
func (m *maker) copyPage(t *timeline, c *walk.Column, i int) error {
	page := c.Pages[i]
	ends := []int64{page.Stats.Start, page.Stats.End}
	err := m.rescale(t, c.Series, "time", ends)
	page.Stats.Start, page.Stats.End = ends[0], ends[1]
	m.writer.CopyPage(&page)
	m.copiedPages++
	return err
}

// retimePage encodes a page's own times anew, and keeps the stream of its values.
func (m *maker) retimePage(t *timeline, c *walk.Column, i int) error {
	page, err := m.walker.Open(c.Column, i)
	if err != nil {
		return err
	}
	m.times = append(m.times[:0], page.Times...)
	if err := m.rescale(t, c.Series, "time", m.times); err != nil {
		return err
	}
	m.stream, err = encoding.Append(m.stream[:0], tsfile.StandardTime, m.times, nil)
	if err != nil {
		return err
	}
	summary := page.Stats.Summary(c.Type)
	summary.Start, summary.End = m.times[0], m.times[len(m.times)-1]
	return m.writer.AddPage(&tsfile.Body{Times: m.stream, Values: page.EncodedValues()}, &summary, true)
}

// encodePage decodes a page, and encodes what is left of it.
func (m *maker) encodePage(t *timeline, c *walk.Column, i int, left rowsLeft) error {
	page, values, err := m.decode(c, i)
	if err != nil {
		return err
	}
	m.pickRows(c, page, values.Values, left)
	if err := m.rescale(t, c.Series, "time", m.times); err != nil {
		return err
	}
	if err := m.rescaleValues(t, c.Series, m.values); err != nil {
		return err
	}
	return m.writer.EncodePage(m.times, m.present, m.values, values.Data)
}

// pickRows leaves the rows that are left of a page in m.times, their values in m.values, and for a value page which
// rows have one in m.present.
func (m *maker) pickRows(c *walk.Column, page *tsfile.OpenPage, values []int64, left rowsLeft) {
	m.times, m.values, m.present = m.times[:0], m.values[:0], m.present[:0]
	runs := left.of(len(page.Times))
	for _, run := range runs {
		m.times = append(m.times, page.Times[run.From:run.To]...)
		if page.Bitmap == nil {
			m.values = append(m.values, values[run.From:run.To]...)
		}
	}
	if page.Bitmap == nil {
		return
	}
	m.present = m.present.Grown(len(m.times))
	// These say how far the stored page and the new one have come.
	storedRow, storedValue, newRow := 0, 0, 0
	for _, run := range runs {
		m.ranges = walk.Kept(m.ranges[:0], page.Times, run, c.Deleted)
		for _, kept := range m.ranges {
			storedValue += page.Bitmap.Count(storedRow, kept.From)
			count := page.Bitmap.Count(kept.From, kept.To)
			m.values = append(m.values, values[storedValue:storedValue+count]...)
			m.present.Merge(newRow+kept.From-run.From, page.Bitmap, kept.From, kept.To)
			storedRow, storedValue = kept.To, storedValue+count
		}
		newRow += run.To - run.From
	}
}
