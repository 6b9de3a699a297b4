package history

import (
	"fmt"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

var (
	// tableNames could all be nodes of a path. Servers create a table such as "7", but cannot query it.
	tableNames = []string{"meters", "t", "select", "表", "t_2", "7up"}
	// columnNames serve every category, so that a name can come back in another.
	columnNames = []string{"a", "b", "c", "id", "site", "from", "42", "x.y", "温度", "two words", `q"q`, "it's"}
)

const maxTables = 3

type table struct {
	database, name string
	columns        []Column
	needsTrace     bool
}

// String returns the table's full name, for SQL.
func (t *table) String() string { return iotdb.QuoteTable(t.database, t.name) }

func (t *table) columnsOf(category Category) []Column {
	return filter(t.columns, func(c Column) bool { return c.Category == category })
}

// rows puts the tags first. Otherwise 2.0.1-beta mixes up the columns of an insert of several rows.
func (t *table) rows(columns []Column) Rows {
	others := filter(columns, func(c Column) bool { return c.Category != Tag })
	return Rows{Database: t.database, Table: t.name, Columns: slices.Concat(t.columnsOf(Tag), others)}
}

func (g *generator) tableActions() []action {
	return []action{
		{32, g.insertIntoTable},
		{3, g.createTable},
		{5, g.addColumn},
		{3, g.retypeColumn},
		{2, g.setAttribute},
		{2, g.comment},
		{7, g.deleteRows},
		{1, g.deleteDevices},
		{4, g.dropColumn},
		{2, g.dropTable},
		{1, g.dropTableDatabase},
	}
}

// tableDatabase returns a database, which it creates if need be.
func (g *generator) tableDatabase() string {
	// None is named as a tree database is. 2.0.1-beta confuses plant with root.plant, and then cannot create series.
	database := fmt.Sprintf(pick(g, []string{"works%d", "works%d", "仓库%d"}), g.seed)
	if !slices.Contains(g.tableDatabases, database) {
		g.tableDatabases = append(g.tableDatabases, database)
		g.add(CreateDatabase, iotdb.Table, "create database %s%s", iotdb.QuoteName(database), g.tableTTL())
	}
	return database
}

// tableTTL returns a clause for a new table or its database, or mostly none.
func (g *generator) tableTTL() string {
	if g.oneIn(4) {
		return fmt.Sprintf(" with (ttl=%d)", longTTL+g.random.Int64N(1000))
	}
	return ""
}

func (g *generator) dropTableDatabase() {
	database := pick(g, g.tableDatabases)
	if database == "" {
		return
	}
	g.add(DropDatabase, iotdb.Table, "drop database %s", iotdb.QuoteName(database))
	g.tableDatabases = without(g.tableDatabases, database)
	g.tables = filter(g.tables, func(t *table) bool { return t.database != database })
}

func (g *generator) createTable() {
	if len(g.tables) < maxTables {
		g.createTableAt(g.tableDatabase(), pick(g, tableNames))
	}
}

func (g *generator) createTableAt(database, name string) {
	if slices.ContainsFunc(g.tables, func(t *table) bool { return t.database == database && t.name == name }) {
		return
	}
	t := &table{database: database, name: name}
	t.needsTrace = slices.Contains(g.droppedTables, t.String())
	g.tables = append(g.tables, t)
	categories := slices.Concat(
		slices.Repeat([]Category{Tag}, g.random.IntN(4)),
		slices.Repeat([]Category{Attribute}, g.random.IntN(2)),
		slices.Repeat([]Category{Field}, 1+g.random.IntN(5)),
	)
	shuffle(g, categories)
	var definitions []string
	for _, category := range categories {
		definitions = append(definitions, g.defineColumn(t, g.unusedName(columnNames, t.columns), category))
	}
	g.add(CreateTable, iotdb.Table, "create table %s(%s)%s", t, strings.Join(definitions, ", "), g.tableTTL())
	if !g.oneIn(6) {
		g.insertSome(InsertRows, t.rows(t.columns))
	}
}

// defineColumn notes a new column, and returns its definition in SQL.
func (g *generator) defineColumn(t *table, name string, category Category) string {
	column := Column{Name: name, Type: tsfile.String, Category: category}
	if category == Field {
		column.Type = pick(g, dataTypes)
	}
	t.columns = append(t.columns, column)
	return fmt.Sprintf("%s %s %s", iotdb.QuoteName(name), column.Type, category)
}

func (g *generator) addColumn() {
	if t := pick(g, g.tables); t != nil {
		g.addColumnNamed(t, g.unusedName(columnNames, t.columns))
	}
}

func (g *generator) addColumnNamed(t *table, name string) {
	if name == "" {
		return
	}
	category := pick(g, []Category{Field, Field, Field, Tag, Tag, Attribute})
	g.add(AddColumn, iotdb.Table, "alter table %s add column %s", t, g.defineColumn(t, name, category))
	if category == Tag {
		t.needsTrace = true
	}
}

func (g *generator) insertIntoTable() {
	t := pick(g, g.tables)
	if t == nil {
		return
	}
	columns := some(g, t.columnsOf(Field))
	if g.fillsFirstField {
		first := t.columnsOf(Field)[0]
		columns = slices.Insert(without(columns, first), 0, first)
	}
	if g.oneIn(2) {
		columns = append(columns, t.columnsOf(Attribute)...)
	}
	g.insertSome(pick(g, []Kind{InsertRow, InsertRows, InsertTablet}), t.rows(columns))
}

func (g *generator) retypeColumn() {
	t := pick(g, g.tables)
	if t == nil || !g.mayAlterType() {
		return
	}
	if column, ok := g.widen(t.columns); ok {
		g.add(RetypeColumn, iotdb.Table, "alter table %s alter column %s set data type %s", t, iotdb.QuoteName(column.Name), column.Type)
		t.needsTrace = true
	}
}

// tagConditions returns a condition for each of some tags. It returns none only if the table has no tags.
func (g *generator) tagConditions(tags []Column) (conditions []string) {
	shuffle(g, tags)
	count := min(len(tags), 1+g.random.IntN(2))
	for _, tag := range tags[:count] {
		test := " is null"
		if value := g.tagValue(); value != nil {
			test = " = " + literal(tag.Type, value)
		}
		conditions = append(conditions, iotdb.QuoteName(tag.Name)+test)
	}
	return conditions
}

func where(conditions []string) string {
	if len(conditions) == 0 {
		return ""
	}
	return " where " + strings.Join(conditions, " and ")
}

func (g *generator) setAttribute() {
	t := pick(g, filter(g.tables, func(t *table) bool { return len(t.columnsOf(Attribute)) > 0 }))
	if t == nil {
		return
	}
	attribute := iotdb.QuoteName(pick(g, t.columnsOf(Attribute)).Name)
	g.add(SetAttribute, iotdb.Table, "update %s set %s = %s%s", t, attribute, g.text(), where(g.tagConditions(t.columnsOf(Tag))))
}

func (g *generator) comment() {
	t := pick(g, g.tables)
	if t == nil || !g.features.Comments {
		return
	}
	g.add(Comment, iotdb.Table, "comment on table %s is %s", t, g.text())
	g.add(Comment, iotdb.Table, "comment on column %s.%s is %s", t, iotdb.QuoteName(pick(g, t.columns).Name), g.text())
}

func (g *generator) deleteRows() {
	t := pick(g, g.tables)
	if t == nil {
		return
	}
	var conditions []string
	if !g.oneIn(3) {
		conditions = g.tagConditions(t.columnsOf(Tag))
	}
	if !g.oneIn(6) {
		conditions = append(conditions, g.timeCondition())
	}
	g.deleteRowsOf(t, conditions)
}

func (g *generator) deleteRowsOf(t *table, conditions []string) {
	// When 2.0 flushes a device some of whose rows were deleted in memory, it moves values to later rows.
	g.avoidFaultyFlush()
	g.add(DeleteRows, iotdb.Table, "delete from %s%s", t, where(conditions))
}

// deleteDevices goes by the first tag alone. With the device (x, y), 2.0 also forgets the device (x, null),
// and hides its rows until the next is written.
func (g *generator) deleteDevices() {
	t := pick(g, g.tables)
	if t == nil {
		return
	}
	tags := t.columnsOf(Tag)
	condition := where(g.tagConditions(tags[:min(len(tags), 1)]))
	// 2.0 may fail to delete the devices whose tag is null, with status 507.
	if !strings.HasSuffix(condition, " is null") {
		g.add(DeleteDevices, iotdb.Table, "delete devices from %s%s", t, condition)
	}
}

// dropColumn often adds the column again, mostly with another type or category. No server drops a tag.
func (g *generator) dropColumn() {
	t := pick(g, g.tables)
	if t == nil {
		return
	}
	spareFields := t.columnsOf(Field)[1:]
	column := pick(g, slices.Concat(spareFields, t.columnsOf(Attribute)))
	if column.Name == "" {
		return
	}
	g.add(DropColumn, iotdb.Table, "alter table %s drop column %s", t, iotdb.QuoteName(column.Name))
	t.columns = without(t.columns, column)
	if g.oneIn(2) {
		g.addColumnNamed(t, column.Name)
		isSameType := t.columns[len(t.columns)-1].Type == column.Type
		if isSameType {
			g.avoidFaultyFlush()
		}
		g.insertSome(InsertRows, t.rows(t.columns))
	}
}

// dropTable often makes the table again, with other columns.
func (g *generator) dropTable() {
	t := pick(g, g.tables)
	if t == nil {
		return
	}
	g.add(DropTable, iotdb.Table, "drop table %s", t)
	g.tables = without(g.tables, t)
	g.droppedTables = append(g.droppedTables, t.String())
	if !g.oneIn(3) {
		g.createTableAt(t.database, t.name)
	}
}

func (g *generator) expireTable() {
	if t := pick(g, g.tables); t != nil {
		g.add(Expire, iotdb.Table, "alter table %s set properties ttl=%d", t, shortTTL)
	}
}
