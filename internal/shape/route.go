package shape

import (
	"cmp"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A Device is the full name of one.
type Device struct {
	// Table is true in the table model, and only then can there be a Database.
	Table    bool
	Database string
	// ID has V3's form for a tree device: one segment, which is its path.
	ID tsfile.DeviceID
}

// TreeDevice returns the device at a path.
func TreeDevice(path string) Device { return Device{ID: tsfile.TreeDeviceID(path, tsfile.V3)} }

func (d Device) String() string {
	switch {
	case !d.Table:
		return d.ID.Table()
	case d.Database != "":
		return d.Database + "." + d.ID.String()
	default:
		return d.ID.String()
	}
}

// A Series is the full name of one.
type Series struct {
	Device
	Measurement string
}

func (s Series) String() string { return s.Device.String() + "." + s.Measurement }

// A Route says what becomes of the names of one device's series. It does not look at the selection.
type Route struct {
	// To is where its series go, but for those that a rule names one by one. It is the zero value for a
	// tree device that should become rows, and matches no pattern.
	To Device

	shape *Shape
	from  Device
	// nodes is a tree device's new path.
	nodes []string
	// ownRules has, by measurement as a server stores it, the rules that name a whole series of the device.
	ownRules map[string]*pathRule
}

// Route returns that of a device.
func (s *Shape) Route(d Device) Route {
	r := Route{To: d, shape: s, from: d}
	switch {
	case d.Table:
		r.To = s.renameTableDevice(d)
	case s.changesPaths():
		nodes := s.splitPath(d.ID.Table())
		r.ownRules = s.seriesRules(nodes)
		r.nodes = s.renamePath(nodes)
		r.To = s.deviceAt(r.nodes)
	}
	return r
}

func (s *Shape) changesPaths() bool {
	return s.Spec.QuoteNames || len(s.renames.paths) > 0 || s.MakesTables()
}

// ChangesNames reports whether any series may get another name.
func (s *Shape) ChangesNames() bool { return s.changesPaths() || len(s.renames.names) > 0 }

func (s *Shape) renameTableDevice(d Device) Device {
	renamed := Device{Table: true, Database: s.Database(d.Database), ID: d.ID}
	if rule := s.renames.tableRule(d.Database, d.ID.Table()); rule != nil {
		segments := d.ID.Segments()
		segments[0] = &rule.new
		renamed.ID = tsfile.NewDeviceID(segments...)
	}
	return renamed
}

// splitPath returns the nodes of a path, in backquotes where they need them if the spec asks for that.
func (s *Shape) splitPath(path string) []string {
	nodes := splitOldPath(path)
	if s.Spec.QuoteNames {
		return storedNodes(nodes)
	}
	return nodes
}

func storedNodes(nodes []string) []string {
	stored := make([]string, len(nodes))
	for i, node := range nodes {
		stored[i] = treepath.Stored(node)
	}
	return stored
}

func (s *Shape) renamePath(nodes []string) []string {
	if len(s.renames.paths) == 0 {
		return nodes
	}
	rule := s.renames.ruleFor(storedNodes(nodes))
	if rule == nil {
		return nodes
	}
	return slices.Concat(rule.new, nodes[len(rule.old):])
}

func (s *Shape) seriesRules(device []string) (rules map[string]*pathRule) {
	for i, rule := range s.renames.paths {
		last := len(rule.old) - 1
		if last == len(device) && rule.namesSeriesOf(storedNodes(device)) {
			if rules == nil {
				rules = map[string]*pathRule{}
			}
			rules[rule.old[last]] = &s.renames.paths[i]
		}
	}
	return rules
}

// deviceAt returns the zero value if the device at a new path should become rows, and matches no pattern.
func (s *Shape) deviceAt(nodes []string) Device {
	if !s.MakesTables() {
		return TreeDevice(strings.Join(nodes, "."))
	}
	id, matches := s.tables.deviceOf(nodes)
	if !matches {
		return Device{}
	}
	return Device{Table: true, Database: s.tables.database, ID: id}
}

// Series returns the new name of one of the device's series. Its error is a fault with no file.
func (r *Route) Series(measurement string) (Series, error) {
	if r.nodes == nil {
		return Series{r.To, measurement}, nil
	}
	to, nodes := Series{r.To, measurement}, r.nodes
	if r.shape.Spec.QuoteNames {
		to.Measurement = treepath.Stored(measurement)
	}
	if rule := r.ownRule(measurement); rule != nil {
		last := len(rule.new) - 1
		nodes = rule.new[:last]
		to = Series{r.shape.deviceAt(nodes), rule.new[last]}
	}
	switch {
	case len(nodes) == 0 || len(nodes) == 1 && isTreePath(nodes[0]) && to.Device != r.from:
		return to, refusal(fault.IllegalName, Series{r.from, measurement}, "--rename leaves the series with no device").
			Advise("give it a path with at least one node between root and the measurement")
	case to.ID == "":
		return to, refusal(fault.Shape, r.from, "no pattern of --to-table matches %s", strings.Join(nodes, ".")).
			Advise("add one that has a node for each of these, or leave the device out with --device")
	case to.Table:
		return r.asField(measurement, to)
	}
	return to, nil
}

// destinations returns the devices that its series may go to.
func (r *Route) destinations() []Device {
	devices := []Device{r.To}
	for _, rule := range r.ownRules {
		d := r.shape.deviceAt(rule.new[:len(rule.new)-1])
		if !slices.Contains(devices, d) {
			devices = append(devices, d)
		}
	}
	return devices
}

func (r *Route) ownRule(measurement string) *pathRule {
	if len(r.ownRules) == 0 {
		return nil
	}
	return r.ownRules[treepath.Stored(measurement)]
}

func (r *Route) asField(measurement string, to Series) (Series, error) {
	to.Measurement = strings.ToLower(treepath.Unquote(to.Measurement))
	table := to.ID.Table()
	if to.Measurement == "time" || slices.Contains(r.shape.Tags(table), to.Measurement) {
		return to, refusal(fault.Shape, Series{r.from, measurement}, "the table %s would have two columns called %q", table, to.Measurement).
			Advise("call the tag otherwise, give the series another name with --rename, or leave it out with --measurement")
	}
	return to, nil
}

func refusal(code fault.Code, about interface{ String() string }, format string, args ...any) *fault.Error {
	return fault.New(code, "", format, args...).In(about.String())
}

// Path returns what --quote-names and --rename make of any path of the tree.
func (s *Shape) Path(path string) string {
	return strings.Join(s.renamePath(s.splitPath(path)), ".")
}

// Table returns the new name of a table.
func (s *Shape) Table(database, table string) string {
	rule := s.renames.tableRule(database, table)
	if rule == nil {
		return table
	}
	return rule.new
}

// Database returns the new name of the database that a file is in, of either model. That is "" where
// nothing names one. s may be nil.
func (s *Shape) Database(name string) string {
	switch {
	case s == nil:
		return name
	case name == "" || isTreePath(name) && s.MakesTables():
		return s.tables.database
	case isTreePath(name) && s.Path(name) == "root":
		return ""
	case isTreePath(name):
		return s.Path(name)
	}
	rule := cmp.Or(s.renames.databaseRule(name), &nameRule{new: name})
	return rule.new
}
