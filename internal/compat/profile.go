// Package compat knows what each IoTDB release reads correctly, and checks a file before it is sent.
// A server answers "success" for much that it cannot read afterwards, so its answer proves nothing.
package compat

import (
	"fmt"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/iotdb"
	"tsload/internal/partition"
	"tsload/internal/sink"
	"tsload/internal/tsfile"
)

// A Profile is what one server reads. That follows from the TsFile library that it ships:
//
//	IoTDB        TsFile   adds
//	1.3.3        1.1.0    TIMESTAMP, DATE, BLOB and STRING; RLBE and SPRINTZ that decode
//	2.0.1-beta   2.0.1    V4, and so tables
//	2.0.5        2.1.1    scaled floats with overflow bitmaps; exact float RLBE
//	2.0.6        2.2.0    CAMEL
//	2.0.8                 a TIME column in a schema
//
// A feature counts from the first release known to have it, since re-encoding loses nothing.
type Profile struct {
	// ReadsV4 says that it has tables, and takes tree devices in either version.
	ReadsV4 bool
	// KeepsRewrites says that points are safe which are sent after a deletion of their times. Otherwise, a deletion that
	// meets the end of a compaction is applied again after the next, and then takes later points too.
	KeepsRewrites bool
	// TakesRowsAgain says that an aligned column is deleted by whole rows, whose other columns are then sent again.
	TakesRowsAgain bool
	// PrecisionIsKnown says that the files are known to have the server's, however their times look.
	PrecisionIsKnown bool
	// NewDatabases are tree databases that the server lacks, and gets before any file is sent.
	NewDatabases []string

	version   string
	precision partition.Precision

	readsNewTypes, readsFloatOverflow                          bool
	readsRareCodecs, readsFloatRLBE, readsCamel, readsTimeName bool
	// mixesUpEncodings is the fault that EncodingWatch describes.
	mixesUpEncodings bool
}

// For returns a server's profile. A server of unknown version gets only what every release reads,
// where there is a choice. Where there is none, it is left to refuse the file itself.
func For(s iotdb.Server) Profile {
	p := Profile{version: s.Version, precision: s.Precision, ReadsV4: true, readsNewTypes: true}
	release := iotdb.Release(s.Version)
	if !release.IsKnown() {
		return p
	}
	since := release.Since
	p.readsNewTypes = since(1, 3, 3)
	p.readsRareCodecs = since(1, 3, 3)
	p.ReadsV4 = since(2, 0, 0)
	p.KeepsRewrites = since(2, 0, 4)
	p.TakesRowsAgain = since(2, 0, 0)
	p.readsFloatOverflow = since(2, 0, 5)
	p.readsFloatRLBE = since(2, 0, 5)
	p.readsCamel = since(2, 0, 6)
	p.readsTimeName = since(2, 0, 8)
	p.mixesUpEncodings = since(2, 0, 0) && !since(2, 0, 4)
	return p
}

// Target returns the profile as a sink needs it.
func (p Profile) Target() *sink.Target {
	return &sink.Target{Reads: p.Reads, ReadsOnlyV3: !p.ReadsV4, ReadsFloatOverflow: p.readsFloatOverflow, Adapt: p.Adapt}
}

// Reads reports whether the server reads a chunk of this format as the format's standard meaning has it.
func (p Profile) Reads(f tsfile.Format) bool {
	switch f.Compression {
	case compression.Uncompressed, compression.Snappy, compression.Gzip, compression.LZ4, compression.Zstd, compression.LZMA2:
	default:
		return false
	}
	if f.Role == tsfile.TimeColumn {
		// Servers assume TS_2DIFF whatever the header says. PLAIN time is a defect that is always repaired.
		return f.Encoding == encoding.TS2Diff || f.Encoding == encoding.Plain
	}
	return p.readsEncoding(f.Type, f.Encoding)
}

func (p Profile) readsEncoding(t tsfile.DataType, e encoding.Encoding) bool {
	switch e {
	case encoding.Plain, encoding.Dictionary, encoding.RLE, encoding.TS2Diff, encoding.GorillaV1, encoding.Gorilla, encoding.Zigzag, encoding.Chimp:
		return true
	case encoding.Sprintz:
		return p.readsRareCodecs
	case encoding.RLBE:
		return p.readsRareCodecs && (p.readsFloatRLBE || !t.IsFloat())
	case encoding.Camel:
		return p.readsCamel
	default:
		// Servers refuse to create a series in REGULAR.
		return false
	}
}

// Adapt returns a table file's metadata as the server can read it, and says what it changed.
func (p Profile) Adapt(m tsfile.Metadata) (adapted tsfile.Metadata, changes []string) {
	adapted = tsfile.Metadata{Properties: slices.Clone(m.Properties)}
	for _, schema := range m.Schemas {
		var columns []tsfile.ColumnSchema
		for _, c := range schema.Columns {
			if c.Category == tsfile.Time && !p.readsTimeName {
				changes = append(changes, fmt.Sprintf("the TIME column %q of table %q is left out of the schema, so the server calls it \"time\"", c.Name, schema.Name))
				continue
			}
			if !p.readsEncoding(c.Type, c.Encoding) {
				changes = append(changes, fmt.Sprintf("the schema of table %q gives column %q the encoding PLAIN instead of %v", schema.Name, c.Name, c.Encoding))
				c.Encoding = encoding.Plain
			}
			// Device ids hold tags as text whatever the schema says, and a file has no attribute values.
			if (c.Category == tsfile.Tag || c.Category == tsfile.Attribute) && c.Type != tsfile.String {
				changes = append(changes, fmt.Sprintf("the schema of table %q gives the %v %q the type STRING instead of %v", schema.Name, c.Category, c.Name, c.Type))
				c.Type = tsfile.String
				c.Encoding = encoding.Plain
			}
			columns = append(columns, c)
		}
		adapted.Schemas = append(adapted.Schemas, tsfile.TableSchema{Name: schema.Name, Columns: columns})
	}
	return adapted, changes
}
