package parquetfile

import "fmt"

// A Kind says what a column's values mean, and where Cells has them.
type Kind int

// The kinds.
const (
	// Refused cannot be read. Column.Refusal says why.
	Refused Kind = iota
	// Null has no values, so neither Numbers nor Texts.
	Null

	// Boolean is 0 or 1 in Numbers.
	Boolean
	// Int32 is an int64 in Numbers. It stands for int8, int16, int32, uint8 and uint16.
	Int32
	// Int64 is an int64 in Numbers. It stands for int64 and uint32.
	Int64
	// Float is the bits of a float32 in Numbers. A float16 is widened, which is exact. NaNs keep their payloads.
	Float
	// Double is the bits of a float64 in Numbers.
	Double
	// Date is days since 1970, as an int64 in Numbers.
	Date
	// Timestamp is an int64 in Numbers, which counts Column.Unit since 1970.
	Timestamp

	// Int96 is a time such as 2024-01-31T08:00:00.000000000 in Texts, since it can exceed an int64 of nanoseconds.
	Int96
	// Unsigned is the decimal digits of a uint64 in Texts.
	Unsigned
	// Decimal is exact digits such as -12.340 in Texts.
	Decimal
	// String is a STRING, ENUM or JSON in Texts, or the 36 characters of a UUID. It is not checked to be UTF-8.
	String
	// Binary is bytes with no logical type, or BSON, in Texts.
	Binary
)

// InNumbers reports whether Cells has values of this kind in Numbers.
func (k Kind) InNumbers() bool { return Boolean <= k && k <= Timestamp }

// InTexts reports whether Cells has values of this kind in Texts.
func (k Kind) InTexts() bool { return Int96 <= k && k <= Binary }

// A Column is a top-level field of the schema.
type Column struct {
	Name string
	Kind Kind
	// Unit is ms, us or ns for a Timestamp.
	Unit string
	// Local says that a Timestamp is what a clock showed, in a time zone that the file does not give.
	Local bool
	// A Decimal has Precision digits, of which Scale follow the point.
	Scale, Precision int
	// Described is the Parquet type for people, such as "timestamp[us, UTC]", "decimal(18,3)" or "list".
	Described string
	// Refusal completes the sentence `column "x" ...` if the kind is Refused.
	Refusal string
}

func (c Column) refused(format string, args ...any) Column {
	return Column{Name: c.Name, Kind: Refused, Described: c.Described, Refusal: fmt.Sprintf(format, args...)}
}
