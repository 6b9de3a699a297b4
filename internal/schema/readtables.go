package schema

import (
	"context"
	"slices"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// beingDropped is the status of a table or column whose dropping has not finished.
const beingDropped = "PRE_DELETE"

// readTables adds those tables of a database that are wanted.
func (r *reader) readTables(ctx context.Context, database string, wanted func(name string) bool) error {
	var tables []*Table
	err := query(ctx, r.conn, iotdb.Table, "show tables details from "+iotdb.QuoteName(database), func(row *row) {
		table := &Table{Database: database, Name: row.text("TableName"), Comment: row.optionalText("Comment"), TTL: new(row.ttl("TTL(ms)"))}
		kind := row.optionalText("TableType")
		switch {
		case !wanted(table.Name) || row.text("Status") == beingDropped:
		case kind != "" && kind != "BASE TABLE":
			r.schema.omit(views, table.fullName())
		default:
			tables = append(tables, table)
		}
	})
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := r.readColumns(ctx, table); err != nil {
			return err
		}
		if err := r.readTableDevices(ctx, table); err != nil {
			return err
		}
		r.schema.Tables[table.fullName()] = table
	}
	return nil
}

func (r *reader) readColumns(ctx context.Context, table *Table) error {
	return query(ctx, r.conn, iotdb.Table, "describe "+quoteTable(table)+" details", func(row *row) {
		if row.text("Status") == beingDropped {
			return
		}
		table.Columns = append(table.Columns, Column{
			Name:     row.text("ColumnName"),
			Type:     named(row, "DataType", dataTypes),
			Category: named(row, "Category", categories),
			Comment:  row.optionalText("Comment"),
		})
	})
}

func (r *reader) readTableDevices(ctx context.Context, table *Table) error {
	tags, attributes := table.Names(tsfile.Tag), table.Names(tsfile.Attribute)
	if len(attributes) == 0 {
		return nil
	}
	columns := slices.Concat(tags, attributes)
	return query(ctx, r.conn, iotdb.Table, "show devices from "+quoteTable(table), func(row *row) {
		device := TableDevice{}
		for _, name := range columns {
			if value, present := row.cell(name); present {
				device[name] = string(value.Bytes)
			}
		}
		if slices.ContainsFunc(attributes, device.has) {
			table.Devices = append(table.Devices, device)
		}
	})
}

func (d TableDevice) has(column string) bool {
	_, present := d[column]
	return present
}
