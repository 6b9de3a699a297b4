package backfill

import (
	"context"
	"errors"
	"slices"

	"tsload/internal/fault"
)

// This file chooses a dialect from what a survey has found.

// surveyInItsQuoting takes IoTDB's for a file that would be read otherwise in it, is sound in it, and shows no sign of another.
func (f *file) surveyInItsQuoting(ctx context.Context) (*survey, error) {
	standard, standardErr := f.surveyRows(ctx)
	// A comma in a name can spoil the header, and a quote that is never closed can end a reading.
	e, isFault := errors.AsType[*fault.Error](standardErr)
	isMalformed := standard.signs.has(malformedRow) || isFault && (f.layout == nil || e.Code == fault.Limit)
	mayHaveEscapes := standardErr == nil && standard.signs.has(backslash) && f.layout.time == 0 && f.layout.form != IntoForm
	if f.dialect.quoting != "" || standard.signs.has(foreignBackslash) || !isMalformed && !mayHaveEscapes {
		return standard, standardErr
	}

	before := *f
	f.layout = nil
	f.dialect.quoting = IoTDBQuoting
	f.conversion.Begin(f.Size)
	found, err := f.surveyRows(ctx)
	isSound := err == nil && !found.signs.has(malformedRow|looseQuote) && !f.layout.isOwn() && f.stored.Delimiter == ','
	switch {
	case !isSound:
		*f = before
		return standard, standardErr
	case isMalformed:
		return found, nil
	}
	// Both readings are sound, so the header decides. Any program writes that of a table.
	if f.layout.form == TableForm && !standard.signs.has(escapedComma) {
		*f = before
		f.warn(nil, adapted(`a backslash in a text stands for itself, though each could be an escape such as \n`).
			Advise("if IoTDB's export-data wrote the file, give --quoting iotdb; --quoting standard agrees"))
		return standard, nil
	}
	f.warn(nil, adapted(`a backslash in a text is read as an escape, as IoTDB's export-data writes one: \n is a line end`).
		Advise("if it stands for itself, give --quoting standard; --quoting iotdb agrees"))
	return found, nil
}

// chooseGuard is for what tsload may have written, with nothing left to say whether that was with --raw.
func (f *file) chooseGuard(found signs) {
	f.dialect.quoting = StandardQuoting
	l := f.layout
	isLikeExport := l.isLikeExport() && !found.has(timeInWords)
	if !found.has(guardedText) || found.has(unguardedText) || !isLikeExport && l.form != PointsForm {
		return
	}
	f.dialect.quoting = GuardedQuoting
	if isLikeExport {
		f.warn(nil, adapted("an apostrophe before a text such as '=1+1 is taken off, since `tsload export` puts one there").Advise("to keep it, give --quoting standard"))
	}
}

// isLikeExport reports whether the header could be one that tsload writes for the tree.
func (l *layout) isLikeExport() bool {
	return l.form == DevicesForm && !slices.ContainsFunc(l.groups[0], func(i int) bool { return l.columns[i].typeFrom == "" })
}

// numberLooks returns what a column's cells look like, or 0 if they cannot all be numbers.
func (f *file) numberLooks(position int) looks {
	found := f.evidence[position].looks
	isInferred := f.layout.columns[position].dataType == noType
	if isInferred && (found.has(looksText|looksBoolean) || f.isQuotedAsText(position)) {
		return 0
	}
	return found
}

// isQuotedAsText reports whether all of a column's cells have quotes that they do not need, in a file where others have none.
func (f *file) isQuotedAsText(position int) bool {
	found := f.evidence[position].looks
	needsQuotes := f.stored.Delimiter == ',' && found.has(anyComma|looksGrouped)
	return found != 0 && !found.has(looksUnquoted) && !needsQuotes && !f.quotesValues
}

// chooseMark goes by the columns that have nothing but numbers.
func (f *file) chooseMark() error {
	var all looks
	doubtful := -1
	for _, i := range f.layout.fields() {
		all |= f.numberLooks(i)
		if doubtful < 0 && f.numberLooks(i).has(looksDoubtfulComma) {
			doubtful = i
		}
	}
	const advice = "give --decimal comma or --decimal point"
	switch {
	case f.rules.mark != 0:
		f.dialect.mark = f.rules.mark
	case f.stored.Delimiter == ',' && all.has(anyPoint):
	case all.has(looksPoint) && all.has(looksComma):
		return fault.New(fault.BadRows, f.Path, "some numbers have a decimal point, and others a decimal comma").Advise(advice)
	case all.has(looksComma):
		f.dialect.mark = ','
	case doubtful >= 0 && !all.has(looksPoint):
		cell := f.evidence[doubtful].doubtful
		e := fault.New(fault.BadRows, "", "%s may have a decimal comma or one between thousands, and no other number tells which", cell.text)
		return f.locate(e.Advise(advice), cell.place, &f.layout.columns[doubtful])
	}
	return nil
}

// choosePadding goes by the times and numbers, of which spaces cannot be a part.
func (f *file) choosePadding() {
	for i := range f.evidence {
		found := f.numberLooks(i)
		if found.has(looksPadded) && (found.has(anyNumber) || i == f.layout.time) {
			f.dialect.isPadded = true
		}
	}
}
