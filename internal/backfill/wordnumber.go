package backfill

import (
	"encoding/binary"
	"math"
	"math/bits"

	"tsload/internal/tsfile"
)

// This file is about the numbers of up to eight bytes after their sign, as most readings are. All their bytes are looked
// at together in one word, since the end of a loop would be mispredicted for most cells.
//
//	"12.5"      00 00 00 00 01 02 1E 05      each byte less '0', moved to the top, where zeros before it change nothing
//	notDigits   00 00 00 00 00 00 80 00

const eachByte = 0x0101010101010101

// fitsWord also asks that eight bytes can be loaded. In a block, other cells follow.
func fitsWord(text []byte) bool { return uint(len(text)-1) < 8 && cap(text) >= 8 }

func wordOf(text []byte) (word, notDigits uint64) {
	word = (binary.LittleEndian.Uint64(text[:8]) ^ '0'*eachByte) << (uint(64-8*len(text)) & 63)
	return word, (word + (0x7F-9)*eachByte | word) & (0x80 * eachByte)
}

// onlyMark returns the place, in bits, of the first byte that is no digit, and whether that is the only one, is the
// mark, and is not last.
func onlyMark(word, notDigits uint64, mark byte) (at uint, ok bool) {
	at = uint(bits.TrailingZeros64(notDigits)) & 56
	return at, notDigits&(notDigits-1) == 0 && byte(word>>at) == mark^'0' && at < 56
}

// valueOfWord joins neighbours three times: to pairs, to fours, and to all eight.
func valueOfWord(word uint64) int64 {
	word = (word*10 + word>>8) & 0x00FF00FF00FF00FF
	word = (word*100 + word>>16) & 0x0000FFFF0000FFFF
	return int64((word*10_000 + word>>32) & 0xFFFFFFFF)
}

// parseWord returns false where only quickNumber can tell. Its text is not empty.
func parseWord(t tsfile.DataType, text []byte, mark byte) (int64, bool) {
	var sign int64
	if text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if !fitsWord(text) {
		return 0, false
	}
	word, notDigits := wordOf(text)
	decimals := uint(0)
	if notDigits != 0 {
		at, ok := onlyMark(word, notDigits, mark)
		if !ok {
			return 0, false
		}
		below := uint64(1)<<at - 1
		word, decimals = word&^(below<<8|0xFF)|word&below<<8, 7-at/8
	}
	digits := valueOfWord(word)
	switch t {
	case tsfile.Double:
		return int64(math.Float64bits(float64(digits)/powersOfTen[decimals&7])) | sign<<63, true
	case tsfile.Float:
		return int64(math.Float32bits(float32(digits)/float32(powersOfTen[decimals&7]))) | sign<<31, digits < 1e6
	case tsfile.Int32, tsfile.Int64:
		return (digits ^ sign) - sign, notDigits == 0
	default:
		return 0, false
	}
}

// looksOfWordNumber returns 0 where only looksOfShortNumber can tell. Its text is not empty.
func looksOfWordNumber(text []byte) looks {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	if !fitsWord(text) {
		return 0
	}
	word, notDigits := wordOf(text)
	if notDigits == 0 {
		if text[0] == '0' && (negative || len(text) > 1) {
			return 0
		}
		return looksInteger
	}
	at, ok := onlyMark(word, notDigits, '.')
	decimals := int(7 - at/8)
	whole := len(text) - 1 - decimals
	switch {
	case !ok || whole == 0 || text[0] == '0' && whole > 1:
		return 0
	case decimals == 3 && whole <= 3 && text[0] != '0':
		return looksDoubtfulPoint
	}
	return looksPoint
}
