package parquetfile

import (
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// A field has a physical type, which says how values are stored, and perhaps a logical type, which says what they mean.
// Older writers give a converted type in place of the logical one.
var logicalOfConverted = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8:            new(format.StringType),
	deprecated.Map:             new(format.MapType),
	deprecated.MapKeyValue:     new(format.MapType),
	deprecated.List:            new(format.ListType),
	deprecated.Enum:            new(format.EnumType),
	deprecated.Date:            new(format.DateType),
	deprecated.TimeMillis:      new(format.TimeType),
	deprecated.TimeMicros:      new(format.TimeType),
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: new(format.MilliSeconds)}},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: new(format.MicroSeconds)}},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
	deprecated.Json:            new(format.JsonType),
	deprecated.Bson:            new(format.BsonType),
}

var unitNames = map[time.Duration]string{time.Millisecond: "ms", time.Microsecond: "us", time.Nanosecond: "ns"}

// logical returns nil if the field has no logical type, or an unknown one.
func (e *schemaElement) logical() format.LogicalTypeValue {
	switch {
	case e.Logical.V.Value != nil:
		return e.Logical.V.Value
	case !e.Converted.Valid:
		return nil
	case e.Converted.V == deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale, Precision: e.Precision}
	default:
		return logicalOfConverted[e.Converted.V]
	}
}

// describe returns the column for a top-level field, without its name.
func describe(e *schemaElement) (Column, conversion) {
	logical := e.logical()
	switch {
	case !e.isLeaf() || e.Repetition == format.Repeated:
		return describeNested(e), nil
	case e.Repetition != format.Required && e.Repetition != format.Optional:
		return unknownType(), nil
	case e.Physical.V == format.FixedLenByteArray && e.Length <= 0:
		return Column{Described: "binary"}.refused("has values of the fixed length %d", e.Length), nil
	case logical != nil:
		return describeLogical(e, logical)
	case e.Converted.Valid && e.Converted.V == deprecated.Interval:
		return Column{Described: "interval"}.refused("is an interval, and IoTDB has no such type"), nil
	case e.Converted.Valid || e.Logical.Valid:
		return unknownType(), nil
	default:
		return describePhysical(e)
	}
}

func unknownType() Column {
	return Column{Described: "unknown"}.refused("has a Parquet type that tsload does not know")
}

func describeNested(e *schemaElement) Column {
	name := "struct"
	switch e.logical().(type) {
	case *format.ListType:
		name = "list"
	case *format.MapType:
		name = "map"
	case *format.VariantType:
		name = "variant"
	}
	if e.Repetition == format.Repeated {
		name = "list"
	}
	return Column{Described: name}.refused("is a %s, and IoTDB has no nested types", name)
}

func describePhysical(e *schemaElement) (Column, conversion) {
	switch e.Physical.V {
	case format.Boolean:
		return Column{Kind: Boolean, Described: "boolean"}, nil
	case format.Int32:
		return Column{Kind: Int32, Described: "int32"}, extendSign
	case format.Int64:
		return Column{Kind: Int64, Described: "int64"}, nil
	case format.Int96:
		return Column{Kind: Int96, Described: "int96"}, bytesToText(appendInt96)
	case format.Float:
		return Column{Kind: Float, Described: "float"}, nil
	case format.Double:
		return Column{Kind: Double, Described: "double"}, nil
	case format.ByteArray:
		return Column{Kind: Binary, Described: "binary"}, nil
	case format.FixedLenByteArray:
		return Column{Kind: Binary, Described: fmt.Sprintf("binary(%d)", e.Length)}, nil
	default:
		return unknownType(), nil
	}
}

func describeLogical(e *schemaElement, logical format.LogicalTypeValue) (Column, conversion) {
	physical := e.Physical.V
	isFixed := physical == format.FixedLenByteArray
	isBytes := physical == format.ByteArray || isFixed
	name := strings.ToLower(logical.String())

	switch t := logical.(type) {
	case *format.NullType:
		return Column{Kind: Null, Described: name}, nil
	case *format.TimeType:
		return Column{Described: "time"}.refused("is a time of day, and IoTDB has no such type"), nil
	case *format.GeometryType, *format.GeographyType:
		return Column{Described: "geometry"}.refused("is a geometry, and IoTDB has no such type"), nil
	case *format.StringType, *format.EnumType, *format.JsonType:
		if isBytes {
			return Column{Kind: String, Described: name}, nil
		}
	case *format.BsonType:
		if isBytes {
			return Column{Kind: Binary, Described: name}, nil
		}
	case *format.UUIDType:
		if isFixed && e.Length == 16 {
			return Column{Kind: String, Described: name}, bytesToText(appendUUID)
		}
	case *format.Float16Type:
		if isFixed && e.Length == 2 {
			return Column{Kind: Float, Described: name}, widenFloat16s
		}
	case *format.DateType:
		if physical == format.Int32 {
			return Column{Kind: Date, Described: name}, extendSign
		}
	case *format.TimestampType:
		if physical == format.Int64 {
			return describeTimestamp(t), nil
		}
	case *format.IntType:
		isNarrow := t.BitWidth == 8 || t.BitWidth == 16 || t.BitWidth == 32
		if isNarrow && physical == format.Int32 || t.BitWidth == 64 && physical == format.Int64 {
			return describeInteger(t)
		}
	case *format.DecimalType:
		if isBytes || physical == format.Int32 || physical == format.Int64 {
			return describeDecimal(t, physical)
		}
	}
	return Column{Described: name}.refused("has the type %v but is stored as %v, which tsload does not read", logical, physical), nil
}

func describeTimestamp(t *format.TimestampType) Column {
	if t.Unit.Value == nil {
		return unknownType()
	}
	unit := unitNames[t.Unit.Value.Duration()]
	if t.IsAdjustedToUTC {
		return Column{Kind: Timestamp, Unit: unit, Described: "timestamp[" + unit + ", UTC]"}
	}
	return Column{Kind: Timestamp, Unit: unit, Local: true, Described: "timestamp[" + unit + "]"}
}

func describeInteger(t *format.IntType) (Column, conversion) {
	name := fmt.Sprintf("int%d", t.BitWidth)
	if !t.IsSigned {
		name = "u" + name
	}
	switch name {
	case "int64":
		return Column{Kind: Int64, Described: name}, nil
	case "uint64":
		return Column{Kind: Unsigned, Described: name}, numbersToText(appendUnsigned)
	case "int32":
		return Column{Kind: Int32, Described: name}, extendSign
	case "uint32":
		return Column{Kind: Int64, Described: name}, nil
	case "int8", "int16":
		return Column{Kind: Int32, Described: name}, extendSignWithin(-1<<(t.BitWidth-1), 1<<(t.BitWidth-1)-1)
	default:
		return Column{Kind: Int32, Described: name}, extendSignWithin(0, 1<<t.BitWidth-1)
	}
}

func describeDecimal(t *format.DecimalType, physical format.Type) (Column, conversion) {
	scale, precision := int(t.Scale), int(t.Precision)
	c := Column{Kind: Decimal, Scale: scale, Precision: precision, Described: fmt.Sprintf("decimal(%d,%d)", precision, scale)}
	switch {
	case precision < 1 || scale < 0 || scale > precision:
		return c.refused("is a %s, which Parquet does not allow", c.Described), nil
	case precision > maxDecimalDigits:
		return c.refused("is a %s, and the limit is %d digits", c.Described, maxDecimalDigits), nil
	case physical == format.Int32:
		return c, numbersToText(decimalScale(scale).appendInt32)
	case physical == format.Int64:
		return c, numbersToText(decimalScale(scale).appendInt64)
	default:
		return c, bytesToText(decimalScale(scale).appendBigEndian)
	}
}
