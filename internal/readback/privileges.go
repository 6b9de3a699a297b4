package readback

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/privilege"
	"tsload/internal/timerange"
)

// checkPrivileges finds out whether the server would show the user all that the comparison asks for.
func (c *comparison) checkPrivileges(ctx context.Context, o Options) (fault.Findings, error) {
	if o.User == "" || o.User == privilege.Administrator {
		return fault.Findings{}, nil
	}
	work := privilege.Work{User: o.User, Does: privilege.Compare, Tables: map[string][]string{}}
	if o.Exact {
		work.Does |= privilege.ListSeries
	}
	paths := map[string]bool{}
	for window := range c.merge.Windows(ctx, timerange.All) {
		for _, d := range window.Devices {
			switch {
			case !d.Table:
				paths[d.ID.String()] = true
			case d.Database != "" && !slices.Contains(work.Tables[d.Database], d.ID.Table()):
				work.Tables[d.Database] = append(work.Tables[d.Database], d.ID.Table())
			}
		}
	}
	work.Paths = slices.Collect(maps.Keys(paths))
	return privilege.Check(ctx, c.conn, work)
}
