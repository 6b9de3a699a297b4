package iotdb

import (
	"context"
	"strings"
)

// A TableColumn is a column of a server's table. Type and Category are as tsfile prints them.
type TableColumn struct {
	Name, Type, Category string
}

// Tables returns the names of a database's tables, or none if there is no such database.
func (c *Conn) Tables(ctx context.Context, database string) (map[string]bool, error) {
	tables := map[string]bool{}
	statement := "show tables from " + QuoteName(strings.ToLower(database))
	err := c.EachRow(ctx, Table, statement, []string{"TableName"}, func(row []string) error {
		tables[row[0]] = true
		return nil
	})
	if hasCode(err, codeNoDatabase) {
		err = nil
	}
	return tables, err
}

// Columns returns the columns of a table, in order.
func (c *Conn) Columns(ctx context.Context, database, table string) (columns []TableColumn, err error) {
	statement := "describe " + QuoteTable(database, table)
	err = c.EachRow(ctx, Table, statement, []string{"ColumnName", "DataType", "Category"}, func(row []string) error {
		columns = append(columns, TableColumn{Name: row[0], Type: row[1], Category: row[2]})
		return nil
	})
	return columns, err
}
