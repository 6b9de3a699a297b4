package backfill

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/csvfile"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/valuetext"
)

func TestANumberFitsItsTypeOrIsAnError(t *testing.T) {
	for _, c := range []struct {
		t    tsfile.DataType
		text string
		want any
	}{
		{tsfile.Int64, "9007199254740993", "9007199254740993"},
		{tsfile.Int64, "-9223372036854775808", "-9223372036854775808"},
		{tsfile.Int64, "9223372036854775808", errRange},
		{tsfile.Int64, "1e400", errRange},
		{tsfile.Int64, "12.000", "12"},
		{tsfile.Int64, "+1.2e1", "12"},
		{tsfile.Int64, "1,234,567", "1234567"},
		{tsfile.Int64, "12.5", errRounded},
		{tsfile.Int64, "1,23", errSyntax},
		{tsfile.Int64, "0x10", errSyntax},
		{tsfile.Int64, "NaN", errSyntax},
		{tsfile.Int32, "-2147483648", "-2147483648"},
		{tsfile.Int32, "2147483648", errRange},

		{tsfile.Double, "0.1", "0.1"},
		{tsfile.Double, "-0", "-0.0"},
		{tsfile.Double, ".5", "0.5"},
		{tsfile.Double, "1 234.5", "1234.5"},
		{tsfile.Double, "1.000000000000000056e-01", "0.1"},
		{tsfile.Double, "0.10000000000000000000", "0.1"},
		{tsfile.Double, "9007199254740992", "9007199254740992.0"},
		{tsfile.Double, "4.9E-324", "5e-324"},
		{tsfile.Double, "9007199254740993", errRounded},
		{tsfile.Double, "0.12345678901234567890123", errRounded},
		{tsfile.Double, "1e309", errRange},
		{tsfile.Double, "1e-400", errRange},
		{tsfile.Double, "1e99999999999999999999", errRange},
		{tsfile.Double, "-inf", "-Infinity"},
		{tsfile.Double, "nan", "NaN"},
		{tsfile.Double, "NaN(0xfff0000000000001)", "NaN(0xfff0000000000001)"},
		{tsfile.Double, "NaN(0x1)", errSyntax},
		{tsfile.Double, "1_000", errSyntax},
		{tsfile.Double, "0x1p3", errSyntax},
		{tsfile.Double, "1e", errSyntax},
		{tsfile.Double, "-", errSyntax},
		{tsfile.Float, "0.30000001192092896", "0.3"},
		{tsfile.Float, "16777216", "16777216.0"},
		{tsfile.Float, "16777217", errRounded},
		{tsfile.Float, "3.14159265", errRounded},
		{tsfile.Float, "1e39", errRange},
		{tsfile.Float, "NaN(0xff800001)", "NaN(0xff800001)"},

		{tsfile.Boolean, "TRUE", "true"},
		{tsfile.Boolean, "0", "false"},
		{tsfile.Boolean, "2", errSyntax},
		{tsfile.Date, "2024/2/29", "2024-02-29"},
		{tsfile.Date, "20240229", "2024-02-29"},
		{tsfile.Date, "2023-02-29", errSyntax},
		{tsfile.Date, "01/02/2024", errSyntax},
		{tsfile.Date, "0999-01-01", errRange},
	} {
		p := parser{dialect: dialect{mark: '.'}}
		value, err := p.parse(c.t, []byte(c.text))
		printed, _ := valuetext.AppendScalar(nil, c.t, tsfile.Value{Bits: value})
		var got any = string(printed)
		if err != nil {
			got = err
		}
		assert.Equal(t, c.want, got, "%s as %v", c.text, c.t)
	}
}

func TestPropertyWhateverIsPrintedOfAFloatReadsBackAsIt(t *testing.T) {
	tt.Check(t, func(t *rapid.T) {
		for range 50 {
			x, bits := rapid.Float64().Draw(t, "double"), 64
			if rapid.Bool().Draw(t, "short") {
				x, bits = float64(rapid.Float32().Draw(t, "float")), 32
			}
			for _, text := range []string{strconv.FormatFloat(x, 'g', -1, bits), strconv.FormatFloat(x, 'f', -1, bits), fmt.Sprintf("%.17g", x), fmt.Sprintf("%.30e", x)} {
				value, err := parseFloatPlainly([]byte(text), '.', bits)
				require.NoError(t, err, text)
				require.Equal(t, floatBits(x, bits), value, text)
			}
		}
	})
}

// checkShortcuts holds what reads short numbers against what reads any.
func checkShortcuts(t require.TestingT, text string) {
	if text == "" {
		return
	}
	cell := []byte(text + "7.777777")[:len(text)] // as in a block, other cells follow
	for _, mark := range []byte{'.', ','} {
		p := parser{dialect: dialect{mark: mark}}
		for _, dataType := range []tsfile.DataType{tsfile.Boolean, tsfile.Int32, tsfile.Int64, tsfile.Float, tsfile.Double} {
			plain, err := p.parse(dataType, []byte(text))
			for _, shortcut := range []func(tsfile.DataType, []byte, byte) (int64, bool){parseWord, quickNumber} {
				quick, isQuick := shortcut(dataType, cell, mark)
				if isQuick && (err != nil || plain != quick) {
					require.Fail(t, "the shortcut differs", "%q as %v: %d, but %d and %v", text, dataType, quick, plain, err)
				}
			}
		}
	}
	if found := looksOfWordNumber(cell); found != 0 {
		require.Equal(t, looksOf([]byte(text)), found, text)
	}
	found, isShort := looksOfShortNumber(cell)
	if isShort {
		require.Equal(t, looksOf([]byte(text)), found, text)
	}
}

func TestPropertyShortNumbersAreReadAsAny(t *testing.T) {
	tt.Check(t, func(t *rapid.T) {
		for range 50 {
			checkShortcuts(t, rapid.StringMatching(`-?[0-9]{0,12}[.,]?0{0,6}[0-9]{0,20}`).Draw(t, "any"))
			checkShortcuts(t, rapid.StringMatching(`-?[0-9]{0,4}[.,/:é]?[0-9.]{0,4}`).Draw(t, "in one word"))
			x := math.Float64frombits(0x3FE<<52 + rapid.Uint64Range(0, 40<<52).Draw(t, "bits"))
			checkShortcuts(t, strconv.FormatFloat(x, 'f', rapid.IntRange(-1, 18).Draw(t, "decimals"), 64))
			checkShortcuts(t, strconv.FormatFloat(float64(float32(x)), 'f', rapid.IntRange(-1, 12).Draw(t, "fewer"), 32))
		}
	})
	_, isQuick := quickNumber(tsfile.Double, []byte("0.30000000000000004"), '.')
	require.True(t, isQuick, "pandas prints many like it")
	_, isQuick = parseWord(tsfile.Float, []byte("-446.41,next")[:7], '.')
	require.True(t, isQuick)
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1.5", "-0", "1,234", "9007199254740993", "9999999999999999999", "0.30000000000000004", "1e-5", "true", "false"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkShortcuts(t, text) })
}

func TestPropertyShortcutsFindTheSameEvidence(t *testing.T) {
	tt.Check(t, func(t *rapid.T) {
		quick, plain := make([]evidence, 1), evidence{}
		for place := range int64(6) {
			text := rapid.StringMatching(`|true|false| ?[a-zA-Z]{0,4}|nan|NULL|-?[0-9]{1,4}([.,][0-9]{0,3})? ?`).Draw(t, "text")
			r := row{cells: []csvfile.Cell{{Text: []byte(text + ",1234567")[:len(text)], Quoted: rapid.Bool().Draw(t, "quoted")}}, place: 1 + place}
			addCells(quick, &r, []int{0}, &dialect{})
			if !isEmpty(&r.cells[0]) {
				plain.add(&r.cells[0], &dialect{}, r.place)
			}
		}
		// Spaces tell nothing in a column of text.
		if plain.looks.has(looksText) {
			plain.looks, quick[0].looks = plain.looks|looksPadded, quick[0].looks|looksPadded
		}
		require.Equal(t, plain, quick[0])
	})
}
