package iotdbtest

import (
	"slices"
	"strconv"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/treepath"
)

type verb int

const (
	selectRows verb = iota
	showClusterID
	showVariables
	showDatabases
	showDevices
	showTimeseries
	showTables
	showTemplates
	describeTable
	createDatabase
	showTime
	showTTLs
	setTTL
	unsetTTL
	listPrivileges
	deleteData
)

// A query is a parsed statement:
//
//	both:   show clusterid | show variables | list privileges of user name
//	tree:   show databases [details] [path] | create database path | show devices [path] | show timeseries [path]
//	        show device templates | show paths set device template name | show nodes in device template name
//	        select item,... from path,... [where condition] [align by device]
//	        delete from path,... [where condition]
//	        show current_timestamp | show all ttl | set ttl to path ttl | unset ttl from path
//	table:  show databases [details] | create database [if not exists] name
//	        show tables from name | describe name.name | alter table name.name set properties ttl = ttl
//	        delete from name.name [where condition]
//	        select item,... from name.name [where condition] [group by name,...] [order by key,...]
//
//	item:       column | count(column)           where a column is a path or a name, or *
//	condition:  tests joined by and, or and brackets. In the tree they are all of time.
//	test:       name is [not] null | name in (literal,...) | name comparison literal
//	key:        name | cast(name as int64)
//	literal:    a whole number | 'text'
//	ttl:        milliseconds | INF | 'INF'
type query struct {
	verb  verb
	items []item
	// from has the tree's patterns, or one path: a database, and its table if the verb needs one.
	from  []path
	where condition
	// tested lists the columns that the condition reads.
	tested           []string
	groupBy, orderBy []string
	alignByDevice    bool
	ttlMS            int64
	ifNotExists      bool
}

// A path has its nodes in the form in which a server keeps them, so that only a wildcard is * or **.
type path []string

type item struct {
	column path
	count  bool
}

// A condition tests a row, which gives the cell of each column. With no "not" in the grammar, a
// comparison with null can simply be false.
type condition func(cellOf func(column string) cell) bool

func (q *query) counts() bool {
	return slices.ContainsFunc(q.items, func(i item) bool { return i.count })
}

type parser struct {
	tokens
	query
	tree bool
}

func parse(dialect iotdb.Dialect, sql string) (*query, *refusal) {
	p := parser{tokens: tokenize(sql), tree: dialect != iotdb.Table}
	p.statement()
	if p.peek() != "" {
		p.fail("the end")
	}
	return &p.query, p.refused
}

func (p *parser) statement() {
	switch {
	case p.accept("select"):
		p.verb = selectRows
		p.selection()
	case p.accept("delete"):
		p.verb = deleteData
		p.fromWhere()
	case p.accept("show", "clusterid"):
		p.verb = showClusterID
	case p.accept("show", "variables"):
		p.verb = showVariables
	case p.accept("show", "databases"):
		p.verb = showDatabases
		p.accept("details")
		if p.tree {
			p.from = []path{p.optionalPattern()}
		}
	case p.tree && p.accept("create", "database"):
		p.verb = createDatabase
		p.from = []path{p.pattern()}
	case !p.tree && p.accept("create", "database"):
		p.verb = createDatabase
		p.ifNotExists = p.accept("if", "not", "exists")
		p.from = []path{{p.name()}}
	case p.tree && p.accept("show", "device", "templates"):
		p.verb = showTemplates
	case p.tree && (p.accept("show", "paths", "set", "device", "template") || p.accept("show", "nodes", "in", "device", "template")):
		p.verb = showTemplates
		p.node()
	case p.accept("list", "privileges", "of", "user"):
		p.verb = listPrivileges
		p.rest = nil
	case p.tree && p.accept("show", "current_timestamp"):
		p.verb = showTime
	case p.tree && p.accept("show", "all", "ttl"):
		p.verb = showTTLs
	case p.tree && p.accept("set", "ttl", "to"):
		p.verb = setTTL
		p.from = []path{p.pattern()}
		p.ttlMS = p.ttl()
	case p.tree && p.accept("unset", "ttl", "from"):
		p.verb = unsetTTL
		p.from = []path{p.pattern()}
	case !p.tree && p.accept("alter", "table"):
		p.verb = setTTL
		p.from = []path{p.tableName()}
		if !p.accept("set", "properties", "ttl", "=") {
			p.fail("set properties ttl =")
		}
		p.ttlMS = p.ttl()
	case p.tree && p.accept("show", "devices"):
		p.verb = showDevices
		p.from = []path{p.optionalPattern()}
	case p.tree && p.accept("show", "timeseries"):
		p.verb = showTimeseries
		p.from = []path{p.optionalPattern()}
	case !p.tree && p.accept("show", "tables", "from"):
		p.verb = showTables
		p.from = []path{{p.name()}}
	case !p.tree && p.accept("describe"):
		p.verb = describeTable
		p.from = []path{p.tableName()}
	default:
		p.fail("a statement that it knows")
	}
}

func (p *parser) ttl() int64 {
	if p.accept("INF") || p.accept("'INF'") {
		return infinite
	}
	return p.literal().Bits
}

func (p *parser) selection() {
	p.items = separated(&p.tokens, ",", p.item)
	p.fromWhere()
	if p.tree {
		p.alignByDevice = p.accept("align", "by", "device")
		return
	}
	if p.accept("group", "by") {
		p.groupBy = separated(&p.tokens, ",", p.name)
	}
	if p.accept("order", "by") {
		p.orderBy = separated(&p.tokens, ",", p.orderKey)
	}
}

// orderKey takes a cast for its column, which has the same order.
func (p *parser) orderKey() string {
	if !p.accept("cast", "(") {
		return p.name()
	}
	column := p.name()
	if !p.accept("as", "int64", ")") {
		p.fail("as int64)")
	}
	return column
}

func (p *parser) fromWhere() {
	p.expect("from")
	if p.tree {
		p.from = separated(&p.tokens, ",", p.pattern)
	} else {
		p.from = []path{p.tableName()}
	}
	p.where = func(func(string) cell) bool { return true }
	if p.accept("where") {
		p.where = p.anyOf()
	}
}

func (p *parser) item() item {
	i := item{count: p.accept("count", "(")}
	switch {
	case p.tree:
		i.column = p.pattern()
	case !p.accept("*"):
		// A table's * has no name, as a column can be called "*".
		i.column = path{p.name()}
	}
	if i.count {
		p.expect(")")
	}
	return i
}

func (p *parser) optionalPattern() path {
	if p.peek() == "" {
		return path{"root", "**"}
	}
	return p.pattern()
}

func (p *parser) pattern() path { return separated(&p.tokens, ".", p.node) }

func (p *parser) node() string {
	next := p.peek()
	if p.accept("*") || p.accept("**") {
		return next
	}
	if _, ok := p.quoted("`"); ok {
		return treepath.Stored(next)
	}
	return p.word()
}

func (p *parser) tableName() path {
	database := p.name()
	p.expect(".")
	return path{database, p.name()}
}

// name reads the name of a database, table or column, whose case does not count.
func (p *parser) name() string {
	name, ok := p.quoted(`"`)
	if !ok {
		name = p.word()
	}
	return strings.ToLower(name)
}

func (p *parser) anyOf() condition {
	parts := separated(&p.tokens, "or", p.allOf)
	return func(cellOf func(string) cell) bool {
		return slices.ContainsFunc(parts, func(holds condition) bool { return holds(cellOf) })
	}
}

func (p *parser) allOf() condition {
	parts := separated(&p.tokens, "and", p.test)
	return func(cellOf func(string) cell) bool {
		return !slices.ContainsFunc(parts, func(holds condition) bool { return !holds(cellOf) })
	}
}

func (p *parser) test() condition {
	if p.accept("(") {
		inner := p.anyOf()
		p.expect(")")
		return inner
	}
	column := p.name()
	p.tested = append(p.tested, column)
	holds := p.predicate()
	return func(cellOf func(string) cell) bool { return holds(cellOf(column)) }
}

// comparisons has the results of cell.compare for which each operator holds.
var comparisons = map[string][]int{"<": {-1}, "<=": {-1, 0}, "=": {0}, ">=": {0, 1}, ">": {1}, "!=": {-1, 1}, "<>": {-1, 1}}

func (p *parser) predicate() func(cell) bool {
	switch {
	case p.accept("is", "null"):
		return func(c cell) bool { return !c.present }
	case p.accept("is", "not", "null"):
		return func(c cell) bool { return c.present }
	case p.accept("in", "("):
		values := separated(&p.tokens, ",", p.literal)
		p.expect(")")
		return func(c cell) bool {
			return slices.ContainsFunc(values, func(value cell) bool { return c.compare(value) == 0 })
		}
	}
	operator := p.peek()
	orders, ok := comparisons[operator]
	if !ok {
		p.fail("a comparison")
	}
	p.expect(operator)
	value := p.literal()
	return func(c cell) bool { return c.present && slices.Contains(orders, c.compare(value)) }
}

func (p *parser) literal() cell {
	if text, ok := p.quoted("'"); ok {
		return textCell(text)
	}
	digits := p.peek()
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		p.fail("a whole number or a text")
	}
	p.expect(digits)
	return integerCell(n)
}
