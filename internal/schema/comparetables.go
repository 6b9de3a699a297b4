package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

const dropTableAdvice = "drop the table there if its rows are not needed, or load into another server"

func (c *comparison) compareTables() {
	for _, name := range sortedKeys(c.want.Tables) {
		if !c.have.release.hasTables() {
			if len(c.want.Databases) == 0 { // or else the conflict of its database says so
				c.cannotHold(name, "tables")
			}
			continue
		}
		want, have := c.heldTable(c.want.Tables[name]), c.have.Tables[name]
		conflicts := len(c.Conflicts)
		switch {
		case slices.Contains(c.have.viewNames(), name):
			c.differs(name, "this", "a table", "a view").advise("drop the view there")
		case have == nil:
			have = &Table{}
			c.add(createTableSQL(want))
			c.Summary.Tables++
			if want.TTL != nil && *want.TTL != Forever {
				c.Summary.TTLs++
			}
		default:
			c.compareTable(want, have)
		}
		if len(c.Conflicts) == conflicts {
			c.compareAttributes(want, have)
		}
	}
}

// heldTable returns a table as the destination can hold it.
func (c *comparison) heldTable(want *Table) *Table {
	release := c.have.release
	held := *want
	held.Columns = slices.Clone(want.Columns)
	hasComment := held.Comment != ""
	for i, column := range held.Columns {
		hasComment = hasComment || column.Comment != ""
		if !release.hasComments() {
			held.Columns[i].Comment = ""
		}
		if !release.hasType(column.Type) {
			c.cannotHold(want.fullName()+"."+column.Name, "type "+column.Type.String())
		}
	}
	if hasComment && !release.hasComments() {
		held.Comment = ""
		c.remains(want.fullName(), "tables whose comments are not carried, as the version of %s has none", "load into a newer server to keep them")
	}
	if timeColumn(want) != usualTimeColumn && !release.hasNamedTimeColumn() {
		c.cannotHold(want.fullName(), "time column of another name, such as "+timeColumn(want))
	}
	return &held
}

func (c *comparison) compareTable(want, have *Table) {
	name, alter := want.fullName(), "alter table "+quoteTable(want)
	// A device is the values of its tags in order, so only tags at the end may be absent on one side.
	wantTags, haveTags := want.Names(tsfile.Tag), have.Names(tsfile.Tag)
	shared := min(len(wantTags), len(haveTags))
	if !slices.Equal(wantTags[:shared], haveTags[:shared]) {
		c.differs(name, "the order of the tags", "("+strings.Join(wantTags, ", ")+")", "("+strings.Join(haveTags, ", ")+")").advise(dropTableAdvice)
	}
	steps := len(c.steps)
	for _, column := range want.Columns {
		has, exists := have.Column(column.Name)
		switch {
		case !exists && column.Category == tsfile.Time:
			c.differs(name, "the time column", column.Name, timeColumn(have)).advise(dropTableAdvice)
		case !exists:
			c.add(tableSQL(alter + " add column " + columnSQL(column)))
		case has.Type != column.Type || has.Category != column.Category:
			c.differs(name+"."+column.Name, "the column", fmt.Sprint(column.Type, " ", column.Category), fmt.Sprint(has.Type, " ", has.Category)).advise(dropTableAdvice)
		default:
			c.compareComment(name+"."+column.Name, "column "+quoteTable(want)+"."+iotdb.QuoteName(column.Name), column.Comment, has.Comment)
		}
	}
	c.compareComment(name, "table "+quoteTable(want), want.Comment, have.Comment)
	if len(c.steps) > steps {
		c.Summary.Tables++
	}
	c.compareTableTTL(name, alter, want.TTL, have.TTL)
}

// compareComment takes the thing by name, and as COMMENT ON names it.
func (c *comparison) compareComment(thing, target, want, have string) {
	switch {
	case want == "" || want == have:
	case have == "":
		c.add(tableSQL("comment on " + target + " is " + tableText(want)))
	default:
		c.remains(thing, "tables and columns that %s already has with another comment", "they keep it; COMMENT ON changes it")
	}
}

// compareAttributes sets the attribute values that the destination's devices lack.
func (c *comparison) compareAttributes(want, have *Table) {
	name := want.fullName()
	atPlaceholder := c.have.placeholders[name]
	if atPlaceholder.hasRows && !atPlaceholder.hasPoints {
		c.add(deletePlaceholdersSQL(want))
	}
	devices := c.devicesToSet(want, have)
	if len(devices) == 0 {
		return
	}
	columns := slices.Concat(want.columnsOf(tsfile.Tag), want.columnsOf(tsfile.Attribute))
	fields := slices.Concat(want.columnsOf(tsfile.Field), have.columnsOf(tsfile.Field))
	switch {
	case atPlaceholder.hasPoints:
		c.conflict(name, "%s has points at %s, where setting attribute values writes and deletes a row", c.have.name, placeholderTime).
			advise("set the values with UPDATE, or load into another server")
		return
	case len(fields) > 0:
		columns = append(columns, fields[0])
	case c.have.release.needsFieldToInsert():
		c.remains(name, "tables whose attribute values are not carried, as %s makes no device in a table without a FIELD column",
			"add a FIELD column at the source, and run the command again")
		return
	}
	for batch := range slices.Chunk(devices, batchSize) {
		c.add(attributesStep{table: want, columns: columns, devices: batch})
	}
	c.Summary.AttributeRows += len(devices)
}

// devicesToSet returns the devices that lack a value, each with the values that it is to have.
func (c *comparison) devicesToSet(want, have *Table) (devices []TableDevice) {
	// One list of tags starts with the other.
	tags := want.Names(tsfile.Tag)
	if haveTags := have.Names(tsfile.Tag); len(haveTags) > len(tags) {
		tags = haveTags
	}
	existing := map[string]TableDevice{}
	for _, device := range have.Devices {
		existing[device.condition(tags)] = device
	}
	wanted := map[string]TableDevice{}
	for _, device := range want.Devices {
		wanted[device.condition(tags)] = device
	}
	for _, condition := range sortedKeys(wanted) {
		device, has := wanted[condition], existing[condition]
		missing, different := comparePairs(device, has)
		where := enclose(" where ", condition, "")
		for _, column := range sortedKeys(different) {
			c.differs(want.fullName()+where, "the attribute "+column, device.literal(column), has.literal(column)).
				advise("if the source is right, run there: update %s set %s = %s%s", quoteTable(want), iotdb.QuoteName(column), device.literal(column), where)
		}
		if len(missing) > 0 {
			// An insert of null could erase a value that only the destination has.
			maps.Copy(missing, has)
			devices = append(devices, missing)
		}
	}
	return devices
}

// condition writes the condition that picks out a device, which also serves as its key.
func (d TableDevice) condition(tags []string) string {
	terms := make([]string, len(tags))
	for i, tag := range tags {
		operator := " = "
		if !d.has(tag) {
			operator = " is "
		}
		terms[i] = iotdb.QuoteName(tag) + operator + d.literal(tag)
	}
	return strings.Join(terms, " and ")
}
