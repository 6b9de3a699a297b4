package compat

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/schema"
	"tsload/internal/treepath"
)

// compareTemplates is for the devices that the server does not have yet. No SHOW TIMESERIES lists what a
// template would give them, and an upload would activate it and have its values converted.
func (c *check) compareTemplates(ctx context.Context, devices, existing map[string]bool) error {
	if len(devices) == len(existing) {
		return nil
	}
	setOn, err := schema.TemplatesByPath(ctx, c.conn)
	if err != nil || len(setOn) == 0 {
		return err
	}
	for _, device := range slices.Sorted(maps.Keys(devices)) {
		path := device
		for path != "" && setOn[path] == nil {
			path, _ = treepath.Cut(path)
		}
		if existing[device] || path == "" {
			continue
		}
		sent, err := c.lookUp(device)
		if err != nil {
			return err
		}
		template := setOn[path]
		for _, name := range slices.Sorted(maps.Keys(sent.types)) {
			theirs, isInTemplate := template.Series[name]
			if isInTemplate && theirs.Type != sent.types[name] {
				c.reasons.Add(c.reason(fault.Schema, "the series is %v in the file, and %v in the server's template %s", sent.types[name], theirs.Type, template.Name).
					In(device+"."+name).Advise("unset the template from %s, or load into another server", path))
			}
		}
	}
	return nil
}
