package tsfile

import (
	"maps"
	"slices"
)

// buildIndex lists the chunks kept, but for those of tables that no schema fits.
func (s *salvager) buildIndex(schemas []TableSchema) {
	f, missing := s.file, map[string]bool{}
	for _, id := range slices.SortedFunc(maps.Keys(s.devices), DeviceID.Compare) {
		found := s.devices[id]
		d := &Device{ID: id, Table: f.isTable(id)}
		if len(found.time.Chunks) > 0 {
			d.Series = append(d.Series, found.time)
		}
		for _, series := range found.columns {
			d.Series = append(d.Series, *series)
		}
		if len(d.Series) == 0 {
			continue
		}
		sortSeries(d.Series)
		if d.Table && d.Aligned() && f.Schema(id.Table()) == nil {
			i := slices.IndexFunc(schemas, func(t TableSchema) bool { return t.Name == id.Table() && t.fits(d) })
			if i < 0 {
				missing[id.Table()] = true
				continue
			}
			f.Schemas = append(f.Schemas, schemas[i])
		}
		f.devices = append(f.devices, deviceRef{id: id, salvaged: d})
	}
	// One device that a schema does not fit shows that it is not this table's.
	for _, ref := range f.devices {
		if schema := f.Schema(ref.id.Table()); ref.salvaged.Table && schema != nil && !schema.fits(ref.salvaged) {
			missing[schema.Name] = true
		}
	}
	f.Schemas = slices.DeleteFunc(f.Schemas, func(t TableSchema) bool { return missing[t.Name] })
	f.devices = slices.DeleteFunc(f.devices, func(ref deviceRef) bool { return missing[ref.id.Table()] })
	for _, ref := range f.devices {
		for i := range ref.salvaged.Series {
			series := &ref.salvaged.Series[i]
			total := Summary{Type: series.Type}
			for _, c := range series.Chunks {
				total.Merge(c.Stats.Summary(series.Type))
			}
			series.Stats, _ = total.store(nil)
			s.report.Chunks += len(series.Chunks)
		}
	}
	s.report.MissingSchemas = slices.Sorted(maps.Keys(missing))
	f.extents, f.dataEnd = nil, s.report.LostFrom
}
