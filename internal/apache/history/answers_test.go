//go:build e2e && unix

package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tsload/internal/iotdb"
)

// facts map a question, such as a series and a time, to a server's answer.
type facts map[string]string

// answers are all that SQL tells of a server. They are gathered without any of tsload's code for files.
type answers struct {
	// points has a tree's points and a table's rows.
	points facts
	// aggregates has what a server takes from the statistics in its files where it can.
	aggregates facts
	// structure has databases, devices, series, tables and columns. Files tell of those that have data.
	structure facts
	// details has the schema that no file carries.
	details facts
}

func (c *client) answers() answers {
	a := answers{points: facts{}, aggregates: facts{}, structure: facts{}, details: facts{}}
	for _, database := range c.databases(iotdb.Tree) {
		a.structure["database "+database] = "exists"
		c.askTreeSchema(a, iotdb.QuotePath(database))
		c.askTreeData(a, iotdb.QuotePath(database))
	}
	c.askTemplates(a)
	for _, r := range c.query(iotdb.Tree, "show all ttl") {
		if !isServersOwn(r.text("Device")) {
			a.details["TTL of "+r.text("Device")] = r.text("TTL(ms)")
		}
	}
	if c.hasTables() {
		c.askTableDatabases(a)
	}
	return a
}

func (c *client) askTreeSchema(a answers, database string) {
	// A database can be a device itself, which ** does not match.
	for _, pattern := range []string{database, database + ".**"} {
		for _, r := range c.query(iotdb.Tree, "show devices "+pattern) {
			a.structure["device "+r.text("Device")] = "aligned: " + r.text("IsAligned")
			a.details["template of "+r.text("Device")] = r.text("Template")
		}
	}
	for _, r := range c.query(iotdb.Tree, "show timeseries "+database+".**") {
		path := r.text("Timeseries")
		a.structure["series "+path] = r.text("DataType") + " in " + r.text("Database")
		a.details["encoding of "+path] = r.text("Encoding") + " " + r.text("Compression")
		a.details["alias of "+path] = r.text("Alias")
		a.details["tags of "+path] = sortedPairs(r.text("Tags"))
		a.details["attributes of "+path] = sortedPairs(r.text("Attributes"))
	}
}

// sortedPairs puts a server's {"key":"value",...} in order. That is not JSON, since it escapes nothing.
func sortedPairs(text string) string {
	pairs := strings.Split(strings.TrimSuffix(strings.TrimPrefix(text, `{"`), `"}`), `","`)
	slices.Sort(pairs)
	return strings.Join(pairs, `","`)
}

func (c *client) askTreeData(a answers, database string) {
	for _, r := range c.query(iotdb.Tree, "select ** from "+database) {
		for path, value := range r.cells {
			// A point that comes twice must not hide behind itself.
			a.points[fmt.Sprintf("%s at %d", path, r.time)] += value.String()
		}
	}
	const aggregates = "count(**), min_time(**), max_time(**), first_value(**), last_value(**)"
	for _, r := range c.query(iotdb.Tree, "select "+aggregates+" from "+database) {
		for aggregate, value := range r.cells {
			isCountOfNothing := strings.HasPrefix(aggregate, "count(") && value.value.Bits == 0
			if !isCountOfNothing {
				a.aggregates[aggregate] = value.String()
			}
		}
	}
	for _, r := range c.query(iotdb.Tree, "select last ** from "+database) {
		last := fmt.Sprintf("%s at %d", r.text("DataType"), r.time)
		// This value is a text, and releases print a BLOB differently.
		if r.text("DataType") != "BLOB" {
			last += fmt.Sprintf(": %q", r.text("Value"))
		}
		a.aggregates["last "+r.text("Timeseries")] = last
	}
}

func (c *client) askTemplates(a answers) {
	for _, template := range c.column(iotdb.Tree, "show device templates", "TemplateName") {
		for _, r := range c.query(iotdb.Tree, "show nodes in device template "+template) {
			a.details[template+" has "+r.text("ChildNodes")] = r.text("DataType") + " " + r.text("Encoding") + " " + r.text("Compression")
		}
		for _, path := range c.column(iotdb.Tree, "show paths set device template "+template, "Paths") {
			a.details["template set on "+path] = template
		}
	}
}

func (c *client) askTableDatabases(a answers) {
	for _, r := range c.query(iotdb.Table, "show databases") {
		database := r.text("Database")
		if database == "information_schema" {
			continue
		}
		a.structure["database "+database] = "exists"
		a.details["TTL of "+database] = r.text("TTL(ms)")
		for _, r := range c.query(iotdb.Table, "show tables details from "+iotdb.QuoteName(database)) {
			table := iotdb.QuoteTable(database, r.text("TableName"))
			a.structure["table "+table] = "exists"
			a.details["TTL of "+table] = r.text("TTL(ms)")
			a.details["comment on "+table] = r.text("Comment")
			columns := c.askColumns(a, table)
			c.askRows(a, table, columns)
		}
	}
}

// askColumns returns the names of a table's columns, by category.
func (c *client) askColumns(a answers, table string) map[Category][]string {
	columns := map[Category][]string{}
	var order []string
	for _, r := range c.query(iotdb.Table, "describe "+table+" details") {
		name := r.text("ColumnName")
		category := Category(strings.ToLower(r.text("Category")))
		columns[category] = append(columns[category], name)
		order = append(order, name)
		a.structure[fmt.Sprintf("column %s.%q", table, name)] = r.text("DataType") + " " + r.text("Category")
		a.details[fmt.Sprintf("comment on %s.%q", table, name)] = r.text("Comment")
	}
	a.details["columns of "+table] = fmt.Sprintf("%q", order)
	return columns
}

func (c *client) askRows(a answers, table string, columns map[Category][]string) {
	rows := c.query(iotdb.Table, "select * from "+table)
	for _, r := range rows {
		key := fmt.Sprintf("%s%s at %d", table, r.only(columns[Tag]), r.cells["time"].value.Bits)
		// A row that comes twice must not hide behind itself.
		a.points[key] += "row " + r.only(columns[Field])
	}
	if len(columns[Attribute]) > 0 {
		for _, r := range c.query(iotdb.Table, "show devices from "+table) {
			a.details["attributes of "+table+r.only(columns[Tag])] = r.only(columns[Attribute])
		}
	}
	counts := []string{`count(*) as "*"`}
	for _, field := range columns[Field] {
		counts = append(counts, fmt.Sprintf("count(%[1]s) as %[1]s", iotdb.QuoteName(field)))
	}
	for _, r := range c.query(iotdb.Table, "select "+strings.Join(counts, ", ")+" from "+table) {
		for column, count := range r.cells {
			if column == "*" && c.countsByRows {
				count.value.Bits = int64(len(rows))
			}
			if count.value.Bits != 0 {
				a.aggregates[fmt.Sprintf("count(%s) of %s", column, table)] = count.String()
			}
		}
	}
}

// only prints those of the named columns that are not null, or nothing if all are.
func (r row) only(columns []string) string {
	var cells []string
	for _, name := range slices.Sorted(slices.Values(columns)) {
		if value, ok := r.cells[name]; ok {
			cells = append(cells, fmt.Sprintf("[%s: %s]", name, value))
		}
	}
	return strings.Join(cells, "")
}

// differences lists the questions to which two servers give different answers. No answer equals an empty one.
func differences(source, destination facts) (lines []string) {
	questions := maps.Clone(source)
	maps.Copy(questions, destination)
	for _, question := range slices.Sorted(maps.Keys(questions)) {
		if source[question] != destination[question] {
			lines = append(lines, fmt.Sprintf("%s: source {%s}, destination {%s}", question, source[question], destination[question]))
		}
	}
	return lines
}

// limitedTo returns the facts for those questions that the others answer too.
func (f facts) limitedTo(others facts) facts {
	common := maps.Clone(f)
	maps.DeleteFunc(common, func(question, _ string) bool { return others[question] == "" })
	return common
}
