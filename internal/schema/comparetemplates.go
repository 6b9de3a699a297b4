package schema

import (
	"slices"

	"tsload/internal/iotdb"
)

// setTemplates has the name of the template that is set on each of some paths.
type setTemplates map[string]string

func templatePaths(s *Schema) setTemplates {
	set := setTemplates{}
	for name, template := range s.Templates {
		for _, path := range template.SetOn {
			set[path] = name
		}
	}
	return set
}

// above returns the template that is set on a path or on an ancestor, and where. It returns "" for none.
func (set setTemplates) above(path string) (setOn, template string) {
	if len(set) == 0 {
		return "", ""
	}
	for ancestor := range upwards(path) {
		if template, found := set[ancestor]; found {
			return ancestor, template
		}
	}
	return "", ""
}

// compareTemplates makes the templates and sets them. It returns where templates are set after that.
func (c *comparison) compareTemplates(tree occupied) setTemplates {
	before := templatePaths(c.have.Schema)
	after := templatePaths(c.have.Schema)
	for _, name := range sortedKeys(c.want.Templates) {
		want := c.want.Templates[name]
		steps := len(c.steps)
		c.compareTemplate(want, c.have.Templates[name])
		for _, path := range want.SetOn {
			if before[path] != name && c.canSet(name, path, before, tree) {
				c.add(treeSQL("set device template " + quoteIdentifier(name) + " to " + iotdb.QuotePath(path)))
				after[path] = name
			}
		}
		if len(c.steps) > steps {
			c.Summary.Templates++
		}
	}
	return after
}

// compareTemplate takes a nil have for a template that the destination lacks.
func (c *comparison) compareTemplate(want, have *Template) {
	const advice = "deactivate, unset and drop the template there, or load into another server"
	thing := "template " + want.Name
	var existing map[string]Series
	if have != nil {
		existing = have.Series
	}
	var missing []iotdb.NewSeries
	for _, name := range sortedKeys(want.Series) {
		series := want.Series[name]
		has, exists := existing[name]
		switch {
		case !exists:
			missing = append(missing, c.newSeries(thing, name, series))
		case has.Type != series.Type:
			c.differs(thing, "the type of "+name, series.Type, has.Type).advise(advice)
		default:
			c.compareFormat(thing+"."+name, series, has)
		}
	}
	switch {
	case have == nil:
		c.add(createTemplateSQL(want, missing))
	case want.Aligned != nil && have.Aligned != nil && *want.Aligned != *have.Aligned:
		c.differs(thing, "it", alignment(*want.Aligned), alignment(*have.Aligned)).advise(advice)
	case len(missing) > 0:
		c.add(treeSQL("alter device template " + quoteIdentifier(want.Name) + " add" + seriesListSQL(missing)))
	}
}

// canSet reports whether a template can be set on a path, and if not records why.
func (c *comparison) canSet(name, path string, set setTemplates, tree occupied) bool {
	others := slices.DeleteFunc(sortedKeys(set), func(other string) bool { return !overlap(path, other) })
	if len(others) > 0 {
		c.conflict(path, "the source has the template %s set here, and %s has the template %s set on %s", name, c.have.name, set[others[0]], others[0]).
			advise("deactivate and unset that template there, or load into another server")
		return false
	}
	if series := tree.seriesAbove(path); series != "" {
		c.conflict(path, "the source has the template %s set here, but %s has the series %s, and nothing can lie below a series", name, c.have.name, series).
			advise(deleteSeriesAdvice)
		return false
	}
	if tree.inner[path] {
		c.remains(name+" on "+path, "templates that cannot be set, as %s has ordinary series there",
			"their devices get ordinary series, and answer queries the same; to have the templates, copy the schema before any data")
		return false
	}
	return true
}
