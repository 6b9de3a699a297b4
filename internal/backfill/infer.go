package backfill

import (
	"tsload/internal/tsfile"
)

// A columnName is the same for the columns of different files that have the same series.
type columnName struct{ table, device, measurement string }

func (f *file) nameOf(c *column) columnName {
	if f.layout.form == IntoForm {
		return columnName{device: f.rules.Into, measurement: c.measurement}
	}
	return columnName{table: f.layout.table, device: c.device, measurement: c.measurement}
}

// openFields returns those that have no type unless a server or their values give them one.
func (f *file) openFields() (positions []int) {
	for _, i := range f.layout.fields() {
		if f.layout.columns[i].dataType == noType && f.layout.form != PointsForm {
			positions = append(positions, i)
		}
	}
	return positions
}

// inferTypes gives each column the type that holds its values in all files, or a day with only whole
// numbers would make a series that the next day's do not fit.
func inferTypes(files []*file) {
	all := map[columnName]looks{}
	for _, f := range files {
		if f.hasFailed() || f.isDoomed {
			continue
		}
		for _, i := range f.openFields() {
			all[f.nameOf(&f.layout.columns[i])] |= f.settledLooks(i)
		}
	}
	for _, f := range files {
		if f.hasFailed() {
			continue
		}
		f.inferred = make([]tsfile.DataType, len(f.layout.columns))
		for _, i := range f.openFields() {
			c := &f.layout.columns[i]
			f.inferred[i] = f.typeHolding(all[f.nameOf(c)] | f.settledLooks(i))
			if f.Repeat == nil {
				continue
			}
			if before, ok := ParseType(f.Repeat.Inferred[c.name]); ok {
				f.inferred[i] = before
			}
		}
	}
}

// settledLooks returns what a column's cells are, now that the file's dialect is known. A decimal is then a real, or grouped.
func (f *file) settledLooks(position int) looks {
	found := f.evidence[position].looks &^ (looksPadded | looksUnquoted)
	own, plainOther, doubtfulOther := anyPoint, looksComma, looksDoubtfulComma
	if f.dialect.mark == ',' {
		own, plainOther, doubtfulOther = anyComma, looksPoint, looksDoubtfulPoint
	}
	if found.has(own) {
		found |= looksReal
	}
	if found.has(doubtfulOther) {
		found |= looksGrouped
	}
	if found.has(plainOther) || found.has(anyNumber|looksBoolean) && f.isQuotedAsText(position) {
		found |= looksText
	}
	return found &^ (anyPoint | anyComma)
}

func (f *file) typeHolding(found looks) tsfile.DataType {
	values := found &^ (looksBlank | looksNullWord)
	isOnly := func(some looks) bool { return values != 0 && values&^some == 0 }
	switch {
	case found == 0:
		return noType
	case isOnly(looksBoolean):
		return tsfile.Boolean
	case isOnly(looksInteger | looksWideInteger):
		return tsfile.Int64
	case isOnly(looksInteger | looksReal):
		return tsfile.Double
	}
	return f.textType()
}

// textType is IoTDB's own choice for each model.
func (f *file) textType() tsfile.DataType {
	if f.layout.form == TableForm {
		return tsfile.String
	}
	return tsfile.Text
}

func (f *file) inferredByName() (types map[string]string) {
	for _, i := range f.openFields() {
		if f.inferred[i] == noType {
			continue
		}
		if types == nil {
			types = map[string]string{}
		}
		types[f.layout.columns[i].name] = f.inferred[i].String()
	}
	return types
}
