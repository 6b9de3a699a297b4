package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/privilege"
)

// An Omission is the things of one kind that a server has, and that are not carried.
type Omission struct {
	Kind  string   `json:"kind"`
	Names []string `json:"names"`
	// Unseen is the reason if it would not list them, or perhaps not all.
	Unseen string `json:"unseen,omitempty"`
}

const filteredForOthers = "only " + privilege.Administrator + " is sure to be shown them all"

// The kinds that reading the schema itself comes across.
const (
	views                 = "views"
	unusedTemplates       = "unused templates"
	seriesBesideTemplates = "series that a device has besides its template's"
	unclearTags           = "unclear tags"
	unclearAttributes     = "unclear attributes"
	unknownAlignments     = "template alignments"
)

// The kinds that a shape causes.
const (
	nestedDatabases = "nested databases"
	lostTemplates   = "templates under new names"
	joinedTTLs      = "joined TTLs"
	lostLabels      = "labels of fields"
	templatesOfRows = "templates of table devices"
)

// wordings has the kinds that are carried, but perhaps not as they were, or that cannot be created again.
var wordings = map[string]struct{ message, advice string }{
	nestedDatabases: {
		"databases that would lie in another under their new names",
		"their series go into the outer one",
	},
	lostTemplates: {
		"templates that cannot be set under the new names, and devices that so lose theirs",
		"the devices get ordinary series, and answer queries the same",
	},
	joinedTTLs: {
		"tables and devices that are made of several with different TTLs",
		"they get the longest, so some points are kept for longer than before",
	},
	lostLabels: {
		"series whose alias, tags, attributes or deadband a table's field cannot have",
		"`tsload schema` prints them; keep what is needed in ATTRIBUTE columns or comments",
	},
	templatesOfRows: {
		"templates that are not carried, as their devices become rows of tables",
		"their series are the tables' fields",
	},
	unclearTags: {
		"tags that cannot be read for sure, as the server confirms no reading of what it prints",
		"they are carried in the likeliest reading; check them with SHOW TIMESERIES",
	},
	unclearAttributes: {
		"attributes that cannot be read for sure, as the server does not escape their quotes",
		"they are carried in a reading that prints the same; if it divides them wrongly, mend that with ALTER TIMESERIES",
	},
	unknownAlignments: {
		"templates whose alignment cannot be seen, as no device uses them",
		"they are made non-aligned; create one that was aligned at the destination first",
	},
}

// describe words the omission, with at most so many names.
func (o Omission) describe(names int) string {
	wording, hasOwn := wordings[o.Kind]
	switch {
	case hasOwn:
		return wording.message + " " + list(o.Names, names)
	case o.Unseen == "":
		return o.Kind + " are not carried " + list(o.Names, names)
	case len(o.Names) == 0:
		return o.Kind + " are not carried, and whether there are any cannot be seen: " + o.Unseen
	default:
		return o.Kind + " are not carried " + list(o.Names, names) + "; there may be more: " + o.Unseen
	}
}

func (o Omission) advice() string {
	if o.Unseen != "" {
		return "look for them as " + privilege.Administrator
	}
	if wording, found := wordings[o.Kind]; found {
		return wording.advice
	}
	return "create them again at the destination"
}

// Warnings has a warning for each kind of thing that is not carried.
func (s *Schema) Warnings() (warnings fault.List) {
	for _, omission := range s.NotCarried {
		warnings = append(warnings, fault.New(fault.NotCarried, "", "%s", omission.describe(namesListed)).Advise("%s", omission.advice()))
	}
	return warnings
}

// namesListed is how many names a message gives.
const namesListed = 20

// list counts names and gives the first few, to end a sentence.
func list(names []string, most int) string {
	text := fmt.Sprintf("(%d): %s", len(names), strings.Join(names[:min(len(names), most)], ", "))
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}

// omission returns the schema's entry for a kind, and adds it if there is none.
func (s *Schema) omission(kind string) *Omission {
	at := slices.IndexFunc(s.NotCarried, func(o Omission) bool { return o.Kind == kind })
	if at < 0 {
		at = len(s.NotCarried)
		s.NotCarried = append(s.NotCarried, Omission{Kind: kind, Names: []string{}})
	}
	return &s.NotCarried[at]
}

func (s *Schema) omit(kind string, names ...string) {
	if len(names) > 0 {
		omission := s.omission(kind)
		omission.Names = append(omission.Names, names...)
	}
}

// A listing is a statement that shows things which are not carried.
type listing struct {
	kind      string
	statement string
	// inBothDialects is true if each dialect shows only its own.
	inBothDialects bool
	// column has the names. If it is "", the first column has.
	column string
	// isBuiltIn picks out the rows that every server has. It may be nil.
	isBuiltIn func(*row) bool
	// isFiltered is true if a server may quietly show a user only some.
	isFiltered bool
}

var listings = []listing{
	{kind: "users", statement: "list user", column: "User", isBuiltIn: isAdministrator, isFiltered: true},
	{kind: "roles", statement: "list role", isFiltered: true},
	{kind: "triggers", statement: "show triggers"},
	{kind: "continuous queries", statement: "show continuous queries"},
	{kind: "pipes", statement: "show pipes", inBothDialects: true, isBuiltIn: isInternalPipe, isFiltered: true},
	{kind: "pipe plugins", statement: "show pipeplugins", isBuiltIn: isBuiltInPlugin},
	{kind: "topics", statement: "show topics", inBothDialects: true},
	{kind: "functions", statement: "show functions", inBothDialects: true, isBuiltIn: isBuiltInFunction},
	{kind: "space quotas", statement: "show space quota"},
	{kind: "throttle quotas", statement: "show throttle quota"},
}

// absentFeatures are the statuses by which a server says that it has no such things: unknown syntax,
// quotas that are turned off, and subscriptions that are.
var absentFeatures = []int{700, 701, 1912}

func isAdministrator(r *row) bool { return r.text("User") == privilege.Administrator }

func isBuiltInPlugin(r *row) bool { return strings.EqualFold(r.text("PluginType"), "builtin") }

func isInternalPipe(r *row) bool { return strings.HasPrefix(r.text("ID"), "__") }

func isBuiltInFunction(r *row) bool {
	kind := strings.ToLower(r.text("FunctionType"))
	return kind == "native" || strings.HasPrefix(kind, "built")
}

func (r *reader) readOmissions(ctx context.Context) error {
	for _, l := range listings {
		if l.isFiltered && r.user != privilege.Administrator {
			r.schema.omission(l.kind).Unseen = filteredForOthers
		}
		err := r.readListing(ctx, iotdb.Tree, l)
		if err == nil && l.inBothDialects && r.release.hasTables() {
			err = r.readListing(ctx, iotdb.Table, l)
		}
		if err != nil {
			return err
		}
	}
	r.schema.sortOmissions()
	return nil
}

func (s *Schema) sortOmissions() {
	for i := range s.NotCarried {
		names := &s.NotCarried[i].Names
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
}

func (r *reader) readListing(ctx context.Context, dialect iotdb.Dialect, l listing) error {
	err := query(ctx, r.conn, dialect, l.statement, func(row *row) {
		if l.isBuiltIn == nil || !l.isBuiltIn(row) {
			r.schema.omit(l.kind, row.text(cmp.Or(l.column, row.header.Names[0])))
		}
	})
	status, answered := errors.AsType[*iotdb.StatusError](err)
	if !answered || !isRefusal(err) {
		return err
	}
	if !slices.Contains(absentFeatures, status.Code) {
		r.schema.omission(l.kind).Unseen = status.Reason
	}
	return nil
}
