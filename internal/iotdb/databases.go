package iotdb

import (
	"context"

	"tsload/internal/fault"
)

// Databases returns the names of one model's databases, as far as the user may see them.
func (c *Conn) Databases(ctx context.Context, dialect Dialect) (names []string, err error) {
	err = c.EachRow(ctx, dialect, "show databases", []string{"Database"}, func(row []string) error {
		names = append(names, row[0])
		return nil
	})
	return names, err
}

// UnusedDatabase returns the warning for a URL that names a database, when no file has a table.
func (u URL) UnusedDatabase() *fault.Error {
	return fault.New(fault.BadUsage, "", "the URL names the database %s, which nothing uses: it is for tables, and the files have none", u.Database).
		Advise("a tree device's path says which database it is in, so leave /%s out", u.Database)
}
