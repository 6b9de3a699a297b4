package schema

import (
	"maps"
	"slices"
)

// A placement is where templates have been set so far.
type placement struct {
	set setTemplates
	// aboveSet has those paths and their ancestors.
	aboveSet map[string]bool
	// devices has the new ones at or below each path.
	devices map[string][]*Device
}

// moveTemplates sets each template on its new paths, wherever all the devices below one still have just its series.
// Any other device keeps them as ordinary series.
func (r *reshaping) moveTemplates() {
	p := placement{set: setTemplates{}, aboveSet: map[string]bool{}, devices: map[string][]*Device{}}
	for _, d := range r.new.Devices {
		for path := range upwards(d.Path) {
			p.devices[path] = append(p.devices[path], d)
		}
	}
	for _, name := range sortedKeys(r.old.Templates) {
		template := *r.old.Templates[name]
		template.Series = maps.Clone(template.Series)
		maps.DeleteFunc(template.Series, func(name string, _ Series) bool { return !r.shape.HasMeasurement(name) })
		template.SetOn = nil
		for _, path := range r.old.Templates[name].SetOn {
			r.setTemplate(&template, r.shape.Path(path), p)
		}
		if len(template.SetOn) > 0 || !r.shape.SelectsNames() {
			r.new.Templates[name] = &template
		}
	}
	for path, d := range r.new.Devices {
		hadTemplate := func(origin *Device) bool { return origin.Template != "" }
		if d.Template == "" && slices.ContainsFunc(r.origins[path], hadTemplate) {
			r.new.omit(lostTemplates, path)
		}
	}
}

func (r *reshaping) setTemplate(t *Template, path string, p placement) {
	below := p.devices[path]
	if p.set[path] == t.Name || len(below) == 0 && r.shape.SelectsNames() {
		return
	}
	_, above := p.set.above(path)
	overlapsAnother := above != "" || p.aboveSet[path]
	differs := func(d *Device) bool { return !r.hasOnly(d, t) }
	if r.databaseOf(path) == "" || overlapsAnother || slices.ContainsFunc(below, differs) {
		r.new.omit(lostTemplates, t.Name+" on "+path)
		return
	}
	p.set[path] = t.Name
	markUpwards(p.aboveSet, path)
	t.SetOn = append(t.SetOn, path)
	for _, d := range below {
		d.Template, d.Series = t.Name, nil
	}
}

// hasOnly reports whether a new device has a template's series, all from one old device of that template.
func (r *reshaping) hasOnly(d *Device, t *Template) bool {
	origins := r.origins[d.Path]
	sameFormat := func(a, b Series) bool {
		return a.Type == b.Type && a.Encoding == b.Encoding && a.Compression == b.Compression
	}
	return len(origins) == 1 && origins[0].Template == t.Name && maps.EqualFunc(d.Series, t.Series, sameFormat)
}
