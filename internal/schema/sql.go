package schema

import (
	"fmt"
	"strings"
	"time"

	"tsload/internal/iotdb"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// Every name and value that enters a statement here goes through one of the quoting functions.

const (
	allBelow  = ".**"
	wholeTree = "root" + allBelow
)

// quotePattern writes a path that may end in the wildcard ".**".
func quotePattern(pattern string) string {
	path, isWildcard := strings.CutSuffix(pattern, allBelow)
	if isWildcard {
		return iotdb.QuotePath(path) + allBelow
	}
	return iotdb.QuotePath(path)
}

// quoteIdentifier writes the name of a template or user. Unlike a node, it is kept without backquotes.
func quoteIdentifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quoteTable(t *Table) string { return iotdb.QuoteTable(t.Database, t.Name) }

// tableText writes a string for the table dialect, with escapes if the CLI could not take it otherwise.
func tableText(text string) string {
	if fitsCLI(text) {
		return iotdb.QuoteText(text)
	}
	return "U&" + iotdb.QuoteText(escapeForCLI(strings.ReplaceAll(text, `\`, `\\`), `\%04X`))
}

// createDatabaseSQL leaves out the TTL. Given here for a table database x, it would also expire the tree's root.x.
func createDatabaseSQL(d Database) Statement {
	var settings []string
	if d.PartitionIntervalMS != 0 {
		settings = append(settings, fmt.Sprintf("time_partition_interval=%d", d.PartitionIntervalMS))
	}
	settings = append(settings, regionSettings(d, Database{})...)
	with := strings.Join(settings, ", ")
	if d.IsTree() {
		return treeSQL("create database " + iotdb.QuotePath(d.Name) + enclose(" with ", with, ""))
	}
	return tableSQL("create database " + iotdb.QuoteName(d.Name) + enclose(" with (", with, ")"))
}

// regionSettings lists the numbers of region groups that are wanted higher than they are.
func regionSettings(want, have Database) (settings []string) {
	if want.SchemaRegions > have.SchemaRegions {
		settings = append(settings, fmt.Sprintf("schema_region_group_num=%d", want.SchemaRegions))
	}
	if want.DataRegions > have.DataRegions {
		settings = append(settings, fmt.Sprintf("data_region_group_num=%d", want.DataRegions))
	}
	return settings
}

// enclose puts a clause between its opening and closing words, unless it is empty.
func enclose(opening, clause, closing string) string {
	if clause == "" {
		return ""
	}
	return opening + clause + closing
}

func pairsSQL(pairs map[string]string) string {
	var list []string
	for _, key := range sortedKeys(pairs) {
		list = append(list, iotdb.QuoteText(key)+"="+iotdb.QuoteText(pairs[key]))
	}
	return strings.Join(list, ", ")
}

func labelsSQL(tags, attributes map[string]string) string {
	return enclose(" tags(", pairsSQL(tags), ")") + enclose(" attributes(", pairsSQL(attributes), ")")
}

// seriesSQL writes a series from its name on.
func seriesSQL(s iotdb.NewSeries) string {
	sql := treepath.Quote(s.Name)
	if s.Alias != "" {
		sql += "(" + treepath.Quote(s.Alias) + ")"
	}
	sql += fmt.Sprintf(" with datatype=%v, encoding=%v, compressor=%v", s.Type, s.Encoding, s.Compression)
	return sql + enclose(", ", pairsSQL(s.Properties), "") + labelsSQL(s.Tags, s.Attributes)
}

func seriesListSQL(series []iotdb.NewSeries) string {
	var list []string
	for _, s := range series {
		list = append(list, seriesSQL(s))
	}
	return enclose(" (", strings.Join(list, ", "), ")")
}

func createSeriesSQL(s iotdb.NewSeries) Statement {
	return treeSQL("create timeseries " + iotdb.QuotePath(s.Device) + "." + seriesSQL(s))
}

func createAlignedSQL(series []iotdb.NewSeries) Statement {
	return treeSQL("create aligned timeseries " + iotdb.QuotePath(series[0].Device) + seriesListSQL(series))
}

// upsertSQL adds an alias, tags and attributes to a series. It returns false if there are none.
func upsertSQL(path string, s Series) (Statement, bool) {
	clauses := labelsSQL(s.Tags, s.Attributes)
	if s.Alias != "" {
		clauses = " alias=" + treepath.Quote(s.Alias) + clauses
	}
	return treeSQL("alter timeseries " + iotdb.QuotePath(path) + " upsert" + clauses), clauses != ""
}

func createTemplateSQL(t *Template, series []iotdb.NewSeries) Statement {
	sql := "create device template " + quoteIdentifier(t.Name)
	if t.Aligned != nil && *t.Aligned {
		sql += " aligned"
	}
	return treeSQL(sql + seriesListSQL(series))
}

func setTTLSQL(pattern string, ttl TTL) Statement {
	return treeSQL("set ttl to " + quotePattern(pattern) + " " + ttl.String())
}

func ttlProperty(ttl TTL) string {
	if ttl == Forever {
		return "ttl='INF'"
	}
	return "ttl=" + ttl.String()
}

func commentSQL(comment string) string {
	if comment == "" {
		return ""
	}
	return " comment " + tableText(comment)
}

func columnSQL(c Column) string {
	return fmt.Sprintf("%s %v %v%s", iotdb.QuoteName(c.Name), c.Type, c.Category, commentSQL(c.Comment))
}

func createTableSQL(t *Table) Statement {
	var columns []string
	for i, column := range t.Columns {
		// Every server adds this column by itself, so it need not be said in a way that all of them take.
		isUsualTime := i == 0 && column == Column{Name: usualTimeColumn, Type: tsfile.Timestamp, Category: tsfile.Time}
		if !isUsualTime {
			columns = append(columns, columnSQL(column))
		}
	}
	sql := "create table " + quoteTable(t) + " (" + strings.Join(columns, ", ") + ")" + commentSQL(t.Comment)
	if t.TTL != nil {
		sql += " with (" + ttlProperty(*t.TTL) + ")"
	}
	return tableSQL(sql)
}

const usualTimeColumn = "time"

// placeholderInstant is the time of the rows that make devices. Every precision can hold it, no TTL has
// passed it, and its partition is far from real data.
var placeholderInstant = time.Date(2261, time.July, 13, 17, 19, 23, 29e6, time.UTC)

var placeholderTime = placeholderInstant.Format("2006-01-02T15:04:05.000-07:00")

func timeColumn(t *Table) string {
	if names := t.Names(tsfile.Time); len(names) > 0 {
		return names[0]
	}
	return usualTimeColumn
}

func selectPlaceholdersSQL(t *Table) string {
	return "select * from " + quoteTable(t) + " where " + iotdb.QuoteName(timeColumn(t)) + " = " + placeholderTime
}

// deletePlaceholdersSQL says "time", as DELETE knows the time column by no other name.
func deletePlaceholdersSQL(t *Table) Statement {
	return tableSQL("delete from " + quoteTable(t) + " where time = " + placeholderTime)
}

func insertPlaceholdersSQL(t *Table, columns []Column, devices []TableDevice) Statement {
	var sql strings.Builder
	sql.WriteString("insert into " + quoteTable(t) + " (" + iotdb.QuoteName(timeColumn(t)))
	for _, column := range columns {
		sql.WriteString(", " + iotdb.QuoteName(column.Name))
	}
	sql.WriteString(") values ")
	for i, device := range devices {
		if i > 0 {
			sql.WriteString(", ")
		}
		sql.WriteString("(" + placeholderTime)
		for _, column := range columns {
			sql.WriteString(", " + device.literal(column.Name))
		}
		sql.WriteString(")")
	}
	return tableSQL(sql.String())
}

// literal writes the device's value of a column.
func (d TableDevice) literal(column string) string {
	if !d.has(column) {
		return "null"
	}
	return tableText(d[column])
}
