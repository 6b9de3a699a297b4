package salvage

import (
	"maps"
	"slices"

	"tsload/internal/tsfile"
)

// buildIndex lists the chunks kept, but for those of tables that no schema fits.
func (s *scanner) buildIndex(schemas []tsfile.TableSchema) {
	f := s.file
	missing := map[string]bool{} // the tables that have no schema
	var devices []*tsfile.Device
	for _, id := range slices.SortedFunc(maps.Keys(s.devices), tsfile.DeviceID.Compare) {
		found := s.devices[id]
		d := f.NewDevice(id)
		if len(found.time.Chunks) > 0 {
			d.Series = append(d.Series, found.time)
		}
		for _, series := range found.columns {
			d.Series = append(d.Series, *series)
		}
		if len(d.Series) == 0 {
			continue
		}
		tsfile.SortSeries(d.Series)
		if d.Table && d.Aligned() && f.Schema(id.Table()) == nil {
			i := slices.IndexFunc(schemas, func(t tsfile.TableSchema) bool { return t.Name == id.Table() && t.Fits(d) })
			if i < 0 {
				missing[id.Table()] = true
				continue
			}
			f.Schemas = append(f.Schemas, schemas[i])
		}
		devices = append(devices, d)
	}
	// One device that a schema does not fit shows that it is not this table's.
	for _, d := range devices {
		schema := d.Schema()
		if schema != nil && !schema.Fits(d) {
			missing[schema.Name] = true
		}
	}
	f.Schemas = slices.DeleteFunc(f.Schemas, func(t tsfile.TableSchema) bool { return missing[t.Name] })
	devices = slices.DeleteFunc(devices, func(d *tsfile.Device) bool { return missing[d.ID.Table()] })
	for _, d := range devices {
		for i := range d.Series {
			d.Series[i].Restate()
			s.report.Chunks += len(d.Series[i].Chunks)
		}
	}
	s.report.MissingSchemas = slices.Sorted(maps.Keys(missing))
	f.SetIndex(devices, s.report.LostFrom)
}
