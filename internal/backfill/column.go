package backfill

import (
	"regexp"

	"tsload/internal/fault"
	"tsload/internal/parquetfile"
	"tsload/internal/tsfile"
)

// A column is one of a file's, or a key=value folder that the file lies in.
type column struct {
	// name is the header's, without a type.
	name string
	role Role
	// measurement is what IoTDB calls a field or a tag. device is set where the header names that too.
	measurement, device string

	// dataType is noType while only the server or the values can tell.
	dataType tsfile.DataType
	typeFrom TypeSource
	// isHex is for text that an export has written as a BLOB, as it is not UTF-8.
	isHex bool

	// stored is nil unless it is a column of Parquet.
	stored   *parquetfile.Column
	inFolder bool
	// isIndex says that it has no name, and stands where pandas writes the numbers of rows.
	isIndex bool
}

// A Role is the part that a column plays.
type Role string

// The roles.
const (
	TimeRole    Role = "time"
	DeviceRole  Role = "device"
	TagRole     Role = "tag"
	FieldRole   Role = "field"
	SkippedRole Role = "skipped"
)

// A TypeSource is what gave a series its type.
type TypeSource string

// The sources, from the strongest to the weakest.
const (
	FromFlag   TypeSource = "flag"
	FromFile   TypeSource = "file"
	FromServer TypeSource = "server"
	FromValues TypeSource = "values"
)

// indexName is what flags can call the column that pandas gives no name.
const indexName = "index"

// typedName also takes the brackets that a Chinese keyboard gives.
var typedName = regexp.MustCompile(`(?s)^(.+?) *[(（]([ \w]+)[)）]$`)

// columnNamed understands one name of a header of CSV, such as speed(DOUBLE).
func columnNamed(text string, position int) column {
	c := column{name: text, dataType: noType}
	if position == 0 && (text == "" || text == "Unnamed: 0") {
		c.name, c.isIndex = indexName, true
	}
	parts := typedName.FindStringSubmatch(text)
	if parts == nil {
		return c
	}
	t, isType := ParseType(parts[2])
	if isType {
		c.name, c.dataType, c.typeFrom = parts[1], t, FromFile
	}
	return c
}

// parquetColumn leaves the name as it is, since the schema has the type.
func parquetColumn(stored *parquetfile.Column) column {
	c := column{name: stored.Name, stored: stored, dataType: counterpart(stored)}
	if c.dataType != noType {
		c.typeFrom = FromFile
	}
	if stored.Name == "__index_level_0__" {
		c.name, c.isIndex = indexName, true
	}
	return c
}

// counterpart returns the type that IoTDB has for a column of Parquet. Each value is still held against it.
func counterpart(c *parquetfile.Column) tsfile.DataType {
	switch c.Kind {
	case parquetfile.Boolean:
		return tsfile.Boolean
	case parquetfile.Int32:
		return tsfile.Int32
	case parquetfile.Int64, parquetfile.Unsigned:
		return tsfile.Int64
	case parquetfile.Float:
		return tsfile.Float
	case parquetfile.Double:
		return tsfile.Double
	case parquetfile.Decimal:
		if c.Scale <= 0 {
			return tsfile.Int64
		}
		return tsfile.Double
	case parquetfile.Date:
		return tsfile.Date
	case parquetfile.Timestamp, parquetfile.Int96:
		return tsfile.Timestamp
	case parquetfile.String:
		return tsfile.String
	case parquetfile.Binary:
		return tsfile.Blob
	default:
		return noType
	}
}

// is reports whether it is a column of Parquet of that kind.
func (c *column) is(kind parquetfile.Kind) bool { return c.stored != nil && c.stored.Kind == kind }

// typeFlag returns the flag that gives the column a type, as it is typed in a shell.
func (c *column) typeFlag(typeName string) string {
	return "--type " + fault.ShellWord(c.name+"="+typeName)
}

// hasNumbers reports whether a row has the column's cells as numbers, and not as text.
func (c *column) hasNumbers() bool { return c.stored != nil && c.stored.Kind.InNumbers() }
