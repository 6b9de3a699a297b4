package export

import (
	"slices"

	"tsload/internal/manifest/exported"
	"tsload/internal/source"
)

// schema describes some outputs of the folder.
func (f *folder) schema(outputs ...*output) exported.Schema {
	s := exported.Schema{Model: f.space.Model(), Database: source.ValidName(f.space.Database), Table: f.table}
	for i, c := range f.columns {
		described := exported.Column{Name: f.names[i], Role: c.role, Type: c.dataType.String()}
		if described.Name != c.name && (c.role == exported.TagRole || c.role == exported.FieldRole) {
			described.IoTDBName = c.name
		}
		if c.storedAs != c.dataType {
			described.StoredAs = c.storedAs.String()
		}
		s.Columns = append(s.Columns, described)
	}
	s.Aligned, s.AlignedDevices = alignment(outputs)
	return s
}

func alignment(outputs []*output) (which string, some []string) {
	var devices []*device
	for _, o := range outputs {
		devices = append(devices, o.devices...)
	}
	devices = slices.Compact(devices)
	aligned := slices.DeleteFunc(slices.Clone(devices), func(d *device) bool { return !d.aligned })
	switch len(aligned) {
	case len(devices):
		return "all", nil
	case 0:
		return "none", nil
	}
	for _, d := range aligned {
		some = append(some, d.path())
	}
	return "some", some
}
