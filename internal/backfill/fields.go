package backfill

import (
	"strings"

	"tsload/internal/fault"
	"tsload/internal/parquetfile"
	"tsload/internal/treepath"
)

// nameSeries gives columns the names that IoTDB keeps: a table's in lower case, and the tree's in backquotes where needed.
func (l *layout) nameSeries() {
	for i := range l.columns {
		c := &l.columns[i]
		switch {
		case c.role == TimeRole || c.role == DeviceRole:
		case l.form == TableForm:
			c.measurement = strings.ToLower(c.name)
		case l.form != PathsForm:
			c.measurement = treepath.Stored(c.name)
		default:
			path, err := devicePath(c.name)
			c.device, c.measurement = treepath.Cut(path)
			if err != nil || c.device == "root" {
				c.device = "" // groupFields refuses it, unless --type skips it
			}
		}
	}
}

func (l *layout) applyTypes(r *rules) {
	for _, rule := range r.types {
		fields := l.fieldsCalled(rule.column)
		for _, c := range fields {
			c.role, c.dataType, c.typeFrom = FieldRole, rule.dataType, FromFlag
		}
		if len(fields) > 0 || l.find(rule.column) >= 0 {
			l.usedTypes = append(l.usedTypes, rule.column)
		}
	}
	othersType := r.typeOfOthers()
	for i := range l.columns {
		c := &l.columns[i]
		// SKIP also takes the columns that only the file gives a type.
		isOther := c.dataType == noType || othersType == skipType && c.typeFrom != FromFlag
		if c.role == FieldRole && othersType != noType && isOther {
			c.dataType, c.typeFrom = othersType, FromFlag
		}
		if c.dataType == skipType {
			c.role = SkippedRole
		}
	}
}

// fieldsCalled returns the fields that a flag means. In the form of paths, a measurement stands for it in every device.
func (l *layout) fieldsCalled(name string) (fields []*column) {
	named := l.find(name)
	for i := range l.columns {
		c := &l.columns[i]
		isMeant := i == named || named < 0 && l.form == PathsForm && treepath.Unquote(c.measurement) == name
		if isMeant && (c.role == FieldRole || c.role == SkippedRole) {
			fields = append(fields, c)
		}
	}
	return fields
}

// groupFields also refuses the columns that cannot be series.
func (l *layout) groupFields() *fault.Error {
	groupOf := map[string]int{}
	namedAs := map[[2]string]*column{}
	for i := range l.columns {
		c := &l.columns[i]
		if c.role == SkippedRole {
			continue
		}
		if e := l.checkColumn(c, namedAs); e != nil {
			e.Column = c.name
			return e
		}
		if c.role != FieldRole {
			continue
		}
		group, isKnown := groupOf[c.device]
		if !isKnown {
			group = len(l.groups)
			groupOf[c.device] = group
			l.groups = append(l.groups, nil)
		}
		l.groups[group] = append(l.groups[group], i)
	}
	if len(l.groups) == 0 && l.export == nil {
		return badHeader("no column is left for values, among %s", l.listColumns()).Advise("check --tags, --into and --type")
	}
	if len(l.groups) == 0 {
		l.groups = [][]int{nil}
	}
	return nil
}

func (l *layout) checkColumn(c *column, namedAs map[[2]string]*column) *fault.Error {
	if c.is(parquetfile.Refused) {
		return badHeader("it %s", c.stored.Refusal).Advise("leave it out with %s", c.typeFlag("SKIP"))
	}
	if c.role != FieldRole && c.role != TagRole {
		return nil
	}
	series := [2]string{c.device, c.measurement}
	other := namedAs[series]
	namedAs[series] = c
	switch {
	case l.export != nil:
	case l.form == PathsForm && c.device == "":
		return badHeader("other columns are paths of series, such as root.plant.press.speed, and this is not").Advise("rename it, or leave it out with %s", c.typeFlag("SKIP"))
	case other != nil:
		return badHeader("it would be the same series as the column %q before it", other.name).Advise("rename one of them")
	case strings.EqualFold(c.measurement, "time"):
		return badHeader("IoTDB keeps this name for the time itself, which is taken from %q", l.columns[l.time].name).Advise("rename it, or leave it out with %s", c.typeFlag("SKIP"))
	}
	return nil
}
