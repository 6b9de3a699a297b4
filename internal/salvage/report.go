package salvage

import (
	"fmt"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// A Report says what was kept of a file. A manifest stores it.
type Report struct {
	// Chunks is how many were kept.
	Chunks int `json:"chunks"`
	// LostFrom is the offset up to which all data was kept, and LostBytes is how much was lost from
	// there on. A scan loses all the rest of the file, for Cause. If no data was lost, LostBytes is 0
	// and Cause is empty.
	LostFrom  int64  `json:"lost_from"`
	LostBytes int64  `json:"lost_bytes"`
	Cause     string `json:"-"`
	// MissingSchemas names the tables whose devices were left out, because their tags have no names.
	MissingSchemas []string `json:"missing_schemas,omitempty"`
	// Superseded counts chunks left out because their series later changed type, as in Apache's index.
	Superseded int `json:"-"`
	// GuessedRLBE counts chunks of float RLBE for which nothing tells which meaning it has.
	GuessedRLBE int `json:"-"`

	// ByIndex says that the chunks were found by the index, not by a scan. Only then is it known which were Lost.
	ByIndex bool      `json:"by_index,omitempty"`
	Lost    ChunkList `json:"lost,omitzero"`
	// TakenAsDecoded were kept with new statistics, since the old ones did not fit their values.
	TakenAsDecoded ChunkList `json:"taken_as_decoded,omitzero"`
}

// A ChunkList counts some damaged chunks, and describes the first few.
type ChunkList struct {
	Chunks int `json:"chunks"`
	tsfile.Extent
	First []DamagedChunk `json:"first"`
}

// maxDescribed bounds the size of a manifest.
const maxDescribed = 20

// A DamagedChunk is a chunk as the index describes it, with what is wrong.
type DamagedChunk struct {
	Series string `json:"series"`
	Offset int64  `json:"offset"`
	tsfile.Extent
	Cause string `json:"cause"`
}

func (l *ChunkList) add(c *listedChunk, cause string) {
	var extent tsfile.Extent
	extent.Add(tsfile.ExtentOf(c.series.Role, c.Stats))
	l.Chunks++
	l.Add(extent)
	if len(l.First) < maxDescribed {
		name := strings.ToValidUTF8(c.device.NameOf(c.series), "_")
		l.First = append(l.First, DamagedChunk{Series: name, Offset: c.Offset, Extent: extent, Cause: strings.ToValidUTF8(cause, "_")})
	}
}

// describe returns such as "7 points in 2 chunks (root.db.d.s and others, times 1 to 9)".
func (l *ChunkList) describe() string {
	var series string
	for _, c := range l.First {
		if series == "" {
			series = c.Series
		} else if c.Series != series {
			series += " and others"
			break
		}
	}
	return fmt.Sprintf("%s in %s (%s, times %d to %d)", counted(l.Points, "point"), counted(l.Chunks, "chunk"), series, l.MinTime, l.MaxTime)
}

func (c *DamagedChunk) describe() string {
	amount := counted(c.Points, "point")
	if c.Rows > 0 {
		amount = counted(c.Rows, "row")
	}
	return fmt.Sprintf("this chunk's %s, at times %d to %d", amount, c.MinTime, c.MaxTime)
}

func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Repeat returns the options that salvage the same file in the same way again.
func (r *Report) Repeat(schemas []tsfile.TableSchema) *Options {
	return &Options{Schemas: schemas, IgnoreIndex: !r.ByIndex}
}

// Summary says in a few words what was lost, from the fields that a manifest stores.
func (r *Report) Summary() string {
	var summary string
	switch {
	case r.Lost.Chunks > 0:
		summary = "lost " + r.Lost.describe()
	case r.ByIndex:
		summary = "lost no points"
	case r.LostBytes > 0:
		summary = fmt.Sprintf("lost the %d bytes from offset %d on", r.LostBytes, r.LostFrom)
	case len(r.MissingSchemas) > 0:
		summary = "lost the index"
	default:
		summary = "lost only the index"
	}
	if len(r.MissingSchemas) > 0 {
		summary += fmt.Sprintf(", and left out %s for want of a schema", counted(len(r.MissingSchemas), "table"))
	}
	if r.TakenAsDecoded.Chunks > 0 {
		summary += fmt.Sprintf(", and took %s as decoded, against their statistics", r.TakenAsDecoded.describe())
	}
	return summary
}

func (r *Report) scanLoss() string {
	switch {
	case r.Cause != "":
		return fmt.Sprintf("lost the %d bytes from this offset on: %s", r.LostBytes, r.Cause)
	case r.LostBytes > 0: // a manifest does not store the cause
		return fmt.Sprintf("lost the %d bytes from this offset on", r.LostBytes)
	default:
		return "the data is whole up to its end here, and only the index was lost"
	}
}

// Findings returns what the user must be told of the file at a path.
func (r *Report) Findings(path string) (found fault.Findings) {
	warn := func(offset int64, series, format string, args ...any) {
		found.Warnings = append(found.Warnings, fault.New(fault.Salvaged, path, format, args...).At(offset).In(series))
	}
	if r.ByIndex {
		warn(0, "", "recovered %s by the index; %s", counted(r.Chunks, "chunk"), r.Summary())
	} else {
		warn(r.LostFrom, "", "recovered %d chunks; %s", r.Chunks, r.scanLoss())
	}
	for _, c := range r.Lost.First {
		warn(c.Offset, c.Series, "lost %s: %s", c.describe(), c.Cause)
	}
	for _, c := range r.TakenAsDecoded.First {
		warn(c.Offset, c.Series, "took %s, as decoded, and some may be wrong: %s", c.describe(), c.Cause)
	}
	if r.Superseded > 0 {
		warn(0, "", "left out %d chunks of series that later changed type, as Apache's index does", r.Superseded)
	}
	if r.GuessedRLBE > 0 {
		warn(0, "", "read %d chunks of float RLBE as Apache's writers have meant it since 2.1; from an older writer, their values are wrong", r.GuessedRLBE)
	}
	for _, table := range r.MissingSchemas {
		found.Problems = append(found.Problems, fault.New(fault.Unsealed, path,
			"the devices of table %q were not written: the names of its tags were lost with the footer, and no schema given fits its columns", table).
			Advise("name a sealed file that has the same table with --schema-from"))
	}
	return found
}
