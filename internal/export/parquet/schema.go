// Package parquet writes Parquet files of flat columns, a whole column at a time.
//
//	"PAR1"
//	row group        some rows, which one worker encodes alone
//	  column chunk     for each column: perhaps a dictionary page, and one data page
//	row group ...
//	footer           the schema, the place and statistics of each column chunk, and key-value metadata
//	i32 size of the footer,  "PAR1"
//
// The structures and the encodings are parquet-go's. Its own writer is not used, since that takes values one
// by one, and gives no say in the statistics of floats.
package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A Column is one of a file's.
type Column struct {
	Name string
	Type Type
	// Required says that it has no nulls.
	Required bool
}

// A Type is how values are stored, and what they mean.
type Type uint8

// The types. A Date is days since 1970, and a timestamp is in UTC.
const (
	Boolean Type = iota
	Int32
	Int64
	Float
	Double
	String
	Binary
	Date
	TimestampMillis
	TimestampMicros
	TimestampNanos
)

func timestamp(unit format.TimeUnitValue) *format.TimestampType {
	return &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: unit}}
}

var types = [...]struct {
	physical format.Type
	logical  format.LogicalTypeValue
	// converted says the same as logical, to older readers.
	converted thrift.Null[deprecated.ConvertedType]
}{
	Boolean:         {physical: format.Boolean},
	Int32:           {physical: format.Int32},
	Int64:           {physical: format.Int64},
	Float:           {physical: format.Float},
	Double:          {physical: format.Double},
	String:          {format.ByteArray, new(format.StringType), thrift.New(deprecated.UTF8)},
	Binary:          {physical: format.ByteArray},
	Date:            {format.Int32, new(format.DateType), thrift.New(deprecated.Date)},
	TimestampMillis: {format.Int64, timestamp(new(format.MilliSeconds)), thrift.New(deprecated.TimestampMillis)},
	TimestampMicros: {format.Int64, timestamp(new(format.MicroSeconds)), thrift.New(deprecated.TimestampMicros)},
	TimestampNanos:  {physical: format.Int64, logical: timestamp(new(format.NanoSeconds))},
}

func (t Type) physical() format.Type { return types[t].physical }

func (c Column) element() format.SchemaElement {
	repetition := format.Optional
	if c.Required {
		repetition = format.Required
	}
	t := types[c.Type]
	return format.SchemaElement{
		Name: c.Name, Type: thrift.New(t.physical), RepetitionType: thrift.New(repetition),
		LogicalType: format.LogicalType{Value: t.logical}, ConvertedType: t.converted,
	}
}
