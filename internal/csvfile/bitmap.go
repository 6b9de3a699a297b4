package csvfile

import "encoding/binary"

// windowSize is how many bytes one bitmap describes. Going through a bitmap costs one unpredictable branch for
// each window, where a search would cost one for each place.
const windowSize = 64

// bitmapsOf has bit i for text[i], in the first window of text.
func bitmapsOf(text []byte, delimiter byte) (delimiters, quotes, lineEnds uint64) {
	if len(text) < windowSize {
		return plainBitmapsOf(text, delimiter)
	}
	if hasVectors {
		return bitmapsByVectors((*[windowSize]byte)(text), delimiter)
	}
	return bitmapsByWords((*[windowSize]byte)(text), delimiter)
}

func plainBitmapsOf(text []byte, delimiter byte) (delimiters, quotes, lineEnds uint64) {
	for i, b := range text {
		if b == delimiter {
			delimiters |= 1 << i
		}
		if b == '"' {
			quotes |= 1 << i
		}
		if isLineEnd(b) {
			lineEnds |= 1 << i
		}
	}
	return delimiters, quotes, lineEnds
}

// bitmapsByWords takes eight bytes at a time.
func bitmapsByWords(window *[windowSize]byte, delimiter byte) (delimiters, quotes, lineEnds uint64) {
	for i := 0; i < windowSize; i += 8 {
		word := binary.LittleEndian.Uint64(window[i:])
		delimiters |= bitmapOfWord(word, delimiter) << i
		quotes |= bitmapOfWord(word, '"') << i
		lineEnds |= (bitmapOfWord(word, '\r') | bitmapOfWord(word, '\n')) << i
	}
	return delimiters, quotes, lineEnds
}

func bitmapOfWord(word uint64, b byte) uint64 {
	const (
		ones    = 0x0101010101010101
		lowBits = 0x7f7f7f7f7f7f7f7f
		// Multiplying by gather moves the top bit of each byte into the top byte.
		gather = 0x0002040810204081
	)
	difference := word ^ ones*uint64(b)
	// Adding lowBits carries into the top bit of each byte that has any other bit set.
	zeroBytes := ^((difference&lowBits + lowBits) | difference | lowBits)
	return zeroBytes * gather >> 56
}
