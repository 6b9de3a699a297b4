package schema

import (
	"context"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/privilege"
	"tsload/internal/treepath"
)

func (r *reader) readTemplates(ctx context.Context) error {
	names, err := firstColumn(ctx, r.conn, iotdb.Tree, "show device templates")
	// Hidden templates do little harm unless a device uses one, which readDevices finds.
	if err != nil && !iotdb.LacksPrivilege(err) {
		return err
	}
	if r.user != privilege.Administrator {
		r.omission(unusedTemplates).Unseen = filteredForOthers
	}
	for _, name := range names {
		template := &Template{Name: name, Series: map[string]Series{}}
		err := query(ctx, r.conn, iotdb.Tree, "show nodes in device template "+quoteIdentifier(name), func(row *row) {
			template.Series[row.text("ChildNodes")] = row.format()
		})
		if err != nil {
			return err
		}
		template.SetOn, err = firstColumn(ctx, r.conn, iotdb.Tree, "show paths set device template "+quoteIdentifier(name))
		if err != nil {
			return err
		}
		r.schema.Templates[name] = template
	}
	return nil
}

// readDevices adds the devices of a database, with their series. It needs the templates.
func (r *reader) readDevices(ctx context.Context, database string) error {
	// The series come first, so that one made meanwhile is not found without its device.
	series, err := r.readSeries(ctx, database)
	if err != nil {
		return err
	}
	// A database may itself be a device, which the wildcard does not match.
	hiddenTemplate := ""
	for _, pattern := range []string{database, database + allBelow} {
		err := query(ctx, r.conn, iotdb.Tree, "show devices "+quotePattern(pattern), func(row *row) {
			device := &Device{Path: row.text("Device"), Aligned: row.text("IsAligned") == "true"}
			name, usesTemplate := row.cell("Template")
			template := r.schema.Templates[string(name.Bytes)]
			if usesTemplate && template == nil {
				hiddenTemplate = string(name.Bytes)
			}
			if template != nil {
				device.Template = template.Name
				template.Aligned = &device.Aligned
			} else {
				device.Series = series[device.Path]
			}
			if template != nil || len(device.Series) > 0 {
				r.schema.Devices[device.Path] = device
			}
		})
		if err != nil {
			return err
		}
	}
	if hiddenTemplate != "" {
		return fault.New(fault.Privilege, "", "devices of %s at %s use the template %s, which the user %s may not see", database, r.conn.Host(), hiddenTemplate, r.user).
			Advise("connect as %s", privilege.Administrator)
	}
	return nil
}

// readSeries returns a database's series by device and name, except those that come from templates.
func (r *reader) readSeries(ctx context.Context, database string) (map[string]map[string]Series, error) {
	devices := map[string]map[string]Series{}
	templated := templatePaths(r.schema)
	tags := newTagChecker(r.conn, database)
	err := query(ctx, r.conn, iotdb.Tree, "show timeseries "+quotePattern(database+allBelow), func(row *row) {
		path := row.text("Timeseries")
		if row.text("ViewType") == "VIEW" {
			r.omit(views, path)
			return
		}
		device, name := treepath.Cut(path)
		if _, template := templated.above(device); template != "" {
			return
		}
		series := row.format()
		series.Alias = row.text("Alias")
		series.Deadband = parseDeadband(row.text("Deadband"), row.text("DeadbandParameters"))
		series.Tags = tags.read(path, row.text("Tags"))
		var sure bool
		series.Attributes, sure = readPairs(row.text("Attributes"))
		if !sure {
			r.omit(unclearAttributes, path)
		}
		if devices[device] == nil {
			devices[device] = map[string]Series{}
		}
		devices[device][name] = series
	})
	if err != nil {
		return nil, err
	}
	unclear, err := tags.correct(ctx)
	r.omit(unclearTags, unclear...)
	return devices, err
}

// parseDeadband reads a filter such as SDT, with parameters such as {compdev=2, compmaxtime=100}.
func parseDeadband(filter, parameters string) map[string]string {
	if filter == "" {
		return nil
	}
	properties := map[string]string{"deadband": filter}
	for pair := range strings.SplitSeq(strings.Trim(parameters, "{}"), ", ") {
		key, value, found := strings.Cut(pair, "=")
		if found {
			properties[key] = value
		}
	}
	return properties
}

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

func (r *reader) noteUnusedTemplates() {
	for _, name := range sortedKeys(r.schema.Templates) {
		if r.schema.Templates[name].Aligned == nil {
			r.omit(unknownAlignments, name)
		}
	}
}
