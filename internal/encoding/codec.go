package encoding

import "fmt"

// Encoding is an encoding id, as a chunk header stores it.
type Encoding uint8

// The encodings that have a codec in a release of Apache's libraries.
const (
	Plain      Encoding = 0
	Dictionary Encoding = 1
	RLE        Encoding = 2
	TS2Diff    Encoding = 4
	GorillaV1  Encoding = 6
	Regular    Encoding = 7
	Gorilla    Encoding = 8
	Zigzag     Encoding = 9
	Chimp      Encoding = 11
	Sprintz    Encoding = 12
	RLBE       Encoding = 13
	Camel      Encoding = 14
)

// Freq was released in 1.0 and 1.1, and is not read here.
const Freq Encoding = 10

var encodingNames = [...]string{
	"PLAIN", "DICTIONARY", "RLE", "DIFF", "TS_2DIFF", "BITMAP", "GORILLA_V1", "REGULAR", "GORILLA", "ZIGZAG", "FREQ",
	"CHIMP", "SPRINTZ", "RLBE", "CAMEL",
}

// String returns Apache's name for the encoding.
func (e Encoding) String() string { return nameOf(encodingNames[:], "encoding", uint8(e)) }

// Kind is the physical type of a column: data types that are stored alike share one.
type Kind uint8

// The kinds, numbered like the data types BOOLEAN to TEXT.
const (
	Bool Kind = iota
	Int32
	Int64
	Float32
	Float64
	Bytes
)

var kindNames = [...]string{"bool", "int32", "int64", "float32", "float64", "bytes"}

func (k Kind) String() string { return nameOf(kindNames[:], "kind", uint8(k)) }

func (k Kind) isInteger() bool { return k == Int32 || k == Int64 }
func (k Kind) isFloat() bool   { return k == Float32 || k == Float64 }

// width is the size of the integers that a codec computes with.
func (k Kind) width() width {
	if k == Int64 || k == Float64 {
		return 64
	}
	return 32
}

// Dialect tells apart layouts that share an encoding id. Nothing in a file names the dialect.
type Dialect uint8

// Dialects other than Standard can only be decoded.
const (
	Standard       Dialect = iota
	BareBits               // float TS_2DIFF from C++ before 2.4: the integer codec on IEEE bits
	PrefixPerBlock         // float TS_2DIFF from C++ 2.4: every block has the prefix that a page should have once
	FloatDeltas            // float RLBE from Java before 2.1: differences of floats, not of their bits
	WideProducts           // 64-bit SPRINTZ from C++: predictions are computed in 128 bits, where Java wraps
)

var dialectNames = [...]string{"standard", "bare bits", "prefix per block", "float deltas", "wide products"}

func (d Dialect) String() string { return nameOf(dialectNames[:], "dialect", uint8(d)) }

// nameOf looks up the name of an id. An id that has none is shown as what it is and its number.
func nameOf(names []string, what string, id uint8) string {
	if int(id) < len(names) {
		return names[id]
	}
	return fmt.Sprintf("%s %d", what, id)
}

// Codec is everything that decides how a stream's bytes are read.
type Codec struct {
	Encoding Encoding
	Kind     Kind
	Dialect  Dialect
}

func (c Codec) String() string {
	if c.Dialect != Standard {
		return fmt.Sprintf("%v %v (%v)", c.Encoding, c.Kind, c.Dialect)
	}
	return fmt.Sprintf("%v %v", c.Encoding, c.Kind)
}

// Supported reports whether streams of the codec can be decoded.
func (c Codec) Supported() bool {
	switch c.Dialect {
	case Standard:
		return c.Encoding.takes(c.Kind)
	case BareBits, PrefixPerBlock:
		return c.Encoding == TS2Diff && c.Kind.isFloat()
	case FloatDeltas:
		return c.Encoding == RLBE && c.Kind.isFloat()
	case WideProducts:
		return c.Encoding == Sprintz && c.Kind.width() == 64
	}
	return false
}

// takes reports whether the encoding is defined for values of a kind.
func (e Encoding) takes(kind Kind) bool {
	switch e {
	case Plain:
		return kind <= Bytes
	case Dictionary:
		return kind == Bytes
	case RLE:
		return kind < Bytes
	case TS2Diff, Gorilla, Chimp, Sprintz, RLBE:
		return kind.isInteger() || kind.isFloat()
	case Regular, Zigzag:
		return kind.isInteger()
	case GorillaV1:
		return kind.isFloat()
	case Camel:
		return kind == Float64
	}
	return false
}

// Lossy reports whether Apache's writer may have changed values after taking their statistics. BareBits does not
// round, so there a difference from the statistics means that the writer dropped values.
func (c Codec) Lossy() bool {
	switch c.Encoding {
	case RLE, TS2Diff, RLBE:
		return c.Kind.isFloat() && c.Dialect != BareBits
	case Sprintz, Camel, Regular:
		return true
	}
	return false
}

// Sliceable reports whether [Stream.AppendRanges] works on streams of the codec.
func (c Codec) Sliceable() bool {
	return c.Supported() && c.Encoding != Regular && c.Dialect == Standard
}

// isScaled reports whether the codec stores floats as integers with a decimal scale.
func (c Codec) isScaled() bool {
	return c.Kind.isFloat() && (c.Encoding == RLE || c.Encoding == TS2Diff) && c.Dialect != BareBits
}
