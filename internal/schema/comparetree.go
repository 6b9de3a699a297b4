package schema

import (
	"maps"
	"slices"
	"strconv"

	"tsload/internal/encoding"
	"tsload/internal/iotdb"
	"tsload/internal/treepath"
)

const deleteSeriesAdvice = "delete the series there if its points are not needed, or load into another server"

// occupied says what the destination has at each path of the tree.
type occupied struct {
	// series has the path of a series by that path, and by the path of its alias.
	series map[string]string
	// inner has the devices, and the paths above them.
	inner map[string]bool
}

func (c *comparison) occupiedPaths() occupied {
	tree := occupied{series: map[string]string{}, inner: map[string]bool{}}
	for device := range c.have.Devices {
		markUpwards(tree.inner, device)
		for name, series := range c.have.SeriesOf(device) {
			path := device + "." + name
			tree.series[path] = path
			if series.Alias != "" {
				tree.series[device+"."+treepath.Stored(series.Alias)] = path
			}
		}
	}
	for _, view := range c.have.viewNames() {
		tree.series[view] = view
	}
	return tree
}

// seriesAbove returns the series at a path or at one of its ancestors, or "".
func (tree occupied) seriesAbove(path string) string {
	for ancestor := range upwards(path) {
		if series, found := tree.series[ancestor]; found {
			return series
		}
	}
	return ""
}

func alignment(aligned bool) string {
	if aligned {
		return "aligned"
	}
	return "not aligned"
}

func (c *comparison) compareTree() {
	tree := c.occupiedPaths()
	templates := c.compareTemplates(tree)
	var activations []string
	var unaligned []iotdb.NewSeries
	for _, path := range sortedKeys(c.want.Devices) {
		want, have := c.want.Devices[path], c.have.Devices[path]
		if !c.fits(path, want, have, tree) {
			continue
		}
		setOn, template := templates.above(path)
		switch {
		case template == "" && want.Aligned:
			for batch := range slices.Chunk(c.compareDevice(path, tree), batchSize) {
				c.independent = append(c.independent, alignedStep(batch))
			}
		case template == "":
			unaligned = append(unaligned, c.compareDevice(path, tree)...)
		case want.Template == "":
			c.conflict(path, "the device has series of its own at the source, but %s has the template %s set on %s", c.have.name, template, setOn).
				advise("deactivate and unset that template there, or load into another server")
		case have == nil:
			activations = append(activations, path)
			c.Summary.Series += len(c.want.SeriesOf(path))
		}
	}
	for batch := range slices.Chunk(unaligned, batchSize) {
		c.add(seriesStep(batch))
	}
	for batch := range slices.Chunk(activations, batchSize) {
		c.add(activationStep(batch))
	}
	if len(c.independent) > 0 {
		c.add(c.independent)
	}
}

// fits reports whether the destination has a device as it is wanted or can get it, and if not records why.
func (c *comparison) fits(path string, want, have *Device, tree occupied) bool {
	if series := tree.seriesAbove(path); series != "" {
		c.conflict(path, "this is a device at the source, but %s has the series %s, and nothing can lie below a series", c.have.name, series).
			advise(deleteSeriesAdvice)
		return false
	}
	if have != nil && have.Aligned != want.Aligned {
		c.differs(path, "the device", alignment(want.Aligned), alignment(have.Aligned)).advise(deleteSeriesAdvice)
		return false
	}
	return true
}

// compareDevice adds to the series that the destination has of a device, and returns those that it lacks.
func (c *comparison) compareDevice(device string, tree occupied) (missing []iotdb.NewSeries) {
	wanted, existing := c.want.SeriesOf(device), c.have.SeriesOf(device)
	for _, name := range sortedKeys(wanted) {
		path, want := device+"."+name, wanted[name]
		c.checkAliasIsFree(device, path, want.Alias, tree)
		have, exists := existing[name]
		switch {
		case exists:
			c.compareSeries(path, want, have)
		case tree.inner[path]:
			c.conflict(path, "this is a series at the source, but %s has series below it", c.have.name).
				advise("delete those there if their points are not needed, or load into another server")
		case tree.series[path] != "":
			c.conflict(path, "this is a series at the source, but at %s it is a view, or the alias of %s", c.have.name, tree.series[path]).
				advise("drop the view or change the alias there")
		default:
			missing = append(missing, c.newSeries(device, name, want))
			c.Summary.Series++
		}
	}
	return missing
}

func (c *comparison) checkAliasIsFree(device, path, alias string, tree occupied) {
	if alias == "" {
		return
	}
	aliasPath := device + "." + treepath.Stored(alias)
	owner, taken := tree.series[aliasPath]
	if tree.inner[aliasPath] {
		owner, taken = aliasPath, true
	}
	if taken && owner != path {
		c.conflict(path, "its alias is %s at the source, but at %s that name stands for %s", alias, c.have.name, owner).
			advise("change the alias at the source, or free the name there")
	}
}

// newSeries returns a series of a device or template as the destination can hold it.
func (c *comparison) newSeries(owner, name string, s Series) iotdb.NewSeries {
	if !c.have.release.hasType(s.Type) {
		c.cannotHold(owner+"."+name, "type "+s.Type.String())
	}
	series := iotdb.NewSeries{
		Device: owner, Name: name, Type: s.Type, Encoding: c.heldEncoding(owner+"."+name, s.Encoding), Compression: s.Compression,
		Tags: s.Tags, Attributes: s.Attributes, Properties: s.Deadband,
	}
	if s.Alias != "" {
		series.Alias = treepath.Stored(s.Alias)
	}
	return series
}

// heldEncoding replaces an encoding that the destination lacks. All of those are for floating point.
func (c *comparison) heldEncoding(path string, wanted encoding.Encoding) encoding.Encoding {
	if c.have.release.hasEncoding(wanted) {
		return wanted
	}
	c.remains(path, "series whose encoding is "+wanted.String()+", which %s lacks", "they get GORILLA, which does not change what queries return")
	return encoding.Gorilla
}

func (c *comparison) compareFormat(path string, want, have Series) {
	if c.heldEncoding(path, want.Encoding) != have.Encoding || want.Compression != have.Compression {
		c.otherFormats++
		c.remains(path, "series that %s already has with another encoding or compression", "they stay so, which does not change what queries return")
	}
	if !maps.Equal(want.Deadband, have.Deadband) {
		c.remains(path, "series that %s already has with another deadband", "it can be set only on a new series, and filters only later inserts")
	}
}

// compareSeries adds the alias, tags and attributes that an existing series lacks.
func (c *comparison) compareSeries(path string, want, have Series) {
	if want.Type != have.Type {
		c.differs(path, "the type", want.Type, have.Type).advise(deleteSeriesAdvice)
		return
	}
	c.compareFormat(path, want, have)

	var missing, different Series
	switch {
	case have.Alias == "":
		missing.Alias = want.Alias
	case want.Alias != "" && treepath.Stored(want.Alias) != treepath.Stored(have.Alias):
		different.Alias = want.Alias
	}
	missing.Tags, different.Tags = comparePairs(want.Tags, have.Tags)
	// Attributes with quotes may be divided in another way each time that they are read.
	if !printAlike(want.Attributes, have.Attributes) {
		missing.Attributes, different.Attributes = comparePairs(want.Attributes, have.Attributes)
	}
	if upsert, needed := upsertSQL(path, missing); needed {
		c.independent = append(c.independent, upsert)
		c.Summary.Series++
	}

	const advice = "if the source is right, run there: %s"
	remedy, _ := upsertSQL(path, different)
	if different.Alias != "" {
		c.differs(path, "the alias", want.Alias, have.Alias).advise(advice, remedy.SQL)
	}
	for _, key := range sortedKeys(different.Tags) {
		c.differs(path, "the tag "+strconv.Quote(key), strconv.Quote(want.Tags[key]), strconv.Quote(have.Tags[key])).advise(advice, remedy.SQL)
	}
	for _, key := range sortedKeys(different.Attributes) {
		c.differs(path, "the attribute "+strconv.Quote(key), strconv.Quote(want.Attributes[key]), strconv.Quote(have.Attributes[key])).advise(advice, remedy.SQL)
	}
}

// comparePairs returns the wanted pairs whose key is absent, and those whose key has another value.
func comparePairs(want, have map[string]string) (missing, different map[string]string) {
	missing, different = map[string]string{}, map[string]string{}
	for key, value := range want {
		has, exists := have[key]
		if !exists {
			missing[key] = value
		} else if has != value {
			different[key] = value
		}
	}
	return missing, different
}
