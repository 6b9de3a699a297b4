package backfill

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/valuetext"
)

// review looks at what was decided without the user.
func (d *directory) review() error {
	if !d.layout.isOwn() {
		d.warnOfTwins()
	}
	for position, s := range d.examples {
		if valuetext.IsText(s.dataType) {
			d.warnOfEmptyStrings(position)
		}
		if s.typeFrom != FromValues {
			continue
		}
		if err := d.reviewInferred(position); err != nil {
			return err
		}
	}
	for position, c := range d.layout.columns {
		if c.role == TagRole {
			d.warnOfEmptyStrings(position)
		}
		if c.role != SkippedRole {
			continue
		}
		if err := d.reviewSkipped(position); err != nil {
			return err
		}
	}
	return nil
}

// reviewInferred speaks up where values have made a column text that may not be meant as such.
func (f *file) reviewInferred(position int) error {
	c, e := &f.layout.columns[position], &f.evidence[position]
	if f.inferred[position] != f.textType() || f.isQuotedAsText(position) || f.isDoomed {
		return nil
	}
	asDouble, asText := c.typeFlag("DOUBLE"), c.typeFlag(f.textType().String())
	found := f.settledLooks(position)
	switch {
	case found.has(looksGrouped) && !found.has(looksText|looksBoolean):
		refusal := fault.New(fault.BadRows, "", "it has only digits, but some seem to be grouped in thousands, which as numbers they would lose")
		return f.locate(refusal.Advise("give %s, or %s", asDouble, asText), e.doubtful.place, c)
	case e.numbers > e.texts && e.odd.place > 0:
		warning := adapted("it becomes %v, though most of it is numbers, since no type of number holds %s", f.textType(), e.odd.text)
		f.warn(c, warning.OnLine(e.odd.place).Advise("if that means no value, name it with --null; %s lists every such cell, and %s agrees", asDouble, asText))
	case e.numbers > e.texts:
		f.warn(c, adapted("it becomes %v, though it has numbers, since no one type of number holds all of its values in all files", f.textType()).
			Advise("%s lists the cells that do not fit, and %s agrees", asDouble, asText))
	case found.has(looksNullWord) && e.looks.has(looksUnquoted):
		f.warn(c, adapted(`it is %v, so NULL and \N in it stay text`, f.textType()).Advise("if they mean no value, name them with --null"))
	}
	return nil
}

// reviewSkipped speaks up for a column that is left out though the user has not asked for that.
func (f *file) reviewSkipped(position int) error {
	c, found := &f.layout.columns[position], f.evidence[position].looks&^(looksPadded|looksUnquoted|looksBlank)
	isCounter := found&^looksInteger == 0 && (c.stored == nil || c.dataType == tsfile.Int64)
	switch {
	case c.typeFrom == FromFlag:
	case c.isIndex && !isCounter:
		return fault.New(fault.BadRows, f.Path, "the column that pandas writes for its index has no name, and does not just number the rows").
			Advise("it is called %s in --time-column, --tags and --into; --type %[1]s=SKIP leaves it out", indexName)
	case c.name == "" && found != 0:
		return fault.New(fault.BadRows, f.Path, "column %d has values, but no name in the header", position+1).Advise("give it one, or remove it")
	case f.layout.form == PathsForm && c.name != "" && !c.isIndex && !c.inFolder:
		f.warn(c, adapted("it is left out, as it names no series while the others do").Advise("give it a path, or agree with %s", c.typeFlag("SKIP")))
	}
	return nil
}

// warnOfEmptyStrings is for a writer that puts every cell in quotes, and so cannot tell a null from an empty text.
func (f *file) warnOfEmptyStrings(position int) {
	if f.quotesNulls && f.evidence[position].looks.has(looksBlank) && !f.dialect.isNull(nil) {
		f.warn(&f.layout.columns[position], adapted(`"" is read as the empty string, though every cell of the file has quotes`).Advise("if it means no value, give --null ''"))
	}
}

// warnOfTwins is for devices whose names a person would take for the same.
func (d *directory) warnOfTwins() {
	seed := maphash.MakeSeed()
	unseen := strings.NewReplacer(" ", "", "`", "")
	byLooks := make(map[uint64]*device, len(d.devices))
	for _, each := range d.devices {
		name := strings.ToLower(norm.NFKC.String(each.id.String()))
		looks := maphash.String(seed, unseen.Replace(name))
		if twin := byLooks[looks]; twin != nil {
			d.warn(nil, adapted("%q and %q are kept apart as two devices, though their names are nearly the same", twin.id.String(), each.id.String()).
				Advise("if they are one, spell it one way in the file"))
			return
		}
		byLooks[looks] = each
	}
}

func (d *directory) warnOfResult(w *written) {
	if w.values == 0 && !slices.ContainsFunc(d.devices, func(each *device) bool { return each.isTable }) {
		d.warn(nil, fault.New(fault.NoInput, "", "the file has no values"))
	}
	if w.conflicting > 0 && !d.layout.isOwn() {
		warning := fault.New(fault.Overwritten, "", "rows repeat a device and a time with other values, and the last wins, which drops %d of them", w.conflicting)
		d.warn(nil, warning.Advise("if such rows are of different devices, name the columns that tell them apart in --tags or --into"))
	}
}

// otherTimes are integers that people take for times, each with the range that it has in this century.
var otherTimes = []struct {
	timerange.Range
	looksLike, advice string
}{
	{timerange.Of(946_684_800, 4_102_444_800), "seconds since 1970", "give --time-format s"},
	{timerange.Of(20000101, 20991231), "days written as yyyymmdd", "give --time-format '%Y%m%d'"},
	{timerange.Of(20000101_000000, 20991231_235959), "dates and times without their separators", "give --time-format '%Y%m%d%H%M%S'"},
	{timerange.Of(36_526, 73_050), "days as a spreadsheet counts them", "have it save them as dates"},
}

// warnOfTimes is for integers that as timestamps are far from any likely day.
func (d *directory) warnOfTimes(times timerange.Range) {
	if times.IsEmpty() || d.rules.TimeFormat != "" || d.layout.isOwn() {
		return
	}
	precision := d.rules.precision
	for _, other := range otherTimes {
		if other.Covers(times) {
			warning := fault.New(fault.Precision, "", "the times look like %s, but are taken for %s, so %d is %s",
				other.looksLike, precision, times.End, precision.Time(times.End).Format(time.DateOnly))
			d.warn(&d.layout.columns[d.layout.time], warning.Advise("if that is wrong, %s", other.advice))
		}
	}
}
