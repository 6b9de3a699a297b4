package load

import (
	"context"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/load/plan"
	"tsload/internal/privilege"
)

// A place is a path of the tree, or a table in a database.
type place struct{ path, database, table string }

// checkPrivileges fails for good if the user lacks a grant that the files need. It asks about each place once.
func (m *migration) checkPrivileges(ctx context.Context, files []*plan.File) error {
	work := m.workOn(files)
	if len(work.Paths)+len(work.Tables) == 0 {
		return nil
	}
	var found fault.Findings
	err := m.ask(ctx, "checking the user's privileges", func(conn *iotdb.Conn) (err error) {
		found, err = privilege.Check(ctx, conn, work)
		return err
	})
	if err != nil {
		return err
	}
	for _, e := range slices.Concat(found.Problems, found.Warnings) {
		e.File = m.queue.name
	}
	m.run.note(found)
	if len(found.Problems) > 0 {
		return fatalError{fault.New(fault.Privilege, m.queue.name, "%s lacks privileges, so nothing more was sent", work.User).
			Advise("have an administrator run the statements above, and run the same command again")}
	}
	return nil
}

func (m *migration) workOn(files []*plan.File) privilege.Work {
	work := privilege.Work{User: m.config.URL.User, Does: privilege.CheckSchema, Tables: map[string][]string{}}
	if len(m.places) == 0 {
		work.Does |= privilege.SeeSettings
	}
	if !m.options.SkipCount {
		work.Does |= privilege.Count
	}
	if m.old != nil {
		work.Does |= privilege.CopySchemaTo
	}
	isNew := func(p place) bool {
		seen := m.places[p]
		m.places[p] = true
		return !seen
	}
	for _, f := range files {
		// A run that only counts what was delivered needs no right to write.
		if !f.WasDelivered {
			work.Does |= privilege.Upload
		}
		for _, path := range f.View.TreeRoots {
			if isNew(place{path: path}) {
				work.Paths = append(work.Paths, path)
			}
		}
		database := strings.ToLower(f.View.TableDatabase)
		for _, table := range f.View.Tables {
			if isNew(place{database: database, table: table}) {
				work.Tables[database] = append(work.Tables[database], table)
			}
		}
	}
	return work
}
