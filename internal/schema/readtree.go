package schema

import (
	"context"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/privilege"
	"tsload/internal/treepath"
)

// TemplatesByPath returns the templates that the user may see, by each path that one is set on.
func TemplatesByPath(ctx context.Context, conn *iotdb.Conn) (map[string]*Template, error) {
	r := newReader(conn)
	if err := r.readTemplates(ctx); err != nil {
		return nil, err
	}
	byPath := map[string]*Template{}
	for path, name := range templatePaths(r.schema) {
		byPath[path] = r.schema.Templates[name]
	}
	return byPath, nil
}

func (r *reader) readTemplates(ctx context.Context) error {
	names, err := firstColumn(ctx, r.conn, iotdb.Tree, "show device templates")
	// Hidden templates do little harm unless a device uses one, which readDevices finds.
	if err != nil && !iotdb.LacksPrivilege(err) {
		return err
	}
	if r.user != privilege.Administrator {
		r.schema.omission(unusedTemplates).Unseen = filteredForOthers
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
	var found []*Device
	// A database may itself be a device, which the wildcard does not match.
	for _, pattern := range []string{database, database + allBelow} {
		err := query(ctx, r.conn, iotdb.Tree, "show devices "+quotePattern(pattern), func(row *row) {
			found = append(found, &Device{Path: row.text("Device"), Aligned: row.text("IsAligned") == "true", Template: row.text("Template")})
		})
		if err != nil {
			return err
		}
	}
	for _, device := range found {
		template := r.schema.Templates[device.Template]
		switch {
		case device.Template == "":
			device.Series = map[string]Series{}
		case template == nil:
			return fault.New(fault.Privilege, "", "%s at %s uses the template %s, which the user %s may not see", device.Path, r.conn.Host(), device.Template, r.user).
				Advise("connect as %s", privilege.Administrator)
		default:
			template.Aligned = &device.Aligned
		}
		r.schema.Devices[device.Path] = device
	}
	err := r.readSeries(ctx, database)
	for _, device := range found {
		if device.Template == "" && len(device.Series) == 0 { // it has only views
			delete(r.schema.Devices, device.Path)
		}
	}
	return err
}

// readSeries adds a database's series to their devices.
func (r *reader) readSeries(ctx context.Context, database string) error {
	tags := newTagChecker(r.conn, database)
	err := query(ctx, r.conn, iotdb.Tree, "show timeseries "+quotePattern(database+allBelow), func(row *row) {
		path := row.text("Timeseries")
		devicePath, name := treepath.Cut(path)
		device := r.schema.Devices[devicePath]
		switch {
		case row.text("ViewType") == "VIEW":
			r.schema.omit(views, path)
		case device == nil: // it was made a moment ago
		case device.Template == "":
			device.Series[name] = r.seriesOfRow(row, path, tags)
		default:
			if _, inTemplate := r.schema.SeriesOf(devicePath)[name]; !inTemplate {
				r.schema.omit(seriesBesideTemplates, path)
			}
		}
	})
	if err != nil {
		return err
	}
	unclear, err := tags.correct(ctx)
	r.schema.omit(unclearTags, unclear...)
	return err
}

func (r *reader) seriesOfRow(row *row, path string, tags *tagChecker) Series {
	series := row.format()
	series.Alias = row.text("Alias")
	series.Deadband = parseDeadband(row.text("Deadband"), row.text("DeadbandParameters"))
	series.Tags = tags.read(path, row.text("Tags"))
	attributes, sure := readPairs(row.text("Attributes"))
	if !sure {
		r.schema.omit(unclearAttributes, path)
	}
	series.Attributes = attributes
	return series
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

func (s *Schema) noteUnusedTemplates() {
	for _, name := range sortedKeys(s.Templates) {
		if s.Templates[name].Aligned == nil {
			s.omit(unknownAlignments, name)
		}
	}
}
