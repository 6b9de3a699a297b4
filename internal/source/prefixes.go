package source

import (
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A doubt is a deletion record that takes more points if it is of IoTDB 0.12; see mods.Prefix.
type doubt struct {
	mods.Prefix
	// series is one that would lose points only then.
	series string
	// namesSeries says that the record makes sense for a later release too.
	namesSeries bool
}

// checkPrefixes is for a file whose release is unknown. It refuses a record that makes sense only as a
// prefix, and warns of one that makes sense both ways. A record that leaves the same points either way passes.
func (s *Source) checkPrefixes(file *walk.File) error {
	mayBePrefix := func(id tsfile.DeviceID) bool { return len(file.Deletions.Prefixes(id.Segments())) > 0 }
	if file.Version != tsfile.V3 || file.Deletions.Len() == 0 || !slices.ContainsFunc(file.DeviceIDs(), mayBePrefix) {
		return nil
	}
	doubts, err := findDoubts(file)
	if err != nil || len(doubts) == 0 {
		return err
	}
	const inPlace = "read the file in its server's folder, beside the system folder that tells the release; or else, in a copy, "
	i := slices.IndexFunc(doubts, func(d *doubt) bool { return !d.namesSeries })
	if i >= 0 {
		d := doubts[i]
		return fault.New(fault.Deletions, s.textDeletions, "line %d: %s is no series of the TsFile, but a prefix of %s: "+
			"IoTDB 0.12 deletes all below it, later releases delete nothing, and the release is unknown", d.Line, d.Path(), d.series).
			Advise(inPlace+"change the path to %s.** if the server was 0.12, and remove the line if it was later", d.Path())
	}
	d := doubts[0]
	file.Warnings = append(file.Warnings, fault.New(fault.Deletions, s.textDeletions,
		"line %d: %s is taken for whole series, as from IoTDB 0.13 on; 0.12 would delete from %s too", d.Line, d.Path(), d.series).
		Advise("if the server was 0.12, "+inPlace+"repeat the line with the path %s.**", d.Path()))
	return nil
}

// findDoubts returns them by line. A file with an aligned device has none, since 0.12 cannot read it.
func findDoubts(file *walk.File) ([]*doubt, error) {
	byLine := map[int]*doubt{}
	for d, err := range file.Devices() {
		if err != nil || d.Aligned() {
			return nil, err
		}
		for _, prefix := range file.Deletions.Prefixes(d.ID.Segments()) {
			if byLine[prefix.Line] != nil {
				continue
			}
			i := slices.IndexFunc(d.Series, func(series tsfile.Series) bool { return takesMore(prefix, d, &series) })
			if i >= 0 {
				byLine[prefix.Line] = &doubt{Prefix: prefix, series: d.NameOf(&d.Series[i])}
			}
		}
	}
	doubts := slices.SortedFunc(maps.Values(byLine), func(a, b *doubt) int { return a.Line - b.Line })
	for d, err := range file.Devices() {
		if err != nil {
			return nil, err
		}
		var measurements []string
		for _, series := range d.Series {
			measurements = append(measurements, series.Name)
		}
		for _, doubt := range doubts {
			doubt.namesSeries = doubt.namesSeries || doubt.NamesSeriesOf(d.ID.Segments(), measurements)
		}
	}
	return doubts, nil
}

// takesMore reports whether a prefix has times of a series that the deletions leave.
func takesMore(prefix mods.Prefix, d *walk.Device, series *tsfile.Series) bool {
	for k := range series.Chunks {
		chunk := &series.Chunks[k]
		taken := prefix.Times.Intersect(chunk.Stats.Times())
		if prefix.Reaches(d.File.StoredOffset(chunk.Offset)) && !taken.IsEmpty() && !d.Deleted(series, chunk).Covers(taken) {
			return true
		}
	}
	return false
}
