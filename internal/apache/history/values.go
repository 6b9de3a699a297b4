package history

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

var dataTypes = []tsfile.DataType{
	tsfile.Boolean, tsfile.Int32, tsfile.Int64, tsfile.Float, tsfile.Double,
	tsfile.Text, tsfile.String, tsfile.Blob, tsfile.Timestamp, tsfile.Date,
}

// inferredTypes are those that a server gives a new series for its value in SQL.
var inferredTypes = []tsfile.DataType{tsfile.Boolean, tsfile.Double, tsfile.Text}

// widerTypes are some of those that ALTER can change a type to.
var widerTypes = map[tsfile.DataType][]tsfile.DataType{
	tsfile.Boolean:   {tsfile.Text},
	tsfile.Int32:     {tsfile.Int64, tsfile.Float, tsfile.Double, tsfile.Timestamp, tsfile.String},
	tsfile.Int64:     {tsfile.Double, tsfile.Timestamp, tsfile.Text},
	tsfile.Float:     {tsfile.Double, tsfile.String},
	tsfile.Double:    {tsfile.Text},
	tsfile.Text:      {tsfile.String, tsfile.Blob},
	tsfile.String:    {tsfile.Text, tsfile.Blob},
	tsfile.Timestamp: {tsfile.Int64, tsfile.Double},
	tsfile.Date:      {tsfile.String},
}

var compressors = []string{"UNCOMPRESSED", "SNAPPY", "LZ4", "GZIP", "ZSTD"}

func encodings(t tsfile.DataType) []string {
	switch t {
	case tsfile.Boolean:
		return []string{"PLAIN", "RLE"}
	case tsfile.Text, tsfile.String:
		return []string{"PLAIN", "DICTIONARY"}
	case tsfile.Blob:
		return []string{"PLAIN"}
	default:
		return []string{"PLAIN", "RLE", "TS_2DIFF", "GORILLA", "CHIMP"}
	}
}

// texts are for values, and for whatever else is a string in SQL.
var texts = []string{"on", "off", "it's", `say "hi"`, "温度", "a,b", "a=b", `back\slash`, "two words", "x'); drop"}

// value returns a value for a column, as one of the Go types that Rows lists.
func (g *generator) value(column Column) any {
	t := column.Type
	n := g.random.Int32N(20_001) - 10_000
	isExtreme := g.oneIn(12)
	switch {
	// A server takes statistics before it rounds, so its aggregates would disagree with its own points.
	case t == tsfile.Float && column.mayRound:
		return float32(n) / 4
	case t == tsfile.Double && column.mayRound:
		return float64(n) / 4
	case t == tsfile.Boolean:
		return n > 0
	case t == tsfile.Int32 && isExtreme:
		return pick(g, []int32{math.MinInt32 + 1, math.MaxInt32, 1<<24 + 1})
	case t == tsfile.Int32:
		return n
	case t == tsfile.Int64 && isExtreme:
		return pick(g, []int64{math.MinInt64 + 1, math.MaxInt64, 1<<53 + 1})
	case t == tsfile.Int64:
		return int64(n)
	case t == tsfile.Float:
		return float32(n) / 7
	case t == tsfile.Double && isExtreme:
		return pick(g, []float64{0, 1e-5, 12345678.5})
	case t == tsfile.Double:
		return float64(n) / 7
	case t == tsfile.Timestamp:
		return firstTime + int64(n)
	case t == tsfile.Date:
		return 20240101 + 100*g.random.Int32N(12) + g.random.Int32N(28)
	case t == tsfile.Blob:
		return []byte{0, byte(n), 0xFF}
	case isExtreme:
		return ""
	default:
		return pick(g, texts) + strconv.Itoa(int(n%10))
	}
}

// literal writes a value for either dialect.
func literal(t tsfile.DataType, value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return iotdb.QuoteText(v)
	case []byte:
		return fmt.Sprintf("X'%X'", v)
	case float32:
		return decimal(float64(v), 32)
	case float64:
		return decimal(v, 64)
	case int32:
		if t == tsfile.Date {
			return fmt.Sprintf("'%d-%02d-%02d'", v/10000, v/100%100, v%100)
		}
	}
	return fmt.Sprint(value)
}

// decimal writes a number with a point, so that no server takes it for an integer.
func decimal(v float64, bits int) string {
	text := strconv.FormatFloat(v, 'f', -1, bits)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// text returns a string literal.
func (g *generator) text() string { return iotdb.QuoteText(pick(g, texts)) }
