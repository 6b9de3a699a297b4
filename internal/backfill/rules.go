package backfill

import (
	"slices"
	"strings"

	"tsload/internal/csvfile"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/timetext"
	"tsload/internal/tsfile"
)

// Flags say how files are read.
type Flags = manifest.RowFlags

// The values of --quoting. Guarded is standard, with the apostrophe that tsload puts before a formula.
const (
	StandardQuoting = "standard"
	GuardedQuoting  = "guarded"
	IoTDBQuoting    = "iotdb"
)

// rules are flags that have been understood.
type rules struct {
	Flags
	precision partition.Precision
	// times follows --time-format, and plainTimes does not.
	times, plainTimes *timetext.Parser
	types             []typeRule
	into              template
	// serverTags are those that the table has on a server, if no flag names any.
	serverTags []string
	// mark is the decimal mark, or 0 if each file is to show its own.
	mark byte
}

// A typeRule is one --type.
type typeRule struct {
	column   string
	dataType tsfile.DataType
}

// otherColumns stands in --type for those that nothing else gives a type.
const otherColumns = "*"

// Besides IoTDB's types, a column can have none yet, or be left out.
const (
	noType   tsfile.DataType = 254
	skipType tsfile.DataType = 255
)

var dataTypes = []tsfile.DataType{
	tsfile.Boolean, tsfile.Int32, tsfile.Int64, tsfile.Float, tsfile.Double, tsfile.Text, tsfile.String, tsfile.Blob, tsfile.Date, tsfile.Timestamp,
	tsfile.Object,
}

// ParseType returns the type that a name stands for, in any case.
func ParseType(name string) (tsfile.DataType, bool) {
	name = strings.TrimSpace(name)
	for _, t := range dataTypes {
		if strings.EqualFold(name, t.String()) {
			return t, true
		}
	}
	return noType, false
}

// Check fails if the flags are wrong whatever the files are.
func Check(flags Flags) error {
	_, err := newRules(flags, partition.Default.Precision)
	return err
}

func wrongFlag(format string, args ...any) *fault.Error {
	return fault.New(fault.BadUsage, "", format, args...)
}

func newRules(flags Flags, precision partition.Precision) (r *rules, err error) {
	r = &rules{Flags: flags, precision: precision}
	if err := r.checkDestination(); err != nil {
		return nil, err
	}
	if err := r.readDialect(); err != nil {
		return nil, err
	}
	if err := r.readTypes(); err != nil {
		return nil, err
	}
	if flags.Into != "" {
		r.into, err = parseTemplate(flags.Into)
		if err != nil {
			return nil, err
		}
	}
	r.times, err = timetext.New(precision, flags.Timezone, flags.TimeFormat)
	if err != nil {
		return nil, err
	}
	r.plainTimes, err = timetext.New(precision, flags.Timezone, "")
	return r, err
}

func (r *rules) checkDestination() error {
	switch {
	case r.Table != "" && r.Into != "":
		return wrongFlag("--table does not go with --into").Advise("rows go either to a table or to devices of the tree")
	case r.Table != "" && r.Aligned:
		return wrongFlag("--aligned does not go with --table").Advise("leave it out, as the devices of a table are always aligned")
	case r.Into != "" && len(r.Tags) > 0:
		return wrongFlag("--tags does not go with --into").Advise("name the columns in the path, as in --into 'root.plant.{%s}'", r.Tags[0])
	case strings.Contains(r.Table, "."):
		return wrongFlag("--table %q has a dot", r.Table).Advise("name only the table; `tsload load` takes its database from the end of the URL, and a device of the tree from --into")
	}
	for i, tag := range r.Tags {
		isSame := func(other string) bool { return strings.EqualFold(tag, other) }
		if tag == "" || slices.ContainsFunc(r.Tags[:i], isSame) {
			return wrongFlag("--tags has an empty name, or one twice").Advise("list the columns with commas between them")
		}
	}
	return nil
}

func (r *rules) readDialect() error {
	switch strings.ToLower(r.Decimal) {
	case "":
	case "point", ".":
		r.mark = '.'
	case "comma", ",":
		r.mark = ','
	default:
		return wrongFlag("--decimal is point or comma, not %q", r.Decimal)
	}
	r.Quoting = strings.ToLower(r.Quoting)
	if !slices.Contains([]string{"", StandardQuoting, GuardedQuoting, IoTDBQuoting}, r.Quoting) {
		return wrongFlag("--quoting is standard, guarded or iotdb, not %q", r.Quoting)
	}
	if r.Encoding == "" {
		return nil
	}
	return csvfile.CheckEncoding(r.Encoding)
}

func (r *rules) readTypes() error {
	for _, text := range r.Types {
		list, ok := parseTypeRules(strings.Split(text, ","))
		if !ok {
			list, ok = parseTypeRules([]string{text}) // the column's name may have a comma
		}
		if !ok {
			return wrongFlag("--type %q is not COLUMN=TYPE", text).
				Advise("a type is BOOLEAN, INT32, INT64, FLOAT, DOUBLE, TEXT, STRING, BLOB, DATE or TIMESTAMP, and SKIP leaves the column out")
		}
		for _, rule := range list {
			contradicts := func(other typeRule) bool { return other.column == rule.column && other != rule }
			if slices.ContainsFunc(r.types, contradicts) {
				return wrongFlag("--type gives the column %q two types", rule.column)
			}
			r.types = append(r.types, rule)
		}
	}
	return nil
}

func parseTypeRules(texts []string) (list []typeRule, ok bool) {
	for _, text := range texts {
		at := strings.LastIndexByte(text, '=')
		if at <= 0 {
			return nil, false
		}
		name := strings.TrimSpace(text[at+1:])
		t, isType := ParseType(name)
		if strings.EqualFold(name, "skip") {
			t, isType = skipType, true
		}
		if !isType || t == tsfile.Object {
			return nil, false
		}
		list = append(list, typeRule{column: strings.TrimSpace(text[:at]), dataType: t})
	}
	return list, true
}

// typeOfOthers returns noType unless --type names otherColumns.
func (r *rules) typeOfOthers() tsfile.DataType {
	for _, rule := range r.types {
		if rule.column == otherColumns {
			return rule.dataType
		}
	}
	return noType
}

// tableName returns the table as IoTDB keeps it.
func (r *rules) tableName() string { return strings.ToLower(strings.TrimSpace(r.Table)) }

// names reports whether a flag takes the time or the device from a column.
func (r *rules) names(column string) bool {
	named := slices.Concat([]string{r.TimeColumn}, r.Tags, r.serverTags, r.into.columns)
	return slices.ContainsFunc(named, func(name string) bool { return strings.EqualFold(name, column) })
}
